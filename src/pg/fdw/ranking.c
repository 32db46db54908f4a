/*-------------------------------------------------------------------------
 *
 * ranking.c
 *	  Tell a scan of the ORDER BY ... LIMIT that its rows go to.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"

#include "pg/compat.h"
#include "pg/fdw/formulas.h"
#include "pg/fdw/plan.h"
#include "pg/fdw/ranking.h"

/*
 * Whether the query returns just the first so many of the relation's rows.
 * The planner's figure rules out grouping and the like, but for a parameter it
 * is only an estimate.
 */
static bool
limit_applies(const PlannerInfo *root, const RelOptInfo *rel)
{
	const Query *query = root->parse;

	return root->limit_tuples >= 1 && root->limit_tuples <= DF_MAX_WINNERS &&
		   query->sortClause != NIL && query->rowMarks == NIL &&
		   IsA(query->limitCount, Const) &&
		   (query->limitOffset == NULL || IsA(query->limitOffset, Const)) &&
		   bms_equal(rel->relids, root->all_baserels);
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

DfRankingPlan
df_plan_ranking(PlannerInfo *root, RelOptInfo *rel)
{
	SortGroupClause *sort;
	const TypeCacheEntry *type;
	Expr *key;

	if (!limit_applies(root, rel))
		return (DfRankingPlan){0};
	sort = linitial(root->parse->sortClause);
	key = (Expr *) get_sortgroupclause_expr(sort, root->processed_tlist);
	type = lookup_type_cache(exprType((Node *) key),
							 TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	if ((sort->sortop != type->lt_opr && sort->sortop != type->gt_opr) ||
		!can_rank_by(df_rel_table(rel), key))
		return (DfRankingPlan){0};
	return (DfRankingPlan){key, sort->sortop == type->gt_opr, sort->nulls_first,
						   (int) root->limit_tuples};
}

const DfRanking *
df_build_ranking(const DfTable *table, const DfRankingPlan *plan,
				 ExprContext *econtext)
{
	DfRanking *ranking;

	if (plan->key == NULL)
		return NULL;
	ranking = palloc(sizeof(DfRanking));
	*ranking = (DfRanking){df_make_planned_formula(table, plan->key),
						   plan->descending, plan->nulls_first, plan->nwinners};
	df_bind_formula(ranking->key, econtext);
	return ranking;
}
