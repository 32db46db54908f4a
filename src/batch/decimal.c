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

#include "batch/digits.h"

#define FRACTION_BITS (DBL_MANT_DIG - 1)

typedef unsigned __int128 Wide;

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
