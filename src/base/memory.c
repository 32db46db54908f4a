/*-------------------------------------------------------------------------
 *
 * memory.c
 *	  The core's one allocator, which counts what it hands out.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/slabs.h"

/* Sanitizers see only what comes from malloc. */
#ifdef DF_SANITIZE
#define MIN_CARVED_SIZE SIZE_MAX
#else
#define MIN_CARVED_SIZE (2 * DF_SLAB_UNIT)
#endif

#define MAX_SIZE (SIZE_MAX / 2)

typedef struct Block
{
	size_t size;  /* including this header */
	DfSlab *slab; /* NULL if it is malloc's */
	alignas(max_align_t) char data[];
} Block;

static atomic_size_t used_bytes;
static atomic_size_t limit_bytes = 256 * DF_MB;

void *
df_alloc(size_t size)
{
	DfSlab *slab = NULL;
	Block *block;

	if (size > MAX_SIZE)
		return NULL;
	size += sizeof(Block);

	if (size < MIN_CARVED_SIZE)
		block = malloc(size);
	else
	{
		size = (size + DF_SLAB_UNIT - 1) & ~(DF_SLAB_UNIT - 1);
		block = df_slabs_take(size, df_memory_limit(), &slab);
	}
	if (block == NULL)
		return NULL;

	block->size = size;
	block->slab = slab;
	atomic_fetch_add_explicit(&used_bytes, size, memory_order_relaxed);
	return block->data;
}

void *
df_alloc_zero(size_t size)
{
	void *pointer = df_alloc(size);

	return pointer != NULL ? memset(pointer, 0, size) : NULL;
}

void *
df_realloc(void *pointer, size_t size)
{
	size_t old_size;
	void *moved;

	if (pointer == NULL)
		return df_alloc(size);

	old_size = DF_CONTAINER_OF(Block, data, pointer)->size - sizeof(Block);
	if (size <= old_size)
		return pointer;

	moved = df_alloc(size);
	if (moved != NULL)
	{
		memcpy(moved, pointer, old_size);
		df_free(pointer);
	}
	return moved;
}

void
df_free(void *pointer)
{
	Block *block;

	if (pointer == NULL)
		return;
	block = DF_CONTAINER_OF(Block, data, pointer);
	atomic_fetch_sub_explicit(&used_bytes, block->size, memory_order_relaxed);

	if (block->slab != NULL)
		df_slabs_give_back(block->slab, block, block->size);
	else
		free(block);
}

void *
df_library_alloc(void *opaque, size_t size)
{
	return df_alloc(size);
}

void
df_library_free(void *opaque, void *pointer)
{
	df_free(pointer);
}

size_t
df_memory_used(void)
{
	return atomic_load_explicit(&used_bytes, memory_order_relaxed);
}

size_t
df_memory_limit(void)
{
	return atomic_load_explicit(&limit_bytes, memory_order_relaxed);
}

void
df_memory_set_limit(size_t limit)
{
	atomic_store_explicit(&limit_bytes, limit, memory_order_relaxed);
}

bool
df_memory_allows(size_t bytes)
{
	size_t limit = df_memory_limit();

	return df_memory_used() + bytes <= limit - limit / 8;
}
