/*-------------------------------------------------------------------------
 *
 * keyset.c
 *	  A set of keys.
 *
 * Every key has a 64-bit word: its ordinal if it has one, which identifies it,
 * or else a hash.  Ordinals that lie close together are kept as a bitmap. Other
 * words go in a hash table with linear probing, behind a Bloom filter: most
 * rows are not in the set, and the filter says so without a branch, from a
 * fraction of the memory.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/keyset.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/memory.h"
#include "batch/order.h"

#define KEYS_AT_ONCE 64
#define MIN_SLOTS 16
#define BLOOM_BITS_PER_KEY 16

/* A bitmap this small stays in cache, so it beats a table however empty. */
#define SMALL_BITMAP_BYTES (256 * DF_KB)

/* Either a bitmap or a hash table. */
typedef struct Members
{
	uint64_t *bits;
	uint64_t first_bit; /* the word that bit 0 stands for */
	uint64_t nbits;		/* a clear bit follows the last */

	uint64_t *slots;	   /* words, or 0 where empty */
	const DfScalar **keys; /* beside the slots, if words are hashes */
	size_t nslots;
	bool has_zero;

	size_t count;
	size_t bytes;
} Members;

struct DfKeySet
{
	int ncolumns;
	DfTypeId types[DF_MAX_KEY_COLUMNS];
	bool hashed; /* words are hashes */
	bool lossy;	 /* there are no members, only the Bloom filter */
	size_t limit;
	int references;

	Members members;
	int64_t least; /* of the words */
	int64_t greatest;
	DfArena arena; /* the keys, if words are hashes */

	uint64_t *bloom;
	size_t nblocks;
};

DfKeySet *
df_keyset_create(int ncolumns, const DfTypeId *types)
{
	DfKeySet *set = df_alloc_zero(sizeof(DfKeySet));

	if (set == NULL)
		return NULL;
	set->ncolumns = ncolumns;
	memcpy(set->types, types, (size_t) ncolumns * sizeof(DfTypeId));
	set->hashed = ncolumns > 1 || !df_type_has_ordinals(types[0]);
	set->limit = SIZE_MAX;
	set->references = 1;
	set->least = INT64_MAX;
	set->greatest = INT64_MIN;
	return set;
}

static void
free_members(Members *members)
{
	df_free(members->bits);
	df_free(members->slots);
	df_free((void *) members->keys);
	*members = (Members){0};
}

void
df_keyset_retain(DfKeySet *set)
{
	set->references++;
}

void
df_keyset_release(DfKeySet *set)
{
	if (set == NULL || --set->references > 0)
		return;
	free_members(&set->members);
	df_arena_free(&set->arena);
	df_free(set->bloom);
	df_free(set);
}

void
df_keyset_set_limit(DfKeySet *set, size_t limit)
{
	set->limit = limit;
}

bool
df_keyset_is_lossy(const DfKeySet *set)
{
	return set->lossy;
}

size_t
df_keyset_count(const DfKeySet *set)
{
	return set->members.count;
}

static DF_ALWAYS_INLINE uint64_t
hash_scalar(DfTypeId type, DfScalar scalar, uint64_t seed)
{
	if (df_holds_text(type, scalar.state))
		return df_hash_bytes(df_scalar_text(scalar), seed);
	if (type == DF_TYPE_DECIMAL)
	{
		scalar = df_decimal_trim(scalar);
		seed += scalar.size;
	}
	return df_hash_integer((uint64_t) df_ordinal(type, scalar.value), seed);
}

static DF_ALWAYS_INLINE uint64_t
key_word(const DfKeySet *set, const DfScalar *key)
{
	uint64_t hash = 0;

	if (!set->hashed)
		return (uint64_t) df_ordinal(set->types[0], key->value);
	for (int i = 0; i < set->ncolumns; i++)
		hash = hash_scalar(set->types[i], key[i], hash);
	return hash | 1;
}

uint64_t
df_keyset_hash(const DfKeySet *set, const DfScalar *key, uint64_t seed)
{
	return df_hash_integer(df_hash_integer(key_word(set, key), seed), seed);
}

