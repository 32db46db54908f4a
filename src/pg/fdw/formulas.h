/*-------------------------------------------------------------------------
 *
 * formulas.h
 *	  Translate SQL expressions into the core's formulas.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_FORMULAS_H
#define DF_PG_FDW_FORMULAS_H

#include "batch/formula.h"
#include "pg/table.h"

/*
 * A formula with just the expression's value and type, palloc'd; NULL if the
 * core has none.  Every Var must be of the table.  Instants have their dates in
 * the session's present time zone.
 */
extern const DfFormula *df_make_formula(const DfTable *table, Expr *expression);

#endif
