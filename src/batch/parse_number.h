/*-------------------------------------------------------------------------
 *
 * parse_number.h
 *	  Parse integers, decimals and floats, exactly or not at all.
 *
 * The text is padded, and has no spaces around it.  False only means that the
 * backend must decide.  The common cases are inline, for loops over columns.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_PARSE_NUMBER_H
#define DF_BATCH_PARSE_NUMBER_H

#include "batch/digits.h"
#include "batch/vector.h"

/* A number as it is written: digits * 10^exponent. */
typedef struct DfNumber
{
	uint64_t digits;
	int exponent;
	bool negative;
	bool truncated; /* it has more than DF_MAX_WORD_DIGITS significant digits */
} DfNumber;

static inline char
df_decimal_separator(const DfType *type)
{
	return (char) (type->decimal_separator != 0 ? type->decimal_separator :
												  '.');
}

/* Any [sign] digits [separator digits] [e [sign] digits]. */
extern bool df_parse_any_number(DfString text, char separator,
								DfNumber *number);

/*
 * The nearest float8 or float4, unless the number is
 * all but halfway between two, or is outside the range of normal ones.
 */
extern bool df_number_to_double(const DfNumber *number, double *result);
extern bool df_number_to_float(const DfNumber *number, double *result);

/*
 * The digits at another scale, rounded half away from zero, if below "limit".
 */
static DF_ALWAYS_INLINE bool
df_number_rescale(const DfNumber *number, int scale, uint64_t limit,
				  uint64_t *digits)
{
	int shift = number->exponent + scale;

	/* Digits that were cut off cannot matter: 19 are past any limit. */
	if (shift >= 0)
		return shift <= DF_MAX_WORD_DIGITS &&
			   !__builtin_mul_overflow(number->digits, df_power_of_ten(shift),
									   digits) &&
			   *digits < limit;

	/* Nor here, since the first digit that is dropped decides the rounding. */
	*digits = -shift > DF_MAX_WORD_DIGITS ?
				  0 :
				  (number->digits / df_power_of_ten(-shift - 1) + 5) / 10;
	return *digits < limit;
}

/* Up to 19 digits, after an optional minus, within -max - 1 to max. */
static DF_ALWAYS_INLINE bool
df_parse_integer(DfString text, int64_t max, int64_t *result)
{
	bool negative = text.data[0] == '-';
	const char *start = text.data + negative;
	size_t count = text.len - negative;
	uint64_t number = 0;

	if (DF_LIKELY(count - 1 < 8))
	{
		uint64_t digits = df_first_digits(df_load_digits(start), count);

		if (df_non_digits(digits) != 0)
			return false;
		number = df_join_digits(digits);
	}
	else if (count - 1 >= DF_MAX_WORD_DIGITS ||
			 df_take_digits(start, start + count, &number) != start + count)
		return false;

	*result = (int64_t) ((number ^ -(uint64_t) negative) + negative);
	return number <= (uint64_t) max + negative;
}

/* One to eight bytes of digits, with at most one separator among them. */
static DF_ALWAYS_INLINE bool
df_parse_short_number(const char *text, size_t len, char separator,
					  DfNumber *number)
{
	uint64_t digits = df_first_digits(df_load_digits(text), len);
	uint64_t others = df_non_digits(digits);

	number->exponent = 0;
	if (others != 0)
	{
		int shift = __builtin_ctzll(others) - 7;
		uint64_t before = (UINT64_C(1) << shift) - 1;

		if ((char) (digits >> shift ^ '0') != separator ||
			(others & (others - 1)) != 0 || len == 1)
			return false;
		digits = (digits & before) << 8 | (digits & ~before << 8);
		number->exponent = shift / 8 - 7;
	}
	number->digits = df_join_digits(digits);
	return true;
}

/* As df_parse_any_number(), but faster. */
static DF_ALWAYS_INLINE bool
df_parse_number(DfString text, char separator, DfNumber *number)
{
	size_t len;

	number->negative = text.data[0] == '-';
	number->truncated = false;
	len = text.len - number->negative;
	return (len - 1 < 8 && df_parse_short_number(text.data + number->negative,
												 len, separator, number)) ||
		   df_parse_any_number(text, separator, number);
}

/* A value of DF_TYPE_DECIMAL, as the type's input function would round it. */
static DF_ALWAYS_INLINE bool
df_number_to_decimal(const DfNumber *number, const DfType *type, int64_t *value,
					 uint32_t *scale)
{
	bool bare = type->precision < 0;
	int wanted = bare ? DF_MAX(-number->exponent, 0) : type->scale;
	uint64_t limit =
		df_power_of_ten(bare ? DF_MAX_DECIMAL_DIGITS :
							   DF_MIN(type->precision, DF_MAX_DECIMAL_DIGITS));
	uint64_t digits;

	if (wanted > DF_MAX_DECIMAL_DIGITS ||
		!df_number_rescale(number, wanted, limit, &digits))
		return false;
	*value = number->negative ? -(int64_t) digits : (int64_t) digits;
	*scale = (uint32_t) wanted;
	return true;
}

#endif
