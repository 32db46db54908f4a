/*-------------------------------------------------------------------------
 *
 * client.c
 *	  Open the Glue Catalog of a server, for a role.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/credentials.h"
#include "pg/glue/client.h"
#include "pg/options.h"
#include "pg/settings.h"

static void
close_client(void *glue)
{
	df_glue_close(glue);
}

static bool
wait_for_reply(void)
{
	df_wait();
	return true;
}

/*
 * Each region has a catalog of its own, and another store's keys are not AWS's.
 */
static void
require_place(const ForeignServer *server)
{
	bool is_aws = df_option_value(server->options, "endpoint") == NULL;

	if (df_option_value(server->options, "glue_endpoint") == NULL &&
		(!is_aws || df_option_value(server->options, "region") == NULL))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("server \"%s\" does not say where its Glue Catalog is",
					   server->servername),
				errhint("Set its option \"%s\".",
						is_aws ? "region" : "glue_endpoint"));
}

/* Glue keeps names in lower case. */
static char *
fold_name(const char *name)
{
	return name != NULL ? asc_tolower(name, strlen(name)) : NULL;
}

DfGlue *
df_connect_glue(const ForeignServer *server, Oid userid, const char *database,
				const char *table)
{
	const char *region = df_option_text(server->options, "region");
	DfGlue *glue = palloc0(sizeof(DfGlue));
	DfError err;

	require_place(server);
	glue->wait = wait_for_reply;
	glue->config = (DfGlueConfig){
		.database = fold_name(database),
		.table = fold_name(table),
		.endpoint = df_option_text(server->options, "glue_endpoint"),
		.region = region != NULL ? region : DF_DEFAULT_REGION,
		.ca_file = df_option_text(server->options, "ca_file"),
		.identity = df_user_identity(server, userid),
		.max_attempts = df_max_attempts,
		.stall_timeout_ms = df_stall_timeout_ms};
	df_start_threads();
	df_on_reset(close_client, glue);
	df_check(df_glue_open(glue, &err), &err);
	return glue;
}

DfGlue *
df_connect_glue_table(const ForeignServer *server, Oid userid, List *options)
{
	return df_connect_glue(server, userid,
						   df_option_text(options, "glue_database"),
						   df_option_text(options, "glue_table"));
}
