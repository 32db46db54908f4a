/*-------------------------------------------------------------------------
 *
 * sink.c
 *	  Write tuples to a table's location, as files that are not yet published.
 *
 * Putting the session's settings aside is too slow to do for each row. So
 * values that need an output function wait as datums, until their batch is
 * full.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "batch/packed.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/options.h"
#include "pg/progress.h"
#include "pg/settings.h"
#include "pg/stats.h"
#include "pg/types/input.h"
#include "pg/write/columns.h"

#define BATCH_BYTES (1 * DF_MB)
#define BATCH_VALUES (32 * 1024)

struct DfSink
{
	DfSinkOptions options;
	DfSinkColumns columns;
	DfWriter *writer;
	bool finished;
	DfProgress *progress;
	int64 nrows;
	uint64 bytes_before; /* that the store had written when the sink began */

	bool *deferred; /* for each column: whether its values wait */
	bool any_deferred;

	DfRows *rows; /* being filled, or NULL */
	int capacity;
	size_t bytes; /* of its text and its waiting datums */
	MemoryContext batch_context;
	MemoryContext value_context;
};

static void
stop_sink(void *argument)
{
	DfSink *sink = argument;

	if (sink->rows != NULL)
		df_rows_free(sink->rows);
	if (sink->writer == NULL)
		return;
	df_writer_stop(sink->writer);
	for (size_t i = 0; !sink->finished && i < df_writer_nfiles(sink->writer);
		 i++)
		sink->options.abandoned(sink->options.argument,
								&df_writer_file(sink->writer, i)->upload);
	df_writer_free(sink->writer);
}

/* Later files sort after earlier ones, and so are read after them. */
static char *
make_file_name(const char *tag)
{
	struct pg_tm now;
	fsec_t micros;
	uint64 random;

	if (!pg_strong_random(&random, sizeof(random)) ||
		timestamp2tm(GetCurrentTimestamp(), NULL, &now, &micros, NULL, NULL) !=
			0)
		elog(ERROR, "could not generate a file name");
	return psprintf(
		"part-%04d%02d%02dT%02d%02d%02d%06d-%s", now.tm_year, now.tm_mon,
		now.tm_mday, now.tm_hour, now.tm_min, now.tm_sec, micros,
		tag != NULL ? tag : psprintf("%016llx", (unsigned long long) random));
}

static char *
make_spill_directory(void)
{
	char *path = palloc(MAXPGPATH);
	Oid tablespace;

	PrepareTempTablespaces();
	tablespace = GetNextTempTableSpace();
	TempTablespacePath(path, OidIsValid(tablespace) ? tablespace :
													  MyDatabaseTableSpace);
	(void) MakePGDirectory(path); /* a failure shows if it is ever used */
	return path;
}

static DfTypeId *
list_types(const DfSinkColumns *columns)
{
	DfTypeId *types = palloc(columns->count * sizeof(DfTypeId));

	for (int i = 0; i < columns->count; i++)
		types[i] = columns->columns[i].field->type.id;
	return types;
}

static void
start_writer(DfSink *sink)
{
	const DfSinkOptions *options = &sink->options;
	const DfWriteSpec *spec = &sink->columns.spec;
	DfArena *arena = df_context_arena();
	DfWriterOptions writer = {
		.spec = spec,
		.layout = options->table->layout,
		.folder_fields = spec->fields + spec->nfields,
		.types = list_types(&sink->columns),
		.include = df_compile_globs("include", options->table->include, arena),
		.exclude = df_compile_globs("exclude", options->table->exclude, arena),
		.store = options->store,
		.name = make_file_name(options->tag),
		.max_file_size = options->max_file_size > 0 ? options->max_file_size :
													  DF_DEFAULT_MAX_FILE_SIZE,
		.nthreads = df_threads,
		.max_requests = df_max_requests,
		.spill_directory = make_spill_directory(),
		.max_spill_size = temp_file_limit < 0 ?
							  UINT64_MAX :
							  (uint64) temp_file_limit * DF_KB};
	DfError err;

	df_on_reset(stop_sink, sink);
	df_check(df_writer_create(&writer, &sink->writer, &err), &err);
}

