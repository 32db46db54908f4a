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

#include "batch/aggregate/subtotal.h"

#define DF_MAX_GROUP_KEYS 64

/* What to compute.  Immutable: threads share it. */
typedef struct DfAggregation
{
	int nkeys;
	const DfFormula **keys;
	int naggregates;
	const DfAggregate *aggregates;
} DfAggregation;

typedef struct DfGroup DfGroup;

typedef struct DfGroups
{
	const DfAggregation *aggregation;
	size_t count;

	/* Private */
	uint64_t *slots; /* see tagged.h */
	int hash_shift;	 /* a hash's high bits choose the slot */
	size_t group_size;
	size_t *offsets; /* of each aggregate's state */
	bool has_long_text;
	DfArena arena;
} DfGroups;

extern DfStatus df_groups_create(const DfAggregation *aggregation,
								 DfGroups **groups, DfError *err);
extern void df_groups_free(DfGroups *groups);
extern size_t df_groups_bytes(const DfGroups *groups);

/* Forget all groups. */
extern void df_groups_reset(DfGroups *groups);

/*
 * Find or add the groups of these rows, given the vector of each key.  "found"
 * is parallel to rows->rows.
 */
extern DfStatus df_groups_find(DfGroups *groups, const DfVector *const *keys,
							   const DfSelection *rows, uint64_t position,
							   DfGroup **found, DfError *err);

/* Fold a batch into the groups that were found for it. */
extern DfStatus df_groups_update(DfGroups *groups, int aggregate,
								 DfStateUpdate update, DfError *err);

extern DfStatus df_groups_merge(DfGroups *into, const DfGroups *from,
								DfError *err);

typedef struct DfPlacedGroup
{
	const DfGroup *group;
	uint64_t position; /* of its first row */
} DfPlacedGroup;

/*
 * The groups in the order of their first rows, which does not depend on timing;
 * NULL if there is no memory.  The table can only be freed after this.
 */
extern const DfPlacedGroup *df_groups_sort(DfGroups *groups);

extern DfScalar df_group_key(const DfGroup *group, int key);
extern DfSubtotal df_group_subtotal(const DfGroups *groups,
									const DfGroup *group, int aggregate);

#endif
