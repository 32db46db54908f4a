/*-------------------------------------------------------------------------
 *
 * groups.c
 *	  A hash table of groups, each with its keys and its aggregates' states.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/groups.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/tagged.h"
#include "batch/packed.h"

/* Small tables are kept sparse: a collision is a mispredicted branch. */
#define INITIAL_SLOT_BITS 12

/* Larger tables are taken not to fit in the cache. */
#define MAX_CACHED_GROUPS 16384

#define RADIX_BITS 11

/* Keys are encoded a column at a time, in strides that fit the stack. */
#define CELLS_AT_ONCE 256

/*
 * A key's value in sixteen bytes.  The last one is a tag, so that short text
 * lies at the front, in order.
 */
typedef struct Cell
{
	DfValue low;
	uint64_t high;
} Cell;

#define CELL_TAG_SHIFT 56
#define MAX_INLINE_TEXT 15

enum
{
	CELL_NULL,
	CELL_NUMBER,	 /* the scale of a decimal is in "high" */
	CELL_LONG_TEXT,	 /* "low" points to it; the length is in "high" */
	CELL_INLINE_TEXT /* plus the length */
};

struct DfGroup
{
	uint64_t hash;
	uint64_t position; /* of its first row: see DfStateUpdate */
	Cell keys[];	   /* the states follow */
};

static size_t
slot_count(const DfGroups *groups)
{
	return (size_t) 1 << (64 - groups->hash_shift);
}

DfStatus
df_groups_create(const DfAggregation *aggregation, DfGroups **groups,
				 DfError *err)
{
	DfGroups *result = df_alloc_zero(
		sizeof(DfGroups) + (size_t) aggregation->naggregates * sizeof(size_t));

	if (result == NULL)
		return df_no_memory(err);
	result->aggregation = aggregation;
	result->offsets = (size_t *) (result + 1);
	result->group_size =
		sizeof(DfGroup) + (size_t) aggregation->nkeys * sizeof(Cell);
	for (int i = 0; i < aggregation->naggregates; i++)
	{
		result->offsets[i] = result->group_size;
		result->group_size += df_state_size(&aggregation->aggregates[i]);
	}

	result->hash_shift = 64 - INITIAL_SLOT_BITS;
	result->slots = df_alloc_zero(slot_count(result) * sizeof(uint64_t));
	if (result->slots == NULL)
	{
		df_free(result);
		return df_no_memory(err);
	}
	*groups = result;
	return DF_OK;
}

void
df_groups_free(DfGroups *groups)
{
	if (groups == NULL)
		return;
	df_arena_free(&groups->arena);
	df_free(groups->slots);
	df_free(groups);
}

size_t
df_groups_bytes(const DfGroups *groups)
{
	return groups->arena.size + slot_count(groups) * sizeof(uint64_t);
}

void
df_groups_reset(DfGroups *groups)
{
	memset(groups->slots, 0, slot_count(groups) * sizeof(uint64_t));
	df_arena_reset(&groups->arena);
	groups->count = 0;
}

/* Make sure that the table is at most half full with so many more groups. */
static bool
make_room(DfGroups *groups, size_t more)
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

static inline unsigned
cell_tag(Cell cell)
{
	return (unsigned) (le64toh(cell.high) >> CELL_TAG_SHIFT);
}

static inline DfString
long_text(Cell cell)
{
	return (DfString){cell.low.text, (uint32_t) le64toh(cell.high)};
}

static inline Cell
tagged_cell(uint64_t tag, DfValue low, uint64_t high)
{
	return (Cell){low, htole64(high | tag << CELL_TAG_SHIFT)};
}

static inline Cell
make_cell(DfTypeId type, const DfVector *vector, uint32_t entry)
{
	static const char mask[2 * sizeof(Cell)] =
		"\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377\377";
	DfValue value = vector->values[entry];
	uint32_t size = vector->sizes[entry];
	const char *keep;

	if (vector->states[entry] == DF_NULL)
		return (Cell){0};
	if (type != DF_TYPE_TEXT)
		return tagged_cell(CELL_NUMBER, value,
						   type == DF_TYPE_DECIMAL ? size : 0);
	if (size > MAX_INLINE_TEXT)
		return tagged_cell(CELL_LONG_TEXT, value, size);

	keep = mask + sizeof(Cell) - size;
	return tagged_cell(
		CELL_INLINE_TEXT + size,
		(DfValue){.integer = (int64_t) htole64(df_load_word(value.text) &
											   df_load_word(keep))},
		df_load_word(value.text + 8) & df_load_word(keep + 8));
}

