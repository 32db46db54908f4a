/*-------------------------------------------------------------------------
 *
 * prune.c
 *	  Find the rows of a group that a condition may be true of.
 *
 * Each leaf of the condition gives spans of rows: none, all, or those of some
 * pages.  AND intersects them, and OR unites them.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/prune.h"

struct DfGroupPruner
{
	const DfCondition *condition;
	DfGroupPruner *children; /* of AND and OR */
	DfQuestion question;	 /* its leaf is NULL if there is nothing to ask */
	bool never;				 /* false of a column that the file lacks */
};

static bool
bind(DfGroupPruner *pruner, const DfCondition *condition,
	 const DfParquetFile *file, const DfProjection *projection,
	 const bool *stored, DfArena *arena)
{
	const DfProjectedColumn *column;

	if (condition->keys != NULL)
		condition = condition->keys->implied;
	*pruner = (DfGroupPruner){.condition = condition};
	if (df_condition_is_branch(condition))
	{
		pruner->children = df_arena_alloc(arena, (size_t) condition->nchildren *
													 sizeof(DfGroupPruner));
		for (int i = 0; pruner->children && i < condition->nchildren; i++)
		{
			if (!bind(&pruner->children[i], condition->children[i], file,
					  projection, stored, arena))
				return false;
		}
		return pruner->children != NULL;
	}
	if (df_condition_is_opaque(condition) || !stored[condition->column])
		return true;

	column = &projection->columns[condition->column];
	if (df_column_is_flat(column))
		pruner->question = df_question(file, column, condition);
	else if (column->node == NULL)
		pruner->never = !df_condition_may_hold(
			condition, &(DfConstant){condition->column, {.state = DF_NULL}}, 1);
	return true;
}

DfGroupPruner *
df_group_pruner_create(const DfCondition *condition, const DfParquetFile *file,
					   const DfProjection *projection, const bool *stored,
					   DfArena *arena)
{
	DfGroupPruner *pruner = df_arena_alloc(arena, sizeof(DfGroupPruner));

	if (pruner == NULL ||
		!bind(pruner, condition, file, projection, stored, arena))
		return NULL;
	return pruner;
}

/* Spans come in the order of their first rows. */
static void
add_span(DfBuffer *spans, DfRowSpan span)
{
	DfRowSpan *items = DF_ITEMS(spans, DfRowSpan);
	size_t count = DF_COUNT(spans, DfRowSpan);

	if (count > 0 && span.begin <= items[count - 1].end)
		items[count - 1].end = DF_MAX(items[count - 1].end, span.end);
	else if (span.begin < span.end)
		df_buffer_append(spans, &span, sizeof(span));
}

/* Replace "spans" by their intersection or union with "others". */
static void
combine(DfBuffer *spans, const DfBuffer *others, bool intersect)
{
	const DfRowSpan *a = DF_ITEMS(spans, DfRowSpan);
	const DfRowSpan *b = DF_ITEMS(others, DfRowSpan);
	size_t na = DF_COUNT(spans, DfRowSpan);
	size_t nb = DF_COUNT(others, DfRowSpan);
	DfBuffer result = {.failed = spans->failed || others->failed};
	size_t i = 0;
	size_t k = 0;

	while (intersect && i < na && k < nb)
	{
		DfRowSpan both = {DF_MAX(a[i].begin, b[k].begin),
						  DF_MIN(a[i].end, b[k].end)};

		if (both.begin < both.end)
			add_span(&result, both);
		if (a[i].end < b[k].end)
			i++;
		else
			k++;
	}
	while (!intersect && (i < na || k < nb))
		add_span(&result, k == nb || (i < na && a[i].begin < b[k].begin) ?
							  a[i++] :
							  b[k++]);
	df_buffer_free(spans);
	*spans = result;
}

DfExtent
df_offset_index_extent(const DfGroupView *view, int input)
{
	const DfColumnChunk *chunk = &view->group->chunks[input];

	return df_checked_extent(view->file, chunk->offset_index_offset,
							 chunk->offset_index_length);
}

static bool
read_places(DfThriftList locations, const DfGroupView *view, DfExtent chunk,
			DfBuffer *places)
{
	DfPagePlace *last = NULL;
	DfPageLocation location;

	if (!df_buffer_reserve(places, locations.count * sizeof(DfPagePlace)))
		return false;
	while (df_thrift_next(&locations, DF_THRIFT_STRUCT, &df_page_location_shape,
						  &location))
	{
		DfPagePlace place = {df_checked_extent(view->file, location.offset,
											   location.compressed_page_size),
							 {location.first_row_index, view->group->nrows}};

		if (place.extent.offset <
				(last ? df_extent_end(last->extent) : chunk.offset) ||
			df_extent_end(place.extent) > df_extent_end(chunk) ||
			place.rows.begin >= place.rows.end ||
			(last ? place.rows.begin <= last->rows.begin :
					place.rows.begin != 0))
			return false;

		if (last != NULL)
			last->rows.end = place.rows.begin;
		last = (DfPagePlace *) (places->data + places->len);
		df_buffer_append(places, &place, sizeof(place));
	}
	return locations.count == 0;
}

