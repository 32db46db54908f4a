/*-------------------------------------------------------------------------
 *
 * group_cache.h
 *	  Remember the groups of rows, to find them again without a hash table.
 *
 * If every key has codes or a short range, their combination is an index.  If
 * the only key is a number with few values, some bits of it are.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_GROUP_CACHE_H
#define DF_BATCH_AGGREGATE_GROUP_CACHE_H

#include "batch/aggregate/key_ranges.h"

/* Zeroed, it is empty, and needs only its first three fields. */
typedef struct DfGroupCache
{
	DfGroups *groups;
	const DfVector *const *keys;
	DfGroupKeys *encoded; /* room to work in */

	uint64_t position; /* of the last batch */
	DfGroup **by_combination;
	size_t capacity;
	bool combinations_valid;
	uint64_t meanings[DF_MAX_GROUP_KEYS]; /* of each key's codes or range */
	DfKeyRanges ranges;
	struct DfCachedNumber *by_number;
} DfGroupCache;

/* Call this whenever the table is reset.  The cache can be used again. */
extern void df_group_cache_free(DfGroupCache *cache);

/*
 * As df_groups_find(), if the cache suits the keys' present vectors.  *nfound
 * is 0 if not, and 1 if all rows have the first one's group.
 */
extern DfStatus df_group_cache_find(DfGroupCache *cache,
									const DfSelection *rows, uint64_t position,
									DfGroup **found, int *nfound, DfError *err);

#endif
