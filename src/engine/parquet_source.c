/*-------------------------------------------------------------------------
 *
 * parquet_source.c
 *	  Fetch what a scan needs of a Parquet file, and cut it into pieces.
 *
 * First comes the tail of the file, which usually has the whole footer; then,
 * if it promises to pay, more evidence for skipping.  The plan that results is
 * divided into steps, whose bytes are all asked for at once, for the scan to
 * fetch as it has room.  A step is some small slices, or one round of a large
 * slice: a share of each of its column chunks.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"
#include "engine/source.h"
#include "format/parquet/cutter.h"
#include "format/parquet/plan.h"

/* Footers grow with their files. */
#define MIN_TAIL_BYTES (64 * DF_KB)
#define MAX_TAIL_BYTES DF_MB
#define FILE_BYTES_PER_TAIL_BYTE 256

/* Enough rows to be worth a thread of their own. */
#define STEP_ROWS 65536

/* By default a step has 1 MB for each input, which needs a page anyway. */
#define INPUTS_IN_LIMIT 256
#define INPUTS_IN_SHARE 32
#define CHUNKS_PER_INPUT 4

typedef enum Phase
{
	AWAITING_TAIL,
	AWAITING_FOOTER,
	AWAITING_PROBES,
	AWAITING_STEP
} Phase;

typedef struct Step
{
	size_t first_slice;
	size_t nslices;
	uint64_t round;
	uint64_t nrounds; /* 1 unless its one slice is large */
	int nranges;
} Step;

typedef struct ParquetSource
{
	DfSource base;
	const DfSourceContext *context;
	Phase phase;

	DfRangeList held; /* until the plan is made; a whole file, to the end */
	DfBuffer at_hand; /* of DfFileBytes */
	bool is_whole;

	DfArena arena;
	DfParquetFile file;
	DfProjection projection;
	DfGroupPruner *pruner;
	DfParquetPlan plan;

	uint64_t input_bytes; /* that a step may have of each input */
	DfBuffer steps;
	size_t next_step;
	int64_t next_row; /* after the last piece */
	DfCutter *cutter;
} ParquetSource;

/* Take the ranges that the source was waiting for. */
static DfStatus
receive(ParquetSource *source, DfSourceInput *input, DfRangeList *owner,
		DfError *err)
{
	for (; input->needed > 0; input->needed--)
	{
		DfFetchedRange *range = df_range_list_pop(&input->arrived);
		DfFileBytes run = {range->request.offset,
						   {range->data, range->request.len}};

		df_range_list_push(owner, range);
		df_buffer_append(&source->at_hand, &run, sizeof(run));
	}
	return df_buffer_check(&source->at_hand, err);
}

static int
want_extents(DfSourceInput *input, const DfBuffer *extents)
{
	for (size_t i = 0; i < DF_COUNT(extents, DfExtent); i++)
		df_input_want(input, DF_ITEMS(extents, DfExtent)[i].offset,
					  DF_ITEMS(extents, DfExtent)[i].len);
	return (int) DF_COUNT(extents, DfExtent);
}

static DfPlannedSlice *
slice_at(const ParquetSource *source, size_t index)
{
	return &DF_ITEMS(&source->plan.slices, DfPlannedSlice)[index];
}

static int64_t
slice_end_row(const DfSlice *slice)
{
	return slice->group_row + slice->spans[slice->nspans - 1].end;
}

/* Where an input's share of a round starts.  Tiny shares come early, as one. */
static uint64_t
share_offset(const ParquetSource *source, DfExtent pages, uint64_t round,
			 uint64_t nrounds)
{
	uint64_t nshares =
		DF_MIN(nrounds, pages.len / (source->input_bytes / 4) + 1);
	uint64_t before = (round * nshares + nrounds - 1) / nrounds;

	return before == nshares ? df_extent_end(pages) :
							   pages.offset + pages.len / nshares * before;
}

static DfChunkExtents
step_share(const ParquetSource *source, const Step *step, DfChunkExtents all)
{
	uint64_t begin =
		share_offset(source, all.pages, step->round, step->nrounds);
	uint64_t end =
		share_offset(source, all.pages, step->round + 1, step->nrounds);

	return (DfChunkExtents){step->round == 0 ? all.dictionary : (DfExtent){0},
							{begin, end - begin}};
}

