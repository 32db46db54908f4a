/*-------------------------------------------------------------------------
 *
 * writer.c
 *	  A writer as the backend sees it, and what its threads share.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"
#include "engine/scan_internal.h"
#include "engine/write/pipeline.h"

static atomic_size_t nwriters; /* that have not stopped */

/* The rest is for the scans that feed them. */
size_t
df_writer_memory(void)
{
	return df_memory_limit() / 2 / DF_MAX(nwriters, 1);
}

/* Enough to keep the backend busy while every worker is in a long job. */
static size_t
input_room(void)
{
	return df_writer_memory() / 16;
}

/* The caller holds the lock. */
static void
wake_conductor(DfWriter *writer)
{
	writer->woken = true;
	if (writer->scheduled || writer->stopped ||
		writer->outcome != DF_WRITER_BUSY)
		return;
	writer->scheduled = true;
	df_pool_submit(&writer->conductor);
}

static void
wake_for_answer(DfOutputs *outputs)
{
	DfWriter *writer = DF_CONTAINER_OF(DfWriter, outputs, outputs);

	pthread_mutex_lock(&writer->lock);
	wake_conductor(writer);
	pthread_mutex_unlock(&writer->lock);
}

void
df_finish_job(DfEncodeJob *job)
{
	DfWriter *writer = job->writer;

	pthread_mutex_lock(&writer->lock);
	job->finished = true;
	wake_conductor(writer);
	pthread_mutex_unlock(&writer->lock);
}

static void
run_conductor(DfTask *task)
{
	DfWriter *writer = DF_CONTAINER_OF(DfWriter, conductor, task);
	DfConductorStep step;
	DfStatus status;

	pthread_mutex_lock(&writer->lock);
	writer->woken = false;
	pthread_mutex_unlock(&writer->lock);

	status = df_conduct(writer, &step, &writer->error);

	pthread_mutex_lock(&writer->lock);
	writer->scheduled = false;
	if (status != DF_OK || step == DF_CONDUCTOR_DONE)
	{
		writer->outcome = status == DF_OK ? DF_WRITER_DONE : DF_WRITER_FAILED;
		df_wakeup_signal();
	}
	else if (writer->woken || step == DF_CONDUCTOR_MORE)
		wake_conductor(writer);
	pthread_mutex_unlock(&writer->lock);
}

DfRows *
df_take_input(DfWriter *writer, bool *is_over)
{
	DfRows *rows;

	pthread_mutex_lock(&writer->lock);
	*is_over = writer->input_is_over;
	if ((rows = writer->input) != NULL)
	{
		if ((writer->input = rows->next) == NULL)
			writer->input_end = &writer->input;
		writer->input_bytes -= df_rows_bytes(rows);
	}
	if (writer->backend_waits && writer->input_bytes <= input_room() / 2)
	{
		writer->backend_waits = false;
		df_wakeup_signal();
	}
	pthread_mutex_unlock(&writer->lock);
	return rows;
}

DfStatus
df_writer_create(const DfWriterOptions *options, DfWriter **result,
				 DfError *err)
{
	DfWriter *writer = df_alloc_zero(sizeof(DfWriter));

	if (writer == NULL)
		return df_no_memory(err);
	writer->options = *options;
	writer->options.max_file_size =
		DF_MIN(options->max_file_size, DF_MAX_FILE_SIZE);
	writer->encoder = df_encoder(options->spec->format);
	writer->conductor.run = run_conductor;
	pthread_mutex_init(&writer->lock, NULL);
	writer->input_end = &writer->input;
	writer->outcome = DF_WRITER_BUSY;
	writer->spill = (DfSpillFile){options->spill_directory,
								  options->max_spill_size, .descriptor = -1};
	writer->partitions.options = &writer->options;
	writer->outputs =
		(DfOutputs){&writer->options, &writer->spill, .wake = wake_for_answer};
	writer->jobs_end = &writer->jobs;

	nwriters++;
	df_live_scans++;
	writer->partitions.sharing = (DfSharing){
		options->types, options->spec->nfields,
		df_layout_ncolumns(options->layout), df_segment_size(writer)};
	*result = writer;
	return DF_OK;
}

DfSharing
df_writer_sharing(const DfWriter *writer)
{
	return writer->partitions.sharing;
}

DfWriterState
df_writer_state(DfWriter *writer, DfError *err)
{
	DfWriterState state;

	pthread_mutex_lock(&writer->lock);
	state = writer->outcome;
	if (state == DF_WRITER_FAILED)
		*err = writer->error;
	else if (!writer->input_is_over)
	{
		writer->backend_waits = writer->input_bytes > input_room();
		state = writer->backend_waits ? DF_WRITER_BUSY : DF_WRITER_HUNGRY;
	}
	pthread_mutex_unlock(&writer->lock);
	return state;
}

void
df_writer_push(DfWriter *writer, DfRows *rows)
{
	rows->next = NULL;
	pthread_mutex_lock(&writer->lock);
	*writer->input_end = rows;
	writer->input_end = &rows->next;
	writer->input_bytes += df_rows_bytes(rows);
	wake_conductor(writer);
	pthread_mutex_unlock(&writer->lock);
}

void
df_writer_end_rows(DfWriter *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->input_is_over = true;
	wake_conductor(writer);
	pthread_mutex_unlock(&writer->lock);
}

static void
drop_jobs(DfWriter *writer)
{
	for (DfEncodeJob *job = writer->jobs; job != writer->waiting;
		 job = job->next)
		df_pool_cancel(&job->task);
	while (writer->jobs != NULL)
	{
		DfEncodeJob *job = writer->jobs;

		writer->jobs = job->next;
		df_free_job(job);
	}
}

void
df_writer_stop(DfWriter *writer)
{
	bool is_over;
	DfRows *rows;

	if (writer->stopped)
		return;
	pthread_mutex_lock(&writer->lock);
	writer->stopped = true;
	pthread_mutex_unlock(&writer->lock);

	df_pool_cancel(&writer->conductor);
	drop_jobs(writer);
	df_outputs_stop(&writer->outputs);
	while ((rows = df_take_input(writer, &is_over)) != NULL)
		df_rows_free(rows);
	df_partitions_free(&writer->partitions);
	df_spill_close(&writer->spill);
	nwriters--;
	df_live_scans--;
}

size_t
df_writer_nfiles(const DfWriter *writer)
{
	return DF_COUNT(&writer->outputs.all, DfOutput *);
}

const DfWrittenFile *
df_writer_file(const DfWriter *writer, size_t index)
{
	return &DF_ITEMS(&writer->outputs.all, DfOutput *)[index]->file;
}

void
df_writer_free(DfWriter *writer)
{
	df_writer_stop(writer);
	df_outputs_free(&writer->outputs);
	pthread_mutex_destroy(&writer->lock);
	df_free(writer);
	df_pool_trim_memory();
}
