/*-------------------------------------------------------------------------
 *
 * lease.h
 *	  Temporary credentials, and those that the session remembers.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_LEASE_H
#define DF_AWS_LEASE_H

#include "aws/identity.h"

typedef struct DfLease
{
	char access_key_id[132];
	char secret_access_key[256];
	char session_token[16 * DF_KB];

	/* By df_http_clock(); zero if there is no lease. */
	int64_t renew_ms;
	int64_t expire_ms;
} DfLease;

/* A digest of all that decides which credentials a source gives. */
typedef struct DfLeaseId
{
	unsigned char digest[DF_SHA256_BYTES];
} DfLeaseId;

extern DfStatus df_lease_identify(const DfIdentityConfig *config, DfLeaseId *id,
								  DfError *err);

/* Set the times of a lease that is good for so long from now. */
extern void df_lease_begin(DfLease *lease, int64_t seconds);

/* Only the HTTP client's thread may call these. */
extern void df_lease_remember(const DfLeaseId *id, const DfLease *lease);
extern const DfLease *df_lease_recall(const DfLeaseId *id); /* or NULL */

#endif
