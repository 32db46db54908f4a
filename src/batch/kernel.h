/*-------------------------------------------------------------------------
 *
 * kernel.h
 *	  Make the loops of predicate.c from tests of one value.
 *
 * Whether a row passes is hard to predict, so the loops do not branch on it:
 * they store every row, and advance past those that stay.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_KERNEL_H
#define DF_BATCH_KERNEL_H

#include "base/lanes.h"
#include "batch/condition.h"

/* Bits that a DfState has only if it is unconverted. */
#define UNCONVERTED_BITS (~(unsigned) DF_NULL)

/* Rows that vector code takes at a time. */
#define STRIDE 32

#define HEAD_WORDS 2
#define HEAD_BYTES (HEAD_WORDS * sizeof(uint64_t))

/*
 * The integers from "first" to "first + span", wrapping around.  Any comparison
 * with a constant is one of these, <> included.
 */
typedef struct Range
{
	uint64_t first;
	uint64_t span;
} Range;

/* What a loop needs at hand; passed by value, so that it is in registers. */
typedef struct Operand
{
	bool negated;
	DfComparison comparison;
	Range range;
	const Range *ranges; /* for decimals, by scale */
	DfString text;
	uint64_t head[HEAD_WORDS]; /* the first bytes of the text, then zeros */
	uint64_t head_mask[HEAD_WORDS];
	DfString pattern;
	const DfKeySet *set;
	const uint8_t *found;
} Operand;

/*
 * Narrows a selection of a vector without codes.  Returns true if it may have
 * kept some entries just because they are unconverted.
 */
typedef bool (*Kernel)(const Operand *operand, const DfVector *vector,
					   DfSelection *rows);

/* Whether an entry satisfies the leaf, if it is a value. */
typedef bool (*Test)(const Operand *operand, DfValue value, uint32_t size,
					 int row);

/*
 * Narrow the selection from place "first" on; "kept" of those before it stay.
 * "guarded" keeps the test from what is no value, at the price of a branch.
 */
static DF_ALWAYS_INLINE bool
keep_rows(Operand operand, DfVector vector, DfSelection *rows, int first,
		  int kept, Test test, bool guarded)
{
	unsigned seen = 0;

	for (int i = first, count = rows->count; i < count; i++)
	{
		uint16_t row = rows->rows[i];
		uint8_t state = vector.states[row];
		bool passes =
			(!guarded || state == DF_VALUE) &&
			test(&operand, vector.values[row], vector.sizes[row], row);

		rows->rows[kept] = row;
		kept += (passes & (state == DF_VALUE)) | df_state_is_unconverted(state);
		seen |= state;
	}
	rows->count = kept;
	return (seen & UNCONVERTED_BITS) != 0;
}

/* Define the kernel keep_NAME from the body of its test. */
#define KERNEL(name, guarded, expression) \
	static DF_ALWAYS_INLINE bool test_##name( \
		const Operand *operand, DfValue value, uint32_t size, int row) \
	{ \
		return (expression); \
	} \
	static bool keep_##name(const Operand *operand, const DfVector *vector, \
							DfSelection *rows) \
	{ \
		return keep_rows(*operand, *vector, rows, 0, 0, test_##name, \
						 (guarded)); \
	}

/* Store the rows from "first" on that have bits, and return their new count. */
typedef int (*Append)(uint16_t *rows, int count, int first, uint32_t bits);

#ifdef DF_HAVE_LANES

static DF_TARGET_LANES DF_ALWAYS_INLINE int
append_lanes(uint16_t *rows, int count, int first, uint32_t bits)
{
	typedef uint16_t Four __attribute__((vector_size(8)));
	static const Four places[16] = {{0},	{0},	   {1},		  {0, 1},
									{2},	{0, 2},	   {1, 2},	  {0, 1, 2},
									{3},	{0, 3},	   {1, 3},	  {0, 1, 3},
									{2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
	Four base = (Four){0} + (uint16_t) first;

#pragma GCC unroll 8
	for (int i = 0; i < STRIDE; i += 4, bits >>= 4, base += 4)
	{
		Four some = base + places[bits & 15];

		memcpy(rows + count, &some, sizeof(some));
		count += __builtin_popcount(bits & 15);
	}
	return count;
}

/* For a dense selection, and a test that the compiler can vectorize. */
static DF_ALWAYS_INLINE bool
keep_dense_rows(Operand operand, DfVector vector, DfSelection *rows, Test test,
				Append append)
{
	int whole = rows->count & ~(STRIDE - 1);
	int kept = 0;
	uint8_t seen = 0;

	for (int first = 0; first < whole; first += STRIDE)
	{
		char stays[STRIDE];

		for (int i = 0; i < STRIDE; i++)
		{
			uint8_t state = vector.states[first + i];
			bool passes =
				test(&operand, vector.values[first + i], 0, first + i);

			stays[i] = (char) -((passes & (state == DF_VALUE)) |
								df_state_is_unconverted(state));
			seen |= state;
		}
		kept = append(rows->rows, kept, first,
					  lane_bits(load_lane(stays)) |
						  lane_bits(load_lane(stays + sizeof(Lane)))
							  << sizeof(Lane));
	}
	return keep_rows(operand, vector, rows, whole, kept, test, false) ||
		   (seen & UNCONVERTED_BITS) != 0;
}

#define VECTOR_FORM(name, form, target) \
	static target bool keep_##name##_##form( \
		const Operand *operand, const DfVector *vector, DfSelection *rows) \
	{ \
		return keep_dense_rows(*operand, *vector, rows, test_##name, \
							   append_##form); \
	}
#endif

#if defined(DF_HAVE_X86_SIMD)

/* The store ends before the rows that the next call loads. */
static DF_TARGET_AVX512 DF_ALWAYS_INLINE int
append_avx512(uint16_t *rows, int count, int first, uint32_t bits)
{
	_mm512_storeu_si512(
		rows + count,
		_mm512_maskz_compress_epi16(bits, _mm512_loadu_si512(rows + first)));
	return count + __builtin_popcount(bits);
}

#define VECTOR_FORMS(name) \
	VECTOR_FORM(name, lanes, DF_TARGET_LANES) \
	VECTOR_FORM(name, avx512, DF_TARGET_AVX512)
#define FORMS(name) keep_##name, keep_##name##_lanes, keep_##name##_avx512
#elif defined(DF_HAVE_NEON)
#define VECTOR_FORMS(name) VECTOR_FORM(name, lanes, DF_TARGET_LANES)
#define FORMS(name) keep_##name, keep_##name##_lanes
#else
#define VECTOR_FORMS(name)
#define FORMS(name) keep_##name
#endif

/*
 * Define the kernel sift_NAME, which has vector forms.  They are for the first
 * condition on a batch, which sees all its rows.
 */
#define VECTOR_KERNEL(name, expression) \
	KERNEL(name, false, expression) \
	VECTOR_FORMS(name) \
	static bool sift_##name(const Operand *operand, const DfVector *vector, \
							DfSelection *rows) \
	{ \
		static const Kernel forms[] = {FORMS(name)}; \
\
		return forms[df_selection_is_dense(rows) ? df_simd_level() : \
												   DF_SIMD_PORTABLE]( \
			operand, vector, rows); \
	}

#endif
