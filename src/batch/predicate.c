/*-------------------------------------------------------------------------
 *
 * predicate.c
 *	  Apply one leaf of a condition to one vector.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/predicate.h"

#include "base/buffer.h"
#include "batch/kernel.h"
#include "batch/like.h"
#include "batch/order.h"

struct DfPredicate
{
	Kernel kernel;
	Operand operand;

	uint64_t dictionary_id;
	DfBuffer verdicts; /* 1 for each of its entries that is kept */
	bool any_doubtful; /* among them */
};

static inline bool
in_range(Range range, int64_t number)
{
	return (uint64_t) number - range.first <= range.span;
}

/* Whether padded bytes start with the operand's text, if "fits" holds. */
static DF_ALWAYS_INLINE bool
starts_with(const Operand *operand, const char *data, bool fits)
{
	uint64_t head[HEAD_WORDS];
	bool same;

	memcpy(head, data, sizeof(head));
	same = fits & ((head[0] & operand->head_mask[0]) == operand->head[0]) &
		   ((head[1] & operand->head_mask[1]) == operand->head[1]);
	if (DF_LIKELY(operand->text.len <= HEAD_BYTES))
		return same;
	return same && memcmp(data, operand->text.data, operand->text.len) == 0;
}

static DF_ALWAYS_INLINE bool
ends_with(const Operand *operand, const char *data, size_t size)
{
	return starts_with(operand, data + size - DF_MIN(size, operand->text.len),
					   size >= operand->text.len);
}

static DF_ALWAYS_INLINE bool
is_like(const Operand *operand, DfString text)
{
	return df_text_contains(text, operand->text) &&
		   df_like_match(operand->pattern, text);
}

VECTOR_KERNEL(integers, in_range(operand->range, value.integer))
VECTOR_KERNEL(floats, in_range(operand->range, df_float_ordinal(value.integer)))
KERNEL(decimals, true, in_range(operand->ranges[size], value.integer))
VECTOR_KERNEL(found, operand->found[row] != (uint8_t) operand->negated)
KERNEL(equal, true,
	   starts_with(operand, value.text, size == operand->text.len) !=
		   operand->negated)
KERNEL(ordered, true,
	   operand->comparison &df_comparison_outcome(
		   df_string_compare((DfString){value.text, size}, operand->text)))
KERNEL(prefix, true,
	   starts_with(operand, value.text, size >= operand->text.len) !=
		   operand->negated)
KERNEL(suffix, true, ends_with(operand, value.text, size) != operand->negated)
KERNEL(substring, true,
	   df_text_contains((DfString){value.text, size}, operand->text) !=
		   operand->negated)
KERNEL(like, true,
	   is_like(operand, (DfString){value.text, size}) != operand->negated)

/* "wanted" has a bit for each DfState to keep. */
static unsigned
keep_states(unsigned wanted, const DfVector *vector, DfSelection *rows)
{
	const uint8_t *states = vector->states;
	int count = rows->count;
	int kept = 0;
	unsigned seen = 0;

	for (int i = 0; i < count; i++)
	{
		uint16_t row = rows->rows[i];

		rows->rows[kept] = row;
		kept += (int) (wanted >> states[row] & 1);
		seen |= states[row];
	}
	rows->count = kept;
	return seen;
}

/* Text that did not convert may be a bad value, which the backend reports. */
static bool
keep_nulls(const Operand *operand, const DfVector *vector, DfSelection *rows)
{
	unsigned unwanted = 1U << (operand->negated ? DF_NULL : DF_VALUE);

	return (keep_states(~unwanted, vector, rows) & UNCONVERTED_BITS) != 0;
}

/* For the types that never convert, whose text is as good as a value. */
static bool
keep_absent(const Operand *operand, const DfVector *vector, DfSelection *rows)
{
	keep_states(operand->negated ? ~(1U << DF_NULL) : 1U << DF_NULL, vector,
				rows);
	return false;
}

