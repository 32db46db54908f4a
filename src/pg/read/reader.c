/*-------------------------------------------------------------------------
 *
 * reader.c
 *	  One pass over a table: list its objects, scan them, make tuples.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/listing/frozen.h"
#include "pg/read/backlog.h"
#include "pg/read/heap_tuples.h"
#include "pg/read/jsonb.h"
#include "pg/read/reader.h"
#include "pg/read/tuples.h"
#include "pg/settings.h"
#include "pg/stats.h"

struct DfReader
{
	DfReaderOptions options;
	MemoryContext context;
	DfTableStats *stats;
	DfReadSpec spec; /* the table's, with this pass's wanted columns */
	DfBacklog *backlog;
	DfProgress *progress;
	uint64 bytes_before; /* that the store had read when the pass began */
	DfScan *scan;		 /* NULL once stopped */
	DfRows *rows;		 /* being turned into tuples */
	bool groups_seen;	 /* those of "rows" */
	DfTuples *tuples;
};

Bitmapset *
df_all_columns(const DfTable *table)
{
	Bitmapset *columns = NULL;

	for (int i = 0; i < table->tupdesc->natts; i++)
	{
		if (!TupleDescAttr(table->tupdesc, i)->attisdropped)
			columns = bms_add_member(columns, i);
	}
	return columns;
}

static void
drop_rows(DfReader *reader)
{
	if (reader->rows != NULL)
		df_rows_free(reader->rows);
	reader->rows = NULL;
}

static void
stop_scan(DfReader *reader)
{
	DfFrozenTable *frozen;
	DfScanCounts counts;

	if (reader->scan == NULL)
		return;
	counts = df_scan_free(reader->scan);
	reader->scan = NULL;
	df_progress_end(reader->progress);

	reader->stats->objects_read += counts.objects;
	reader->stats->rows_read += counts.records;
	reader->stats->row_groups_skipped += counts.skipped_row_groups;
	if ((frozen = df_frozen_table(reader->options.table->relid)) != NULL)
		frozen->records = Max(frozen->records, (int64) counts.records);
	if (reader->options.counts != NULL)
		df_scan_counts_add(reader->options.counts, &counts);
}

static void
stop_reader(void *reader)
{
	drop_rows(reader);
	stop_scan(reader);
}

static bool *
to_flags(const Bitmapset *columns, int ncolumns)
{
	bool *flags = palloc(ncolumns);

	for (int i = 0; i < ncolumns; i++)
		flags[i] = bms_is_member(i, columns);
	return flags;
}

/* Decide which columns are read, and return those that tuples may have. */
static const bool *
choose_columns(DfReader *reader)
{
	const DfReaderOptions *options = &reader->options;
	const DfTable *table = options->table;
	int ncolumns = table->spec.ncolumns;
	const bool *used =
		to_flags(table->spec.ignore_errors && options->survey == NULL ?
					 df_all_columns(table) :
					 bms_union(options->output, options->tested),
				 ncolumns);

	reader->spec = table->spec;
	reader->spec.is_survey = options->survey != NULL;
	reader->spec.columns = palloc(ncolumns * sizeof(DfColumn));
	for (int i = 0; i < ncolumns; i++)
	{
		reader->spec.columns[i] = table->spec.columns[i];
		reader->spec.columns[i].wanted =
			used[i] && table->spec.columns[i].stored;

		/* A survey is how one finds out what is wrong with the columns. */
		if (options->survey != NULL)
			reader->spec.columns[i].required = false;
	}
	return used;
}

/* A taker, like a receiver of JSON as text, does without datums. */
static const DfFinisher *
choose_finishers(const DfReaderOptions *options)
{
	const DfTable *table = options->table;
	DfFinisher *finishers =
		(DfFinisher *) palloc0(table->spec.ncolumns * sizeof(DfFinisher));

	if (options->taker != NULL || GetDatabaseEncoding() != PG_UTF8)
		return finishers;
	for (int i = 0; i < table->tupdesc->natts; i++)
	{
		if (TupleDescAttr(table->tupdesc, i)->atttypid == JSONBOID &&
			table->spec.columns[i].type.id == DF_TYPE_JSON &&
			!bms_is_member(i, table->json_text) && df_enable_pushdown)
			finishers[i] = df_finish_jsonb;
	}
	return finishers;
}

static const DfPacker *
choose_packer(const DfReaderOptions *options)
{
	if (options->taker != NULL)
		return options->taker->packer;
	return options->whole_tuples ? df_heap_tuple_packer(options->table) : NULL;
}

DfReader *
df_reader_begin(const DfReaderOptions *options)
{
	const DfTable *table = options->table;
	DfReader *reader = palloc0(sizeof(DfReader));
	DfScanOptions scan = {
		.query = {.spec = &reader->spec,
				  .condition = options->filter,
				  .ranking = options->ranking,
				  .aggregation = options->aggregation,
				  .packer = choose_packer(options),
				  .finishers = choose_finishers(options),
				  .sample_size = options->sample_size,
				  .survey = options->survey,
				  .output = to_flags(options->output, table->spec.ncolumns)},
		.store = options->store,
		.nthreads = df_threads,
		.max_requests = df_max_requests,
		.chunk_size = (size_t) df_chunk_size,
		.may_stop_early = options->may_stop_early};
	DfError err;

	reader->options = *options;
	reader->context = CurrentMemoryContext;
	reader->stats = df_table_stats(table);
	reader->tuples =
		df_tuples_create(table, choose_columns(reader), options->rejects);
	reader->options.listing.refuses_changed_folders = options->survey == NULL;
	reader->backlog = df_backlog_create(
		table,
		df_listing_begin(table, options->store, &reader->options.listing),
		options->object_stride);
	reader->progress = df_progress_begin(table, false);
	reader->bytes_before = options->store->counts.bytes_read;

	for (int i = 0; i < table->spec.ncolumns; i++)
		reader->spec.reuses_tape |=
			scan.query.finishers[i] != NULL && scan.query.output[i];

	df_on_reset(stop_reader, reader);
	df_check(df_scan_create(&scan, &reader->scan, &err), &err);
	return reader;
}

