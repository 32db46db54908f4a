/*-------------------------------------------------------------------------
 *
 * store.h
 *	  One interface over an S3 bucket and the local file system.
 *
 * Both look like S3: a sorted set of keys, in which "/" only separates by
 * convention.  A local key is an absolute path without its first slash.
 *
 * Requests are asynchronous, and may be made from any thread.  The caller
 * zeroes and fills one, keeps it and what it points to alive, and hands it in.
 * Its "done" function is then called once, on a background thread, never from
 * within the call that handed it in; it must be quick, and may hand in other
 * requests.  Passing failures have been retried by then.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_STORE_H
#define DF_STORE_STORE_H

#include <stdatomic.h>

#include "aws/s3_bucket.h"
#include "base/arena.h"
#include "base/pool.h"

typedef struct DfObject
{
	const char *key;
	const char *etag; /* without quotes; made up from inode data if local */
	uint64_t size;
	int64_t modified; /* microseconds since 1970 */
} DfObject;

/* Every attempt counts as a request. */
typedef struct DfStoreCounts
{
	_Atomic uint64_t list_requests;
	_Atomic uint64_t list_answers; /* counted before they are handed over */
	_Atomic uint64_t get_requests;
	_Atomic uint64_t write_requests; /* to upload, publish, abort or delete */
	_Atomic uint64_t retries;
	_Atomic uint64_t bytes_read;
	_Atomic uint64_t bytes_written;
} DfStoreCounts;

typedef struct DfRequest
{
	void (*done)(struct DfRequest *request);
	DfError error; /* the outcome: status is DF_OK on success */

	/* The store's own.  Being here, they let a request start without memory. */
	struct DfStore *store;
	DfTask task;
	void *pending;
} DfRequest;

#define DF_FULL_PAGE 1000

/*
 * One page of the keys that start with a prefix.  A folder that is not greater
 * than start_after is left out, and one that is listed may hold no object.
 */
typedef struct DfListRequest
{
	DfRequest base;
	const char *prefix;
	const char *start_after; /* exclusive, or NULL */
	const char *token;		 /* the page before's next_token, or NULL */
	bool by_folder;			 /* roll keys up at the next "/" */
	int max_keys;			 /* 0 for a full page */

	/* The answer, each list in byte order.  The caller frees the arena. */
	DfArena arena;
	DfObject *objects;
	int nobjects;
	const char **folders; /* whole prefixes, ending in "/" */
	int nfolders;
	const char *next_token; /* NULL on the last page; others may be empty */
} DfListRequest;

/* Exactly these bytes of exactly the listed version, else an error. */
typedef struct DfGetRequest
{
	DfRequest base;
	const DfObject *object;
	uint64_t offset;
	size_t len; /* not zero */
	char *into;
} DfGetRequest;

typedef struct DfStore DfStore;

struct DfBeginRequest;
struct DfPartRequest;
struct DfCompleteRequest;
struct DfAbortRequest;
struct DfDeleteRequest;

typedef struct DfStoreOps
{
	void (*list)(DfStore *store, DfListRequest *request);
	void (*get)(DfStore *store, DfGetRequest *request);

	/* See upload.h. */
	void (*begin)(DfStore *store, struct DfBeginRequest *request);
	void (*part)(DfStore *store, struct DfPartRequest *request);
	void (*complete)(DfStore *store, struct DfCompleteRequest *request);
	void (*abort)(DfStore *store, struct DfAbortRequest *request);
	void (*delete)(DfStore *store, struct DfDeleteRequest *request);

	/*
	 * Returns promptly, after which "done" is not running and will not be
	 * called, and the request's memory is the caller's again.  Every request
	 * that was handed in, finished or not, is released before it is reused or
	 * freed.  The caller must not hold a lock that "done" takes, nor be the
	 * "done" function of this request.
	 */
	void (*release)(DfStore *store, DfRequest *request);

	/* All requests must have been released. */
	void (*close)(DfStore *store);
} DfStoreOps;

struct DfStore
{
	const DfStoreOps *ops;
	const char *url_prefix; /* before a key in messages: "s3://bucket/", "/" */
	size_t range_size;		/* the most that is worth asking for in one get */
	bool
		syncs; /* flush local changes to disk; true unless its opener resets it */
	DfStoreCounts counts;
};

/* What goes before a key in messages. */
static inline const char *
df_url_prefix(const DfStore *store, DfString key)
{
	return df_string_starts_with(key, df_string("s3://")) ? "" :
															store->url_prefix;
}

/* Only the backend's thread may open and close stores. */
extern DfStatus df_s3_store_open(const DfS3Config *config, DfStore **store,
								 DfError *err);

/*
 * Let it list and get in another bucket too, where keys are whole s3:// URLs.
 */
extern DfStatus df_s3_store_add_bucket(DfStore *store, const DfS3Config *config,
									   DfError *err);

/* To look at once no request is out. */
extern const DfS3Bucket *df_s3_store_bucket(const DfStore *store);

/*
 * If there are "allowed" prefixes (canonical absolute paths), symbolic links
 * that lead outside all of them are refused.
 */
extern DfStatus df_local_store_open(const char *const *allowed, int nallowed,
									DfStore **store, DfError *err);

#endif