void
df_find_pages(const DfGroupView *view, int input, DfBuffer *places)
{
	DfString bytes =
		df_find_bytes(view->at_hand, df_offset_index_extent(view, input));
	DfOffsetIndex index;

	places->len = 0;
	if (df_thrift_read(&bytes, &df_offset_index_shape, &index) &&
		!read_places(index.page_locations, view,
					 df_chunk_extent(&view->group->chunks[input]), places))
		places->len = 0;
}

/* Take the first page off a column index; anything unusable stays absent. */
static DfStatistics
next_page_statistics(DfColumnIndex *index, const DfStatistics *of_chunk)
{
	DfStatistics page = {.null_count = DF_ABSENT,
						 .nan_count = of_chunk->nan_count};
	int64_t only_nulls = true;

	(void) df_thrift_next(&index->null_pages, DF_THRIFT_BOOL, NULL,
						  &only_nulls);
	(void) df_thrift_next(&index->null_counts, DF_THRIFT_I64, NULL,
						  &page.null_count);
	(void) df_thrift_next(&index->min_values, DF_THRIFT_BINARY, NULL,
						  &page.min_value);
	(void) df_thrift_next(&index->max_values, DF_THRIFT_BINARY, NULL,
						  &page.max_value);

	/* Writers also set that flag if they kept no bounds, so go by the count. */
	if (only_nulls)
		page.min_value = page.max_value = (DfString){0};
	return page;
}

/* False if there is no usable page index. */
static bool
prune_pages(const DfQuestion *question, const DfGroupView *view, int input,
			DfString bytes, DfBuffer *spans)
{
	const DfColumnChunk *chunk = &view->group->chunks[input];
	DfBuffer places = {0};
	DfColumnIndex index;
	size_t npages;
	bool usable;

	if (!df_thrift_read(&bytes, &df_column_index_shape, &index))
		return false;
	df_find_pages(view, input, &places);
	npages = DF_COUNT(&places, DfPagePlace);
	usable = npages > 0 && index.null_pages.count == npages &&
			 index.min_values.count == npages &&
			 index.max_values.count == npages;

	for (size_t i = 0; usable && i < npages; i++)
	{
		DfRowSpan rows = DF_ITEMS(&places, DfPagePlace)[i].rows;
		DfStatistics page =
			next_page_statistics(&index, &chunk->meta_data.statistics);

		if (df_statistics_allow(question, &page, rows.end - rows.begin))
			add_span(spans, rows);
	}
	df_buffer_free(&places);
	return usable;
}

/* The bytes of some evidence; if they are not at hand, they are wanted. */
static DfString
consult(const DfGroupView *view, DfExtent extent, DfBuffer *wanted)
{
	DfString bytes = df_find_bytes(view->at_hand, extent);

	if (bytes.len == 0)
		df_extents_add(wanted, extent);
	return bytes;
}

static void
prune_leaf(const DfQuestion *question, const DfGroupView *view, DfBuffer *spans,
		   DfBuffer *wanted)
{
	int input = df_input_of(view->projection, question->leaf);
	const DfColumnChunk *chunk = &view->group->chunks[input];
	int64_t nrows = view->group->nrows;
	DfString bytes;

	if (!df_statistics_allow(question, &chunk->meta_data.statistics, nrows))
		return;

	bytes = consult(view, df_bloom_filter_extent(question, view->file, chunk),
					&wanted[DF_PROBE_BLOOM_FILTER]);
	if (bytes.len > 0 && !df_bloom_filter_allows(question, bytes))
		return;

	bytes = consult(view, df_dictionary_extent(question, chunk),
					&wanted[DF_PROBE_DICTIONARY]);
	if (bytes.len > 0 && !df_dictionary_allows(question, chunk, bytes))
		return;

	bytes = consult(view,
					df_checked_extent(view->file, chunk->column_index_offset,
									  chunk->column_index_length),
					&wanted[DF_PROBE_PAGE_INDEX]);
	if (!prune_pages(question, view, input, bytes, spans))
		add_span(spans, (DfRowSpan){0, nrows});
}

void
df_prune_group(const DfGroupPruner *pruner, const DfGroupView *view,
			   DfBuffer *spans, DfBuffer *wanted)
{
	const DfCondition *condition = pruner->condition;
	bool is_or = condition->kind == DF_COND_OR;
	DfBuffer others = {0};

	if (pruner->question.leaf != NULL)
	{
		prune_leaf(&pruner->question, view, spans, wanted);
		return;
	}
	if (!pruner->never && !is_or)
		add_span(spans, (DfRowSpan){0, view->group->nrows});
	if (!df_condition_is_branch(condition))
		return;

	for (int i = 0; i < condition->nchildren && (is_or || spans->len > 0); i++)
	{
		others.len = 0;
		df_prune_group(&pruner->children[i], view, &others, wanted);
		combine(spans, &others, !is_or);
	}
	df_buffer_free(&others);
}
