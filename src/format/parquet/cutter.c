/*-------------------------------------------------------------------------
 *
 * cutter.c
 *	  Cut a row group that is too large to hold into slices, as it arrives.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/cutter.h"

#include "base/memory.h"

/* The least that is copied at a time to complete a page. */
#define MIN_COPY DF_KB

/* A whole data page among a feed's bytes. */
typedef struct Mark
{
	size_t end;		 /* of its bytes */
	int64_t end_row; /* the first that starts after it */
} Mark;

/*
 * A feed's bytes start with the first page that is still needed.  Only those
 * left over from earlier rounds are copies, and no whole page lies in both
 * parts.
 */
typedef struct Feed
{
	DfBuffer carried;
	DfString fresh;
	int64_t first_row; /* that starts in them */
	uint64_t ndropped; /* bytes before them, the dictionary's included */
	DfBuffer dictionary;
	int64_t nslots;
	bool ended;

	DfBuffer marks;
	Mark scanned; /* how far the pages are known */
} Feed;

struct DfCutter
{
	const DfProjection *projection;
	const DfPlannedSlice *planned;
	size_t next_span;
	int64_t next_row;

	DfLeafReader counter; /* for pages whose headers do not count rows */
	DfCodecs codecs;
	Feed feeds[];
};

DfCutter *
df_cutter_create(const DfProjection *projection, const DfPlannedSlice *planned)
{
	const DfSlice *group = &planned->slice;
	DfCutter *cutter = df_alloc_zero(
		sizeof(DfCutter) + (size_t) projection->ninputs * sizeof(Feed));

	if (cutter == NULL)
		return NULL;
	cutter->projection = projection;
	cutter->planned = planned;
	for (int i = 0; i < projection->ninputs; i++)
	{
		cutter->feeds[i].first_row = group->inputs[i].first_row;
		cutter->feeds[i].scanned.end_row = group->inputs[i].first_row;
	}
	return cutter;
}

void
df_cutter_free(DfCutter *cutter)
{
	if (cutter == NULL)
		return;
	for (int i = 0; i < cutter->projection->ninputs; i++)
	{
		df_buffer_free(&cutter->feeds[i].carried);
		df_buffer_free(&cutter->feeds[i].dictionary);
		df_buffer_free(&cutter->feeds[i].marks);
	}
	df_leaf_free(&cutter->counter);
	df_codecs_free(&cutter->codecs);
	df_free(cutter);
}

static DfStatus
mark_page(DfCutter *cutter, int input, const DfParquetPage *page, DfError *err)
{
	const DfSchemaNode *leaf = cutter->projection->inputs[input];
	Feed *feed = &cutter->feeds[input];
	int64_t nrows = df_page_rows(page, leaf);

	DF_TRY(df_tally_slots(page, leaf, &feed->nslots, err));
	if (nrows < 0)
	{
		df_leaf_begin(&cutter->counter, leaf,
					  &cutter->planned->slice.inputs[input], &cutter->codecs);
		DF_TRY(df_leaf_count_rows(&cutter->counter, page, &nrows, err));
	}
	feed->scanned.end_row += nrows;
	df_buffer_append(&feed->marks, &feed->scanned, sizeof(Mark));
	return df_buffer_check(&feed->marks, err);
}

static void
carry(Feed *feed, size_t len)
{
	df_buffer_append(&feed->carried, feed->fresh.data, len);
	df_string_advance(&feed->fresh, len);
}

static void
drop_bytes(Feed *feed, size_t len)
{
	DfBuffer *carried = &feed->carried;
	size_t of_carried = DF_MIN(len, carried->len);

	carried->len -= of_carried;
	if (of_carried > 0)
		memmove(carried->data, carried->data + of_carried, carried->len);
	df_string_advance(&feed->fresh, len - of_carried);
	feed->scanned.end -= len;
	feed->ndropped += len;
}

