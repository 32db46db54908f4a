/*-------------------------------------------------------------------------
 *
 * pipeline.h
 *	  The state of a writer.
 *
 * One task, the conductor, owns nearly all of it and needs no lock. It puts
 * incoming rows into their partitions' spools, makes a job of each full spool,
 * and appends what the jobs encode to the partitions' files, in order. Jobs,
 * requests and the backend only wake it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_WRITE_PIPELINE_H
#define DF_ENGINE_WRITE_PIPELINE_H

#include "engine/write/outputs.h"
#include "engine/write/partitions.h"
#include "format/encoder.h"

/* Some rows of a partition, on their way to being a segment. */
typedef struct DfEncodeJob
{
	DfTask task;
	struct DfEncodeJob *next;
	DfWriter *writer;
	DfPartition *partition;
	DfSpool rows;
	size_t size; /* of the rows */
	bool closes_file;

	DfSegment segment;
	DfError error;
	atomic_bool finished;
} DfEncodeJob;

struct DfWriter
{
	DfWriterOptions options;
	const DfEncoder *encoder;
	DfTask conductor;
	atomic_bool stopped;

	pthread_mutex_t lock; /* guards this group */
	bool scheduled;		  /* the conductor is queued or running */
	bool woken;			  /* since it last started */
	DfRows *input;
	DfRows **input_end;
	size_t input_bytes;
	bool input_is_over;
	bool backend_waits;	   /* for room in the input */
	DfWriterState outcome; /* DF_WRITER_BUSY until there is one */

	/* The conductor's. */
	DfError error;
	DfSpillFile spill;
	DfPartitions partitions;
	size_t row_memory; /* of the partitions' spools */
	size_t nended;	   /* partitions that have had their last job made */
	DfOutputs outputs;

	DfEncodeJob *jobs; /* oldest first */
	DfEncodeJob **jobs_end;
	DfEncodeJob *waiting; /* the first that has not been started */
	int nstarted;
	size_t job_memory; /* of those */
};

/* The next rows, or NULL.  Sets *is_over if there will be no more. */
extern DfRows *df_take_input(DfWriter *writer, bool *is_over);

/* Set the flag and wake the conductor, as the last thing that a job does. */
extern void df_finish_job(DfEncodeJob *job);

/* This writer's part of dynframe.memory_limit. */
extern size_t df_writer_memory(void);

/* The bytes of rows that a segment is to have. */
extern size_t df_segment_size(const DfWriter *writer);

typedef enum DfConductorStep
{
	DF_CONDUCTOR_WAITING,
	DF_CONDUCTOR_MORE, /* it gave way to other tasks */
	DF_CONDUCTOR_DONE
} DfConductorStep;

/* One turn of the conductor. */
extern DfStatus df_conduct(DfWriter *writer, DfConductorStep *step,
						   DfError *err);

extern void df_free_job(DfEncodeJob *job);

#endif
