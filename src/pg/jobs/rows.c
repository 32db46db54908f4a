/*-------------------------------------------------------------------------
 *
 * rows.c
 *	  Track any table or view by keys that grow.
 *
 * A row can commit after a run has read higher keys.  So each run leaves a
 * window open: the bookmark that it started from, and the codes of the keys
 * that it delivered.  Later runs read from the lowest open window, and pass
 * over the keys in any.  A window closes only when a run has looked through it
 * after the lookback was over, however long the job has been idle.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "libpq/pqformat.h"
#include "utils/rel.h"

#include "pg/compat.h"
#include "pg/jobs/feed.h"
#include "pg/jobs/new_rows.h"

#define RANGES_IN_PART 65536

/* Up to this many rows, a window is not worth narrowing. */
#define FEW_ROWS 100000

typedef struct RowBatch
{
	DfJobBatch base;
	DfFeedBounds bounds; /* the floor is that of the lowest open window */
	DfFeed *feed;
	DfFeedSurvey *survey; /* NULL until it is needed */

	/* Only if the first key is a timestamp, and from before the snapshot. */
	TimestampTz chosen;
	Datum oldest_age; /* an interval: of the open transactions here */
} RowBatch;

/* They close in order, even if the clock has been set back. */
static const char *const close_windows_sql =
	"DELETE FROM dynframe.job_windows WHERE job = $1 AND NOT $3 AND"
	" run < ALL (SELECT run FROM dynframe.job_windows"
	"  WHERE job = $1 AND $2 > '0' AND now() - opened < $2);"
	"SELECT FROM dynframe.job_windows WHERE job = $1 LIMIT 1";