/* Take the page at the front of "bytes", and cut them down to it. */
static bool
narrow_to_page(DfString *bytes, DfParquetPage *page)
{
	DfString rest = *bytes;

	if (!df_take_page(&rest, page))
		return false;
	bytes->len -= rest.len;
	return true;
}

/* The first page that is not yet scanned; false if it is not all there. */
static bool
find_page(Feed *feed, DfParquetPage *page, DfString *bytes)
{
	size_t start = feed->scanned.end;
	size_t had = feed->carried.len;
	DfString fresh = feed->fresh;

	if (start >= had)
	{
		*bytes = fresh;
		df_string_advance(bytes, start - had);
		return narrow_to_page(bytes, page);
	}

	/* How much it lacks shows only once its header is whole. */
	do
	{
		carry(feed,
			  DF_MIN(feed->fresh.len, feed->carried.len - start + MIN_COPY));
		*bytes =
			(DfString){feed->carried.data + start, feed->carried.len - start};
		if (narrow_to_page(bytes, page))
		{
			feed->carried.len = DF_MAX(had, start + bytes->len);
			feed->fresh = fresh;
			df_string_advance(&feed->fresh, feed->carried.len - had);
			return true;
		}
	} while (feed->fresh.len > 0);
	return false;
}

DfStatus
df_cutter_feed(DfCutter *cutter, int input, DfString bytes, bool last,
			   DfError *err)
{
	Feed *feed = &cutter->feeds[input];
	DfParquetPage page;

	carry(feed, feed->fresh.len);
	DF_TRY(df_buffer_check(&feed->carried, err));
	feed->fresh = bytes;
	feed->ended = last;

	while (find_page(feed, &page, &bytes))
	{
		feed->scanned.end += bytes.len;
		if (page.header.type != DF_DICTIONARY_PAGE || feed->marks.len > 0 ||
			feed->ndropped > 0)
		{
			DF_TRY(mark_page(cutter, input, &page, err));
			continue;
		}

		/* Every slice needs the dictionary, so it is kept apart. */
		df_buffer_append_string(&feed->dictionary, bytes);
		drop_bytes(feed, bytes.len);
	}
	DF_TRY(df_buffer_check(&feed->carried, err));
	return df_buffer_check(&feed->dictionary, err);
}

/* The first row that is not complete in every feed. */
static int64_t
complete_rows(const DfCutter *cutter)
{
	int64_t end = INT64_MAX;

	for (int i = 0; i < cutter->projection->ninputs; i++)
	{
		const Feed *feed = &cutter->feeds[i];
		bool may_go_on = cutter->projection->inputs[i]->repetition > 0;

		/* If it has ended too soon, that is for the decoder to report. */
		if (!feed->ended)
			end = DF_MIN(end, feed->scanned.end_row - may_go_on);
	}
	return end;
}

/* Forget the pages before the one in which this row starts. */
static void
drop_pages(Feed *feed, int64_t row)
{
	Mark *marks = DF_ITEMS(&feed->marks, Mark);
	size_t nmarks = DF_COUNT(&feed->marks, Mark);
	size_t count = 0;
	size_t len;

	while (count < nmarks && marks[count].end_row <= row)
		count++;
	if (count == 0)
		return;

	len = marks[count - 1].end;
	feed->first_row = marks[count - 1].end_row;
	drop_bytes(feed, len);
	for (size_t i = count; i < nmarks; i++)
		marks[i - count] = (Mark){marks[i].end - len, marks[i].end_row};
	feed->marks.len -= count * sizeof(Mark);
}

/* Hand over the pages up to and including the one in which row "end" starts. */
static bool
hand_over(const Feed *feed, int64_t end, DfArena *arena, DfChunkPages *pages)
{
	const Mark *marks = DF_ITEMS(&feed->marks, Mark);
	size_t len = 0;
	size_t of_carried;
	char *head;

	for (size_t i = 0; i < DF_COUNT(&feed->marks, Mark); i++)
	{
		len = marks[i].end;
		if (marks[i].end_row > end)
			break;
	}
	of_carried = DF_MIN(len, feed->carried.len);
	if ((head = df_arena_alloc(arena, feed->dictionary.len + of_carried)) ==
		NULL)
		return false;
	if (feed->dictionary.len > 0)
		memcpy(head, feed->dictionary.data, feed->dictionary.len);
	if (of_carried > 0)
		memcpy(head + feed->dictionary.len, feed->carried.data, of_carried);

	pages->head = (DfString){head, feed->dictionary.len + of_carried};
	pages->pages = (DfString){feed->fresh.data, len - of_carried};
	pages->first_row = feed->first_row;
	return true;
}

