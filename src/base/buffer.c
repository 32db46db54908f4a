/*-------------------------------------------------------------------------
 *
 * buffer.c
 *	  A growable run of bytes.
 *
 *-------------------------------------------------------------------------
 */
#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

#define MIN_CAPACITY ((size_t) 64)

bool
df_buffer_grow(DfBuffer *buffer, size_t extra)
{
	size_t capacity = DF_MAX(buffer->capacity * 2, MIN_CAPACITY);
	char *data = NULL;

	if (!buffer->failed && extra < SIZE_MAX / 4)
	{
		capacity = DF_MAX(capacity, buffer->len + extra + 1);
		data = df_realloc(buffer->data, capacity + DF_PADDING);
	}
	if (data == NULL)
	{
		/* With no room left, every later append comes here and fails too. */
		buffer->capacity = buffer->len;
		buffer->failed = true;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void
df_buffer_printf(DfBuffer *buffer, const char *format, ...)
{
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(NULL, 0, format, args);
	va_end(args);
	if (!df_buffer_reserve(buffer, (size_t) len))
		return;

	va_start(args, format);
	(void) vsnprintf(buffer->data + buffer->len, (size_t) len + 1, format,
					 args);
	va_end(args);
	buffer->len += (size_t) len;
}

const char *
df_buffer_cstring(DfBuffer *buffer)
{
	if (buffer->failed || !df_buffer_reserve(buffer, 0))
		return NULL;
	buffer->data[buffer->len] = '\0';
	return buffer->data;
}

void
df_buffer_free(DfBuffer *buffer)
{
	df_free(buffer->data);
	*buffer = (DfBuffer){0};
}
