/*-------------------------------------------------------------------------
 *
 * conditions.h
 *	  Translate SQL conditions into the core's.
 *
 * A clause is judged when planning, but translated when a scan starts: by then
 * its parameters and stable functions have values.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_CONDITIONS_H
#define DF_PG_FDW_CONDITIONS_H

#include "nodes/execnodes.h"

#include "batch/condition.h"
#include "pg/table.h"

/*
 * Whether the core can evaluate the whole of a clause on the relation with
 * this range table index, just as PostgreSQL would.
 */
extern bool df_clause_is_pushable(const DfTable *table, Index varno,
								  Expr *clause);

typedef struct DfConditionPlan DfConditionPlan;

/*
 * Prepare any clauses, implicitly ANDed, in which every Var is a column of the
 * table.  Parts that the core cannot evaluate become DF_COND_UNKNOWN.  "parent"
 * may be NULL if they have no parameters.
 */
extern DfConditionPlan *df_prepare_condition(const DfTable *table,
											 List *clauses, PlanState *parent);

/* The condition for the parameters' present values, palloc'd. */
extern const DfCondition *df_build_condition(DfConditionPlan *plan,
											 ExprContext *econtext);

#endif
