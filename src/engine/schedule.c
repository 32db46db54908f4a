/*-------------------------------------------------------------------------
 *
 * schedule.c
 *	  Decide what a scan may fetch and decode, within its share of memory.
 *
 * Work is chosen in the order in which the backend will want its results.
 * Nothing ever blocks for lack of room: it is just not started, and this runs
 * again whenever something is freed or arrives.
 *
 * The piece that the backend needs next is exempt from every limit, and one
 * lane is kept for it.  So a scan always makes progress, however much memory
 * later pieces or other scans hold.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"
#include "engine/scan_internal.h"

/* Rows of the very next piece that may queue up, whatever the limit says. */
#define EXEMPT_BYTES (256 * DF_KB)

/* Chunks in one range of a stream, unless the store prefers less. */
#define CHUNKS_PER_RANGE 32
#define CHUNKS_IN_FIRST_RANGE 2

/* Ranges that a scan's share of memory should hold, at the least. */
#define MIN_RANGES_IN_SHARE 32

/* The share that a lane takes, since it keeps its workspace. */
#define CHUNKS_FOR_A_LANE 16

/* What is left free for each other scan's next piece. */
#define CHUNKS_TO_GO_ON 12

/* Bytes that a thread gets through, at the most. */
#define DECODED_PER_MICROSECOND 1000

atomic_int df_live_scans;

size_t
df_memory_share(void)
{
	return df_memory_limit() / (size_t) df_live_scans;
}

static size_t
stream_range_size(const DfScan *scan)
{
	size_t nchunks = CHUNKS_PER_RANGE;
	size_t most = DF_MIN(scan->options.store->range_size,
						 df_memory_share() / MIN_RANGES_IN_SHARE);

	if (scan->options.may_stop_early)
		nchunks = DF_MIN(nchunks, CHUNKS_IN_FIRST_RANGE + scan->steps_taken);
	return DF_MAX(DF_MIN(nchunks * scan->options.chunk_size, most),
				  scan->options.chunk_size);
}

int
df_request_allowance(const DfScan *scan)
{
	/* Ranges stay outstanding while they wait for a lane. */
	uint64_t most = 2 * (uint64_t) scan->options.max_requests;

	if (scan->options.may_stop_early)
		most = DF_MIN(most, 1 + scan->steps_taken / 2);
	return (int) most;
}

void
df_wake_backend(DfScan *scan)
{
	if (scan->backend_waiting)
		df_wakeup_signal();
	scan->backend_waiting = false;
}

void
df_fail_job(DfScan *scan, DfScanJob *job, const DfError *err)
{
	if (job->error == NULL)
		job->error = df_keep_error(err);
	job->exhausted = true;
	df_wake_backend(scan);
}

static bool
may_get_ahead(const DfScan *scan, size_t size)
{
	size_t nothers = (size_t) df_live_scans - 1;

	return df_memory_allows(size + nothers * CHUNKS_TO_GO_ON *
									   scan->options.chunk_size);
}

/* Whether the backend is kept waiting until this job has another turn. */
static bool
job_is_urgent(const DfScan *scan, const DfScanJob *job)
{
	return job == scan->first_job && job->unfinished_pieces == 0 &&
		   job->queued_bytes == 0;
}

/* Rows cannot be taken back, so few are kept for a backend that is elsewhere. */
static bool
job_has_room(const DfScan *scan, const DfScanJob *job)
{
	size_t most = df_memory_share() / (scan->backend_waiting ? 8 : 64);

	if (scan->options.may_stop_early)
		most = DF_MIN(most, scan->steps_taken * scan->options.chunk_size);

	/* The first job has room of its own, which later ones cannot use up. */
	return (job == scan->first_job ? job->queued_bytes : scan->queued_bytes) <
			   most &&
		   may_get_ahead(scan, 0);
}

bool
df_piece_may_continue(const DfScan *scan, const DfLane *lane)
{
	/* Pages that had to be fetched again should at least yield many rows. */
	size_t exempt =
		DF_MAX(EXEMPT_BYTES, scan->was_rewound ? df_memory_share() / 4 : 0);

	return job_has_room(scan, lane->job) ||
		   (lane->piece == scan->first_job->first_piece &&
			lane->piece->queued_bytes < exempt);
}

/*
 * Whether a lane is only for urgent turns.  A piece cannot be taken back
 * either, so the more scans were there first, the fewer lanes one starts with.
 */
static bool
is_reserved(const DfScan *scan, const DfLane *lane)
{
	size_t index = (size_t) (lane - scan->lanes);
	size_t affordable =
		df_memory_share() / (CHUNKS_FOR_A_LANE * scan->options.chunk_size);

	return lane == &scan->lanes[scan->nlanes - 1] || index >= affordable ||
		   index >= affordable / (size_t) df_live_scans + scan->pieces_ended;
}

