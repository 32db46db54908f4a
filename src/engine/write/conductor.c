/*-------------------------------------------------------------------------
 *
 * conductor.c
 *	  Move a writer's rows from batches to segments to files.
 *
 * Memory is in two parts. What rests, which is rows short of a segment and
 * bytes short of a part, makes way by being encoded early or spilled. What
 * moves, which is jobs and parts, is held back until there is room.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"
#include "engine/write/pipeline.h"

#define MAX_SEGMENT_ROWS ((size_t) 1024 * 1024)
#define BATCHES_IN_A_TURN 32
#define SMALL_JOB_BYTES (1 * DF_MB)
#define SMALL_JOBS_FOR_A_THREAD 4

static size_t
room_to_move(void)
{
	return df_writer_memory() / 8 * 3;
}

static size_t
room_to_rest(void)
{
	return df_writer_memory() - room_to_move();
}

/* Every thread can have a segment, and a file has several. */
size_t
df_segment_size(const DfWriter *writer)
{
	size_t size = room_to_move() / ((size_t) writer->options.nthreads + 1);

	size = DF_MAX(size, writer->encoder->least_size);
	size = DF_MIN(size, writer->encoder->best_size);
	return DF_MIN(size, writer->options.max_file_size / 4);
}

static void
run_job(DfTask *task)
{
	DfEncodeJob *job = DF_CONTAINER_OF(DfEncodeJob, task, task);
	const DfWriter *writer = job->writer;
	DfArena arena = {0};

	if (job->segment.rows.nrows > 0 && !writer->stopped &&
		df_spool_load(&job->rows, &writer->spill, &arena, &job->segment.rows,
					  &job->error) == DF_OK)
		(void) writer->encoder->encode(writer->options.spec, &job->segment,
									   &job->error);
	df_arena_free(&arena);
	df_spool_free(&job->rows);
	df_finish_job(job);
}

void
df_free_job(DfEncodeJob *job)
{
	df_spool_free(&job->rows);
	df_buffer_free(&job->segment.data);
	df_buffer_free(&job->segment.notes);
	df_free(job);
}

/* Make a job of the rows that the partition has. */
static DfStatus
seal(DfWriter *writer, DfPartition *partition, bool is_last, DfError *err)
{
	DfEncodeJob *job = df_alloc(sizeof(DfEncodeJob));

	if (job == NULL)
		return df_no_memory(err);
	*job = (DfEncodeJob){.task.run = run_job,
						 .writer = writer,
						 .partition = partition,
						 .rows = partition->rows,
						 .size = partition->rows.size,
						 .closes_file = is_last,
						 .segment = {.rows.nrows = partition->nrows,
									 .starts_file = !partition->has_begun,
									 .stopped = &writer->stopped}};

	/* Closing the file will bring its tail back from wherever it is. */
	if (is_last && partition->output != NULL)
		job->size += partition->output->tail.size;
	writer->row_memory -= partition->rows.memory;
	partition->rows = (DfSpool){0};
	partition->nrows = 0;
	partition->has_begun = true;

	*writer->jobs_end = job;
	writer->jobs_end = &job->next;
	if (writer->waiting == NULL)
		writer->waiting = job;
	return DF_OK;
}

/* The conductor queues behind the jobs, whose results wait for it meanwhile. */
static bool
may_start(const DfWriter *writer, const DfEncodeJob *job)
{
	int nthreads = writer->options.nthreads;
	bool is_small = job->size <= SMALL_JOB_BYTES;
	const DfOutputs *outputs = &writer->outputs;

	if (writer->nstarted == 0 && outputs->nrequests == 0)
		return true;
	return writer->nstarted <
			   nthreads * (is_small ? SMALL_JOBS_FOR_A_THREAD : 1) &&
		   outputs->nrequests < 2 * writer->options.max_requests &&
		   writer->job_memory + outputs->part_memory + job->size <=
			   room_to_move();
}

/* Returns whether none is left waiting. */
static bool
start_jobs(DfWriter *writer)
{
	while (writer->waiting != NULL && may_start(writer, writer->waiting))
	{
		DfEncodeJob *job = writer->waiting;

		writer->waiting = job->next;
		writer->nstarted++;
		writer->job_memory += job->size;
		df_pool_submit(&job->task);
	}
	return writer->waiting == NULL;
}

