/*-------------------------------------------------------------------------
 *
 * unfiltered.c
 *	  Placeholders that push no condition down.
 *
 * They are weak, so batch/filter.c and conditions.c replace them.  Delete this
 * file when those exist.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "batch/filter.h"
#include "pg/fdw/conditions.h"

#define WEAK __attribute__((weak))

WEAK bool
df_clause_is_pushable(const DfTable *table, Index varno, Expr *clause)
{
	return false;
}

WEAK DfConditionPlan *
df_prepare_condition(const DfTable *table, List *clauses, PlanState *parent)
{
	return NULL;
}

WEAK const DfCondition *
df_build_condition(DfConditionPlan *plan, ExprContext *econtext)
{
	return NULL;
}

WEAK DfStatus
df_filter_create(const DfCondition *condition, DfFilter **filter, DfError *err)
{
	return df_fail(err, DF_UNSUPPORTED, "filters are not implemented");
}

WEAK void
df_filter_free(DfFilter *filter)
{
}

WEAK DfStatus
df_filter_apply(DfFilter *filter, DfBatch *batch, DfSelection *rows,
				DfError *err)
{
	return df_fail(err, DF_UNSUPPORTED, "filters are not implemented");
}