/* Decimals of one scale compare as integers do. */
static bool
sift_decimals(const Operand *operand, const DfVector *vector, DfSelection *rows)
{
	if (!vector->all_values || rows->count == 0)
		return keep_decimals(operand, vector, rows);
	return sift_integers(&(Operand){.range = operand->ranges[vector->sizes[0]]},
						 vector, rows);
}

/* The vector forms are for a dense selection, and so many verdicts (padded). */
#define FEW_VERDICTS 64

#ifdef DF_HAVE_LANES
static DF_TARGET_LANES DF_ALWAYS_INLINE uint32_t
look_up_lane(const uint8_t *verdicts, uint32_t nverdicts, const uint32_t *codes)
{
	Lane places;
	Lane hits = {0};

	for (size_t i = 0; i < sizeof(Lane); i++)
		places[i] = (uint8_t) codes[i];
	for (uint32_t first = 0; first < nverdicts; first += 16, places -= 16)
		hits |= lane_pick(load_lane((const char *) verdicts + first),
						  (SignedLane) places | (places >= 16));
	return lane_bits((Lane) (hits != 0));
}

/* Returns how many rows it has dealt with. */
static DF_TARGET_LANES int
keep_by_code_lanes(const uint8_t *verdicts, DfVector vector, DfSelection *rows,
				   int *kept)
{
	int whole = rows->count & ~(STRIDE - 1);

	for (int first = 0; first < whole; first += STRIDE)
		*kept = append_lanes(
			rows->rows, *kept, first,
			look_up_lane(verdicts, vector.nentries, vector.codes + first) |
				look_up_lane(verdicts, vector.nentries,
							 vector.codes + first + sizeof(Lane))
					<< sizeof(Lane));
	return whole;
}
#endif

#ifdef DF_HAVE_X86_SIMD
static DF_TARGET_AVX512 void
keep_by_code_avx512(const uint8_t *verdicts, const uint32_t *codes,
					DfSelection *rows)
{
	__m512i table = _mm512_loadu_si512(verdicts);
	int count = rows->count;
	int kept = 0;

	for (int i = 0; i < count; i += STRIDE)
	{
		uint32_t live =
			_bzhi_u32(UINT32_MAX, (unsigned) DF_MIN(count - i, STRIDE));
		uint32_t keep = 0;

		for (int lane = 0; lane < STRIDE; lane += 16)
		{
			__m512i some = _mm512_maskz_loadu_epi32((__mmask16) (live >> lane),
													codes + i + lane);

			keep |=
				(uint32_t) _mm512_test_epi32_mask(
					_mm512_permutexvar_epi8(some, table), _mm512_set1_epi32(1))
				<< lane;
		}
		kept = append_avx512(rows->rows, kept, i, keep & live);
	}
	rows->count = kept;
}
#endif

static bool
keep_members(const Operand *operand, const DfVector *vector, DfSelection *rows)
{
	uint8_t found[DF_BATCH_ROWS];
	Operand probed = {.negated = operand->negated, .found = found};

	df_keyset_probe(operand->set, &vector, rows, found);
	return sift_found(&probed, vector, rows);
}

/*
 * The integers that stand in this relation to a number, which is "floor" or, if
 * not exact, a little more.  Returns false if there are none.
 */
static bool
make_range(DfComparison comparison, __int128 floor, bool exact, Range *range)
{
	__int128 last_less = exact ? floor - 1 : floor;
	__int128 first = comparison & DF_EQUAL ? last_less + 1 : floor + 1;
	__int128 last = comparison & DF_EQUAL ? floor : last_less;

	if (comparison == DF_NOT_EQUAL && exact && floor == (int64_t) floor)
	{
		*range = (Range){(uint64_t) first, UINT64_MAX - 1};
		return true;
	}
	first = comparison & DF_LESS ? INT64_MIN : DF_MAX(first, INT64_MIN);
	last = comparison & DF_GREATER ? INT64_MAX : DF_MIN(last, INT64_MAX);
	*range = (Range){(uint64_t) first, (uint64_t) (last - first)};
	return first <= last;
}