DfSink *
df_sink_begin(const DfSinkOptions *options)
{
	DfSink *sink = palloc0(sizeof(DfSink));
	DfSinkColumns *columns = &sink->columns;

	sink->options = *options;
	df_choose_sink_columns(options, columns);
	sink->deferred = palloc(columns->count);
	for (int i = 0; i < columns->count; i++)
	{
		sink->deferred[i] = df_value_needs_settings(columns->columns[i].writer);
		sink->any_deferred |= sink->deferred[i];
	}
	sink->capacity = Min(BATCH_VALUES / columns->count, DF_BATCH_ROWS);
	sink->batch_context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe written batch", ALLOCSET_DEFAULT_SIZES);
	sink->value_context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe written value", ALLOCSET_DEFAULT_SIZES);
	sink->progress = df_progress_begin(options->table, true);
	sink->bytes_before = options->store->counts.bytes_written;
	start_writer(sink);
	return sink;
}

static void
report_progress(DfSink *sink)
{
	const DfStoreCounts *counts = &sink->options.store->counts;

	df_progress_report(
		sink->progress,
		&(DfAmounts){DF_UNKNOWN,
					 (int64) (counts->bytes_written - sink->bytes_before),
					 sink->nrows},
		NULL);
}

static void
await_writer(DfSink *sink)
{
	for (;;)
	{
		DfError err;
		DfWriterState state = df_writer_state(sink->writer, &err);

		report_progress(sink);
		if (state == DF_WRITER_FAILED)
			df_raise(&err, NULL);
		if (state != DF_WRITER_BUSY)
			return;
		df_wait_for(DF_WAIT_WRITE);
	}
}

static void
begin_batch(DfSink *sink)
{
	int ncolumns = sink->columns.count;
	DfArena *arena;

	sink->rows = df_check_allocated(df_rows_new(0));
	sink->bytes = 0;
	arena = &sink->rows->arena;

	/* One block, of the same size each time, is the cheapest to come by. */
	(void) df_arena_reserve(arena, (size_t) ncolumns * sink->capacity * 24);
	sink->rows->columns =
		df_check_allocated(df_arena_alloc(arena, ncolumns * sizeof(DfVector)));
	for (int i = 0; i < ncolumns; i++)
	{
		if (!df_allocate_vector(&sink->rows->columns[i], sink->capacity, arena))
			df_check_allocated(NULL);
	}
}

static inline void
store_value(DfSink *sink, int column, int row, Datum datum)
{
	const DfSinkColumn *written = &sink->columns.columns[column];
	const DfVector *vector = &sink->rows->columns[column];
	DfScalar scalar = df_write_value(written->writer, datum);

	if (df_holds_text(written->field->type.id, scalar.state))
	{
		char *copy =
			df_check_allocated(df_arena_alloc(&sink->rows->arena, scalar.size));

		scalar.value.text = memcpy(copy, scalar.value.text, scalar.size);
		sink->bytes += scalar.size;
	}
	vector->values[row] = scalar.value;
	vector->sizes[row] = scalar.size;
	vector->states[row] = (uint8) scalar.state;
}

static void
defer_value(DfSink *sink, int column, int row, Datum datum)
{
	Form_pg_attribute attribute = TupleDescAttr(
		sink->options.table->tupdesc, sink->columns.columns[column].index);
	const DfVector *vector = &sink->rows->columns[column];
	MemoryContext old;

	if (attribute->attlen == -1)
	{
		datum = PointerGetDatum(PG_DETOAST_DATUM_PACKED(datum));
		sink->bytes += VARSIZE_ANY(DatumGetPointer(datum));
	}
	old = MemoryContextSwitchTo(sink->batch_context);
	vector->values[row].integer =
		(int64) datumCopy(datum, attribute->attbyval, attribute->attlen);
	vector->states[row] = DF_RAW;
	MemoryContextSwitchTo(old);
}

