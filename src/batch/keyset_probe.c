/*-------------------------------------------------------------------------
 *
 * keyset_probe.c
 *	  Look for keys in a set.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/keyset_internal.h"

#include "base/cpu.h"

#ifdef DF_HAVE_X86_SIMD
#include <immintrin.h>
#endif

/* A larger Bloom filter is taken not to fit in the cache. */
#define MAX_CACHED_BLOCKS (512 * DF_KB / sizeof(uint64_t))
#define PREFETCH_DISTANCE 32

static DF_ALWAYS_INLINE bool
table_contains(const DfKeySet *set, uint64_t word, const DfScalar *key)
{
	if (word == 0)
		return set->members.has_zero;
	return set->members.slots[find_slot(set, word, key)] != 0;
}

bool
df_keyset_contains(const DfKeySet *set, const DfScalar *key)
{
	uint64_t word = key_word(set, key);

	if (set->members.bits != NULL)
		return bitmap_contains(&set->members, word);
	return bloom_contains(set, word) &&
		   (set->lossy || table_contains(set, word, set->hashed ? key : NULL));
}

/* Returns false, with the key incomplete, unless all entries are values. */
static DF_ALWAYS_INLINE bool
row_key(const DfKeySet *set, const DfVector *const *vectors, int row,
		DfScalar *key)
{
	for (int i = 0; i < set->ncolumns; i++)
	{
		key[i] = df_vector_scalar(vectors[i], df_vector_entry(vectors[i], row));
		if (key[i].state != DF_VALUE)
			return false;
	}
	return true;
}

/* Compute the words of the rows that have keys, and list those rows. */
static int
words_of_columns(const DfKeySet *set, const DfVector *const *vectors,
				 const DfSelection *rows, uint16_t *keyed, uint64_t *words)
{
	int count = 0;

	for (int i = 0; i < rows->count; i++)
	{
		DfScalar key[DF_MAX_KEY_COLUMNS];

		keyed[count] = rows->rows[i];
		if (row_key(set, vectors, rows->rows[i], key))
			words[count++] = key_word(set, key);
	}
	return count;
}

/* The same for one column; inlined, so that each type has a loop of its own. */
static DF_ALWAYS_INLINE int
words_of_column(DfTypeId type, DfVector vector, const DfSelection *rows,
				uint16_t *keyed, uint64_t *words)
{
	int count = 0;

	for (int i = 0; i < rows->count; i++)
	{
		uint32_t entry = df_vector_entry(&vector, rows->rows[i]);

		keyed[count] = rows->rows[i];
		if (df_type_has_ordinals(type))
			words[count] = (uint64_t) df_ordinal(type, vector.values[entry]);
		else if (vector.states[entry] == DF_VALUE)
			words[count] =
				hash_scalar(type, df_vector_scalar(&vector, entry), 0) | 1;
		count += vector.states[entry] == DF_VALUE;
	}
	return count;
}

static int
gather_words(const DfKeySet *set, const DfVector *const *vectors,
			 const DfSelection *rows, uint16_t *keyed, uint64_t *words)
{
	DfTypeId type = set->types[0];

	if (set->ncolumns > 1 || type == DF_TYPE_DECIMAL || df_type_is_float(type))
		return words_of_columns(set, vectors, rows, keyed, words);
	if (type == DF_TYPE_TEXT)
		return words_of_column(DF_TYPE_TEXT, *vectors[0], rows, keyed, words);
	return words_of_column(DF_TYPE_INT64, *vectors[0], rows, keyed, words);
}

#ifdef DF_HAVE_X86_SIMD

