/*-------------------------------------------------------------------------
 *
 * s3_bucket.h
 *	  Where a bucket is, and who we are to it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_S3_BUCKET_H
#define DF_AWS_S3_BUCKET_H

#include "aws/endpoint.h"
#include "aws/identity.h"

/* How to reach a bucket.  Strings are copied; NULL means not given. */
typedef struct DfS3Config
{
	const char *bucket;
	const char *region;
	const char *endpoint;
	bool path_style;
	const char *ca_file;
	bool requester_pays;
	const DfIdentityConfig *identity; /* NULL for unsigned requests */

	/* For new objects, as S3's headers spell them. */
	const char *sse;
	const char *sse_kms_key_id;
	const char *storage_class;

	int max_attempts;
	int stall_timeout_ms; /* give up on an attempt that receives nothing */
} DfS3Config;

/* What a server can teach us about itself. */
typedef struct DfS3Site
{
	char region[DF_REGION_SIZE];
	int64_t clock_offset; /* seconds by which it is ahead of us */
} DfS3Site;

/* Once it is open, only the HTTP client's thread uses a bucket. */
typedef struct DfS3Bucket
{
	DfArena arena;
	DfS3Config config;
	DfIdentity *identity;
	DfEndpoint endpoint;
	uint64_t site_id;
	DfS3Site site;
	bool reached; /* some attempt has got a connection */
} DfS3Bucket;

/* "bucket" must be zeroed, and is to be closed even if this fails. */
extern DfStatus df_s3_bucket_open(DfS3Bucket *bucket, const DfS3Config *config,
								  DfError *err);
extern void df_s3_bucket_close(DfS3Bucket *bucket);

/* Where an object is, or with a NULL key the bucket.  Nothing is encoded. */
extern void df_s3_bucket_host(const DfS3Bucket *bucket, DfBuffer *host);
extern void df_s3_bucket_path(const DfS3Bucket *bucket, const char *key,
							  DfBuffer *path);

/* Use this site from now on, also when the bucket is next opened. */
extern void df_s3_bucket_learn(DfS3Bucket *bucket, const DfS3Site *site);

#endif