static DfStatus
add_step(ParquetSource *source, Step step, DfSourceInput *input, DfError *err)
{
	DfBuffer extents = {0};
	DfStatus status;

	for (size_t i = 0; i < step.nslices && !source->is_whole; i++)
	{
		const DfPlannedSlice *planned = slice_at(source, step.first_slice + i);

		for (int k = 0; k < source->projection.ninputs; k++)
		{
			DfChunkExtents share =
				step_share(source, &step, planned->extents[k]);

			df_extents_add(&extents, share.dictionary);
			df_extents_add(&extents, share.pages);
		}
	}
	(void) df_extents_merge(&extents);
	step.nranges = want_extents(input, &extents);
	status = df_buffer_check(&extents, err);
	df_buffer_free(&extents);

	df_buffer_append(&source->steps, &step, sizeof(step));
	return status != DF_OK ? status : df_buffer_check(&source->steps, err);
}

/* The first step from this slice on. */
static Step
choose_step(const ParquetSource *source, size_t first)
{
	uint64_t budget =
		source->input_bytes * (uint64_t) DF_MAX(source->projection.ninputs, 4);
	size_t left = DF_COUNT(&source->plan.slices, DfPlannedSlice) - first;
	const DfPlannedSlice *planned = slice_at(source, first);
	Step step = {.first_slice = first, .nslices = 1, .nrounds = 1};
	uint64_t size = planned->size;

	if (size > 2 * budget)
	{
		/* Chunks that overlap, as only corrupt ones do, count once. */
		step.nrounds = DF_MIN(size, source->file.data_end) / budget + 1;
		return step;
	}
	for (; step.nslices < left; step.nslices++)
	{
		const DfPlannedSlice *next = &planned[step.nslices];

		size += next->size;
		if (size > budget ||
			next->slice.group_row - planned->slice.group_row >= STEP_ROWS)
			break;
	}
	return step;
}

static void
await_step(ParquetSource *source, DfSourceInput *input, DfTurn *turn)
{
	source->phase = AWAITING_STEP;
	if (!source->is_whole)
		source->at_hand.len = 0;
	turn->exhausted = source->next_step == DF_COUNT(&source->steps, Step);
	if (!turn->exhausted)
		input->needed =
			DF_ITEMS(&source->steps, Step)[source->next_step].nranges;
}

static DfStatus
plan_steps(ParquetSource *source, DfSourceInput *input, DfTurn *turn,
		   DfError *err)
{
	size_t nslices = DF_COUNT(&source->plan.slices, DfPlannedSlice);

	source->input_bytes =
		DF_MIN(DF_MIN(df_memory_limit() / INPUTS_IN_LIMIT,
					  DF_MAX(source->context->memory_share / INPUTS_IN_SHARE,
							 MIN_TAIL_BYTES)),
			   source->context->chunk_size * CHUNKS_PER_INPUT);
	source->steps.len = 0;
	source->next_step = 0;
	for (size_t first = 0; first < nslices;)
	{
		Step step = choose_step(source, first);

		for (; step.round < step.nrounds; step.round++)
			DF_TRY(add_step(source, step, input, err));
		first += step.nslices;
	}
	input->rewindable = true;
	await_step(source, input, turn);
	return DF_OK;
}

static DfStatus
make_plan(ParquetSource *source, DfSourceInput *input, DfTurn *turn,
		  DfError *err)
{
	df_parquet_plan_free(&source->plan);
	DF_TRY(df_parquet_plan(&source->file, &source->projection, source->pruner,
						   &source->at_hand, &source->plan, err));
	if (source->phase != AWAITING_PROBES && source->plan.probes.len > 0)
	{
		source->phase = AWAITING_PROBES;
		input->needed = want_extents(input, &source->plan.probes);
		return DF_OK;
	}

	/* A range that is held counts against the scan's read-ahead. */
	if (!source->is_whole)
		df_range_list_free(&source->held);
	turn->skipped_row_groups = source->plan.skipped_groups;
	return plan_steps(source, input, turn, err);
}

/* False if the file has no rows, and so need not have any of the columns. */
static bool
has_rows(const DfParquetFile *file)
{
	DfThriftList groups = file->metadata.row_groups;
	DfRowGroup group;

	for (size_t left = groups.count; left > 0; left--)
	{
		if (!df_thrift_next(&groups, DF_THRIFT_STRUCT, &df_row_group_shape,
							&group) ||
			group.num_rows != 0)
			return true;
	}
	return false;
}