static inline bool
keys_equal(const DfKeySet *set, const DfScalar *a, const DfScalar *b)
{
	for (int i = 0; i < set->ncolumns; i++)
	{
		if (a[i].state != b[i].state)
			return false;
		if (df_holds_text(set->types[i], a[i].state) ?
				!df_string_equal(df_scalar_text(a[i]), df_scalar_text(b[i])) :
				df_scalar_compare(set->types[i], a[i], b[i]) != 0)
			return false;
	}
	return true;
}

/* Where a word belongs among "count" places; the hash's high bits decide. */
static inline size_t
place_of(uint64_t word, size_t count)
{
	return (size_t) (((__uint128_t) df_hash_integer(word, 0) * count) >> 64);
}

/* The four bits that a word sets in its block of the Bloom filter. */
static inline uint64_t
bloom_bits(uint64_t word)
{
	uint64_t hash = df_hash_integer(word, 0);

	return UINT64_C(1) << (hash >> 12 & 63) | UINT64_C(1) << (hash >> 18 & 63) |
		   UINT64_C(1) << (hash >> 24 & 63) | UINT64_C(1) << (hash >> 30 & 63);
}

static inline void
bloom_add(DfKeySet *set, uint64_t word)
{
	set->bloom[place_of(word, set->nblocks)] |= bloom_bits(word);
}

static inline bool
bloom_contains(const DfKeySet *set, uint64_t word)
{
	return (bloom_bits(word) & ~set->bloom[place_of(word, set->nblocks)]) == 0;
}

static inline bool
bitmap_contains(const Members *members, uint64_t word)
{
	uint64_t bit = DF_MIN(word - members->first_bit, members->nbits);

	return members->bits[bit / 64] >> (bit % 64) & 1;
}

/*
 * The slot that holds a key, or else the empty one where it would go.  "key" is
 * NULL if the word is enough.
 */
static DF_ALWAYS_INLINE size_t
find_slot(const DfKeySet *set, uint64_t word, const DfScalar *key)
{
	const Members *members = &set->members;
	size_t slot = place_of(word, members->nslots);

	while (members->slots[slot] != 0 &&
		   (members->slots[slot] != word ||
			(key != NULL && !keys_equal(set, members->keys[slot], key))))
		slot = slot + 1 < members->nslots ? slot + 1 : 0;
	return slot;
}

static DF_ALWAYS_INLINE bool
table_contains(const DfKeySet *set, uint64_t word, const DfScalar *key)
{
	if (word == 0)
		return set->members.has_zero;
	return set->members.slots[find_slot(set, word, key)] != 0;
}

/*
 * Add a word for which there is room.  Returns the place for a lasting copy of
 * the key if one was given and is new, otherwise NULL.
 */
static DF_ALWAYS_INLINE const DfScalar **
insert(DfKeySet *set, uint64_t word, const DfScalar *key)
{
	Members *members = &set->members;
	size_t slot;

	if (members->bits != NULL)
	{
		uint64_t bit = word - members->first_bit;

		members->count += !bitmap_contains(members, word);
		members->bits[bit / 64] |= UINT64_C(1) << (bit % 64);
		return NULL;
	}
	if (word == 0)
	{
		members->count += !members->has_zero;
		members->has_zero = true;
		return NULL;
	}
	slot = find_slot(set, word, key);
	if (members->slots[slot] != 0)
		return NULL;
	members->slots[slot] = word;
	members->count++;
	return key != NULL ? &members->keys[slot] : NULL;
}

/* Step through the members.  *position starts at 0. */
static inline bool
next_member(const Members *members, size_t *position, uint64_t *word,
			const DfScalar **key)
{
	*key = NULL;
	while (*position < members->nbits)
	{
		uint64_t rest = members->bits[*position / 64] >> (*position % 64);

		if (rest != 0)
		{
			*position += (size_t) __builtin_ctzll(rest);
			*word = members->first_bit + (*position)++;
			return true;
		}
		*position = (*position | 63) + 1;
	}
	while (*position < members->nslots)
	{
		size_t slot = (*position)++;

		*word = members->slots[slot];
		if (*word != 0)
		{
			*key = members->keys != NULL ? members->keys[slot] : NULL;
			return true;
		}
	}
	*word = 0;
	return members->has_zero && (*position)++ == members->nslots;
}

bool
df_keyset_next(const DfKeySet *set, size_t *position, DfScalar *key)
{
	const DfScalar *stored;
	uint64_t word;

	if (!next_member(&set->members, position, &word, &stored))
		return false;
	if (stored != NULL)
		memcpy(key, stored, (size_t) set->ncolumns * sizeof(DfScalar));
	else
		*key = (DfScalar){df_ordinal_value(set->types[0], (int64_t) word), 0,
						  DF_VALUE};
	return true;
}

