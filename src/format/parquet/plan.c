/*-------------------------------------------------------------------------
 *
 * plan.c
 *	  Decide which rows of a file to decode, and which bytes that takes.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/plan.h"

#include "base/memory.h"

/* What a batch of large rows should take, roughly, once it is decoded. */
#define BATCH_BYTES (4 * DF_MB)
#define BYTES_PER_SLOT 16

/* A request costs about as much as reading this many more bytes. */
#define REQUEST_BYTES (256 * DF_KB)

/* Rows that are not needed are worth leaving out if they take this much. */
#define MIN_SKIPPED_BYTES DF_MB

/* Each kind of evidence may cost this fraction of what it could save. */
static const uint64_t probe_divisors[DF_NPROBE_KINDS] = {
	[DF_PROBE_PAGE_INDEX] = 4,
	[DF_PROBE_BLOOM_FILTER] = 3,
	[DF_PROBE_DICTIONARY] = 8};

typedef struct Planner
{
	DfGroupView view;
	DfGroupCursor group;
	DfParquetPlan *plan;
	uint64_t size; /* of all slices so far */

	DfBuffer spans;					  /* of the current group */
	DfBuffer *places;				  /* its pages, for each input */
	DfBuffer wanted[DF_NPROBE_KINDS]; /* by the groups so far */
} Planner;

static int
choose_batch_rows(const Planner *planner)
{
	double bytes = 1;
	double rows;

	for (int i = 0; i < planner->view.projection->ninputs; i++)
	{
		const DfColumnMetaData *meta = &planner->group.chunks[i].meta_data;

		bytes += (double) DF_MAX(meta->total_uncompressed_size, 0) +
				 (double) DF_MAX(meta->num_values, 0) * BYTES_PER_SLOT;
	}
	rows = BATCH_BYTES / bytes * (double) planner->group.nrows;
	return (int) DF_MIN(rows + 1, DF_BATCH_ROWS);
}

/* The page that has a row. */
static const DfPagePlace *
page_of(const DfBuffer *places, int64_t row)
{
	const DfPagePlace *first = DF_ITEMS(places, DfPagePlace);

	for (size_t count = DF_COUNT(places, DfPagePlace); count > 1;)
	{
		size_t half = count / 2;

		first += first[half].rows.begin <= row ? half : 0;
		count -= half;
	}
	return first;
}

static void
plan_input(const Planner *planner, int input, DfPlannedSlice *planned)
{
	const DfColumnChunk *chunk = &planner->group.chunks[input];
	const DfBuffer *places = &planner->places[input];
	const DfSlice *slice = &planned->slice;
	DfChunkExtents *extents = &planned->extents[input];
	DfExtent all = df_chunk_extent(chunk);

	slice->inputs[input] = (DfChunkPages){.codec = chunk->meta_data.codec};
	*extents = (DfChunkExtents){.pages = all};
	if (places->len > 0)
	{
		const DfPagePlace *first = page_of(places, slice->spans[0].begin);
		const DfPagePlace *last =
			page_of(places, slice->spans[slice->nspans - 1].end - 1);

		slice->inputs[input].first_row = first->rows.begin;
		extents->dictionary = (DfExtent){
			all.offset, page_of(places, 0)->extent.offset - all.offset};
		extents->pages =
			(DfExtent){first->extent.offset,
					   df_extent_end(last->extent) - first->extent.offset};
	}
	planned->size += extents->dictionary.len + extents->pages.len;
}

