/*-------------------------------------------------------------------------
 *
 * parse_number.c
 *	  Parse integers, decimals and floats, exactly or not at all.
 *
 * A float is found as Eisel and Lemire do it: multiply the digits by the first
 * 128 bits of the power of ten, and round.  The product is so close to the
 * truth that only a number all but halfway between two floats is in doubt.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/parse_number.h"

#include <float.h>
#include <math.h>

/* No normal double needs others, and numeric accepts these in any version. */
#define MIN_EXPONENT (DBL_MIN_10_EXP - DF_MAX_WORD_DIGITS - 1)
#define MAX_EXPONENT DBL_MAX_10_EXP
#define MAX_NUMBER_BYTES 400

/*
 * A bound on the error of a product, in units of its 128th bit.  Each of some
 * 330 steps from one power to the next loses less than 2^-123 of it.
 */
#define MAX_PRODUCT_ERROR ((__uint128_t) 1 << 16)

/* bits * 2^exponent, with the highest of the bits set. */
typedef struct Power
{
	__uint128_t bits;
	int exponent;
} Power;

static Power powers[MAX_EXPONENT - MIN_EXPONENT + 1];

static Power
normalize(__uint128_t bits, int exponent)
{
	int zeros = __builtin_clzll((uint64_t) (bits >> 64));

	return (Power){bits << zeros, exponent - zeros};
}

static __attribute__((constructor)) void
compute_powers(void)
{
	Power *one = &powers[-MIN_EXPONENT];

	*one = (Power){(__uint128_t) 1 << 127, -127};
	for (int i = 0; i < MAX_EXPONENT; i++)
		one[i + 1] = normalize((one[i].bits >> 3) * 5, one[i].exponent + 4);
	for (int i = 0; i > MIN_EXPONENT; i--)
		one[i - 1] = normalize(one[i].bits / 5, one[i].exponent - 1);
}

/* Read a long run of digits again, keeping the first significant ones. */
static void
keep_leading_digits(const char *text, const char *end, DfNumber *number)
{
	number->digits = 0;
	for (; text < end; text++)
	{
		if (!df_is_digit(*text))
			continue;
		if (number->digits < df_power_of_ten(DF_MAX_WORD_DIGITS - 1))
			number->digits = number->digits * 10 + (uint64_t) (*text - '0');
		else
		{
			number->exponent++;
			number->truncated = true;
		}
	}
}

static const char *
take_sign(const char *text, const char *end, bool *negative)
{
	*negative = text < end && *text == '-';
	return text + (text < end && (*text == '-' || *text == '+'));
}

static bool
add_exponent(const char *text, const char *end, DfNumber *number)
{
	uint64_t exponent = 0;
	bool negative;

	if (df_ascii_lower(*text) != 'e')
		return false;
	text = take_sign(text + 1, end, &negative);
	if (text == end || end - text > 3 ||
		df_take_digits(text, end, &exponent) != end)
		return false;
	number->exponent += negative ? -(int) exponent : (int) exponent;
	return true;
}

bool
df_parse_any_number(DfString text, char separator, DfNumber *number)
{
	const char *end = text.data + text.len;
	const char *start = take_sign(text.data, end, &number->negative);
	uint64_t digits = 0;
	const char *next = df_take_digits(start, end, &digits);
	ptrdiff_t count = next - start;

	number->exponent = 0;
	if (next < end && *next == separator)
	{
		const char *fraction = next + 1;

		next = df_take_digits(fraction, end, &digits);
		count += next - fraction;
		number->exponent = (int) (fraction - next);
	}
	if (count == 0 || text.len > MAX_NUMBER_BYTES)
		return false;

	number->digits = digits;
	number->truncated = false;
	if (count > DF_MAX_WORD_DIGITS)
		keep_leading_digits(start, next, number);
	return (next == end || add_exponent(next, end, number)) &&
		   number->exponent >= MIN_EXPONENT && number->exponent <= MAX_EXPONENT;
}

/* Round nonzero digits * 10^exponent to a double with "precision" bits. */
static DF_ALWAYS_INLINE bool
round_to_bits(uint64_t digits, int exponent, int precision, int max_exponent,
			  uint64_t *result)
{
	const Power *power = &powers[exponent - MIN_EXPONENT];
	int zeros = __builtin_clzll(digits);
	__uint128_t factor = digits << zeros;
	__uint128_t product = factor * (uint64_t) (power->bits >> 64) +
						  (factor * (uint64_t) power->bits >> 64);
	int short_by = (int) (product >> 127) ^ 1;
	int magnitude = power->exponent + 64 + 127 - zeros - short_by;
	__uint128_t half = (__uint128_t) 1 << (127 - precision);
	uint64_t significand;

	product += product & -(__uint128_t) short_by;
	if ((product & (2 * half - 1)) - (half - MAX_PRODUCT_ERROR) <=
			2 * MAX_PRODUCT_ERROR ||
		magnitude <= 1 - max_exponent || magnitude >= max_exponent - 1)
		return false;

	/* The leading bit adds one to the exponent, and a carry out of it two. */
	significand = ((uint64_t) (product >> (127 - precision)) + 1) >> 1;
	*result = ((uint64_t) (magnitude + DBL_MAX_EXP - 2) << (DBL_MANT_DIG - 1)) +
			  (significand << (DBL_MANT_DIG - precision));
	return true;
}

static DF_ALWAYS_INLINE bool
number_to_real(const DfNumber *number, int precision, int max_exponent,
			   double *result)
{
	uint64_t bits = 0;
	uint64_t upper_bits;

	if (number->digits != 0 && !round_to_bits(number->digits, number->exponent,
											  precision, max_exponent, &bits))
		return false;
	if (DF_UNLIKELY(number->truncated) &&
		(!round_to_bits(number->digits + 1, number->exponent, precision,
						max_exponent, &upper_bits) ||
		 upper_bits != bits))
		return false;
	bits |= (uint64_t) number->negative << 63;
	memcpy(result, &bits, sizeof(bits));
	return true;
}

bool
df_number_to_double(const DfNumber *number, double *result)
{
	/* The processor rounds a whole number rightly, even one that is halfway. */
	if (number->exponent == 0 && !number->truncated)
	{
		*result = copysign((double) number->digits, -number->negative);
		return true;
	}
	return number_to_real(number, DBL_MANT_DIG, DBL_MAX_EXP, result);
}

bool
df_number_to_float(const DfNumber *number, double *result)
{
	return number_to_real(number, FLT_MANT_DIG, FLT_MAX_EXP, result);
}
