/*-------------------------------------------------------------------------
 *
 * new_rows.h
 *	  The temporary table through which a command sees its batch.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_JOBS_NEW_ROWS_H
#define DF_PG_JOBS_NEW_ROWS_H

#include "pg/jobs/feed.h"

/* With the columns and options of a dynframe table, but not yet frozen. */
extern Oid df_create_new_rows_like(Relation source);

/* With the source's columns, over the rows of its feed. */
extern void df_create_new_rows_of(Relation source, DfFeed *rows);

extern bool df_new_rows_exists(void);
extern void df_drop_new_rows(void);

/* After an error, whose rollback drops it. */
extern void df_forget_new_rows(void);

#endif
