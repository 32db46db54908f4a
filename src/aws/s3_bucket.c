/*-------------------------------------------------------------------------
 *
 * s3_bucket.c
 *	  Where a bucket is, and who we are to it.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/s3_bucket.h"

#include <pthread.h>
#include <stdio.h>

#include "base/hash.h"

#define MAX_BUCKET_LENGTH 255

/* What the session has learnt.  Forgetting a site costs one request. */
typedef struct KnownSite
{
	uint64_t id;
	DfS3Site site;
} KnownSite;

static pthread_mutex_t sites_lock = PTHREAD_MUTEX_INITIALIZER;
static KnownSite known_sites[64];
static size_t sites_added;

/* Called with the lock. */
static KnownSite *
find_site(uint64_t id)
{
	for (size_t i = 0; i < DF_MIN(sites_added, DF_LENGTHOF(known_sites)); i++)
	{
		if (known_sites[i].id == id)
			return &known_sites[i];
	}
	return NULL;
}

void
df_s3_bucket_learn(DfS3Bucket *bucket, const DfS3Site *site)
{
	KnownSite *known;

	bucket->site = *site;
	pthread_mutex_lock(&sites_lock);
	known = find_site(bucket->site_id);
	if (known == NULL)
		known = &known_sites[sites_added++ % DF_LENGTHOF(known_sites)];
	*known = (KnownSite){bucket->site_id, *site};
	pthread_mutex_unlock(&sites_lock);
}

static void
recall_site(DfS3Bucket *bucket)
{
	const DfS3Config *config = &bucket->config;
	const char *region = config->region ? config->region : DF_DEFAULT_REGION;
	const char *parts[] = {config->endpoint ? config->endpoint : "",
						   config->bucket, region};
	const KnownSite *known;

	for (size_t i = 0; i < DF_LENGTHOF(parts); i++)
		bucket->site_id = df_hash_bytes(df_string(parts[i]), bucket->site_id);
	(void) snprintf(bucket->site.region, DF_REGION_SIZE, "%s", region);

	pthread_mutex_lock(&sites_lock);
	known = find_site(bucket->site_id);
	if (known != NULL)
		bucket->site = known->site;
	pthread_mutex_unlock(&sites_lock);
}

static DfStatus
check_names(const DfS3Config *config, DfError *err)
{
	/* Old buckets, and those of other stores, are freer than AWS's new ones. */
	if (!df_is_host_part(config->bucket,
						 DF_DIGITS DF_LOWER_CASE DF_UPPER_CASE "-_.",
						 MAX_BUCKET_LENGTH))
	{
		df_error_set(err, DF_BAD_OPTION, "invalid bucket name \"%.300s\"",
					 config->bucket);
		df_error_hint(err, "A bucket name consists of letters, digits, dots, "
						   "hyphens and underscores.");
		return DF_BAD_OPTION;
	}
	return config->region ? df_check_region(config->region, err) : DF_OK;
}

DfStatus
df_s3_bucket_open(DfS3Bucket *bucket, const DfS3Config *config, DfError *err)
{
	DfS3Config *copy = &bucket->config;
	DfArena *arena = &bucket->arena;

	DF_TRY(check_names(config, err));

	*copy = *config;
	copy->identity = NULL;
	if (!df_arena_own(arena, &copy->bucket) ||
		!df_arena_own(arena, &copy->region) ||
		!df_arena_own(arena, &copy->endpoint) ||
		!df_arena_own(arena, &copy->ca_file) ||
		!df_arena_own(arena, &copy->sse) ||
		!df_arena_own(arena, &copy->sse_kms_key_id) ||
		!df_arena_own(arena, &copy->storage_class))
		return df_no_memory(err);

	/* A name with a dot would not match the server's wildcard certificate. */
	if (!df_is_host_part(config->bucket, DF_DIGITS DF_LOWER_CASE "-",
						 DF_MAX_LABEL_LENGTH))
		copy->path_style = true;

	recall_site(bucket);
	DF_TRY(df_identity_open(config->identity, "s3", &bucket->identity, err));
	return df_endpoint_parse("endpoint", config->endpoint, arena,
							 &bucket->endpoint, err);
}

void
df_s3_bucket_close(DfS3Bucket *bucket)
{
	df_identity_close(bucket->identity);
	df_arena_free(&bucket->arena);
}

void
df_s3_bucket_host(const DfS3Bucket *bucket, DfBuffer *host)
{
	if (!bucket->config.path_style)
		df_buffer_printf(host, "%s.", bucket->config.bucket);
	df_endpoint_host(&bucket->endpoint, "s3", bucket->site.region, host);
}

void
df_s3_bucket_path(const DfS3Bucket *bucket, const char *key, DfBuffer *path)
{
	df_buffer_append_string(path, df_string(bucket->endpoint.path));
	if (bucket->config.path_style)
		df_buffer_printf(path, "/%s", bucket->config.bucket);
	if (key != NULL || !bucket->config.path_style)
		df_buffer_printf(path, "/%s", key != NULL ? key : "");
}