static inline uint64_t
hash_cell(Cell cell, uint64_t seed)
{
	if (cell_tag(cell) == CELL_LONG_TEXT)
		return df_hash_bytes(long_text(cell), seed);
	return df_hash_integer((uint64_t) cell.low.integer,
						   seed + cell.high * UINT64_C(0x9E3779B97F4A7C15));
}

static inline bool
keys_match(const Cell *a, const Cell *b, int nkeys)
{
	for (int i = 0; i < nkeys; i++)
	{
		if (a[i].high != b[i].high ||
			(a[i].low.integer != b[i].low.integer &&
			 (cell_tag(a[i]) != CELL_LONG_TEXT ||
			  !df_padded_equal(long_text(a[i]), long_text(b[i])))))
			return false;
	}
	return true;
}

static DfGroup *
new_group(DfGroups *groups, const Cell *keys, uint64_t hash, uint64_t position)
{
	DfGroup *group = df_arena_alloc_zero(&groups->arena, groups->group_size);

	if (group == NULL)
		return NULL;
	group->hash = hash;
	group->position = position;
	for (int i = 0; i < groups->aggregation->nkeys; i++)
	{
		group->keys[i] = keys[i];
		if (cell_tag(keys[i]) != CELL_LONG_TEXT)
			continue;
		groups->has_long_text = true;
		group->keys[i].low.text =
			df_arena_copy(&groups->arena, long_text(keys[i]));
		if (group->keys[i].low.text == NULL)
			return NULL;
	}
	groups->count++;
	return group;
}

