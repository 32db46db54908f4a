/*-------------------------------------------------------------------------
 *
 * automaton.c
 *	  Match text with a deterministic finite automaton.
 *
 * Each step must wait for the one before it, so several texts go side by side.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/automaton.h"

#include <utf8proc.h>

#include "batch/digits.h"

#define ABREAST 8

/* One call takes a fraction of a second, even if its rows share a long text. */
#define MAX_BYTES (64 * DF_MB)

static inline bool
is_final(const DfAutomaton *automaton, size_t state)
{
	return state < DF_NFINAL_STATES * automaton->ncolors;
}

static uint32_t
run_by_characters(const DfAutomaton *automaton, DfString text)
{
	uint32_t state = automaton->start;

	while (text.len > 0 && !is_final(automaton, state))
	{
		int32_t character = (uint8_t) text.data[0];

		df_string_advance(&text, character < 0x80 ?
									 1 :
									 (size_t) utf8proc_iterate(
										 (const uint8_t *) text.data,
										 (ssize_t) text.len, &character));
		state =
			automaton
				->next[state + ((uint32_t) character < automaton->ncharacters ?
									automaton->colors[character] :
									automaton->other_color)];
	}
	return automaton->next[state + automaton->colors[0]];
}

static inline DfString
text_of(const DfVector *vector, int row)
{
	static const char nothing[DF_PADDING];

	return vector->states[row] == DF_VALUE ?
			   df_vector_text(vector, (uint32_t) row) :
			   (DfString){nothing, 0};
}

/* Eight bytes from an offset, with zeros past the end. */
static inline void
copy_word(uint8_t *to, DfString text, size_t offset)
{
	size_t start = DF_MIN(offset, text.len);
	size_t half_bits = 4 * DF_MIN(text.len - start, 8);
	uint64_t word = htole64(df_load_word(text.data + start) &
							~(UINT64_MAX << half_bits << half_bits));

	memcpy(to, &word, sizeof(word));
}

static DF_ALWAYS_INLINE void
run_by_bytes(const DfAutomaton *automaton, const DfVector *vector,
			 const uint16_t *rows, int count, uint8_t *outcomes)
{
	const uint16_t *next = automaton->next;
	const uint8_t *colors = automaton->byte_colors;
	DfString texts[ABREAST];
	size_t states[ABREAST];
	size_t latest = automaton->start;

	for (int i = 0; i < count; i++)
	{
		texts[i] = text_of(vector, rows[i]);
		states[i] = automaton->start;
	}
	for (size_t offset = 0; !is_final(automaton, latest); offset += 8)
	{
		uint8_t bytes[ABREAST][8];

		for (int i = 0; i < count; i++)
			copy_word(bytes[i], texts[i], offset);
		for (int step = 0; step < 8; step++)
		{
#pragma GCC unroll 8
			for (int i = 0; i < count; i++)
				states[i] = next[states[i] + colors[bytes[i][step]]];
		}
		latest = 0;
#pragma GCC unroll 8
		for (int i = 0; i < count; i++)
			latest = DF_MAX(latest, states[i]);
	}

	for (int i = 0; i < count; i++)
	{
		if (states[i] == DF_UNDECIDED * automaton->ncolors)
			states[i] = run_by_characters(automaton, texts[i]);
		outcomes[rows[i]] = (states[i] > 0) + (states[i] > automaton->ncolors);
	}
}

void
df_automaton_run(const DfAutomaton *automaton, const DfVector *vector,
				 const DfSelection *rows, uint8_t *outcomes)
{
	size_t bytes = 0;
	int count = 0;
	int done = 0;

	for (; count < rows->count && bytes <= MAX_BYTES; count++)
		bytes += text_of(vector, rows->rows[count]).len;
	for (; count - done >= ABREAST; done += ABREAST)
		run_by_bytes(automaton, vector, rows->rows + done, ABREAST, outcomes);
	for (; done < count; done++)
		run_by_bytes(automaton, vector, rows->rows + done, 1, outcomes);
	for (; done < rows->count; done++)
		outcomes[rows->rows[done]] = DF_UNDECIDED;
}
