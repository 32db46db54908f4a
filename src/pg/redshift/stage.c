/*-------------------------------------------------------------------------
 *
 * stage.c
 *	  Carry rows to Redshift as files on S3, a manifest and one COPY.
 *
 * The files are gzipped CSV.  Redshift does not say whether quotes keep a
 * value from being taken for the marker of NULL, so the marker is random.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "pg/bridge.h"
#include "pg/commit/transaction.h"
#include "pg/compat.h"
#include "pg/credentials.h"
#include "pg/options.h"
#include "pg/redshift/carrier.h"
#include "pg/redshift/dialect.h"
#include "pg/redshift/transaction.h"

/* Each slice of a cluster loads one file at a time. */
#define FILE_SIZE "16MB"

typedef struct Stage
{
	DfCarrier carrier;
	DfRemote *remote;
	const char *target;
	ForeignServer *staging_server;

	const char *folder; /* a URL, which ends in the id and a slash */
	const char *id;
	const char *null_marker;
	const char *iam_role; /* or NULL */
	List *secrets;		  /* that have been sent */

	DfPendingChange *pending;
	DfSink *sink;
} Stage;

static char *
random_word(void)
{
	uint64 random;

	if (!pg_strong_random(&random, sizeof(random)))
		elog(ERROR, "could not generate random values");
	return psprintf("%016llx", (unsigned long long) random);
}

static ForeignServer *
find_staging_server(const ForeignServer *warehouse, Oid userid)
{
	ForeignServer *server = GetForeignServerByName(
		df_option_value(warehouse->options, "staging_server"), false);
	AclResult result = df_server_aclcheck(server->serverid, userid);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_FOREIGN_SERVER, server->servername);
	return server;
}

/* Whoever chooses the warehouse's host could read keys that are sent to it. */
static void
check_may_send_keys(const ForeignServer *staging,
					const ForeignServer *warehouse, Oid userid)
{
	const DfIdentityConfig *identity = df_user_identity(staging, userid);

	if (identity != NULL && identity->source->is_servers)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"cannot give the database server's own credentials to server \"%s\"",
				warehouse->servername),
			errhint("Set the option \"iam_role\" on it."));
	if (!has_privs_of_role(warehouse->owner, staging->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot give the keys of server \"%s\" to server \"%s\"",
					   staging->servername, warehouse->servername),
				errdetail("The owner of the latter does not own the former."),
				errhint("Set the option \"iam_role\" on the latter."));
}

static char *
key_clause(Stage *stage, const char *name, const char *value)
{
	if (value == NULL)
		return "";
	stage->secrets = lappend(stage->secrets, pstrdup(value));
	return psprintf(" %s %s", name, df_remote_literal(stage->remote, value));
}

/* Keys are taken late, since those of a role are renewed while we stage. */
static char *
authorization(Stage *stage, const DfS3Bucket *bucket)
{
	const char *role = stage->iam_role;
	DfCredentials keys;

	if (role != NULL)
		return psprintf(" IAM_ROLE %s",
						pg_strcasecmp(role, "default") == 0 ?
							"default" :
							df_remote_literal(stage->remote, role));

	if (!df_identity_copy_keys(bucket->identity, df_context_arena(), &keys))
		(void) df_check_allocated(NULL);
	return psprintf(
		"%s%s%s", key_clause(stage, "ACCESS_KEY_ID", keys.access_key_id),
		key_clause(stage, "SECRET_ACCESS_KEY", keys.secret_access_key),
		key_clause(stage, "SESSION_TOKEN", keys.session_token));
}

/* "settings" are names and values in turn, and then NULL. */
static DfTable *
folder_table(const Stage *stage, TupleDesc tupdesc, const char *const *settings)
{
	List *options =
		list_make2(makeDefElem("location",
							   (Node *) makeString(pstrdup(stage->folder)), -1),
				   makeDefElem("writable", (Node *) makeString("true"), -1));

	for (; *settings != NULL; settings += 2)
		options =
			lappend(options,
					makeDefElem(pstrdup(settings[0]),
								(Node *) makeString(pstrdup(settings[1])), -1));
	return df_table_from_options(
		GetForeignServer(stage->staging_server->serverid), "tempdir",
		CreateTupleDescCopy(tupdesc), options);
}

/* The workers may read the table until the work context goes. */
static DfSink *
begin_files(const Stage *stage, TupleDesc tupdesc, const char *const *settings)
{
	MemoryContext old = MemoryContextSwitchTo(stage->pending->work_context);
	DfSink *sink =
		df_begin_files(stage->pending, folder_table(stage, tupdesc, settings));

	MemoryContextSwitchTo(old);
	return sink;
}

static void
put_row(DfCarrier *carrier, TupleTableSlot *row)
{
	df_sink_put(((Stage *) carrier)->sink, row);
}

static char *
file_url(const Stage *stage, const DfWrittenFile *file)
{
	return psprintf("%s%s", stage->folder, file->upload.key + file->folder_len);
}

/* Without "mandatory", Redshift would skip a missing file. */
static Datum
manifest_entries(const Stage *stage, List *files)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	appendStringInfoChar(&json, '[');
	foreach (cell, files)
	{
		const DfWrittenFile *file = lfirst(cell);

		appendStringInfo(&json,
						 "%s{\"url\":", foreach_current_index(cell) ? "," : "");
		escape_json(&json, file_url(stage, file));
		appendStringInfo(
			&json, ",\"mandatory\":true,\"meta\":{\"content_length\":%llu}}",
			(unsigned long long) file->upload.size);
	}
	appendStringInfoChar(&json, ']');
	return CStringGetTextDatum(json.data);
}

