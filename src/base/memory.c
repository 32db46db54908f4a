/*-------------------------------------------------------------------------
 *
 * memory.c
 *	  The core's one allocator, which counts what it hands out.
 *
 * Large blocks are mapped directly and kept for reuse.  Faulting in fresh
 * pages costs as much as parsing them, and malloc's per-thread heaps would
 * hold on to freed blocks that no limit of ours could see.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Sanitizers see only what comes from malloc. */
#ifdef DF_SANITIZE
#define MIN_MAPPED_SIZE SIZE_MAX
#else
#define MIN_MAPPED_SIZE (128 * DF_KB)
#endif

#define MAPPING_GRAIN (16 * DF_KB)
#define HUGE_PAGE_SIZE (2 * DF_MB)
#define MAX_SIZE (SIZE_MAX / 2)
#define KEPT_WHEN_IDLE (8 * DF_MB)

typedef struct Block
{
	size_t size;		/* including this header */
	struct Block *next; /* while it is a spare */
	alignas(max_align_t) char data[];
} Block;

static atomic_size_t used_bytes;
static atomic_size_t limit_bytes = 256 * DF_MB;

static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;
static Block *spares; /* most recently freed first: likeliest to be in cache */

/* Unmap the oldest spares, so that at most "keep" bytes of them remain. */
static void
drop_spares(size_t keep)
{
	Block **link = &spares;
	Block *doomed;

	pthread_mutex_lock(&spares_lock);
	for (; *link != NULL && (*link)->size <= keep; link = &(*link)->next)
		keep -= (*link)->size;
	doomed = *link;
	*link = NULL;
	pthread_mutex_unlock(&spares_lock);

	while (doomed != NULL)
	{
		Block *next = doomed->next;

		munmap(doomed, doomed->size);
		doomed = next;
	}
}

static Block *
take_spare(size_t size)
{
	Block **link = &spares;
	Block *block;

	pthread_mutex_lock(&spares_lock);
	while (*link != NULL &&
		   ((*link)->size < size || (*link)->size > size + size / 2))
		link = &(*link)->next;
	block = *link;
	if (block != NULL)
		*link = block->next;
	pthread_mutex_unlock(&spares_lock);
	return block;
}

static Block *
map_block(size_t size)
{
	Block *block = take_spare(size);
	size_t needed;
	size_t limit = df_memory_limit();

	if (block != NULL)
		return block;

	size = (size + MAPPING_GRAIN - 1) & ~(MAPPING_GRAIN - 1);
	needed = df_memory_used() + size;
	drop_spares(needed < limit ? (limit - needed) / 4 * 3 : 0);

	block = mmap(NULL, size, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (block == MAP_FAILED)
		return NULL;
#ifdef MADV_HUGEPAGE
	if (size >= HUGE_PAGE_SIZE)
		(void) madvise(block, size, MADV_HUGEPAGE);
#endif
	block->size = size;
	return block;
}

void *
df_alloc(size_t size)
{
	Block *block;

	if (size > MAX_SIZE)
		return NULL;
	size += sizeof(Block);

	if (size >= MIN_MAPPED_SIZE)
		block = map_block(size);
	else if ((block = malloc(size)) != NULL)
		block->size = size;
	if (block == NULL)
		return NULL;

	atomic_fetch_add_explicit(&used_bytes, block->size, memory_order_relaxed);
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

	if (block->size < MIN_MAPPED_SIZE)
	{
		free(block);
		return;
	}
	pthread_mutex_lock(&spares_lock);
	block->next = spares;
	spares = block;
	pthread_mutex_unlock(&spares_lock);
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

void
df_memory_trim(void)
{
	drop_spares(KEPT_WHEN_IDLE);
}
