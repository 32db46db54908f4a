/*-------------------------------------------------------------------------
 *
 * memory.h
 *	  The core's one allocator, which counts what it hands out.
 *
 * Any thread may call it.  The limit is not enforced here, where the only
 * answer would be to fail: pipelines compare it with the count before they
 * start more work.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_MEMORY_H
#define DF_BASE_MEMORY_H

#include "base/common.h"

/* These return NULL on failure; df_realloc then leaves the old block alone. */
extern void *df_alloc(size_t size);
extern void *df_alloc_zero(size_t size);
extern void *df_realloc(void *pointer, size_t size);
extern void df_free(void *pointer);

/* The same in the form that compression libraries take. */
extern void *df_library_alloc(void *opaque, size_t size);
extern void df_library_free(void *opaque, void *pointer);

extern size_t df_memory_used(void);
extern size_t df_memory_limit(void);
extern void df_memory_set_limit(size_t limit);

/* Whether so many more bytes would leave some of the limit for surprises. */
extern bool df_memory_allows(size_t bytes);

#endif
