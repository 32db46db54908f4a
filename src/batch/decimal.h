/*-------------------------------------------------------------------------
 *
 * decimal.h
 *	  Decimal results whose digits follow rules of PostgreSQL's own.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_DECIMAL_H
#define DF_BATCH_DECIMAL_H

#include <stdlib.h>

#include "batch/digits.h"
#include "batch/vector.h"

/*
 * The nearest with 15 significant digits, less the zeros at its end.  False if
 * the float is very large or very small.
 */
extern bool df_decimal_of_double(double real, DfScalar *decimal);

/* Arenas do not align to more than eight bytes. */
typedef __int128 DfInt128 __attribute__((aligned(8)));

/*
 * A quotient has up to this scale, and less than 10^37 as its digits at that.
 */
#define DF_WIDE_SCALE 24
#define DF_WIDE_DIGITS 37

extern const DfInt128 df_wide_powers_of_ten[DF_WIDE_DIGITS + 1];

static inline DfInt128
df_wide_power_of_ten(int exponent)
{
	return df_wide_powers_of_ten[exponent];
}

/*
 * The quotient's digits at DF_WIDE_SCALE, once it is rounded to the scale that
 * PostgreSQL chooses.  False if there is none, or it does not fit.
 */
extern bool df_decimal_divide(DfScalar dividend, DfScalar divisor,
							  DfInt128 *digits, uint32_t *scale);

/*
 * How to divide dividends whose digits have a certain number of bits.  If they
 * all get one scale, the power of ten that it takes is divided once for all.
 */
typedef struct DfDivisionRule
{
	DfInt128 whole; /* the quotient of that power, times "unit" */
	uint64_t rest;	/* its remainder */
	uint64_t unit;	/* of the last digit at DF_WIDE_SCALE; 0 for no rule */
	uint32_t scale;
} DfDivisionRule;

/* For dividends of one scale, and one divisor.  It starts with no rules made. */
typedef struct DfDivider
{
	uint64_t made; /* a bit for each rule */
	DfDivisionRule rules[64];
} DfDivider;

extern DfDivisionRule df_division_rule(int highest_bit, uint32_t dividend_scale,
									   DfScalar divisor);

/* As df_decimal_divide(), but faster unless "divider" is NULL. */
static DF_ALWAYS_INLINE bool
df_divider_divide(DfDivider *divider, DfScalar dividend, DfScalar divisor,
				  DfInt128 *digits, uint32_t *scale)
{
	uint64_t magnitude = (uint64_t) llabs(dividend.value.integer);
	uint64_t by = (uint64_t) llabs(divisor.value.integer);
	int bit = 63 - __builtin_clzll(magnitude | 1);
	const DfDivisionRule *rule;
	DfInt128 quotient;

	if (divider == NULL || magnitude == 0)
		return df_decimal_divide(dividend, divisor, digits, scale);
	if (DF_UNLIKELY(!(divider->made >> bit & 1)))
	{
		divider->rules[bit] = df_division_rule(bit, dividend.size, divisor);
		divider->made |= UINT64_C(1) << bit;
	}
	rule = &divider->rules[bit];
	if (DF_UNLIKELY(rule->unit == 0))
		return df_decimal_divide(dividend, divisor, digits, scale);

	quotient = magnitude * rule->whole +
			   (DfInt128) ((magnitude * rule->rest + by / 2) / by) * rule->unit;
	*digits = (dividend.value.integer ^ divisor.value.integer) < 0 ? -quotient :
																	 quotient;
	*scale = rule->scale;
	return true;
}

#endif
