/*-------------------------------------------------------------------------
 *
 * connect.h
 *	  Open the store behind a table, if the user may.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_CONNECT_H
#define DF_PG_CONNECT_H

#include "pg/table.h"

/*
 * Starts the session's threads if need be.  The store is closed, and its counts
 * are added to the table's statistics, when the current memory context is
 * reset.
 */
extern DfStore *df_connect(const DfTable *table, Oid userid);

/* The same, for a user who wants to upload or remove objects. */
extern DfStore *df_connect_to_write(const DfTable *table, Oid userid);

#endif