static void
store_deferred_values(DfSink *sink)
{
	int token = df_output_begin();
	MemoryContext old = MemoryContextSwitchTo(sink->value_context);

	for (int i = 0; i < sink->columns.count; i++)
	{
		const DfVector *vector = &sink->rows->columns[i];

		for (int row = 0; sink->deferred[i] && row < sink->rows->count; row++)
		{
			CHECK_FOR_INTERRUPTS();
			if (vector->states[row] != DF_NULL)
				store_value(sink, i, row, (Datum) vector->values[row].integer);
			MemoryContextReset(sink->value_context);
		}
	}
	MemoryContextSwitchTo(old);
	df_input_end(token);
	MemoryContextReset(sink->batch_context);
}

static void
end_batch(DfSink *sink)
{
	if (sink->rows == NULL)
		return;
	if (sink->any_deferred)
		store_deferred_values(sink);
	sink->nrows += sink->rows->count;
	df_writer_push(sink->writer, sink->rows);
	sink->rows = NULL;
	await_writer(sink);
}

/* PostgreSQL leaves this to the wrapper, and a scan would refuse the row. */
static void
store_null(DfSink *sink, int column, int row)
{
	const DfTable *table = sink->options.table;
	Form_pg_attribute attribute =
		TupleDescAttr(table->tupdesc, sink->columns.columns[column].index);

	if (attribute->attnotnull)
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg("null value in column \"%s\" of relation \"%s\" "
					   "violates not-null constraint",
					   NameStr(attribute->attname), table->name));
	sink->rows->columns[column].states[row] = DF_NULL;
}

void
df_sink_put(DfSink *sink, TupleTableSlot *slot)
{
	MemoryContext old;
	int row;

	if (sink->rows == NULL)
		begin_batch(sink);
	row = sink->rows->count;
	slot_getallattrs(slot);

	old = MemoryContextSwitchTo(sink->value_context);
	for (int i = 0; i < sink->columns.count; i++)
	{
		int index = sink->columns.columns[i].index;

		if (slot->tts_isnull[index])
			store_null(sink, i, row);
		else if (sink->deferred[i])
			defer_value(sink, i, row, slot->tts_values[index]);
		else
			store_value(sink, i, row, slot->tts_values[index]);
	}
	MemoryContextSwitchTo(old);
	MemoryContextReset(sink->value_context);

	if (++sink->rows->count == sink->capacity || sink->bytes >= BATCH_BYTES)
		end_batch(sink);
}

bool
df_sink_has_rows(const DfSink *sink)
{
	return sink->nrows > 0 || sink->rows != NULL;
}

const DfSinkColumns *
df_sink_columns(const DfSink *sink)
{
	return &sink->columns;
}

DfSharing
df_sink_sharing(const DfSink *sink)
{
	return df_writer_sharing(sink->writer);
}

void
df_sink_put_rows(DfSink *sink, DfRows **rows)
{
	end_batch(sink);
	sink->nrows += (*rows)->count;
	df_writer_push(sink->writer, *rows);
	*rows = NULL;
	await_writer(sink);
}

List *
df_sink_finish(DfSink *sink)
{
	DfTableStats *stats = df_table_stats(sink->options.table);
	List *files = NIL;

	end_batch(sink);
	df_writer_end_rows(sink->writer);
	await_writer(sink);
	df_writer_stop(sink->writer);

	for (size_t i = 0; i < df_writer_nfiles(sink->writer); i++)
		files = lappend(files, (void *) df_writer_file(sink->writer, i));
	sink->finished = true;
	df_progress_end(sink->progress);
	stats->objects_written += list_length(files);
	stats->rows_written += sink->nrows;
	return files;
}
