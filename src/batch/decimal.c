/*-------------------------------------------------------------------------
 *
 * decimal.c
 *	  Decimal results whose digits follow rules of PostgreSQL's own.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/decimal.h"

#include <float.h>
#include <math.h>

#define FRACTION_BITS (DBL_MANT_DIG - 1)

/*
 * PostgreSQL's digits are of base 10000, and it gives a quotient 16 decimal
 * ones.
 */
#define BASE_DIGITS 4
#define QUOTIENT_DIGITS 16

typedef unsigned __int128 Wide;

#define THREE_POWERS(first) (first), (first) *10, (first) *100
#define NINE_POWERS(first) \
	THREE_POWERS(first), THREE_POWERS((first) *1000), \
		THREE_POWERS((first) *1000000)
#define BILLION ((DfInt128) 1000000000)

const DfInt128 df_wide_powers_of_ten[] = {
	1,
	10,
	NINE_POWERS((DfInt128) 100),
	NINE_POWERS(100 * BILLION),
	NINE_POWERS(100 * BILLION * BILLION),
	NINE_POWERS(100 * BILLION * BILLION * BILLION)};

/* Drop so many zeros from the end of a fraction, if it has them. */
static inline void
drop_zeros(uint64_t *digits, int *scale, int count)
{
	uint64_t fewer = *digits / df_power_of_ten(count);
	bool has_them =
		(fewer * df_power_of_ten(count) == *digits) & (*scale >= count);

	*digits = has_them ? fewer : *digits;
	*scale -= has_them * count;
}

bool
df_decimal_of_double(double real, DfScalar *decimal)
{
	uint64_t bits = (uint64_t) (DfValue){.real = fabs(real)}.integer;
	int exponent = (int) (bits >> FRACTION_BITS) - (DBL_MAX_EXP - 1);
	int shift = FRACTION_BITS - exponent;
	uint64_t one = UINT64_C(1) << FRACTION_BITS;
	uint64_t mantissa = one | (bits & (one - 1));

	/* log10(2) is 1233 / 4096.  This is the right scale, or one too many. */
	int scale = DBL_DIG - 1 - (exponent * 1233 >> 12);
	uint64_t digits;
	Wide exact;

	decimal->value.integer = decimal->size = 0;
	if (scale < 1 || scale > DF_MAX_DECIMAL_DIGITS)
		return real == 0;
	scale -= (Wide) mantissa * df_power_of_ten(scale) >> shift >=
			 df_power_of_ten(DBL_DIG);

	/* A half goes to the even neighbor, as in printf(). */
	exact = (Wide) mantissa * df_power_of_ten(scale);
	exact += ((Wide) 1 << (shift - 1)) - 1 + (exact >> shift & 1);
	digits = (uint64_t) (exact >> shift);

#pragma GCC unroll 4
	for (int count = 8; count > 0; count /= 2)
		drop_zeros(&digits, &scale, count);
	decimal->value.integer = real < 0 ? -(int64_t) digits : (int64_t) digits;
	decimal->size = (uint32_t) scale;
	return true;
}

/*
 * The first digit in base 10000 that is not zero, and its power of that base.
 */
static inline uint64_t
first_digit(DfScalar decimal, int *weight)
{
	uint64_t digits = (uint64_t) llabs(decimal.value.integer);
	int exponent = (64 - __builtin_clzll(digits | 1)) * 1233 >> 12;
	int dropped;

	exponent -= (digits < df_power_of_ten(exponent)) + (int) decimal.size;
	*weight = digits != 0 ? exponent >> 2 : 0;
	dropped = (int) decimal.size + *weight * BASE_DIGITS;
	return dropped > 0 ? digits / df_power_of_ten(dropped) :
						 digits * df_power_of_ten(-dropped);
}

/* The rule of select_div_scale(). */
static inline int
quotient_scale(DfScalar dividend, DfScalar divisor)
{
	int above;
	int below;
	bool is_smaller =
		first_digit(dividend, &above) <= first_digit(divisor, &below);
	int scale = QUOTIENT_DIGITS - (above - below - is_smaller) * BASE_DIGITS;

	return DF_MAX(scale, (int) DF_MAX(dividend.size, divisor.size));
}

bool
df_decimal_divide(DfScalar dividend, DfScalar divisor, DfInt128 *digits,
				  uint32_t *scale)
{
	uint64_t by = (uint64_t) llabs(divisor.value.integer);
	int chosen = quotient_scale(dividend, divisor);
	int exponent = chosen + (int) divisor.size - (int) dividend.size;
	Wide quotient;

	if (by == 0 || chosen > DF_WIDE_SCALE || exponent > DF_WIDE_DIGITS ||
		__builtin_mul_overflow((uint64_t) llabs(dividend.value.integer),
							   (Wide) df_wide_power_of_ten(exponent),
							   &quotient) ||
		__builtin_add_overflow(quotient, by / 2, &quotient) ||
		__builtin_mul_overflow(
			quotient / by, (Wide) df_wide_power_of_ten(DF_WIDE_SCALE - chosen),
			&quotient) ||
		quotient >= (Wide) df_wide_power_of_ten(DF_WIDE_DIGITS))
		return false;
	*digits = (dividend.value.integer ^ divisor.value.integer) < 0 ?
				  -(DfInt128) quotient :
				  (DfInt128) quotient;
	*scale = (uint32_t) chosen;
	return true;
}

DfDivisionRule
df_division_rule(int highest_bit, uint32_t dividend_scale, DfScalar divisor)
{
	uint64_t by = (uint64_t) llabs(divisor.value.integer);
	uint64_t lowest = UINT64_C(1) << highest_bit;
	DfScalar least = {{(int64_t) lowest}, dividend_scale, DF_VALUE};
	DfScalar greatest = {
		{(int64_t) (2 * lowest - 1)}, dividend_scale, DF_VALUE};
	DfInt128 power;
	DfInt128 digits;
	uint32_t scale;
	uint64_t unit;

	/* The scale never grows with the dividend, so the two ends settle it. */
	if ((Wide) 2 * lowest * by > INT64_MAX ||
		!df_decimal_divide(greatest, divisor, &digits, &scale) ||
		quotient_scale(least, divisor) != (int) scale ||
		DF_WIDE_SCALE - scale > DF_MAX_DECIMAL_DIGITS)
		return (DfDivisionRule){0};
	power = df_wide_power_of_ten((int) (scale + divisor.size - dividend_scale));
	unit = df_power_of_ten(DF_WIDE_SCALE - (int) scale);
	return (DfDivisionRule){power / by * unit, (uint64_t) (power % by), unit,
							scale};
}
