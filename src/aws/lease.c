/*-------------------------------------------------------------------------
 *
 * lease.c
 *	  Temporary credentials, and those that the session remembers.
 *
 * A session may act for several roles.  A lease is recalled only for the very
 * same source, secrets included, so none gets what it could not have fetched.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/lease.h"

#include <openssl/sha.h>

#define RENEWAL_MARGIN_MS (15 * 60 * 1000)
#define EXPIRY_MARGIN_MS (60 * 1000)

/*
 * In an outage EC2 hands out credentials that are past their date, and AWS
 * goes on accepting them.
 */
#define OVERDUE_SECONDS 600

typedef struct KnownLease
{
	DfLeaseId id;
	DfLease lease;
} KnownLease;

static KnownLease known_leases[16];
static size_t leases_added;

static void
describe_source(const DfCredentialSource *source, DfBuffer *text)
{
	const char *parts[] = {source->keys.access_key_id,
						   source->keys.secret_access_key,
						   source->keys.session_token,
						   source->role_arn,
						   source->external_id,
						   source->session_name,
						   source->url,
						   source->token,
						   source->token_file};

	df_buffer_printf(text, "%c%d", '\0', source->kind);
	for (size_t i = 0; i < DF_LENGTHOF(parts); i++)
		df_buffer_printf(text, "%c%s", '\0', parts[i] ? parts[i] : "");
}

DfStatus
df_lease_identify(const DfIdentityConfig *config, DfLeaseId *id, DfError *err)
{
	DfBuffer text = {0};
	bool done;

	df_buffer_printf(&text, "%s%c%s",
					 config->sts_endpoint ? config->sts_endpoint : "", '\0',
					 config->region ? config->region : "");
	for (const DfCredentialSource *source = config->source; source != NULL;
		 source = source->base)
		describe_source(source, &text);
	done = !text.failed && SHA256((const unsigned char *) text.data, text.len,
								  id->digest) != NULL;
	df_buffer_free(&text);
	return done ? DF_OK : df_no_memory(err);
}

void
df_lease_begin(DfLease *lease, int64_t seconds)
{
	int64_t length = (seconds > 0 ? seconds : OVERDUE_SECONDS) * 1000;
	int64_t end = df_http_clock() + length;

	lease->renew_ms = end - DF_MIN(length / 2, RENEWAL_MARGIN_MS);
	lease->expire_ms = end - DF_MIN(length / 8, EXPIRY_MARGIN_MS);
}

static KnownLease *
find_lease(const DfLeaseId *id)
{
	for (size_t i = 0; i < DF_MIN(leases_added, DF_LENGTHOF(known_leases)); i++)
	{
		if (memcmp(&known_leases[i].id, id, sizeof(DfLeaseId)) == 0)
			return &known_leases[i];
	}
	return NULL;
}

void
df_lease_remember(const DfLeaseId *id, const DfLease *lease)
{
	KnownLease *known = find_lease(id);

	if (known == NULL)
		known = &known_leases[leases_added++ % DF_LENGTHOF(known_leases)];
	known->id = *id;
	known->lease = *lease;
}

const DfLease *
df_lease_recall(const DfLeaseId *id)
{
	const KnownLease *known = find_lease(id);

	return known != NULL ? &known->lease : NULL;
}
