/*-------------------------------------------------------------------------
 *
 * decimal.h
 *	  Decimal results whose digits follow rules of PostgreSQL's own.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_DECIMAL_H
#define DF_BATCH_DECIMAL_H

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

#endif
