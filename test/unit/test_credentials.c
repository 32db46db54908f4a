/*-------------------------------------------------------------------------
 *
 * test_credentials.c
 *	  Which credentials are chosen, and how replies with them are read.
 *
 * The HTTP client is never started here, so no address is contacted.
 *
 *-------------------------------------------------------------------------
 */
#include <stdlib.h>

#include "aws/chain.h"
#include "aws/lease_reply.h"
#include "base/memory.h"
#include "check.h"

#define FULL_URI "AWS_CONTAINER_CREDENTIALS_FULL_URI"

/* With only this variable, is this where we would ask?  NULL for a refusal. */
static bool
would_ask(const char *name, const char *value, const char *url)
{
	const DfCredentialSource *source;
	DfArena arena = {0};
	DfStatus status;
	DfError err;
	bool same;

	clearenv();
	setenv(name, value, true);
	status = df_find_server_credentials(NULL, "name", &arena, &source, &err);
	same = url == NULL ? status == DF_BAD_OPTION :
						 status == DF_OK && strcmp(source->url, url) == 0;
	df_arena_free(&arena);
	return same;
}

static void
test_a_container_token_stays_near_without_tls(void)
{
	const char *const good[] = {"http://127.0.0.9:81/a?b", "http://[::1]:81/",
								"http://localhost/", "https://agent.invalid/"};
	const char *const bad[] = {
		"http://agent.invalid/", "http://127.0.0.1.invalid/",
		"http://localhost@agent.invalid/", "ftp://localhost/"};

	for (size_t i = 0; i < DF_LENGTHOF(good); i++)
		CHECK(would_ask(FULL_URI, good[i], good[i]));
	for (size_t i = 0; i < DF_LENGTHOF(bad); i++)
		CHECK(would_ask(FULL_URI, bad[i], NULL));
}

static void
test_no_part_of_a_reply_is_a_lease(void)
{
	static const char *const replies[] = {
		"{\"AccessKeyId\":\"a\",\"SecretAccessKey\":\"b\\/c\","
		"\"Expiration\":\"1970-01-01T06:00:00Z\",\"Token\":\"t\"}",
		"<R><AccessKeyId>a</AccessKeyId><SecretAccessKey>\n b/c\n</SecretAccessKey>"
		"<Expiration>1970-01-01T07:00:00.5+01:00</Expiration><SessionToken>t</SessionToken></R>"};
	static DfLease lease;
	DfLeaseRefusal refusal;

	for (size_t i = 0; i < DF_LENGTHOF(replies); i++)
	{
		DfString body = df_string(replies[i]);

		CHECK(df_lease_read(body, 0, &lease, &refusal) == DF_OK);
		CHECK(strcmp(lease.secret_access_key, "b/c") == 0);
		CHECK(strcmp(lease.session_token, "t") == 0);
		CHECK(lease.expire_ms - lease.renew_ms == 14 * 60 * 1000);
		while (body.len-- > 0)
			CHECK(df_lease_read(body, 0, &lease, &refusal) == DF_BAD_DATA);
	}
	CHECK(df_memory_used() == 0);
}

int
main(void)
{
	RUN(test_a_container_token_stays_near_without_tls);
	RUN(test_no_part_of_a_reply_is_a_lease);
	return finish_tests();
}
