/*-------------------------------------------------------------------------
 *
 * error.c
 *	  Fill in a DfError.
 *
 *-------------------------------------------------------------------------
 */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#define FORMAT_INTO(array, format) \
	do \
	{ \
		va_list args; \
		va_start(args, format); \
		(void) vsnprintf(array, sizeof(array), format, args); \
		va_end(args); \
	} while (0)

void
df_error_set(DfError *err, DfStatus status, const char *format, ...)
{
	err->status = status;
	err->line = 0;
	err->detail[0] = '\0';
	err->hint[0] = '\0';
	FORMAT_INTO(err->message, format);
}

void
df_error_detail(DfError *err, const char *format, ...)
{
	FORMAT_INTO(err->detail, format);
}

void
df_error_hint(DfError *err, const char *format, ...)
{
	FORMAT_INTO(err->hint, format);
}
