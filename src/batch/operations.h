/*-------------------------------------------------------------------------
 *
 * operations.h
 *	  Apply one operation of a formula to vectors.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_OPERATIONS_H
#define DF_BATCH_OPERATIONS_H

#include "base/limits.h"
#include "base/memory.h"
#include "batch/decimal.h"
#include "batch/formula.h"

typedef struct DfCalculation
{
	DfFormula formula;
	DfTypeId operand_type; /* the left one's */
	DfVector left;
	DfVector right; /* with one operand, "left" again */
	const DfSelection *rows;
	DfVector result; /* without codes */
	DfArena *arena;	 /* for the result's text */

	/* What df_operate_on_numbers() works out once for all rows. */
	int64_t highest;
	int64_t left_factor;
	int64_t right_factor;
	DfDivider *divider; /* or NULL */
} DfCalculation;

/* None can fail: a row that there is no memory for goes to the backend. */
extern void df_operate_on_numbers(DfCalculation *calculation);
extern void df_operate_comparison(const DfCalculation *calculation);
extern void df_operate_on_times(const DfCalculation *calculation);
extern void df_operate_on_text(const DfCalculation *calculation);

/*
 * Room for one row's text, or NULL.  Results can be far larger than their
 * batch, as where rows share a long entry.
 */
static inline char *
df_text_room(const DfCalculation *calculation, size_t size)
{
	return calculation->arena->size + size <= DF_MB ||
				   (size <= DF_MAX_RECORD_BYTES &&
					df_memory_used() + size <= df_memory_limit()) ?
			   df_arena_alloc(calculation->arena, size) :
			   NULL;
}

static inline bool
df_give_text(DfString text, DfScalar *result)
{
	result->value.text = text.data;
	result->size = (uint32_t) text.len;
	return true;
}

/* For one row.  False if it is left to the backend. */
typedef bool (*DfRowOperation)(const DfCalculation *calculation, DfScalar left,
							   DfScalar right, DfScalar *result);

/* Where a row's operands are.  The plainer cases have loops of their own. */
typedef enum DfOperands
{
	DF_OPERANDS_ANYWHERE,
	DF_OPERANDS_IN_ORDER, /* row i is the i-th, and neither vector has codes */
	DF_OPERANDS_CONSTANT  /* the same, but the right one has a single entry */
} DfOperands;

/* The calculation is a copy, which stores cannot alias. */
static DF_ALWAYS_INLINE void
df_operate_in_loop(DfRowOperation operation, DfState usable, bool guarded,
				   DfOperands operands, DfCalculation calculation)
{
	const uint16_t *rows = calculation.rows->rows;
	DfVector left = calculation.left;
	DfVector right = calculation.right;
	DfScalar b = {0};

	if (operands != DF_OPERANDS_ANYWHERE)
		left.codes = right.codes = NULL;
	if (operands == DF_OPERANDS_CONSTANT)
		b = df_vector_scalar(&right, 0);
	for (int i = 0, count = calculation.rows->count; i < count; i++)
	{
		int row = operands == DF_OPERANDS_ANYWHERE ? rows[i] : i;
		DfScalar a = df_vector_scalar(&left, df_vector_entry(&left, row));
		DfScalar result = {0};
		DfState state;

		if (operands != DF_OPERANDS_CONSTANT)
			b = df_vector_scalar(&right, df_vector_entry(&right, row));
		state = a.state | b.state; /* unconverted if either is */
		result.state = guarded ? DF_VALUE : state;
		if (DF_UNLIKELY(
				(guarded ? state != usable : df_state_is_unconverted(state)) ||
				!operation(&calculation, a, b, &result)))
			result = (DfScalar){.state = state == DF_NULL ? DF_NULL : DF_RAW};
		df_vector_set(&calculation.result, row, result);
	}
}

/*
 * Inlined for each operation, which is for operands in the state "usable".
 * Unless it is "guarded" it gets NULLs too, since they are hard to predict, and
 * a NULL result then has arbitrary bits.
 */
static DF_ALWAYS_INLINE void
df_operate_on_rows(DfRowOperation operation, DfState usable, bool guarded,
				   DfCalculation calculation)
{
	bool in_order = calculation.left.codes == NULL &&
					df_selection_is_dense(calculation.rows);

	if (in_order && calculation.right.codes == NULL)
		df_operate_in_loop(operation, usable, guarded, DF_OPERANDS_IN_ORDER,
						   calculation);
	else if (in_order && calculation.right.nentries == 1)
		df_operate_in_loop(operation, usable, guarded, DF_OPERANDS_CONSTANT,
						   calculation);
	else
		df_operate_in_loop(operation, usable, guarded, DF_OPERANDS_ANYWHERE,
						   calculation);
}

static DF_ALWAYS_INLINE void
df_operate(DfRowOperation operation, DfState usable, DfCalculation calculation)
{
	df_operate_on_rows(operation, usable, true, calculation);
}

/* For an operation that is safe with any bits. */
static DF_ALWAYS_INLINE void
df_operate_blindly(DfRowOperation operation, const DfCalculation *calculation)
{
	df_operate_on_rows(operation, DF_VALUE, false, *calculation);
}

#endif
