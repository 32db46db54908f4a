/*-------------------------------------------------------------------------
 *
 * chain.c
 *	  Find the server process's own credentials, as AWS's tools would.
 *
 * The first source that is configured counts.  If it is configured wrongly,
 * that is an error: going on to the next would mean acting as someone else.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/chain.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "aws/endpoint.h"
#include "aws/profiles.h"

#define ECS_HOST "169.254.170.2"
#define INSTANCE_URL "http://169.254.169.254"
#define MAX_CHAINED_ROLES 8

typedef struct Search
{
	DfProfiles profiles;
	const char *session_name;
	DfArena *arena;
	DfError *err;
} Search;

static const char *
variable(const char *name)
{
	const char *value = getenv(name);

	return value != NULL && value[0] != '\0' ? value : NULL;
}

static const char *
either(const char *first, const char *second)
{
	return first != NULL ? first : second;
}

static DfStatus
use_keys(Search *search, const char *where, DfCredentials keys,
		 DfCredentialSource *source)
{
	source->kind = DF_SOURCE_KEYS;
	source->keys = keys;
	if (keys.access_key_id == NULL || keys.secret_access_key == NULL)
		return df_fail(search->err, DF_BAD_OPTION,
					   "the server's AWS %s lacks an access key or its secret",
					   where);
	return DF_OK;
}

static DfStatus
use_environment(Search *search, DfCredentialSource *source)
{
	return use_keys(search, "environment",
					(DfCredentials){variable("AWS_ACCESS_KEY_ID"),
									variable("AWS_SECRET_ACCESS_KEY"),
									variable("AWS_SESSION_TOKEN")},
					source);
}

static DfStatus
use_web_identity(Search *search, DfCredentialSource *source)
{
	source->kind = DF_SOURCE_WEB_IDENTITY;
	source->token_file = variable("AWS_WEB_IDENTITY_TOKEN_FILE");
	source->role_arn = variable("AWS_ROLE_ARN");
	source->session_name =
		either(variable("AWS_ROLE_SESSION_NAME"), search->session_name);
	if (source->role_arn == NULL)
		return df_fail(
			search->err, DF_BAD_OPTION,
			"the server's environment has AWS_WEB_IDENTITY_TOKEN_FILE but no AWS_ROLE_ARN");
	return DF_OK;
}

/*
 * Without TLS, a token may go only to this host or to the agents of ECS and
 * EKS.
 */
static bool
is_container_agent(const char *host_and_port)
{
	static const char *const agents[] = {"localhost", "[::1]", ECS_HOST,
										 "169.254.170.23", "[fd00:ec2::23]"};
	size_t len = host_and_port[0] == '[' ? strcspn(host_and_port, "]") + 1 :
										   strcspn(host_and_port, ":");
	char host[256];
	struct in_addr address;

	(void) snprintf(host, sizeof(host), "%.*s", (int) len, host_and_port);
	for (size_t i = 0; i < DF_LENGTHOF(agents); i++)
	{
		if (strcmp(host, agents[i]) == 0)
			return true;
	}
	return inet_pton(AF_INET, host, &address) == 1 &&
		   ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
}