/* The first few keys always fit, so that splitting a set comes to an end. */
static bool
exceeds_limit(const DfKeySet *set, size_t more)
{
	return set->members.count > 1 &&
		   set->members.bytes + set->arena.size + more > set->limit;
}

static bool
has_room(const DfKeySet *set, size_t count)
{
	const Members *members = &set->members;

	if (members->bits != NULL)
		return (uint64_t) set->least - members->first_bit < members->nbits &&
			   (uint64_t) set->greatest - members->first_bit < members->nbits;
	return count < members->nslots / 3 * 2;
}

/* Choose a bitmap or a table, with room for "count" keys and to grow. */
static Members
lay_out_members(const DfKeySet *set, size_t count)
{
	uint64_t span = (uint64_t) set->greatest - (uint64_t) set->least;
	size_t nslots = DF_MAX(count * 3, MIN_SLOTS);
	size_t table_bytes = nslots * sizeof(uint64_t);
	size_t small_bytes = DF_MIN(SMALL_BITMAP_BYTES, set->limit / 4);

	if (set->hashed)
		return (Members){.nslots = nslots,
						 .bytes = table_bytes + nslots * sizeof(void *)};
	if (span / 4 >= DF_MAX(table_bytes, small_bytes))
		return (Members){.nslots = nslots, .bytes = table_bytes};
	return (Members){.first_bit = (uint64_t) set->least - span / 2,
					 .nbits = span * 2 + 1,
					 .bytes = ((span * 2 + 1) / 64 + 1) * sizeof(uint64_t)};
}

static bool
allocate_members(const DfKeySet *set, Members *members)
{
	if (members->nbits > 0)
	{
		members->bits = df_alloc_zero(members->bytes);
		return members->bits != NULL;
	}
	members->slots = df_alloc_zero(members->nslots * sizeof(uint64_t));
	if (set->hashed)
		members->keys =
			(const DfScalar **) df_alloc(members->nslots * sizeof(void *));
	return members->slots != NULL && (members->keys != NULL || !set->hashed);
}

static DfStatus
too_many_keys(DfError *err)
{
	return df_fail(err, DF_TOO_LARGE, "keys do not fit in memory");
}

static DfStatus
grow(DfKeySet *set, size_t count, DfError *err)
{
	Members old = set->members;
	Members grown = lay_out_members(set, count);
	size_t position = 0;
	uint64_t word;
	const DfScalar *key;

	if (exceeds_limit(set, grown.bytes))
		return too_many_keys(err);
	if (!allocate_members(set, &grown))
	{
		free_members(&grown);
		return df_no_memory(err);
	}
	set->members = grown;
	while (next_member(&old, &position, &word, &key))
	{
		const DfScalar **place = insert(set, word, key);

		if (place != NULL)
			*place = key;
	}
	free_members(&old);
	return DF_OK;
}

/* The text follows the scalars, so that comparing a key takes one miss. */
static const DfScalar *
copy_key(DfKeySet *set, const DfScalar *key)
{
	size_t size = (size_t) set->ncolumns * sizeof(DfScalar);
	DfScalar *copy;
	char *text;

	for (int i = 0; i < set->ncolumns; i++)
		size += df_holds_text(set->types[i], key[i].state) ? key[i].size : 0;
	copy = df_arena_alloc(&set->arena, size);
	if (copy == NULL)
		return NULL;

	text = (char *) (copy + set->ncolumns);
	for (int i = 0; i < set->ncolumns; i++)
	{
		copy[i] = key[i];
		if (df_holds_text(set->types[i], key[i].state))
		{
			copy[i].value.text = memcpy(text, key[i].value.text, key[i].size);
			text += key[i].size;
		}
	}
	return copy;
}

