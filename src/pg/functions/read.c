/*-------------------------------------------------------------------------
 *
 * read.c
 *	  dynframe.read(): look at objects without making a table.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_foreign_table.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "format/path.h"
#include "pg/connect.h"
#include "pg/functions/arguments.h"
#include "pg/options.h"
#include "pg/read/reader.h"

typedef struct ReadState
{
	DfRejects *rejects;
	DfReader *reader;
	TupleTableSlot *slot;
} ReadState;

/* A table whose only column is the whole record. */
static DfTable *
make_record_table(FunctionCallInfo fcinfo)
{
	ForeignServer *server = df_usable_server(NameStr(*PG_GETARG_NAME(0)));
	char *location = text_to_cstring(PG_GETARG_TEXT_PP(1));
	List *options =
		lcons(makeDefElem("location", (Node *) makeString(location), -1),
			  df_options_from_jsonb(PG_GETARG_JSONB_P(2)));
	TupleDesc tupdesc = CreateTemplateTupleDesc(1);
	DfTable *table;

	df_validate_options(options, ForeignTableRelationId);
	TupleDescInitEntry(tupdesc, 1, "record", JSONBOID, -1, 0);
	table = df_table_from_options(server, location, tupdesc, options);
	table->spec.columns[0].path = &df_whole_record;
	return table;
}

static ReadState *
begin_read(FunctionCallInfo fcinfo)
{
	ReadState *state = palloc(sizeof(ReadState));
	DfTable *table = make_record_table(fcinfo);
	DfStore *store = df_connect(table, GetUserId());

	state->rejects = df_rejects_create(table, store);
	state->reader =
		df_reader_begin(&(DfReaderOptions){.table = table,
										   .store = store,
										   .rejects = state->rejects,
										   .output = df_all_columns(table),
										   .may_stop_early = true});
	state->slot = MakeSingleTupleTableSlot(table->tupdesc, &TTSOpsVirtual);
	return state;
}

PG_FUNCTION_INFO_V1(dynframe_read);

/* A row for each call, so that in a select list LIMIT stops it early. */
Datum
dynframe_read(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;
	ReadState *state;
	bool undecided;

	if (SRF_IS_FIRSTCALL())
	{
		MemoryContext old;

		call = SRF_FIRSTCALL_INIT();
		old = MemoryContextSwitchTo(call->multi_call_memory_ctx);
		call->user_fctx = begin_read(fcinfo);
		MemoryContextSwitchTo(old);
	}
	call = SRF_PERCALL_SETUP();
	state = call->user_fctx;

	if (!df_reader_next(state->reader, state->slot, &undecided))
	{
		df_rejects_report(state->rejects);
		SRF_RETURN_DONE(call);
	}
	if (state->slot->tts_isnull[0])
		SRF_RETURN_NEXT_NULL(call);
	SRF_RETURN_NEXT(call, state->slot->tts_values[0]);
}
