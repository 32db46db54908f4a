/*-------------------------------------------------------------------------
 *
 * endpoint.h
 *	  Where a service is.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_ENDPOINT_H
#define DF_AWS_ENDPOINT_H

#include "base/arena.h"
#include "base/buffer.h"

#define DF_DIGITS "0123456789"
#define DF_LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DF_UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define DF_MAX_LABEL_LENGTH 63
#define DF_DEFAULT_REGION "us-east-1"

typedef struct DfEndpoint
{
	const char *scheme;
	const char *host; /* with any port; NULL for AWS's, which go by region */
	const char *path; /* not encoded, and without a trailing slash */
} DfEndpoint;

/* Is this fit to be part of a host name? */
extern bool df_is_host_part(const char *name, const char *alphabet,
							size_t max_length);
extern bool df_is_region_name(const char *name);
extern DfStatus df_check_region(const char *region, DfError *err);

/* A NULL "url" means AWS.  "option" is its name, for errors. */
extern DfStatus df_endpoint_parse(const char *option, const char *url,
								  DfArena *arena, DfEndpoint *endpoint,
								  DfError *err);

/* Append the endpoint's host, or else the one that AWS has for the service. */
extern void df_endpoint_host(const DfEndpoint *endpoint, const char *service,
							 const char *region, DfBuffer *host);

#endif
