/*-------------------------------------------------------------------------
 *
 * job.h
 *	  A job, a run of it, and the batch that a run processes.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_JOBS_JOB_H
#define DF_PG_JOBS_JOB_H

#include "lib/stringinfo.h"
#include "utils/array.h"
#include "utils/relcache.h"

#include "pg/jobs/state.h"

/* A row of dynframe.job_state; its NULLs are null pointers. */
typedef struct DfJob
{
	int64 id;
	const char *name;
	const char *source;
	const char *origin;
	ArrayType *keys;
	Jsonb *bookmark;
	int64 last_run;
	int64 epoch;
	int64 advances;
	TimestampTz checked; /* 0 for NULL */
} DfJob;

/*
 * The current user's job, once no other transaction is using it.  None will
 * until this one ends.
 */
extern DfJob *df_lock_job(const char *name, bool create);
extern void df_save_job(const DfJob *job);

/* Raise an error unless the job's source still has this origin. */
extern void df_check_origin(const DfJob *job, const char *origin);

extern char *df_qualified_name(Relation relation);
extern int df_interval_sign(const Interval *interval);

/* Raise an error unless this argument of a function has a value. */
extern void df_require_argument(FunctionCallInfo fcinfo, int index,
								const char *name);

typedef enum DfOnChanged
{
	DF_CHANGED_ERROR,
	DF_CHANGED_REPROCESS,
	DF_CHANGED_SKIP
} DfOnChanged;

typedef struct DfRun
{
	DfJob *job;
	int64 id;
	Oid source_id;
	Relation source; /* not open during the command, which may alter it */

	/* The arguments; a limit that was not given is PG_INT64_MAX. */
	const char *command;
	ArrayType *keys;
	int64 max_objects;
	int64 max_bytes;
	const char *partition_filter;
	DfOnChanged on_changed;
	Interval *lookback;
	bool advance;

	/* Or NULL.  The description of the batch that the run has to take. */
	StringInfo replay;
} DfRun;

typedef struct DfJobBatch DfJobBatch;

struct DfJobBatch
{
	const struct DfTracker *tracker;
	const DfRun *run;
	bool is_empty;

	/* Final after "close". */
	Jsonb *bookmark; /* once the batch is processed */
	int64 objects;
	int64 rows;
	int64 rejected;
};

/* One way of telling what is new: by object, or by key. */
typedef struct DfTracker
{
	/* What a bookmark holds for: it must not change between runs. */
	char *(*origin)(const DfRun *run);

	DfJobBatch *(*choose)(const DfRun *run);

	/* Show the batch as new_rows. */
	void (*open)(DfJobBatch *batch);

	/* Append what "choose" needs to take exactly this batch again. */
	void (*describe)(DfJobBatch *batch, StringInfo description);

	/* Record that it has been processed, if the run advances, and free it. */
	void (*close)(DfJobBatch *batch);
} DfTracker;

extern const DfTracker df_object_tracker;
extern const DfTracker df_key_tracker;

/* Make the objects that pass a partition filter new again. */
extern void df_forget_partitions(const DfJob *job, Relation source,
								 const char *partition_filter);

/* A bookmark from outside, in the form in which it is stored. */
extern Jsonb *df_read_bookmark(Jsonb *argument);

/* Raise an error unless a bookmark suits these keys, or NULL for objects. */
extern void df_check_bookmark(const DfJob *job, Jsonb *bookmark,
							  ArrayType *keys);

#endif
