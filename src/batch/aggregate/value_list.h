/*-------------------------------------------------------------------------
 *
 * value_list.h
 *	  All the values of a group, for percentiles and count(DISTINCT).
 *
 * They are never sorted: a few passes over them find the one of any rank.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_VALUE_LIST_H
#define DF_BATCH_AGGREGATE_VALUE_LIST_H

#include "base/arena.h"

typedef struct DfValueChunk
{
	struct DfValueChunk *older;
	uint32_t count;
	uint32_t capacity;
	int64_t values[];
} DfValueChunk;

/* Zeroed, it is empty. */
typedef struct DfValueList
{
	int64_t count;
	DfValueChunk *newest;
	int64_t lowest; /* these two are defined if there is a chunk */
	int64_t highest;
} DfValueList;

/* These return false if there is no memory.  "from" is not empty. */
extern bool df_value_list_grow(DfValueList *list, DfArena *arena);
extern bool df_value_list_merge(DfValueList *into, const DfValueList *from,
								DfArena *arena);

/*
 * It takes room for the value even if that is not "present", to spare a branch.
 */
static inline bool
df_value_list_add(DfValueList *list, int64_t value, bool present,
				  DfArena *arena)
{
	if (DF_UNLIKELY(list->newest == NULL ||
					list->newest->count == list->newest->capacity) &&
		!df_value_list_grow(list, arena))
		return false;
	list->newest->values[list->newest->count] = value;
	list->newest->count += present;
	list->count += present;
	list->lowest = DF_MIN(list->lowest, present ? value : INT64_MAX);
	list->highest = DF_MAX(list->highest, present ? value : INT64_MIN);
	return true;
}

/*
 * The values of two ranks, counting from 0.  The second is the same or the
 * next.
 */
extern void df_value_list_select(const DfValueList *list,
								 const int64_t ranks[2], int64_t values[2]);

#endif
