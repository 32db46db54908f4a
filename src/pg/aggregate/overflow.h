/*-------------------------------------------------------------------------
 *
 * overflow.h
 *	  Keep groups that outgrow memory in a temporary file, and merge them shard
 *	  by shard.
 *
 * That is several times as fast as handing them to an Agg node, which has only
 * work_mem, and would make tuples of them to spill.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_AGGREGATE_OVERFLOW_H
#define DF_PG_AGGREGATE_OVERFLOW_H

#include "batch/aggregate/packed_groups.h"

typedef struct DfOverflow DfOverflow;

/*
 * It lives in the current memory context.  Unless there is an error, close it.
 */
extern DfOverflow *df_overflow_create(const DfAggregation *aggregation);
extern void df_overflow_close(DfOverflow *overflow);

/* The table can only be freed after this. */
extern void df_overflow_add(DfOverflow *overflow, DfGroups *groups);

/* Whether df_overflow_next() will return each group only once. */
extern bool df_overflow_merges_fully(const DfOverflow *overflow);

/* Some more groups, valid until the next call; NULL after the last. */
extern DfGroups *df_overflow_next(DfOverflow *overflow);

#endif
