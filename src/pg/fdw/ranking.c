/*-------------------------------------------------------------------------
 *
 * ranking.c
 *	  Tell a scan that only the first of its rows in some order are wanted.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"

#include "batch/aggregate/groups.h"
#include "pg/aggregate/scan.h"
#include "pg/compat.h"
#include "pg/fdw/formulas.h"
#include "pg/fdw/plan.h"
#include "pg/fdw/ranking.h"

/*
 * Whether the query returns just the first so many of its rows.
 * The planner's figure rules out grouping and the like, but for a parameter it
 * is only an estimate.
 */
static bool
limit_applies(const PlannerInfo *root)
{
	const Query *query = root->parse;

	return root->limit_tuples >= 1 && root->limit_tuples <= DF_MAX_WINNERS &&
		   query->sortClause != NIL && IsA(query->limitCount, Const) &&
		   (query->limitOffset == NULL || IsA(query->limitOffset, Const));
}

static bool
can_rank_by(const DfTable *table, Expr *key)
{
	const DfFormula *formula = df_make_formula(table, key);

	if (formula == NULL)
		return false;
	if (formula->type.id == DF_TYPE_DECIMAL)
		return formula->type.precision >= 0;
	return formula->type.id != DF_TYPE_TEXT ||
		   formula->type.text_form == DF_TEXT_UUID ||
		   df_collation_is_c(exprCollation((Node *) key));
}

/* False if the workers cannot sort so. */
static bool
add_key(DfRankingPlan *plan, PlannerInfo *root, RelOptInfo *rel,
		SortGroupClause *sort)
{
	Node *key = get_sortgroupclause_expr(sort, root->processed_tlist);
	const TypeCacheEntry *type =
		lookup_type_cache(exprType(key), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	plan->keys = lappend(plan->keys, key);
	plan->directions =
		lappend_int(plan->directions,
					(sort->sortop == type->gt_opr ? DF_ORDER_DESCENDING : 0) |
						(sort->nulls_first ? DF_ORDER_NULLS_FIRST : 0));
	return (sort->sortop == type->lt_opr || sort->sortop == type->gt_opr) &&
		   can_rank_by(df_rel_table(rel), (Expr *) key);
}

static Node *
with_second_row(Node *node, void *context)
{
	if (node != NULL && IsA(node, WindowFunc))
		return (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
								  Int64GetDatum(2), false, FLOAT8PASSBYVAL);
	return expression_tree_mutator(node, with_second_row, context);
}

/*
 * Whether the window only numbers its rows, and stops after the first.  The
 * planner makes a run condition of an outer query's test of the number, and one
 * that fails for the second row fails for all later ones.
 */
static bool
window_ends_at_first_row(PlannerInfo *root, const WindowClause *window)
{
	List *conditions = NIL;
	Node *outcome;
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) root->processed_tlist,
								   PVC_INCLUDE_WINDOWFUNCS |
									   PVC_INCLUDE_PLACEHOLDERS))
	{
		WindowFunc *call = lfirst(cell);

		if (!IsA(call, WindowFunc))
			continue;
		if (call->winfnoid != F_ROW_NUMBER)
			return false;
		conditions = list_concat(conditions, df_run_conditions(window, call));
	}
	outcome = eval_const_expressions(
		NULL, with_second_row((Node *) make_ands_explicit(conditions), NULL));
	return IsA(outcome, Const) && !((Const *) outcome)->constisnull &&
		   !DatumGetBool(((Const *) outcome)->constvalue);
}

/* Whether the query uses just the first row of each group. */
static bool
find_groups(PlannerInfo *root, List **groups, List **order)
{
	const Query *query = root->parse;
	const WindowClause *window;

	/* With nothing to sort by, PostgreSQL may stop at the first row of all. */
	if (root->query_pathkeys == NIL)
		return false;
	if (query->hasAggs || query->groupClause != NIL ||
		query->groupingSets != NIL || root->hasHavingQual ||
		query->hasTargetSRFs || df_may_be_volatile(root->processed_tlist))
		return false;
	if (!query->hasWindowFuncs)
	{
		*groups = query->distinctClause;
		*order = query->sortClause;
		return query->hasDistinctOn;
	}
	window = linitial(query->windowClause);
	*groups = window->partitionClause;
	*order = window->orderClause;
	return list_length(query->windowClause) == 1 &&
		   window_ends_at_first_row(root, window);
}

static bool
plan_first_of_groups(DfRankingPlan *plan, PlannerInfo *root, RelOptInfo *rel,
					 const Bitmapset *output)
{
	const DfTable *table = df_rel_table(rel);
	List *groups;
	List *order;
	ListCell *cell;

	if (!find_groups(root, &groups, &order) || groups == NIL ||
		list_length(groups) > DF_MAX_GROUP_KEYS)
		return false;
	plan->nwinners = 1;
	plan->groups = get_sortgrouplist_exprs(groups, root->processed_tlist);
	foreach (cell, plan->groups)
	{
		if (df_make_formula(table, lfirst(cell)) == NULL)
			return false;
	}
	foreach (cell, order)
	{
		SortGroupClause *sort = lfirst(cell);

		if (get_sortgroupref_clause_noerr(sort->tleSortGroupRef, groups) ==
				NULL &&
			!add_key(plan, root, rel, sort))
			return false;
	}
	for (int i = -1; (i = bms_next_member(output, i)) >= 0;)
	{
		if (df_make_column_formula(table, i) == NULL)
			return false;
	}
	return true;
}

DfRankingPlan
df_plan_ranking(PlannerInfo *root, RelOptInfo *rel, const Bitmapset *output)
{
	DfRankingPlan plan = {0};
	bool is_possible;

	if (root->parse->rowMarks != NIL ||
		!bms_equal(rel->relids, root->all_baserels))
		return plan;
	if (limit_applies(root))
	{
		plan.nwinners = (int) root->limit_tuples;
		is_possible =
			add_key(&plan, root, rel, linitial(root->parse->sortClause));
	}
	else
		is_possible = plan_first_of_groups(&plan, root, rel, output);
	return is_possible ? plan : (DfRankingPlan){0};
}

DfSortKey
df_build_sort_key(const DfTable *table, const DfRankingPlan *plan, int index,
				  ExprContext *econtext)
{
	int direction = list_nth_int(plan->directions, index);

	return (DfSortKey){
		df_make_bound_formula(table, list_nth(plan->keys, index), econtext),
		direction & DF_ORDER_DESCENDING, direction & DF_ORDER_NULLS_FIRST};
}

const DfRanking *
df_build_ranking(const DfTable *table, const DfRankingPlan *plan,
				 ExprContext *econtext)
{
	DfRanking *ranking;

	if (plan->nwinners == 0 || plan->groups != NIL)
		return NULL;
	ranking = palloc(sizeof(DfRanking));
	*ranking = (DfRanking){df_build_sort_key(table, plan, 0, econtext),
						   plan->nwinners};
	return ranking;
}
