/*-------------------------------------------------------------------------
 *
 * groups.h
 *	  A hash table of groups, each with its keys and its aggregates' states.
 *
 * Rows are in one group only if their keys are identical.  Values that SQL
 * merely calls equal, such as 1.0 and 1.00 or text under some collation, make
 * separate groups, which PostgreSQL merges when it finishes the aggregation.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_GROUPS_H
#define DF_BATCH_AGGREGATE_GROUPS_H

#include "batch/aggregate/group_keys.h"
#include "batch/aggregate/subtotal.h"

#define DF_MAX_GROUP_KEYS 64
#define DF_MAX_ALTERNATIVES 8

/* Many groups are divided among so many tables, by their hashes. */
#define DF_NSHARDS 32

/* What to compute.  Immutable: threads share it. */
typedef struct DfAggregation
{
	int nkeys;
	const DfFormula **keys;
	int naggregates;
	const DfAggregate *aggregates;

	/*
	 * Bits for some of the keys, or none.  A row has a group for each of these,
	 * in which the others are NULL.  Only the first of those groups aggregates
	 * it.
	 */
	uint64_t alternatives;

	/* Rows would do too, so groups that merge too few of them are given up. */
	bool is_optional;
} DfAggregation;

static inline int
df_groups_per_row(const DfAggregation *aggregation)
{
	return DF_MAX(__builtin_popcountll(aggregation->alternatives), 1);
}

/* Whether a key is NULL in one of those groups, counting from 0. */
static inline bool
df_key_is_left_out(const DfAggregation *aggregation, int key, int turn)
{
	uint64_t bit = UINT64_C(1) << key;

	return (aggregation->alternatives & bit) != 0 &&
		   __builtin_popcountll(aggregation->alternatives & (bit - 1)) != turn;
}

typedef struct DfGroup
{
	uint64_t hash;
	uint64_t position; /* of its first row: see DfStateUpdate */
	DfKeyCell keys[];  /* the states follow */
} DfGroup;

typedef struct DfGroups
{
	const DfAggregation *aggregation;
	size_t count;
	size_t group_size;

	/* Private */
	uint64_t *slots;   /* see tagged.h */
	int hash_shift;	   /* a hash's high bits choose the slot */
	size_t *offsets;   /* of each aggregate's state */
	size_t max_cached; /* with more groups, they are prefetched */
	bool has_long_text;
	DfArena arena;
	struct DfGroups *joined; /* see df_groups_join() */
} DfGroups;

/* A shard starts smaller.  NULL if there is no memory. */
extern DfGroups *df_groups_create(const DfAggregation *aggregation,
								  bool is_shard);
extern void df_groups_free(DfGroups *groups);
extern size_t df_groups_bytes(const DfGroups *groups);

/* Make room for so many more groups.  False if there is no memory. */
extern bool df_groups_reserve(DfGroups *groups, size_t more);

/* Forget all groups. */
extern void df_groups_reset(DfGroups *groups);

/* Find or add the groups of these rows.  "found" is parallel to rows->rows. */
extern DfStatus df_groups_find(DfGroups *groups, const DfGroupKeys *keys,
							   const DfSelection *rows, uint64_t position,
							   DfGroup **found, DfError *err);

/* Fold a batch into the groups that were found for it. */
extern DfStatus df_groups_update(DfGroups *groups, int aggregate,
								 DfStateUpdate update, DfError *err);

/* Some groups of a table. */
typedef struct DfGroupList
{
	const DfGroup **groups;
	size_t count;
} DfGroupList;

/* List the groups of each shard.  The table must be reset before it is used again. */
extern void df_groups_divide(DfGroups *groups, DfGroupList shards[DF_NSHARDS]);

extern DfStatus df_groups_merge(DfGroups *into, DfGroupList from, DfError *err);

/*
 * Make one table of a shard and others, which may be NULL.  It can then only
 * be listed and freed.
 */
extern DfGroups *df_groups_join(DfGroups *shard, DfGroups *others);

typedef struct DfPlacedGroup
{
	const DfGroup *group;
	uint64_t position; /* of its first row */
} DfPlacedGroup;

/* NULL if there is no memory.  The table can only be freed after this. */
extern DfPlacedGroup *df_groups_list(DfGroups *groups);

/*
 * The same in the order of their first rows, which does not depend on timing.
 * Or, if the first key is held as an integer, in the order of that.
 */
extern const DfPlacedGroup *df_groups_sort(DfGroups *groups, bool by_first_key);

extern DfScalar df_group_key(const DfGroup *group, int key);
extern void df_group_subtotal(const DfGroups *groups, const DfGroup *group,
							  int aggregate, DfSubtotal *total);

/* A group's long text mostly lies right after it. */
static DF_ALWAYS_INLINE void
df_group_prefetch(const DfGroups *groups, const DfGroup *group)
{
	const char *last = (const char *) group + groups->group_size - 1;

	__builtin_prefetch(group);
	__builtin_prefetch(last);
	if (groups->has_long_text)
		__builtin_prefetch(last + 2 * sizeof(DfKeyCell));
}

/* A slot of a table has these bits too. */
static inline int
df_shard_of(uint64_t hash)
{
	return (int) (hash % DF_NSHARDS);
}

#endif
