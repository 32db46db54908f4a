/*-------------------------------------------------------------------------
 *
 * parser_memory.c
 *	  Run yajl on the core's allocator.
 *
 *-------------------------------------------------------------------------
 */
#include "format/json/parser_memory.h"

static void *
parser_realloc(void *context, void *old, size_t size)
{
	DfParserMemory *memory = context;
	size_t *block = df_arena_alloc(&memory->arena, sizeof(size_t) + size);

	if (block == NULL)
		longjmp(memory->failure, 1);
	block[0] = size;
	if (old != NULL)
		memcpy(block + 1, old, DF_MIN(size, ((size_t *) old)[-1]));
	return block + 1;
}

static void *
parser_malloc(void *context, size_t size)
{
	return parser_realloc(context, NULL, size);
}

/* The arena is freed as a whole. */
static void
parser_free(void *context, void *pointer)
{
}

yajl_handle
df_parser_create(DfParserMemory *memory, const yajl_callbacks *callbacks,
				 void *argument)
{
	yajl_alloc_funcs allocator = {parser_malloc, parser_realloc, parser_free,
								  memory};

	return yajl_alloc(callbacks, &allocator, argument);
}
