/*-------------------------------------------------------------------------
 *
 * execute.h
 *	  The state of a running foreign scan.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_EXECUTE_H
#define DF_PG_FDW_EXECUTE_H

#include "nodes/execnodes.h"

#include "pg/aggregate/aggregate.h"
#include "pg/fdw/conditions.h"
#include "pg/fdw/first_rows.h"
#include "pg/fdw/plan.h"
#include "pg/read/reader.h"

typedef struct DfScanState
{
	DfTable *table;
	DfScanPlan plan;
	DfSubtotals *subtotals; /* NULL unless the scan aggregates */

	/* The rest is NULL under EXPLAIN without ANALYZE. */
	DfPruner *pruner;
	DfConditionPlan *narrowing; /* all the clauses, for the listing */
	DfConditionPlan *filter;
	List *key_filters;
	ExprState *recheck; /* the filter, for undecided rows */

	DfRowsTaker *taker; /* set by the node above, or NULL */

	/* These are NULL until the first row is asked for. */
	DfStore *store;
	DfRejects *rejects;
	bool warned; /* of a folder that is no partition */

	/* Each rescan is a new pass. */
	MemoryContext pass_context;
	DfReader *reader;
	DfFirstRows *first_rows; /* or NULL */
	bool finished;
	DfScanCounts counts; /* of the passes that have stopped */
} DfScanState;

/*
 * The node's state if it is a scan of ours that returns only columns and NULLs
 * and checks nothing, so that a taker would leave no work undone; else NULL.
 */
extern DfScanState *df_bare_scan(PlanState *node);

/*
 * Begin a pass of a scan that aggregates, and read as long as the workers deal
 * with every row.  If that is to the end, and each group is known to come only
 * once, return true: df_subtotals_next_result() has them.  Otherwise nothing is
 * lost to the usual way of reading.
 */
extern bool df_gather_groups(ForeignScanState *node);

/* Stop the current pass, if there is one. */
extern void df_end_pass(DfScanState *state);

/* The same after its last row: the query's other scans need the memory. */
extern void df_finish_pass(DfScanState *state);

#endif
