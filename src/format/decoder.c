/*-------------------------------------------------------------------------
 *
 * decoder.c
 *	  What the decoders of all formats share.
 *
 *-------------------------------------------------------------------------
 */
#include "format/decoder.h"

#include <stdarg.h>
#include <stdio.h>

DfStatus
df_add_bad_record(DfRecords *records, int row, DfStatus status,
				  const char *hint, DfError *err, const char *format, ...)
{
	DfBadRecord bad = {.row = row, .status = status, .hint = hint};
	char message[sizeof(err->message)];
	va_list args;

	va_start(args, format);
	(void) vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	bad.message = df_arena_copy(&records->arena, df_string(message));
	if (bad.message == NULL)
		return df_no_memory(err);
	df_buffer_append(&records->bad, &bad, sizeof(bad));
	return df_buffer_check(&records->bad, err);
}
