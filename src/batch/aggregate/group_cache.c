/*-------------------------------------------------------------------------
 *
 * group_cache.c
 *	  Remember the groups of rows, to find them again without a hash table.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/group_cache.h"

#include "base/memory.h"

/* Of the keys' dictionary entries. */
#define MAX_COMBINATIONS 16384

/* With more groups, numbers would often evict one another. */
#define MAX_NUMBERS 1024
#define NUMBER_BITS 12

typedef struct DfCachedNumber
{
	int64_t bits;
	DfGroup *group;
} DfCachedNumber;

void
df_group_cache_free(DfGroupCache *cache)
{
	df_free(cache->by_combination);
	df_free(cache->by_number);
	cache->by_combination = NULL;
	cache->combinations_valid = false;
	cache->by_number = NULL;
}

static DfStatus
find_one(DfGroupCache *cache, uint16_t row, uint64_t position, DfGroup **group,
		 DfError *err)
{
	DfSelection one;

	one.count = 1;
	one.rows[0] = row;
	df_group_keys_encode(cache->encoded, cache->keys, &one);
	return df_groups_find(cache->groups, cache->encoded, &one, position, group,
						  err);
}

/* How many combinations the keys' entries have; 0 if they are not so coded. */
static size_t
count_combinations(const DfGroupCache *cache)
{
	size_t count = 1;

	for (int i = 0; i < cache->groups->aggregation->nkeys; i++)
	{
		if (cache->keys[i]->codes == NULL)
			return 0;
		count *= cache->keys[i]->nentries;
		if (count > MAX_COMBINATIONS)
			return 0;
	}
	return count;
}

/* Forget the combinations if they stood for other entries. */
static bool
prepare_combinations(DfGroupCache *cache, size_t count)
{
	if (cache->by_combination == NULL &&
		(cache->by_combination =
			 df_alloc(MAX_COMBINATIONS * sizeof(DfGroup *))) == NULL)
		return false;

	for (int i = 0; i < cache->groups->aggregation->nkeys; i++)
	{
		uint64_t id = cache->keys[i]->dictionary_id;

		cache->combinations_valid &= cache->dictionary_ids[i] == id;
		cache->dictionary_ids[i] = id;
	}
	if (!cache->combinations_valid)
		memset(cache->by_combination, 0, count * sizeof(DfGroup *));
	cache->combinations_valid = true;
	return true;
}

/* A row's combination is major[row] * radix + minor[row]. */
typedef struct Combinations
{
	const uint32_t *major;
	const uint32_t *minor;
	uint32_t radix;
} Combinations;

/* Up to two keys need no pass over the rows.  More are folded into "room". */
static Combinations
combine_codes(const DfGroupCache *cache, const DfSelection *rows,
			  uint32_t *room)
{
	static const uint32_t zeros[DF_BATCH_ROWS];
	Combinations so_far = {zeros, zeros, 1};

	for (int k = 0; k < cache->groups->aggregation->nkeys; k++)
	{
		const DfVector *key = cache->keys[k];

		if (key->nentries == 1)
			continue;
		for (int i = 0; so_far.major != zeros && i < rows->count; i++)
		{
			int row = rows->rows[i];

			room[row] = so_far.major[row] * so_far.radix + so_far.minor[row];
		}
		so_far = (Combinations){so_far.major != zeros ? room : so_far.minor,
								key->codes, key->nentries};
	}
	return so_far;
}

/* For the first so many rows. */
static DfStatus
find_by_codes(DfGroupCache *cache, const DfSelection *rows, int count,
			  uint64_t position, DfGroup **found, DfError *err)
{
	DfGroup **by_combination = cache->by_combination;
	uint32_t room[DF_BATCH_ROWS];
	Combinations codes = combine_codes(cache, rows, room);

	for (int i = 0; i < count; i++)
	{
		uint16_t row = rows->rows[i];
		DfGroup **group =
			&by_combination[codes.major[row] * codes.radix + codes.minor[row]];

		if (DF_UNLIKELY(*group == NULL))
			DF_TRY(find_one(cache, row, position, group, err));
		found[i] = *group;
	}
	return DF_OK;
}

/* Multiplying spreads evenly spaced numbers, such as hours, without collisions. */
static DfStatus
find_by_number(DfGroupCache *cache, const DfSelection *rows, uint64_t position,
			   DfGroup **found, DfError *err)
{
	const DfVector key = *cache->keys[0];
	const size_t of_null = (size_t) 1 << NUMBER_BITS;

	if (cache->by_number == NULL &&
		(cache->by_number =
			 df_alloc_zero((of_null + 1) * sizeof(DfCachedNumber))) == NULL)
		return df_no_memory(err);

	for (int i = 0, count = rows->count; i < count; i++)
	{
		uint32_t entry = df_vector_entry(&key, rows->rows[i]);
		bool is_null = key.states[entry] == DF_NULL;
		int64_t bits = key.values[entry].integer & -(int64_t) !is_null;
		size_t place = (uint64_t) bits * UINT64_C(0x9E3779B97F4A7C15) >>
					   (64 - NUMBER_BITS);
		DfCachedNumber *cached = &cache->by_number[place + is_null * of_null];

		if (DF_UNLIKELY(cached->bits != bits || cached->group == NULL))
		{
			cached->bits = bits;
			DF_TRY(
				find_one(cache, rows->rows[i], position, &cached->group, err));
		}
		found[i] = cached->group;
	}
	return DF_OK;
}

bool
df_group_cache_applies(const DfGroupCache *cache)
{
	const DfAggregation *aggregation = cache->groups->aggregation;
	const DfType *type =
		aggregation->nkeys == 1 ? &aggregation->keys[0]->type : NULL;

	return count_combinations(cache) > 0 ||
		   (type != NULL && type->id < DF_TYPE_TEXT &&
			(type->id != DF_TYPE_DECIMAL || type->precision >= 0) &&
			cache->groups->count <= MAX_NUMBERS);
}

DfStatus
df_group_cache_find(DfGroupCache *cache, const DfSelection *rows,
					uint64_t position, DfGroup **found, bool *one_group,
					DfError *err)
{
	size_t ncombinations = count_combinations(cache);

	/* Only the table notices that a group has an earlier first row. */
	if (position < cache->position)
		df_group_cache_free(cache);
	cache->position = position;

	*one_group = ncombinations == 1;
	if (ncombinations == 0)
		return find_by_number(cache, rows, position, found, err);
	if (!prepare_combinations(cache, ncombinations))
		return df_no_memory(err);
	return find_by_codes(cache, rows, *one_group ? 1 : rows->count, position,
						 found, err);
}