DfScanJob *
df_choose_job(const DfScan *scan, const DfLane *lane)
{
	bool reserved = is_reserved(scan, lane);
	DfScanJob *shared = NULL;

	for (DfScanJob *job = scan->first_job; job != NULL; job = job->next)
	{
		if (!job_is_urgent(scan, job) && (reserved || !job_has_room(scan, job)))
			break;
		if (job->in_turn || job->exhausted || !df_fetch_is_ready(&job->fetch))
			continue;

		/* A decompressor's window is in the cache of the lane that has it. */
		if (!job->fetch.serial || job->unfinished_pieces == 0)
			return job;
		if (shared == NULL)
			shared = job;
	}
	return shared;
}

/*
 * How far to read ahead in ranges of this size: one for each lane, and as much
 * as the threads could decode while one is on its way.  From a store that is
 * near, more would only cost page faults and cache misses.
 */
static size_t
read_ahead_window(const DfScan *scan, size_t range_size)
{
	const DfFetcher *fetcher = &scan->fetcher;
	size_t decodable = (size_t) scan->options.nthreads *
					   (size_t) fetcher->best_micros * DECODED_PER_MICROSECOND;

	/* Until the store has answered, small requests must not go one by one. */
	if (fetcher->best_len == 0)
		range_size = DF_MAX(range_size, fetcher->stream_range_size);
	return decodable + (size_t) scan->nlanes * range_size;
}

static bool
may_fetch(const DfScan *scan, const DfScanJob *job, size_t size)
{
	const DfFetcher *fetcher = &scan->fetcher;
	const DfFetchQueue *queue = &job->fetch;
	bool is_lacking = queue->issued.count < queue->lacking;

	if (is_lacking && job_is_urgent(scan, job))
		return true;

	/* Some of the ranges that a turn needs are no use without the rest. */
	return (fetcher->bytes_ahead < read_ahead_window(scan, size) ||
			(is_lacking && queue->issued.count > 0)) &&
		   fetcher->nranges < df_request_allowance(scan) &&
		   fetcher->bytes + size <= df_memory_share() / 2 &&
		   may_get_ahead(scan, size);
}

/* Whether a job has so much that other threads would find no object to read. */
static bool
is_greedy(const DfScan *scan, const DfScanJob *job)
{
	size_t room =
		DF_MIN(read_ahead_window(scan, scan->fetcher.stream_range_size),
			   df_memory_share() / 2);

	return job->fetch.serial && job->next != NULL &&
		   job->fetch.issued.count >= job->fetch.lacking &&
		   job->fetch.bytes > room / (size_t) scan->nlanes;
}

/* Ask for a job's next ranges.  False if there is no room for later jobs'. */
static bool
read_ahead(DfScan *scan, DfScanJob *job)
{
	DfFetchQueue *queue = &job->fetch;
	size_t size;

	while (!job->exhausted && (size = df_fetch_next_size(queue)) > 0 &&
		   !is_greedy(scan, job))
	{
		if (!may_fetch(scan, job, size))
			return false;
		if (!df_fetch_issue(queue))
		{
			DfError err;

			(void) df_no_memory(&err);
			df_fail_job(scan, job, &err);
			return false;
		}
		if (!job->touched)
		{
			scan->counts.objects++;
			scan->counts.object_bytes += job->object.size;
		}
		job->touched = true;
	}
	return true;
}

static void
activate(DfLane *lane)
{
	lane->active = true;
	df_pool_submit(&lane->task);
}

/*
 * Resume the lanes that have room again, and send one idle lane to look for
 * work.  If it finds some, it comes here to send the next.
 */
static void
start_lanes(DfScan *scan)
{
	DfLane *idle = NULL;

	for (int i = scan->nlanes - 1; i >= 0; i--)
	{
		DfLane *lane = &scan->lanes[i];

		if (lane->active)
			continue;
		if (lane->piece == NULL)
			idle = lane;
		else if (df_piece_may_continue(scan, lane))
			activate(lane);
		else if (scan->first_job->first_piece != NULL &&
				 scan->first_job->first_piece->done)
			df_wake_backend(scan); /* an empty piece is in the way */
	}

	if (idle != NULL && !scan->lane_is_seeking &&
		df_choose_job(scan, idle) != NULL)
	{
		scan->lane_is_seeking = true;
		activate(idle);
	}
}

void
df_schedule(DfScan *scan)
{
	DfScanJob *job;

	/* A scan that is stopping frees its jobs without the lock. */
	if (scan->stopping || scan->suspended || (job = scan->first_job) == NULL)
		return;
	scan->fetcher.stream_range_size = stream_range_size(scan);
	while (job != NULL && read_ahead(scan, job))
		job = job->next;
	start_lanes(scan);
}
