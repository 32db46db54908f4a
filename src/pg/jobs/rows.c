/*-------------------------------------------------------------------------
 *
 * rows.c
 *	  Track any table or view by keys that grow.
 *
 * What is new is above the bookmark, or has committed late: see windows.c.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "libpq/pqformat.h"
#include "utils/rel.h"

#include "pg/compat.h"
#include "pg/jobs/new_rows.h"
#include "pg/jobs/windows.h"

/*
 * A warehouse is sent a smaller sketch of a first load, which is mostly old
 * rows.  Only the retry of a failed commit ever reads it.
 */
#define FIRST_DESCRIPTION_BITS 16

typedef struct RowBatch
{
	DfJobBatch base;
	DfFeedBounds bounds;
	DfFeed *feed;
	DfFeedSurvey *survey; /* NULL until it is needed */
} RowBatch;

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
	{
		appendStringInfoString(&origin, i == 0 ? " by " : ", ");
		df_describe_key(&keys->columns[i], &origin);
	}
	return origin.data;
}

static bool
next_key(const RowBatch *batch, DfFeedPass *pass, DfMark *key)
{
	TupleTableSlot *row = df_feed_pass_next(pass);

	if (row != NULL)
		df_mark_row(batch->bounds.keys, row, key);
	return row != NULL;
}

static DfCodes *
all_codes(const RowBatch *batch)
{
	const DfKeyRecord *record = batch->survey->record;
	DfCodes *codes;
	DfFeedPass *pass;
	DfMark key;

	if (record != NULL && record->sketch == NULL)
		return record->codes;
	codes = df_codes_create();
	pass = df_feed_pass_begin(batch->feed);
	while (next_key(batch, pass, &key))
		df_codes_add(codes, df_key_code(batch->bounds.keys, &key));
	df_feed_pass_end(pass);
	return codes;
}

static const DfKeyRecord *
finished_record(const RowBatch *batch, int sketch_bits)
{
	const DfFeedBounds *bounds = &batch->bounds;
	DfKeyRecord *record = batch->survey->record;
	DfFeedPass *pass;
	DfMark key;

	if (record != NULL)
	{
		df_record_finish(record);
		if (df_record_fits(record, sketch_bits))
			return record;
	}
	record = df_record_create(bounds->keys, &bounds->bookmark, sketch_bits);
	pass = df_feed_pass_begin(batch->feed);
	while (next_key(batch, pass, &key))
		df_record_add(record, &key);
	df_feed_pass_end(pass);
	df_record_finish(record);
	return record;
}

/* A later row with a key that is already delivered would be lost. */
static void
check_unique(RowBatch *batch)
{
	DfJobKeys *keys = batch->bounds.keys;
	DfFeedPass *pass;
	DfMark first = {0};
	DfMark key;
	int64 repeated;

	if (keys->has_primary_key || batch->survey->is_ascending ||
		!df_codes_sort(all_codes(batch), &repeated))
		return;

	/* Different keys can have the same hash. */
	pass = df_feed_pass_begin(batch->feed);
	while (next_key(batch, pass, &key))
	{
		if (df_key_code(keys, &key) != repeated)
			continue;
		if (df_compare_to_mark(keys, &key, &first) == 0)
			ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
					errmsg("bookmark keys of job \"%s\" are not unique",
						   batch->base.run->job->name),
					errdetail("Several rows have %s.",
							  df_jsonb_text(df_mark_to_jsonb(keys, &key))),
					errhint("Add a column that tells them apart, as in "
							"'{updated_at,id}'."));
		df_copy_mark(keys, &key, &first);
	}
	df_feed_pass_end(pass);
}

/* Find the batch's size and its bookmark. */
static void
survey_batch(RowBatch *batch)
{
	DfFeedBounds *bounds = &batch->bounds;
	const DfMark *highest;

	if (batch->survey != NULL)
		return;
	batch->survey = df_feed_survey(batch->feed);
	check_unique(batch);

	highest = &batch->survey->highest;
	batch->base.rows = batch->survey->rows;
	if (batch->base.rows > 0 && bounds->again == NULL &&
		df_compare_to_mark(bounds->keys, highest, &bounds->bookmark) > 0)
		batch->base.bookmark = df_mark_to_jsonb(bounds->keys, highest);
}

/* The bookmark, the length of any sketch, that sketch, and the codes. */
static void
describe(DfJobBatch *base, StringInfo description)
{
	RowBatch *batch = (RowBatch *) base;
	const DfJob *job = base->run->job;
	int sketch_bits = batch->bounds.sketch_bits;
	const DfKeyRecord *record;
	DfString sketch = df_string("");
	const char *bookmark;

	if (job->advances == 0 || job->bookmark == NULL)
		sketch_bits = Min(sketch_bits, FIRST_DESCRIPTION_BITS);
	survey_batch(batch);
	record = finished_record(batch, sketch_bits);
	bookmark = df_jsonb_text(base->bookmark);
	pq_sendbytes(description, bookmark, (int) strlen(bookmark) + 1);
	if (record->sketch != NULL)
		sketch = df_sketch_encode(record->sketch);
	pq_sendint32(description, sketch.len);
	pq_sendbytes(description, sketch.data, (int) sketch.len);
	df_codes_encode(record->codes, 0, SIZE_MAX, description);
}

static void
take_description(RowBatch *batch, StringInfo description)
{
	const char *bookmark = pq_getmsgrawstring(description);
	int size = (int) pq_getmsgint(description, sizeof(int32));
	DfString sketch = {pq_getmsgbytes(description, size), size};

	pg_verifymbstr(bookmark, (int) strlen(bookmark), false);
	batch->base.bookmark = df_read_bookmark(DatumGetJsonbP(
		DirectFunctionCall1(jsonb_in, CStringGetDatum(bookmark))));
	batch->bounds.again = df_codes_create();
	df_codes_decode(batch->bounds.again,
					(DfString){description->data + description->cursor,
							   description->len - description->cursor});
	if (size > 0)
		df_recall_sketched(&batch->base, &batch->bounds,
						   df_sketch_decode(sketch));
	df_codes_sort(batch->bounds.again, NULL);
}

static DfJobBatch *
choose(const DfRun *run)
{
	RowBatch *batch = palloc0(sizeof(RowBatch));
	DfFeedBounds *bounds = &batch->bounds;

	batch->base =
		(DfJobBatch){&df_key_tracker, run, .bookmark = run->job->bookmark};
	bounds->keys = df_job_keys_create(run->source, run->keys);
	bounds->bookmark = df_mark_from_jsonb(bounds->keys, run->job->bookmark);
	df_load_windows(run, bounds);
	if (run->replay != NULL)
		take_description(batch, run->replay);

	batch->feed = df_feed_begin(run->source, bounds);
	batch->base.is_empty =
		df_feed_estimate_rows(batch->feed) == 0 && run->replay == NULL;
	return &batch->base;
}

static void
open_batch(DfJobBatch *base)
{
	df_create_new_rows_of(base->run->source, ((RowBatch *) base)->feed);
}

static void
close_batch(DfJobBatch *base)
{
	RowBatch *batch = (RowBatch *) base;

	survey_batch(batch);
	if (base->run->advance)
		df_close_windows(base->run);
	if (!base->is_empty && batch->bounds.needs_record)
		df_open_window(base, finished_record(batch, batch->bounds.sketch_bits));
	df_feed_end(batch->feed);
}

const DfTracker df_key_tracker = {origin, choose, open_batch, describe,
								  close_batch};
