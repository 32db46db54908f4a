/*-------------------------------------------------------------------------
 *
 * bookmarks.c
 *	  Move a job's bookmark by hand, or drop the job.
 *
 * Each move starts a new epoch, so that what is then processed again is not
 * mistaken for the retry of a load that a warehouse already has.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "utils/varlena.h"

#include "pg/jobs/job.h"

static DfJob *
lock_named_job(FunctionCallInfo fcinfo, bool create)
{
	df_require_argument(fcinfo, 0, "job");
	return df_lock_job(text_to_cstring(PG_GETARG_TEXT_PP(0)), create);
}

static void
move_bookmark(DfJob *job, Jsonb *bookmark)
{
	job->bookmark = bookmark;
	job->epoch++;
	df_save_job(job);
}

/* Forget what the runs after this one have processed. */
static void
undo_runs(const DfJob *job, int64 last_kept)
{
	df_state_row("DELETE FROM dynframe.job_ledger WHERE job = $1 AND run > $2;"
				 "DELETE FROM dynframe.job_windows WHERE job = $1 AND run > $2;"
				 "UPDATE dynframe.job_history SET undone = true"
				 " WHERE job = $1 AND run > $2 AND NOT undone",
				 DF_PARAMETERS(df_bigint(job->id), df_bigint(last_kept)));
}

static void
reset_job(DfJob *job)
{
	undo_runs(job, 0);
	job->origin = NULL;
	job->keys = NULL;
	move_bookmark(job, NULL);
}

void
df_check_bookmark(const DfJob *job, Jsonb *bookmark, ArrayType *keys)
{
	const NullableDatum *row = df_state_row(
		"SELECT array_to_string(expected, ', ')"
		" FROM coalesce($2::text[], '{modified_before}') expected,"
		"  LATERAL (SELECT ARRAY(SELECT jsonb_object_keys($1))) f (fields)"
		" WHERE NOT fields <@ expected[:cardinality(fields)]",
		DF_PARAMETERS(df_jsonb(bookmark), df_by_reference(NAMEARRAYOID, keys)));

	if (row != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bookmark %s does not suit job \"%s\"",
					   df_jsonb_text(bookmark), job->name),
				errhint("Call dynframe.set_bookmark() with the fields: %s.",
						TextDatumGetCString(row[0].value)));
}

/* A time such as "yesterday" must not move on. */
Jsonb *
df_read_bookmark(Jsonb *argument)
{
	const NullableDatum *row = NULL;

	if (JB_ROOT_IS_OBJECT(argument) && JB_ROOT_COUNT(argument) > 0)
		row = df_state_row(
			"SELECT jsonb_object_agg(key, CASE key WHEN 'modified_before'"
			"  THEN to_jsonb((value #>> '{}')::timestamptz) ELSE value END)"
			" FROM jsonb_each($1)"
			" HAVING every(jsonb_typeof(value) IN ('string', 'number'))",
			DF_PARAMETERS(df_jsonb(argument)));
	if (row == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bookmark must be a JSON object of strings and numbers"),
				errhint("For example, {\"id\": 500} or "
						"{\"modified_before\": \"2024-03-01 12:00Z\"}."));
	return DatumGetJsonbP(row[0].value);
}

PG_FUNCTION_INFO_V1(dynframe_set_bookmark);

Datum
dynframe_set_bookmark(PG_FUNCTION_ARGS)
{
	DfJob *job = lock_named_job(fcinfo, true);
	Jsonb *bookmark;

	df_require_argument(fcinfo, 1, "bookmark");
	bookmark = df_read_bookmark(PG_GETARG_JSONB_P(1));
	if (job->origin != NULL)
		df_check_bookmark(job, bookmark, job->keys);

	df_state_row("DELETE FROM dynframe.job_windows WHERE job = $1",
				 DF_PARAMETERS(df_bigint(job->id)));
	move_bookmark(job, bookmark);
	PG_RETURN_VOID();
}

static void
reset_partitions(const DfJob *job, const char *partition_filter)
{
	Relation source;

	if (job->origin == NULL || job->keys != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot reset partitions of job \"%s\"", job->name),
				job->origin == NULL ?
					errdetail("It has no source until it has run.") :
					errdetail("It is tracked by keys, not by objects."));

	source = relation_openrv(makeRangeVarFromNameList(textToQualifiedNameList(
								 cstring_to_text(job->source))),
							 AccessShareLock);
	df_forget_partitions(job, source, partition_filter);
	relation_close(source, NoLock);
}

PG_FUNCTION_INFO_V1(dynframe_reset_bookmark);

Datum
dynframe_reset_bookmark(PG_FUNCTION_ARGS)
{
	DfJob *job = lock_named_job(fcinfo, false);

	if (PG_ARGISNULL(1))
		reset_job(job);
	else
		reset_partitions(job, text_to_cstring(PG_GETARG_TEXT_PP(1)));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(dynframe_rewind_bookmark);

Datum
dynframe_rewind_bookmark(PG_FUNCTION_ARGS)
{
	DfJob *job = lock_named_job(fcinfo, false);
	const NullableDatum *row;
	int64 run;

	df_require_argument(fcinfo, 1, "run_id");
	run = PG_GETARG_INT64(1);
	row = df_state_row("SELECT bookmark FROM dynframe.job_history"
					   " WHERE job = $1 AND run = $2 AND NOT undone",
					   DF_PARAMETERS(df_bigint(job->id), df_bigint(run)));
	if (row == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("job \"%s\" cannot be rewound to run %lld", job->name,
					   (long long) run),
				errhint("Choose a run in dynframe.job_runs that no reset or "
						"rewind has undone."));

	undo_runs(job, run);
	move_bookmark(job, df_jsonb_or_null(row[0]));
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(dynframe_drop_job);

Datum
dynframe_drop_job(PG_FUNCTION_ARGS)
{
	DfJob *job = lock_named_job(fcinfo, false);

	job->source = NULL;
	job->last_run = 0;
	job->checked = 0;
	reset_job(job);
	df_state_row("DELETE FROM dynframe.job_history WHERE job = $1;"
				 "DELETE FROM dynframe.job_bad_rows WHERE job = $1;"
				 "UPDATE dynframe.job_state SET dropped = true WHERE id = $1",
				 DF_PARAMETERS(df_bigint(job->id)));
	PG_RETURN_VOID();
}
