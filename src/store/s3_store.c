/*-------------------------------------------------------------------------
 *
 * s3_store.c
 *	  An S3 bucket as a store.
 *
 * A get is pinned to the listed ETag, so that ranges fetched at different
 * times, and the rest of a body that broke off, all come from one version.  No
 * byte is taken before the reply's headers have shown that it is the one asked
 * for.
 *
 *-------------------------------------------------------------------------
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "store/page.h"
#include "store/s3.h"
#include "store/s3_reply.h"

/* Below this, a request's latency outweighs its transfer. */
#define RANGE_SIZE (8 * DF_MB)

#define BYTES_PER_LISTED_KEY 256
#define MAX_ETAG_LENGTH 250

typedef struct S3Store
{
	DfStore base;
	DfS3Bucket bucket;
	char url_prefix[320];
	struct S3Store *_Atomic next; /* of the buckets added to a store */
} S3Store;

/* A request's "pending". */
typedef struct Pending
{
	DfS3Pending base;
	char amount[48]; /* the value of max-keys, or of Range */

	/* For a get; offsets are within the request. */
	char if_match[MAX_ETAG_LENGTH + 3];
	size_t received;
	size_t attempt_start;
	size_t attempt_end; /* 0 until the reply's headers have been accepted */
	DfStatus verdict;	/* why "receive" broke off */
} Pending;

/* The bucket that a key is in, and how much of the key is that bucket's URL. */
static S3Store *
find_owner(DfStore *store, const char *key, size_t *url_len)
{
	for (S3Store *other = ((S3Store *) store)->next; other != NULL;
		 other = other->next)
	{
		*url_len = strlen(other->url_prefix);
		if (strncmp(key, other->url_prefix, *url_len) == 0)
			return other;
	}
	*url_len = 0;
	return (S3Store *) store;
}

/* A request as its bucket has it.  Returns the length of what is left out. */
static size_t
localize(const DfListRequest *request, DfListRequest *local)
{
	const char *after = request->start_after;
	size_t len;

	(void) find_owner(request->base.store, request->prefix, &len);
	*local = *request;
	local->prefix += len;
	if (after != NULL)
		local->start_after =
			strncmp(after, request->prefix, len) == 0 ? after + len : NULL;
	return len;
}

static bool
prepend(DfArena *arena, DfString start, const char **key)
{
	size_t size = strlen(*key) + 1;
	char *longer = df_arena_alloc(arena, start.len + size);

	if (longer == NULL)
		return false;
	memcpy(mempcpy(longer, start.data, start.len), *key, size);
	*key = longer;
	return true;
}

static DfStatus
read_page(DfString body, DfListRequest *request, DfError *err)
{
	DfListRequest local;
	DfString url = {request->prefix, localize(request, &local)};
	DfStatus status = df_s3_read_listing(body, &local, err);
	bool fits = true;

	request->arena = local.arena;
	request->objects = local.objects;
	request->nobjects = local.nobjects;
	request->folders = local.folders;
	request->nfolders = local.nfolders;
	request->next_token = local.next_token;
	if (status != DF_OK || url.len == 0)
		return status;
	for (int i = 0; i < request->nobjects; i++)
		fits &= prepend(&request->arena, url, &request->objects[i].key);
	for (int i = 0; i < request->nfolders; i++)
		fits &= prepend(&request->arena, url, &request->folders[i]);
	return fits ? DF_OK : df_no_memory(err);
}

void
df_s3_report_done(DfS3Call *call)
{
	DfRequest *request = ((DfS3Pending *) call)->request;

	request->done(request);
}

static size_t
describe_list(DfS3Call *call, DfAwsRequest *out)
{
	Pending *pending = (Pending *) call;
	const DfListRequest *request = (DfListRequest *) pending->base.request;
	int max_keys = df_page_capacity(request);
	DfListRequest local;

	(void) localize(request, &local);
	(void) snprintf(pending->amount, sizeof(pending->amount), "%d", max_keys);

	out->method = "GET";
	df_aws_add_field(&out->query, "list-type", "2");
	df_aws_add_field(&out->query, "encoding-type", "url");
	df_aws_add_field(&out->query, "prefix", local.prefix);
	df_aws_add_field(&out->query, "max-keys", pending->amount);
	df_aws_add_field(&out->query, "delimiter", request->by_folder ? "/" : NULL);
	df_aws_add_field(&out->query, "continuation-token", request->token);
	if (request->token == NULL)
		df_aws_add_field(&out->query, "start-after", local.start_after);
	return (size_t) max_keys * BYTES_PER_LISTED_KEY;
}

