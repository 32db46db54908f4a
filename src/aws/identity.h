/*-------------------------------------------------------------------------
 *
 * identity.h
 *	  Who we are to a service: credentials, fetched and renewed as needed.
 *
 * A call asks its identity for admission before each attempt, and is held while
 * credentials are fetched.  All that happens on the HTTP client's thread, so it
 * needs no help from the backend, however long a scan or a commit takes.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_IDENTITY_H
#define DF_AWS_IDENTITY_H

#include "aws/sigv4.h"
#include "base/arena.h"

typedef enum DfSourceKind
{
	DF_SOURCE_KEYS,
	DF_SOURCE_ROLE,
	DF_SOURCE_WEB_IDENTITY,
	DF_SOURCE_CONTAINER,
	DF_SOURCE_INSTANCE
} DfSourceKind;

/* Where credentials come from.  What does not apply is NULL. */
typedef struct DfCredentialSource
{
	DfSourceKind kind;
	DfCredentials keys;
	bool is_servers; /* found in the server's environment */

	const char *role_arn;
	const char *external_id;
	const char *session_name;
	const struct DfCredentialSource *base; /* who assumes the role */

	const char *url;		/* of the container's or instance's service */
	const char *token;		/* for the container's */
	const char *token_file; /* for that, or of a web identity */
} DfCredentialSource;

typedef struct DfIdentityConfig
{
	const DfCredentialSource *source;

	/* For STS.  The strings may be NULL. */
	const char *sts_endpoint;
	const char *region;
	const char *ca_file;
	int max_attempts;
	int stall_timeout_ms;
} DfIdentityConfig;

typedef struct DfIdentity DfIdentity;

/* What one call has had of an identity.  Zero it for each new operation. */
typedef struct DfIdentityClaim
{
	uint64_t round; /* of fetching, that it waits for or was admitted after */
	bool waits;
	bool renewed;
} DfIdentityClaim;

/*
 * For the backend's thread.  Opening copies "config", which is NULL for
 * unsigned requests, and makes no request.  Close the result even if it fails,
 * and only after the calls that use it have been cancelled.
 */
extern DfStatus df_identity_open(const DfIdentityConfig *config,
								 const char *service, DfIdentity **result,
								 DfError *err);
extern void df_identity_close(DfIdentity *identity);

/* For a call's "admit".  With DF_HTTP_DROP, the reason is in "err". */
extern DfHttpAdmission df_identity_admit(DfIdentity *identity,
										 DfIdentityClaim *claim, DfError *err);

/* For the "prepare" that follows.  See df_sigv4_sign(). */
extern bool df_identity_sign(DfIdentity *identity, const DfAwsRequest *request,
							 DfHttpRequest *out);

/*
 * The service refused a call with this error code.  Returns true if the call
 * should be repeated, because it will then get newer credentials.
 */
extern bool df_identity_renews_after(DfIdentity *identity,
									 DfIdentityClaim *claim, const char *code);

/* To begin a sentence with; NULL if requests are unsigned. */
extern const char *df_identity_name(const DfIdentity *identity);

/* Are these the user mapping's own keys, or none? */
extern bool df_identity_is_given(const DfIdentity *identity);

/* Those that signed last, from any thread.  False if memory is lacking. */
extern bool df_identity_copy_keys(const DfIdentity *identity, DfArena *arena,
								  DfCredentials *keys);

/* Does a service's message quote one of our secrets? */
extern bool df_identity_is_revealed(const DfIdentity *identity,
									const char *text);

#endif
