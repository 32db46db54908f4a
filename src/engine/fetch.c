/*-------------------------------------------------------------------------
 *
 * fetch.c
 *	  Read ahead in an object, range by range.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/fetch.h"

#include "base/cpu.h"
#include "base/memory.h"

typedef struct Wish
{
	uint64_t offset;
	uint64_t len;
	bool divisible;
} Wish;

void
df_input_want(DfSourceInput *input, uint64_t offset, size_t len)
{
	df_buffer_append(&input->wishes, &(Wish){offset, len, false}, sizeof(Wish));
}

void
df_input_want_stream(DfSourceInput *input, uint64_t offset, uint64_t len)
{
	df_buffer_append(&input->wishes, &(Wish){offset, len, true}, sizeof(Wish));
}

void
df_range_list_push(DfRangeList *list, DfFetchedRange *range)
{
	range->next = NULL;
	if (list->count++ == 0)
		list->first = range;
	else
		list->last->next = range;
	list->last = range;
}

DfFetchedRange *
df_range_list_pop(DfRangeList *list)
{
	DfFetchedRange *range = list->first;

	list->first = range->next;
	list->count--;
	return range;
}

void
df_range_free(DfFetchedRange *range)
{
	DfFetcher *fetcher = range->queue->fetcher;

	fetcher->store->ops->release(fetcher->store, &range->request.base);
	range->queue->bytes -= range->request.len;
	fetcher->bytes -= range->request.len;
	fetcher->nranges--;
	df_free(range);
}

void
df_range_list_free(DfRangeList *list)
{
	while (list->first != NULL)
		df_range_free(df_range_list_pop(list));
}

size_t
df_fetch_next_size(const DfFetchQueue *queue)
{
	size_t most = queue->fetcher->stream_range_size;
	const Wish *wish;

	if (queue->next_wish == DF_COUNT(&queue->wishes, Wish))
		return 0;
	wish = &DF_ITEMS(&queue->wishes, Wish)[queue->next_wish];

	/* A sliver at the end is not worth a request of its own. */
	return wish->divisible && wish->len > most + most / 4 ? most : wish->len;
}

static void
range_done(DfRequest *request)
{
	DfFetchedRange *range =
		DF_CONTAINER_OF(DfFetchedRange, request.base, request);
	DfFetcher *fetcher = range->queue->fetcher;

	fetcher->on_arrival(fetcher, range);
}

bool
df_fetch_issue(DfFetchQueue *queue)
{
	DfFetcher *fetcher = queue->fetcher;
	Wish *wish = &DF_ITEMS(&queue->wishes, Wish)[queue->next_wish];
	size_t len = df_fetch_next_size(queue);
	DfFetchedRange *range = df_alloc(sizeof(DfFetchedRange) + len + DF_PADDING);

	if (range == NULL)
		return false;
	*range = (DfFetchedRange){.request = {.base.done = range_done,
										  .object = queue->object,
										  .offset = wish->offset,
										  .len = len,
										  .into = range->data},
							  .queue = queue,
							  .wish = queue->next_wish,
							  .issued_at = df_clock_micros()};

	wish->offset += len;
	wish->len -= len;
	if (wish->len == 0)
		queue->next_wish++;

	queue->bytes += len;
	fetcher->bytes += len;
	fetcher->bytes_ahead += len;
	fetcher->nranges++;
	df_range_list_push(&queue->issued, range);
	fetcher->store->ops->get(fetcher->store, &range->request);
	return true;
}

void
df_fetch_arrived(DfFetchedRange *range)
{
	DfFetcher *fetcher = range->queue->fetcher;
	int64_t micros = df_clock_micros() - range->issued_at;

	range->arrived = true;
	if ((double) range->request.len * (double) fetcher->best_micros >=
		(double) fetcher->best_len * (double) micros)
	{
		fetcher->best_len = range->request.len;
		fetcher->best_micros = micros;
	}
}

void
df_fetch_withdraw(DfFetchQueue *queue, DfRangeList *to_free)
{
	while (queue->issued.count > 0)
	{
		DfFetchedRange *range = df_range_list_pop(&queue->issued);
		Wish *wish = &DF_ITEMS(&queue->wishes, Wish)[range->wish];

		wish->offset -= range->request.len;
		wish->len += range->request.len;
		queue->next_wish = DF_MIN(queue->next_wish, range->wish);
		queue->fetcher->bytes_ahead -= range->request.len;
		df_range_list_push(to_free, range);
	}
}

bool
df_fetch_is_ready(const DfFetchQueue *queue)
{
	const DfFetchedRange *range = queue->issued.first;

	for (int i = 0; i < queue->lacking; i++, range = range->next)
	{
		if (range == NULL || !range->arrived)
			return false;
		if (range->request.base.error.status != DF_OK)
			break;
	}
	return true;
}

DfStatus
df_fetch_lend(DfFetchQueue *queue, DfSourceInput *input, DfError *err)
{
	for (; queue->lacking > 0; queue->lacking--)
	{
		const DfGetRequest *request = &queue->issued.first->request;

		if (request->base.error.status != DF_OK)
		{
			*err = request->base.error;
			return err->status;
		}
		queue->fetcher->bytes_ahead -= request->len;
		df_range_list_push(&input->arrived, df_range_list_pop(&queue->issued));
	}
	return DF_OK;
}

DfStatus
df_fetch_collect(DfFetchQueue *queue, DfSourceInput *input, DfError *err)
{
	queue->lacking = DF_MAX(input->needed - input->arrived.count, 0);
	queue->serial = input->serial;

	DF_TRY(df_buffer_check(&input->wishes, err));
	df_buffer_append_string(&queue->wishes, df_buffer_string(&input->wishes));
	input->wishes.len = 0;
	return df_buffer_check(&queue->wishes, err);
}

void
df_fetch_free(DfFetchQueue *queue, DfSourceInput *input)
{
	df_range_list_free(&input->arrived);
	df_buffer_free(&input->wishes);
	df_range_list_free(&queue->issued);
	df_buffer_free(&queue->wishes);
	queue->next_wish = 0;
}