/* The first statement drops what this transaction has seen of the view. */
static const char *const oldest_age_sql =
	"SELECT pg_stat_clear_snapshot();"
	"SELECT clock_timestamp() - least(min(xact_start), now())"
	" FROM pg_stat_activity WHERE datname = current_database()"
	" AND backend_type <> 'autovacuum worker'";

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
load_windows(const DfJob *job, DfFeedBounds *bounds)
{
	List *parts = df_state_query(&(DfStateQuery){
		.sql = "SELECT above, keys FROM dynframe.job_windows WHERE job = $1"
			   " ORDER BY run, part",
		.parameters = DF_PARAMETERS(df_bigint(job->id))});
	ListCell *cell;

	bounds->floor = bounds->bookmark;
	bounds->seen = df_codes_create();
	foreach (cell, parts)
	{
		const NullableDatum *part = lfirst(cell);
		bytea *codes = DatumGetByteaP(part[1].value);

		if (foreach_current_index(cell) == 0)
			bounds->floor =
				df_mark_from_jsonb(bounds->keys, df_jsonb_or_null(part[0]));
		df_codes_decode(bounds->seen,
						(DfString){VARDATA(codes), VARSIZE(codes) - VARHDRSZ});
		pfree(codes);
	}
	sort_codes(bounds->seen);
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
codes_above(const RowBatch *batch, const DfMark *mark)
{
	DfJobKeys *keys = batch->bounds.keys;
	DfFeedPass *pass = df_feed_pass_begin(batch->feed);
	DfCodes *codes = df_codes_create();
	DfMark key;

	while (next_key(batch, pass, &key))
	{
		if (df_compare_to_mark(keys, &key, mark) > 0)
			df_codes_add(codes, df_key_code(keys, &key));
	}
	df_feed_pass_end(pass);
	return codes;
}

static DfCodes *
all_codes(const RowBatch *batch)
{
	if (batch->survey->codes == NULL)
		batch->survey->codes = codes_above(batch, &(DfMark){0});
	return batch->survey->codes;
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

static void
describe(DfJobBatch *base, StringInfo description)
{
	RowBatch *batch = (RowBatch *) base;
	const char *bookmark;

	survey_batch(batch);
	bookmark = df_jsonb_text(base->bookmark);
	pq_sendbytes(description, bookmark, (int) strlen(bookmark) + 1);
	df_codes_encode(all_codes(batch), 0, SIZE_MAX, description);
}

static void
take_description(RowBatch *batch, StringInfo description)
{
	const char *bookmark = pq_getmsgrawstring(description);

	pg_verifymbstr(bookmark, (int) strlen(bookmark), false);
	batch->base.bookmark = df_read_bookmark(DatumGetJsonbP(
		DirectFunctionCall1(jsonb_in, CStringGetDatum(bookmark))));
	batch->bounds.again = df_codes_create();
	df_codes_decode(batch->bounds.again,
					(DfString){description->data + description->cursor,
							   description->len - description->cursor});
	sort_codes(batch->bounds.again);
}

static bool
leads_with_timestamp(const DfJobKeys *keys)
{
	Oid type = keys->columns[0].type;

	return type == TIMESTAMPOID || type == TIMESTAMPTZOID;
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
	load_windows(run->job, bounds);
	if (run->replay != NULL)
		take_description(batch, run->replay);
	if (leads_with_timestamp(bounds->keys))
	{
		batch->chosen = GetCurrentTimestamp();
		batch->oldest_age = df_state_row(oldest_age_sql, NULL)->value;
	}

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

/*
 * Hashes do not form ranges.  But if the first key is the time when a row was
 * written, one that commits within the lookback is at most that far below the
 * highest.  So a large batch's window need hold only its last rows.
 *
 * That is measured from the present if the highest lies in the future, and a
 * transaction that is still open may have rows as old as itself.
 */
static bool
narrow_window(const RowBatch *batch, DfMark *above)
{
	DfJobKeys *keys = batch->bounds.keys;
	DfMark recent = {.count = 1};
	Timestamp latest;

	if (batch->base.rows <= FEW_ROWS || !leads_with_timestamp(keys))
		return false;
	latest =
		Min(DatumGetTimestamp(batch->survey->highest.values[0]), batch->chosen);
	recent.values[0] = DirectFunctionCall2(
		timestamp_mi_interval, TimestampGetDatum(latest),
		DirectFunctionCall2(interval_pl, batch->oldest_age,
							PointerGetDatum(batch->base.run->lookback)));
	if (above->count > 0 && df_compare_to_mark(keys, above, &recent) >= 0)
		return false;
	*above = recent;
	return true;
}

/* It has a row even if it has no codes. */
static void
open_window(const RowBatch *batch, const DfMark *above, const DfCodes *codes)
{
	const DfRun *run = batch->base.run;
	Jsonb *bookmark = df_mark_to_jsonb(batch->bounds.keys, above);
	int64 part = 0;

	do
	{
		StringInfoData bytes;

		pq_begintypsend(&bytes);
		df_codes_encode(codes, part * RANGES_IN_PART, RANGES_IN_PART, &bytes);
		df_state_row(
			"INSERT INTO dynframe.job_windows"
			" VALUES ($1, $2, $3, clock_timestamp(), $4, $5)",
			DF_PARAMETERS(df_bigint(run->job->id), df_bigint(run->id),
						  df_bigint(part), df_jsonb(bookmark),
						  df_by_reference(BYTEAOID, pq_endtypsend(&bytes))));
		pfree(bytes.data);
	} while ((size_t) ++part * RANGES_IN_PART < codes->count);
}

static void
update_windows(RowBatch *batch)
{
	const DfRun *run = batch->base.run;
	bool looks_back = df_interval_sign(run->lookback) > 0;
	DfMark above = batch->bounds.bookmark;

	/* A replay has passed over any late rows, so it closes no window. */
	bool others_are_open =
		df_state_row(close_windows_sql,
					 DF_PARAMETERS(df_bigint(run->job->id),
								   df_by_reference(INTERVALOID, run->lookback),
								   df_boolean(looks_back &&
											  run->replay != NULL))) != NULL;

	if (batch->base.is_empty || !looks_back)
		return;
	if (!others_are_open && narrow_window(batch, &above))
		open_window(batch, &above, codes_above(batch, &above));
	else
		open_window(batch, &above, all_codes(batch));
}

static void
close_batch(DfJobBatch *base)
{
	RowBatch *batch = (RowBatch *) base;

	survey_batch(batch);
	if (base->run->advance)
		update_windows(batch);
	df_feed_end(batch->feed);
}

const DfTracker df_key_tracker = {origin, choose, open_batch, describe,
								  close_batch};
