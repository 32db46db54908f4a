/*-------------------------------------------------------------------------
 *
 * cursor.c
 *	  Read the result of a remote query, a few rows at a time.
 *
 * A Redshift session can have only one cursor.  When a second is needed, the
 * first takes all its remaining rows into a tuplestore.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "pg/bridge.h"
#include "pg/redshift/cursor.h"
#include "pg/redshift/transaction.h"

#define CURSOR_NAME "dynframe_cursor"

/* The most that a Redshift cluster of one node allows. */
#define FETCH_ROWS 1000

struct DfCursor
{
	DfTenant tenant;
	DfRemote *remote;
	Tuplestorestate *rows;
	TupleTableSlot *slot;
	MemoryContext row_context;
	bool is_complete; /* the server has no more rows */
};

static void
store_row(DfCursor *cursor, int row)
{
	TupleDesc tupdesc = cursor->slot->tts_tupleDescriptor;
	MemoryContext old = MemoryContextSwitchTo(cursor->row_context);
	Datum *values = palloc(tupdesc->natts * sizeof(Datum));
	bool *nulls = palloc(tupdesc->natts * sizeof(bool));

	for (int i = 0; i < tupdesc->natts; i++)
	{
		nulls[i] = PQgetisnull(cursor->remote->result, row, i);
		values[i] = CStringGetDatum(df_remote_text(cursor->remote, row, i));
	}
	tuplestore_putvalues(cursor->rows, tupdesc, values, nulls);
	MemoryContextSwitchTo(old);
	MemoryContextReset(cursor->row_context);
}

static void
close_remote_cursor(DfRemote *remote)
{
	if (remote->has_cursor)
		df_remote_run(remote, "CLOSE " CURSOR_NAME);
	remote->has_cursor = false;
}

static void
fetch(DfCursor *cursor)
{
	DfRemote *remote = cursor->remote;
	int nrows;

	if (remote->reader != &cursor->tenant)
		ereport(ERROR, errcode(ERRCODE_INVALID_CURSOR_STATE),
				errmsg("cannot go on reading from server \"%s\"",
					   NameStr(remote->server_name)),
				errdetail("An error has ended the transaction there."));

	/* Should this fail half way, the rows are lost. */
	remote->reader = NULL;
	nrows =
		PQntuples(df_remote_run(remote, "FETCH FORWARD " CppAsString2(
											FETCH_ROWS) " FROM " CURSOR_NAME));
	for (int row = 0; row < nrows; row++)
		store_row(cursor, row);

	cursor->is_complete = nrows < FETCH_ROWS;
	if (cursor->is_complete)
		close_remote_cursor(remote);
	else
		remote->reader = &cursor->tenant;
}

static void
fetch_the_rest(DfTenant *tenant)
{
	DfCursor *cursor = (DfCursor *) tenant;

	while (!cursor->is_complete)
		fetch(cursor);
}

static void
leave(void *argument)
{
	DfCursor *cursor = argument;

	if (cursor->remote->reader == &cursor->tenant)
		cursor->remote->reader = NULL;
}

DfCursor *
df_cursor_open(DfRemote *remote, const char *query, int ncolumns)
{
	DfCursor *cursor = palloc(sizeof(DfCursor));
	TupleDesc tupdesc = CreateTemplateTupleDesc(ncolumns);

	for (int i = 1; i <= ncolumns; i++)
		TupleDescInitEntry(tupdesc, (AttrNumber) i, NULL, CSTRINGOID, -1, 0);
	*cursor = (DfCursor){
		.tenant = {fetch_the_rest},
		.remote = remote,
		.rows = tuplestore_begin_heap(false, false, work_mem),
		.slot = MakeSingleTupleTableSlot(tupdesc, &TTSOpsMinimalTuple),
		.row_context =
			AllocSetContextCreate(CurrentMemoryContext, "dynframe remote row",
								  ALLOCSET_DEFAULT_SIZES)};
	df_on_reset(leave, cursor);

	if (remote->reader != NULL)
		remote->reader->evict(remote->reader);
	close_remote_cursor(remote);

	df_remote_note_read(remote);
	df_remote_run(remote,
				  psprintf("DECLARE " CURSOR_NAME " CURSOR FOR %s", query));
	remote->has_cursor = true;
	remote->reader = &cursor->tenant;
	return cursor;
}

TupleTableSlot *
df_cursor_next(DfCursor *cursor)
{
	MemoryContext old = MemoryContextSwitchTo(cursor->slot->tts_mcxt);

	/* A copy, since the store may grow and spill while the row is in use. */
	while (!tuplestore_gettupleslot(cursor->rows, true, true, cursor->slot) &&
		   !cursor->is_complete)
	{
		tuplestore_clear(cursor->rows);
		fetch(cursor);
	}
	MemoryContextSwitchTo(old);
	return TTS_EMPTY(cursor->slot) ? NULL : cursor->slot;
}

/* PostgreSQL would not let us alter a table that an open cursor reads. */
void
df_cursor_close(DfCursor *cursor)
{
	tuplestore_end(cursor->rows);
	if (cursor->remote->reader == &cursor->tenant)
	{
		leave(cursor);
		close_remote_cursor(cursor->remote);
	}
}
