/*-------------------------------------------------------------------------
 *
 * groups.c
 *	  A hash table of groups, each with its keys and its aggregates' states.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/groups.h"

#include "base/memory.h"
#include "base/tagged.h"

/* Small tables are kept sparse: a collision is a mispredicted branch. */
#define INITIAL_SLOT_BITS 12
#define INITIAL_SHARD_SLOT_BITS 4

/* Larger tables are taken not to fit in the cache. */
#define MAX_CACHED_GROUPS 16384

/* Groups that are prefetched, and then looked for. */
#define STRIDE 256

#define RADIX_BITS 11

static size_t
slot_count(const DfGroups *groups)
{
	return (size_t) 1 << (64 - groups->hash_shift);
}

DfGroups *
df_groups_create(const DfAggregation *aggregation, bool is_shard)
{
	DfGroups *result = df_alloc_zero(
		sizeof(DfGroups) + (size_t) aggregation->naggregates * sizeof(size_t));

	if (result == NULL)
		return NULL;
	result->aggregation = aggregation;
	result->max_cached = is_shard ? 0 : MAX_CACHED_GROUPS;
	result->offsets = (size_t *) (result + 1);
	result->group_size =
		sizeof(DfGroup) + (size_t) aggregation->nkeys * sizeof(DfKeyCell);
	for (int i = 0; i < aggregation->naggregates; i++)
	{
		result->offsets[i] = result->group_size;
		result->group_size += df_state_size(&aggregation->aggregates[i]);
	}

	result->hash_shift =
		64 - (is_shard ? INITIAL_SHARD_SLOT_BITS : INITIAL_SLOT_BITS);
	result->slots = df_alloc_zero(slot_count(result) * sizeof(uint64_t));
	if (result->slots != NULL)
		return result;
	df_free(result);
	return NULL;
}

void
df_groups_free(DfGroups *groups)
{
	if (groups == NULL)
		return;
	df_groups_free(groups->joined);
	df_arena_free(&groups->arena);
	df_free(groups->slots);
	df_free(groups);
}

size_t
df_groups_bytes(const DfGroups *groups)
{
	size_t bytes = 0;

	for (; groups != NULL; groups = groups->joined)
		bytes += groups->arena.size + slot_count(groups) * sizeof(uint64_t);
	return bytes;
}

void
df_groups_reset(DfGroups *groups)
{
	memset(groups->slots, 0, slot_count(groups) * sizeof(uint64_t));
	df_arena_reset(&groups->arena);
	groups->count = 0;
}

/* The table is kept at most half full. */
bool
df_groups_reserve(DfGroups *groups, size_t more)
{
	size_t old_count = slot_count(groups);
	int shift = groups->hash_shift;
	uint64_t *slots;
	size_t mask;

	while (2 * (groups->count + more) > (size_t) 1 << (64 - shift))
		shift--;
	if (shift == groups->hash_shift)
		return true;

	mask = ((size_t) 1 << (64 - shift)) - 1;
	slots = df_alloc_zero((mask + 1) * sizeof(uint64_t));
	if (slots == NULL)
		return false;
	for (size_t i = 0; i < old_count; i++)
	{
		uint64_t old = groups->slots[i];
		const DfGroup *group = df_tagged_entry(old);
		size_t slot;

		__builtin_prefetch(
			df_tagged_entry(groups->slots[(i + 64) & (old_count - 1)]));
		if (old == 0)
			continue;
		for (slot = group->hash >> shift; slots[slot] != 0;)
			slot = (slot + 1) & mask;
		slots[slot] = old;
	}
	df_free(groups->slots);
	groups->slots = slots;
	groups->hash_shift = shift;
	return true;
}

static DF_ALWAYS_INLINE bool
keys_match(const DfKeyCell *a, const DfKeyCell *b, int nkeys)
{
	for (int i = 0; i < nkeys; i++)
	{
		if (!df_key_cells_equal(a[i], b[i]))
			return false;
	}
	return true;
}

static DfGroup *
new_group(DfGroups *groups, const DfKeyCell *keys, uint64_t hash,
		  uint64_t position)
{
	DfGroup *group = df_arena_alloc_zero(&groups->arena, groups->group_size);

	if (group == NULL)
		return NULL;
	group->hash = hash;
	group->position = position;
	for (int i = 0; i < groups->aggregation->nkeys; i++)
	{
		group->keys[i] = keys[i];
		if (df_key_cell_tag(keys[i]) != DF_KEY_LONG_TEXT)
			continue;
		groups->has_long_text = true;
		group->keys[i].low.text =
			df_arena_copy(&groups->arena, df_key_cell_long_text(keys[i]));
		if (group->keys[i].low.text == NULL)
			return NULL;
	}
	groups->count++;
	return group;
}