/* It is a JSON file of one record.  Returns its URL. */
static char *
write_manifest(const Stage *stage, List *files)
{
	TupleDesc tupdesc = CreateTemplateTupleDesc(1);
	TupleTableSlot *slot;
	DfSink *sink;

	TupleDescInitEntry(tupdesc, 1, "entries", JSONOID, -1, 0);
	slot = MakeSingleTupleTableSlot(tupdesc, &TTSOpsVirtual);
	slot->tts_values[0] = manifest_entries(stage, files);
	slot->tts_isnull[0] = false;

	sink =
		begin_files(stage, tupdesc, (const char *[]){"format", "json", NULL});
	df_sink_put(sink, ExecStoreVirtualTuple(slot));
	return file_url(stage, linitial(df_finish_files(stage->pending, sink)));
}

static void
blot_out(char *text, List *secrets)
{
	ListCell *cell;

	foreach (cell, text != NULL ? secrets : NIL)
	{
		const char *secret = lfirst(cell);

		for (char *at = strstr(text, secret); at != NULL;
			 at = strstr(at + 1, secret))
			memset(at, '*', strlen(secret));
	}
}

/*
 * Provisioned and Serverless warehouses both have this view.  It can be read
 * only once the failed transaction has ended.
 */
static void
add_load_error(const Stage *stage, ErrorData *error)
{
	DfRemote *remote = stage->remote;
	const char *query = psprintf(
		"SELECT trim(error_message), trim(column_name), line_number, "
		"trim(file_name) FROM sys_load_error_detail "
		"WHERE file_name LIKE '%%%s%%' ORDER BY file_name, line_number LIMIT 1",
		stage->id);

	df_remote_roll_back(remote);
	if (!df_remote_try(remote, query) || PQntuples(remote->result) == 0)
		return;
	error->sqlerrcode = ERRCODE_BAD_COPY_FILE_FORMAT;
	error->message =
		psprintf("Redshift refused a row: %s", df_remote_text(remote, 0, 0));
	error->detail = psprintf(
		"In column \"%s\" on line %s of \"%s\".", df_remote_text(remote, 0, 1),
		df_remote_text(remote, 0, 2), df_remote_text(remote, 0, 3));
}

static void
run_copy(Stage *stage, const char *manifest)
{
	DfRemote *remote = stage->remote;
	const DfS3Bucket *bucket =
		df_s3_store_bucket(stage->pending->change->steps.store);
	ErrorData *error;

	if (df_remote_try(
			remote,
			psprintf("COPY %s FROM %s%s MANIFEST REGION %s FORMAT AS CSV GZIP "
					 "NULL AS '%s' COMPUPDATE OFF",
					 stage->target, df_remote_literal(remote, manifest),
					 authorization(stage, bucket),
					 df_remote_literal(remote, bucket->site.region),
					 stage->null_marker)))
		return;

	error = df_remote_error(remote);
	blot_out(error->message, stage->secrets);
	blot_out(error->detail, stage->secrets);
	blot_out(error->hint, stage->secrets);
	blot_out(error->context, stage->secrets);
	if (PQstatus(remote->conn) == CONNECTION_OK)
		add_load_error(stage, error);
	ThrowErrorData(error);
}

static uint64
finish(DfCarrier *carrier)
{
	Stage *stage = (Stage *) carrier;
	List *files = df_finish_files(stage->pending, stage->sink);
	const char *manifest = files != NIL ? write_manifest(stage, files) : NULL;

	df_end_change(stage->pending);
	if (manifest == NULL)
		return 0;

	df_publish_scratch(stage->pending);
	run_copy(stage, manifest);
	df_remove_scratch(stage->pending);

	df_remote_run(stage->remote, "SELECT pg_last_copy_count()");
	return strtou64(df_remote_text(stage->remote, 0, 0), NULL, 10);
}

/* Redshift knows only the scheme s3. */
static char *
new_folder(const ForeignServer *server, const char *id)
{
	const char *tempdir = df_option_value(server->options, "tempdir");
	DfLocation location;
	size_t len;

	if (tempdir == NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot load server \"%s\" without staging files on S3",
				   server->servername),
			errdetail("Redshift has no COPY FROM STDIN."),
			errhint(
				"Set the server's options \"staging_server\" and \"tempdir\"."));
	location = df_parse_location(tempdir);
	len = strlen(location.path);
	return psprintf("s3://%s/%s%sdynframe-%s/", location.bucket, location.path,
					len == 0 || location.path[len - 1] == '/' ? "" : "/", id);
}

DfCarrier *
df_stage_begin(DfRemote *remote, const char *target, TupleDesc tupdesc,
			   const ForeignServer *server, Oid userid)
{
	Stage *stage = palloc(sizeof(Stage));
	const char *null_marker = psprintf("@%s", random_word());
	const char *const settings[] = {
		"format", "csv",	   "compression",	"gzip",	   "header", "false",
		"null",	  null_marker, "max_file_size", FILE_SIZE, NULL};

	*stage = (Stage){.carrier = {put_row, finish},
					 .remote = remote,
					 .target = target,
					 .id = random_word(),
					 .iam_role = df_option_value(server->options, "iam_role"),
					 .null_marker = null_marker};
	stage->folder = new_folder(server, stage->id);
	stage->staging_server = find_staging_server(server, userid);
	if (stage->iam_role == NULL)
		check_may_send_keys(stage->staging_server, server, userid);
	stage->pending =
		df_begin_change(folder_table(stage, tupdesc, settings), userid);
	stage->sink = begin_files(stage, tupdesc, settings);
	return &stage->carrier;
}