static DfStatus
add_segment(DfWriter *writer, DfOutput *output, const DfSegment *segment,
			DfError *err)
{
	output->file.rows += segment->rows.nrows;
	df_buffer_append_string(&output->notes, df_buffer_string(&segment->notes));
	DF_TRY(df_buffer_check(&output->notes, err));
	return df_output_append(&writer->outputs, output,
							df_buffer_string(&segment->data), err);
}

/* For a segment that was encoded as if to continue a file. */
static DfStatus
add_file_start(DfWriter *writer, DfOutput *output, DfError *err)
{
	DfSegment start = {.starts_file = true, .stopped = &writer->stopped};
	DfStatus status =
		writer->encoder->encode(writer->options.spec, &start, err);

	if (status == DF_OK)
		status = add_segment(writer, output, &start, err);
	df_buffer_free(&start.data);
	df_buffer_free(&start.notes);
	return status;
}

static DfStatus
close_file(DfWriter *writer, DfPartition *partition, DfError *err)
{
	DfOutput *output = partition->output;
	DfBuffer end = {0};
	DfStatus status = writer->encoder->end_file(
		writer->options.spec, df_buffer_string(&output->notes), &end, err);

	if (status == DF_OK)
		status = df_output_append(&writer->outputs, output,
								  df_buffer_string(&end), err);
	df_buffer_free(&end);
	DF_TRY(status);
	partition->output = NULL;
	return df_output_close(&writer->outputs, output, err);
}

/* A file's end is about as long as its notes. */
static bool
fits_in_file(const DfWriter *writer, const DfOutput *output,
			 const DfSegment *segment)
{
	size_t end = output->notes.len + segment->notes.len;

	return end <= DF_MAX_FOOTER_BYTES / 16 &&
		   output->file.upload.size + segment->data.len + end + end / 2 <=
			   writer->options.max_file_size;
}

static DfStatus
store_segment(DfWriter *writer, DfPartition *partition,
			  const DfSegment *segment, DfError *err)
{
	if (partition->output != NULL &&
		!fits_in_file(writer, partition->output, segment))
		DF_TRY(close_file(writer, partition, err));
	if (partition->output == NULL)
	{
		DF_TRY(df_output_open(&writer->outputs, partition->folder,
							  &partition->output, err));
		if (!segment->starts_file)
			DF_TRY(add_file_start(writer, partition->output, err));
	}
	return add_segment(writer, partition->output, segment, err);
}

/* In order, so that files and errors do not depend on which job was faster. */
static DfStatus
collect_jobs(DfWriter *writer, DfError *err)
{
	while (writer->jobs != NULL && writer->jobs->finished)
	{
		DfEncodeJob *job = writer->jobs;

		if (job->error.status != DF_OK)
		{
			*err = job->error;
			return err->status;
		}
		if (job->segment.rows.nrows > 0)
			DF_TRY(store_segment(writer, job->partition, &job->segment, err));
		if (job->closes_file)
			DF_TRY(close_file(writer, job->partition, err));

		if ((writer->jobs = job->next) == NULL)
			writer->jobs_end = &writer->jobs;
		writer->nstarted--;
		writer->job_memory -= job->size;
		df_free_job(job);
	}
	return DF_OK;
}

static DfStatus
spill_rows(DfWriter *writer, DfError *err)
{
	const DfPartitions *partitions = &writer->partitions;

	for (size_t i = 0; i < df_partition_count(partitions); i++)
		DF_TRY(df_spool_spill(&df_partition(partitions, i)->rows,
							  &writer->spill, err));
	writer->row_memory = 0;
	return df_spill_flush(&writer->spill, err);
}

/*
 * A smallish segment is cheaper than a detour through the disk.  Tails can be
 * spilled at any time, so they may also borrow memory that nothing else uses.
 */
