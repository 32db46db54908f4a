/*-------------------------------------------------------------------------
 *
 * formulas.h
 *	  Translate SQL expressions into the core's formulas.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_FORMULAS_H
#define DF_PG_FDW_FORMULAS_H

#include "nodes/execnodes.h"

#include "batch/formula.h"
#include "pg/table.h"

/*
 * A formula with just the expression's value and type, palloc'd; NULL if the
 * core has none.  Every Var must be of the table.  Instants have their dates in
 * the session's present time zone.
 */
extern const DfFormula *df_make_formula(const DfTable *table, Expr *expression);

/* The same for one that the planner has found to be such. */
extern const DfFormula *df_make_planned_formula(const DfTable *table,
												Expr *expression);

/* As df_make_formula(), for a column counting from 0. */
extern const DfFormula *df_make_column_formula(const DfTable *table,
											   int column);

/*
 * As df_make_formula(), for what is only to be summed, which may be a quotient
 * of numerics.
 */
extern const DfFormula *df_make_addend_formula(const DfTable *table,
											   Expr *expression);

/* Likewise for the difference of two timestamps, which becomes microseconds. */
extern const DfFormula *df_make_duration_formula(const DfTable *table,
												 Expr *expression);

/*
 * Give a formula's conditions the present values of their parameters, before
 * any thread uses it.  They last until the current memory context is reset.
 */
extern void df_bind_formula(const DfFormula *formula, ExprContext *econtext);

/* A planned formula, bound so. */
extern const DfFormula *df_make_bound_formula(const DfTable *table,
											  Expr *expression,
											  ExprContext *econtext);

/* The datum for a formula's value, which may be DF_NULL. */
extern NullableDatum df_formula_datum(const DfType *type, DfScalar scalar);

#endif
