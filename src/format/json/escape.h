/*-------------------------------------------------------------------------
 *
 * escape.h
 *	  The escapes in JSON strings.
 *
 * These functions take what lies between the quotes, and are safe on any bytes.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_JSON_ESCAPE_H
#define DF_FORMAT_JSON_ESCAPE_H

#include "base/common.h"

/*
 * Read the escape whose backslash starts "text", and return its length, or 0 if
 * it is malformed or cut off.  A surrogate pair counts as one escape.
 */
extern size_t df_json_read_escape(DfString text, int32_t *code);

/* PostgreSQL's text has no room for NUL or half of a surrogate pair. */
static inline bool
df_json_code_is_storable(int32_t code)
{
	return code != 0 && (code < 0xD800 || code > 0xDFFF);
}

/* If not, *escape is the first one to blame. */
extern bool df_json_is_storable(DfString escaped, DfString *escape);

/*
 * Write the string itself, which is never longer, and return its length.  It is
 * valid text only if it is storable.  It may be written over the escaped one.
 */
extern size_t df_json_unescape(DfString escaped, char *out);

extern bool df_json_string_equal(DfString escaped, DfString plain);

#endif
