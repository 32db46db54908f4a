/*-------------------------------------------------------------------------
 *
 * arena.h
 *	  Allocations that never move and are freed together.
 *
 * A zeroed DfArena is empty and ready.  Allocations are aligned to eight
 * bytes, followed by DF_PADDING readable bytes, and NULL on failure.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_ARENA_H
#define DF_BASE_ARENA_H

#include "base/common.h"

typedef struct DfArena
{
	struct DfArenaBlock *blocks; /* newest first */
	char *next;
	size_t room;
	size_t size; /* of all blocks */
} DfArena;

/* Make sure that the next "size" bytes come from one block. */
extern bool df_arena_reserve(DfArena *arena, size_t size);

extern void *df_arena_alloc_zero(DfArena *arena, size_t size);

/* A copy with a NUL after it. */
extern char *df_arena_copy(DfArena *arena, DfString string);

/* Replace a string, unless it is NULL, by such a copy.  False on failure. */
static inline bool
df_arena_own(DfArena *arena, const char **string)
{
	return *string == NULL ||
		   (*string = df_arena_copy(arena, df_string(*string))) != NULL;
}

/* Forget all allocations, but keep a block for the next ones. */
extern void df_arena_reset(DfArena *arena);

/* Release the memory, leaving the arena empty and ready. */
extern void df_arena_free(DfArena *arena);

static inline void *
df_arena_alloc(DfArena *arena, size_t size)
{
	char *pointer;

	if (DF_UNLIKELY(size >= arena->room) && !df_arena_reserve(arena, size))
		return NULL;

	/* "room" is a multiple of eight, so this still fits. */
	size = (size + 7) & ~(size_t) 7;
	pointer = arena->next;
	arena->next += size;
	arena->room -= size;
	return pointer;
}

#endif
