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
 * would.  It must not be volatile, and every Var in it must be a column of the
 * table.
 */
extern bool df_clause_is_pushable(const DfTable *table, Expr *clause);

typedef struct DfConditionPlan DfConditionPlan;

/*
 * Prepare any clauses, implicitly ANDed, in which every Var is a column of the
 * table.  Parts that the core cannot evaluate become DF_COND_UNKNOWN.  "parent"
 * may be NULL if they have no parameters.
 */
extern DfConditionPlan *df_prepare_condition(const DfTable *table,
											 List *clauses, PlanState *parent);

/*
 * The condition for the parameters' present values.  It lasts until the current
 * memory context is reset, as do those below.
 */
extern const DfCondition *df_build_condition(DfConditionPlan *plan,
											 ExprContext *econtext);

/* The AND or OR of a list of conditions, without those that change nothing. */
extern const DfCondition *df_combine_conditions(DfConditionKind kind,
												List *conditions);

/* The column equals one of the constants, which are not copied. */
extern const DfCondition *df_make_in_condition(int column, DfTypeId type,
											   const DfScalar *constants,
											   int nconstants);

/* A new key set, or one more reference to one, for as long as that. */
extern DfKeySet *df_context_keyset(int ncolumns, const DfTypeId *types);
extern void df_hold_keyset(DfKeySet *set);

#endif
