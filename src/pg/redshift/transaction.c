/*-------------------------------------------------------------------------
 *
 * transaction.c
 *	  One remote transaction for each local one and user mapping.
 *
 * Connections are kept for the session, and are made anew between transactions
 * if their options have changed or their peer has gone.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "lib/ilist.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "pg/redshift/transaction.h"

typedef struct Session
{
	DfRemote remote;
	slist_node link;
	Oid mapping;
	uint32 server_hash;
	uint32 mapping_hash;
	bool is_stale; /* its options have changed, or it is not fully set up */

	bool in_transaction;
	bool has_read;
	int write_level; /* the deepest open subtransaction to have written, or 0 */
	bool is_doomed;
} Session;

bool (*df_remote_write_hook)(DfRemote *remote, const DfRedshiftTable *table,
							 bool locks);

static slist_head sessions = SLIST_STATIC_INIT(sessions);

void
df_remote_check_intact(DfRemote *remote)
{
	if (((Session *) remote)->is_doomed)
		ereport(ERROR, errcode(ERRCODE_TRANSACTION_ROLLBACK),
				errmsg("cannot continue after a write to server \"%s\" was "
					   "rolled back",
					   NameStr(remote->server_name)),
				errdetail("Redshift has no savepoints, so all that this "
						  "transaction wrote there has been undone."),
				errhint("Roll back the whole transaction."));
}

/* If it was not committed, it is rolled back. */
static void
end_transaction(Session *session)
{
	if (session->is_stale)
		df_remote_disconnect(&session->remote);
	else if (session->in_transaction)
		df_remote_roll_back(&session->remote);
	session->in_transaction = false;
	session->has_read = false;
	session->write_level = 0;
}

static void
warn_of_doubt(void *server_name)
{
	errcontext("waiting for COMMIT on server \"%s\", whose outcome is unknown",
			   (char *) server_name);
}

static void
commit(Session *session)
{
	DfRemote *remote = &session->remote;
	ErrorContextCallback callback = {.previous = error_context_stack,
									 .callback = warn_of_doubt,
									 .arg = NameStr(remote->server_name)};
	bool committed;

	error_context_stack = &callback;
	committed = df_remote_try(remote, "COMMIT");
	error_context_stack = callback.previous;

	if (!committed && PQstatus(remote->conn) != CONNECTION_OK)
		ereport(ERROR, errcode(ERRCODE_TRANSACTION_RESOLUTION_UNKNOWN),
				errmsg("outcome of the commit on server \"%s\" is unknown",
					   NameStr(remote->server_name)),
				errdetail("The connection was lost before the reply came.  The "
						  "server has either all of this transaction's changes "
						  "or none."),
				errhint("Look there before you retry, or load with "
						"dynframe.run_job(), which does."));
	if (!committed)
		ThrowErrorData(df_remote_error(remote));

	session->in_transaction = false;
	remote->has_cursor = false;
	remote->reader = NULL;
}

/* Find what can be found before any server has committed. */
static void
check_can_commit(Session *session, XactEvent event)
{
	DfRemote *remote = &session->remote;

	df_remote_check_intact(remote);
	if (session->write_level == 0)
		return;
	if (event == XACT_EVENT_PRE_PREPARE)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot PREPARE a transaction that has written to "
					   "server \"%s\"",
					   NameStr(remote->server_name)));
	if (!df_remote_is_alive(remote))
		ThrowErrorData(df_remote_error(remote));
}

static void
at_transaction_event(XactEvent event, void *argument)
{
	bool is_ending = event == XACT_EVENT_PRE_COMMIT ||
					 event == XACT_EVENT_PARALLEL_PRE_COMMIT ||
					 event == XACT_EVENT_PRE_PREPARE;
	slist_iter iter;

	slist_foreach(iter, &sessions)
	{
		Session *session = slist_container(Session, link, iter.cur);

		if (is_ending)
			check_can_commit(session, event);
		else
		{
			end_transaction(session);
			session->is_doomed = false;
		}
	}

	slist_foreach(iter, &sessions)
	{
		Session *session = slist_container(Session, link, iter.cur);

		if (is_ending && session->write_level > 0)
			commit(session);
	}
}

/* A COPY that is waiting for more rows has come to no harm. */
static bool
is_sound(const DfRemote *remote)
{
	return PQstatus(remote->conn) == CONNECTION_OK &&
		   (remote->copy != NULL ||
			(!remote->is_busy &&
			 PQtransactionStatus(remote->conn) == PQTRANS_INTRANS));
}

