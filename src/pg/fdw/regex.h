/*-------------------------------------------------------------------------
 *
 * regex.h
 *	  Turn regular expressions into automata that the workers can run.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_REGEX_H
#define DF_PG_FDW_REGEX_H

#include "batch/automaton.h"

/* The collation is valid and deterministic. */
typedef struct DfRegex
{
	const text *pattern;
	Oid collation;
	bool ignores_case;
} DfRegex;

/*
 * False if the pattern is invalid, has back references or lookaround, or would
 * take too large an automaton.
 */
extern bool df_regex_has_automaton(const DfRegex *regex);

/* It accepts the texts in which the pattern matches somewhere. */
extern const DfAutomaton *df_regex_automaton(const DfRegex *regex);

#endif
