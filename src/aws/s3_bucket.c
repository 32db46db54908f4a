/*-------------------------------------------------------------------------
 *
 * s3_bucket.c
 *	  Where a bucket is, and who we are to it.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/s3_bucket.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdio.h>

#include "base/hash.h"

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define MAX_LABEL_LENGTH 63
#define MAX_BUCKET_LENGTH 255
#define DEFAULT_REGION "us-east-1"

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
	const char *region = config->region ? config->region : DEFAULT_REGION;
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

static bool
is_name(const char *name, const char *alphabet, size_t max_length)
{
	size_t len = strlen(name);

	return len > 0 && len <= max_length && strspn(name, alphabet) == len &&
		   name[0] != '-' && name[0] != '.';
}

bool
df_is_region_name(const char *name)
{
	return is_name(name, DIGITS LOWER_CASE UPPER_CASE "-_", MAX_LABEL_LENGTH);
}

static DfStatus
check_names(const DfS3Config *config, DfError *err)
{
	/* Old buckets, and those of other stores, are freer than AWS's new ones. */
	if (!is_name(config->bucket, DIGITS LOWER_CASE UPPER_CASE "-_.",
				 MAX_BUCKET_LENGTH))
	{
		df_error_set(err, DF_BAD_OPTION, "invalid bucket name \"%.300s\"",
					 config->bucket);
		df_error_hint(err, "A bucket name consists of letters, digits, dots, "
						   "hyphens and underscores.");
		return DF_BAD_OPTION;
	}
	if (config->region != NULL && !df_is_region_name(config->region))
	{
		df_error_set(err, DF_BAD_OPTION,
					 "invalid value for option \"region\": \"%.100s\"",
					 config->region);
		df_error_hint(err, "A region looks like \"eu-west-1\".");
		return DF_BAD_OPTION;
	}
	return DF_OK;
}

/* A line break that was pasted along with a key is best caught here. */
static DfStatus
check_credential(const char *option, const char *value, DfError *err)
{
	for (; value != NULL && *value != '\0'; value++)
	{
		if ((unsigned char) *value < ' ' || *value == '\x7F')
			return df_fail(err, DF_BAD_OPTION,
						   "option \"%s\" contains a control character",
						   option);
	}
	return DF_OK;
}

static DfStatus
check_credentials(const DfS3Config *config, DfError *err)
{
	if (config->access_key_id != NULL && config->secret_access_key == NULL)
		return df_fail(
			err, DF_BAD_OPTION,
			"option \"access_key_id\" requires option \"secret_access_key\"");
	DF_TRY(check_credential("access_key_id", config->access_key_id, err));
	DF_TRY(
		check_credential("secret_access_key", config->secret_access_key, err));
	return check_credential("session_token", config->session_token, err);
}

/* Replace a string, unless it is NULL, by a copy that the bucket owns. */
static bool
own(DfS3Bucket *bucket, const char **string)
{
	return *string == NULL ||
		   (*string = df_arena_copy(&bucket->arena, df_string(*string))) !=
			   NULL;
}

/* A copy of one part of a URL, or NULL. */
static char *
url_part(DfS3Bucket *bucket, CURLU *url, CURLUPart which, unsigned flags,
		 bool *no_memory)
{
	char *part = NULL;
	CURLUcode code = curl_url_get(url, which, &part, flags);
	char *copy = part ? df_arena_copy(&bucket->arena, df_string(part)) : NULL;

	*no_memory |= code == CURLUE_OUT_OF_MEMORY || (part && copy == NULL);
	curl_free(part);
	return copy;
}

static DfStatus
endpoint_error(const char *endpoint, DfError *err)
{
	/* Before an "@" there may be a password. */
	const char *at = strrchr(endpoint, '@');

	df_error_set(err, DF_BAD_OPTION,
				 "invalid value for option \"endpoint\": \"%s%.300s\"",
				 at != NULL ? "..." : "", at != NULL ? at : endpoint);
	df_error_hint(err, "An endpoint looks like \"https://host\" or "
					   "\"http://host:9000\".");
	return DF_BAD_OPTION;
}

