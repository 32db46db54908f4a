/*-------------------------------------------------------------------------
 *
 * input.h
 *	  Convert what the core has left as text, by the type's input function.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TYPES_INPUT_H
#define DF_PG_TYPES_INPUT_H

#include "pgtime.h"

#include "batch/vector.h"

typedef struct DfInput DfInput;

/* Why a value was refused, in words for the user. */
typedef struct DfInputFailure
{
	int sqlerrcode;
	char *message; /* names the value, but not the column */
	char *detail;  /* or NULL */
	char *hint;	   /* or NULL */
} DfInputFailure;

/* "type" is the column's in the core, for its spelling; it must stay alive. */
extern DfInput *df_input_create(Oid typid, int32 typmod, const DfType *type);

/*
 * Calls of df_input() go between these two, which put aside the session's
 * settings so that none of them changes a value.  An error undoes them too.
 */
extern int df_input_begin(pg_tz *timezone);
extern void df_input_end(int token);

/*
 * Convert unconverted text, or for a domain a DF_NULL.  A bad value gives
 * false and fills in *failure; any other trouble is raised.
 */
extern bool df_input(DfInput *input, DfScalar scalar, Datum *datum,
					 bool *isnull, DfInputFailure *failure);

#endif
