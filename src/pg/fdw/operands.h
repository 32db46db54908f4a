/*-------------------------------------------------------------------------
 *
 * operands.h
 *	  The two sides of a comparison that the core can make.
 *
 * One side is a column.  The other is a value, perhaps of another type, which
 * must be fitted to the column's without changing any outcome.  Every
 * Var on the column's side must be of the table.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_OPERANDS_H
#define DF_PG_FDW_OPERANDS_H

#include "nodes/primnodes.h"

#include "batch/condition.h"
#include "batch/formula.h"
#include "pg/table.h"

/* A column or a formula of columns, compared with something else. */
typedef struct DfOperands
{
	int column;
	const DfFormula *formula; /* if the column is -1 */
	DfTypeId type;
	DfComparison comparison; /* of the column with the other */
	Expr *other;
	Oid other_type; /* as the operator takes it */
} DfOperands;

/*
 * Fill in the first side with what has an expression's value, looking through
 * casts that lose nothing.  False if there is no such column or formula.
 */
extern bool df_match_subject(const DfTable *table, Expr *expr,
							 DfOperands *operands);

/*
 * What an operator means in the default order of the type of argument number
 * "side" (0 or 1).  0 if nothing, or if the collation is beyond the core.
 */
extern DfComparison df_match_comparison(Oid opno, Oid collation, int side);

/*
 * Recognize an operator whose outcome the core can reproduce, with the column
 * as argument number "side" (0 or 1).  The other argument is not examined.
 */
extern bool df_match_operands(const DfTable *table, Oid opno, Oid collation,
							  List *args, int side, DfOperands *operands);

typedef enum DfFit
{
	DF_FIT_EXACT,
	DF_FIT_BETWEEN,	  /* above the scalar, below the column type's next value */
	DF_FIT_TOO_SMALL, /* below every value of the column's type */
	DF_FIT_TRUNCATED, /* above the scalar, below the next that the core has */
	DF_FIT_UNKNOWN
} DfFit;

/*
 * Fit a non-null value of a type that df_match_operands() has accepted, or of
 * the column's own.  Text is not padded, and may point into the datum.
 */
extern DfFit df_fit_value(Datum datum, Oid typid, DfTypeId type,
						  DfScalar *scalar);

#endif