static DfStatus
parse_endpoint(DfS3Bucket *bucket, CURLU *url, DfError *err)
{
	const char *endpoint = bucket->config.endpoint;
	bool no_memory = false;
	DfBuffer host = {0};
	const char *name;
	const char *port;
	char *path;

	if (strpbrk(endpoint, "@?#") != NULL ||
		curl_url_set(url, CURLUPART_URL, endpoint, 0) != CURLUE_OK)
		return endpoint_error(endpoint, err);

	bucket->scheme = url_part(bucket, url, CURLUPART_SCHEME, 0, &no_memory);
	name = url_part(bucket, url, CURLUPART_HOST, 0, &no_memory);
	port = url_part(bucket, url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT,
					&no_memory);
	path = url_part(bucket, url, CURLUPART_PATH, CURLU_URLDECODE, &no_memory);
	if (no_memory)
		return df_no_memory(err);
	if (bucket->scheme == NULL || name == NULL || path == NULL ||
		(strcmp(bucket->scheme, "http") != 0 &&
		 strcmp(bucket->scheme, "https") != 0))
		return endpoint_error(endpoint, err);

	for (size_t len = strlen(path); len > 0 && path[len - 1] == '/'; len--)
		path[len - 1] = '\0';
	bucket->base_path = path;

	df_buffer_printf(&host, "%s%s%s", name, port ? ":" : "", port ? port : "");
	if (!host.failed)
		bucket->host = df_arena_copy(&bucket->arena, df_buffer_string(&host));
	df_buffer_free(&host);
	return bucket->host != NULL ? DF_OK : df_no_memory(err);
}

static DfStatus
locate(DfS3Bucket *bucket, DfError *err)
{
	CURLU *url;
	DfStatus status;

	/* A name with a dot would not match the server's wildcard certificate. */
	if (!is_name(bucket->config.bucket, DIGITS LOWER_CASE "-",
				 MAX_LABEL_LENGTH))
		bucket->config.path_style = true;

	bucket->scheme = "https";
	bucket->base_path = "";
	if (bucket->config.endpoint == NULL)
		return DF_OK;

	url = curl_url();
	status = url != NULL ? parse_endpoint(bucket, url, err) : df_no_memory(err);
	curl_url_cleanup(url);
	return status;
}

DfStatus
df_s3_bucket_open(DfS3Bucket *bucket, const DfS3Config *config, DfError *err)
{
	DfS3Config *copy = &bucket->config;

	DF_TRY(check_names(config, err));
	DF_TRY(check_credentials(config, err));

	*copy = *config;
	if (!own(bucket, &copy->bucket) || !own(bucket, &copy->region) ||
		!own(bucket, &copy->endpoint) || !own(bucket, &copy->ca_file) ||
		!own(bucket, &copy->sse) || !own(bucket, &copy->sse_kms_key_id) ||
		!own(bucket, &copy->storage_class) ||
		!own(bucket, &copy->access_key_id) ||
		!own(bucket, &copy->secret_access_key) ||
		!own(bucket, &copy->session_token))
		return df_no_memory(err);

	bucket->signer =
		(DfSigner){.credentials = {copy->access_key_id, copy->secret_access_key,
								   copy->session_token},
				   .service = "s3",
				   .sends_payload_hash = true};
	recall_site(bucket);
	return locate(bucket, err);
}

void
df_s3_bucket_close(DfS3Bucket *bucket)
{
	df_arena_free(&bucket->arena);
}

void
df_s3_bucket_host(const DfS3Bucket *bucket, DfBuffer *host)
{
	const char *region = bucket->site.region;

	if (!bucket->config.path_style)
		df_buffer_printf(host, "%s.", bucket->config.bucket);
	if (bucket->host != NULL)
		df_buffer_append_string(host, df_string(bucket->host));
	else
		df_buffer_printf(host, "s3.%s.amazonaws.com%s", region,
						 strncmp(region, "cn-", 3) == 0 ? ".cn" : "");
}

void
df_s3_bucket_path(const DfS3Bucket *bucket, const char *key, DfBuffer *path)
{
	df_buffer_append_string(path, df_string(bucket->base_path));
	if (bucket->config.path_style)
		df_buffer_printf(path, "/%s", bucket->config.bucket);
	if (key != NULL || !bucket->config.path_style)
		df_buffer_printf(path, "/%s", key != NULL ? key : "");
}
