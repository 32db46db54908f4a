/*-------------------------------------------------------------------------
 *
 * scan.h
 *	  Plan a scan that returns subtotals.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_AGGREGATE_SCAN_H
#define DF_PG_AGGREGATE_SCAN_H

#include "pg/join/join.h"

/* Of making and combining a subtotal, in units of cpu_tuple_cost. */
#define DF_SUBTOTAL_COST 2.0

/* The distinct aggregates in some expressions, or else their other inputs. */
extern List *df_pull_inputs(List *expressions, bool aggregates);

extern bool df_may_be_volatile(List *expressions);

/* Whether an expression is one that a scan can group by just as it is. */
extern bool df_is_computable(const DfTable *table, Node *expression);

/*
 * A guess, for a computable expression.  Numbers and times are often ids,
 * amounts or moments, which differ in nearly every row unless they have been
 * rounded.
 */
extern bool df_may_have_few_values(const DfTable *table, Node *operand);

/*
 * Whether to group by a part of an expression, at the risk of many more groups.
 */
extern bool df_can_group_by_operand(PlannerInfo *root, RelOptInfo *rel,
									Node *operand);

/*
 * A guess by type, where estimates have nothing to go by.  Subtotals of single
 * rows take twice as long as the rows themselves.
 */
extern bool df_is_likely_unique(PlannerInfo *root, RelOptInfo *rel, Node *key);

/* Whether the scan alone decides which rows there are. */
extern bool df_scan_is_exact(RelOptInfo *rel);

/*
 * A scan that returns subtotals with this target, or NULL if none can.  For
 * "alternatives", some of the target's keys, see DfAggregation.
 */
extern Path *df_create_alternating_path(PlannerInfo *root,
										const DfJoinedScan *input,
										RelOptInfo *upper, PathTarget *target,
										List *alternatives);

static inline Path *
df_create_subtotal_path(PlannerInfo *root, const DfJoinedScan *input,
						RelOptInfo *upper, PathTarget *target)
{
	return df_create_alternating_path(root, input, upper, target, NIL);
}

#endif
