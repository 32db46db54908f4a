/*-------------------------------------------------------------------------
 *
 * rows.c
 *	  Track any table or view by keys that grow.
 *
 * The source is read once, into a tuplestore: no snapshot holds on another
 * server, so that alone shows every statement the same rows.
 *
 * A row can commit after a run has read higher keys.  So each run leaves a window
 * open: the bookmark that it started from, and the codes of the keys that it
 * delivered.  Later runs read from the lowest open window, and pass over the keys
 * in any.  A window closes only when a run has looked through it after the
 * lookback was over, however long the job has been idle.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "executor/spi.h"
#include "foreign/foreign.h"
#include "libpq/pqformat.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "pg/compat.h"
#include "pg/jobs/keys.h"
#include "pg/jobs/new_rows.h"

#define RANGES_IN_PART 65536

/* Up to this many rows, a window is not worth narrowing. */
#define FEW_ROWS 100000

typedef struct RowBatch
{
	DfJobBatch base;
	DestReceiver receiver;
	MemoryContext context;
	MemoryContext scratch;
	DfJobKeys *keys;

	DfMark bookmark;
	DfMark floor;	/* of the lowest open window, or the bookmark */
	DfCodes *seen;	/* in the open windows */
	DfCodes *again; /* or NULL.  The only keys to take. */

	Tuplestorestate *rows;
	TupleDesc desc;
	DfCodes *codes;
	DfMark highest;
	bool is_ascending; /* so no key is repeated */
} RowBatch;

/* They close in order, even if the clock has been set back. */
static const char *const close_windows_sql =
	"DELETE FROM dynframe.job_windows WHERE job = $1 AND NOT $3 AND"
	" run < ALL (SELECT run FROM dynframe.job_windows"
	"  WHERE job = $1 AND $2 > '0' AND now() - opened < $2);"
	"SELECT FROM dynframe.job_windows WHERE job = $1 LIMIT 1";

/* Wrappers' options that say which table is meant, rather than how to read. */
static void
append_naming_options(StringInfo origin, List *options)
{
	static const char *const naming[] = {"database", "dbname",	  "filename",
										 "location", "schema",	  "schema_name",
										 "table",	 "table_name"};

	for (size_t i = 0; i < lengthof(naming); i++)
	{
		ListCell *cell;

		foreach (cell, options)
		{
			DefElem *option = lfirst_node(DefElem, cell);

			if (strcmp(option->defname, naming[i]) == 0)
				appendStringInfo(origin, ", %s %s", naming[i],
								 quote_literal_cstr(defGetString(option)));
		}
	}
}