/* For the first "count" rows of a vector of integers without codes. */
static DF_TARGET_AVX512 void
probe_bitmap_avx512(Members members, DfVector vector, int count, uint8_t *found)
{
	__m512i first_bit = _mm512_set1_epi64((int64_t) members.first_bit);
	__m512i nbits = _mm512_set1_epi64((int64_t) members.nbits);

	for (int i = 0; i < count; i += 8)
	{
		__mmask8 live =
			(__mmask8) _bzhi_u32(0xFF, (unsigned) DF_MIN(count - i, 8));
		__m128i states = _mm_maskz_loadu_epi8(live, vector.states + i);
		__m512i bits = _mm512_min_epu64(
			_mm512_sub_epi64(_mm512_maskz_loadu_epi64(live, vector.values + i),
							 first_bit),
			nbits);
		__m512i words = _mm512_i64gather_epi64(_mm512_srli_epi64(bits, 6),
											   members.bits, sizeof(uint64_t));
		__mmask8 hits = _mm512_mask_test_epi64_mask(
			(__mmask8) _mm_testn_epi8_mask(states, states),
			_mm512_rorv_epi64(words, bits), _mm512_set1_epi64(1));

		_mm_storel_epi64((__m128i *) (found + i), _mm_maskz_set1_epi8(hits, 1));
	}
}
#endif

static void
probe_bitmap(const DfKeySet *set, const DfVector *probed,
			 const DfSelection *rows, uint8_t *restrict found)
{
	Members members = set->members;
	DfVector vector = *probed;
	DfTypeId type = set->types[0];
	bool is_plain = df_selection_is_dense(rows) && vector.codes == NULL &&
					!df_type_is_float(type);
	int count = rows->count;

#ifdef DF_HAVE_X86_SIMD
	if (is_plain && df_simd_level() == DF_SIMD_AVX512)
	{
		probe_bitmap_avx512(members, vector, count, found);
		return;
	}
#endif
	if (is_plain)
	{
		for (int row = 0; row < count; row++)
			found[row] = (vector.states[row] == DF_VALUE) &
						 bitmap_contains(&members,
										 (uint64_t) vector.values[row].integer);
		return;
	}
	for (int i = 0; i < count; i++)
	{
		uint32_t entry = df_vector_entry(&vector, rows->rows[i]);
		uint64_t word = (uint64_t) df_ordinal(type, vector.values[entry]);

		found[rows->rows[i]] = (vector.states[entry] == DF_VALUE) &
							   bitmap_contains(&members, word);
	}
}

/* NOLINTBEGIN(clang-analyzer-core.*): it loses count in branch-free loops */
void
df_keyset_probe(const DfKeySet *set, const DfVector *const *vectors,
				const DfSelection *rows, uint8_t *found)
{
	const Members *members = &set->members;
	uint16_t candidates[DF_BATCH_ROWS];
	uint64_t words[DF_BATCH_ROWS];
	int nkeyed;
	int count = 0;

	if (members->bits != NULL)
	{
		probe_bitmap(set, vectors[0], rows, found);
		return;
	}

	memset(found, 0, DF_BATCH_ROWS);
	nkeyed = gather_words(set, vectors, rows, candidates, words);
	for (int i = 0; i < nkeyed; i++)
	{
		uint64_t word = words[i];

		if (set->nblocks > MAX_CACHED_BLOCKS && i + PREFETCH_DISTANCE < nkeyed)
			__builtin_prefetch(bloom_block(set, words[i + PREFETCH_DISTANCE]));
		candidates[count] = candidates[i];
		words[count] = word;
		count += bloom_contains(set, word);
	}
	if (set->lossy)
	{
		for (int i = 0; i < count; i++)
			found[candidates[i]] = 1;
		return;
	}

	for (int i = 0; i < count; i++)
		__builtin_prefetch(&members->slots[home_slot(set, words[i])]);
	for (int i = 0; set->hashed && i < count; i++)
		__builtin_prefetch(
			df_tagged_entry(members->slots[home_slot(set, words[i])]));
	for (int i = 0; i < count; i++)
	{
		DfScalar key[DF_MAX_KEY_COLUMNS];
		bool compare = set->hashed && row_key(set, vectors, candidates[i], key);

		found[candidates[i]] =
			table_contains(set, words[i], compare ? key : NULL);
	}
}
/* NOLINTEND(clang-analyzer-core.*) */
