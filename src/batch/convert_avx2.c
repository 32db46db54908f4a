/*-------------------------------------------------------------------------
 *
 * convert_avx2.c
 *	  Convert numbers of up to 16 bytes, each in one vector register.
 *
 * No branch depends on a number's length, which varies from row to row.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/convert_simd.h"

#ifdef DF_HAVE_X86_SIMD
#include <immintrin.h>

#include "batch/parse_number.h"

#define VECTOR_BYTES 16

/* The number that sixteen digits make. */
static DF_TARGET_AVX2 DF_ALWAYS_INLINE uint64_t
join_digits(__m128i digits)
{
	__m128i pairs = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
	__m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
	uint64_t eights = (uint64_t) _mm_cvtsi128_si64(_mm_madd_epi16(
		_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000)));

	return (uint32_t) eights * df_power_of_ten(8) + (eights >> 32);
}

/* Digits after an optional minus, and perhaps one separator if "fractional". */
static DF_TARGET_AVX2 DF_ALWAYS_INLINE bool
parse_number(DfString text, bool fractional, char separator, DfNumber *number)
{
	/*
	 * A comparison would set part of a register, and so wait for the last row.
	 */
	uint32_t negative = (((uint8_t) text.data[0] ^ '-') - 1U) >> 31;
	const char *start = text.data + negative;
	uint32_t len = (uint32_t) text.len - negative;
	__m128i digits = _mm_xor_si128(_mm_loadu_si128((const __m128i *) start),
								   _mm_set1_epi8('0'));
	uint32_t others = _bzhi_u32((uint32_t) _mm_movemask_epi8(_mm_adds_epu8(
									digits, _mm_set1_epi8(0x80 - 10))),
								len);
	uint32_t count =
		len - (fractional ? (uint32_t) __builtin_popcount(others) : 0);
	uint32_t point = count;

	/* Where each digit comes from; a negative place gives a zero. */
	__m128i places =
		_mm_add_epi8(_mm_setr_epi8(-16, -15, -14, -13, -12, -11, -10, -9, -8,
								   -7, -6, -5, -4, -3, -2, -1),
					 _mm_set1_epi8((char) count));

	if (((len - 1) | (count - 1)) >= VECTOR_BYTES ||
		(!fractional && others != 0))
		return false;
	if (fractional)
	{
		uint32_t separators = (uint32_t) _mm_movemask_epi8(
			_mm_cmpeq_epi8(digits, _mm_set1_epi8((char) (separator ^ '0'))));

		if ((_blsr_u32(others) | (others & ~separators)) != 0)
			return false;
		point = _tzcnt_u32(others | 1U << len);
		places = _mm_sub_epi8(
			places, _mm_cmpgt_epi8(places, _mm_set1_epi8((char) (point - 1))));
	}
	*number = (DfNumber){join_digits(_mm_shuffle_epi8(digits, places)),
						 (int) (point - count), .negative = negative};
	return true;
}

/* A number that needs rounding is left for the second pass. */
static DF_ALWAYS_INLINE bool
fit_decimal(const DfType *type, const DfNumber *number, DfValue *value,
			uint32_t *scale)
{
	int precision = DF_MIN(type->precision, DF_MAX_DECIMAL_DIGITS);
	int zeros = type->scale + number->exponent;

	if (precision < 0)
	{
		*scale = (uint32_t) -number->exponent;
		return true;
	}
	if ((unsigned) zeros > (unsigned) precision ||
		number->digits >= df_power_of_ten(precision - zeros))
		return false;
	value->integer *= (int64_t) df_power_of_ten(zeros);
	*scale = (uint32_t) type->scale;
	return true;
}

static DF_TARGET_AVX2 DF_ALWAYS_INLINE bool
parse_value(DfTypeId id, const DfType *type, DfString text, DfValue *value,
			uint32_t *size)
{
	DfNumber number;

	if (!parse_number(text, id > DF_TYPE_INT64, df_decimal_separator(type),
					  &number))
		return false;
	if (id == DF_TYPE_FLOAT32)
		return df_number_to_float(&number, &value->real);
	if (id == DF_TYPE_FLOAT64)
	{
		/*
		 * Only 16 digits with no separator can be inexact, and they round once.
		 */
		value->real = (double) (int64_t) number.digits /
					  ((double) (int64_t) df_power_of_ten(-number.exponent) *
					   (1 - 2 * number.negative));
		return true;
	}
	value->integer = (int64_t) ((number.digits ^ -(uint64_t) number.negative) +
								number.negative);
	if (id == DF_TYPE_DECIMAL)
		return fit_decimal(type, &number, value, size);
	return id == DF_TYPE_INT64 ||
		   number.digits <= (id == DF_TYPE_INT16 ? INT16_MAX : INT32_MAX);
}

static DF_TARGET_AVX2 DF_ALWAYS_INLINE bool
convert_rows(DfTypeId id, const DfType type, const DfVector column,
			 const DfSelection *rows)
{
	bool complete = true;

	for (const uint16_t *row = rows->rows, *end = row + rows->count; row < end;
		 row++)
	{
		uint32_t entry = *row;
		DfValue value;

		if (column.states[entry] != DF_RAW)
			continue;
		if (DF_UNLIKELY(!parse_value(id, &type, df_vector_text(&column, entry),
									 &value, &column.sizes[entry])))
		{
			complete = false;
			continue;
		}
		column.values[entry] = value;
		column.states[entry] = DF_VALUE;
	}
	return complete;
}

DF_TARGET_AVX2 bool
df_convert_numbers_avx2(const DfType *type, DfVector *vector,
						const DfSelection *rows)
{
	switch (type->id)
	{
		case DF_TYPE_INT16:
			return convert_rows(DF_TYPE_INT16, *type, *vector, rows);
		case DF_TYPE_INT32:
			return convert_rows(DF_TYPE_INT32, *type, *vector, rows);
		case DF_TYPE_INT64:
			return convert_rows(DF_TYPE_INT64, *type, *vector, rows);
		case DF_TYPE_DECIMAL:
			return convert_rows(DF_TYPE_DECIMAL, *type, *vector, rows);
		case DF_TYPE_FLOAT32:
			return convert_rows(DF_TYPE_FLOAT32, *type, *vector, rows);
		case DF_TYPE_FLOAT64:
			return convert_rows(DF_TYPE_FLOAT64, *type, *vector, rows);
		default:
			return false;
	}
}
#endif
