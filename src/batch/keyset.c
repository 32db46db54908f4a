/*-------------------------------------------------------------------------
 *
 * keyset.c
 *	  Fill a set of keys.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/keyset_internal.h"

#include "base/memory.h"

#define KEYS_AT_ONCE 64
#define MIN_SLOTS 16
#define BLOOM_BITS_PER_KEY 16

/* A bitmap this small stays in cache, so it beats a table however empty. */
#define SMALL_BITMAP_BYTES (256 * DF_KB)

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
	set->seed = df_hash_integer(df_new_dictionary_id(), 0);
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

uint64_t
df_keyset_hash(const DfKeySet *set, const DfScalar *key, uint64_t seed)
{
	return df_hash_integer(df_hash_integer(key_word(set, key), seed), seed);
}

static inline void
bloom_add(DfKeySet *set, uint64_t word)
{
	*bloom_block(set, word) |= bloom_bits(word);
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
	while (members->bits != NULL && *position < members->nbits)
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
	while (members->slots != NULL && *position < members->nslots)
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
			__builtin_prefetch(bloom_block(set, words[i]));
		for (int i = 0; i < nkeys; i++)
			bloom_add(set, words[i]);
		return DF_OK;
	}
	if (exceeds_limit(set, 0))
		return too_many_keys(err);
	if ((members->bits == NULL && members->slots == NULL) ||
		!has_room(set, members->count + nkeys))
		DF_TRY(grow(set, members->count + nkeys, err));

	for (int i = 0; i < nkeys && members->slots != NULL; i++)
		__builtin_prefetch(&members->slots[home_slot(set, words[i])]);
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
