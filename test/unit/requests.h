/*-------------------------------------------------------------------------
 *
 * requests.h
 *	  Make requests of a store, and wait for them.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_TEST_REQUESTS_H
#define DF_TEST_REQUESTS_H

#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "store/store.h"

/* The test must initialize it. */
static sem_t request_done;

static inline void
post_done(DfRequest *request)
{
	sem_post(&request_done);
}

static inline DfStatus
await_request(DfStore *store, DfRequest *request)
{
	sem_wait(&request_done);
	store->ops->release(store, request);
	return request->error.status;
}

static inline DfStatus
list_page(DfStore *store, DfListRequest *request)
{
	request->base.done = post_done;
	store->ops->list(store, request);
	return await_request(store, &request->base);
}

static inline DfStatus
get_range(DfStore *store, const DfObject *object, uint64_t offset, size_t len,
		  char *into)
{
	DfGetRequest request = {{.done = post_done}, object, offset, len, into};

	store->ops->get(store, &request);
	return await_request(store, &request.base);
}

typedef struct CountedGet
{
	DfGetRequest get;
	int calls; /* not atomic: releasing must be enough to read it */
} CountedGet;

static inline void
count_call(DfRequest *request)
{
	usleep(20);
	((CountedGet *) request)->calls++;
}

static inline bool
read_whole(DfStore *store, const DfObject *object)
{
	char *bytes = malloc(object->size);
	DfStatus status = get_range(store, object, 0, object->size, bytes);

	free(bytes);
	return status == DF_OK;
}

/*
 * Release and free requests at random moments of their lives, so that a
 * sanitizer sees any later use.  "meanwhile" is called with the last ones
 * still pending.  False if a request was done twice, or a read failed.
 */
static inline bool
release_at_random(DfStore *store, const DfObject *object,
				  void (*meanwhile)(void))
{
	CountedGet *gets[16] = {0};
	const size_t rounds = 3000;
	uint64_t seed = 1;
	bool ok = true;

	for (size_t i = 0; i < rounds + DF_LENGTHOF(gets); i++)
	{
		size_t slot = i < rounds ? next_random(&seed) : i;
		CountedGet **get = &gets[slot % DF_LENGTHOF(gets)];

		/* On a slow machine, no request would otherwise get to its end. */
		if (i % 500 == 250)
			ok &= read_whole(store, object);
		if (i == rounds)
			meanwhile();
		if (*get != NULL)
		{
			store->ops->release(store, &(*get)->get.base);
			ok &= (*get)->calls <= 1;
			free((*get)->get.into);
			free(*get);
			*get = NULL;
		}
		else if (i < rounds)
		{
			*get = calloc(1, sizeof(CountedGet));
			(*get)->get = (DfGetRequest){{.done = count_call},
										 object,
										 0,
										 object->size,
										 malloc(object->size)};
			store->ops->get(store, &(*get)->get);
			usleep(next_random(&seed) % 200);
		}
	}
	return ok;
}

#endif
