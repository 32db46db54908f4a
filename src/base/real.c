/*-------------------------------------------------------------------------
 *
 * real.c
 *	  Write floating-point numbers as text, without the locale.
 *
 * A number and the midpoints to its neighbours are scaled, exactly, to integers
 * of about eighteen digits.  Digits are then dropped for as long as some
 * integer still lies strictly between the midpoints.
 *
 *-------------------------------------------------------------------------
 */
#include "base/real.h"

#include <float.h>
#include <math.h>

/* Enough for a double's mantissa times the largest power of five or two. */
#define MAX_LIMBS 20

/* The highest power of five that fits a limb. */
#define FIVES_PER_LIMB 27

typedef struct Big
{
	int count;
	uint64_t limbs[MAX_LIMBS]; /* least significant first */
} Big;

typedef struct Decimal
{
	uint64_t digits;
	int exponent;
} Decimal;

static uint64_t
power_of_five(int exponent)
{
	uint64_t power = 1;

	for (uint64_t square = 5; exponent > 0; exponent /= 2, square *= square)
		power *= exponent % 2 ? square : 1;
	return power;
}

static void
multiply(Big *big, uint64_t factor)
{
	__uint128_t carry = 0;

	for (int i = 0; i < big->count; i++, carry >>= 64)
	{
		carry += (__uint128_t) big->limbs[i] * factor;
		big->limbs[i] = (uint64_t) carry;
	}
	if (carry != 0)
		big->limbs[big->count++] = (uint64_t) carry;
}

/* Returns whether that was exact. */
static bool
divide(Big *big, uint64_t divisor)
{
	__uint128_t rest = 0;

	for (int i = big->count - 1; i >= 0; i--)
	{
		rest = rest << 64 | big->limbs[i];
		big->limbs[i] = (uint64_t) (rest / divisor);
		rest %= divisor;
	}
	return rest == 0;
}

/* number * 2^twos * 5^fives, rounded down, which must fit. */
static uint64_t
scale(uint64_t number, int twos, int fives, bool *exact)
{
	int dropped = DF_MAX(-twos, 0);
	Big big = {1, {number}};
	__uint128_t window;

	*exact = __builtin_ctzll(number) >= dropped;
	for (int left = twos; left > 0; left -= 63)
		multiply(&big, UINT64_C(1) << DF_MIN(left, 63));
	for (int left = fives; left > 0; left -= FIVES_PER_LIMB)
		multiply(&big, power_of_five(DF_MIN(left, FIVES_PER_LIMB)));
	for (int left = -fives; left > 0; left -= FIVES_PER_LIMB)
		*exact &= divide(&big, power_of_five(DF_MIN(left, FIVES_PER_LIMB)));

	window = (__uint128_t) big.limbs[dropped / 64 + 1] << 64 |
			 big.limbs[dropped / 64];
	return (uint64_t) (window >> dropped % 64);
}

/* The number is positive and finite; the rest describes its type. */
static Decimal
shortest_decimal(double number, int mantissa_bits, int min_exponent)
{
	int exponent;
	double fraction = frexp(number, &exponent);
	bool crowded_below = fraction == 0.5 && exponent > min_exponent;

	/* The number is so many quarters of its last bit, each of 2^twos. */
	int twos = DF_MAX(exponent, min_exponent) - mantissa_bits - 2;
	uint64_t quarters = (uint64_t) ldexp(fraction, exponent - twos);
	int tens = 17 - (int) floor((exponent - 1) * M_LN2 / M_LN10);
	bool exact;
	uint64_t low =
		scale(quarters - 2 + crowded_below, twos + tens, tens, &exact);
	uint64_t high = scale(quarters + 2, twos + tens, tens, &exact);
	uint64_t digits;
	uint64_t last = 0;

	high -= exact;
	digits = scale(quarters, twos + tens, tens, &exact);
	for (; high / 10 > low / 10; tens--)
	{
		exact &= last == 0;
		last = digits % 10;
		digits /= 10;
		low /= 10;
		high /= 10;
	}

	/* Round to the nearest, and a tie to the even one. */
	if (last == 5 && exact && digits % 2 == 0)
		last = 0;
	return (Decimal){digits + (digits == low || last >= 5), -tens};
}

static void
append_zeros(DfBuffer *buffer, int count)
{
	for (; count > 0; count--)
		df_buffer_append_char(buffer, '0');
}

/* With more than "max_whole" digits before the point, use an exponent. */
static void
append_decimal(DfBuffer *buffer, Decimal decimal, int max_whole)
{
	char room[20];
	char *digits = room + sizeof(room);
	int count = 0;
	int exponent;
	int whole;

	for (; decimal.digits > 0; decimal.digits /= 10, count++)
		*--digits = (char) ('0' + decimal.digits % 10);
	whole = count + decimal.exponent;
	exponent = whole < -3 || whole > max_whole ? whole - 1 : 0;
	whole -= exponent;

	df_buffer_append(buffer, digits, (size_t) DF_MAX(DF_MIN(whole, count), 0));
	append_zeros(buffer, whole > 0 ? whole - count : 1);
	if (whole < count)
	{
		df_buffer_append_char(buffer, '.');
		append_zeros(buffer, -whole);
		whole = DF_MAX(whole, 0);
		df_buffer_append(buffer, digits + whole, (size_t) (count - whole));
	}
	if (exponent != 0)
		df_buffer_printf(buffer, "e%+03d", exponent);
}

/* Append the sign and, if the number has no digits to find, all the rest. */
static bool
append_special(DfBuffer *buffer, double number)
{
	if (signbit(number) && !isnan(number))
		df_buffer_append_char(buffer, '-');
	if (isfinite(number) && number != 0)
		return false;
	df_buffer_append_string(buffer, df_string(isnan(number) ? "NaN" :
											  number == 0	? "0" :
															  "Infinity"));
	return true;
}

void
df_append_double(DfBuffer *buffer, double number)
{
	if (!append_special(buffer, number))
		append_decimal(
			buffer, shortest_decimal(fabs(number), DBL_MANT_DIG, DBL_MIN_EXP),
			DBL_DIG);
}

void
df_append_float(DfBuffer *buffer, float number)
{
	if (!append_special(buffer, number))
		append_decimal(
			buffer, shortest_decimal(fabsf(number), FLT_MANT_DIG, FLT_MIN_EXP),
			FLT_DIG);
}