static DfStatus
open_file(ParquetSource *source, DfString footer, uint64_t offset, DfError *err)
{
	const DfSourceContext *context = source->context;

	footer.data = df_arena_copy(&source->arena, footer);
	if (footer.data == NULL)
		return df_no_memory(err);
	DF_TRY(df_parquet_open(footer, offset, &source->arena, &source->file, err));
	if (!has_rows(&source->file))
		return DF_OK;
	DF_TRY(df_parquet_project(&source->file.schema, context->spec,
							  context->stored, &source->arena,
							  &source->projection, err));

	/* When errors are ignored, every query must meet the same bad rows. */
	if (context->condition == NULL || context->spec->ignore_errors)
		return DF_OK;
	source->pruner = df_group_pruner_create(context->condition, &source->file,
											&source->projection,
											context->stored, &source->arena);
	return source->pruner != NULL ? DF_OK : df_no_memory(err);
}

static DfStatus
read_footer(ParquetSource *source, DfSourceInput *input, DfTurn *turn,
			DfError *err)
{
	uint64_t size = source->context->object->size;
	const DfFetchedRange *range = source->held.last;
	DfString tail = {range->data, range->request.len};
	DfExtent footer;

	DF_TRY(df_parquet_find_footer(tail, size, &footer, err));
	if (footer.offset < range->request.offset)
	{
		/* Page indexes lie just before the footer, so take a tail again. */
		uint64_t offset = footer.offset - DF_MIN(footer.offset, tail.len);

		if (source->phase == AWAITING_FOOTER)
			return df_fail(err, DF_CHANGED, "file changed while it was read");
		source->phase = AWAITING_FOOTER;
		df_input_want(input, offset, size - offset);
		input->needed = 1;
		return DF_OK;
	}

	source->is_whole = range->request.offset == 0;
	DF_TRY(open_file(source, df_find_bytes(&source->at_hand, footer),
					 footer.offset, err));
	return make_plan(source, input, turn, err);
}

static void
point_at_bytes(const ParquetSource *source, DfPlannedSlice *planned)
{
	for (int i = 0; i < source->projection.ninputs; i++)
	{
		DfChunkPages *pages = &planned->slice.inputs[i];

		pages->head =
			df_find_bytes(&source->at_hand, planned->extents[i].dictionary);
		pages->pages =
			df_find_bytes(&source->at_hand, planned->extents[i].pages);
	}
}

/* So that a rewind need not go back to the start of a large slice. */
static DfStatus
remember_cut(ParquetSource *source, DfError *err)
{
	DfSliceRest rest;

	DF_TRY(df_cutter_rest(source->cutter, &source->plan.arena, &rest, err));
	df_buffer_append(&source->plan.rests, &rest, sizeof(rest));
	return df_buffer_check(&source->plan.rests, err);
}

static DfStatus
cut_round(ParquetSource *source, const Step *step, DfArena *arena,
		  DfSlice *slice, DfError *err)
{
	const DfPlannedSlice *planned = slice_at(source, step->first_slice);

	if (step->round == 0 && (source->cutter = df_cutter_create(
								 &source->projection, planned)) == NULL)
		return df_no_memory(err);

	for (int i = 0; i < source->projection.ninputs; i++)
	{
		DfChunkExtents share = step_share(source, step, planned->extents[i]);
		bool last = df_extent_end(share.pages) ==
					df_extent_end(planned->extents[i].pages);

		DF_TRY(df_cutter_feed(source->cutter, i,
							  df_find_bytes(&source->at_hand, share.dictionary),
							  false, err));
		DF_TRY(df_cutter_feed(source->cutter, i,
							  df_find_bytes(&source->at_hand, share.pages),
							  last, err));
	}
	DF_TRY(df_cutter_cut(source->cutter, arena, slice, err));

	if (step->round < step->nrounds - 1)
		return remember_cut(source, err);
	df_cutter_free(source->cutter);
	source->cutter = NULL;
	return DF_OK;
}

