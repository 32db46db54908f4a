/*-------------------------------------------------------------------------
 *
 * comparisons.c
 *	  The operations of formulas that compare two operands.
 *
 *-------------------------------------------------------------------------
 */
#include <math.h>

#include "batch/operations.h"
#include "batch/order.h"

static inline bool
give_outcome(const DfCalculation *calculation, int order, DfScalar *result)
{
	result->value.integer =
		(calculation->formula.comparison & df_comparison_outcome(order)) != 0;
	return true;
}

static inline bool
compare_integers(const DfCalculation *calculation, DfScalar a, DfScalar b,
				 DfScalar *result)
{
	return give_outcome(calculation,
						DF_COMPARE(a.value.integer, b.value.integer), result);
}

static inline bool
compare_floats(const DfCalculation *calculation, DfScalar a, DfScalar b,
			   DfScalar *result)
{
	double x = a.value.real;
	double y = b.value.real;

	/* NaN is greater than any number, and equal to itself. */
	if (DF_UNLIKELY(isunordered(x, y)))
		return give_outcome(calculation, !isnan(y) - !isnan(x), result);
	return give_outcome(calculation, DF_COMPARE(x, y), result);
}

static inline bool
compare_others(const DfCalculation *calculation, DfScalar a, DfScalar b,
			   DfScalar *result)
{
	return give_outcome(calculation,
						df_scalar_compare(calculation->operand_type, a, b),
						result);
}

/* Unlike other operations, this passes over a NULL. */
static DF_ALWAYS_INLINE void
choose_extremes(DfRowOperation compare, bool guarded, DfCalculation calculation)
{
	const DfVector *left = &calculation.left;
	const DfVector *right = &calculation.right;

	for (int i = 0, count = calculation.rows->count; i < count; i++)
	{
		int row = calculation.rows->rows[i];
		DfScalar a = df_vector_scalar(left, df_vector_entry(left, row));
		DfScalar b = df_vector_scalar(right, df_vector_entry(right, row));
		DfScalar holds = {0};
		int64_t takes_right;

		if (DF_UNLIKELY(df_state_is_unconverted(a.state | b.state)))
		{
			df_vector_set(&calculation.result, row,
						  (DfScalar){.state = DF_RAW});
			continue;
		}
		if (!guarded || (a.state | b.state) == DF_VALUE)
			(void) compare(&calculation, b, a, &holds);

		/* All ones or none, since the outcome is hard to predict. */
		takes_right = -((a.state == DF_NULL) |
						((b.state == DF_VALUE) & holds.value.integer));
		a.value.integer ^= (a.value.integer ^ b.value.integer) & takes_right;
		a.size ^= (a.size ^ b.size) & (uint32_t) takes_right;
		a.state &= b.state;
		df_vector_set(&calculation.result, row, a);
	}
}

static DF_ALWAYS_INLINE void
operate(DfRowOperation compare, bool guarded, const DfCalculation *calculation)
{
	if (calculation->formula.operation == DF_OP_EXTREME)
		choose_extremes(compare, guarded, *calculation);
	else
		df_operate_on_rows(compare, DF_VALUE, guarded, *calculation);
}

void
df_operate_comparison(const DfCalculation *calculation)
{
	if (df_type_is_float(calculation->operand_type))
		operate(compare_floats, false, calculation);
	else if (df_type_has_ordinals(calculation->operand_type))
		operate(compare_integers, false, calculation);
	else
		operate(compare_others, true, calculation);
}
