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
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/typcache.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/functions.h"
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

/* Add what the query groups by, and return the other expressions. */
static List *
add_grouping_keys(PlannerInfo *root, const PathTarget *from, PathTarget *to)
{
	List *rest = NIL;
	ListCell *cell;

	foreach (cell, from->exprs)
	{
		Index reference =
			get_pathtarget_sortgroupref(from, foreach_current_index(cell));

		if (reference != 0 &&
			get_sortgroupref_clause_noerr(reference, df_group_clause(root)))
			add_column_to_pathtarget(to, lfirst(cell), reference);
		else
			rest = lappend(rest, lfirst(cell));
	}
	return rest;
}

/* The query's grouping expressions, and its aggregates. */
static PathTarget *
make_finished_target(PlannerInfo *root, PathTarget *grouped, Node *having)
{
	PathTarget *target = create_empty_pathtarget();
	List *rest = lcons(having, add_grouping_keys(root, grouped, target));

	(void) add_ungrouped_columns((Node *) rest, target);
	add_new_columns_to_pathtarget(target, df_pull_inputs(rest, true));
	return set_pathtarget_cost_width(root, target);
}

static PathTarget *
make_partial_target(PlannerInfo *root, PathTarget *grouped, Node *having)
{
	return with_partial_aggregates(root,
								   make_finished_target(root, grouped, having));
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
		DfPushedAggregate pushed;

		if (IsA(lfirst(cell), Aggref))
		{
			if (!df_push_aggregate(table, lfirst(cell), &pushed) ||
				!df_has_final_form(&pushed))
				return NULL;
			continue;
		}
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
		make_finished_target(root, upper->reltarget, having));
	return scan != NULL && make_bare_target(root, scan, df_group_clause(root),
											list_make2(upper->reltarget->exprs,
													   having)) != NULL ?
			   scan :
			   NULL;
}

/* Lists of values take a fraction of the memory of groups, unless those are few. */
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
		has_grouping_function(
			(Node *) list_make2(upper->reltarget->exprs, having), NULL) ||
		!df_plan_distinct(root, input->rel, aggregates, &plan))
		return false;
	path = df_create_alternating_path(
		root, input, upper, with_partial_aggregates(root, plan.unique),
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

	foreach (cell, scan != NULL ? upper->pathlist : NIL)
	{
		if (!IsA(lfirst(cell), AggPath) ||
			((AggPath *) lfirst(cell))->aggsplit != AGGSPLIT_SIMPLE)
			continue;
		agg = memcpy(palloc(sizeof(AggPath)), lfirst(cell), sizeof(AggPath));
		agg->path.pathtarget = scan->pathtarget;
		agg->qual = NIL;
		add_path(upper,
				 df_create_attempt_path(root, scan, &agg->path,
										upper->reltarget, (List *) having));
		return;
	}
}

/* Here the input's target has the keys, as they are before any set nulls them. */
static void
add_grouping_sets_path(PlannerInfo *root, const DfJoinedScan *input,
					   RelOptInfo *upper, List *aggregates)
{
	PathTarget *target = create_empty_pathtarget();
	Path *path;

	(void) add_grouping_keys(root, input->target, target);
	add_new_columns_to_pathtarget(target, aggregates);
	path = df_create_subtotal_path(root, input, upper,
								   with_partial_aggregates(root, target));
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
		if (can_combine_subtotals(root))
			add_grouping_sets_path(root, input, upper, aggregates);
		return;
	}

	if (can_combine_subtotals(root))
	{
		scan = df_create_subtotal_path(
			root, input, upper,
			make_partial_target(root, upper->reltarget, extra->havingQual));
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
 * other servers' tables, nor for a parent of tables.  A join that is just a filtered scan is left to it.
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
								make_partial_target(root, output->reltarget,
													grouping->havingQual)),
			AGGSPLIT_FINAL_DESERIAL, grouping);

	while (input->reloptkind == RELOPT_JOINREL &&
		   (relid = bms_next_member(root->all_baserels, relid)) >= 0)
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
	create_upper_paths_hook = add_paths_over_several;
}