/* The table must have room.  NULL if there is no memory. */
static DF_ALWAYS_INLINE DfGroup *
find_group(DfGroups *groups, const DfKeyCell *keys, int nkeys, uint64_t hash,
		   uint64_t position)
{
	size_t mask = slot_count(groups) - 1;
	size_t slot = hash >> groups->hash_shift;
	DfGroup *group;

	for (; groups->slots[slot] != 0; slot = (slot + 1) & mask)
	{
		group = df_tagged_entry(groups->slots[slot]);
		if (df_tag_matches(groups->slots[slot], hash) &&
			keys_match(group->keys, keys, nkeys))
		{
			if (DF_UNLIKELY(position < group->position))
				group->position = position;
			return group;
		}
	}
	if ((group = new_group(groups, keys, hash, position)) != NULL)
		groups->slots[slot] = df_tagged(group, hash);
	return group;
}

/* Overlap the cache misses of looking for groups with these hashes. */
static void
prefetch_groups(const DfGroups *groups, const uint64_t *hashes, int count)
{
	size_t mask = slot_count(groups) - 1;

	for (int i = 0; i < count; i++)
		__builtin_prefetch(&groups->slots[hashes[i] >> groups->hash_shift]);
	for (int i = 0; i < count; i++)
	{
		size_t slot = hashes[i] >> groups->hash_shift;
		const DfGroup *group;

		while (groups->slots[slot] != 0 &&
			   !df_tag_matches(groups->slots[slot], hashes[i]))
			slot = (slot + 1) & mask;
		if ((group = df_tagged_entry(groups->slots[slot])) != NULL)
			df_group_prefetch(groups, group);
	}
}

/* Inlined for the common numbers of keys. */
static DF_ALWAYS_INLINE bool
find_some(DfGroups *groups, const DfGroupKeys *keys, int nkeys,
		  const uint16_t *rows, int count, uint64_t position, DfGroup **found)
{
	for (int i = 0; i < count; i++)
	{
		found[i] = find_group(groups, keys->cells + (ptrdiff_t) rows[i] * nkeys,
							  nkeys, keys->hashes[rows[i]], position + rows[i]);
		if (found[i] == NULL)
			return false;
	}
	return true;
}

DfStatus
df_groups_find(DfGroups *groups, const DfGroupKeys *keys,
			   const DfSelection *rows, uint64_t position, DfGroup **found,
			   DfError *err)
{
	for (int done = 0; done < rows->count; done += STRIDE, found += STRIDE)
	{
		int count = DF_MIN(STRIDE, rows->count - done);
		const uint16_t *some = rows->rows + done;
		uint64_t hashes[STRIDE];

		if (!df_groups_reserve(groups, (size_t) count))
			return df_no_memory(err);
		if (groups->count > groups->max_cached)
		{
			for (int i = 0; i < count; i++)
				hashes[i] = keys->hashes[some[i]];
			prefetch_groups(groups, hashes, count);
		}
		if (!(keys->nkeys == 1 ?
				  find_some(groups, keys, 1, some, count, position, found) :
			  keys->nkeys == 2 ?
				  find_some(groups, keys, 2, some, count, position, found) :
				  find_some(groups, keys, keys->nkeys, some, count, position,
							found)))
			return df_no_memory(err);
	}
	return DF_OK;
}

DfStatus
df_groups_update(DfGroups *groups, int aggregate, DfStateUpdate update,
				 DfError *err)
{
	update.offset = groups->offsets[aggregate];
	return df_states_update(&groups->aggregation->aggregates[aggregate],
							&update, &groups->arena, err);
}

static DfStatus
merge_group(DfGroups *groups, const DfGroup *from, DfError *err)
{
	const DfAggregation *aggregation = groups->aggregation;
	DfGroup *into = find_group(groups, from->keys, aggregation->nkeys,
							   from->hash, from->position);

	if (into == NULL)
		return df_no_memory(err);
	for (int i = 0; i < aggregation->naggregates; i++)
		DF_TRY(df_state_merge(
			&aggregation->aggregates[i], (char *) into + groups->offsets[i],
			(const char *) from + groups->offsets[i], &groups->arena, err));
	return DF_OK;
}

DfStatus
df_groups_merge(DfGroups *into, DfGroupList from, DfError *err)
{
	if (!df_groups_reserve(into, from.count))
		return df_no_memory(err);

	for (size_t done = 0; done < from.count; done += STRIDE)
	{
		int count = (int) DF_MIN(STRIDE, from.count - done);
		const DfGroup **some = from.groups + done;
		uint64_t hashes[STRIDE];

		for (int i = 0; i < count; i++)
			hashes[i] = some[i]->hash;
		prefetch_groups(into, hashes, count);
		for (int i = 0; i < count; i++)
			DF_TRY(merge_group(into, some[i], err));
	}
	return DF_OK;
}

