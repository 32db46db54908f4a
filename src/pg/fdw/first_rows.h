/*-------------------------------------------------------------------------
 *
 * first_rows.h
 *	  Return only the rows that may be the first of their group.
 *
 * The workers keep the least image of a row for each group.  As ever, they may
 * leave rows to the backend, or hand over a group more than once.  That is
 * harmless: the plan above still sorts the rows and takes the first.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_FIRST_ROWS_H
#define DF_PG_FDW_FIRST_ROWS_H

#include "batch/aggregate/groups.h"
#include "pg/fdw/ranking.h"

typedef struct DfFirstRows DfFirstRows;

/*
 * For one pass, which lasts until the current memory context is reset.  NULL
 * unless the ranking has groups.
 */
extern DfFirstRows *df_first_rows_create(const DfTable *table,
										 const DfRankingPlan *plan,
										 const Bitmapset *output,
										 ExprContext *econtext);

extern const DfAggregation *df_first_rows_aggregation(const DfFirstRows *state);

/* Go through some groups.  Their rows are in the current memory context. */
extern void df_first_rows_load(DfFirstRows *state, DfGroups *groups);
extern bool df_first_rows_next(DfFirstRows *state, TupleTableSlot *slot);

#endif
