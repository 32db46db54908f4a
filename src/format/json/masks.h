/*-------------------------------------------------------------------------
 *
 * masks.h
 *	  See JSON text as bit masks, a block of 64 bytes at a time.
 *
 * Only these primitives know about vector instructions.  Their callers are
 * written once, take the level as a constant, and are inlined into one function
 * for each level, which DF_JSON_DISPATCH defines.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_JSON_MASKS_H
#define DF_FORMAT_JSON_MASKS_H

#include "base/common.h"
#include "base/cpu.h"

#ifdef DF_HAVE_X86_SIMD
#include <immintrin.h>
#endif

#define DF_JSON_BLOCK 64

/* The compiler maps this to whatever vectors the baseline has. */
typedef uint8_t DfJsonLane __attribute__((vector_size(16)));

static DF_ALWAYS_INLINE DfJsonLane
df_json_load_lane(const char *bytes)
{
	DfJsonLane lane;

	memcpy(&lane, bytes, sizeof(lane));
	return lane;
}

/* One bit for each byte of a comparison's result. */
static DF_ALWAYS_INLINE uint64_t
df_json_lane_bits(DfJsonLane hits)
{
	const uint64_t sum_bytes = UINT64_C(0x0101010101010101);
	uint64_t halves[2];

	hits &=
		(DfJsonLane){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
	memcpy(halves, &hits, sizeof(halves));
	return (halves[0] * sum_bytes >> 56) | (halves[1] * sum_bytes >> 56) << 8;
}

#ifdef DF_HAVE_X86_SIMD

/* For a byte shuffle: each of four characters, at the place of its low bits. */
static DF_ALWAYS_INLINE __m128i
df_json_nibble_table(uint8_t a, uint8_t b, uint8_t c, uint8_t d)
{
	__uint128_t table =
		(__uint128_t) a << (a % 16 * 8) | (__uint128_t) b << (b % 16 * 8) |
		(__uint128_t) c << (c % 16 * 8) | (__uint128_t) d << (d % 16 * 8);

	/* An empty first place would match NUL. */
	table |= (uint8_t) table == 0;
	return _mm_set_epi64x((int64_t) (table >> 64), (int64_t) table);
}

static inline DF_TARGET_AVX512 uint64_t
df_json_between_avx512(const char *block, char low, char high)
{
	__m512i bytes = _mm512_loadu_si512(block);

	if (low == high)
		return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(low));
	return _mm512_cmple_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8(low)),
								  _mm512_set1_epi8((char) (high - low)));
}

static inline DF_TARGET_AVX512 uint64_t
df_json_any_of_avx512(const char *block, __m128i table)
{
	__m512i bytes = _mm512_loadu_si512(block);

	return _mm512_cmpeq_epi8_mask(
		bytes, _mm512_shuffle_epi8(_mm512_broadcast_i32x4(table), bytes));
}

static inline DF_TARGET_AVX2 uint64_t
df_json_half_between(const char *half, char low, char high)
{
	__m256i bytes = _mm256_loadu_si256((const __m256i *) half);
	__m256i nearest = _mm256_set1_epi8(low);

	if (low != high)
		nearest = _mm256_min_epu8(_mm256_max_epu8(bytes, nearest),
								  _mm256_set1_epi8(high));
	return (uint32_t) _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, nearest));
}

static inline DF_TARGET_AVX2 uint64_t
df_json_half_any_of(const char *half, __m128i table)
{
	__m256i bytes = _mm256_loadu_si256((const __m256i *) half);

	return (uint32_t) _mm256_movemask_epi8(_mm256_cmpeq_epi8(
		bytes, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), bytes)));
}

static inline DF_TARGET_AVX2 uint64_t
df_json_prefix_xor_clmul(uint64_t bits)
{
	return (uint64_t) _mm_cvtsi128_si64(_mm_clmulepi64_si128(
		_mm_cvtsi64_si128((int64_t) bits), _mm_set1_epi8(-1), 0));
}

#endif

/* The bytes of a block that lie in a range of ASCII characters. */
static DF_ALWAYS_INLINE uint64_t
df_json_between(DfSimdLevel level, const char *block, char low, char high)
{
	uint64_t bits = 0;

#ifdef DF_HAVE_X86_SIMD
	if (level == DF_SIMD_AVX512)
		return df_json_between_avx512(block, low, high);
	if (level == DF_SIMD_AVX2)
		return df_json_half_between(block, low, high) |
			   df_json_half_between(block + 32, low, high) << 32;
#endif
#pragma GCC unroll 4
	for (int i = 0; i < DF_JSON_BLOCK; i += 16)
	{
		DfJsonLane above = df_json_load_lane(block + i) - (uint8_t) low;

		bits |=
			df_json_lane_bits((DfJsonLane) (above <= (uint8_t) (high - low)))
			<< i;
	}
	return bits;
}

