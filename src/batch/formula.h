/*-------------------------------------------------------------------------
 *
 * formula.h
 *	  Arithmetic on numbers and times, for filters and aggregates.
 *
 * Every operation gives NULL for NULL.  Where PostgreSQL would raise an error,
 * or the core cannot hold the result, the row's entry is DF_RAW with no text.
 * That leaves the row to the backend, which evaluates the SQL expression
 * itself.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_FORMULA_H
#define DF_BATCH_FORMULA_H

#include "base/arena.h"
#include "batch/batch.h"

typedef enum DfOperation
{
	DF_OP_COLUMN,
	DF_OP_CONSTANT,

	/* Both operands are of the result's kind: integers, decimals or floats. */
	DF_OP_ADD,
	DF_OP_SUBTRACT,
	DF_OP_MULTIPLY,
	DF_OP_DIVIDE, /* not decimals */
	DF_OP_MODULO, /* only integers */

	/* One operand */
	DF_OP_CAST_NUMBER, /* but not from a float to another kind */
	DF_OP_CAST_TIME,
	DF_OP_TRUNCATE_TIME,
	DF_OP_EXTRACT_TIME /* as a decimal */
} DfOperation;

typedef enum DfTimePart
{
	DF_PART_YEAR,
	DF_PART_QUARTER,
	DF_PART_MONTH,
	DF_PART_WEEK, /* only to truncate to */
	DF_PART_DAY,
	DF_PART_DAY_OF_WEEK, /* only to extract */
	DF_PART_HOUR,
	DF_PART_MINUTE
} DfTimePart;

/* Immutable: threads share it. */
typedef struct DfFormula
{
	DfOperation operation;
	DfType type; /* its zone is that in which instants have dates and times */
	int column;
	DfScalar constant;
	DfTimePart unit;
	const struct DfFormula *left;
	const struct DfFormula *right; /* NULL if there is one operand */
} DfFormula;

/* One thread's working state for a formula. */
typedef struct DfCalculator DfCalculator;

/* Returns NULL on failure. */
extern DfCalculator *df_calculator_create(const DfFormula *formula,
										  DfArena *arena);

/* The formula's values in these rows, valid until the next call or batch. */
extern DfStatus df_calculate(DfCalculator *calculator, DfBatch *batch,
							 const DfSelection *rows, const DfVector **vector,
							 DfError *err);

#endif
