/*-------------------------------------------------------------------------
 *
 * parser_memory.h
 *	  Run yajl on the core's allocator.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_JSON_PARSER_MEMORY_H
#define DF_FORMAT_JSON_PARSER_MEMORY_H

#include <setjmp.h>
#include <yajl/yajl_parse.h>

#include "base/arena.h"

/* yajl does not check its allocations, so a failed one jumps to "failure". */
typedef struct DfParserMemory
{
	DfArena arena;
	jmp_buf failure;
} DfParserMemory;

/* The parser goes when the arena is freed. */
extern yajl_handle df_parser_create(DfParserMemory *memory,
									const yajl_callbacks *callbacks,
									void *argument);

#endif
