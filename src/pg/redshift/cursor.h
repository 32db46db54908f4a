/*-------------------------------------------------------------------------
 *
 * cursor.h
 *	  Read the result of a remote query, a few rows at a time.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_CURSOR_H
#define DF_PG_REDSHIFT_CURSOR_H

#include "executor/tuptable.h"

#include "pg/redshift/remote.h"

typedef struct DfCursor DfCursor;

/* The cursor lives in the current memory context. */
extern DfCursor *df_cursor_open(DfRemote *remote, const char *query,
								int ncolumns);

/* A row of cstrings, valid until the next call; NULL at the end. */
extern TupleTableSlot *df_cursor_next(DfCursor *cursor);

/* After an error, this need not be called. */
extern void df_cursor_close(DfCursor *cursor);

#endif
