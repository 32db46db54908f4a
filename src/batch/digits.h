/*-------------------------------------------------------------------------
 *
 * digits.h
 *	  Read decimal digits eight at a time.
 *
 * The text must be padded, since loads go past its end.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_DIGITS_H
#define DF_BATCH_DIGITS_H

#include <endian.h>

#include "base/common.h"

#define DF_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t) (byte))

/* As many as always fit in 64 unsigned bits. */
#define DF_MAX_WORD_DIGITS 19

static const uint64_t df_powers_of_ten[DF_MAX_WORD_DIGITS + 1] = {
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	1000000000,
	10000000000,
	100000000000,
	1000000000000,
	10000000000000,
	100000000000000,
	1000000000000000,
	10000000000000000,
	100000000000000000,
	1000000000000000000,
	10000000000000000000U};

static inline uint64_t
df_power_of_ten(int exponent)
{
	return df_powers_of_ten[exponent];
}

/* Eight bytes, with the first one lowest. */
static inline uint64_t
df_load_word(const char *text)
{
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return le64toh(word);
}

/* The same, with each digit turned into its value. */
static inline uint64_t
df_load_digits(const char *text)
{
	return df_load_word(text) ^ DF_EACH_BYTE('0');
}

/*
 * Zero if all bytes are below 10; else the lowest set bit is in the first not.
 */
static inline uint64_t
df_non_digits(uint64_t digits)
{
	return (digits | (digits + DF_EACH_BYTE(0x80 - 10))) & DF_EACH_BYTE(0x80);
}

/* The number that eight digits make. */
static inline uint64_t
df_join_digits(uint64_t digits)
{
	uint64_t pairs = (digits * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FF;
	uint64_t fours = (pairs * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFF;

	return (fours * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/* Keep the first 0 to 8 digits, with zeros before them. */
static inline uint64_t
df_first_digits(uint64_t digits, size_t count)
{
	size_t half_shift = 32 - 4 * count;

	return digits << half_shift << half_shift;
}

/*
 * Append the digits at "text" to a number, which wraps around if they are too
 * many, and return where they stop.
 */
static DF_ALWAYS_INLINE const char *
df_take_digits(const char *text, const char *end, uint64_t *number)
{
	for (;;)
	{
		uint64_t digits = df_load_digits(text);
		uint64_t others = df_non_digits(digits);
		size_t count = others != 0 ? (size_t) __builtin_ctzll(others) / 8 : 8;

		count = DF_MIN(count, (size_t) (end - text));
		*number = *number * df_power_of_ten((int) count) +
				  df_join_digits(df_first_digits(digits, count));
		text += count;
		if (count < 8)
			return text;
	}
}

#endif
