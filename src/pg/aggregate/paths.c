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

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/scan.h"
#include "pg/compat.h"
#include "pg/settings.h"

/* With fewer rows to a subtotal, aggregating twice is slower than one sort. */
#define MIN_ROLLED_UP_ROWS 5

static create_upper_paths_hook_type previous_hook;

/* Add the columns that are outside all aggregates and grouping expressions. */
static bool
add_ungrouped_columns(Node *node, void *target)
{
	if (node == NULL || IsA(node, Aggref) ||
		list_member(((PathTarget *) target)->exprs, node))
		return false;
	if (!IsA(node, Var) && !IsA(node, PlaceHolderVar))
		return expression_tree_walker(node, add_ungrouped_columns, target);
	add_column_to_pathtarget(target, (Expr *) node, 0);
	return false;
}

static PathTarget *
with_partial_aggregates(PlannerInfo *root, PathTarget *finished)
{
	PathTarget *target = copy_pathtarget(finished);
	ListCell *cell;

	foreach (cell, target->exprs)
	{
		if (!IsA(lfirst(cell), Aggref))
			continue;
		lfirst(cell) = copyObject(lfirst(cell));
		mark_partial_aggref(lfirst(cell), AGGSPLIT_INITIAL_SERIAL);
	}
	return set_pathtarget_cost_width(root, target);
}

/* The query's grouping expressions, and partial aggregates. */
static PathTarget *
make_partial_target(PlannerInfo *root, PathTarget *grouped, Node *having)
{
	PathTarget *target = create_empty_pathtarget();
	List *rest = list_make1(having);
	ListCell *cell;

	foreach (cell, grouped->exprs)
	{
		Index reference =
			get_pathtarget_sortgroupref(grouped, foreach_current_index(cell));

		if (reference != 0 &&
			get_sortgroupref_clause_noerr(reference, df_group_clause(root)))
			add_column_to_pathtarget(target, lfirst(cell), reference);
		else
			rest = lappend(rest, lfirst(cell));
	}
	(void) add_ungrouped_columns((Node *) rest, target);
	add_new_columns_to_pathtarget(target, df_pull_inputs(rest, true));
	return with_partial_aggregates(root, target);
}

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

/* Whether values of a key that the clause calls equal are also identical. */
static bool
equals_only_itself(const DfTable *table, Node *key,
				   const SortGroupClause *clause)
{
	Oid type = getBaseType(exprType(key));

	if (!df_is_computable(table, key) ||
		clause->eqop != lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr)
		return false;
	if (type == TEXTOID || type == VARCHAROID || type == BPCHAROID)
		return OidIsValid(exprCollation(key)) &&
			   get_collation_isdeterministic(exprCollation(key));
	if (type == NUMERICOID)
		return IsA(key, Var) && ((Var *) key)->vartypmod >= 0;
	return type == BOOLOID || type == INT2OID || type == INT4OID ||
		   type == INT8OID || type == DATEOID || type == TIMESTAMPOID ||
		   type == TIMESTAMPTZOID || type == UUIDOID;
}

static bool
has_grouping_function(Node *node, void *context)
{
	return node != NULL &&
		   (IsA(node, GroupingFunc) ||
			expression_tree_walker(node, has_grouping_function, context));
}

/*
 * The keys and the finished aggregates, if the scan's groups are exactly those
 * of the clause; otherwise NULL.
 */
static PathTarget *
make_bare_target(PlannerInfo *root, const Path *scan, List *clause,
				 List *outputs)
{
	PathTarget *target = create_empty_pathtarget();
	const DfTable *table;
	ListCell *cell;

	if (!IsA(scan, ForeignPath) ||
		has_grouping_function((Node *) outputs, NULL))
		return NULL;
	table = df_rel_table(df_aggregated_rel(scan->parent));
	foreach (cell, scan->pathtarget->exprs)
	{
		Index reference = get_pathtarget_sortgroupref(
			scan->pathtarget, foreach_current_index(cell));
		SortGroupClause *item =
			get_sortgroupref_clause_noerr(reference, clause);

		if (IsA(lfirst(cell), Aggref))
			continue;
		if (item == NULL || !equals_only_itself(table, lfirst(cell), item))
			return NULL;
		add_column_to_pathtarget(target, lfirst(cell), reference);
	}
	add_new_columns_to_pathtarget(target, df_pull_inputs(outputs, true));
	return set_pathtarget_cost_width(root, target);
}