static DF_ALWAYS_INLINE uint64_t
df_json_equal(DfSimdLevel level, const char *block, char c)
{
	return df_json_between(level, block, c, c);
}

/* Different characters must differ in their low four bits. */
static DF_ALWAYS_INLINE uint64_t
df_json_any_of(DfSimdLevel level, const char *block, uint8_t a, uint8_t b,
			   uint8_t c, uint8_t d)
{
	uint64_t bits = 0;

#ifdef DF_HAVE_X86_SIMD
	__m128i table = df_json_nibble_table(a, b, c, d);

	if (level == DF_SIMD_AVX512)
		return df_json_any_of_avx512(block, table);
	if (level == DF_SIMD_AVX2)
		return df_json_half_any_of(block, table) |
			   df_json_half_any_of(block + 32, table) << 32;
#endif
#pragma GCC unroll 4
	for (int i = 0; i < DF_JSON_BLOCK; i += 16)
	{
		DfJsonLane lane = df_json_load_lane(block + i);

		bits |= df_json_lane_bits((DfJsonLane) ((lane == a) | (lane == b) |
												(lane == c) | (lane == d)))
				<< i;
	}
	return bits;
}

/* Each bit becomes the parity of the bits up to and including it. */
static DF_ALWAYS_INLINE uint64_t
df_json_prefix_xor(DfSimdLevel level, uint64_t bits)
{
#ifdef DF_HAVE_X86_SIMD
	if (level != DF_SIMD_PORTABLE)
		return df_json_prefix_xor_clmul(bits);
#endif
#pragma GCC unroll 6
	for (int shift = 1; shift < 64; shift *= 2)
		bits ^= bits << shift;
	return bits;
}

/* The bits of a block that exist, when "remaining" bytes start with it. */
static DF_ALWAYS_INLINE uint64_t
df_json_present(size_t remaining)
{
	return remaining >= DF_JSON_BLOCK ? UINT64_MAX :
										(UINT64_C(1) << remaining) - 1;
}

/* The bits that follow those of a mask; *carry links it to the next block. */
static DF_ALWAYS_INLINE uint64_t
df_json_after(uint64_t bits, uint64_t *carry)
{
	uint64_t following = bits << 1 | *carry;

	*carry = bits >> 63;
	return following;
}

/* The strings of a block.  Zero it before the first. */
typedef struct DfJsonStrings
{
	uint64_t quotes;  /* that are not escaped */
	uint64_t inside;  /* from an opening quote to just before the closing one */
	uint64_t escaped; /* the characters that a backslash escapes */
	uint64_t escape_carry;
} DfJsonStrings;

static DF_ALWAYS_INLINE void
df_json_find_strings(DfSimdLevel level, const char *block, uint64_t present,
					 DfJsonStrings *strings)
{
	const uint64_t odd = UINT64_C(0xAAAAAAAAAAAAAAAA);
	uint64_t backslashes = df_json_equal(level, block, '\\');

	strings->escaped = 0;
	if ((backslashes | strings->escape_carry) != 0)
	{
		/*
		 * Every other backslash of a run escapes, counting from its first.
		 * The subtraction borrows through just the runs that start on an odd
		 * bit, and so turns the alternating pattern over for those.
		 */
		uint64_t runs = backslashes & ~strings->escape_carry;
		uint64_t escapes = (((runs << 1 | odd) - runs) ^ odd) & runs;

		strings->escaped =
			df_json_after(escapes, &strings->escape_carry) & present;
	}

	strings->quotes =
		df_json_equal(level, block, '"') & ~strings->escaped & present;
	strings->inside = df_json_prefix_xor(level, strings->quotes) ^
					  (0 - (strings->inside >> 63));
}

/*
 * Define "void name(type *state)" to call "body(level, state)", compiled for
 * the level in use.
 */
#define DF_JSON_VARIANT(name, body, type, level, target) \
	static target __attribute__((flatten)) void name(type *state) \
	{ \
		body(level, state); \
	}

#ifdef DF_HAVE_X86_SIMD
#define DF_JSON_DISPATCH(name, body, type) \
	DF_JSON_VARIANT(name##_avx512, body, type, DF_SIMD_AVX512, \
					DF_TARGET_AVX512) \
	DF_JSON_VARIANT(name##_avx2, body, type, DF_SIMD_AVX2, DF_TARGET_AVX2) \
	DF_JSON_VARIANT(name##_portable, body, type, DF_SIMD_PORTABLE, ) \
	static void (*const name##_variants[])(type *) = { \
		name##_portable, name##_avx2, name##_avx512}; \
	static void name(type *state) \
	{ \
		name##_variants[df_simd_level()](state); \
	}
#else
#define DF_JSON_DISPATCH(name, body, type) \
	DF_JSON_VARIANT(name, body, type, DF_SIMD_PORTABLE, )
#endif

#endif
