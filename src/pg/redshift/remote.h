/*-------------------------------------------------------------------------
 *
 * remote.h
 *	  A connection to a warehouse: Redshift, or plain PostgreSQL.
 *
 * Every wait takes interrupts.  Commands are in the server's encoding, and the
 * wire is UTF-8.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_REMOTE_H
#define DF_PG_REDSHIFT_REMOTE_H

#include "foreign/foreign.h"
#include "libpq-fe.h"

/* Something that has begun on a connection, and can be made to end. */
typedef struct DfTenant
{
	void (*evict)(struct DfTenant *tenant);
} DfTenant;

typedef struct DfRemote
{
	PGconn *conn; /* NULL if not connected */
	NameData server_name;
	bool is_redshift;
	bool folds_names; /* to lower case, even between quotes */

	PGresult *result; /* of the last command */
	bool is_busy;	  /* a command's end has not been seen */
	bool is_rolling_back;

	DfTenant *copy; /* has the connection in COPY FROM STDIN */

	/* Redshift allows a session one cursor.  It may outlive its reader. */
	bool has_cursor;
	DfTenant *reader;
} DfRemote;

extern void df_remote_connect(DfRemote *remote, const ForeignServer *server,
							  const UserMapping *mapping, Oid userid);

/* Refuse a user who may not use a connection that was made in this way. */
extern void df_remote_check_password(const DfRemote *remote,
									 const UserMapping *mapping, Oid userid);

/* These two neither raise an error nor wait for a reply. */
extern void df_remote_disconnect(DfRemote *remote);
extern void df_remote_roll_back(DfRemote *remote);

/* Whether the peer is there, as far as can be told without asking it. */
extern bool df_remote_is_alive(DfRemote *remote);

/*
 * Run a command and raise its error.  The result belongs to the connection, and
 * lasts until its next command.
 */
extern PGresult *df_remote_run(DfRemote *remote, const char *sql);

/* The same, but false if it fails.  The result is in remote->result. */
extern bool df_remote_try(DfRemote *remote, const char *sql);

/* Why the last command failed, ready for ThrowErrorData(). */
extern ErrorData *df_remote_error(const DfRemote *remote);

/* A value of the last result; empty if it is null or absent. */
extern char *df_remote_text(const DfRemote *remote, int row, int column);

/* How many rows the last command changed. */
extern uint64 df_remote_row_count(const DfRemote *remote);

/* Send data after a COPY FROM STDIN; end it, and see that it has succeeded. */
extern void df_remote_put_data(DfRemote *remote, const char *data, int len);
extern void df_remote_end_data(DfRemote *remote);

#endif