static char *
origin(const DfRun *run)
{
	const DfJobKeys *keys = df_job_keys_create(run->source, run->keys);
	StringInfoData origin;

	initStringInfo(&origin);
	appendStringInfoString(&origin, df_qualified_name(run->source));
	if (run->source->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
	{
		ForeignTable *table = GetForeignTable(RelationGetRelid(run->source));
		ForeignServer *server = GetForeignServer(table->serverid);

		appendStringInfo(&origin, " (server %s", server->servername);
		append_naming_options(&origin,
							  list_concat(server->options, table->options));
		appendStringInfoChar(&origin, ')');
	}
	for (int i = 0; i < keys->count; i++)
		appendStringInfo(&origin, "%s %s", i == 0 ? " by" : ",",
						 keys->columns[i].name);
	return origin.data;
}

static void
sort_codes(DfCodes *codes)
{
	int64 repeated;

	df_codes_sort(codes, &repeated);
}

static void
load_windows(RowBatch *batch)
{
	List *parts = df_state_query(&(DfStateQuery){
		.sql = "SELECT above, keys FROM dynframe.job_windows WHERE job = $1"
			   " ORDER BY run, part",
		.parameters = DF_PARAMETERS(df_bigint(batch->base.run->job->id))});
	ListCell *cell;

	batch->floor = batch->bookmark;
	batch->seen = df_codes_create();
	foreach (cell, parts)
	{
		const NullableDatum *part = lfirst(cell);
		bytea *codes = DatumGetByteaP(part[1].value);

		if (foreach_current_index(cell) == 0)
			batch->floor =
				df_mark_from_jsonb(batch->keys, df_jsonb_or_null(part[0]));
		df_codes_decode(batch->seen,
						(DfString){VARDATA(codes), VARSIZE(codes) - VARHDRSZ});
		pfree(codes);
	}
	sort_codes(batch->seen);
}

static int64
code_of(RowBatch *batch, const DfMark *key)
{
	MemoryContext old = MemoryContextSwitchTo(batch->scratch);
	int64 code = df_key_code(batch->keys, key);

	MemoryContextSwitchTo(old);
	if (!batch->scratch->isReset)
		MemoryContextReset(batch->scratch);
	return code;
}

static bool
is_new(RowBatch *batch, const DfMark *key, int64 code)
{
	if (batch->again != NULL)
		return df_codes_contain(batch->again, code);
	return df_compare_to_mark(batch->keys, key, &batch->bookmark) > 0 ||
		   (df_compare_to_mark(batch->keys, key, &batch->floor) > 0 &&
			!df_codes_contain(batch->seen, code));
}

static RowBatch *
batch_of(DestReceiver *receiver)
{
	return (RowBatch *) ((char *) receiver - offsetof(RowBatch, receiver));
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *receiver)
{
	RowBatch *batch = batch_of(receiver);
	MemoryContext old;
	DfMark key;
	int64 code;

	df_mark_row(batch->keys, slot, &key);
	code = code_of(batch, &key);
	if (!is_new(batch, &key, code))
		return true;

	old = MemoryContextSwitchTo(batch->context);
	if (df_compare_to_mark(batch->keys, &key, &batch->highest) > 0)
		df_copy_mark(batch->keys, &key, &batch->highest);
	else
		batch->is_ascending = false;
	df_codes_add(batch->codes, code, code);
	tuplestore_puttupleslot(batch->rows, slot);
	MemoryContextSwitchTo(old);
	return true;
}

static void
start_receiving(DestReceiver *receiver, int operation, TupleDesc desc)
{
	RowBatch *batch = batch_of(receiver);
	MemoryContext old = MemoryContextSwitchTo(batch->context);

	batch->desc = CreateTupleDescCopy(desc);
	MemoryContextSwitchTo(old);
}

static void
read_source(RowBatch *batch)
{
	char *sql = psprintf(
		"SELECT * FROM %s WHERE %s", df_qualified_name(batch->base.run->source),
		df_unseen_condition(batch->keys, &batch->floor, batch->seen));
	int result;

	batch->receiver = *None_Receiver;
	batch->receiver.rStartup = start_receiving;
	batch->receiver.receiveSlot = receive_row;

	SPI_connect();
	result = SPI_execute_extended(
		sql, &(SPIExecuteOptions){.dest = &batch->receiver});
	if (result < 0)
		elog(ERROR, "could not read source: %s",
			 SPI_result_code_string(result));
	SPI_finish();
}

/* Start going through the batch's rows with next_key(). */
static TupleTableSlot *
begin_keys(RowBatch *batch)
{
	tuplestore_select_read_pointer(
		batch->rows,
		tuplestore_alloc_read_pointer(batch->rows, EXEC_FLAG_REWIND));
	return MakeSingleTupleTableSlot(batch->desc, &TTSOpsMinimalTuple);
}

static bool
next_key(RowBatch *batch, TupleTableSlot *slot, DfMark *key)
{
	CHECK_FOR_INTERRUPTS();
	if (!tuplestore_gettupleslot(batch->rows, true, false, slot))
		return false;
	df_mark_row(batch->keys, slot, key);
	return true;
}

/* A later row with a key that is already delivered would be lost. */
static void
check_unique(RowBatch *batch)
{
	TupleTableSlot *slot;
	DfMark first = {0};
	DfMark key;
	int64 repeated;

	if (batch->is_ascending || !df_codes_sort(batch->codes, &repeated))
		return;

	/* Different keys can have the same hash. */
	slot = begin_keys(batch);
	while (next_key(batch, slot, &key))
	{
		if (code_of(batch, &key) != repeated)
			continue;
		if (df_compare_to_mark(batch->keys, &key, &first) == 0)
			ereport(
				ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("bookmark keys of job \"%s\" are not unique",
					   batch->base.run->job->name),
				errdetail("Several rows have %s.",
						  df_jsonb_text(df_mark_to_jsonb(batch->keys, &key))),
				errhint("Add a column that tells them apart, as in "
						"'{updated_at,id}'."));
		df_copy_mark(batch->keys, &key, &first);
	}
}

static void
describe(DfJobBatch *base, StringInfo description)
{
	const char *bookmark = df_jsonb_text(base->bookmark);

	pq_sendbytes(description, bookmark, (int) strlen(bookmark) + 1);
	df_codes_encode(((RowBatch *) base)->codes, 0, SIZE_MAX, description);
}

static void
take_description(RowBatch *batch, StringInfo description)
{
	const char *bookmark = pq_getmsgrawstring(description);

	pg_verifymbstr(bookmark, (int) strlen(bookmark), false);
	batch->base.bookmark = df_read_bookmark(DatumGetJsonbP(
		DirectFunctionCall1(jsonb_in, CStringGetDatum(bookmark))));
	batch->again = df_codes_create();
	df_codes_decode(batch->again,
					(DfString){description->data + description->cursor,
							   description->len - description->cursor});
	sort_codes(batch->again);
}

static DfJobBatch *
choose(const DfRun *run)
{
	RowBatch *batch = palloc(sizeof(RowBatch));
	DfJobBatch *base = &batch->base;

	*batch = (RowBatch){
		.base = {&df_key_tracker, run, .bookmark = run->job->bookmark},
		.context = CurrentMemoryContext,
		.scratch = AllocSetContextCreate(CurrentMemoryContext, "dynframe key",
										 ALLOCSET_SMALL_SIZES),
		.keys = df_job_keys_create(run->source, run->keys),
		.rows = tuplestore_begin_heap(false, false, work_mem),
		.codes = df_codes_create(),
		.is_ascending = true};
	batch->bookmark = df_mark_from_jsonb(batch->keys, run->job->bookmark);
	load_windows(batch);
	if (run->replay != NULL)
		take_description(batch, run->replay);

	read_source(batch);
	check_unique(batch);
	base->rows = tuplestore_tuple_count(batch->rows);
	base->is_empty = base->rows == 0 && run->replay == NULL;
	if (base->rows > 0 && run->replay == NULL &&
		df_compare_to_mark(batch->keys, &batch->highest, &batch->bookmark) > 0)
		base->bookmark = df_mark_to_jsonb(batch->keys, &batch->highest);
	return base;
}

static void
open_batch(DfJobBatch *base)
{
	df_create_new_rows_of(base->run->source, ((RowBatch *) base)->rows);
}

/*
 * Hashes do not form ranges.  But if the first key is the time when a row was
 * written, one that commits within the lookback is at most that far below the
 * highest.  So a large batch's window need hold only its last rows.
 */
static void
narrow_window(RowBatch *batch, DfMark *above)
{
	Oid type = batch->keys->columns[0].type;
	DfMark recent = {.count = 1};
	TupleTableSlot *slot;
	DfMark key;

	if (batch->base.rows <= FEW_ROWS ||
		(type != TIMESTAMPOID && type != TIMESTAMPTZOID))
		return;
	recent.values[0] =
		DirectFunctionCall2(timestamp_mi_interval, batch->highest.values[0],
							PointerGetDatum(batch->base.run->lookback));
	if (above->count > 0 &&
		df_compare_to_mark(batch->keys, above, &recent) >= 0)
		return;

	*above = recent;
	batch->codes = df_codes_create();
	slot = begin_keys(batch);
	while (next_key(batch, slot, &key))
	{
		if (df_compare_to_mark(batch->keys, &key, above) > 0)
		{
			int64 code = code_of(batch, &key);

			df_codes_add(batch->codes, code, code);
		}
	}
}

/* It has a row even if it has no codes. */
static void
open_window(RowBatch *batch, const DfMark *above)
{
	const DfRun *run = batch->base.run;
	Jsonb *bookmark = df_mark_to_jsonb(batch->keys, above);
	int64 part = 0;

	do
	{
		StringInfoData bytes;

		pq_begintypsend(&bytes);
		df_codes_encode(batch->codes, part * RANGES_IN_PART, RANGES_IN_PART,
						&bytes);
		df_state_row(
			"INSERT INTO dynframe.job_windows"
			" VALUES ($1, $2, $3, clock_timestamp(), $4, $5)",
			DF_PARAMETERS(df_bigint(run->job->id), df_bigint(run->id),
						  df_bigint(part), df_jsonb(bookmark),
						  df_by_reference(BYTEAOID, pq_endtypsend(&bytes))));
		pfree(bytes.data);
	} while ((size_t) ++part * RANGES_IN_PART < batch->codes->count);
}

static void
update_windows(RowBatch *batch)
{
	const DfRun *run = batch->base.run;
	bool looks_back = df_interval_sign(run->lookback) > 0;
	DfMark above = batch->bookmark;

	/* A replay has passed over any late rows, so it closes no window. */
	bool others_are_open =
		df_state_row(close_windows_sql,
					 DF_PARAMETERS(df_bigint(run->job->id),
								   df_by_reference(INTERVALOID, run->lookback),
								   df_boolean(looks_back &&
											  run->replay != NULL))) != NULL;

	if (batch->base.is_empty || !looks_back)
		return;
	if (!others_are_open)
		narrow_window(batch, &above);
	open_window(batch, &above);
}

static void
close_batch(DfJobBatch *base)
{
	RowBatch *batch = (RowBatch *) base;

	if (base->run->advance)
		update_windows(batch);
	tuplestore_end(batch->rows);
}

const DfTracker df_key_tracker = {origin, choose, open_batch, describe,
								  close_batch};