/* The table must have room.  NULL if there is no memory. */
static inline DfGroup *
find_group(DfGroups *groups, const Cell *keys, uint64_t hash, uint64_t position)
{
	size_t mask = slot_count(groups) - 1;
	size_t slot = hash >> groups->hash_shift;
	DfGroup *group;

	for (; groups->slots[slot] != 0; slot = (slot + 1) & mask)
	{
		group = df_tagged_entry(groups->slots[slot]);
		if (df_tag_matches(groups->slots[slot], hash) &&
			keys_match(group->keys, keys, groups->aggregation->nkeys))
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

/*
 * Overlap the cache misses of looking for groups with these hashes.  A group's
 * long text mostly lies right after it.
 */
static void
prefetch_groups(const DfGroups *groups, const uint64_t *hashes, int count)
{
	size_t mask = slot_count(groups) - 1;

	if (groups->count <= MAX_CACHED_GROUPS)
		return;
	for (int i = 0; i < count; i++)
		__builtin_prefetch(&groups->slots[hashes[i] >> groups->hash_shift]);
	for (int i = 0; i < count; i++)
	{
		size_t slot = hashes[i] >> groups->hash_shift;
		const DfGroup *group;

		while (groups->slots[slot] != 0 &&
			   !df_tag_matches(groups->slots[slot], hashes[i]))
			slot = (slot + 1) & mask;
		if ((group = df_tagged_entry(groups->slots[slot])) == NULL)
			continue;
		__builtin_prefetch(group);
		__builtin_prefetch((const char *) group + groups->group_size - 1);
		if (groups->has_long_text)
			__builtin_prefetch((const char *) group + groups->group_size +
							   2 * sizeof(Cell) - 1);
	}
}

static bool
find_some(DfGroups *groups, const DfVector *const *keys, const uint16_t *rows,
		  int count, uint64_t position, DfGroup **found)
{
	int nkeys = groups->aggregation->nkeys;
	Cell cells[CELLS_AT_ONCE];
	uint64_t hashes[CELLS_AT_ONCE];

	memset(hashes, 0, (size_t) count * sizeof(uint64_t));
	for (int k = 0; k < nkeys; k++)
	{
		const DfVector vector = *keys[k];
		DfTypeId type = groups->aggregation->keys[k]->type.id;

		for (int i = 0; i < count; i++)
		{
			Cell cell =
				make_cell(type, &vector, df_vector_entry(&vector, rows[i]));

			cells[i * nkeys + k] = cell;
			hashes[i] = hash_cell(cell, hashes[i]);
		}
	}
	prefetch_groups(groups, hashes, count);
	for (int i = 0; i < count; i++)
	{
		found[i] = find_group(groups, cells + (ptrdiff_t) i * nkeys, hashes[i],
							  position + rows[i]);
		if (found[i] == NULL)
			return false;
	}
	return true;
}

DfStatus
df_groups_find(DfGroups *groups, const DfVector *const *keys,
			   const DfSelection *rows, uint64_t position, DfGroup **found,
			   DfError *err)
{
	int stride = CELLS_AT_ONCE / DF_MAX(groups->aggregation->nkeys, 1);

	for (int done = 0; done < rows->count; done += stride)
	{
		int count = DF_MIN(stride, rows->count - done);

		if (!make_room(groups, (size_t) count) ||
			!find_some(groups, keys, rows->rows + done, count, position,
					   found + done))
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
	DfGroup *into = find_group(groups, from->keys, from->hash, from->position);

	if (into == NULL)
		return df_no_memory(err);
	for (int i = 0; i < aggregation->naggregates; i++)
		DF_TRY(df_state_merge(
			&aggregation->aggregates[i], (char *) into + groups->offsets[i],
			(const char *) from + groups->offsets[i], &groups->arena, err));
	return DF_OK;
}

DfStatus
df_groups_merge(DfGroups *into, const DfGroups *from, DfError *err)
{
	size_t nslots = slot_count(from);

	if (!make_room(into, from->count))
		return df_no_memory(err);

	for (size_t next = 0; next < nslots;)
	{
		const DfGroup *some[CELLS_AT_ONCE];
		uint64_t hashes[CELLS_AT_ONCE];
		int count = 0;

		for (; next < nslots && count < CELLS_AT_ONCE; next++)
		{
			some[count] = df_tagged_entry(from->slots[next]);
			count += some[count] != NULL;
		}
		for (int i = 0; i < count; i++)
			hashes[i] = some[i]->hash;
		prefetch_groups(into, hashes, count);
		for (int i = 0; i < count; i++)
			DF_TRY(merge_group(into, some[i], err));
	}
	return DF_OK;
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

const DfPlacedGroup *
df_groups_sort(DfGroups *groups)
{
	uint64_t *slots = groups->slots;
	size_t count = 0;
	uint64_t varying = 0;

	/* The table is at most half full, so the result fits in it. */
	DfPlacedGroup *sorted = (DfPlacedGroup *) slots;
	DfPlacedGroup *spare =
		df_arena_alloc(&groups->arena, groups->count * sizeof(DfPlacedGroup));

	if (spare == NULL)
		return NULL;
	for (size_t i = 0, nslots = slot_count(groups); i < nslots; i++)
	{
		slots[count] = slots[i];
		count += slots[i] != 0;
	}
	for (size_t i = count; i-- > 0;)
	{
		const DfGroup *group = df_tagged_entry(slots[i]);

		__builtin_prefetch(df_tagged_entry(slots[i - DF_MIN(i, 32)]));
		sorted[i] = (DfPlacedGroup){group, group->position};
		varying |= group->position ^ sorted[count - 1].position;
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
	const Cell *cell = &group->keys[key];
	unsigned tag = cell_tag(*cell);

	if (tag >= CELL_INLINE_TEXT)
		return (DfScalar){
			{.text = (const char *) cell}, tag - CELL_INLINE_TEXT, DF_VALUE};
	return (DfScalar){cell->low, (uint32_t) le64toh(cell->high),
					  tag == CELL_NULL ? DF_NULL : DF_VALUE};
}

DfSubtotal
df_group_subtotal(const DfGroups *groups, const DfGroup *group, int aggregate)
{
	return df_state_subtotal(&groups->aggregation->aggregates[aggregate],
							 (const char *) group + groups->offsets[aggregate]);
}