static DfStatus
conclude_list(DfS3Call *call, const DfHttpReply *reply)
{
	DfListRequest *request = (DfListRequest *) ((DfS3Pending *) call)->request;
	DfError reason;

	request->base.store->counts.list_answers++;
	if (reply->outcome != DF_HTTP_COMPLETE)
		return df_s3_fail_transport(call, reply);
	if (read_page(df_buffer_string(&call->body), request, &reason) == DF_OK)
		return DF_OK;

	df_s3_fail(call, reason.status, "%s", reason.message);
	if (reason.status == DF_UNREACHABLE && call->bucket->endpoint.host != NULL)
		df_error_hint(call->err, "Check that the server option \"endpoint\" "
								 "names an S3 service.");
	return reason.status;
}

static size_t
describe_get(DfS3Call *call, DfAwsRequest *out)
{
	Pending *pending = (Pending *) call;
	const DfGetRequest *request = (DfGetRequest *) pending->base.request;
	const char *etag = request->object->etag;

	pending->attempt_start = pending->received;
	pending->attempt_end = 0;
	pending->verdict = DF_OK;
	(void) snprintf(pending->amount, sizeof(pending->amount),
					"bytes=%" PRIu64 "-%" PRIu64,
					request->offset + pending->received,
					request->offset + request->len - 1);
	(void) snprintf(pending->if_match, sizeof(pending->if_match), "\"%s\"",
					etag);

	out->method = "GET";
	df_aws_add_field(&out->headers, "range", pending->amount);
	if (etag[0] != '\0')
		df_aws_add_field(&out->headers, "if-match", pending->if_match);
	return request->len - pending->received;
}

static DfStatus
fail_wrong_bytes(DfS3Call *call)
{
	return df_s3_fail(call, DF_UNREACHABLE,
					  "the reply does not hold the range that was asked for");
}

/* Not every server heeds If-Match. */
static bool
is_other_version(const DfObject *object, const DfHttpReply *reply)
{
	const char *etag = df_http_header(reply, "etag");

	return etag != NULL && object->etag[0] != '\0' &&
		   !df_string_equal(df_s3_bare_etag(etag), df_string(object->etag));
}

static bool
states_length(const DfHttpReply *reply, uint64_t expected)
{
	const char *text = df_http_header(reply, "content-length");
	uint64_t length;

	return text != NULL && df_s3_take_number(&text, &length) &&
		   length == expected;
}

/* A server may answer with the whole object, which helps if we want it all. */
static DfStatus
accept_whole_object(Pending *pending, const DfHttpReply *reply)
{
	const DfGetRequest *request = (DfGetRequest *) pending->base.request;

	if (reply->status != 200 || request->len != request->object->size ||
		!states_length(reply, request->len))
		return df_s3_fail(&pending->base.call, DF_UNSUPPORTED,
						  "the server ignored the Range header");
	pending->received = pending->attempt_start = 0;
	pending->attempt_end = request->len;
	return DF_OK;
}

static DfStatus
accept_headers(Pending *pending, const DfHttpReply *reply)
{
	const DfGetRequest *request = (DfGetRequest *) pending->base.request;
	const char *range = df_http_header(reply, "content-range");
	uint64_t total = request->object->size;
	uint64_t first;
	uint64_t last;

	if (is_other_version(request->object, reply))
		return df_s3_fail_changed(&pending->base.call);
	if (range == NULL && reply->status != 206)
		return accept_whole_object(pending, reply);

	if (range == NULL ||
		!df_s3_read_content_range(range, &first, &last, &total))
		return fail_wrong_bytes(&pending->base.call);
	if (total != request->object->size)
		return df_s3_fail_changed(&pending->base.call);
	if (first != request->offset + pending->received ||
		last >= request->offset + request->len ||
		(df_http_header(reply, "content-length") != NULL &&
		 !states_length(reply, last - first + 1)))
		return fail_wrong_bytes(&pending->base.call);

	pending->attempt_end = (size_t) (last + 1 - request->offset);
	return DF_OK;
}

static DfStatus
take_bytes(Pending *pending, const DfHttpReply *reply, DfString bytes)
{
	DfGetRequest *request = (DfGetRequest *) pending->base.request;

	if (pending->attempt_end == 0)
		DF_TRY(accept_headers(pending, reply));
	if (bytes.len > pending->attempt_end - pending->received)
	{
		/* The headers lied, so what came before is suspect too. */
		pending->received = pending->attempt_start;
		return fail_wrong_bytes(&pending->base.call);
	}
	memcpy(request->into + pending->received, bytes.data, bytes.len);
	pending->received += bytes.len;
	request->base.store->counts.bytes_read += bytes.len;
	return DF_OK;
}

static bool
receive_get(DfS3Call *call, const DfHttpReply *reply, DfString bytes)
{
	Pending *pending = (Pending *) call;

	pending->verdict = take_bytes(pending, reply, bytes);
	return pending->verdict == DF_OK;
}

