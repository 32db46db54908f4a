/*-------------------------------------------------------------------------
 *
 * identity.c
 *	  Who we are to a service: credentials, fetched and renewed as needed.
 *
 * Renewal begins well before a lease expires, and calls go on meanwhile.  Only
 * those that find no valid lease wait, and they share the outcome of one fetch.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/identity.h"

#include <pthread.h>
#include <stdio.h>

#include "aws/lease_fetch.h"
#include "base/memory.h"

/* After a renewal has failed, while the old lease lasts. */
#define RENEWAL_PAUSE_MS 10000

struct DfIdentity
{
	DfSigner signer;
	DfArena arena;
	DfCredentialSource source;
	char name[160];

	/* Unless the source is keys. */
	DfLeaseFetch *fetch;
	DfLease *lease;
	DfLeaseId id;
	bool fetching;
	uint64_t round; /* counts new leases and failed fetches */
};

/* Between a renewal and df_identity_copy_keys(). */
static pthread_mutex_t keys_lock = PTHREAD_MUTEX_INITIALIZER;

static void
adopt_lease(DfIdentity *identity, const DfLease *lease)
{
	DfLease *own = identity->lease;

	pthread_mutex_lock(&keys_lock);
	*own = *lease;
	identity->signer.credentials =
		(DfCredentials){own->access_key_id, own->secret_access_key,
						own->session_token[0] ? own->session_token : NULL};
	pthread_mutex_unlock(&keys_lock);
	identity->signer.key_scope[0] = '\0';
	identity->round++;
}

static void
end_fetch(DfLeaseFetch *fetch)
{
	DfIdentity *identity = fetch->owner;
	DfLease *lease = identity->lease;

	identity->fetching = false;
	if (fetch->error.status == DF_OK)
	{
		adopt_lease(identity, &fetch->lease);
		df_lease_remember(&identity->id, lease);
	}
	else
	{
		lease->renew_ms =
			DF_MIN(df_http_clock() + RENEWAL_PAUSE_MS, lease->expire_ms);
		identity->round++;
	}
	df_http_resume_held();
}

static void
renew_if_due(DfIdentity *identity, int64_t now)
{
	const DfLease *known;

	if (identity->fetching || now < identity->lease->renew_ms)
		return;
	known = df_lease_recall(&identity->id);
	if (known != NULL && known->expire_ms > identity->lease->expire_ms)
		adopt_lease(identity, known);
	if (now >= identity->lease->renew_ms)
	{
		identity->fetching = true;
		df_lease_fetch_start(identity->fetch);
	}
}

DfHttpAdmission
df_identity_admit(DfIdentity *identity, DfIdentityClaim *claim, DfError *err)
{
	int64_t now;

	if (identity->fetch == NULL)
		return DF_HTTP_GO;

	now = df_http_clock();
	if (claim->waits && claim->round != identity->round &&
		!identity->fetching && identity->fetch->error.status != DF_OK &&
		now >= identity->lease->expire_ms)
	{
		*err = identity->fetch->error;
		return DF_HTTP_DROP;
	}

	renew_if_due(identity, now);
	claim->round = identity->round;
	claim->waits = now >= identity->lease->expire_ms;
	return claim->waits ? DF_HTTP_HOLD : DF_HTTP_GO;
}

bool
df_identity_sign(DfIdentity *identity, const DfAwsRequest *request,
				 DfHttpRequest *out)
{
	return df_sigv4_sign(&identity->signer, request, out);
}

static bool
means_expiry(const char *code)
{
	/* The last is what MinIO says of a temporary key that it has forgotten. */
	return strcmp(code, "ExpiredToken") == 0 ||
		   strcmp(code, "ExpiredTokenException") == 0 ||
		   strcmp(code, "TokenRefreshRequired") == 0 ||
		   strcmp(code, "InvalidAccessKeyId") == 0;
}

bool
df_identity_renews_after(DfIdentity *identity, DfIdentityClaim *claim,
						 const char *code)
{
	if (identity->fetch == NULL || claim->renewed || !means_expiry(code))
		return false;

	claim->renewed = true;
	if (claim->round == identity->round)
	{
		identity->lease->renew_ms = identity->lease->expire_ms = 0;
		df_lease_remember(&identity->id, identity->lease);
	}
	return true;
}

