/*-------------------------------------------------------------------------
 *
 * vector.c
 *	  Typed columns of a batch of rows.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/vector.h"

#include <stdatomic.h>

#include "batch/digits.h"

uint64_t
df_new_dictionary_id(void)
{
	static _Atomic uint64_t last_id;

	return atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
}

bool
df_make_dictionary(DfVector *vector, size_t nentries, DfArena *arena)
{
	*vector =
		(DfVector){.values = df_arena_alloc(arena, nentries * sizeof(DfValue)),
				   .sizes = df_arena_alloc(arena, nentries * sizeof(uint32_t)),
				   .states = df_arena_alloc(arena, nentries),
				   .nentries = (uint32_t) nentries,
				   .dictionary_id = df_new_dictionary_id()};
	return vector->values != NULL && vector->sizes != NULL &&
		   vector->states != NULL;
}

void
df_make_constant(DfVector *vector, DfScalar scalar, uint64_t dictionary_id)
{
	static const uint32_t first_entry[DF_BATCH_ROWS];

	vector->values[0] = scalar.value;
	vector->sizes[0] = scalar.size;
	vector->states[0] = (uint8_t) scalar.state;
	vector->codes = first_entry;
	vector->nentries = 1;
	vector->dictionary_id = dictionary_id;
}

void
df_select_all(DfSelection *selection, int count)
{
	typedef uint16_t Rows __attribute__((vector_size(16)));
	Rows rows = {0, 1, 2, 3, 4, 5, 6, 7};

	/* Whole strides, into the padding. */
	for (int first = 0; first < count; first += 8, rows += 8)
		memcpy(&selection->rows[first], &rows, sizeof(rows));
	selection->count = count;
}

uint8_t
df_any_states(const uint8_t *states, size_t count)
{
	uint64_t seen = 0;
	size_t i = 0;

	for (; i + sizeof(seen) <= count; i += sizeof(seen))
		seen |= df_load_word((const char *) states + i);
	for (; i < count; i++)
		seen |= states[i];
	seen |= seen >> 32;
	seen |= seen >> 16;
	return (uint8_t) (seen | seen >> 8);
}

uint8_t
df_states_of_rows(const DfVector *vector, const DfSelection *rows)
{
	uint8_t states = DF_VALUE;

	if (vector->all_values)
		return DF_VALUE;
	if (vector->codes == NULL && df_selection_is_dense(rows))
		return df_any_states(vector->states, (size_t) rows->count);
	for (int i = 0; i < rows->count; i++)
		states |= vector->states[df_vector_entry(vector, rows->rows[i])];
	return states;
}