/* Move the slots that are in use to the front, and return their number. */
static size_t
pack_slots(DfGroups *groups)
{
	uint64_t *slots = groups->slots;
	size_t count = 0;

	for (size_t i = 0, nslots = slot_count(groups); i < nslots; i++)
	{
		slots[count] = slots[i];
		count += slots[i] != 0;
	}
	return count;
}

void
df_groups_divide(DfGroups *groups, DfGroupList shards[DF_NSHARDS])
{
	const uint64_t *slots = groups->slots;
	size_t count = pack_slots(groups);
	size_t sizes[DF_NSHARDS] = {0};

	/* The table is at most half full, so the lists fit in the rest of it. */
	const DfGroup **room = (const DfGroup **) (groups->slots + count);

	for (size_t i = 0; i < count; i++)
		sizes[df_shard_of(slots[i] >> DF_ADDRESS_BITS)]++;
	for (int shard = 0; shard < DF_NSHARDS; room += sizes[shard++])
		shards[shard] = (DfGroupList){room, 0};
	for (size_t i = 0; i < count; i++)
	{
		DfGroupList *list = &shards[df_shard_of(slots[i] >> DF_ADDRESS_BITS)];

		list->groups[list->count++] = df_tagged_entry(slots[i]);
	}
}

DfGroups *
df_groups_join(DfGroups *shard, DfGroups *others)
{
	shard->joined = others;
	shard->count += others != NULL ? others->count : 0;
	return shard;
}

/* One stable pass of a radix sort. */
static void
sort_by_digit(const DfPlacedGroup *from, DfPlacedGroup *to, size_t count,
			  int shift)
{
	size_t starts[(1 << RADIX_BITS) + 1] = {0};
	uint64_t mask = (1 << RADIX_BITS) - 1;

	for (size_t i = 0; i < count; i++)
		starts[(from[i].position >> shift & mask) + 1]++;
	for (size_t digit = 1; digit <= mask; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[from[i].position >> shift & mask]++] = from[i];
}

/* List a table's own groups, free its slots, and return the end of the list. */
static DfPlacedGroup *
place_groups(DfGroups *groups, DfPlacedGroup *list)
{
	const uint64_t *slots = groups->slots;
	size_t count = pack_slots(groups);

	for (size_t i = 0; i < count; i++)
	{
		const DfGroup *group = df_tagged_entry(slots[i]);

		__builtin_prefetch(df_tagged_entry(slots[DF_MIN(i + 32, count)]));
		list[i] = (DfPlacedGroup){group, group->position};
	}
	df_free(groups->slots);
	groups->slots = NULL;
	return list + count;
}

DfPlacedGroup *
df_groups_list(DfGroups *groups)
{
	DfPlacedGroup *list =
		df_arena_alloc(&groups->arena, groups->count * sizeof(DfPlacedGroup));
	DfPlacedGroup *end = list;

	for (DfGroups *shard = groups; list != NULL && shard != NULL;
		 shard = shard->joined)
		end = place_groups(shard, end);
	return list;
}

const DfPlacedGroup *
df_groups_sort(DfGroups *groups, bool by_first_key)
{
	size_t count = groups->count;
	DfPlacedGroup *sorted = df_groups_list(groups);
	DfPlacedGroup *spare =
		df_arena_alloc(&groups->arena, count * sizeof(DfPlacedGroup));
	uint64_t varying = 0;

	if (sorted == NULL || spare == NULL)
		return NULL;
	for (size_t i = 0; i < count; i++)
	{
		if (by_first_key)
			sorted[i].position =
				(uint64_t) sorted[i].group->keys[0].low.integer -
				(uint64_t) INT64_MIN;
		varying |= sorted[i].position ^ sorted[0].position;
	}

	while (varying != 0)
	{
		int shift = __builtin_ctzll(varying);
		DfPlacedGroup *from = sorted;

		sort_by_digit(from, spare, count, shift);
		sorted = spare;
		spare = from;
		varying &= ~(((UINT64_C(1) << RADIX_BITS) - 1) << shift);
	}
	return sorted;
}

DfScalar
df_group_key(const DfGroup *group, int key)
{
	return df_key_cell_scalar(&group->keys[key]);
}

void
df_group_subtotal(const DfGroups *groups, const DfGroup *group, int aggregate,
				  DfSubtotal *total)
{
	df_state_subtotal(&groups->aggregation->aggregates[aggregate],
					  (const char *) group + groups->offsets[aggregate], total);
}
