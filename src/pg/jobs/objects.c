/*-------------------------------------------------------------------------
 *
 * objects.c
 *	  Track a dynframe table by its objects' keys and ETags.
 *
 * No time decides what is new, since an object can appear long after the time
 * that it bears.  The ledger is asked about a page of the listing at a time,
 * while the next pages are fetched, so a run's cost follows what it lists and
 * not what the ledger holds.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "pg/bridge.h"
#include "pg/functions/arguments.h"
#include "pg/jobs/job.h"
#include "pg/jobs/new_rows.h"
#include "pg/jobs/partition_filter.h"
#include "pg/listing/frozen.h"
#include "pg/read/rejects.h"

typedef struct ObjectBatch
{
	DfJobBatch base;
	DfFrozenTable frozen;
} ObjectBatch;

/*
 * The objects of a page that are not processed, and whether each has changed.
 */
static const char *const look_up_sql =
	"SELECT input.*, last.etag IS NOT NULL FROM input LEFT JOIN LATERAL"
	" (SELECT run, etag FROM dynframe.job_ledger"
	"  WHERE job = $1 AND key = input.key ORDER BY run DESC LIMIT 1) last ON true"
	" WHERE CASE WHEN last.run IS NULL"
	"  THEN modified >= $2 ELSE last.etag IS DISTINCT FROM input.etag END";

/* At least one, however large, or else the job would stop there for ever. */
static const char *const oldest_sql =
	"SELECT key, etag, size, modified FROM"
	" (SELECT *, row_number() OVER w AS number, sum(size) OVER w AS total"
	"  FROM (SELECT * FROM input ORDER BY modified, key LIMIT $1) oldest"
	"  WINDOW w AS (ORDER BY modified, key ROWS UNBOUNDED PRECEDING)) counted"
	" WHERE number = 1 OR total <= $2";

static const char *const record_sql =
	"INSERT INTO dynframe.job_ledger (job, run, key, etag)"
	" SELECT $1, $2, key, CASE WHEN $3 THEN etag END FROM input"
	" ON CONFLICT (job, key, run) DO UPDATE SET etag = excluded.etag";

static const char *const keep_rejects_sql =
	"WITH kept AS (INSERT INTO dynframe.job_bad_rows"
	"  SELECT $1, $2, row_number() OVER (), * FROM"
	"  (SELECT DISTINCT ON (object COLLATE \"C\", record)"
	"     object, line, column_name, reason, raw FROM input) distinct_rows"
	"  RETURNING 1)"
	" SELECT count(*) FROM kept";

static Tuplestorestate *
new_store(void)
{
	return tuplestore_begin_heap(false, false, work_mem);
}

static List *
query_objects(Tuplestorestate *objects, const char *sql,
			  const DfParameter *parameters, Tuplestorestate *output)
{
	return df_state_query(
		&(DfStateQuery){sql, parameters, objects, df_object_desc(), output});
}

static char *
location_of(const DfTable *table)
{
	DfString location = df_string(table->location);

	while (location.len > 1 && location.data[location.len - 1] == '/')
		location.len--;
	return df_displayable(location);
}

static char *
origin(const DfRun *run)
{
	return location_of(df_table_from_relation(run->source));
}

/* Up to "limit" more objects of a listing. */
static Tuplestorestate *
list_objects(DfFilteredListing *listing, int64 limit)
{
	Tuplestorestate *objects = new_store();
	TupleDesc desc = df_object_desc();
	const DfObject *object;

	while (limit-- > 0 && (object = df_filtered_listing_next(listing)) != NULL)
		df_put_object(objects, desc, object);
	return objects;
}

static void
raise_changed(const DfRun *run, const char *key)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("object \"%s\" has changed since job \"%s\" processed it",
				   df_displayable(df_string(key)), run->job->name),
			errhint("Pass on_changed => 'reprocess' to process all of it "
					"again, or 'skip' to leave it out."));
}

static void
add_new_objects(const DfRun *run, Tuplestorestate *page, TimestampTz not_before,
				Tuplestorestate *objects)
{
	TupleDesc desc = df_object_desc();
	List *rows = query_objects(
		page, look_up_sql,
		DF_PARAMETERS(df_bigint(run->job->id), df_time(not_before)), NULL);
	ListCell *cell;

	foreach (cell, rows)
	{
		const NullableDatum *row = lfirst(cell);
		Datum values[] = {row[0].value, row[1].value, row[2].value,
						  row[3].value};
		bool nulls[lengthof(values)] = {0};
		bool changed = DatumGetBool(row[lengthof(values)].value);

		if (changed && run->on_changed == DF_CHANGED_ERROR)
			raise_changed(run, TextDatumGetCString(values[0]));
		if (!changed || run->on_changed == DF_CHANGED_REPROCESS)
			tuplestore_putvalues(objects, desc, values, nulls);
	}
}

static TimestampTz
takeover_time(const DfJob *job)
{
	return DatumGetTimestampTz(
		df_state_row("SELECT coalesce($1 ->> 'modified_before',"
					 " '-infinity')::timestamptz",
					 DF_PARAMETERS(df_jsonb(job->bookmark)))
			->value);
}

