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
 * Whether the core can evaluate the whole of a clause, just as PostgreSQL
 * would. It must not be volatile, and every Var in it must be a column of the
 * table.
 */
extern bool df_clause_is_pushable(const DfTable *table, Expr *clause);

/*
 * What an operator accepts, if the core compares as it does; otherwise 0.  One
 * of its arguments is a column, of these types in the core and in SQL.
 */
extern DfComparison df_core_comparison(Oid opno, Oid collation, DfTypeId type,
									   Oid typid);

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

/* The AND or OR of a list of conditions. */
extern const DfCondition *df_join_conditions(DfConditionKind kind,
											 List *children);

#endif
