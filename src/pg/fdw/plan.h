/*-------------------------------------------------------------------------
 *
 * plan.h
 *	  What the planner knows of a scan, and what it tells the executor.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_PLAN_H
#define DF_PG_FDW_PLAN_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

#include "pg/fdw/ranking.h"
#include "pg/listing/listing.h"

/* Who sees to it that a clause holds. */
typedef enum DfClauseUse
{
	DF_CLAUSE_LOCAL,   /* the executor, and the scan knows nothing of it */
	DF_CLAUSE_HINT,	   /* the executor, though it may also prune folders */
	DF_CLAUSE_LISTING, /* the listing: it has only per-object columns */
	DF_CLAUSE_FILTER,  /* the workers; it too may prune folders */
	DF_CLAUSE_KEYS	   /* a Key Filter: it is NOT IN (SELECT ...) */
} DfClauseUse;

extern DfClauseUse df_clause_use(const DfTable *table, RelOptInfo *rel,
								 RestrictInfo *clause);

/* Whether a clause could be DF_CLAUSE_LISTING, whatever the settings. */
extern bool df_listing_decides(const DfTable *table, RelOptInfo *rel,
							   RestrictInfo *clause);

/* The table of a base relation of ours. */
static inline DfTable *
df_rel_table(const RelOptInfo *rel)
{
	return rel->fdw_private;
}

/* Whether a scan in no order could return only the first row of each group. */
extern bool df_can_keep_first_rows(PlannerInfo *root, RelOptInfo *rel);

typedef struct DfScanCost
{
	Cost startup; /* the part of the next that comes before any row */
	Cost workers; /* of fetching, decoding and filtering */
	Cost backend; /* of making tuples and checking the other clauses */
} DfScanCost;

extern DfScanCost df_estimate_scan(PlannerInfo *root, RelOptInfo *rel);

/* A ForeignScan's fdw_exprs and fdw_private, in a form fit for use. */
typedef struct DfScanPlan
{
	/* Bare clauses in the planner's order: all, with the hints, and by use. */
	List *clauses;
	List *listing_clauses;
	List *filter_clauses;

	/*
	 * The filter among the hints that may guard it, as in "a <> b AND 1 / ...".
	 */
	List *recheck_clauses;

	/* Columns, counting from 0: see DfReaderOptions. */
	Bitmapset *output;
	Bitmapset *tested;
	Bitmapset *keys;		 /* the places in fdw_scan_tlist to group by */
	Bitmapset *alternatives; /* among those: see DfAggregation */

	int norder;
	DfPartitionOrder *order; /* a path's fdw_private has their directions */
	bool may_stop_early;
	DfRankingPlan ranking;
} DfScanPlan;

extern DfScanPlan df_unpack_plan(const ForeignScan *scan);

#endif
