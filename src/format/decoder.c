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

void
df_select_good_records(const DfRecords *records, DfSelection *rows)
{
	const DfBadRecord *bad = DF_ITEMS(&records->bad, DfBadRecord);
	size_t nbad = DF_COUNT(&records->bad, DfBadRecord);
	size_t next_bad = 0;

	if (nbad == 0)
	{
		df_select_all(rows, records->count);
		return;
	}
	rows->count = 0;
	for (int row = 0; row < records->count; row++)
	{
		if (next_bad < nbad && bad[next_bad].row == row)
			next_bad++;
		else
			rows->rows[rows->count++] = (uint16_t) row;
	}
}
