/*-------------------------------------------------------------------------
 *
 * totals.h
 *	  The groups that the threads of a scan share, in shards with a lock each.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_TOTALS_H
#define DF_BATCH_AGGREGATE_TOTALS_H

#include <pthread.h>
#include <stdatomic.h>

#include "batch/aggregate/groups.h"

typedef struct DfShard
{
	pthread_mutex_t lock;
	DfGroups *groups; /* or NULL */
	size_t bytes;	  /* as counted in the totals' */
} DfShard;

typedef struct DfTotals
{
	const DfAggregation *aggregation;
	atomic_size_t bytes;
	atomic_size_t naggregators; /* that have been created */
	atomic_size_t nrows;		/* that those have aggregated */
	atomic_size_t ntaken;		/* groups */
	atomic_bool are_given_up;
	DfShard shards[DF_NSHARDS];
} DfTotals;

extern void df_totals_init(DfTotals *totals, const DfAggregation *aggregation);
extern void df_totals_destroy(DfTotals *totals);

/* False if another thread has the shard. */
extern bool df_totals_try_lock(DfTotals *totals, int shard);
extern void df_totals_unlock(DfTotals *totals, int shard);

/* The table of a shard that the caller has locked; NULL if there is no memory. */
extern DfGroups *df_totals_groups(DfTotals *totals, int shard);

/* Move a thread's own groups into the totals. */
extern DfStatus df_totals_absorb(DfTotals *totals, DfGroups *groups,
								 DfError *err);

/*
 * If the totals take more than so many bytes, hand them over and start afresh.
 * Otherwise NULL.
 */
extern DfGroups *df_totals_take(DfTotals *totals, size_t more_than);

#endif
