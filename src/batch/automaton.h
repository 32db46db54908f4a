/*-------------------------------------------------------------------------
 *
 * automaton.h
 *	  Match text with a deterministic finite automaton.
 *
 * Characters that the automaton does not tell apart share a "color".
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AUTOMATON_H
#define DF_BATCH_AUTOMATON_H

#include "batch/vector.h"

/* The first states, which no character leaves. */
typedef enum DfFinalState
{
	DF_REJECTED,
	DF_ACCEPTED,
	DF_UNDECIDED, /* a character's color is not known, or there is too much text */
	DF_NFINAL_STATES
} DfFinalState;

/* Immutable: threads share it. */
typedef struct DfAutomaton
{
	/*
	 * A state is its number times "ncolors", and leads to next[state + color].
	 * The character 0, which no text has, stands for the end of the text, and
	 * leads to a final state.
	 */
	const uint16_t *next;
	uint32_t ncolors;
	uint32_t start;

	const uint8_t *colors; /* by code point */
	uint32_t ncharacters;
	uint8_t other_color; /* of those from "ncharacters" on */

	/* Those of ASCII; the other bytes have one that leads to DF_UNDECIDED. */
	uint8_t byte_colors[UINT8_MAX + 1];
} DfAutomaton;

/*
 * Set outcomes[row] to a DfFinalState, for these rows of a vector of text
 * without codes.  What is no value counts as empty.
 */
extern void df_automaton_run(const DfAutomaton *automaton,
							 const DfVector *vector, const DfSelection *rows,
							 uint8_t *outcomes);

#endif
