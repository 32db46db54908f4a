/*-------------------------------------------------------------------------
 *
 * value_list.c
 *	  All the values of a group, for percentiles and count(DISTINCT).
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/value_list.h"

#define MIN_CHUNK_VALUES 4
#define MAX_CHUNK_VALUES 1024

#define MAX_BUCKET_BITS 12

/* Once so few candidates are left, they are copied to the stack. */
#define MAX_COPIED 4096

/* The values from "lowest" to "lowest + span". */
typedef struct Range
{
	int64_t lowest;
	uint64_t span;
} Range;

/* The values within a range, among which a rank is sought. */
typedef struct Candidates
{
	const DfValueChunk *chunks;
	Range range;
	int64_t count;
	int64_t rank;
} Candidates;

bool
df_value_list_grow(DfValueList *list, DfArena *arena)
{
	uint32_t capacity = (uint32_t) DF_MIN(DF_MAX(list->count, MIN_CHUNK_VALUES),
										  MAX_CHUNK_VALUES);
	DfValueChunk *chunk = df_arena_alloc(arena, sizeof(DfValueChunk) +
													capacity * sizeof(int64_t));

	if (chunk == NULL)
		return false;
	if (list->newest == NULL)
		*list = (DfValueList){.lowest = INT64_MAX, .highest = INT64_MIN};
	*chunk = (DfValueChunk){list->newest, 0, capacity};
	list->newest = chunk;
	return true;
}

bool
df_value_list_merge(DfValueList *into, const DfValueList *from, DfArena *arena)
{
	bool is_first = into->count == 0;

	into->lowest = is_first ? from->lowest : DF_MIN(into->lowest, from->lowest);
	into->highest =
		is_first ? from->highest : DF_MAX(into->highest, from->highest);
	for (const DfValueChunk *chunk = from->newest; chunk != NULL;
		 chunk = chunk->older)
	{
		size_t size = sizeof(DfValueChunk) + chunk->count * sizeof(int64_t);
		DfValueChunk *copy = df_arena_alloc(arena, size);

		if (copy == NULL)
			return false;
		memcpy(copy, chunk, size);
		copy->older = into->newest;
		copy->capacity = copy->count;
		into->newest = copy;
		into->count += copy->count;
	}
	return true;
}

static inline uint64_t
distance(int64_t from, int64_t to)
{
	return (uint64_t) to - (uint64_t) from;
}

static inline int64_t
highest_of(Range range)
{
	return (int64_t) ((uint64_t) range.lowest + range.span);
}

static inline int
bit_width(uint64_t number)
{
	return 64 - __builtin_clzll(number);
}

/* Divide the range into equal buckets, and keep the one that has the rank. */
static void
narrow(Candidates *candidates)
{
	const Range range = candidates->range;
	int bits = DF_MIN(bit_width((uint64_t) candidates->count), MAX_BUCKET_BITS);
	int shift = DF_MAX(bit_width(range.span) - bits, 0);
	size_t outside = (size_t) 1 << bits;
	int64_t counts[(1 << MAX_BUCKET_BITS) + 1];
	uint64_t bucket = 0;

	memset(counts, 0, (outside + 1) * sizeof(int64_t));
	for (const DfValueChunk *chunk = candidates->chunks; chunk != NULL;
		 chunk = chunk->older)
	{
		for (uint32_t i = 0, count = chunk->count; i < count; i++)
		{
			uint64_t offset = distance(range.lowest, chunk->values[i]);

			counts[offset <= range.span ? offset >> shift : outside]++;
		}
	}

	while (candidates->rank >= counts[bucket])
		candidates->rank -= counts[bucket++];
	candidates->count = counts[bucket];
	candidates->range = (Range){
		highest_of((Range){range.lowest, bucket << shift}),
		DF_MIN(range.span - (bucket << shift), (UINT64_C(1) << shift) - 1)};
}

/*
 * Shrink the range to the values that are in it, and copy those if there is
 * room.  "room" may be the chunk that they are in.
 */
static void
tighten(Candidates *candidates, DfValueChunk *room)
{
	const Range range = candidates->range;
	bool copies = candidates->count <= MAX_COPIED;
	int64_t lowest = INT64_MAX;
	int64_t highest = INT64_MIN;
	uint32_t ncopied = 0;

	for (const DfValueChunk *chunk = candidates->chunks; chunk != NULL;
		 chunk = chunk->older)
	{
		for (uint32_t i = 0, count = chunk->count; i < count; i++)
		{
			int64_t value = chunk->values[i];

			if (distance(range.lowest, value) > range.span)
				continue;
			lowest = DF_MIN(lowest, value);
			highest = DF_MAX(highest, value);
			if (copies)
				room->values[ncopied++] = value;
		}
	}
	candidates->range = (Range){lowest, distance(lowest, highest)};
	if (!copies)
		return;
	*room = (DfValueChunk){.count = ncopied};
	candidates->chunks = room;
}

/* There must be one. */
static int64_t
least_above(const DfValueChunk *chunks, int64_t bound)
{
	uint64_t gap = UINT64_MAX;

	for (const DfValueChunk *chunk = chunks; chunk != NULL;
		 chunk = chunk->older)
	{
		for (uint32_t i = 0, count = chunk->count; i < count; i++)
			gap = DF_MIN(gap, distance(bound + 1, chunk->values[i]));
	}
	return highest_of((Range){bound + 1, gap});
}

void
df_value_list_select(const DfValueList *list, const int64_t ranks[2],
					 int64_t values[2])
{
	Candidates candidates = {
		list->newest,
		{list->lowest, distance(list->lowest, list->highest)},
		list->count,
		ranks[0]};
	bool wants_next = ranks[1] > ranks[0];
	bool has_next = false;
	union
	{
		DfValueChunk chunk;
		int64_t space[MAX_COPIED + sizeof(DfValueChunk) / sizeof(int64_t)];
	} room;

	while (candidates.range.span > 0)
	{
		narrow(&candidates);
		if (wants_next && !has_next && candidates.rank + 1 == candidates.count)
		{
			values[1] =
				least_above(candidates.chunks, highest_of(candidates.range));
			has_next = true;
		}
		if (candidates.range.span > 0)
			tighten(&candidates, &room.chunk);
	}
	values[0] = candidates.range.lowest;
	if (!has_next)
		values[1] = values[0];
}
