/*-------------------------------------------------------------------------
 *
 * aggregator.h
 *	  Aggregate batches on several threads.
 *
 * Each thread folds its batches into a table small enough for its cache, and
 * empties that into the totals when it fills.  So a million groups are held
 * once, not once for each thread.  With so many the small table merges few rows,
 * so from then on a thread uses it only for the shards that others have locked.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_AGGREGATOR_H
#define DF_BATCH_AGGREGATE_AGGREGATOR_H

#include "batch/aggregate/totals.h"
#include "batch/batch.h"

/* One thread's working state. */
typedef struct DfAggregator DfAggregator;

extern DfStatus df_aggregator_create(DfTotals *totals,
									 DfAggregator **aggregator, DfError *err);
extern void df_aggregator_free(DfAggregator *aggregator);

/*
 * Aggregate the selected rows, one at least, except those that are undecided or
 * have a value that only the backend can deal with.  Just those stay selected,
 * all marked as undecided.  Once optional groups are given up, this does
 * nothing.  For "position", see DfStateUpdate.
 */
extern DfStatus df_aggregator_consume(DfAggregator *aggregator, DfBatch *batch,
									  DfSelection *rows, uint64_t position,
									  DfError *err);

/* Whether it is time to flush, or the totals have outgrown this room. */
extern bool df_aggregator_is_full(const DfAggregator *aggregator,
								  size_t totals_room);

/* Add what has been consumed to the totals. */
extern DfStatus df_aggregator_flush(DfAggregator *aggregator, DfError *err);

#endif
