/*-------------------------------------------------------------------------
 *
 * translation.h
 *	  What the files that translate expressions into formulas share.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_TRANSLATION_H
#define DF_PG_FDW_TRANSLATION_H

#include "datatype/timestamp.h"
#include "nodes/primnodes.h"

#include "batch/formula.h"
#include "pg/table.h"

typedef struct DfTranslation
{
	const DfTable *table;
	int nnodes;
} DfTranslation;

/* Each translator gives NULL if the core has no such formula. */

/* In formulas.c */
extern DfFormula *df_new_formula(DfOperation operation, const void *expression);
extern DfFormula *df_translate_node(DfTranslation *translation,
									Expr *expression);

/* In formula_operators.c */
extern DfFormula *df_translate_operator(DfTranslation *translation,
										const OpExpr *op);

/* For the difference of two timestamps, which becomes microseconds. */
extern DfFormula *df_translate_difference(DfTranslation *translation,
										  Expr *expression);

/* For a division of numerics, as one of the two operations that there are. */
extern DfFormula *df_translate_quotient(DfTranslation *translation,
										Expr *expression,
										DfOperation operation);

/* False if it has months, which have no one length, or is too long. */
extern bool df_interval_micros(const Interval *interval, int64 *micros);

/* In formula_calls.c */
extern DfFormula *df_translate_call(DfTranslation *translation,
									const FuncExpr *call);

/* NULL unless the argument is a constant, and not SQL's NULL. */
extern const Const *df_constant_argument(const FuncExpr *call, int index);

/* Set *number to an argument, if there is one, that must be such a constant. */
extern bool df_integer_argument(const FuncExpr *call, int index, int64 *number);

/* In formula_times.c.  The formula has its operation and its type. */
extern DfFormula *df_translate_time_call(DfTranslation *translation,
										 const FuncExpr *call,
										 DfFormula *formula);

/* In formula_text.c.  Here it has its first operand too. */
extern DfFormula *df_translate_text_call(DfTranslation *translation,
										 const FuncExpr *call,
										 DfFormula *formula);
extern DfFormula *df_translate_text_cast(DfTranslation *translation,
										 const CoerceViaIO *cast);
extern void df_bind_match(const DfFormula *formula);

/* The scale that all of a decimal's values have, or -1. */
static inline int
df_fixed_scale(const DfFormula *formula)
{
	return formula->type.precision >= 0 ? formula->type.scale : -1;
}

/* Sums of decimals are cheaper when their scale is known. */
static inline void
df_set_scale(DfFormula *formula, int scale)
{
	if (formula->type.id != DF_TYPE_DECIMAL || scale > DF_MAX_DECIMAL_DIGITS)
		return;
	formula->type.precision = DF_MAX_DECIMAL_DIGITS;
	formula->type.scale = scale;
}

#endif
