/*-------------------------------------------------------------------------
 *
 * reclaim.c
 *	  Take memory back from the scans that the backend is not reading.
 *
 * A scan that a LIMIT or a cursor has left in the middle stays open, and may
 * never be read again.  First it loses what it read ahead beyond its share.  If
 * memory is still short it is suspended: it keeps only its next rows, and will
 * fetch and decompress its Parquet pages again to go on from there.  Text
 * cannot be entered in the middle, but needs little.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"
#include "engine/scan_internal.h"

/* About a batch of tuples, which the core's allocator does not count. */
#define BACKEND_BYTES_PER_SCAN DF_MB

/* The one that the backend waited for last comes last. */
static TAILQ_HEAD(, DfScan) open_scans = TAILQ_HEAD_INITIALIZER(open_scans);

static void
withdraw_requests(DfScan *scan, DfRangeList *to_free)
{
	for (DfScanJob *job = scan->first_job; job != NULL; job = job->next)
		df_fetch_withdraw(&job->fetch, to_free);
}

static void
shed_read_ahead(DfScan *scan)
{
	DfRangeList ranges = {0};

	pthread_mutex_lock(&scan->lock);
	if (scan->fetcher.bytes > df_memory_share() / 2)
		withdraw_requests(scan, &ranges);
	pthread_mutex_unlock(&scan->lock);
	df_range_list_free(&ranges);
}

void
df_enroll_scan(DfScan *scan)
{
	DfScan *other;

	/* Earlier scans have read ahead by shares that were larger then. */
	df_live_scans++;
	TAILQ_FOREACH(other, &open_scans, link)
	{
		if (!df_memory_allows(df_memory_limit() / 4))
			shed_read_ahead(other);
	}
	TAILQ_INSERT_TAIL(&open_scans, scan, link);
}

void
df_dismiss_scan(DfScan *scan)
{
	TAILQ_REMOVE(&open_scans, scan, link);
	df_live_scans--;
}

/*
 * End a job's first unfinished piece where it is, and drop those after it.
 * Returns the record to go on from.
 */
static int64_t
cut_pieces(DfScan *scan, DfScanJob *job)
{
	int64_t record = job->records_before;
	DfScanPiece *last = job->first_piece;

	if (last == NULL)
		return record;
	for (; last->done && last->next != NULL; last = last->next)
		record += last->nrecords;
	while (last->next != NULL)
	{
		job->queued_bytes -= last->next->queued_bytes;
		scan->queued_bytes -= last->next->queued_bytes;
		scan->counts.records -= (uint64_t) last->next->ndecoded;
		last->next = df_free_piece(last->next);
	}
	last->done = true;
	job->last_piece = last;
	job->unfinished_pieces = 0;
	return record + last->nrecords;
}

static DfStatus
rewind_job(DfScan *scan, DfScanJob *job, DfError *err)
{
	DfTurn turn = {0};

	for (int i = 0; i < scan->nlanes; i++)
	{
		if (scan->lanes[i].job == job)
			scan->lanes[i].piece = NULL;
	}
	scan->was_rewound = true;
	df_fetch_free(&job->fetch, &job->input);
	DF_TRY(job->source->ops->rewind(job->source, cut_pieces(scan, job),
									&job->input, &turn, err));
	job->exhausted = turn.exhausted;
	return df_fetch_collect(&job->fetch, &job->input, err);
}

/* A sieve that learns from its rows must see each of them once. */
static bool
may_suspend(const DfScan *scan)
{
	const DfQuery *query = &scan->options.query;

	for (int i = 0; i < scan->nlanes; i++)
	{
		if (scan->lanes[i].active)
			return false;
	}
	return !scan->suspended && query->aggregation == NULL &&
		   query->ranking == NULL && query->sample_size == 0;
}

static void
suspend(DfScan *scan)
{
	DfRangeList ranges = {0};
	DfError err;
	bool may;

	pthread_mutex_lock(&scan->lock);
	if ((may = may_suspend(scan)))
	{
		scan->suspended = true;
		withdraw_requests(scan, &ranges);
	}
	pthread_mutex_unlock(&scan->lock);
	if (!may)
		return;

	/* Without these requests, no other thread has a way to the scan. */
	df_range_list_free(&ranges);
	for (DfScanJob *job = scan->first_job; job != NULL; job = job->next)
	{
		if (job->input.rewindable && job->error == NULL &&
			rewind_job(scan, job, &err) != DF_OK)
			df_fail_job(scan, job, &err);
	}
	for (int i = 0; i < scan->nlanes; i++)
	{
		if (scan->lanes[i].piece == NULL)
			df_empty_lane(&scan->lanes[i]);
	}
}

void
df_reclaim_for(DfScan *scan)
{
	size_t wanted =
		df_memory_limit() / 8 + (size_t) df_live_scans * BACKEND_BYTES_PER_SCAN;

	TAILQ_REMOVE(&open_scans, scan, link);
	for (DfScan *other = TAILQ_FIRST(&open_scans);
		 other != NULL && !df_memory_allows(wanted);
		 other = TAILQ_NEXT(other, link))
		suspend(other);
	TAILQ_INSERT_TAIL(&open_scans, scan, link);
}
