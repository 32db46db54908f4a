/*-------------------------------------------------------------------------
 *
 * paths.c
 *	  Offer the planner an Agg node over a scan that returns subtotals.
 *
 * Where duplicate rows make no difference, as to SELECT DISTINCT or
 * count(DISTINCT x), the scan computes no aggregates and only drops duplicates.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/scan.h"
#include "pg/aggregate/targets.h"
#include "pg/compat.h"
#include "pg/settings.h"

/* With fewer rows to a subtotal, aggregating twice is slower than one sort. */
#define MIN_ROLLED_UP_ROWS 5

static create_upper_paths_hook_type previous_hook;

AggPath *
df_make_agg_path(PlannerInfo *root, RelOptInfo *upper, Path *input,
				 PathTarget *target, AggStrategy strategy, AggSplit split,
				 List *clause, Node *having)
{
	AggClauseCosts costs = {0};
	List *expressions = get_sortgrouplist_exprs(
		clause, make_tlist_from_pathtarget(input->pathtarget));

	get_agg_clause_costs(root, split, &costs);
	return create_agg_path(
		root, upper, input, target, strategy, split, clause, (List *) having,
		&costs,
		estimate_num_groups(root, expressions, input->rows, NULL, NULL));
}

static Path *
make_hashed_path(PlannerInfo *root, RelOptInfo *upper, Path *scan,
				 PathTarget *target, AggSplit split, List *clause, Node *having)
{
	PathTarget *bare = df_make_bare_target(root, scan, clause,
										   list_make2(target->exprs, having));
	AggPath *agg = df_make_agg_path(
		root, upper, scan, bare != NULL ? bare : target, AGG_HASHED, split,
		clause, bare != NULL ? NULL : having);

	return bare != NULL ?
			   df_create_shortcut_path(root, agg, target, (List *) having) :
			   &agg->path;
}

static void
add_finishing_path(PlannerInfo *root, RelOptInfo *upper, Path *scan,
				   AggSplit split, const GroupPathExtraData *extra)
{
	List *clause = df_group_clause(root);

	if (scan == NULL)
		return;

	/* With so few subtotals expected, sorting would win the tie, at a risk. */
	if (clause != NIL && (extra->flags & GROUPING_CAN_USE_HASH) &&
		enable_hashagg)
	{
		add_path(upper, make_hashed_path(root, upper, scan, upper->reltarget,
										 split, clause, extra->havingQual));
		return;
	}
	if (!(extra->flags & GROUPING_CAN_USE_SORT))
		return;

	if (root->group_pathkeys != NIL)
		scan = (Path *) create_sort_path(root, upper, scan,
										 root->group_pathkeys, -1);
	add_path(upper,
			 (Path *) df_make_agg_path(
				 root, upper, scan, upper->reltarget,
				 root->parse->groupClause != NIL ? AGG_SORTED : AGG_PLAIN,
				 split, clause, extra->havingQual));
}

static bool
ignores_duplicates(List *aggregates)
{
	ListCell *cell;

	foreach (cell, aggregates)
	{
		if (lfirst_node(Aggref, cell)->aggdistinct == NIL)
			return false;
	}
	return !df_may_be_volatile(aggregates);
}

/* A scan that finishes aggregates which PostgreSQL cannot combine; or NULL. */
static Path *
make_attempt(PlannerInfo *root, const DfJoinedScan *input, RelOptInfo *upper,
			 Node *having)
{
	Path *scan;

	/* Rows may be read twice, and a subquery must be planned only once. */
	if (input->filters != NULL ||
		df_may_be_volatile(
			extract_actual_clauses(input->rel->baserestrictinfo, false)) ||
		contain_volatile_functions((Node *) root->parse))
		return NULL;
	scan = df_create_subtotal_path(
		root, input, upper,
		df_make_finished_target(root, upper->reltarget, having));
	if (scan == NULL || df_make_bare_target(root, scan, df_group_clause(root),
											list_make2(upper->reltarget->exprs,
													   having)) == NULL)
		return NULL;
	return scan;
}

/*
 * Lists of values take a fraction of the memory of groups, unless those are
 * few.
 */