static DfStatus
conclude_get(DfS3Call *call, const DfHttpReply *reply)
{
	Pending *pending = (Pending *) call;

	DF_TRY(pending->verdict);
	if (pending->received == ((DfGetRequest *) pending->base.request)->len)
		return DF_OK;
	if (reply->outcome != DF_HTTP_COMPLETE)
		return df_s3_fail_transport(call, reply);
	if (pending->attempt_end == 0)
		DF_TRY(accept_headers(pending, reply));
	return fail_wrong_bytes(call);
}

static void
report_no_memory(DfTask *task)
{
	DfRequest *request = DF_CONTAINER_OF(DfRequest, task, task);

	(void) df_no_memory(&request->error);
	request->done(request);
}

void
df_s3_start(DfStore *store, DfRequest *request, size_t size, DfS3Call call)
{
	DfS3Pending *pending = df_alloc_zero(size);

	request->store = store;
	request->pending = pending;
	if (pending == NULL)
	{
		request->task.run = report_no_memory;
		df_pool_submit(&request->task);
		return;
	}
	pending->request = request;
	pending->call = call;
	if (call.bucket == NULL)
		pending->call.bucket = &((S3Store *) store)->bucket;
	pending->call.err = &request->error;
	pending->call.retries = &store->counts.retries;
	if (call.requests == NULL)
		pending->call.requests = &store->counts.write_requests;
	df_s3_call_start(&pending->call);
}

static void
s3_list(DfStore *store, DfListRequest *request)
{
	static const DfS3Operation list = {"list",		  "s3:ListBucket",
									   describe_list, NULL,
									   conclude_list, df_s3_report_done};
	size_t url_len;
	S3Store *owner = find_owner(store, request->prefix, &url_len);

	df_s3_start(store, &request->base, sizeof(Pending),
				(DfS3Call){.operation = &list,
						   .bucket = &owner->bucket,
						   .subject = request->prefix + url_len,
						   .requests = &store->counts.list_requests});
}

static void
s3_get(DfStore *store, DfGetRequest *request)
{
	static const DfS3Operation get = {"read",		"s3:GetObject",
									  describe_get, receive_get,
									  conclude_get, df_s3_report_done};
	size_t url_len;
	S3Store *owner = find_owner(store, request->object->key, &url_len);
	const char *key = request->object->key + url_len;

	df_s3_start(store, &request->base, sizeof(Pending),
				(DfS3Call){.operation = &get,
						   .bucket = &owner->bucket,
						   .key = key,
						   .subject = key,
						   .requests = &store->counts.get_requests});
}

static void
s3_release(DfStore *store, DfRequest *request)
{
	DfS3Pending *pending = request->pending;

	if (pending == NULL)
	{
		df_pool_cancel(&request->task);
		return;
	}
	df_s3_call_release(&pending->call);
	df_buffer_free(&pending->text);
	df_free(pending);
	request->pending = NULL;
}

static void
s3_close(DfStore *store)
{
	S3Store *next;

	for (S3Store *one = (S3Store *) store; one != NULL; one = next)
	{
		next = one->next;
		df_s3_bucket_close(&one->bucket);
		df_free(one);
	}
}

DfStatus
df_s3_store_open(const DfS3Config *config, DfStore **result, DfError *err)
{
	static const DfStoreOps ops = {s3_list,		 s3_get,		 df_s3_begin,
								   df_s3_part,	 df_s3_complete, df_s3_abort,
								   df_s3_delete, s3_release,	 s3_close};
	S3Store *store;

	DF_TRY(df_http_start(err));
	store = df_alloc_zero(sizeof(S3Store));
	if (store == NULL)
		return df_no_memory(err);
	if (df_s3_bucket_open(&store->bucket, config, err) != DF_OK)
	{
		s3_close(&store->base);
		return err->status;
	}

	(void) snprintf(store->url_prefix, sizeof(store->url_prefix), "s3://%s/",
					config->bucket);
	store->base.ops = &ops;
	store->base.url_prefix = store->url_prefix;
	store->base.range_size = RANGE_SIZE;
	*result = &store->base;
	return DF_OK;
}

DfStatus
df_s3_store_add_bucket(DfStore *store, const DfS3Config *config, DfError *err)
{
	S3Store *last = (S3Store *) store;
	DfStore *added = NULL;

	while (last->next != NULL)
	{
		last = last->next;
		if (strcmp(last->bucket.config.bucket, config->bucket) == 0)
			return DF_OK;
	}
	DF_TRY(df_s3_store_open(config, &added, err));
	last->next = (S3Store *) added;
	return DF_OK;
}

const DfS3Bucket *
df_s3_store_bucket(const DfStore *store)
{
	return &((const S3Store *) store)->bucket;
}