static DfStatus
make_room(DfWriter *writer, DfError *err)
{
	const DfPartitions *partitions = &writer->partitions;
	size_t tails = DF_MIN(writer->outputs.tail_memory, room_to_rest() / 2);

	if (writer->outputs.tail_memory > tails &&
		!df_memory_allows(room_to_move() / 2))
		return df_outputs_spill_tails(&writer->outputs, err);

	while (writer->row_memory + tails > room_to_rest())
	{
		DfPartition *largest = df_partition(partitions, 0);

		for (size_t i = 1; i < df_partition_count(partitions); i++)
		{
			if (df_partition(partitions, i)->rows.memory > largest->rows.memory)
				largest = df_partition(partitions, i);
		}
		if (largest->rows.memory < writer->encoder->least_size)
			return spill_rows(writer, err);
		DF_TRY(seal(writer, largest, false, err));
	}
	return DF_OK;
}

static DfStatus
spool_share(DfWriter *writer, const DfShare *share, size_t limit, DfError *err)
{
	DfPartition *partition;

	DF_TRY(df_find_partition(&writer->partitions, share, &partition, err));
	if (partition->nrows > 0 &&
		(partition->rows.size + share->pack.len > limit ||
		 partition->nrows + (size_t) share->count > MAX_SEGMENT_ROWS))
		DF_TRY(seal(writer, partition, false, err));
	writer->row_memory -= partition->rows.memory;
	if (!df_spool_append(&partition->rows, share->pack))
		return df_no_memory(err);
	writer->row_memory += partition->rows.memory;
	partition->nrows += (size_t) share->count;
	return DF_OK;
}

/* Each share takes a few entries from all over a batch that has gone cold. */
static DfStatus
share_cold_rows(const DfSharing *sharing, DfRows *rows, DfShare **first,
				DfError *err)
{
	size_t count = (size_t) rows->count;
	DfSelection all;

	for (int i = 0; sharing->nfolder_fields > 0 && i < sharing->nfields; i++)
	{
		df_prefetch(rows->columns[i].values, count * sizeof(DfValue));
		for (size_t row = 0; sharing->types[i] >= DF_TYPE_TEXT && row < count;
			 row += 2)
			__builtin_prefetch(rows->columns[i].values[row].text);
	}
	df_select_all(&all, rows->count);
	return df_share_rows(sharing, rows->columns, &all, &rows->arena, first,
						 err);
}

static DfStatus
spool_rows(DfWriter *writer, DfRows *rows, DfError *err)
{
	size_t limit = df_segment_size(writer);
	DfShare *share = rows->packed;

	if (share == NULL)
		DF_TRY(share_cold_rows(&writer->partitions.sharing, rows, &share, err));
	for (; share != NULL; share = share->next)
		DF_TRY(spool_share(writer, share, limit, err));
	return DF_OK;
}

/* Take input, or after its end close partitions, while jobs can start. */
static DfStatus
make_jobs(DfWriter *writer, DfConductorStep *step, DfError *err)
{
	for (int i = 0; i < BATCHES_IN_A_TURN && !writer->stopped; i++)
	{
		bool is_over;
		DfRows *rows;

		DF_TRY(make_room(writer, err));
		if (!start_jobs(writer))
			return DF_OK;
		if ((rows = df_take_input(writer, &is_over)) != NULL)
		{
			DfStatus status = spool_rows(writer, rows, err);

			df_rows_free(rows);
			DF_TRY(status);
		}
		else if (!is_over)
			return DF_OK;
		else if (writer->nended < df_partition_count(&writer->partitions))
			DF_TRY(seal(writer,
						df_partition(&writer->partitions, writer->nended++),
						true, err));
		else
		{
			if (writer->jobs == NULL && writer->outputs.nrequests == 0)
				*step = DF_CONDUCTOR_DONE;
			return DF_OK;
		}
	}
	*step = DF_CONDUCTOR_MORE;
	return DF_OK;
}

DfStatus
df_conduct(DfWriter *writer, DfConductorStep *step, DfError *err)
{
	*step = DF_CONDUCTOR_WAITING;
	DF_TRY(collect_jobs(writer, err));
	DF_TRY(df_outputs_advance(&writer->outputs, err));
	return make_jobs(writer, step, err);
}
