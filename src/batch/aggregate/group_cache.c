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

/*
 * Ranges outlast dictionaries, so more of their combinations are worth a place.
 */
#define MAX_RANGE_COMBINATIONS (256 * DF_KB)
#define MAX_SHARE_OF_MEMORY 128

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
	cache->capacity = 0;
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

/* Forget the combinations if they stood for other values. */
static bool
prepare_combinations(DfGroupCache *cache, size_t count, bool by_ranges)
{
	const DfAggregation *aggregation = cache->groups->aggregation;

	if (count > cache->capacity)
	{
		df_group_cache_free(cache);
		if ((cache->by_combination = df_alloc(count * sizeof(DfGroup *))) ==
			NULL)
			return false;
		cache->capacity = count;
	}

	for (int i = 0; i < aggregation->nkeys; i++)
	{
		/* Dictionaries' ids count up, so these count down. */
		uint64_t meaning =
			by_ranges && df_type_has_ranges(&aggregation->keys[i]->type) ?
				~cache->ranges.version :
				cache->keys[i]->dictionary_id;

		cache->combinations_valid &= cache->meanings[i] == meaning;
		cache->meanings[i] = meaning;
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

static const uint32_t zeros[DF_BATCH_ROWS];

/* Up to two keys need no pass over the rows.  More are folded into "room". */
static Combinations
combine_codes(const DfGroupCache *cache, const DfSelection *rows,
			  uint32_t *room)
{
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

static inline DfGroup **
place_of(DfGroup **by_combination, Combinations codes, uint16_t row)
{
	return &by_combination[codes.major[row] * codes.radix + codes.minor[row]];
}

/* Add the first so many rows' combinations that are missing. */
static DfStatus
add_combinations(DfGroupCache *cache, Combinations codes,
				 const DfSelection *rows, int count, uint64_t position,
				 DfGroup **found, DfError *err)
{
	DfSelection missing;
	DfGroup *groups[DF_BATCH_ROWS];
	int nmissing = 0;

	for (int i = 0; i < count; i++)
	{
		missing.rows[nmissing] = rows->rows[i];
		nmissing += found[i] == NULL;
	}
	missing.count = nmissing;
	df_group_keys_encode(cache->encoded, cache->keys, &missing);
	DF_TRY(df_groups_find(cache->groups, cache->encoded, &missing, position,
						  groups, err));
	for (int i = 0; i < nmissing; i++)
		*place_of(cache->by_combination, codes, missing.rows[i]) = groups[i];
	for (int i = 0; i < count; i++)
		found[i] = *place_of(cache->by_combination, codes, rows->rows[i]);
	return DF_OK;
}

/* For the first so many rows. */
static DfStatus
find_by_combination(DfGroupCache *cache, Combinations codes,
					const DfSelection *rows, int count, uint64_t position,
					DfGroup **found, DfError *err)
{
	DfGroup **by_combination = cache->by_combination;
	bool any_missing = false;

	for (int i = 0; i < count; i++)
	{
		found[i] = *place_of(by_combination, codes, rows->rows[i]);
		any_missing |= found[i] == NULL;
	}
	return any_missing ? add_combinations(cache, codes, rows, count, position,
										  found, err) :
						 DF_OK;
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

static bool
has_few_numbers(const DfGroups *groups)
{
	const DfAggregation *aggregation = groups->aggregation;

	return aggregation->nkeys == 1 && groups->count <= MAX_NUMBERS &&
		   (df_type_has_ranges(&aggregation->keys[0]->type) ||
			df_type_is_float(aggregation->keys[0]->type.id));
}

DfStatus
df_group_cache_find(DfGroupCache *cache, const DfSelection *rows,
					uint64_t position, DfGroup **found, int *nfound,
					DfError *err)
{
	size_t count = count_combinations(cache);
	bool by_ranges = count == 0;
	uint32_t room[DF_BATCH_ROWS];

	/* Only the table notices that a group has an earlier first row. */
	if (position < cache->position)
		df_group_cache_free(cache);
	cache->position = position;

	*nfound = count == 1 ? 1 : rows->count;
	if (by_ranges && has_few_numbers(cache->groups))
		return find_by_number(cache, rows, position, found, err);
	if (by_ranges)
		count = df_number_by_ranges(
			&cache->ranges, cache->groups->aggregation, cache->keys, rows,
			DF_MIN(MAX_RANGE_COMBINATIONS,
				   df_memory_limit() / MAX_SHARE_OF_MEMORY / sizeof(DfGroup *)),
			room);
	if (count == 0)
	{
		*nfound = 0;
		return DF_OK;
	}

	if (!prepare_combinations(cache, count, by_ranges))
		return df_no_memory(err);
	return find_by_combination(cache,
							   by_ranges ? (Combinations){zeros, room, 1} :
										   combine_codes(cache, rows, room),
							   rows, *nfound, position, found, err);
}