/* Move the spans, or parts of them, before row "end" to "spans". */
static size_t
take_spans(DfCutter *cutter, int64_t end, DfRowSpan *spans)
{
	const DfSlice *group = &cutter->planned->slice;
	size_t count = 0;

	for (; cutter->next_span < group->nspans; cutter->next_span++)
	{
		DfRowSpan span = group->spans[cutter->next_span];
		DfRowSpan part = {DF_MAX(span.begin, cutter->next_row),
						  DF_MIN(span.end, end)};

		if (part.begin < part.end)
			spans[count++] = part;
		if (span.end > end)
			break;
	}
	cutter->next_row = DF_MAX(cutter->next_row, end);
	return count;
}

DfStatus
df_cutter_cut(DfCutter *cutter, DfArena *arena, DfSlice *slice, DfError *err)
{
	const DfSlice *group = &cutter->planned->slice;
	int ninputs = cutter->projection->ninputs;
	int64_t end = complete_rows(cutter);
	DfRowSpan *spans = df_arena_alloc(arena, group->nspans * sizeof(DfRowSpan));

	*slice = *group;
	slice->inputs =
		df_arena_alloc(arena, (size_t) ninputs * sizeof(DfChunkPages));
	if (spans == NULL || slice->inputs == NULL)
		return df_no_memory(err);
	slice->spans = spans;
	slice->nspans = take_spans(cutter, end, spans);

	for (int i = 0; i < ninputs; i++)
	{
		Feed *feed = &cutter->feeds[i];

		slice->inputs[i].codec = group->inputs[i].codec;
		if (slice->nspans > 0 &&
			!hand_over(feed, end, arena, &slice->inputs[i]))
			return df_no_memory(err);
		drop_pages(feed, end);
		carry(feed, feed->fresh.len);
		DF_TRY(df_buffer_check(&feed->carried, err));
	}
	return DF_OK;
}

static DfChunkExtents
extents_left(const Feed *feed, DfChunkExtents all)
{
	uint64_t of_pages =
		feed->ndropped - DF_MIN(feed->ndropped, all.dictionary.len);

	if (all.dictionary.len == 0)
		all.dictionary = (DfExtent){all.pages.offset, feed->dictionary.len};
	all.pages =
		(DfExtent){all.pages.offset + of_pages, all.pages.len - of_pages};
	return all;
}

DfStatus
df_cutter_rest(const DfCutter *cutter, DfArena *arena, DfSliceRest *rest,
			   DfError *err)
{
	const DfPlannedSlice *all = cutter->planned;
	size_t ninputs = (size_t) cutter->projection->ninputs;
	DfPlannedSlice *left = &rest->planned;

	*rest = (DfSliceRest){cutter->next_row, {.slice = all->slice}};
	left->slice.inputs = df_arena_alloc(arena, ninputs * sizeof(DfChunkPages));
	left->extents = df_arena_alloc(arena, ninputs * sizeof(DfChunkExtents));
	if (left->slice.inputs == NULL || left->extents == NULL)
		return df_no_memory(err);
	for (size_t i = 0; i < ninputs; i++)
	{
		left->slice.inputs[i] =
			(DfChunkPages){.codec = all->slice.inputs[i].codec,
						   .first_row = cutter->feeds[i].first_row};
		left->extents[i] = extents_left(&cutter->feeds[i], all->extents[i]);
		left->size +=
			left->extents[i].dictionary.len + left->extents[i].pages.len;
	}
	return DF_OK;
}
