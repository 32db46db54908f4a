/*-------------------------------------------------------------------------
 *
 * ranking.h
 *	  Tell a scan that only the first of its rows in some order are wanted.
 *
 * That is the first few of all, for ORDER BY ... LIMIT; or the first of each
 * group, for DISTINCT ON and for row_number() = 1.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_RANKING_H
#define DF_PG_FDW_RANKING_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

#include "batch/contest.h"
#include "pg/table.h"

/* The flags of a direction. */
#define DF_ORDER_DESCENDING 1
#define DF_ORDER_NULLS_FIRST 2

typedef struct DfRankingPlan
{
	int nwinners;	  /* 0 if the scan is to return all its rows */
	List *groups;	  /* expressions; with any, there is one winner in each */
	List *keys;		  /* to sort by; without groups, just the leading one */
	List *directions; /* for each of those */
} DfRankingPlan;

/* For a base relation whose scan decides all of its clauses. */
extern DfRankingPlan df_plan_ranking(PlannerInfo *root, RelOptInfo *rel,
									 const Bitmapset *output);

/* These last until the current memory context is reset. */
extern DfSortKey df_build_sort_key(const DfTable *table,
								   const DfRankingPlan *plan, int index,
								   ExprContext *econtext);

/* NULL unless the plan is for the first few of all rows. */
extern const DfRanking *df_build_ranking(const DfTable *table,
										 const DfRankingPlan *plan,
										 ExprContext *econtext);

#endif
