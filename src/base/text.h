/*-------------------------------------------------------------------------
 *
 * text.h
 *	  Bulk operations on UTF-8 text.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_TEXT_H
#define DF_BASE_TEXT_H

#include "base/buffer.h"

#define DF_BYTE_ORDER_MARK "\xEF\xBB\xBF"

/*
 * The length of the longest prefix that is valid UTF-8 without NUL bytes,
 * which PostgreSQL cannot store.  The text need not be padded.
 */
extern size_t df_valid_text_length(DfString text);

/* How often a byte occurs.  The text need not be padded. */
extern size_t df_count_byte(DfString text, char byte);

/* Append valid UTF-8 as a JSON string, with its quotes. */
extern void df_append_json_string(DfBuffer *buffer, DfString text);

#endif
