/*-------------------------------------------------------------------------
 *
 * call.h
 *	  What the transforms share in handling their arguments.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TRANSFORMS_CALL_H
#define DF_PG_TRANSFORMS_CALL_H

#include "fmgr.h"

#include "base/common.h"
#include "pg/compat.h"
#include "pg/types/input.h"

/*
 * What "compile" makes of "count" arguments from "first", which have variable
 * length.  It runs again only when they change, in a context that lasts until
 * then, and must copy what it keeps of them.
 */
extern void *df_compiled(FunctionCallInfo fcinfo, int first, int count,
						 void *(*compile)(FunctionCallInfo fcinfo));

/* Whether the argument on_error asks for nulls. */
extern bool df_null_on_error(const text *on_error);

/* Raise a failure of conversion.  "path" is where the value was, or NULL. */
extern void df_raise_failure(const DfInputFailure *failure, const char *path)
	__attribute__((noreturn));

/* As much of a value as belongs in a message. */
extern char *df_shown_text(DfString text);

/* Convert text in the server's encoding, as a table in this zone would. */
extern bool df_input_text(DfInput *input, DfString text, pg_tz *zone,
						  Datum *datum, DfInputFailure *failure);

static inline DfString
df_text_string(const text *value)
{
	return (DfString){VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

#endif
