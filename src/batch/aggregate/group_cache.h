/*-------------------------------------------------------------------------
 *
 * group_cache.h
 *	  Remember the groups of rows, to find them again without a hash table.
 *
 * If every key has codes, their combination is an index.  If the only key is a
 * number with few values, some bits of it are.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_GROUP_CACHE_H
#define DF_BATCH_AGGREGATE_GROUP_CACHE_H

#include "batch/aggregate/groups.h"

/* Zeroed, it is empty, and needs only its first three fields. */
typedef struct DfGroupCache
{
	DfGroups *groups;
	const DfVector *const *keys;
	DfGroupKeys *encoded; /* room to work in */

	uint64_t position; /* of the last batch */
	DfGroup **by_combination;
	bool combinations_valid;
	uint64_t dictionary_ids[DF_MAX_GROUP_KEYS];
	struct DfCachedNumber *by_number;
} DfGroupCache;

/* Call this whenever the table is reset.  The cache can be used again. */
extern void df_group_cache_free(DfGroupCache *cache);

/* Whether it suits the keys' present vectors. */
extern bool df_group_cache_applies(const DfGroupCache *cache);

/*
 * As df_groups_find().  But if it sets *one_group, all rows have the first
 * one's, and only that is given.
 */
extern DfStatus df_group_cache_find(DfGroupCache *cache,
									const DfSelection *rows, uint64_t position,
									DfGroup **found, bool *one_group,
									DfError *err);

#endif