static bool
keep_unconverted(const Operand *operand, const DfVector *vector,
				 DfSelection *rows)
{
	keep_states(~(1U << DF_VALUE | 1U << DF_NULL), vector, rows);
	return true;
}

static Kernel
prepare_ordinals(const DfCondition *leaf, Operand *operand)
{
	int64_t ordinal = df_ordinal(leaf->type, leaf->constants[0].value);

	if (!make_range(leaf->comparison, ordinal, true, &operand->range))
		return keep_unconverted;
	return df_type_is_float(leaf->type) ? sift_floats : sift_integers;
}

/* Rescale the constant for each scale that a value may have. */
static Kernel
prepare_decimals(const DfCondition *leaf, Operand *operand, DfArena *arena)
{
	Range *ranges =
		df_arena_alloc(arena, (DF_MAX_DECIMAL_DIGITS + 1) * sizeof(Range));

	if (ranges == NULL)
		return NULL;
	for (uint32_t scale = 0; scale <= DF_MAX_DECIMAL_DIGITS; scale++)
	{
		bool exact;
		__int128 floor = df_decimal_floor(leaf->constants[0], scale, &exact);

		/* No decimal has as many digits as INT64_MAX. */
		if (!make_range(leaf->comparison, floor, exact, &ranges[scale]))
			ranges[scale] = (Range){INT64_MAX, 0};
	}
	operand->ranges = ranges;
	return sift_decimals;
}

static void
set_text(Operand *operand, DfString text)
{
	size_t len = DF_MIN(text.len, HEAD_BYTES);

	operand->text = text;
	memcpy(operand->head, text.data, len);
	memset(operand->head_mask, 0xFF, len);
}

static Kernel
prepare_like(const DfCondition *leaf, Operand *operand, DfArena *arena)
{
	static const Kernel kernels[] = {[DF_LIKE_PREFIX] = keep_prefix,
									 [DF_LIKE_SUFFIX] = keep_suffix,
									 [DF_LIKE_SUBSTRING] = keep_substring,
									 [DF_LIKE_GENERAL] = keep_like};
	char *room = df_arena_alloc(arena, leaf->constants[0].size);
	DfString literal;
	DfLikeShape shape;

	if (room == NULL)
		return NULL;
	operand->pattern = df_scalar_text(leaf->constants[0]);
	shape = df_like_analyze(operand->pattern, room, &literal);
	set_text(operand, literal);
	return kernels[shape];
}

static Kernel
prepare_text(const DfCondition *leaf, Operand *operand)
{
	set_text(operand, df_scalar_text(leaf->constants[0]));
	operand->comparison = leaf->comparison;
	operand->negated = leaf->comparison == DF_NOT_EQUAL;
	return operand->negated || leaf->comparison == DF_EQUAL ? keep_equal :
															  keep_ordered;
}

/* Returns NULL if memory runs out. */
static Kernel
prepare(const DfCondition *leaf, Operand *operand, DfArena *arena)
{
	operand->negated = leaf->negated;
	operand->set = leaf->set;
	if (leaf->kind == DF_COND_IS_NULL)
		return leaf->type > DF_TYPE_TEXT ? keep_absent : keep_nulls;
	if (leaf->kind == DF_COND_IN)
		return keep_members;
	if (leaf->kind == DF_COND_LIKE)
		return prepare_like(leaf, operand, arena);
	if (leaf->type == DF_TYPE_TEXT)
		return prepare_text(leaf, operand);
	if (leaf->type == DF_TYPE_DECIMAL)
		return prepare_decimals(leaf, operand, arena);
	return prepare_ordinals(leaf, operand);
}

