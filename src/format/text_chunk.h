/*-------------------------------------------------------------------------
 *
 * text_chunk.h
 *	  What the decoders of text formats need to know of their chunk.
 *
 * Both questions, which line a byte is on and whether a record is valid text,
 * cost almost nothing until the answer matters: lines are counted only for
 * errors, and the text is validated in bulk, up to its next invalid byte.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_TEXT_CHUNK_H
#define DF_FORMAT_TEXT_CHUNK_H

#include "format/text_format.h"

typedef struct DfChunkCursor
{
	DfChunk chunk;
	bool cr_ends_line; /* even without a line feed after it */

	const char *counted; /* a byte that is known to be on "line" */
	int64_t line;

	const char *invalid; /* the next invalid byte, or the end of the chunk */
} DfChunkCursor;

/* The hint that goes with DF_BAD_ENCODING. */
#define DF_ENCODING_HINT \
	"Set the option \"encoding\" to the object's encoding, such as \"WINDOWS-1252\" or \"UTF-16\"."

extern void df_cursor_begin(DfChunkCursor *cursor, const DfChunk *chunk,
							bool cr_ends_line);

/* The line of a byte of the chunk.  Cheap when asked in ascending order. */
extern int64_t df_cursor_line(DfChunkCursor *cursor, const char *position);

/*
 * Whether the text before "end" is UTF-8 without NULs, apart from the records
 * that were already rejected.
 */
static inline bool
df_cursor_valid_before(const DfChunkCursor *cursor, const char *end)
{
	return end <= cursor->invalid;
}

/* Disregard the invalid bytes before "start", which no record holds. */
extern void df_cursor_validate_from(DfChunkCursor *cursor, const char *start);

/*
 * Note as bad the record that ends at "end", for which the above was false,
 * and validate what follows it.
 */
extern DfStatus df_cursor_reject_invalid(DfChunkCursor *cursor, const char *end,
										 DfRecords *records, int row,
										 DfError *err);

/*
 * Fail with DF_BAD_ENCODING, without a line, unless the text is valid: for
 * what is not in any record, such as a header.
 */
extern DfStatus df_require_valid_text(DfString text, DfError *err);

#endif
