/*-------------------------------------------------------------------------
 *
 * distinct.c
 *	  Compute count(DISTINCT x) and the like without sorting.
 *
 * PostgreSQL sorts each group's values, to find the duplicates that a scan has
 * already dropped.  So once the rows are unique, plain aggregates take over:
 *
 * 	Custom Scan (Distinct Aggregates)	applies HAVING, and projects
 * 	  ->  HashAggregate					count(x), by the query's keys
 * 			->  unique rows of those keys and x
 *
 * With several arguments, each unique row has one of them, and NULL for the
 * rest.  Aggregates without DISTINCT are computed for each unique row, and
 * rolled up.  The top node is there to give each result the name that the query
 * knows.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/functions.h"
#include "pg/aggregate/scan.h"
#include "pg/aggregate/top_node.h"

#define NODE_NAME "Distinct Aggregates"

static const DfTopNodeMethods node_methods = {
	.path = {.CustomName = NODE_NAME, .PlanCustomPath = df_plan_top_node},
	.plan = {NODE_NAME, df_create_plain_top_state}};

void
df_register_distinct_node(void)
{
	RegisterCustomScanMethods(&node_methods.plan);
}

static PathTarget *
make_key_target(PlannerInfo *root)
{
	PathTarget *target = create_empty_pathtarget();
	ListCell *cell;

	foreach (cell, root->parse->groupClause)
	{
		SortGroupClause *item = lfirst(cell);

		add_column_to_pathtarget(
			target,
			(Expr *) get_sortgroupclause_expr(item, root->processed_tlist),
			item->tleSortGroupRef);
	}
	return target;
}

/* Such an argument is computed for every row, whatever the FILTERs say. */
static bool
share_one_argument(List *calls)
{
	const Aggref *first = linitial(calls);
	ListCell *cell;

	foreach (cell, calls)
	{
		if (!equal(lfirst_node(Aggref, cell)->args, first->args))
			return false;
	}
	return !df_may_fail((Node *) first->args);
}

/*
 * Add the argument of a DISTINCT aggregate to the query's keys, if it is new.
 */
static bool
add_distinct_key(PlannerInfo *root, const Aggref *call, Expr *argument,
				 DfDistinctPlan *plan)
{
	SortGroupClause *item = copyObject(linitial(call->aggdistinct));
	ListCell *cell;

	if (list_member(plan->arguments, argument))
		return true;
	if (!contain_var_clause((Node *) argument) ||
		list_member(plan->unique->exprs, argument))
		return false;

	plan->arguments = lappend(plan->arguments, argument);
	item->tleSortGroupRef = 0;
	foreach (cell, root->processed_tlist)
		item->tleSortGroupRef =
			Max(item->tleSortGroupRef,
				lfirst_node(TargetEntry, cell)->ressortgroupref);
	item->tleSortGroupRef += list_length(plan->arguments);
	plan->clause = lappend(plan->clause, item);
	add_column_to_pathtarget(plan->unique, argument, item->tleSortGroupRef);
	return true;
}

/*
 * The call that takes the place of a DISTINCT one, or NULL.  Those that the
 * workers know care nothing for NULLs, nor for the order of the values.
 */
static Aggref *
plan_call(PlannerInfo *root, RelOptInfo *rel, const Aggref *call,
		  bool is_shared, List **parts, DfDistinctPlan *plan)
{
	Aggref *plain = copyObject((Aggref *) call);
	TargetEntry *argument = linitial(plain->args);
	DfPushedAggregate pushed;

	plain->aggdistinct = NIL;
	if (!df_push_aggregate(df_rel_table(rel), plain, &pushed))
		return NULL;
	if (is_shared && plain->aggfilter != NULL)
		plain->aggfilter = df_any_row_passes(plain, parts);
	else
	{
		argument->expr = pushed.argument;
		plain->aggfilter = NULL;
	}
	return add_distinct_key(root, call, argument->expr, plan) ? plain : NULL;
}

/* Alternatives are NULL in some rows, so no other key may be made from them. */
static bool
can_alternate(const DfTable *table, const DfDistinctPlan *plan)
{
	ListCell *cell;

	foreach (cell, plan->unique->exprs)
	{
		if (!df_is_computable(table, lfirst(cell)))
			return false;
	}
	return list_length(plan->arguments) <= DF_MAX_ALTERNATIVES;
}

static void
add_result(DfDistinctPlan *plan, Aggref *call, Expr *result)
{
	plan->names = add_to_flat_tlist(plan->names, list_make1(call));
	add_column_to_pathtarget(plan->results, result, 0);
}

bool
df_plan_distinct(PlannerInfo *root, RelOptInfo *rel, List *aggregates,
				 DfDistinctPlan *plan)
{
	const DfTable *table = df_rel_table(rel);
	List *distinct = NIL;
	List *parts = NIL;
	int nparts;
	DfPushedAggregate pushed;
	ListCell *cell;

	*plan = (DfDistinctPlan){.unique = make_key_target(root),
							 .clause = list_copy(root->parse->groupClause),
							 .results = make_key_target(root)};
	plan->names = make_tlist_from_pathtarget(plan->results);
	foreach (cell, aggregates)
	{
		Aggref *call = lfirst(cell);
		Expr *result;

		if (call->aggdistinct != NIL)
			distinct = lappend(distinct, call);
		else if (df_push_aggregate(table, call, &pushed) &&
				 (result = df_roll_up(call, &parts)) != NULL)
			add_result(plan, call, result);
		else
			return false;
	}
	if (distinct == NIL)
		return false;

	nparts = list_length(parts);
	foreach (cell, distinct)
	{
		Aggref *plain = plan_call(root, rel, lfirst(cell),
								  share_one_argument(distinct), &parts, plan);

		if (plain == NULL ||
			(nparts > 0 &&
			 df_is_likely_unique(root, rel, llast(plan->arguments))))
			return false;

		/* After the parts, lest the planner take it for one that looks alike. */
		plain->aggno = plain->aggtransno = nparts + foreach_current_index(cell);
		add_result(plan, lfirst(cell), (Expr *) plain);
	}
	if (!grouping_is_hashable(plan->clause) ||
		(list_length(plan->arguments) > 1 && !can_alternate(table, plan)))
		return false;

	plan->has_parts = parts != NIL;
	add_new_columns_to_pathtarget(plan->unique, parts);
	set_pathtarget_cost_width(root, plan->unique);
	set_pathtarget_cost_width(root, plan->results);
	return true;
}

Path *
df_create_distinct_path(PlannerInfo *root, Path *unique,
						const DfDistinctPlan *plan, PathTarget *target,
						List *having)
{
	List *clause = root->parse->groupClause;
	AggPath *agg = df_make_agg_path(root, unique->parent, unique, plan->results,
									clause != NIL ? AGG_HASHED : AGG_PLAIN,
									AGGSPLIT_SIMPLE, clause, NULL);

	return df_create_top_path(root, &node_methods, &agg->path, plan->names,
							  target, having);
}
