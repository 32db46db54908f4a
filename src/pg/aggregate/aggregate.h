/*-------------------------------------------------------------------------
 *
 * aggregate.h
 *	  Aggregation inside a scan.
 *
 * Such a scan returns subtotals, which an Agg node above it finishes: that node
 * merges equal groups, applies HAVING, and spills.  A subtotal stands for any
 * number of rows with identical keys, even one, so a row that the workers
 * cannot deal with just becomes a subtotal of its own.
 *
 * The scan tuple has all the table's columns, so that Vars keep their numbers,
 * then any keys that are computed, and then a partial result for each
 * aggregate.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_AGGREGATE_AGGREGATE_H
#define DF_PG_AGGREGATE_AGGREGATE_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

#include "batch/aggregate/groups.h"
#include "pg/table.h"

/* paths.c */
extern void df_install_aggregate_hook(void);
extern void df_get_upper_paths(PlannerInfo *root, UpperRelationKind stage,
							   RelOptInfo *input, RelOptInfo *output,
							   void *extra);

extern AggPath *df_make_agg_path(PlannerInfo *root, RelOptInfo *upper,
								 Path *input, PathTarget *target,
								 AggStrategy strategy, AggSplit split,
								 List *clause, Node *having);

/* scan.c */

/* The base relation that a path of an upper relation scans. */
static inline RelOptInfo *
df_aggregated_rel(const RelOptInfo *upper)
{
	return upper->fdw_private;
}

/*
 * The fdw_scan_tlist of a scan that computes these expressions, and the places
 * in it, counting from 0, of what it groups by.
 */
extern List *df_subtotal_tlist(const RelOptInfo *rel, List *expressions,
							   Bitmapset **keys);

/* joins.c */

/*
 * A join's rows as a target of keys and partial aggregates, which the scan of
 * one of its tables computes.  NULL if that would be wrong, or no gain.
 */
extern Path *df_join_subtotals(PlannerInfo *root, RelOptInfo *join,
							   RelOptInfo *rel, PathTarget *target);

/* errors.c */

/* Whether some row could make a formula, or a pushed aggregate's, an error. */
extern bool df_may_fail(Node *expression);

/* execute.c */
typedef struct DfSubtotals DfSubtotals;

extern DfSubtotals *df_subtotals_create(const DfTable *table,
										const Bitmapset *keys,
										const Bitmapset *alternatives,
										ForeignScanState *node);

/* For one pass, which must end when the current memory context is reset. */
extern const DfAggregation *df_subtotals_aggregation(const DfSubtotals *state);

/* Call this before that reset, unless there is an error. */
extern void df_subtotals_end_pass(DfSubtotals *state);

/*
 * Put groups aside, to be gone through before any others.  False if they cannot
 * be.
 */
extern bool df_subtotals_spill(DfSubtotals *state, DfGroups *groups,
							   MemoryContext pass_context);
extern bool df_subtotals_have_spilled(const DfSubtotals *state);

/* Whether no group will come twice from those that were put aside. */
extern bool df_subtotals_are_unique(const DfSubtotals *state);

/* These allocate in the current memory context. */

/*
 * Make the row in the slot a subtotal.  df_subtotals_next() gives any others.
 */
extern void df_subtotals_of_row(DfSubtotals *state, TupleTableSlot *slot);

/* Go through some groups. */
extern void df_subtotals_load(DfSubtotals *state, DfGroups *groups);
extern bool df_subtotals_next(DfSubtotals *state, TupleTableSlot *slot);

/* Or take them with final results, each at its place in the scan tuple. */
extern bool df_subtotals_next_result(DfSubtotals *state, Datum *values,
									 bool *nulls);
extern void df_subtotals_results_of_no_rows(const DfSubtotals *state,
											Datum *values, bool *nulls);

/* Unless groups have spilled. */
extern void df_subtotals_rewind(DfSubtotals *state);

/* distinct.c */
extern void df_register_distinct_node(void);

typedef struct DfDistinctPlan
{
	/*
	 * The query's keys, the DISTINCT arguments, and the other aggregates' parts
	 */
	PathTarget *unique;
	List *clause; /* to group by, for that */
	List *arguments;
	bool has_parts;

	PathTarget *results; /* the keys and the aggregates, from such rows */
	List *names;		 /* a tlist of what the query calls those */
} DfDistinctPlan;

/* False unless some aggregates have DISTINCT, and the workers know them all. */
extern bool df_plan_distinct(PlannerInfo *root, RelOptInfo *rel,
							 List *aggregates, DfDistinctPlan *plan);

/* Finish the query's grouping, given the unique rows. */
extern Path *df_create_distinct_path(PlannerInfo *root, Path *unique,
									 const DfDistinctPlan *plan,
									 PathTarget *target, List *having);

/* rollup.c */

/*
 * An expression of aggregates that gives a call's result from those of smaller
 * groups, or NULL.  What these groups must compute is added to *parts.  Both
 * levels' aggregates are numbered by their places in that list.
 */
extern Expr *df_roll_up(const Aggref *call, List **parts);

/* Likewise, true of a smaller group if some row passes the call's FILTER. */
extern Expr *df_any_row_passes(const Aggref *call, List **parts);

/* grouping_sets.c */
extern void df_register_grouping_sets_node(void);

/*
 * The grouping sets that were planned for rows, over subtotals.  NULL if
 * unsafe.
 */
extern Path *df_create_grouping_sets_path(PlannerInfo *root, RelOptInfo *upper,
										  Path *subtotals);

/* appends.c */

/*
 * The rows of a partitioned table or a UNION ALL as a target of keys and
 * partial aggregates.  NULL unless some member's scan computes them.
 */
extern Path *df_append_subtotals(PlannerInfo *root, RelOptInfo *parent,
								 PathTarget *target);

/* shortcut.c */
extern void df_register_shortcut_node(void);

/*
 * Put a node on top that does without the Agg if it finds nothing to merge.
 * The Agg returns just its keys and aggregates, and has no HAVING; equal keys
 * must be identical.
 */
extern Path *df_create_shortcut_path(PlannerInfo *root, AggPath *agg,
									 PathTarget *target, List *having);

/*
 * The same for aggregates that have no partial form.  The scan has the Agg's
 * target, and the Agg a scan of its own.
 */
extern Path *df_create_attempt_path(PlannerInfo *root, Path *scan, Path *agg,
									PathTarget *target, List *having);

#endif
