/*-------------------------------------------------------------------------
 *
 * sigv4.h
 *	  Spell out requests to AWS, signed with Signature Version 4.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_SIGV4_H
#define DF_AWS_SIGV4_H

#include "aws/http.h"

#define DF_SHA256_BYTES 32
#define DF_REGION_SIZE 64
#define DF_MAX_AWS_FIELDS 16

typedef struct DfCredentials
{
	const char *access_key_id; /* NULL for unsigned requests */
	const char *secret_access_key;
	const char *session_token; /* or NULL */
} DfCredentials;

/* Not for several threads at once, as it caches a key. */
typedef struct DfSigner
{
	DfCredentials credentials;
	const char *service;
	bool sends_payload_hash; /* as S3 requires */

	char key_scope[2 * DF_REGION_SIZE]; /* what the key is for; zero it */
	unsigned char key[DF_SHA256_BYTES];
} DfSigner;

/* Query parameters or headers.  Nothing is encoded, and nothing is copied. */
typedef struct DfAwsFields
{
	int count;
	struct DfAwsField
	{
		const char *name; /* of a header, in lower case */
		const char *value;
	} items[DF_MAX_AWS_FIELDS];
} DfAwsFields;

typedef struct DfAwsRequest
{
	const char *method;
	const char *scheme;
	const char *host; /* with the port, unless that is the scheme's own */
	const char *path; /* not encoded; dot segments and "//" are kept */
	DfAwsFields query;
	DfAwsFields headers; /* with room for four more */
	DfString body;
	bool body_is_unsigned; /* which only S3 allows */
	const char *region;
	int64_t time; /* seconds since 1970 */
} DfAwsRequest;

/* Append text with %XX for all but the unreserved characters. */
extern void df_aws_encode(DfBuffer *out, const char *text, bool keep_slashes);

/* A NULL value adds nothing. */
extern void df_aws_add_field(DfAwsFields *fields, const char *name,
							 const char *value);

/*
 * Fill in the method, URL, headers and body of "out".  Each run of white space
 * in a header's value is sent as one space, so no value can start a new line.
 * Returns false if memory is lacking.
 */
extern bool df_sigv4_sign(DfSigner *signer, const DfAwsRequest *request,
						  DfHttpRequest *out);

#endif