/* Give the scan what objects it has room for.  True if the listing is busy. */
static bool
feed_scan(DfReader *reader)
{
	if (!reader->options.may_stop_early)
		df_backlog_look_ahead(reader->backlog);
	while (df_scan_wants_objects(reader->scan))
	{
		DfListedObject listed;
		DfListingStep step = df_backlog_next(reader->backlog, &listed);
		DfError err;

		if (step == DF_LISTING_WAIT)
			return true;
		if (step == DF_LISTING_END)
			df_scan_end_objects(reader->scan);
		else
			df_check(df_scan_add_object(reader->scan, &listed.object,
										listed.constants, listed.nconstants,
										&err),
					 &err);
	}
	return false;
}

static void
merge_shape(DfReader *reader)
{
	DfError err;

	if (reader->rows->shape != NULL)
		df_check(
			df_shape_merge(reader->options.survey, reader->rows->shape, &err),
			&err);
}

/*
 * Bytes count when they are fetched, so that one large object shows progress;
 * those that are skipped, when their object is finished.
 */
static void
report_progress(DfReader *reader)
{
	DfScanProgress scan = df_scan_progress(reader->scan);
	uint64 fetched =
		reader->options.store->counts.bytes_read - reader->bytes_before;
	DfAmounts done = {.objects = (int64) scan.finished_objects,
					  .bytes = (int64) Max(fetched, scan.finished_bytes),
					  .rows = (int64) scan.records};
	const DfAmounts *listed = df_backlog_total(reader->backlog);
	DfAmounts total;

	if (listed != NULL)
	{
		total = *listed;
		done.bytes = Min(done.bytes, total.bytes);
		if (scan.finished_bytes > 0)
			total.rows =
				Max(done.rows, (int64) ((double) scan.finished_records *
										(double) total.bytes /
										(double) scan.finished_bytes));
	}
	df_progress_report(reader->progress, &done, listed != NULL ? &total : NULL);
}

static bool
await_rows(DfReader *reader)
{
	for (;;)
	{
		bool listing_is_busy;
		DfScanResult result;
		DfScanStep step;

		CHECK_FOR_INTERRUPTS();
		listing_is_busy = feed_scan(reader);
		step = df_scan_next(reader->scan, &result);
		report_progress(reader);
		switch (step)
		{
			case DF_SCAN_ROWS:
				reader->rows = result.rows;
				merge_shape(reader);
				return true;
			case DF_SCAN_END:
				return false;
			case DF_SCAN_FAILED:
				df_raise(result.error,
						 result.object == NULL ?
							 NULL :
							 df_key_url(reader->options.store,
										df_string(result.object->key)));
			case DF_SCAN_WAIT:
				if (listing_is_busy || !df_scan_wants_objects(reader->scan))
					df_wait_for(DF_WAIT_SCAN);
		}
	}
}

static void
load_next_rows(DfReader *reader)
{
	MemoryContext old = MemoryContextSwitchTo(reader->context);

	drop_rows(reader);
	reader->groups_seen = false;
	if (!await_rows(reader))
		stop_scan(reader); /* so that other scans can have its memory */
	else if (reader->options.taker != NULL)
		reader->options.taker->offer(reader->options.taker, &reader->rows);
	if (reader->rows != NULL)
		df_tuples_load(reader->tuples, reader->rows);
	MemoryContextSwitchTo(old);
}

bool
df_reader_next(DfReader *reader, TupleTableSlot *slot, bool *undecided)
{
	while (reader->scan != NULL)
	{
		if (reader->rows != NULL)
		{
			if (df_tuples_next(reader->tuples, slot, undecided))
				return true;
			if (reader->rows->groups != NULL && !reader->groups_seen)
				return false;
		}
		load_next_rows(reader);
	}
	return false;
}

int
df_reader_thinning(const DfReader *reader)
{
	return reader->rows->thinning;
}

const DfConstant *
df_reader_constants(const DfReader *reader, int *count)
{
	*count = reader->rows->nconstants;
	return reader->rows->constants;
}

DfGroups *
df_reader_groups(DfReader *reader)
{
	reader->groups_seen = true;
	return reader->rows != NULL ? reader->rows->groups : NULL;
}

DfUpcoming
df_reader_peek(DfReader *reader, DfGroups **groups)
{
	if (reader->scan != NULL)
		load_next_rows(reader);
	else
		drop_rows(reader);
	if (reader->rows == NULL)
		return DF_UPCOMING_END;
	*groups = reader->rows->groups;
	if (*groups == NULL || reader->rows->count > 0 ||
		reader->rows->nrejects > 0)
		return DF_UPCOMING_ROWS;

	/* Only the totals that end a scan belong to no object. */
	if (reader->rows->object != NULL)
		return DF_UPCOMING_GROUPS;
	stop_scan(reader);
	return DF_UPCOMING_LAST_GROUPS;
}

bool
df_rows_are_settled(const DfRows *rows, const DfTable *table)
{
	for (int i = 0; i < rows->nconstants; i++)
	{
		const DfConstant *constant = &rows->constants[i];

		if (df_state_is_unconverted(constant->scalar.state) ||
			(constant->scalar.state == DF_NULL &&
			 table->spec.columns[constant->column].not_null))
			return false;
	}
	return rows->count > 0 && rows->origins == NULL && rows->nrejects == 0;
}