static DfStatus
add_slice(Planner *planner, const DfRowSpan *spans, size_t nspans, DfError *err)
{
	size_t ninputs = (size_t) planner->view.projection->ninputs;
	DfArena *arena = &planner->plan->arena;
	DfRowSpan *copy = df_arena_alloc(arena, nspans * sizeof(DfRowSpan));
	DfPlannedSlice planned = {
		.slice = {.group_row = planner->group.first_row,
				  .batch_rows = choose_batch_rows(planner),
				  .nspans = nspans,
				  .spans = copy,
				  .inputs =
					  df_arena_alloc(arena, ninputs * sizeof(DfChunkPages))},
		.extents = df_arena_alloc(arena, ninputs * sizeof(DfChunkExtents))};

	if (copy == NULL || planned.slice.inputs == NULL || planned.extents == NULL)
		return df_no_memory(err);
	memcpy(copy, spans, nspans * sizeof(DfRowSpan));
	for (size_t i = 0; i < ninputs; i++)
		plan_input(planner, (int) i, &planned);

	planner->size += planned.size;
	df_buffer_append(&planner->plan->slices, &planned, sizeof(planned));
	return df_buffer_check(&planner->plan->slices, err);
}

/* Whether the pages of these rows outweigh what a second slice would repeat. */
static bool
is_worth_skipping(const Planner *planner, int64_t begin, int64_t end)
{
	int64_t saved = 0;

	for (int i = 0; i < planner->view.projection->ninputs; i++)
	{
		const DfBuffer *places = &planner->places[i];
		DfExtent all = df_chunk_extent(&planner->group.chunks[i]);

		if (places->len == 0)
			return false;
		saved += (int64_t) page_of(places, end)->extent.offset -
				 (int64_t) df_extent_end(page_of(places, begin - 1)->extent) -
				 (int64_t) (page_of(places, 0)->extent.offset - all.offset);
	}
	return saved >= (int64_t) MIN_SKIPPED_BYTES;
}

static DfStatus
add_slices(Planner *planner, DfError *err)
{
	const DfRowSpan *spans = DF_ITEMS(&planner->spans, DfRowSpan);
	size_t nspans = DF_COUNT(&planner->spans, DfRowSpan);
	bool whole = spans[0].end - spans[0].begin == planner->group.nrows;
	size_t first = 0;

	for (int i = 0; i < planner->view.projection->ninputs; i++)
	{
		planner->places[i].len = 0;
		if (!whole)
			df_find_pages(&planner->view, i, &planner->places[i]);
	}
	for (size_t i = 1; i <= nspans; i++)
	{
		if (i < nspans &&
			!is_worth_skipping(planner, spans[i - 1].end, spans[i].begin))
			continue;
		DF_TRY(add_slice(planner, spans + first, i - first, err));
		first = i;
	}
	return DF_OK;
}

/* To skip pages by one column's index takes the offsets of all columns. */
static void
want_offset_indexes(Planner *planner)
{
	for (int i = 0; i < planner->view.projection->ninputs; i++)
	{
		DfExtent extent = df_offset_index_extent(&planner->view, i);

		if (df_find_bytes(planner->view.at_hand, extent).len == 0)
			df_extents_add(&planner->wanted[DF_PROBE_PAGE_INDEX], extent);
	}
}

static DfStatus
plan_group(Planner *planner, const DfGroupPruner *pruner, DfError *err)
{
	DfBuffer *wanted = planner->wanted;
	DfRowSpan all = {0, planner->group.nrows};
	size_t before[DF_NPROBE_KINDS];

	for (int kind = 0; kind < DF_NPROBE_KINDS; kind++)
		before[kind] = wanted[kind].len;

	planner->spans.len = 0;
	if (pruner != NULL)
		df_prune_group(pruner, &planner->view, &planner->spans, wanted);
	else
		df_buffer_append(&planner->spans, &all, sizeof(all));
	DF_TRY(df_buffer_check(&planner->spans, err));

	if (planner->spans.len == 0)
	{
		for (int kind = 0; kind < DF_NPROBE_KINDS; kind++)
			wanted[kind].len = before[kind];
		planner->plan->skipped_groups++;
		return DF_OK;
	}
	if (wanted[DF_PROBE_PAGE_INDEX].len > before[DF_PROBE_PAGE_INDEX])
		want_offset_indexes(planner);
	return add_slices(planner, err);
}

