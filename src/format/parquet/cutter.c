/*-------------------------------------------------------------------------
 *
 * cutter.c
 *	  Cut a row group that is too large to hold into slices, as its bytes
 *arrive.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/cutter.h"

#include "base/memory.h"

/* A whole data page among a feed's bytes. */
typedef struct Mark
{
	size_t end;		 /* of its bytes */
	int64_t end_row; /* the first that starts after it */
} Mark;

typedef struct Feed
{
	DfBuffer bytes;	   /* from the first page that is still needed */
	int64_t first_row; /* that starts in them */
	DfBuffer dictionary;
	int64_t nslots;
	bool ended;

	DfBuffer marks;
	Mark scanned; /* how far the pages are known */
} Feed;

struct DfCutter
{
	const DfProjection *projection;
	const DfSlice *group;
	size_t next_span;
	int64_t next_row;

	DfLeafReader counter; /* for pages whose headers do not count rows */
	DfCodecs codecs;
	Feed feeds[];
};

DfCutter *
df_cutter_create(const DfProjection *projection, const DfSlice *group)
{
	DfCutter *cutter = df_alloc_zero(
		sizeof(DfCutter) + (size_t) projection->ninputs * sizeof(Feed));

	if (cutter == NULL)
		return NULL;
	cutter->projection = projection;
	cutter->group = group;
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
		df_buffer_free(&cutter->feeds[i].bytes);
		df_buffer_free(&cutter->feeds[i].dictionary);
		df_buffer_free(&cutter->feeds[i].marks);
	}
	df_leaf_free(&cutter->counter);
	df_codecs_free(&cutter->codecs);
	df_free(cutter);
}

static DfStatus
mark_page(DfCutter *cutter, int input, const DfPage *page, DfError *err)
{
	const DfSchemaNode *leaf = cutter->projection->inputs[input];
	Feed *feed = &cutter->feeds[input];
	int64_t nrows = df_page_rows(page, leaf);

	DF_TRY(df_tally_slots(page, leaf, &feed->nslots, err));
	if (nrows < 0)
	{
		df_leaf_begin(&cutter->counter, leaf, &cutter->group->inputs[input],
					  &cutter->codecs);
		DF_TRY(df_leaf_count_rows(&cutter->counter, page, &nrows, err));
	}
	feed->scanned.end_row += nrows;
	df_buffer_append(&feed->marks, &feed->scanned, sizeof(Mark));
	return df_buffer_check(&feed->marks, err);
}

DfStatus
df_cutter_feed(DfCutter *cutter, int input, DfString bytes, bool last,
			   DfError *err)
{
	Feed *feed = &cutter->feeds[input];
	DfString rest;
	DfPage page;

	df_buffer_append_string(&feed->bytes, bytes);
	DF_TRY(df_buffer_check(&feed->bytes, err));
	feed->ended = last;

	rest = df_buffer_string(&feed->bytes);
	df_string_advance(&rest, feed->scanned.end);
	while (df_take_page(&rest, &page))
	{
		feed->scanned.end = feed->bytes.len - rest.len;
		if (page.header.type != DF_DICTIONARY_PAGE || feed->marks.len > 0)
		{
			DF_TRY(mark_page(cutter, input, &page, err));
			continue;
		}

		/* Every slice needs the dictionary, so it is kept apart. */
		df_buffer_append(&feed->dictionary, feed->bytes.data,
						 feed->scanned.end);
		rest.data = memmove(feed->bytes.data, rest.data, rest.len);
		feed->bytes.len = rest.len;
		feed->scanned.end = 0;
	}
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
	feed->scanned.end -= len;
	feed->bytes.len -= len;
	memmove(feed->bytes.data, feed->bytes.data + len, feed->bytes.len);
	for (size_t i = count; i < nmarks; i++)
		marks[i - count] = (Mark){marks[i].end - len, marks[i].end_row};
	feed->marks.len -= count * sizeof(Mark);
}

/* Copy the pages up to and including the one in which row "end" starts. */
static bool
copy_pages(const Feed *feed, int64_t end, DfArena *arena, DfChunkPages *copy)
{
	const Mark *marks = DF_ITEMS(&feed->marks, Mark);

	copy->pages = (DfString){feed->bytes.data, 0};
	for (size_t i = 0; i < DF_COUNT(&feed->marks, Mark); i++)
	{
		copy->pages.len = marks[i].end;
		if (marks[i].end_row > end)
			break;
	}
	copy->first_row = feed->first_row;
	copy->pages.data = df_arena_copy(arena, copy->pages);
	copy->dictionary = df_buffer_string(&feed->dictionary);
	copy->dictionary.data = df_arena_copy(arena, copy->dictionary);
	return copy->pages.data != NULL && copy->dictionary.data != NULL;
}

/* Move the spans, or parts of them, before row "end" to "spans". */
static size_t
take_spans(DfCutter *cutter, int64_t end, DfRowSpan *spans)
{
	const DfSlice *group = cutter->group;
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
	const DfSlice *group = cutter->group;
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
		slice->inputs[i].codec = group->inputs[i].codec;
		if (slice->nspans > 0 &&
			!copy_pages(&cutter->feeds[i], end, arena, &slice->inputs[i]))
			return df_no_memory(err);
		drop_pages(&cutter->feeds[i], end);
	}
	return DF_OK;
}
