/*-------------------------------------------------------------------------
 *
 * upload.h
 *	  Write objects that stay invisible until completed, and delete objects.
 *
 * These are requests as store.h describes them, and are released in the same
 * way.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_UPLOAD_H
#define DF_STORE_UPLOAD_H

#include "store/store.h"

/* S3's limits.  All parts but the last have one size, which R2 insists on. */
#define DF_MIN_PART_BYTES (5 * DF_MB)
#define DF_MAX_PARTS 10000

#define DF_MAX_ETAG_BYTES 127

typedef struct DfUpload
{
	const char *key; /* has a random part, so that no other upload has it */
	const char *id;	 /* NULL if the request to begin got no answer */
	uint64_t size;
	int nparts;
	const char **etags; /* of the parts, in order */
} DfUpload;

typedef struct DfBeginRequest
{
	DfRequest base;
	const char *key;

	/* The answer.  The caller frees the arena. */
	DfArena arena;
	const char *id;
} DfBeginRequest;

/* The parts of an upload may be sent in any order, and several at once. */
typedef struct DfPartRequest
{
	DfRequest base;
	const char *key;
	const char *id;
	int number;		 /* from 1 */
	uint64_t offset; /* in the object */
	DfString data;	 /* not empty */

	char etag[DF_MAX_ETAG_BYTES + 1]; /* the answer */
} DfPartRequest;

/* Succeeds if there is no such upload. */
typedef struct DfAbortRequest
{
	DfRequest base;
	const DfUpload *upload; /* only its key and id */
} DfAbortRequest;

/*
 * Make the object appear.  DF_NOT_FOUND means that there is no such upload,
 * perhaps because it has been completed before.
 */
typedef struct DfCompleteRequest
{
	DfRequest base;
	const DfUpload *upload;
} DfCompleteRequest;

#define DF_MAX_DELETE_KEYS 1000

/*
 * Succeeds if none of the objects exists afterwards.  Not every S3 service
 * takes several keys at once, and none takes several with control characters.
 */
typedef struct DfDeleteRequest
{
	DfRequest base;
	const char *const *keys;
	int nkeys;
	size_t root_len; /* local folders with longer keys go if left empty */
} DfDeleteRequest;

static inline void
df_upload_begin(DfStore *store, DfBeginRequest *request)
{
	store->ops->begin(store, request);
}

static inline void
df_upload_part(DfStore *store, DfPartRequest *request)
{
	store->ops->part(store, request);
}

static inline void
df_upload_abort(DfStore *store, DfAbortRequest *request)
{
	store->ops->abort(store, request);
}

#endif