static Path *
make_hashed_path(PlannerInfo *root, RelOptInfo *upper, Path *scan,
				 PathTarget *target, AggSplit split, List *clause, Node *having)
{
	PathTarget *bare =
		make_bare_target(root, scan, clause, list_make2(target->exprs, having));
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

/* False if the aggregates are not of the kind that distinct.c takes. */
static bool
add_distinct_aggregates_path(PlannerInfo *root, const DfJoinedScan *input,
							 RelOptInfo *upper, List *aggregates, Node *having)
{
	DfDistinctPlan plan;
	AggSplit split;
	Path *path;

	if (!enable_hashagg ||
		has_grouping_function(
			(Node *) list_make2(upper->reltarget->exprs, having), NULL) ||
		!df_plan_distinct(root, input->rel, aggregates, &plan))
		return false;
	path = df_create_subtotal_path(root, input, upper,
								   with_partial_aggregates(root, plan.unique));
	split = ignores_duplicates(aggregates) ? AGGSPLIT_SIMPLE :
											 AGGSPLIT_FINAL_DESERIAL;
	if (path == NULL || (split != AGGSPLIT_SIMPLE &&
						 path->rows * MIN_ROLLED_UP_ROWS > input->rows))
		return false;

	path = make_hashed_path(root, upper, path, plan.unique, split, plan.clause,
							NULL);
	add_path(upper,
			 df_create_distinct_path(root, path, &plan, (List *) having));
	return true;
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

	if (root->parse->groupingSets != NIL || has_minmax_path(upper))
		return;

	if (can_combine_subtotals(root))
	{
		PathTarget *target =
			make_partial_target(root, upper->reltarget, extra->havingQual);

		add_finishing_path(root, upper,
						   df_create_subtotal_path(root, input, upper, target),
						   AGGSPLIT_FINAL_DESERIAL, extra);
	}
	else if (!add_distinct_aggregates_path(root, input, upper, aggregates,
										   extra->havingQual) &&
			 ignores_duplicates(aggregates))
		add_finishing_path(
			root, upper,
			df_create_subtotal_path(root, input, upper, input->target),
			AGGSPLIT_SIMPLE, extra);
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
 * other servers' tables.  A join that is just a filtered scan is left to it.
 */
static void
add_paths_over_join(PlannerInfo *root, UpperRelationKind stage,
					RelOptInfo *input, RelOptInfo *output, void *extra)
{
	const GroupPathExtraData *grouping = extra;
	DfJoinedScan scan;
	int relid = -1;

	if (previous_hook != NULL)
		previous_hook(root, stage, input, output, extra);
	if (!df_enable_pushdown || stage != UPPERREL_GROUP_AGG ||
		input->reloptkind != RELOPT_JOINREL || root->parse->hasTargetSRFs ||
		root->parse->groupingSets != NIL || !can_combine_subtotals(root) ||
		df_find_joined_scan(input, &scan))
		return;

	while ((relid = bms_next_member(root->all_baserels, relid)) >= 0)
	{
		PathTarget *target;

		if (!df_find_joined_scan(find_base_rel(root, relid), &scan))
			continue;
		target =
			make_partial_target(root, output->reltarget, grouping->havingQual);
		add_finishing_path(root, output,
						   df_join_subtotals(root, input, scan.rel, target),
						   AGGSPLIT_FINAL_DESERIAL, grouping);
	}
}

void
df_install_aggregate_hook(void)
{
	previous_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_paths_over_join;
}
