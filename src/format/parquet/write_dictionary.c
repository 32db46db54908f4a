/*-------------------------------------------------------------------------
 *
 * write_dictionary.c
 *	  Find a column chunk's dictionary, if one is worth having.
 *
 * Hashing a column that turns out to have no repeats would cost more than
 * compressing it, so a sample goes first.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/write_dictionary.h"

#include "base/hash.h"
#include "batch/packed.h"
#include "format/parquet/write_values.h"

#define MAX_DICTIONARY_BYTES (1 * DF_MB)
#define MAX_ENTRIES 65536
#define MIN_SAMPLED_VALUES 16384
#define MIN_SLOTS 16
#define MAX_SPARSE_SLOTS 4096
#define VALUES_AT_ONCE 64

/* What a sample has, if the dictionary would just be full. */
#define SAMPLE_REPEATS 32

/* Open addressing, at most half full. */
typedef struct Slot
{
	uint64_t key;	 /* a word, or the hash of some bytes */
	uint32_t code;	 /* plus one; 0 if the slot is free */
	uint32_t offset; /* of the bytes' size in the page */
} Slot;

typedef struct Builder
{
	const DfWrittenLeaf *leaf;
	DfChunkDictionary *dictionary;
	DfArena *arena;
	Slot *slots;
	int shift; /* from a hash to a slot */
	size_t mask;
	size_t max_entries;
	bool is_bytes; /* so keys are hashes */
	bool failed;
} Builder;

static inline Slot *
home_of(const Builder *builder, uint64_t key)
{
	return &builder
				->slots[(builder->is_bytes ? key : df_hash_integer(key, 0)) >>
						builder->shift];
}

static inline Slot *
next_slot(const Builder *builder, const Slot *slot)
{
	return &builder
				->slots[(size_t) (slot - builder->slots + 1) & builder->mask];
}

static bool
resize(Builder *builder, size_t nslots)
{
	const Slot *old = builder->slots;
	size_t nold = old != NULL ? builder->mask + 1 : 0;

	builder->slots = df_arena_alloc_zero(builder->arena, nslots * sizeof(Slot));
	builder->failed = builder->slots == NULL;
	builder->mask = nslots - 1;
	builder->shift = __builtin_clzll(builder->mask);
	for (size_t i = 0; !builder->failed && i < nold; i++)
	{
		Slot *slot = home_of(builder, old[i].key);

		if (old[i].code == 0)
			continue;
		while (slot->code != 0)
			slot = next_slot(builder, slot);
		*slot = old[i];
	}
	return !builder->failed;
}

static bool
add_entry(Builder *builder, Slot *slot, uint64_t key, size_t index)
{
	DfChunkDictionary *dictionary = builder->dictionary;
	DfBuffer *page = dictionary->page;
	size_t nslots = builder->mask + 1;

	if (dictionary->nentries == builder->max_entries)
		return false;
	dictionary->codes[index] = dictionary->nentries;
	dictionary->entries[dictionary->nentries++] = (uint32_t) index;
	*slot = (Slot){key, dictionary->nentries, (uint32_t) page->len};
	df_append_plain(page, builder->leaf, index, 1);
	if (page->failed || page->len > MAX_DICTIONARY_BYTES)
		return false;

	/* A small table can afford to be sparse, and so to have few collisions. */
	if (dictionary->nentries * (nslots < MAX_SPARSE_SLOTS ? 8U : 2U) <= nslots)
		return true;
	return resize(builder, nslots * 4);
}

/* The page is likelier to be in the cache than the entry's first value. */
static inline bool
has_bytes(const Builder *builder, const Slot *slot, DfString bytes)
{
	const char *entry = builder->dictionary->page->data + slot->offset;
	uint32_t len;

	if (builder->leaf->storage.width > 0)
		return df_padded_equal((DfString){entry, bytes.len}, bytes);
	memcpy(&len, entry, sizeof(len));
	return df_padded_equal((DfString){entry + sizeof(len), len}, bytes);
}

static DF_ALWAYS_INLINE uint64_t
key_of(const DfWrittenLeaf *leaf, size_t index, bool is_bytes)
{
	return is_bytes ? df_hash_padded(df_leaf_bytes(leaf, index), 0) :
					  (uint64_t) leaf->values[index].integer;
}

