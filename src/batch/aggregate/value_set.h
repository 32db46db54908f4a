/*-------------------------------------------------------------------------
 *
 * value_set.h
 *	  Find the distinct values of a list.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_VALUE_SET_H
#define DF_BATCH_AGGREGATE_VALUE_SET_H

#include "base/error.h"
#include "batch/aggregate/value_list.h"

/* The list is not empty. */
extern DfStatus df_count_distinct(const DfValueList *list, int64_t *count,
								  DfError *err);

/* Add each of them once to another list, which may have them already. */
extern DfStatus df_merge_distinct(DfValueList *into, const DfValueList *from,
								  DfArena *arena, DfError *err);

#endif
