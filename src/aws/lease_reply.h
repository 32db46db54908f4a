/*-------------------------------------------------------------------------
 *
 * lease_reply.h
 *	  Read what the services that give out credentials reply.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_LEASE_REPLY_H
#define DF_AWS_LEASE_REPLY_H

#include "aws/lease.h"

/* Why a service refused.  What the reply lacks is empty. */
typedef struct DfLeaseRefusal
{
	char code[64];
	char message[400];
} DfLeaseRefusal;

/*
 * The body is STS's XML or the others' JSON, or anything at all.  Returns DF_OK
 * if it holds a whole lease, DF_NO_MEMORY or DF_BAD_DATA.  "now" is the
 * service's time, in seconds since 1970.
 */
extern DfStatus df_lease_read(DfString body, int64_t now, DfLease *lease,
							  DfLeaseRefusal *refusal);

#endif