static Tuplestorestate *
find_new_objects(const DfRun *run)
{
	Tuplestorestate *objects = new_store();
	TimestampTz not_before = takeover_time(run->job);
	MemoryContext work = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe listing", ALLOCSET_DEFAULT_SIZES);
	MemoryContext scratch =
		AllocSetContextCreate(work, "dynframe page", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(work);
	DfFilteredListing *listing;
	int64 listed;

	/* The statement's is from before the wait for any other run. */
	PushActiveSnapshot(GetTransactionSnapshot());
	listing = df_filtered_listing_begin(
		run->source, df_readable_table(run->source_id), run->partition_filter);
	MemoryContextSwitchTo(scratch);
	do
	{
		Tuplestorestate *page = list_objects(listing, DF_FULL_PAGE);

		listed = tuplestore_tuple_count(page);
		add_new_objects(run, page, not_before, objects);
		tuplestore_end(page);
		MemoryContextReset(scratch);
	} while (listed == DF_FULL_PAGE);
	PopActiveSnapshot();

	MemoryContextSwitchTo(old);
	MemoryContextDelete(work);
	return objects;
}

static Tuplestorestate *
take_oldest(const DfRun *run, Tuplestorestate *objects)
{
	Tuplestorestate *oldest;

	if (run->max_objects == PG_INT64_MAX && run->max_bytes == PG_INT64_MAX)
		return objects;
	oldest = new_store();
	query_objects(
		objects, oldest_sql,
		DF_PARAMETERS(df_bigint(run->max_objects), df_bigint(run->max_bytes)),
		oldest);
	tuplestore_end(objects);
	return oldest;
}

static void
describe(DfJobBatch *base, StringInfo description)
{
	DfObjectCursor *cursor =
		df_object_cursor(((ObjectBatch *) base)->frozen.objects);
	const DfObject *object;

	while ((object = df_next_object(cursor)) != NULL)
	{
		pq_sendbytes(description, object->key, (int) strlen(object->key) + 1);
		pq_sendbytes(description, object->etag, (int) strlen(object->etag) + 1);
		pq_sendint64(description, object->size);
		pq_sendint64(description, object->modified);
	}
}

/*
 * The description comes from a warehouse, but a scan judges every key anew, so
 * it cannot lead outside the table.
 */
static Tuplestorestate *
described_objects(StringInfo description)
{
	Tuplestorestate *objects = new_store();
	TupleDesc desc = df_object_desc();

	while (description->cursor < description->len)
	{
		DfObject object;

		object.key = pq_getmsgrawstring(description);
		object.etag = pq_getmsgrawstring(description);
		object.size = pq_getmsgint64(description);
		object.modified = pq_getmsgint64(description);
		df_put_object(objects, desc, &object);
	}
	return objects;
}

static DfJobBatch *
choose(const DfRun *run)
{
	ObjectBatch *batch = palloc0(sizeof(ObjectBatch));
	Tuplestorestate *objects = run->replay != NULL ?
								   described_objects(run->replay) :
								   take_oldest(run, find_new_objects(run));
	const NullableDatum *summary = linitial(query_objects(
		objects,
		"SELECT sum(size)::bigint, coalesce($1, '{}') ||"
		" jsonb_build_object('last_modified', greatest(max(modified),"
		"  ($1 ->> 'last_modified')::timestamptz)) FROM input",
		DF_PARAMETERS(df_jsonb(run->job->bookmark)), NULL));

	batch->frozen = (DfFrozenTable){.source = RelationGetRelid(run->source),
									.objects = objects,
									.bytes = DatumGetInt64(summary[0].value),
									.rejects = new_store()};
	batch->base = (DfJobBatch){.tracker = &df_object_tracker,
							   .run = run,
							   .is_empty = summary[0].isnull,
							   .bookmark = df_jsonb_or_null(summary[1]),
							   .objects = tuplestore_tuple_count(objects)};
	return &batch->base;
}

static void
open_batch(DfJobBatch *base)
{
	DfFrozenTable *frozen = &((ObjectBatch *) base)->frozen;

	frozen->relid = df_create_new_rows_like(base->run->source);
	df_freeze_table(frozen);
}

/* A reset of partitions belongs to the next run, whose own rows replace it. */
static void
record_objects(const DfJob *job, Tuplestorestate *objects, bool processed)
{
	query_objects(objects, record_sql,
				  DF_PARAMETERS(df_bigint(job->id),
								df_bigint(job->last_run + 1),
								df_boolean(processed)),
				  NULL);
}

static int64
keep_rejects(const DfRun *run, Tuplestorestate *rejects)
{
	const NullableDatum *count = linitial(df_state_query(&(DfStateQuery){
		keep_rejects_sql,
		DF_PARAMETERS(df_bigint(run->job->id), df_bigint(run->id)), rejects,
		df_reject_desc(), NULL}));

	return DatumGetInt64(count->value);
}

static void
close_batch(DfJobBatch *base)
{
	const DfFrozenTable *frozen = &((ObjectBatch *) base)->frozen;

	if (base->run->advance && !base->is_empty)
		record_objects(base->run->job, frozen->objects, true);
	if (tuplestore_tuple_count(frozen->rejects) > 0)
		base->rejected = keep_rejects(base->run, frozen->rejects);
	base->rows = Max(frozen->records - base->rejected, 0);
	tuplestore_end(frozen->objects);
	tuplestore_end(frozen->rejects);
}

const DfTracker df_object_tracker = {origin, choose, open_batch, describe,
									 close_batch};

void
df_forget_partitions(const DfJob *job, Relation source,
					 const char *partition_filter)
{
	MemoryContext work = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe listing", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(work);
	const DfTable *table = df_readable_table(RelationGetRelid(source));
	Tuplestorestate *objects;

	df_check_origin(job, location_of(table));
	objects =
		list_objects(df_filtered_listing_begin(source, table, partition_filter),
					 PG_INT64_MAX);
	record_objects(job, objects, false);
	tuplestore_end(objects);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(work);
}
