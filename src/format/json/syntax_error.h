/*-------------------------------------------------------------------------
 *
 * syntax_error.h
 *	  Say what is wrong with malformed JSON.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_JSON_SYNTAX_ERROR_H
#define DF_FORMAT_JSON_SYNTAX_ERROR_H

#include "format/json/tape.h"

typedef struct DfJsonSyntaxError
{
	DfJsonFault fault;
	DfString text; /* starts as df_json_scan requires, given "enclosing" */
	DfJsonNesting enclosing;
	size_t offset; /* of the bad token; the text's length if it ends too soon */
	bool before_comma; /* the text is followed by one, not by nothing */
} DfJsonSyntaxError;

/* Fill in "err", but for its line, and return its status. */
extern DfStatus df_json_report(const DfJsonSyntaxError *error, DfError *err);

#endif
