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
 * reset.  A table that has its location from the Glue Catalog is completed.
 */
extern DfStore *df_connect(const DfTable *table, Oid userid);

/* The same, for a user who wants to upload or remove objects. */
extern DfStore *df_connect_to_write(const DfTable *table, Oid userid);

/* For requests that no store makes. */
extern void df_start_threads(void);

/*
 * Let a table's store read another location in S3, if that is allowed, and
 * return the key that the store has for it.  Both are UTF-8.
 */
extern char *df_connect_also(DfStore *store, const DfTable *table, Oid userid,
							 const char *location);

/* In the keys' own encoding, which need not be valid. */
extern char *df_key_url(const DfStore *store, DfString key);

/* The same, fit for a message. */
extern char *df_displayable_url(const DfStore *store, DfString key);

#endif
