/*-------------------------------------------------------------------------
 *
 * key_ranges.c
 *	  Number the combinations of keys that have few possible values.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/key_ranges.h"

/* A range grows by this part of itself more than it must, and so seldom. */
#define SLACK 8

/* The digit 0 is for NULL.  False if some value is outside the range. */
static DF_ALWAYS_INLINE bool
append_digits(DfKeyRange range, DfVector key, const DfSelection *rows,
			  bool is_first, uint32_t *numbers)
{
	bool outside = false;

	for (int i = 0, count = rows->count; i < count; i++)
	{
		int row = rows->rows[i];
		uint32_t entry = df_vector_entry(&key, row);
		bool present = key.states[entry] != DF_NULL;
		uint64_t distance =
			(uint64_t) key.values[entry].integer - (uint64_t) range.lowest;

		outside |= present & (distance >= range.length);
		numbers[row] = (is_first ? 0 : numbers[row] * (range.length + 1)) +
					   (((uint32_t) distance + 1) & -(uint32_t) present);
	}
	return !outside;
}

static void
append_codes(DfVector key, const DfSelection *rows, bool is_first,
			 uint32_t *numbers)
{
	for (int i = 0, count = rows->count; i < count; i++)
	{
		int row = rows->rows[i];

		numbers[row] =
			(is_first ? 0 : numbers[row] * key.nentries) + key.codes[row];
	}
}

/* Make a range hold these rows' values, unless they lie too far apart. */
static bool
widen(DfKeyRange *range, const DfVector *key, const DfSelection *rows,
	  size_t most)
{
	bool was_empty = range->length == 0;
	__int128 old_end = (__int128) range->lowest + range->length;
	__int128 start = was_empty ? INT64_MAX : range->lowest;
	__int128 end = was_empty ? INT64_MIN : old_end;
	__int128 slack;

	for (int i = 0; i < rows->count; i++)
	{
		DfScalar scalar =
			df_vector_scalar(key, df_vector_entry(key, rows->rows[i]));

		if (scalar.state == DF_NULL)
			continue;
		start = DF_MIN(start, scalar.value.integer);
		end = DF_MAX(end, (__int128) scalar.value.integer + 1);
	}
	if (end - start > (__int128) most)
		return false;

	slack = was_empty ? 0 : (end - start) / SLACK;
	if (start < range->lowest)
		start = DF_MAX(start - slack, INT64_MIN);
	if (end > old_end)
		end = DF_MIN(end + slack, (__int128) INT64_MAX + 1);
	*range = (DfKeyRange){(int64_t) start, (uint32_t) (end - start)};
	return true;
}

static size_t
count_numbers(const DfKeyRanges *ranges, const DfAggregation *aggregation,
			  const DfVector *const *keys, size_t most)
{
	size_t count = 1;

	for (int k = 0; k < aggregation->nkeys && count <= most; k++)
	{
		if (df_type_has_ranges(&aggregation->keys[k]->type))
			count *= (size_t) ranges->of_key[k].length + 1;
		else
			count *= keys[k]->codes != NULL ? keys[k]->nentries : 0;
	}
	return count <= most ? count : 0;
}

size_t
df_number_by_ranges(DfKeyRanges *ranges, const DfAggregation *aggregation,
					const DfVector *const *keys, const DfSelection *rows,
					size_t most, uint32_t *numbers)
{
	size_t count = count_numbers(ranges, aggregation, keys, most);

	if (ranges->are_too_wide || count == 0)
		return 0;
	for (int k = 0; k < aggregation->nkeys; k++)
	{
		DfKeyRange *range = &ranges->of_key[k];

		if (!df_type_has_ranges(&aggregation->keys[k]->type))
			append_codes(*keys[k], rows, k == 0, numbers);
		else if (k == 0 ?
					 !append_digits(*range, *keys[k], rows, true, numbers) :
					 !append_digits(*range, *keys[k], rows, false, numbers))
		{
			ranges->version++;
			ranges->are_too_wide = !widen(range, keys[k], rows, most);
			return df_number_by_ranges(ranges, aggregation, keys, rows, most,
									   numbers);
		}
	}
	return count;
}