/* Add a few keys, whose cache misses can overlap. */
static DfStatus
add_group(DfKeySet *set, const DfScalar *keys, int nkeys, DfError *err)
{
	Members *members = &set->members;
	uint64_t words[KEYS_AT_ONCE];

	for (int i = 0; i < nkeys; i++)
	{
		words[i] = key_word(set, &keys[(size_t) i * set->ncolumns]);
		set->least = DF_MIN(set->least, (int64_t) words[i]);
		set->greatest = DF_MAX(set->greatest, (int64_t) words[i]);
	}
	if (set->lossy)
	{
		for (int i = 0; i < nkeys; i++)
			bloom_add(set, words[i]);
		return DF_OK;
	}
	if (exceeds_limit(set, 0))
		return too_many_keys(err);
	if (!has_room(set, members->count + nkeys))
		DF_TRY(grow(set, members->count + nkeys, err));

	for (int i = 0; i < nkeys && members->slots != NULL; i++)
		__builtin_prefetch(
			&members->slots[place_of(words[i], members->nslots)]);
	for (int i = 0; i < nkeys; i++, keys += set->ncolumns)
	{
		const DfScalar **place =
			insert(set, words[i], set->hashed ? keys : NULL);

		if (place != NULL && (*place = copy_key(set, keys)) == NULL)
			return df_no_memory(err);
	}
	return DF_OK;
}

DfStatus
df_keyset_add(DfKeySet *set, const DfScalar *keys, int nkeys, DfError *err)
{
	for (int done = 0; done < nkeys; done += KEYS_AT_ONCE)
		DF_TRY(add_group(set, &keys[(size_t) done * set->ncolumns],
						 DF_MIN(nkeys - done, KEYS_AT_ONCE), err));
	return DF_OK;
}

static DfStatus
build_bloom(DfKeySet *set, size_t bytes, DfError *err)
{
	size_t position = 0;
	uint64_t word;
	const DfScalar *key;

	set->nblocks = bytes / sizeof(uint64_t) + MIN_SLOTS;
	set->bloom = df_alloc_zero(set->nblocks * sizeof(uint64_t));
	if (set->bloom == NULL)
		return df_no_memory(err);
	while (next_member(&set->members, &position, &word, &key))
		bloom_add(set, word);
	return DF_OK;
}

DfStatus
df_keyset_make_lossy(DfKeySet *set, DfError *err)
{
	DF_TRY(build_bloom(set, set->limit / 4, err));
	free_members(&set->members);
	df_arena_free(&set->arena);
	set->lossy = true;
	return DF_OK;
}

DfStatus
df_keyset_finish(DfKeySet *set, DfError *err)
{
	if (set->lossy || set->members.bits != NULL)
		return DF_OK;
	return build_bloom(set, set->members.count * BLOOM_BITS_PER_KEY / 8, err);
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
gather_words(const DfKeySet *set, const DfVector *const *vectors,
			 const DfSelection *rows, uint16_t *keyed, uint64_t *words)
{
	DfVector vector = *vectors[0];
	DfTypeId type = set->types[0];
	int count = 0;

	for (int i = 0; i < rows->count && set->hashed; i++)
	{
		DfScalar key[DF_MAX_KEY_COLUMNS];

		keyed[count] = rows->rows[i];
		if (row_key(set, vectors, rows->rows[i], key))
			words[count++] = key_word(set, key);
	}
	for (int i = 0; i < rows->count && !set->hashed; i++)
	{
		uint32_t entry = df_vector_entry(&vector, rows->rows[i]);

		keyed[count] = rows->rows[i];
		words[count] = (uint64_t) df_ordinal(type, vector.values[entry]);
		count += vector.states[entry] == DF_VALUE;
	}
	return count;
}

static void
probe_bitmap(const DfKeySet *set, const DfVector *probed,
			 const DfSelection *rows, uint8_t *restrict found)
{
	Members members = set->members;
	DfVector vector = *probed;
	DfTypeId type = set->types[0];

	for (int i = 0; i < rows->count; i++)
	{
		uint32_t entry = df_vector_entry(&vector, rows->rows[i]);
		uint64_t word = (uint64_t) df_ordinal(type, vector.values[entry]);

		found[rows->rows[i]] = (vector.states[entry] == DF_VALUE) &
							   bitmap_contains(&members, word);
	}
}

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
		__builtin_prefetch(
			&members->slots[place_of(words[i], members->nslots)]);
	for (int i = 0; i < count; i++)
	{
		DfScalar key[DF_MAX_KEY_COLUMNS];
		bool compare = set->hashed && row_key(set, vectors, candidates[i], key);

		found[candidates[i]] =
			table_contains(set, words[i], compare ? key : NULL);
	}
}
