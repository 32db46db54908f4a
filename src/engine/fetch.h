/*-------------------------------------------------------------------------
 *
 * fetch.h
 *	  Read ahead in an object, range by range.
 *
 * A source says which bytes it will want (DfSourceInput), and the scan decides when
 * there is room to ask for them (DfFetchQueue).  The two halves meet only at
 * the start and end of a turn, under the scan's lock, so sources need no
 * locking.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_FETCH_H
#define DF_ENGINE_FETCH_H

#include "base/buffer.h"
#include "store/store.h"

/* Bytes of an object.  They are followed by DF_PADDING readable ones. */
typedef struct DfFetchedRange
{
	DfGetRequest request;
	struct DfFetchedRange *next;
	struct DfFetchQueue *queue;
	size_t wish;	   /* the one of the queue's that it is part of */
	int64_t issued_at; /* see df_clock_micros() */
	bool arrived;
	char data[];
} DfFetchedRange;

typedef struct DfRangeList
{
	DfFetchedRange *first;
	DfFetchedRange *last;
	int count;
} DfRangeList;

/* What a source sees. */
typedef struct DfSourceInput
{
	DfRangeList arrived; /* in the order in which they were wanted */
	int needed;			 /* the next turn waits until so many have arrived */
	bool serial;		 /* one thread is all that this object can keep busy */
	bool rewindable;	 /* see DfSourceOps */
	DfBuffer wishes;
} DfSourceInput;

/* Ask for bytes as one range, or as however many ranges suit the store. */
extern void df_input_want(DfSourceInput *input, uint64_t offset, size_t len);
extern void df_input_want_stream(DfSourceInput *input, uint64_t offset,
								 uint64_t len);

/* For a source that is being opened: the bytes that it need not ask for. */
static inline uint64_t
df_input_head_size(const DfSourceInput *input)
{
	return input->arrived.count > 0 ? input->arrived.first->request.len : 0;
}

extern void df_range_list_push(DfRangeList *list, DfFetchedRange *range);
extern DfFetchedRange *df_range_list_pop(DfRangeList *list);

/* These may wait for the store, so the scan's lock must not be held. */
extern void df_range_free(DfFetchedRange *range);
extern void df_range_list_free(DfRangeList *list);

/* What the queues of one scan share. */
typedef struct DfFetcher
{
	DfStore *store;
	size_t stream_range_size;

	/* Called on a background thread; must call df_fetch_arrived(). */
	void (*on_arrival)(struct DfFetcher *fetcher, DfFetchedRange *range);

	/* Of the ranges that were asked for and are not yet freed. */
	atomic_size_t bytes;
	atomic_int nranges;

	size_t bytes_ahead; /* of those, the ones not yet lent to a source */

	/* The range that came at the highest rate; zeros until one has. */
	size_t best_len;
	int64_t best_micros;
} DfFetcher;

/* What the scan sees.  The functions on it need the scan's lock. */
typedef struct DfFetchQueue
{
	DfFetcher *fetcher;
	const DfObject *object;
	DfBuffer wishes;
	size_t next_wish;
	DfRangeList issued; /* and not yet lent to the source */
	int lacking;		/* how many of those the next turn needs */
	bool serial;
	atomic_size_t bytes; /* this object's part of fetcher->bytes */
} DfFetchQueue;

/* The size of the range to ask for next, or 0 if there is none. */
extern size_t df_fetch_next_size(const DfFetchQueue *queue);

/* Ask for that range.  False if there is no memory for it. */
extern bool df_fetch_issue(DfFetchQueue *queue);

extern void df_fetch_arrived(DfFetchedRange *range);

/* Give up the ranges not yet lent, as if they had never been asked for. */
extern void df_fetch_withdraw(DfFetchQueue *queue, DfRangeList *to_free);

/* Whether the source has what it needs for a turn, or an error to see. */
extern bool df_fetch_is_ready(const DfFetchQueue *queue);

/* Before a turn: hand over what it needs. */
extern DfStatus df_fetch_lend(DfFetchQueue *queue, DfSourceInput *input,
							  DfError *err);

/* After a turn: learn what the source wants now. */
extern DfStatus df_fetch_collect(DfFetchQueue *queue, DfSourceInput *input,
								 DfError *err);

/* Empty both halves.  The scan's lock must not be held. */
extern void df_fetch_free(DfFetchQueue *queue, DfSourceInput *input);

#endif
