/*-------------------------------------------------------------------------
 *
 * text_chunk.c
 *	  Line numbers and invalid bytes in a chunk of text.
 *
 *-------------------------------------------------------------------------
 */
#include "format/text_chunk.h"

#include "base/text.h"

#define INVALID_BYTE_MESSAGE "invalid byte 0x%02x in UTF-8 text"

void
df_cursor_validate_from(DfChunkCursor *cursor, const char *start)
{
	const char *end = cursor->chunk.text.data + cursor->chunk.text.len;

	cursor->invalid =
		start + df_valid_text_length((DfString){start, (size_t) (end - start)});
}

void
df_cursor_begin(DfChunkCursor *cursor, const DfChunk *chunk, bool cr_ends_line)
{
	cursor->chunk = *chunk;
	cursor->cr_ends_line = cr_ends_line;
	cursor->counted = chunk->text.data;
	cursor->line = chunk->first_line;
	df_cursor_validate_from(cursor, chunk->text.data);
}

/* The line ends from "start" up to "end". */
static int64_t
count_line_ends(const DfChunkCursor *cursor, const char *start, const char *end)
{
	const char *last = cursor->chunk.text.data + cursor->chunk.text.len - 1;
	size_t count =
		df_count_byte((DfString){start, (size_t) (end - start)}, '\n');

	while (cursor->cr_ends_line &&
		   (start = memchr(start, '\r', (size_t) (end - start))) != NULL)
	{
		count += start == last || start[1] != '\n';
		start++;
	}
	return (int64_t) count;
}

int64_t
df_cursor_line(DfChunkCursor *cursor, const char *position)
{
	if (position >= cursor->counted)
		cursor->line += count_line_ends(cursor, cursor->counted, position);
	else
		cursor->line -= count_line_ends(cursor, position, cursor->counted);
	cursor->counted = position;
	return cursor->line;
}

DfStatus
df_cursor_reject_invalid(DfChunkCursor *cursor, const char *end,
						 DfRecords *records, int row, DfError *err)
{
	unsigned char byte = (unsigned char) *cursor->invalid;

	df_cursor_validate_from(cursor, end);
	return df_add_bad_record(records, row, DF_BAD_ENCODING, DF_ENCODING_HINT,
							 err, INVALID_BYTE_MESSAGE, byte);
}

DfStatus
df_require_valid_text(DfString text, DfError *err)
{
	size_t valid = df_valid_text_length(text);

	if (valid == text.len)
		return DF_OK;
	df_error_set(err, DF_BAD_ENCODING, INVALID_BYTE_MESSAGE,
				 (unsigned char) text.data[valid]);
	df_error_hint(err, DF_ENCODING_HINT);
	return DF_BAD_ENCODING;
}
