/*-------------------------------------------------------------------------
 *
 * connect.c
 *	  Open the store behind a table, if the user may.
 *
 * Rights are checked here, at each use, and not only when a table is defined:
 * options, owners and symbolic links can all change afterwards.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "aws/http.h"
#include "base/memory.h"
#include "base/pool.h"
#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/credentials.h"
#include "pg/glue/source.h"
#include "pg/options.h"
#include "pg/settings.h"
#include "pg/stats.h"
#include "store/layout.h"

/* Descriptors besides connections and the files that workers have open. */
#define SPARE_DESCRIPTORS 8

typedef struct Connection
{
	DfStore *store;
	DfTableStats *stats;
} Connection;

/* A thread still inside OpenSSL would crash in its exit handlers. */
static void
join_threads(int code, Datum argument)
{
	df_pool_shutdown();
	df_http_shutdown();
}

/* Keep fd.c from using up what the threads need; returns the connections. */
static int
reserve_descriptors(void)
{
	static int reserved;
	int others = df_threads + SPARE_DESCRIPTORS;

	while (reserved < others + df_max_requests && AcquireExternalFD())
		reserved++;

	/* If we hit the limit, waiting on the latch still needs one. */
	if (reserved < others + df_max_requests)
	{
		for (int i = 0; i < SPARE_DESCRIPTORS && reserved > 0; i++, reserved--)
			ReleaseExternalFD();
	}
	return Max(Min(reserved - others, df_max_requests), 1);
}

void
df_start_threads(void)
{
	static bool started;
	DfError err;

	if (!started)
		before_shmem_exit(join_threads, (Datum) 0);
	started = true;

	df_name_wait_events();
	df_memory_set_limit((size_t) df_memory_limit_kb * DF_KB);
	df_http_set_max_requests(reserve_descriptors());
	df_check(df_pool_resize(df_threads, &err), &err);
}

/* Whether everything that the table can read is within an allowed location. */
static bool
is_within(const DfTable *table, const DfLocation *allowed)
{
	const char *root = df_layout_root(table->layout);
	size_t len = strlen(allowed->path);

	if ((table->bucket == NULL) != (allowed->bucket == NULL) ||
		(table->bucket != NULL && strcmp(table->bucket, allowed->bucket) != 0))
		return false;
	if (len > 0 && allowed->path[len - 1] == '/')
		len--;

	/* "sales" does not allow "sales_old", nor "sales{suffix}". */
	return len == 0 || (strncmp(root, allowed->path, len) == 0 &&
						(root[len] == '/' || table->path[len] == '\0'));
}

static void
check_allowed(const DfTable *table, List *allowed)
{
	ListCell *cell;

	if (allowed == NIL)
		return;

	/* S3 takes ".." as a name, but another server may not. */
	if (strstr(psprintf("/%s/", table->path), "/../") == NULL)
	{
		foreach (cell, allowed)
		{
			if (is_within(table, lfirst(cell)))
				return;
		}
	}
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("location \"%s\" is not allowed on server \"%s\"",
				   df_displayable(df_string(table->location)),
				   table->server->servername),
			errhint("See the server's option \"allowed_locations\"."));
}

static DfStore *
open_local(const DfTable *table, Oid userid, List *allowed, bool writes)
{
	const char *verb = writes ? "write" : "read";
	const char **roots = palloc(list_length(allowed) * sizeof(char *));
	int nroots = 0;
	ListCell *cell;
	DfStore *store;
	DfError err;

	if (!has_privs_of_role(userid, writes ? ROLE_PG_WRITE_SERVER_FILES :
											ROLE_PG_READ_SERVER_FILES))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to %s local location \"%s\"", verb,
					   df_displayable(df_string(table->location))),
				errdetail("Only roles with privileges of the "
						  "\"pg_%s_server_files\" role may %s local files.",
						  verb, verb));

	foreach (cell, allowed)
	{
		const DfLocation *location = lfirst(cell);
		char *path = psprintf("/%s", location->path);
		char resolved[PATH_MAX];

		if (location->bucket == NULL)
			roots[nroots++] =
				realpath(path, resolved) != NULL ? pstrdup(resolved) : path;
	}
	df_check(df_local_store_open(roots, nroots, &store, &err), &err);
	store->syncs = enableFsync;
	return store;
}