static bool
is_worth_collecting(const DfTable *table, List *arguments)
{
	ListCell *cell;

	foreach (cell, arguments)
	{
		if (!df_may_have_few_values(table, lfirst(cell)))
			return !table->spec.ignore_errors;
	}
	return false;
}

/* False if the aggregates are not of the kind that distinct.c takes. */
static bool
add_distinct_aggregates_path(PlannerInfo *root, const DfJoinedScan *input,
							 RelOptInfo *upper, List *aggregates, Node *having)
{
	DfDistinctPlan plan;
	AggSplit split;
	Path *attempt;
	Path *path;

	if (!enable_hashagg ||
		df_has_ungrouped_columns(root, upper->reltarget, having) ||
		df_has_grouping_function(
			(Node *) list_make2(upper->reltarget->exprs, having), NULL) ||
		!df_plan_distinct(root, input->rel, aggregates, &plan))
		return false;
	path = df_create_alternating_path(
		root, input, upper, df_with_partial_aggregates(root, plan.unique),
		list_length(plan.arguments) > 1 ? plan.arguments : NIL);
	split = plan.has_parts ? AGGSPLIT_FINAL_DESERIAL : AGGSPLIT_SIMPLE;
	if (path == NULL || (!ignores_duplicates(aggregates) &&
						 path->rows * MIN_ROLLED_UP_ROWS > input->rows))
		return false;

	path = make_hashed_path(root, upper, path, plan.unique, split, plan.clause,
							NULL);
	attempt = is_worth_collecting(df_rel_table(input->rel), plan.arguments) ?
				  make_attempt(root, input, upper, having) :
				  NULL;
	if (attempt == NULL)
		path = df_create_distinct_path(root, path, &plan, upper->reltarget,
									   (List *) having);
	else
		path = df_create_attempt_path(
			root, attempt,
			df_create_distinct_path(root, path, &plan, attempt->pathtarget,
									NIL),
			upper->reltarget, (List *) having);
	add_path(upper, path);
	return true;
}

static void
add_attempt_path(PlannerInfo *root, const DfJoinedScan *input,
				 RelOptInfo *upper, Node *having)
{
	Path *scan = make_attempt(root, input, upper, having);
	AggPath *agg;
	ListCell *cell;

	if (scan == NULL)
		return;
	foreach (cell, upper->pathlist)
	{
		if (!IsA(lfirst(cell), AggPath) ||
			((AggPath *) lfirst(cell))->aggsplit != AGGSPLIT_SIMPLE)
			continue;

		/* add_path() frees the original. */
		agg = memcpy(palloc(sizeof(AggPath)), lfirst(cell), sizeof(AggPath));
		agg->path.pathtarget = scan->pathtarget;
		agg->qual = NIL;
		add_path(upper,
				 df_create_attempt_path(root, scan, &agg->path,
										upper->reltarget, (List *) having));
		return;
	}
}

static void
add_grouping_sets_path(PlannerInfo *root, const DfJoinedScan *input,
					   RelOptInfo *upper, List *aggregates)
{
	Path *path = df_create_subtotal_path(
		root, input, upper,
		df_make_grouping_sets_target(root, input->target, aggregates));

	if (path != NULL &&
		(path = df_create_grouping_sets_path(root, upper, path)) != NULL)
		add_path(upper, path);
}

/* Reading one partition for min() or max() beats any pass over all. */
static bool
has_minmax_path(const RelOptInfo *upper)
{
	ListCell *cell;

	foreach (cell, upper->pathlist)
	{
		if (IsA(lfirst(cell), MinMaxAggPath))
			return true;
	}
	return false;
}

static bool
can_combine_subtotals(const PlannerInfo *root)
{
	return !root->hasNonPartialAggs && !root->hasNonSerialAggs;
}

