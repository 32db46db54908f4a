/*-------------------------------------------------------------------------
 *
 * scan.c
 *	  The backend's side of a scan: objects go in, rows come out in order.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"
#include "engine/scan_internal.h"

static const DfError out_of_memory = {.status = DF_NO_MEMORY,
									  .message = "out of memory"};

const DfError *
df_keep_error(const DfError *err)
{
	DfError *copy = df_alloc(sizeof(DfError));

	return copy != NULL ? memcpy(copy, err, sizeof(DfError)) : &out_of_memory;
}

static void
free_error(const DfError *err)
{
	if (err != &out_of_memory)
		df_free((void *) err);
}

static void
range_arrived(DfFetcher *fetcher, DfFetchedRange *range)
{
	DfScan *scan = DF_CONTAINER_OF(DfScan, fetcher, fetcher);

	pthread_mutex_lock(&scan->lock);
	df_fetch_arrived(range);
	df_schedule(scan);
	pthread_mutex_unlock(&scan->lock);
}

DfStatus
df_scan_create(const DfScanOptions *options, DfScan **scan, DfError *err)
{
	int nlanes = options->nthreads + 1;
	DfScan *result =
		df_alloc_zero(sizeof(DfScan) + (size_t) nlanes * sizeof(DfLane));

	if (result == NULL)
		return df_no_memory(err);
	result->options = *options;
	pthread_mutex_init(&result->lock, NULL);
	result->fetcher.store = options->store;
	result->fetcher.on_arrival = range_arrived;
	result->next_position = 1;
	df_totals_init(&result->totals, options->query.aggregation);
	result->totals_are_pending = options->query.aggregation != NULL;
	result->nlanes = nlanes;
	for (int i = 0; i < nlanes; i++)
		result->lanes[i] = (DfLane){.task.run = df_run_lane, .scan = result};

	df_enroll_scan(result);
	*scan = result;
	return DF_OK;
}

DfScanPiece *
df_free_piece(DfScanPiece *piece)
{
	DfScanPiece *next = piece->next;

	while (piece->first_rows != NULL)
	{
		DfRows *rows = piece->first_rows;

		piece->first_rows = rows->next;
		df_rows_free(rows);
	}
	free_error(piece->error);
	df_free(piece);
	return next;
}

/* No lane may be using the job, and the lock must not be held. */
static void
free_job(DfScanJob *job)
{
	DfArena arena;

	while (job->first_piece != NULL)
		job->first_piece = df_free_piece(job->first_piece);
	if (job->source != NULL)
		job->source->ops->close(job->source);
	df_fetch_free(&job->fetch, &job->input);
	free_error(job->error);

	arena = job->arena;
	df_arena_free(&arena);
}

DfScanCounts
df_scan_free(DfScan *scan)
{
	DfScanCounts counts;

	pthread_mutex_lock(&scan->lock);
	scan->stopping = true;
	pthread_mutex_unlock(&scan->lock);

	for (int i = 0; i < scan->nlanes; i++)
		df_pool_cancel(&scan->lanes[i].task);
	for (int i = 0; i < scan->nlanes; i++)
		df_empty_lane(&scan->lanes[i]);
	while (scan->first_job != NULL)
	{
		DfScanJob *job = scan->first_job;

		scan->first_job = job->next;
		free_job(job);
	}

	counts = scan->counts;
	df_totals_destroy(&scan->totals);
	pthread_mutex_destroy(&scan->lock);
	df_dismiss_scan(scan);
	df_free(scan);
	df_pool_trim_memory();
	return counts;
}

DfScanProgress
df_scan_progress(DfScan *scan)
{
	DfScanProgress progress = scan->progress;

	pthread_mutex_lock(&scan->lock);
	progress.records = scan->counts.records;
	pthread_mutex_unlock(&scan->lock);
	return progress;
}

bool
df_scan_wants_objects(const DfScan *scan)
{
	return !scan->no_more_objects && scan->njobs < df_request_allowance(scan);
}

static bool
copy_constants(DfScanJob *job, const DfReadSpec *spec,
			   const DfConstant *constants, int nconstants)
{
	bool *stored = df_arena_alloc(&job->arena, (size_t) spec->ncolumns);

	job->constants =
		df_arena_alloc(&job->arena, (size_t) nconstants * sizeof(DfConstant));
	if (stored == NULL || job->constants == NULL)
		return false;
	job->nconstants = nconstants;
	job->constants_id = df_new_dictionary_id();
	job->context.stored = stored;

	for (int i = 0; i < spec->ncolumns; i++)
		stored[i] = spec->columns[i].stored;
	for (int i = 0; i < nconstants; i++)
	{
		DfScalar *scalar = &job->constants[i].scalar;
		int column = constants[i].column;

		job->constants[i] = constants[i];
		stored[column] = false;
		if (!df_holds_text(spec->columns[column].type.id, scalar->state))
			continue;
		scalar->value.text = df_arena_copy(
			&job->arena, (DfString){scalar->value.text, scalar->size});
		if (scalar->value.text == NULL)
			return false;
	}
	return true;
}

