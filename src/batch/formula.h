/*-------------------------------------------------------------------------
 *
 * formula.h
 *	  Expressions on numbers, times and text, for filters and aggregates.
 *
 * Every operation but a choice or an extreme gives NULL for NULL.  Where
 * PostgreSQL would raise an error, or the core cannot hold the result, the
 * row's entry is DF_RAW with no text.  That leaves the row to the backend,
 * which evaluates the SQL expression itself.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_FORMULA_H
#define DF_BATCH_FORMULA_H

#include "base/arena.h"
#include "batch/batch.h"
#include "batch/condition.h"

/* The order matters: code tells the groups apart by their first members. */
typedef enum DfOperation
{
	DF_OP_COLUMN,
	DF_OP_CONSTANT,
	DF_OP_IMAGE, /* as text: see image.h */

	/* Choices.  An operand is computed only for the rows that take it. */
	DF_OP_CASE, /* the left where "when" holds, else the right */
	DF_OP_COALESCE,

	/* Operands of one kind; text is in byte order */
	DF_OP_COMPARE,
	DF_OP_EXTREME, /* the left, unless it is NULL or the right compares so */

	/*
	 * Both operands are of the result's kind: integers, decimals or floats.  To
	 * add and subtract, times count as integers, or as the digits of a decimal.
	 */
	DF_OP_ADD,
	DF_OP_SUBTRACT,
	DF_OP_MULTIPLY,
	DF_OP_DIVIDE, /* not decimals */
	DF_OP_MODULO, /* these three only integers */
	DF_OP_BIT_AND,
	DF_OP_BIT_OR,
	DF_OP_POWER, /* only floats */

	/*
	 * A quotient of decimals has too many digits to be one.  The first is cut
	 * to its type's scale, but ends in 0 only if nothing is lost, and so can be
	 * rounded further.  The second's value points to what df_decimal_divide()
	 * gives.
	 */
	DF_OP_SHORT_QUOTIENT,
	DF_OP_WIDE_QUOTIENT,

	/* One operand, which is a number */
	DF_OP_CAST_NUMBER,
	DF_OP_NEGATE,
	DF_OP_ABSOLUTE,
	DF_OP_APPLY, /* "function", to a float */
	DF_OP_ROUND, /* these four give a decimal the scale of its type */
	DF_OP_TRUNCATE,
	DF_OP_FLOOR,
	DF_OP_CEILING,

	/* One operand, which is a time */
	DF_OP_CAST_TIME,
	DF_OP_TRUNCATE_TIME,
	DF_OP_BIN_TIME,		/* in steps of "stride" from the constant */
	DF_OP_EXTRACT_TIME, /* as a decimal or an integer */
	DF_OP_FORMAT_TIME,	/* in its type's time_pattern */

	/* One operand, which is text; or for the first, an integer or decimal */
	DF_OP_SPELL,
	DF_OP_PARSE,
	DF_OP_LOWER,
	DF_OP_UPPER,
	DF_OP_LENGTH,
	DF_OP_SUBSTRING,
	DF_OP_LAST, /* characters */
	DF_OP_TRIM,
	DF_OP_TRIM_START,
	DF_OP_TRIM_END,
	DF_OP_SPLIT,   /* at the constant */
	DF_OP_REPLACE, /* the constant */
	DF_OP_MATCH,   /* true for a match, if the comparison is DF_EQUAL */

	/* Two operands, which are text */
	DF_OP_CONCATENATE,
	DF_OP_POSITION,

	/* One operand, a column of DF_TYPE_OTHER: see DfTextForm */
	DF_OP_READ_CHAR, /* the operand's precision is the n of char(n) */
	DF_OP_READ_UUID
} DfOperation;

typedef enum DfTimePart
{
	DF_PART_YEAR,
	DF_PART_QUARTER,
	DF_PART_MONTH,
	DF_PART_WEEK,
	DF_PART_DAY,
	DF_PART_HOUR,
	DF_PART_MINUTE,

	/* Only to extract */
	DF_PART_ISO_YEAR,
	DF_PART_DAY_OF_YEAR,
	DF_PART_DAY_OF_WEEK,
	DF_PART_ISO_DAY_OF_WEEK,
	DF_PART_EPOCH
} DfTimePart;

/* Immutable: threads share it. */
typedef struct DfFormula
{
	DfOperation operation;
	DfType type; /* its zone is that in which instants have dates and times */
	int column;
	DfScalar constant;
	DfComparison comparison;
	DfTimePart unit;
	const DfCondition *when;
	bool only_ascii_has_case; /* if not, other text is left to the backend */
	int64_t skipped;		  /* SUBSTRING: characters; SPLIT: fields */
	int64_t kept;
	int64_t stride;
	DfString replacement;
	double (*function)(double);
	const struct DfAutomaton *automaton;
	const struct DfImageLayout *layout;
	const struct DfFormula *left;
	const struct DfFormula *right; /* NULL if there is one operand */
} DfFormula;

/* A decimal's scale is fixed; text is in byte order. */
typedef struct DfSortKey
{
	const DfFormula *formula;
	bool descending;
	bool nulls_first;
} DfSortKey;

/* One thread's working state for a formula. */
typedef struct DfCalculator DfCalculator;

/* Returns NULL on failure. */
extern DfCalculator *df_calculator_create(const DfFormula *formula);
extern void df_calculator_free(DfCalculator *calculator);

/* The formula's values in these rows, valid until the next call or batch. */
extern DfStatus df_calculate(DfCalculator *calculator, DfBatch *batch,
							 const DfSelection *rows, const DfVector **vector,
							 DfError *err);

#endif