static DfS3Config
bucket_config(const DfTable *table, Oid userid)
{
	List *server = table->server->options;
	const char *endpoint = df_option_text(server, "endpoint");
	const char *key_id = df_option_text(table->options, "sse_kms_key_id");

	return (DfS3Config){
		.bucket = table->bucket,
		.region = df_option_text(server, "region"),
		.endpoint = endpoint,
		.path_style = df_option_choice(server, "url_style", endpoint != NULL),
		.ca_file = df_option_text(server, "ca_file"),
		.requester_pays = df_option_bool(server, "requester_pays"),
		.identity = df_user_identity(table->server, userid),
		.sse = df_option_word(table->options, "sse",
							  key_id != NULL ? "aws:kms" : NULL),
		.sse_kms_key_id = key_id,
		.storage_class = df_option_word(table->options, "storage_class", NULL),
		.max_attempts = df_max_attempts,
		.stall_timeout_ms = df_stall_timeout_ms};
}

static DfStore *
open_bucket(const DfTable *table, Oid userid)
{
	DfS3Config config = bucket_config(table, userid);
	DfStore *store;
	DfError err;

	df_check(df_s3_store_open(&config, &store, &err), &err);
	return store;
}

static void
disconnect(void *argument)
{
	Connection *connection = argument;
	DfStore *store = connection->store;

	if (store == NULL)
		return;
	connection->stats->list_requests += store->counts.list_requests;
	connection->stats->get_requests += store->counts.get_requests;
	connection->stats->write_requests += store->counts.write_requests;
	connection->stats->retries += store->counts.retries;
	connection->stats->bytes_read += store->counts.bytes_read;
	connection->stats->bytes_written += store->counts.bytes_written;
	store->ops->close(store);
}

static DfStore *
open_store(const DfTable *table, Oid userid, bool writes)
{
	List *allowed = df_option_allowed_locations(table->server->options);
	Connection *connection = palloc0(sizeof(Connection));

	if (table->catalog != NULL)
		df_resolve_table(unconstify(DfTable *, table), userid);
	check_allowed(table, allowed);
	df_start_threads();

	connection->stats = df_table_stats(table);
	df_on_reset(disconnect, connection);
	connection->store = table->bucket != NULL ?
							open_bucket(table, userid) :
							open_local(table, userid, allowed, writes);
	return connection->store;
}

DfStore *
df_connect(const DfTable *table, Oid userid)
{
	return open_store(table, userid, false);
}

DfStore *
df_connect_to_write(const DfTable *table, Oid userid)
{
	return open_store(table, userid, true);
}

char *
df_connect_also(DfStore *store, const DfTable *table, Oid userid,
				const char *location)
{
	List *allowed = df_option_allowed_locations(table->server->options);
	DfLocation place = df_parse_location(location);
	DfS3Config config;
	DfError err;

	if (allowed != NIL)
		check_allowed(df_table_from_location(table->server, location), allowed);

	/* A key that looks like a URL must not be taken for another bucket's. */
	if (strcmp(place.bucket, table->bucket) == 0 &&
		strncmp(place.path, "s3:", 3) != 0)
		return place.path;
	config = bucket_config(table, userid);
	config.bucket = place.bucket;
	df_check(df_s3_store_add_bucket(store, &config, &err), &err);
	return psprintf("s3://%s/%s", place.bucket, place.path);
}

char *
df_key_url(const DfStore *store, DfString key)
{
	return psprintf("%s%.*s", df_url_prefix(store, key), (int) key.len,
					key.data);
}

char *
df_displayable_url(const DfStore *store, DfString key)
{
	return df_displayable(df_string(df_key_url(store, key)));
}
