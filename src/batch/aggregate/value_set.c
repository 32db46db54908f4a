/*-------------------------------------------------------------------------
 *
 * value_set.c
 *	  Find the distinct values of a list.
 *
 * Those that lie close together are marked in a bitmap, and others in a hash
 * table.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/value_set.h"

#include "base/hash.h"
#include "base/memory.h"

#define STACK_WORDS 256
#define PREFETCH_DISTANCE 16

/*
 * A table that would be larger is used several times, for a part of the values
 * each.
 */
#define MAX_SHARE_OF_MEMORY 4

/* The values seen so far, each as its distance from the lowest. */
typedef struct Seen
{
	uint64_t *words;
	size_t nwords;
	int64_t count;

	/* Only for a table, in which 0 is an empty slot. */
	uint64_t part;
	uint64_t part_mask;
	bool has_zero;
} Seen;

static inline bool
mark_in_bitmap(Seen *seen, uint64_t distance)
{
	uint64_t bit = UINT64_C(1) << distance % 64;
	bool is_new = (seen->words[distance / 64] & bit) == 0;

	seen->words[distance / 64] |= bit;
	return is_new;
}

static inline size_t
slot_of(const Seen *seen, uint64_t hash)
{
	return (size_t) ((unsigned __int128) hash * seen->nwords >> 64);
}

static inline bool
mark_in_table(Seen *seen, uint64_t distance)
{
	uint64_t hash = df_hash_integer(distance, 0);
	size_t slot = slot_of(seen, hash);
	bool is_new;

	if ((hash & seen->part_mask) != seen->part)
		return false;
	if (distance == 0)
	{
		is_new = !seen->has_zero;
		seen->has_zero = true;
		return is_new;
	}
	while (seen->words[slot] != 0 && seen->words[slot] != distance)
		slot = slot + 1 < seen->nwords ? slot + 1 : 0;
	is_new = seen->words[slot] == 0;
	seen->words[slot] = distance;
	return is_new;
}

/*
 * The number of new values, which go to "into" unless it is NULL; -1 on
 * failure.
 */
static DF_ALWAYS_INLINE int64_t
mark_all(Seen seen, bool is_bitmap, const DfValueList *list, DfValueList *into,
		 DfArena *arena)
{
	const uint64_t lowest = (uint64_t) list->lowest;

	memset(seen.words, 0, seen.nwords * sizeof(uint64_t));
	for (const DfValueChunk *chunk = list->newest; chunk != NULL;
		 chunk = chunk->older)
	{
		const int64_t *values = chunk->values;

		/* Only values that were chosen to collide could fill a table. */
		if (!is_bitmap && (size_t) seen.count + chunk->count >= seen.nwords)
			return -1;
		for (uint32_t i = 0, count = chunk->count; i < count; i++)
		{
			uint64_t distance = (uint64_t) values[i] - lowest;
			uint64_t later =
				(uint64_t) values[DF_MIN(i + PREFETCH_DISTANCE, count - 1)] -
				lowest;
			bool is_new;

			if (!is_bitmap)
				__builtin_prefetch(
					&seen.words[slot_of(&seen, df_hash_integer(later, 0))]);
			is_new = is_bitmap ? mark_in_bitmap(&seen, distance) :
								 mark_in_table(&seen, distance);
			seen.count += is_new;
			if (into != NULL && is_new &&
				!df_value_list_add(into, values[i], true, arena))
				return -1;
		}
	}
	return seen.count;
}

static DF_ALWAYS_INLINE DfStatus
find_distinct(const DfValueList *list, int64_t *count, DfValueList *into,
			  DfArena *arena, DfError *err)
{
	uint64_t span = (uint64_t) list->highest - (uint64_t) list->lowest;
	size_t most = df_memory_limit() / MAX_SHARE_OF_MEMORY / sizeof(uint64_t);
	Seen seen = {.nwords = 2 * (size_t) list->count};
	uint64_t room[STACK_WORDS];
	int64_t found = 0;
	bool is_bitmap;

	for (; seen.nwords > most; seen.nwords /= 2)
		seen.part_mask = 2 * seen.part_mask + 1;
	if ((is_bitmap = span / 64 < seen.nwords))
		seen = (Seen){.nwords = span / 64 + 1};
	seen.words = seen.nwords <= STACK_WORDS ?
					 room :
					 df_alloc(seen.nwords * sizeof(uint64_t));
	if (seen.words == NULL)
		return df_no_memory(err);

	for (*count = 0; seen.part <= seen.part_mask && found >= 0; seen.part++)
	{
		found = is_bitmap ? mark_all(seen, true, list, into, arena) :
							mark_all(seen, false, list, into, arena);
		*count += found;
	}
	if (seen.words != room)
		df_free(seen.words);
	return found >= 0 ? DF_OK : df_no_memory(err);
}

DfStatus
df_count_distinct(const DfValueList *list, int64_t *count, DfError *err)
{
	return find_distinct(list, count, NULL, NULL, err);
}

DfStatus
df_merge_distinct(DfValueList *into, const DfValueList *from, DfArena *arena,
				  DfError *err)
{
	int64_t count;

	return find_distinct(from, &count, into, arena, err);
}