static void
add_grouping_paths(PlannerInfo *root, const DfJoinedScan *input,
				   RelOptInfo *upper, const GroupPathExtraData *extra)
{
	List *aggregates = df_pull_inputs(
		list_make2(upper->reltarget->exprs, extra->havingQual), true);
	Path *scan = NULL;

	if (has_minmax_path(upper))
		return;
	if (root->parse->groupingSets != NIL)
	{
		if (can_combine_subtotals(root) &&
			!df_has_ungrouped_columns(root, upper->reltarget,
									  extra->havingQual))
			add_grouping_sets_path(root, input, upper, aggregates);
		return;
	}

	if (can_combine_subtotals(root))
	{
		scan = df_create_subtotal_path(
			root, input, upper,
			df_make_partial_target(root, upper->reltarget, extra->havingQual));
		add_finishing_path(root, upper, scan, AGGSPLIT_FINAL_DESERIAL, extra);
	}
	else if (add_distinct_aggregates_path(root, input, upper, aggregates,
										  extra->havingQual))
		return;
	else if (ignores_duplicates(aggregates))
	{
		scan = df_create_subtotal_path(root, input, upper, input->target);
		add_finishing_path(root, upper, scan, AGGSPLIT_SIMPLE, extra);
	}
	if (scan == NULL)
		add_attempt_path(root, input, upper, extra->havingQual);
}

static void
add_distinct_path(PlannerInfo *root, const DfJoinedScan *input,
				  RelOptInfo *upper, PathTarget *target)
{
	List *clause = root->parse->distinctClause;
	Path *scan;

	if (root->parse->hasDistinctOn || !grouping_is_hashable(clause))
		return;
	scan = df_create_subtotal_path(root, input, upper, target);
	if (scan != NULL)
		add_path(upper, make_hashed_path(root, upper, scan, target,
										 AGGSPLIT_SIMPLE, clause, NULL));
}

void
df_get_upper_paths(PlannerInfo *root, UpperRelationKind stage,
				   RelOptInfo *input, RelOptInfo *output, void *extra)
{
	DfJoinedScan scan;

	if (!df_enable_pushdown || root->parse->hasTargetSRFs ||
		!df_find_joined_scan(input, &scan) || !df_scan_is_exact(scan.rel))
		return;
	if (stage == UPPERREL_GROUP_AGG)
		add_grouping_paths(root, &scan, output, extra);
	else if (stage == UPPERREL_DISTINCT)
		add_distinct_path(root, &scan, output,
						  input->cheapest_total_path->pathtarget);
}

/*
 * This is a hook because GetForeignUpperPaths is not called for a join with
 * other servers' tables, nor for a parent of tables.  A join that is just a
 * filtered scan is left to it.
 */
static void
add_paths_over_several(PlannerInfo *root, UpperRelationKind stage,
					   RelOptInfo *input, RelOptInfo *output, void *extra)
{
	const GroupPathExtraData *grouping = extra;
	DfJoinedScan scan;
	int relid = -1;

	if (previous_hook != NULL)
		previous_hook(root, stage, input, output, extra);
	if (!df_enable_pushdown || stage != UPPERREL_GROUP_AGG ||
		output->reloptkind != RELOPT_UPPER_REL || root->parse->hasTargetSRFs ||
		root->parse->groupingSets != NIL || !can_combine_subtotals(root) ||
		df_find_joined_scan(input, &scan))
		return;

	if (input->reloptkind == RELOPT_BASEREL && root->append_rel_list != NIL &&
		!has_minmax_path(output))
		add_finishing_path(
			root, output,
			df_append_subtotals(root, input,
								df_make_partial_target(root, output->reltarget,
													   grouping->havingQual)),
			AGGSPLIT_FINAL_DESERIAL, grouping);

	while (input->reloptkind == RELOPT_JOINREL &&
		   (relid = bms_next_member(root->all_baserels, relid)) >= 0)
	{
		PathTarget *target;

		if (!df_find_joined_scan(find_base_rel(root, relid), &scan))
			continue;
		target = df_make_partial_target(root, output->reltarget,
										grouping->havingQual);
		add_finishing_path(root, output,
						   df_join_subtotals(root, input, scan.rel, target),
						   AGGSPLIT_FINAL_DESERIAL, grouping);
	}
}

void
df_install_aggregate_hook(void)
{
	previous_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_paths_over_several;
}