/* False if the dictionary is to be given up. */
static DF_ALWAYS_INLINE bool
encode_value(Builder *builder, size_t index, uint64_t key, bool is_bytes)
{
	Slot *slot = home_of(builder, key);

	for (; slot->code != 0; slot = next_slot(builder, slot))
	{
		if (slot->key == key &&
			(!is_bytes ||
			 has_bytes(builder, slot, df_leaf_bytes(builder->leaf, index))))
		{
			builder->dictionary->codes[index] = slot->code - 1;
			return true;
		}
	}
	return add_entry(builder, slot, key, index);
}

/* The value that comes at this place, in a sample or else in the chunk. */
static DF_ALWAYS_INLINE size_t
index_of(const DfWrittenLeaf *leaf, size_t place, bool is_sample)
{
	return is_sample ? (df_hash_integer(place, 0) >> 32) * leaf->nvalues >> 32 :
					   place;
}

/* Apart from the unpredictable lookups, hashes and cache misses overlap. */
static DF_ALWAYS_INLINE bool
encode_some(Builder *builder, size_t first, size_t end, bool is_sample,
			bool is_bytes)
{
	const DfWrittenLeaf leaf = *builder->leaf;
	uint64_t keys[VALUES_AT_ONCE];

	for (size_t i = first; i < end; i++)
	{
		uint64_t key = key_of(&leaf, index_of(&leaf, i, is_sample), is_bytes);

		if (is_bytes && !is_sample && i + VALUES_AT_ONCE < leaf.nvalues)
			__builtin_prefetch(leaf.values[i + VALUES_AT_ONCE].text);
		__builtin_prefetch(home_of(builder, key));
		keys[i - first] = key;
	}
	for (size_t i = first; i < end; i++)
	{
		if (!encode_value(builder, index_of(&leaf, i, is_sample),
						  keys[i - first], is_bytes))
			return false;
	}
	return true;
}

/*
 * Among n values drawn from d different ones, about n^2 / 2d are repeats.  That
 * also tells how large a table will be needed.
 */
static DF_ALWAYS_INLINE bool
sample_is_promising(Builder *builder, bool is_bytes)
{
	size_t count = 0;
	size_t repeats;
	size_t nslots = MAX_SPARSE_SLOTS;

	for (; count * count < builder->max_entries * 2 * SAMPLE_REPEATS;
		 count += VALUES_AT_ONCE)
	{
		if (!encode_some(builder, count, count + VALUES_AT_ONCE, true,
						 is_bytes))
			return false;
	}
	repeats = count - builder->dictionary->nentries;
	if (2 * repeats * builder->max_entries < count * count)
		return false;
	while (nslots * repeats < count * count * 3 / 2)
		nslots *= 2;
	return nslots <= builder->mask + 1 || resize(builder, nslots);
}

static DF_ALWAYS_INLINE bool
encode_values(Builder *builder, bool is_bytes)
{
	size_t nvalues = builder->leaf->nvalues;
	bool is_sampled = nvalues >= MIN_SAMPLED_VALUES;

	if (!resize(builder, is_sampled ? MAX_SPARSE_SLOTS : MIN_SLOTS) ||
		(is_sampled && !sample_is_promising(builder, is_bytes)))
		return false;
	for (size_t first = 0; first < nvalues; first += VALUES_AT_ONCE)
	{
		if (!encode_some(builder, first,
						 DF_MIN(first + VALUES_AT_ONCE, nvalues), false,
						 is_bytes))
			return false;
	}
	return true;
}

bool
df_build_dictionary(const DfWrittenLeaf *leaf, DfArena *arena,
					DfChunkDictionary *dictionary)
{
	bool is_bytes = df_is_stored_as_bytes(&leaf->storage);
	Builder builder = {
		.leaf = leaf,
		.dictionary = dictionary,
		.arena = arena,
		.is_bytes = is_bytes,
		.max_entries = DF_MIN(leaf->nvalues / (is_bytes ? 2 : 4), MAX_ENTRIES)};

	if (builder.max_entries == 0 ||
		leaf->storage.physical == DF_PHYSICAL_BOOLEAN)
		return true;

	dictionary->codes = df_arena_alloc(
		arena, (leaf->nvalues + builder.max_entries) * sizeof(uint32_t));
	if (dictionary->codes == NULL)
		return false;
	dictionary->entries = dictionary->codes + leaf->nvalues;

	if (!(is_bytes ? encode_values(&builder, true) :
					 encode_values(&builder, false)))
		dictionary->page->len = dictionary->nentries = 0;
	return !builder.failed;
}