static DfStatus
choose_probes(Planner *planner, DfError *err)
{
	DfBuffer *probes = &planner->plan->probes;

	for (int kind = 0; kind < DF_NPROBE_KINDS; kind++)
	{
		DfBuffer *wanted = &planner->wanted[kind];
		uint64_t cost = df_extents_merge(wanted);

		DF_TRY(df_buffer_check(wanted, err));
		cost += DF_COUNT(wanted, DfExtent) * REQUEST_BYTES;
		if (cost <= planner->size / probe_divisors[kind] &&
			cost <= df_memory_limit() / 4)
			df_buffer_append_string(probes, df_buffer_string(wanted));
	}
	(void) df_extents_merge(probes);
	return df_buffer_check(probes, err);
}

static DfStatus
plan_groups(Planner *planner, const DfGroupPruner *pruner, DfError *err)
{
	const DfGroupView *view = &planner->view;

	if (planner->group.chunks == NULL || planner->places == NULL)
		return df_no_memory(err);
	while (planner->group.rest.count > 0)
	{
		DF_TRY(df_parquet_next_group(view->file, view->projection,
									 &planner->group, err));
		if (planner->group.nrows > 0)
			DF_TRY(plan_group(planner, pruner, err));
	}
	return choose_probes(planner, err);
}

DfStatus
df_parquet_plan(const DfParquetFile *file, const DfProjection *projection,
				const DfGroupPruner *pruner, const DfBuffer *at_hand,
				DfParquetPlan *plan, DfError *err)
{
	size_t ninputs = (size_t) projection->ninputs;
	Planner planner = {
		.view = {file, projection, &planner.group, at_hand},
		.group = {.rest = file->metadata.row_groups,
				  .chunks = df_alloc(ninputs * sizeof(DfColumnChunk))},
		.plan = plan,
		.places = df_alloc_zero(ninputs * sizeof(DfBuffer))};
	DfStatus status = plan_groups(&planner, pruner, err);

	for (size_t i = 0; planner.places != NULL && i < ninputs; i++)
		df_buffer_free(&planner.places[i]);
	for (int kind = 0; kind < DF_NPROBE_KINDS; kind++)
		df_buffer_free(&planner.wanted[kind]);
	df_buffer_free(&planner.spans);
	df_free(planner.places);
	df_free(planner.group.chunks);
	return status;
}

/* Start a slice at the last cut that is not past this row of its group. */
static void
skip_to_cut(const DfBuffer *rests, DfPlannedSlice *planned, int64_t row)
{
	for (size_t i = 0; i < DF_COUNT(rests, DfSliceRest); i++)
	{
		const DfSliceRest *rest = &DF_ITEMS(rests, DfSliceRest)[i];

		if (rest->planned.slice.spans == planned->slice.spans &&
			rest->row <= row)
			*planned = rest->planned;
	}
}

void
df_parquet_plan_drop_rows(DfParquetPlan *plan, int64_t row)
{
	DfPlannedSlice *slices = DF_ITEMS(&plan->slices, DfPlannedSlice);
	size_t kept = 0;

	for (size_t i = 0; i < DF_COUNT(&plan->slices, DfPlannedSlice); i++)
	{
		DfSlice *slice = &slices[i].slice;
		int64_t in_group = row - slice->group_row;

		if (kept == 0 && slice->spans[slice->nspans - 1].end > in_group)
			skip_to_cut(&plan->rests, &slices[i], in_group);
		for (; slice->nspans > 0 && slice->spans->end <= in_group;
			 slice->nspans--)
			slice->spans++;
		if (slice->nspans == 0)
			continue;
		slice->spans->begin = DF_MAX(slice->spans->begin, in_group);
		slices[kept++] = slices[i];
	}
	plan->slices.len = kept * sizeof(DfPlannedSlice);
	plan->rests.len = 0;
}

void
df_parquet_plan_free(DfParquetPlan *plan)
{
	df_buffer_free(&plan->slices);
	df_buffer_free(&plan->rests);
	df_buffer_free(&plan->probes);
	df_arena_free(&plan->arena);
	plan->skipped_groups = 0;
}