static DfStatus
init_job(DfScan *scan, DfScanJob *job, const DfObject *object,
		 const DfConstant *constants, int nconstants, DfError *err)
{
	const DfQuery *query = &scan->options.query;

	job->object = *object;
	job->object.key = df_arena_copy(&job->arena, df_string(object->key));
	job->object.etag = df_arena_copy(&job->arena, df_string(object->etag));
	job->context = (DfSourceContext){.spec = query->spec,
									 .condition = query->condition,
									 .chunk_size = scan->options.chunk_size,
									 .memory_share = df_memory_share(),
									 .object = &job->object};
	job->next_position = scan->next_position;
	scan->next_position += DF_JOB_POSITIONS;
	job->fetch.fetcher = &scan->fetcher;
	job->fetch.object = &job->object;
	if (job->object.key == NULL || job->object.etag == NULL ||
		!copy_constants(job, query->spec, constants, nconstants))
		return df_no_memory(err);

	DF_TRY(df_source_open(&job->context, &job->input, &job->source, err));
	return df_fetch_collect(&job->fetch, &job->input, err);
}

DfStatus
df_scan_add_object(DfScan *scan, const DfObject *object,
				   const DfConstant *constants, int nconstants, DfError *err)
{
	DfArena arena = {0};
	DfScanJob *job = df_arena_alloc_zero(&arena, sizeof(DfScanJob));

	if (job == NULL)
		return df_no_memory(err);
	job->arena = arena;
	if (init_job(scan, job, object, constants, nconstants, err) != DF_OK)
	{
		free_job(job);
		return err->status;
	}

	pthread_mutex_lock(&scan->lock);
	if (scan->njobs++ == 0)
		scan->first_job = job;
	else
		scan->last_job->next = job;
	scan->last_job = job;
	df_schedule(scan);
	pthread_mutex_unlock(&scan->lock);
	return DF_OK;
}

void
df_scan_end_objects(DfScan *scan)
{
	scan->no_more_objects = true;
}

static DfRows *
take_rows(DfScan *scan, DfScanJob *job, DfScanPiece *piece)
{
	DfRows *rows = piece->first_rows;
	size_t bytes = df_rows_bytes(rows);

	piece->first_rows = rows->next;
	piece->queued_bytes -= bytes;
	job->queued_bytes -= bytes;
	scan->queued_bytes -= bytes;

	rows->first_record += job->records_before;
	rows->object = &job->object;
	rows->constants = job->constants;
	rows->nconstants = job->nconstants;
	return rows;
}

/* What the first job has next for the backend.  END is the job's end. */
static DfScanStep
next_of_job(DfScan *scan, DfScanJob *job, DfScanResult *result)
{
	result->object = &job->object;
	while (job->first_piece != NULL)
	{
		DfScanPiece *piece = job->first_piece;

		if (piece->first_rows != NULL)
		{
			result->rows = take_rows(scan, job, piece);
			return DF_SCAN_ROWS;
		}
		if (!piece->done)
			return DF_SCAN_WAIT;
		if ((result->error = piece->error) != NULL)
			return DF_SCAN_FAILED;

		job->records_before += piece->nrecords;
		job->first_piece = df_free_piece(job->first_piece);
		scan->steps_taken++;
	}

	if (!job->exhausted || job->in_turn)
		return DF_SCAN_WAIT;
	result->error = job->error;
	return job->error != NULL ? DF_SCAN_FAILED : DF_SCAN_END;
}

/* Called and returns with the lock held. */
static void
retire_first_job(DfScan *scan)
{
	DfScanJob *job = scan->first_job;
	DfError err;

	if (job->source->ops->finish(job->source, &err) != DF_OK)
	{
		df_fail_job(scan, job, &err);
		return;
	}
	scan->first_job = job->next;
	scan->njobs--;
	scan->progress.finished_objects++;
	scan->progress.finished_bytes += job->object.size;
	scan->progress.finished_records += (uint64_t) job->records_before;
	scan->steps_taken++;

	pthread_mutex_unlock(&scan->lock);
	free_job(job);
	pthread_mutex_lock(&scan->lock);
}

/* With no jobs left, the lanes' sieves are idle. */
static DfStatus
collect_totals(DfScan *scan, DfRows **rows, DfError *err)
{
	for (int i = 0; i < scan->nlanes; i++)
	{
		if (scan->lanes[i].sieve != NULL)
			DF_TRY(df_sieve_flush(scan->lanes[i].sieve, err));
	}
	return df_rows_add_groups(rows, df_totals_take(&scan->totals, 0), err);
}

static DfScanStep
next_after_jobs(DfScan *scan, DfScanResult *result)
{
	if (!scan->no_more_objects)
		return DF_SCAN_WAIT;
	if (!scan->totals_are_pending)
		return DF_SCAN_END;

	scan->totals_are_pending = false;
	*result = (DfScanResult){.error = &scan->totals_error};
	if (collect_totals(scan, &result->rows, &scan->totals_error) != DF_OK)
		return DF_SCAN_FAILED;
	return result->rows != NULL ? DF_SCAN_ROWS : DF_SCAN_END;
}

DfScanStep
df_scan_next(DfScan *scan, DfScanResult *result)
{
	DfScanStep step = DF_SCAN_END;

	pthread_mutex_lock(&scan->lock);
	while (scan->first_job != NULL &&
		   (step = next_of_job(scan, scan->first_job, result)) == DF_SCAN_END)
		retire_first_job(scan);
	if (step == DF_SCAN_END)
		step = next_after_jobs(scan, result);

	scan->backend_waiting = step == DF_SCAN_WAIT;
	scan->suspended = false;
	df_schedule(scan);
	pthread_mutex_unlock(&scan->lock);

	if (step == DF_SCAN_WAIT)
		df_reclaim_for(scan);
	return step;
}
