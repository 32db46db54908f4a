/*-------------------------------------------------------------------------
 *
 * grouping_sets.c
 *	  Compute ROLLUP, CUBE and GROUPING SETS from subtotals.
 *
 * The scan groups by all the keys at once, and the Agg node combines each
 * subtotal into one group of every set.  The executor can do that, but the
 * planner never asks it to, and its path has no way to.  So a node on top tells
 * the Agg's plan.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "optimizer/prep.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/scan.h"
#include "pg/aggregate/top_node.h"
#include "pg/compat.h"

#define NODE_NAME "Grouping Sets"

static Plan *
plan_node(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *clauses, List *children)
{
	linitial_node(Agg, children)->aggsplit = AGGSPLIT_FINAL_DESERIAL;
	return df_plan_top_node(root, rel, path, tlist, clauses, children);
}

static const DfTopNodeMethods node_methods = {
	.path = {.CustomName = NODE_NAME, .PlanCustomPath = plan_node},
	.plan = {NODE_NAME, df_create_plain_top_state}};

void
df_register_grouping_sets_node(void)
{
	RegisterCustomScanMethods(&node_methods.plan);
}

static const GroupingSetsPath *
find_original(const RelOptInfo *upper)
{
	ListCell *cell;

	foreach (cell, upper->pathlist)
	{
		if (IsA(lfirst(cell), GroupingSetsPath))
			return lfirst(cell);
	}
	return NULL;
}

static bool
needs_sorted_input(const GroupingSetsPath *path)
{
	ListCell *cell;

	foreach (cell, path->rollups)
	{
		const RollupData *rollup = lfirst(cell);

		if (!rollup->is_hashed && rollup->groupClause != NIL)
			return true;
	}
	return false;
}

/* The top node finds the Agg's columns by their expressions. */
static bool
has_ambiguous_columns(const RelOptInfo *upper, const Path *subtotals)
{
	List *inputs = subtotals->pathtarget->exprs;
	ListCell *cell;

	foreach (cell, inputs)
	{
		if (!IsA(lfirst(cell), Aggref) && !contain_var_clause(lfirst(cell)))
			return true;
	}
	return list_length(list_union(NIL, inputs)) < list_length(inputs) ||
		   df_may_be_volatile(upper->reltarget->exprs);
}

Path *
df_create_grouping_sets_path(PlannerInfo *root, RelOptInfo *upper,
							 Path *subtotals)
{
	const GroupingSetsPath *original = find_original(upper);
	AggClauseCosts costs = {0};

	if (original == NULL || has_ambiguous_columns(upper, subtotals))
		return NULL;
	if (needs_sorted_input(original) && root->group_pathkeys != NIL)
		subtotals = (Path *) create_sort_path(root, upper, subtotals,
											  root->group_pathkeys, -1);
	get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &costs);
	return df_create_top_path(
		root, &node_methods,
		df_copy_grouping_sets_path(root, original, subtotals, &costs), NIL,
		upper->reltarget, NIL);
}