const char *
df_identity_name(const DfIdentity *identity)
{
	return identity->name[0] != '\0' ? identity->name : NULL;
}

bool
df_identity_is_given(const DfIdentity *identity)
{
	return identity->fetch == NULL && !identity->source.is_servers;
}

bool
df_identity_is_revealed(const DfIdentity *identity, const char *text)
{
	const DfCredentials *credentials = &identity->signer.credentials;

	return df_reveals(text, credentials->secret_access_key) ||
		   df_reveals(text, credentials->session_token);
}

bool
df_identity_copy_keys(const DfIdentity *identity, DfArena *arena,
					  DfCredentials *keys)
{
	bool copied;

	pthread_mutex_lock(&keys_lock);
	*keys = identity->signer.credentials;
	copied = df_arena_own(arena, &keys->access_key_id) &&
			 df_arena_own(arena, &keys->secret_access_key) &&
			 df_arena_own(arena, &keys->session_token);
	pthread_mutex_unlock(&keys_lock);
	return copied;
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
check_keys(const DfCredentials *keys, DfError *err)
{
	if (keys->access_key_id == NULL || keys->secret_access_key == NULL)
		return df_fail(
			err, DF_BAD_OPTION,
			"option \"access_key_id\" requires option \"secret_access_key\"");
	DF_TRY(check_credential("access_key_id", keys->access_key_id, err));
	DF_TRY(check_credential("secret_access_key", keys->secret_access_key, err));
	return check_credential("session_token", keys->session_token, err);
}

static bool
copy_source(DfIdentity *identity, const DfCredentialSource *source)
{
	DfCredentialSource *copy = &identity->source;
	const char **strings[] = {&copy->keys.access_key_id,
							  &copy->keys.secret_access_key,
							  &copy->keys.session_token,
							  &copy->role_arn,
							  &copy->external_id,
							  &copy->session_name,
							  &copy->url,
							  &copy->token,
							  &copy->token_file};

	*copy = *source;
	copy->base = NULL;
	for (size_t i = 0; i < DF_LENGTHOF(strings); i++)
	{
		if (!df_arena_own(&identity->arena, strings[i]))
			return false;
	}
	return true;
}

static DfStatus
prepare_to_fetch(DfIdentity *identity, const DfIdentityConfig *config,
				 DfError *err)
{
	identity->lease = df_arena_alloc_zero(&identity->arena, sizeof(DfLease));
	identity->fetch =
		df_arena_alloc_zero(&identity->arena, sizeof(DfLeaseFetch));
	if (identity->lease == NULL || identity->fetch == NULL)
		return df_no_memory(err);

	identity->fetch->source = &identity->source;
	identity->fetch->done = end_fetch;
	identity->fetch->owner = identity;
	DF_TRY(df_lease_identify(config, &identity->id, err));
	return df_lease_fetch_open(identity->fetch, config, &identity->arena, err);
}

DfStatus
df_identity_open(const DfIdentityConfig *config, const char *service,
				 DfIdentity **result, DfError *err)
{
	DfIdentity *identity = df_alloc_zero(sizeof(DfIdentity));
	const DfCredentialSource *source;

	*result = identity;
	if (identity == NULL ||
		(config != NULL && !copy_source(identity, config->source)))
		return df_no_memory(err);
	identity->signer.service = service;
	identity->signer.sends_payload_hash = strcmp(service, "s3") == 0;
	if (config == NULL)
		return DF_OK;

	source = &identity->source;
	if (source->role_arn != NULL && !source->is_servers)
		(void) snprintf(identity->name, sizeof(identity->name),
						"The role %.140s", source->role_arn);
	else
		(void) snprintf(identity->name, sizeof(identity->name), "%s",
						source->is_servers ?
							"The database server's own identity" :
							"The user mapping's key");

	if (source->kind != DF_SOURCE_KEYS)
		return prepare_to_fetch(identity, config, err);
	identity->signer.credentials = source->keys;
	return check_keys(&source->keys, err);
}

void
df_identity_close(DfIdentity *identity)
{
	if (identity == NULL)
		return;
	if (identity->fetch != NULL)
		df_lease_fetch_close(identity->fetch);
	df_arena_free(&identity->arena);
	df_free(identity);
}
