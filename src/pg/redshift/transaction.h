/*-------------------------------------------------------------------------
 *
 * transaction.h
 *	  One remote transaction for each local one and user mapping.
 *
 * It commits just before the local one.  Redshift has no savepoints, so
 * rolling back past a write dooms the local transaction.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_TRANSACTION_H
#define DF_PG_REDSHIFT_TRANSACTION_H

#include "pg/redshift/options.h"
#include "pg/redshift/remote.h"

/*
 * The connection for this user, in its transaction.  The pointer stays valid
 * for the session; ask anew in each statement.
 */
extern DfRemote *df_remote_join(const ForeignServer *server, Oid userid);

/* Raise an error if a failure or a rollback has lost a write. */
extern void df_remote_check_intact(DfRemote *remote);

/* Keep the snapshot, since the user is to see rows from it. */
extern void df_remote_note_read(DfRemote *remote);

/* Call this before any change: a transaction without one is not committed. */
extern void df_remote_note_write(DfRemote *remote);

/*
 * Keep other writers out of a table, given as SQL.  If nothing has been noted
 * yet, the transaction starts afresh, so that its snapshot is taken after the
 * lock and shows what the previous holder has committed.
 */
extern void df_remote_lock(DfRemote *remote, const char *table);

/*
 * If set, this is asked before each INSERT, DELETE or TRUNCATE, and may run
 * commands of its own.  If it says no, the statement changes nothing there.
 * "locks" tells whether the statement is going to lock the table.
 */
extern bool (*df_remote_write_hook)(DfRemote *remote,
									const DfRedshiftTable *table, bool locks);

/* df_remote_join() for such a statement; NULL if the hook says no. */
extern DfRemote *df_remote_join_to_write(const DfRedshiftTable *table,
										 Oid userid, bool locks);

#endif