static void
at_subtransaction_event(SubXactEvent event, SubTransactionId subid,
						SubTransactionId parent, void *argument)
{
	int level = GetCurrentTransactionNestLevel();
	slist_iter iter;

	slist_foreach(iter, &sessions)
	{
		Session *session = slist_container(Session, link, iter.cur);

		if (event == SUBXACT_EVENT_COMMIT_SUB)
			session->write_level = Min(session->write_level, level - 1);
		else if (event == SUBXACT_EVENT_ABORT_SUB &&
				 (session->write_level >= level || !is_sound(&session->remote)))
		{
			session->is_doomed |= session->write_level > 0;
			end_transaction(session);
		}
	}
}

static void
at_invalidation(Datum argument, int cache, uint32 hash)
{
	slist_iter iter;

	slist_foreach(iter, &sessions)
	{
		Session *session = slist_container(Session, link, iter.cur);

		if (hash == 0 ||
			hash == (cache == FOREIGNSERVEROID ? session->server_hash :
												 session->mapping_hash))
			session->is_stale = true;
	}
}

static Session *
find_session(const UserMapping *mapping)
{
	slist_iter iter;
	Session *session;

	slist_foreach(iter, &sessions)
	{
		session = slist_container(Session, link, iter.cur);
		if (session->mapping == mapping->umid)
			return session;
	}

	session = MemoryContextAllocZero(TopMemoryContext, sizeof(Session));
	session->mapping = mapping->umid;
	session->server_hash = GetSysCacheHashValue1(
		FOREIGNSERVEROID, ObjectIdGetDatum(mapping->serverid));
	session->mapping_hash =
		GetSysCacheHashValue1(USERMAPPINGOID, ObjectIdGetDatum(mapping->umid));

	if (slist_is_empty(&sessions))
	{
		RegisterXactCallback(at_transaction_event, NULL);
		RegisterSubXactCallback(at_subtransaction_event, NULL);
		CacheRegisterSyscacheCallback(FOREIGNSERVEROID, at_invalidation, 0);
		CacheRegisterSyscacheCallback(USERMAPPINGOID, at_invalidation, 0);
	}
	slist_push_head(&sessions, &session->link);
	return session;
}

/* Redshift's isolation is a property of its database. */
static const char *
begin_command(const DfRemote *remote)
{
	if (remote->is_redshift)
		return "BEGIN";
	if (IsolationIsSerializable())
		return "BEGIN ISOLATION LEVEL SERIALIZABLE";
	return IsolationUsesXactSnapshot() ?
			   "BEGIN ISOLATION LEVEL REPEATABLE READ" :
			   "BEGIN ISOLATION LEVEL READ COMMITTED";
}

DfRemote *
df_remote_join(const ForeignServer *server, Oid userid)
{
	UserMapping *mapping = GetUserMapping(userid, server->serverid);
	Session *session = find_session(mapping);
	DfRemote *remote = &session->remote;

	df_remote_check_intact(remote);
	if (session->is_stale && !session->in_transaction)
		df_remote_disconnect(remote);

	/* A mapping for PUBLIC serves superusers and others alike. */
	if (remote->conn != NULL)
		df_remote_check_password(remote, mapping, userid);
	if (session->in_transaction)
		return remote;

	session->in_transaction = true;
	if (remote->conn != NULL && df_remote_try(remote, begin_command(remote)))
		return remote;

	df_remote_disconnect(remote);
	session->is_stale = true;
	df_remote_connect(remote, server, mapping, userid);
	session->is_stale = false;
	df_remote_run(remote, begin_command(remote));
	return remote;
}

DfRemote *
df_remote_join_to_write(const DfRedshiftTable *table, Oid userid, bool locks)
{
	DfRemote *remote = df_remote_join(table->server, userid);

	if (df_remote_write_hook != NULL &&
		!df_remote_write_hook(remote, table, locks))
		return NULL;
	return remote;
}

void
df_remote_note_read(DfRemote *remote)
{
	((Session *) remote)->has_read = true;
}

void
df_remote_note_write(DfRemote *remote)
{
	df_remote_check_intact(remote);
	((Session *) remote)->write_level = GetCurrentTransactionNestLevel();
}

void
df_remote_lock(DfRemote *remote, const char *table)
{
	const Session *session = (Session *) remote;

	if (!session->has_read && session->write_level == 0)
	{
		df_remote_roll_back(remote);
		df_remote_run(remote, begin_command(remote));
	}

	/* Redshift has one mode, which keeps readers out too. */
	df_remote_run(
		remote,
		psprintf("LOCK TABLE %s%s", table,
				 remote->is_redshift ? "" : " IN SHARE ROW EXCLUSIVE MODE"));
	df_remote_note_read(remote);
}
