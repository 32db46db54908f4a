/*-------------------------------------------------------------------------
 *
 * scan_internal.h
 *	  The state of a scan, shared by the backend's side and the workers'.
 *
 * Each object is a job, and each turn at a job's source makes a piece, whose
 * rows queue up until the backend takes them: job by job, and piece by piece.
 * A lane is what one thread needs to decode a piece.
 *
 * One lock guards it all, except that a job's source and input belong to the
 * lane whose turn it is, and a lane's workspace and sieve to the lane.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_SCAN_INTERNAL_H
#define DF_ENGINE_SCAN_INTERNAL_H

#include <sys/queue.h>

#include "base/pool.h"
#include "engine/scan.h"
#include "engine/source.h"

/*
 * Rows are given positions before it is known how many precede them.  Those
 * only break ties, so running past these strides does no harm.
 */
#define DF_PIECE_POSITIONS (UINT64_C(1) << 22)
#define DF_JOB_POSITIONS (UINT64_C(1) << 42)

typedef struct DfScanPiece
{
	struct DfScanPiece *next;
	DfRows *first_rows;
	DfRows *last_rows;
	size_t queued_bytes;
	int64_t nrecords;
	int64_t ndecoded; /* those of them that were not skipped */
	bool done;
	const DfError *error; /* that ended it */
} DfScanPiece;

typedef struct DfScanJob
{
	struct DfScanJob *next;
	DfArena arena; /* holds this struct, and the copies that it points to */
	DfObject object;
	DfConstant *constants;
	int nconstants;
	uint64_t constants_id;

	DfSourceContext context;
	DfSource *source;
	DfSourceInput input;
	DfFetchQueue fetch;
	bool touched;	/* something was fetched */
	bool in_turn;	/* a lane has the source */
	bool exhausted; /* no more turns */

	DfScanPiece *first_piece;
	DfScanPiece *last_piece;
	int unfinished_pieces;
	uint64_t next_position; /* of the next piece */
	size_t queued_bytes;
	int64_t records_before; /* in the pieces already taken */
	const DfError *error;	/* that comes after the last piece */
} DfScanJob;

typedef struct DfLane
{
	DfTask task;
	DfScan *scan;
	bool active; /* queued or running */

	/* A lane that is not active keeps its piece until there is room again. */
	DfScanJob *job;
	DfScanPiece *piece;

	DfWorkspace workspace;
	DfSieve *sieve;
} DfLane;

struct DfScan
{
	DfScanOptions options;
	TAILQ_ENTRY(DfScan) link; /* in the backend's list of open scans */
	pthread_mutex_t lock;
	DfFetcher fetcher;
	bool stopping;
	bool suspended;	  /* until the backend asks for rows again */
	bool was_rewound; /* ever */

	DfScanJob *first_job;
	DfScanJob *last_job;
	int njobs;
	bool no_more_objects;
	uint64_t next_position; /* of the next job */

	DfTotals totals;
	bool totals_are_pending; /* they come after the last job */
	DfError totals_error;

	size_t queued_bytes;  /* of rows that the backend has not taken */
	uint64_t steps_taken; /* pieces and jobs that it has gone past */
	bool backend_waiting;
	DfScanCounts counts;
	DfScanProgress progress; /* but for its records */

	uint64_t pieces_ended;
	bool lane_is_seeking; /* one was submitted and has yet to look for work */
	int nlanes;
	DfLane lanes[];
};

/* Scans, and the writers that they feed, divide the memory limit. */
extern atomic_int df_live_scans;
extern size_t df_memory_share(void);

/* In schedule.c.  The caller holds the lock. */

/* Start whatever fetching and decoding there is room for. */
extern void df_schedule(DfScan *scan);

/* The job at which this lane, which has no piece, should take a turn. */
extern DfScanJob *df_choose_job(const DfScan *scan, const DfLane *lane);
extern bool df_piece_may_continue(const DfScan *scan, const DfLane *lane);

/* How many ranges may be outstanding. */
extern int df_request_allowance(const DfScan *scan);

/* End a job early.  The error is reported after the job's pieces. */
extern void df_fail_job(DfScan *scan, DfScanJob *job, const DfError *err);
extern void df_wake_backend(DfScan *scan);

/* In lane.c */
extern void df_run_lane(DfTask *task);

/* Free what a lane keeps from piece to piece.  Not with the lock. */
extern void df_empty_lane(DfLane *lane);

/* In reclaim.c.  For the backend, which must hold no scan's lock. */
extern void df_enroll_scan(DfScan *scan);
extern void df_dismiss_scan(DfScan *scan);

/* The backend waits for this scan: take memory from the others, if need be. */
extern void df_reclaim_for(DfScan *scan);

/* In scan.c */

/* Never fails: it may keep "out of memory" instead. */
extern const DfError *df_keep_error(const DfError *err);

/* Free the piece, with its rows, and return the next. */
extern DfScanPiece *df_free_piece(DfScanPiece *piece);

#endif
