/*-------------------------------------------------------------------------
 *
 * credentials.c
 *	  Decide which AWS credentials a role uses on a server.
 *
 * Whoever owns a server decides what it leads to, so the server process's own
 * credentials are used only on one that a superuser owns.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/syscache.h"

#include "aws/chain.h"
#include "aws/endpoint.h"
#include "pg/bridge.h"
#include "pg/credentials.h"
#include "pg/options.h"
#include "pg/settings.h"

#define MAX_SESSION_NAME 64

static bool
has_mapping(Oid userid, Oid serverid)
{
	return SearchSysCacheExists2(USERMAPPINGUSERSERVER,
								 ObjectIdGetDatum(userid),
								 ObjectIdGetDatum(serverid));
}

/* So that CloudTrail shows for which role a request was made. */
static char *
session_name(Oid userid)
{
	char *name =
		pnstrdup(psprintf("dynframe-%s", GetUserNameFromId(userid, false)),
				 MAX_SESSION_NAME);

	for (char *c = name; *c != '\0'; c++)
	{
		if (strchr(DF_DIGITS DF_LOWER_CASE DF_UPPER_CASE "+=,.@-", *c) == NULL)
			*c = '_';
	}
	return name;
}

static const DfCredentialSource *
server_credentials(const ForeignServer *server, Oid userid)
{
	const DfCredentialSource *source;
	char home[MAXPGPATH];
	DfError err;

	if (!superuser_arg(server->owner))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"permission denied to use the database server's AWS credentials on server \"%s\"",
				server->servername),
			errdetail("They are used only on a server that a superuser owns."));
	df_check(df_find_server_credentials(get_home_path(home) ? home : NULL,
										session_name(userid),
										df_context_arena(), &source, &err),
			 &err);
	return source;
}

static const DfCredentialSource *
mapping_credentials(const ForeignServer *server, Oid userid, List *mapping)
{
	DfCredentialSource *keys;

	if (df_option_bool(mapping, "use_server_credentials"))
		return server_credentials(server, userid);

	keys = palloc(sizeof(DfCredentialSource));
	*keys = (DfCredentialSource){
		.kind = DF_SOURCE_KEYS,
		.keys = {df_option_text(mapping, "access_key_id"),
				 df_option_text(mapping, "secret_access_key"),
				 df_option_text(mapping, "session_token")}};
	return keys;
}

static const DfCredentialSource *
find_source(const ForeignServer *server, Oid userid)
{
	DfCredentialSource *role;
	List *mapping;

	if (!has_mapping(userid, server->serverid) &&
		!has_mapping(InvalidOid, server->serverid))
	{
		if (superuser_arg(userid) && superuser_arg(server->owner))
			return server_credentials(server, userid);
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("user mapping not found for user \"%s\", server \"%s\"",
					   GetUserNameFromId(userid, false), server->servername),
				errhint("Create one with the options \"access_key_id\" and "
						"\"secret_access_key\", or \"anonymous\" for a public "
						"bucket."));
	}

	mapping = GetUserMapping(userid, server->serverid)->options;
	if (df_option_bool(mapping, "anonymous"))
		return NULL;
	if (df_option_text(mapping, "role_arn") == NULL)
		return mapping_credentials(server, userid, mapping);

	role = palloc(sizeof(DfCredentialSource));
	*role = (DfCredentialSource){
		.kind = DF_SOURCE_ROLE,
		.role_arn = df_option_text(mapping, "role_arn"),
		.external_id = df_option_text(mapping, "external_id"),
		.session_name = session_name(userid),
		.base = mapping_credentials(server, userid, mapping)};
	return role;
}

const DfIdentityConfig *
df_user_identity(const ForeignServer *server, Oid userid)
{
	const DfCredentialSource *source = find_source(server, userid);
	DfIdentityConfig *config;

	if (source == NULL)
		return NULL;
	config = palloc(sizeof(DfIdentityConfig));
	*config = (DfIdentityConfig){
		.source = source,
		.sts_endpoint = df_option_text(server->options, "sts_endpoint"),
		.region = df_option_text(server->options, "region"),
		.ca_file = df_option_text(server->options, "ca_file"),
		.max_attempts = df_max_attempts,
		.stall_timeout_ms = df_stall_timeout_ms};
	return config;
}