DfPredicate *
df_predicate_create(const DfCondition *leaf, DfArena *arena)
{
	DfPredicate *predicate = df_arena_alloc_zero(arena, sizeof(DfPredicate));

	if (predicate == NULL)
		return NULL;
	predicate->kernel = prepare(leaf, &predicate->operand, arena);
	return predicate->kernel != NULL ? predicate : NULL;
}

void
df_predicate_free(DfPredicate *predicate)
{
	df_buffer_free(&predicate->verdicts);
}

void
df_doubt_unconverted(DfDoubts *doubts, const DfVector *vector,
					 const DfSelection *rows)
{
	for (int i = 0; i < rows->count; i++)
	{
		uint32_t entry = df_vector_entry(vector, rows->rows[i]);

		if (df_state_is_unconverted(vector->states[entry]))
			df_doubt(doubts, rows->rows[i]);
	}
}

void
df_drop_rows(DfSelection *rows, const uint8_t *marks, uint8_t unwanted)
{
	int count = rows->count;
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		uint16_t row = rows->rows[i];

		rows->rows[kept] = row;
		kept += marks[row] != unwanted;
	}
	rows->count = kept;
}

/* Judge each entry of a dictionary, a batch's worth at a time. */
static DfStatus
judge_entries(DfPredicate *predicate, const DfVector *vector, DfError *err)
{
	uint8_t *verdicts;
	DfSelection kept;

	if (!df_buffer_reserve(&predicate->verdicts, vector->nentries))
		return df_no_memory(err);
	verdicts = memset(predicate->verdicts.data, 0, vector->nentries);
	predicate->any_doubtful = false;

	for (size_t first = 0; first < vector->nentries; first += DF_BATCH_ROWS)
	{
		DfVector part = df_entries_from(vector, first);

		df_select_all(&kept,
					  (int) DF_MIN(vector->nentries - first, DF_BATCH_ROWS));
		predicate->any_doubtful |=
			predicate->kernel(&predicate->operand, &part, &kept);
		for (int i = 0; i < kept.count; i++)
			verdicts[first + kept.rows[i]] = 1;
	}
	predicate->dictionary_id = vector->dictionary_id;
	return DF_OK;
}

static void
keep_by_code(const uint8_t *verdicts, const DfVector *vector, DfSelection *rows)
{
	const uint32_t *codes = vector->codes;
	int count = rows->count;
	int done = 0;
	int kept = 0;

	if (vector->nentries == 1)
	{
		rows->count = verdicts[0] ? count : 0;
		return;
	}
#ifdef DF_HAVE_LANES
	if (df_simd_level() > DF_SIMD_PORTABLE && df_selection_is_dense(rows) &&
		vector->nentries <= FEW_VERDICTS)
	{
#ifdef DF_HAVE_X86_SIMD
		if (df_simd_level() == DF_SIMD_AVX512)
		{
			keep_by_code_avx512(verdicts, codes, rows);
			return;
		}
#endif
		done = keep_by_code_lanes(verdicts, *vector, rows, &kept);
	}
#endif
	for (int i = done; i < count; i++)
	{
		uint16_t row = rows->rows[i];

		rows->rows[kept] = row;
		kept += verdicts[codes[row]];
	}
	rows->count = kept;
}

DfStatus
df_predicate_apply(DfPredicate *predicate, const DfVector *vector,
				   DfSelection *rows, DfDoubts *doubts, DfError *err)
{
	bool doubtful;

	if (vector->codes == NULL)
		doubtful = predicate->kernel(&predicate->operand, vector, rows);
	else
	{
		if (predicate->dictionary_id != vector->dictionary_id)
			DF_TRY(judge_entries(predicate, vector, err));
		keep_by_code(DF_ITEMS(&predicate->verdicts, uint8_t), vector, rows);
		doubtful = predicate->any_doubtful;
	}

	if (doubtful)
		df_doubt_unconverted(doubts, vector, rows);
	return DF_OK;
}