static const char *
container_uri(void)
{
	return either(variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
				  variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
}

static DfStatus
use_container(Search *search, DfCredentialSource *source)
{
	const char *uri = either(container_uri(), "");
	char url[2048];
	DfEndpoint endpoint;

	(void) snprintf(url, sizeof(url), "%s%s",
					uri[0] == '/' ? "http://" ECS_HOST : "", uri);
	source->kind = DF_SOURCE_CONTAINER;
	source->url = df_arena_copy(search->arena, df_string(url));
	source->token = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
	source->token_file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
	if (source->url == NULL)
		return df_no_memory(search->err);

	url[strcspn(url, "?")] = '\0';
	DF_TRY(df_endpoint_parse("AWS_CONTAINER_CREDENTIALS_FULL_URI", url,
							 search->arena, &endpoint, search->err));
	if (strcmp(endpoint.scheme, "https") != 0 &&
		!is_container_agent(endpoint.host))
		return df_fail(
			search->err, DF_BAD_OPTION,
			"AWS_CONTAINER_CREDENTIALS_FULL_URI must use HTTPS, or name this host or the container's agent");
	return DF_OK;
}

static DfStatus
use_instance(Search *search, DfCredentialSource *source)
{
	const char *disabled = either(variable("AWS_EC2_METADATA_DISABLED"), "");
	DfString url = df_string(
		either(variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"), INSTANCE_URL));

	if (strcasecmp(disabled, "true") == 0)
	{
		df_error_set(search->err, DF_DENIED,
					 "the database server has no AWS credentials of its own");
		df_error_detail(
			search->err,
			"There are none in its environment or its profile files, and instance metadata is disabled.");
		df_error_hint(
			search->err,
			"Create a user mapping with the options \"access_key_id\" and \"secret_access_key\", or \"anonymous\" for a public bucket.");
		return DF_DENIED;
	}
	if (df_string_ends_with(url, df_string("/")))
		url.len--;
	source->kind = DF_SOURCE_INSTANCE;
	source->url = df_arena_copy(search->arena, url);
	return source->url != NULL ? DF_OK : df_no_memory(search->err);
}

static DfStatus
add_source(Search *search, const DfCredentialSource **link,
		   DfCredentialSource **source)
{
	*link = *source =
		df_arena_alloc_zero(search->arena, sizeof(DfCredentialSource));
	if (*source == NULL)
		return df_no_memory(search->err);
	(*source)->is_servers = true;
	return DF_OK;
}

static DfStatus
refuse_profile(Search *search, const char *name, const char *problem)
{
	return df_fail(search->err, DF_BAD_OPTION,
				   "the server's AWS profile \"%.200s\" %s", name, problem);
}

#define SETTING(key) df_profile_value(&search->profiles, name, key)

static bool
needs_program(const Search *search, const char *name)
{
	return SETTING("credential_process") || SETTING("sso_session") ||
		   SETTING("sso_start_url") || SETTING("login_session");
}

static DfStatus
use_profile_keys(Search *search, const char *name, DfCredentialSource *source)
{
	if (SETTING(NULL) == NULL)
		return refuse_profile(search, name, "does not exist");
	if (SETTING("aws_access_key_id") == NULL && needs_program(search, name))
		return refuse_profile(
			search, name,
			"needs a sign-in or \"credential_process\", which are not supported");
	return use_keys(search, "profile",
					(DfCredentials){SETTING("aws_access_key_id"),
									SETTING("aws_secret_access_key"),
									SETTING("aws_session_token")},
					source);
}

static DfStatus
use_credential_source(Search *search, const char *name,
					  DfCredentialSource *source)
{
	const char *kind = either(SETTING("credential_source"), "");

	if (strcasecmp(kind, "Environment") == 0)
		return use_environment(search, source);
	if (strcasecmp(kind, "EcsContainer") == 0)
		return use_container(search, source);
	if (strcasecmp(kind, "Ec2InstanceMetadata") == 0)
		return use_instance(search, source);
	return refuse_profile(
		search, name,
		"needs \"source_profile\" or a valid \"credential_source\"");
}

/* Follow a profile that names a role to whoever assumes it. */
static DfStatus
use_profile_role(Search *search, const char *name, DfCredentialSource *source)
{
	for (int i = 0; i < MAX_CHAINED_ROLES; i++)
	{
		source->role_arn = SETTING("role_arn");
		source->session_name =
			either(SETTING("role_session_name"), search->session_name);
		source->token_file = SETTING("web_identity_token_file");
		source->kind =
			source->token_file ? DF_SOURCE_WEB_IDENTITY : DF_SOURCE_ROLE;
		if (source->kind == DF_SOURCE_WEB_IDENTITY)
			return DF_OK;

		source->external_id = SETTING("external_id");
		DF_TRY(add_source(search, &source->base, &source));
		if (SETTING("source_profile") == NULL)
			return use_credential_source(search, name, source);
		name = SETTING("source_profile");
		if (SETTING("aws_access_key_id") != NULL || SETTING("role_arn") == NULL)
			return use_profile_keys(search, name, source);
	}
	return refuse_profile(search, name, "is part of a loop of roles");
}

static DfStatus
load_profiles(Search *search, const char *home, bool is_config)
{
	const char *path =
		variable(is_config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
	char expanded[PATH_MAX];

	if (path == NULL)
		path = is_config ? "~/.aws/config" : "~/.aws/credentials";
	if (home != NULL && strncmp(path, "~/", 2) == 0)
	{
		(void) snprintf(expanded, sizeof(expanded), "%s%s", home, path + 1);
		path = expanded;
	}
	return df_profiles_load(&search->profiles, path, is_config, search->arena,
							search->err);
}

static DfStatus
choose_source(Search *search, const char *home, DfCredentialSource *source)
{
	const char *name = either(variable("AWS_PROFILE"), "default");

	if (variable("AWS_ACCESS_KEY_ID") != NULL)
		return use_environment(search, source);

	DF_TRY(load_profiles(search, home, true));
	DF_TRY(load_profiles(search, home, false));
	if (SETTING("role_arn") != NULL)
		return use_profile_role(search, name, source);
	if (variable("AWS_WEB_IDENTITY_TOKEN_FILE") != NULL)
		return use_web_identity(search, source);
	if (SETTING("aws_access_key_id") != NULL || needs_program(search, name) ||
		(SETTING(NULL) == NULL && strcmp(name, "default") != 0))
		return use_profile_keys(search, name, source);
	if (container_uri() != NULL)
		return use_container(search, source);
	return use_instance(search, source);
}

DfStatus
df_find_server_credentials(const char *home, const char *session_name,
						   DfArena *arena, const DfCredentialSource **result,
						   DfError *err)
{
	Search search = {.session_name = session_name, .arena = arena, .err = err};
	DfCredentialSource *source;
	DfStatus status;

	DF_TRY(add_source(&search, result, &source));
	status = choose_source(&search, home, source);
	df_buffer_free(&search.profiles.settings);
	return status;
}
