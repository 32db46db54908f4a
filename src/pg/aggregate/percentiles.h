/*-------------------------------------------------------------------------
 *
 * percentiles.h
 *	  percentile_cont() and percentile_disc(), from the values that workers
 *	  collect.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_AGGREGATE_PERCENTILES_H
#define DF_PG_AGGREGATE_PERCENTILES_H

#include "pg/aggregate/functions.h"

/* The rest of df_push_aggregate(), once the argument has its formula. */
extern bool df_push_percentile(const Aggref *call, DfPushedAggregate *pushed);

/* There must be some values. */
extern Datum df_percentile_result(const DfPushedAggregate *pushed,
								  const DfValueList *values);

#endif
