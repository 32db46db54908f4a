/*-------------------------------------------------------------------------
 *
 * buffer.h
 *	  A growable run of bytes, which also serves as a growable array.
 *
 * A zeroed DfBuffer is empty and ready.  A failed allocation is remembered and
 * makes later appends do nothing, so a series of them needs one check, at the
 * end.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_BUFFER_H
#define DF_BASE_BUFFER_H

#include "base/error.h"

typedef struct DfBuffer
{
	char *data;
	size_t len;
	size_t capacity; /* DF_PADDING more bytes follow */
	bool failed;
} DfBuffer;

/* A buffer of structs or numbers, seen as an array. */
#define DF_ITEMS(buffer, type) ((type *) (buffer)->data)
#define DF_COUNT(buffer, type) ((buffer)->len / sizeof(type))

extern bool df_buffer_grow(DfBuffer *buffer, size_t extra);
extern void df_buffer_printf(DfBuffer *buffer, const char *format, ...)
	DF_PRINTF(2, 3);

/* The contents with a NUL after them, or NULL if an allocation has failed. */
extern const char *df_buffer_cstring(DfBuffer *buffer);

/* Release the memory, leaving the buffer empty and ready. */
extern void df_buffer_free(DfBuffer *buffer);

/* Make room for "extra" bytes after the contents. */
static inline bool
df_buffer_reserve(DfBuffer *buffer, size_t extra)
{
	return DF_LIKELY(extra < buffer->capacity - buffer->len) ||
		   df_buffer_grow(buffer, extra);
}

static inline void
df_buffer_append(DfBuffer *buffer, const void *data, size_t len)
{
	if (len > 0 && df_buffer_reserve(buffer, len))
	{
		memcpy(buffer->data + buffer->len, data, len);
		buffer->len += len;
	}
}

static inline void
df_buffer_append_char(DfBuffer *buffer, char c)
{
	df_buffer_append(buffer, &c, 1);
}

static inline void
df_buffer_append_string(DfBuffer *buffer, DfString string)
{
	df_buffer_append(buffer, string.data, string.len);
}

static inline DfString
df_buffer_string(const DfBuffer *buffer)
{
	return (DfString){buffer->data, buffer->len};
}

static inline DfStatus
df_buffer_check(const DfBuffer *buffer, DfError *err)
{
	return buffer->failed ? df_no_memory(err) : DF_OK;
}

#endif
