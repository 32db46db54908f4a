/*-------------------------------------------------------------------------
 *
 * lane.c
 *	  What a worker thread does for a scan.
 *
 * The functions here are entered and left with the scan's lock held, and
 * release it for the real work.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"
#include "engine/scan_internal.h"

/* Turns and batches after which a lane lets other tasks have its thread. */
#define STEPS_PER_TASK 64

/* Rows that are worth a switch to the backend's thread and back. */
#define WAKING_BYTES DF_MB

static DfScanPiece *
add_piece(DfScanJob *job)
{
	DfScanPiece *piece = df_alloc_zero(sizeof(DfScanPiece));

	if (piece == NULL)
		return NULL;
	if (job->first_piece == NULL)
		job->first_piece = piece;
	else
		job->last_piece->next = piece;
	job->last_piece = piece;
	job->unfinished_pieces++;
	return piece;
}

static DfStatus
advance_source(DfLane *lane, DfScanJob *job, DfTurn *turn, DfError *err)
{
	if (lane->sieve == NULL)
		DF_TRY(df_sieve_create(&lane->scan->options.query, &lane->scan->totals,
							   &lane->sieve, err));
	DF_TRY(job->source->ops->advance(job->source, &job->input, &lane->workspace,
									 turn, err));
	if (turn->decoder != NULL)
		df_lazy_batch_begin(&lane->sieve->batch, turn->decoder, job->constants,
							job->nconstants, job->constants_id);
	return DF_OK;
}

static DfStatus
run_turn(DfLane *lane, DfScanJob *job, DfError *err)
{
	DfScan *scan = lane->scan;
	DfTurn turn = {0};
	DfStatus status;

	DF_TRY(df_fetch_lend(&job->fetch, &job->input, err));
	df_schedule(scan);

	pthread_mutex_unlock(&scan->lock);
	status = advance_source(lane, job, &turn, err);
	if (status != DF_OK || turn.decoder == NULL)
		df_workspace_end_piece(&lane->workspace);
	pthread_mutex_lock(&scan->lock);
	DF_TRY(status);

	job->exhausted |= turn.exhausted;
	scan->counts.skipped_row_groups += turn.skipped_row_groups;
	if (turn.decoder != NULL)
	{
		lane->job = job;
		lane->sieve->position = job->next_position;
		job->next_position += DF_PIECE_POSITIONS;
		lane->piece = add_piece(job);
		if (lane->piece == NULL)
			return df_no_memory(err);
	}
	return df_fetch_collect(&job->fetch, &job->input, err);
}

static void
take_turn(DfLane *lane, DfScanJob *job)
{
	DfError err;

	job->in_turn = true;
	if (run_turn(lane, job, &err) != DF_OK)
		df_fail_job(lane->scan, job, &err);
	job->in_turn = false;

	if (job->exhausted && lane->piece == NULL)
		df_wake_backend(lane->scan);
	df_schedule(lane->scan);
}

static void
queue_rows(DfLane *lane, DfRows *rows)
{
	DfScanPiece *piece = lane->piece;
	size_t bytes = df_rows_bytes(rows);

	rows->first_record = piece->nrecords;
	if (piece->first_rows == NULL)
		piece->first_rows = rows;
	else
		piece->last_rows->next = rows;
	piece->last_rows = rows;

	piece->queued_bytes += bytes;
	lane->job->queued_bytes += bytes;
	lane->scan->queued_bytes += bytes;
}

/* Waking the backend for fewer bytes of rows would only cost time. */
static void
offer_rows(DfScan *scan, size_t least)
{
	const DfScanJob *job = scan->first_job;

	if (job->queued_bytes >= least || scan->options.may_stop_early ||
		(job->exhausted && job->unfinished_pieces == 0))
		df_wake_backend(scan);
}

static void
end_piece(DfLane *lane, const DfError *err)
{
	DfScanJob *job = lane->job;

	lane->piece->done = true;
	job->unfinished_pieces--;
	lane->scan->pieces_ended++;
	if (err != NULL)
	{
		lane->piece->error = df_keep_error(err);
		job->exhausted = true;
		df_wake_backend(lane->scan);
	}
	lane->piece = NULL;
}

static void
decode_batch(DfLane *lane)
{
	DfScan *scan = lane->scan;
	DfRows *rows;
	int nrecords;
	DfError err;
	DfStatus status;

	pthread_mutex_unlock(&scan->lock);
	status = df_sieve_next(lane->sieve, &nrecords, &rows, &err);
	if (status != DF_OK || nrecords == 0)
		df_workspace_end_piece(&lane->workspace);
	pthread_mutex_lock(&scan->lock);

	lane->piece->nrecords += lane->sieve->batch.records.skipped;
	if (rows != NULL)
		queue_rows(lane, rows);
	lane->piece->nrecords += nrecords;
	lane->piece->ndecoded += nrecords;
	scan->counts.records += (uint64_t) nrecords;

	if (status != DF_OK || nrecords == 0)
		end_piece(lane, status != DF_OK ? &err : NULL);
	if (!scan->stopping && lane->job == scan->first_job)
		offer_rows(scan, WAKING_BYTES);
}

/* False if there is nothing that the lane may do. */
static bool
take_step(DfLane *lane)
{
	DfScan *scan = lane->scan;
	DfScanJob *job;

	if (scan->stopping)
		return false;
	if (lane->piece != NULL)
	{
		if (!df_piece_may_continue(scan, lane))
			return false;
		decode_batch(lane);
		return true;
	}

	job = df_choose_job(scan, lane);
	if (job != NULL)
		take_turn(lane, job);
	return job != NULL;
}

void
df_run_lane(DfTask *task)
{
	DfLane *lane = DF_CONTAINER_OF(DfLane, task, task);
	DfScan *scan = lane->scan;
	int steps = 0;

	pthread_mutex_lock(&scan->lock);
	scan->lane_is_seeking = false;
	while (steps < STEPS_PER_TASK && take_step(lane))
		steps++;

	if (!scan->stopping && scan->first_job != NULL)
		offer_rows(scan, 1);

	/* If there is more to do, this puts the lane at the back of the queue. */
	lane->active = false;
	df_schedule(scan);
	pthread_mutex_unlock(&scan->lock);
}

void
df_empty_lane(DfLane *lane)
{
	df_workspace_free(&lane->workspace);
	if (lane->sieve != NULL)
		df_sieve_free(lane->sieve);
	lane->sieve = NULL;
}
