/*-------------------------------------------------------------------------
 *
 * retry.c
 *	  When to attempt a request again.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/retry.h"

#include "base/hash.h"

#define FIRST_DELAY_MS 50
#define MAX_DELAY_MS 10000

/* An endpoint that takes not one connection in this time is likely a typo. */
#define MAX_UNREACHABLE_MS 1500

/* Failures that pass, though their HTTP status does not say so. */
static const char *const passing_codes[] = {
	"RequestTimeout",		"SlowDown",
	"InternalError",		"Throttling",
	"ThrottlingException",	"TooManyRequestsException",
	"RequestLimitExceeded", "BadDigest",
	"OperationAborted",		"IDPCommunicationError"};

bool
df_refusal_may_pass(int http_status, const char *code)
{
	for (size_t i = 0; i < DF_LENGTHOF(passing_codes); i++)
	{
		if (strcmp(code, passing_codes[i]) == 0)
			return true;
	}
	return http_status == 408 || http_status == 429 ||
		   (http_status >= 500 && http_status != 501);
}

/* Random, so that calls that failed together do not come back together. */
static int
choose_delay(const DfRetry *retry)
{
	int doublings = DF_MIN(retry->failures - 1, 16);
	int longest = DF_MIN(FIRST_DELAY_MS << doublings, MAX_DELAY_MS);
	uint64_t noise =
		df_hash_integer((uintptr_t) retry, (uint64_t) df_http_clock()) >> 32;

	return longest - (int) (noise % (uint64_t) (longest / 2));
}

bool
df_retry(DfRetry *retry, DfHttpCall *call, int max_attempts, bool reached)
{
	int64_t now = df_http_clock();

	if (retry->failures++ == 0)
		retry->first_failure_ms = now;
	if (retry->failures >= max_attempts ||
		(!reached && now - retry->first_failure_ms > MAX_UNREACHABLE_MS))
		return false;

	df_http_repeat(call, choose_delay(retry));
	return true;
}
