/*-------------------------------------------------------------------------
 *
 * group_keys.c
 *	  The keys of a batch's rows, in the form in which groups have them.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/group_keys.h"

#include "base/hash.h"
#include "base/memory.h"
#include "batch/digits.h"

#define MAX_INLINE_TEXT 15

DfGroupKeys *
df_group_keys_create(const DfFormula *const *formulas, int nkeys)
{
	DfGroupKeys *keys =
		df_alloc(sizeof(DfGroupKeys) +
				 (size_t) nkeys * DF_BATCH_ROWS * sizeof(DfKeyCell));

	if (keys == NULL)
		return NULL;
	keys->nkeys = nkeys;
	keys->formulas = formulas;
	return keys;
}

static inline DfKeyCell
tagged_cell(uint64_t tag, DfValue low, uint64_t high)
{
	return (DfKeyCell){low, htole64(high | tag << DF_KEY_TAG_SHIFT)};
}

static DF_ALWAYS_INLINE DfKeyCell
make_cell(DfTypeId type, const DfVector *vector, uint32_t entry)
{
	static const char mask[2 * sizeof(DfKeyCell)] =
		"\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377";
	DfValue value = vector->values[entry];
	uint32_t size = vector->sizes[entry];
	const char *keep;

	if (vector->states[entry] == DF_NULL)
		return (DfKeyCell){0};
	if (type != DF_TYPE_TEXT)
		return tagged_cell(DF_KEY_NUMBER, value,
						   type == DF_TYPE_DECIMAL ? size : 0);
	if (size > MAX_INLINE_TEXT)
		return tagged_cell(DF_KEY_LONG_TEXT, value, size);

	keep = mask + sizeof(DfKeyCell) - size;
	return tagged_cell(
		DF_KEY_INLINE_TEXT + size,
		(DfValue){.integer = (int64_t) htole64(df_load_word(value.text) &
											   df_load_word(keep))},
		df_load_word(value.text + 8) & df_load_word(keep + 8));
}

static DF_ALWAYS_INLINE uint64_t
hash_cell(DfKeyCell cell, uint64_t seed)
{
	if (df_key_cell_tag(cell) == DF_KEY_LONG_TEXT)
		return df_hash_bytes(df_key_cell_long_text(cell), seed);
	return df_hash_integer((uint64_t) cell.low.integer,
						   seed + cell.high * UINT64_C(0x9E3779B97F4A7C15));
}

/* Inlined, so that numbers have a loop of their own. */
static DF_ALWAYS_INLINE void
encode_key(DfGroupKeys *keys, int key, DfTypeId type, DfVector vector,
		   const DfSelection *rows)
{
	size_t nkeys = (size_t) keys->nkeys;

	for (int i = 0, count = rows->count; i < count; i++)
	{
		uint16_t row = rows->rows[i];
		DfKeyCell cell =
			make_cell(type, &vector, df_vector_entry(&vector, row));

		keys->cells[row * nkeys + (size_t) key] = cell;
		keys->hashes[row] = hash_cell(cell, key > 0 ? keys->hashes[row] : 0);
	}
}

void
df_group_keys_encode(DfGroupKeys *keys, const DfVector *const *vectors,
					 const DfSelection *rows)
{
	for (int i = 0; keys->nkeys == 0 && i < rows->count; i++)
		keys->hashes[rows->rows[i]] = 0;
	for (int k = 0; k < keys->nkeys; k++)
	{
		DfTypeId type = keys->formulas[k]->type.id;

		if (type == DF_TYPE_TEXT || type == DF_TYPE_DECIMAL)
			encode_key(keys, k, type, *vectors[k], rows);
		else
			encode_key(keys, k, DF_TYPE_INT64, *vectors[k], rows);
	}
}

DfScalar
df_key_cell_scalar(const DfKeyCell *cell)
{
	unsigned tag = df_key_cell_tag(*cell);

	if (tag >= DF_KEY_INLINE_TEXT)
		return (DfScalar){
			{.text = (const char *) cell}, tag - DF_KEY_INLINE_TEXT, DF_VALUE};
	return (DfScalar){cell->low, (uint32_t) le64toh(cell->high),
					  tag == DF_KEY_NULL ? DF_NULL : DF_VALUE};
}