static DfStatus
begin_piece(ParquetSource *source, const DfSlice *slices, size_t nslices,
			DfWorkspace *workspace, DfTurn *turn, DfError *err)
{
	DfDecoder **decoder = &workspace->decoders[DF_FORMAT_PARQUET];

	if (*decoder == NULL)
		DF_TRY(df_parquet_decoder_create(source->context->spec, decoder, err));
	df_parquet_decoder_begin(*decoder,
							 &(DfParquetPiece){&source->projection, nslices,
											   slices, source->next_row});
	source->next_row = slice_end_row(&slices[nslices - 1]);
	turn->decoder = *decoder;
	return DF_OK;
}

static DfStatus
take_step(ParquetSource *source, DfSourceInput *input, DfWorkspace *workspace,
		  DfTurn *turn, DfError *err)
{
	const Step *step = &DF_ITEMS(&source->steps, Step)[source->next_step++];
	DfSlice *slices =
		df_arena_alloc(&workspace->arena, step->nslices * sizeof(DfSlice));

	if (slices == NULL)
		return df_no_memory(err);
	DF_TRY(receive(source, input, &workspace->ranges, err));

	if (step->nrounds > 1)
		DF_TRY(cut_round(source, step, &workspace->arena, slices, err));
	for (size_t i = 0; step->nrounds == 1 && i < step->nslices; i++)
	{
		point_at_bytes(source, slice_at(source, step->first_slice + i));
		slices[i] = slice_at(source, step->first_slice + i)->slice;
	}

	await_step(source, input, turn);
	if (slices->nspans == 0)
		return DF_OK;
	return begin_piece(source, slices, step->nslices, workspace, turn, err);
}

static DfStatus
parquet_advance(DfSource *base, DfSourceInput *input, DfWorkspace *workspace,
				DfTurn *turn, DfError *err)
{
	ParquetSource *source = (ParquetSource *) base;

	if (source->phase == AWAITING_STEP)
		return take_step(source, input, workspace, turn, err);

	DF_TRY(receive(source, input, &source->held, err));
	if (source->phase == AWAITING_PROBES)
		return make_plan(source, input, turn, err);
	return read_footer(source, input, turn, err);
}

static DfStatus
parquet_rewind(DfSource *base, int64_t record, DfSourceInput *input,
			   DfTurn *turn, DfError *err)
{
	ParquetSource *source = (ParquetSource *) base;

	df_cutter_free(source->cutter);
	source->cutter = NULL;
	source->next_row = record;
	df_parquet_plan_drop_rows(&source->plan, record);
	return plan_steps(source, input, turn, err);
}

static DfStatus
parquet_finish(DfSource *base, DfError *err)
{
	return DF_OK;
}

static void
parquet_close(DfSource *base)
{
	ParquetSource *source = (ParquetSource *) base;

	df_cutter_free(source->cutter);
	df_buffer_free(&source->steps);
	df_parquet_plan_free(&source->plan);
	df_arena_free(&source->arena);
	df_buffer_free(&source->at_hand);
	df_range_list_free(&source->held);
	df_free(source);
}

static uint64_t
tail_size(const DfSourceContext *context)
{
	uint64_t size = context->object->size;
	uint64_t tail = DF_MAX(size / FILE_BYTES_PER_TAIL_BYTE, MIN_TAIL_BYTES);
	bool needs_values = false;

	for (int i = 0; i < context->spec->ncolumns; i++)
		needs_values |= context->stored[i] && context->spec->columns[i].wanted;
	if (size <= (needs_values ? DF_SMALL_OBJECT_BYTES : MIN_TAIL_BYTES))
		return size;
	return DF_MIN(tail, MAX_TAIL_BYTES);
}

DfStatus
df_parquet_source_open(const DfSourceContext *context, DfSourceInput *input,
					   DfSource **result, DfError *err)
{
	static const DfSourceOps ops = {parquet_advance, parquet_rewind,
									parquet_finish, parquet_close};
	ParquetSource *source = df_alloc_zero(sizeof(ParquetSource));
	uint64_t size = context->object->size;
	uint64_t tail = tail_size(context);

	if (source == NULL)
		return df_no_memory(err);
	source->base.ops = &ops;
	source->context = context;
	*result = &source->base;

	if (df_input_head_size(input) < size)
		df_input_want(input, size - tail, tail);
	input->needed = input->arrived.count + (df_input_head_size(input) < size);
	return DF_OK;
}
