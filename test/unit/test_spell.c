/*-------------------------------------------------------------------------
 *
 * test_spell.c
 *	  Compare the fast spelling of values with printf and gmtime.
 *
 *-------------------------------------------------------------------------
 */
#include <inttypes.h>
#include <time.h>

#include "batch/calendar.h"
#include "batch/digits.h"
#include "batch/spell.h"
#include "check.h"

#define ROUNDS 200000

static bool
is_spelt(DfTypeId type, int64_t value, uint32_t size, const char *expected)
{
	char room[DF_MAX_SPELT_BYTES];
	DfScalar scalar = {{.integer = value}, size, DF_VALUE};
	DfString text = df_spell_scalar(type, scalar, room);

	if (df_string_equal(text, df_string(expected)))
		return true;
	printf("# %.*s is not %s\n", (int) text.len, text.data, expected);
	return false;
}

/* Of any length, and often next to a power of ten. */
static int64_t
random_integer(uint64_t *seed)
{
	uint64_t choice = next_random(seed);
	int64_t near =
		(int64_t) (df_power_of_ten((int) (choice % 19)) - choice / 19 % 2);

	if (choice >> 62 == 0)
		return choice >> 61 ? near : -near;
	return (int64_t) next_random(seed) >> choice % 64;
}

static void
test_integers(void)
{
	uint64_t seed = 1;
	char expected[64];

	CHECK(is_spelt(DF_TYPE_INT64, INT64_MIN, 0, "-9223372036854775808"));
	for (int i = 0; i < ROUNDS; i++)
	{
		int64_t value = random_integer(&seed);

		snprintf(expected, sizeof(expected), "%" PRId64, value);
		CHECK(is_spelt(DF_TYPE_INT64, value, 7, expected));
	}
}

static void
test_decimals(void)
{
	uint64_t seed = 2;
	char expected[64];

	for (int i = 0; i < ROUNDS; i++)
	{
		int64_t value = random_integer(&seed) %
						(int64_t) df_power_of_ten(DF_MAX_DECIMAL_DIGITS);
		int scale = 1 + i % DF_MAX_DECIMAL_DIGITS;
		int64_t unit = (int64_t) df_power_of_ten(scale);

		snprintf(expected, sizeof(expected), "%s%" PRId64 ".%0*" PRId64,
				 value < 0 ? "-" : "", imaxabs(value) / unit, scale,
				 imaxabs(value) % unit);
		CHECK(is_spelt(DF_TYPE_DECIMAL, value, (uint32_t) scale, expected));
	}
}

static void
test_timestamps(void)
{
	uint64_t seed = 3;
	char expected[96];

	for (int i = 0; i < ROUNDS; i++)
	{
		int64_t seconds = random_integer(&seed) % INT64_C(200000000000);
		time_t since_1970 =
			seconds + DF_DAYS_FROM_1970_TO_2000 * DF_SECONDS_PER_DAY;
		struct tm tm;
		int year;

		CHECK(gmtime_r(&since_1970, &tm) != NULL);
		year = tm.tm_year + 1900;
		snprintf(
			expected, sizeof(expected), "%04d-%02d-%02d %02d:%02d:%02d%s+00%s",
			year > 0 ? year : 1 - year, tm.tm_mon + 1, tm.tm_mday, tm.tm_hour,
			tm.tm_min, tm.tm_sec, i % 2 ? ".0012" : "", year > 0 ? "" : " BC");
		CHECK(is_spelt(DF_TYPE_TIMESTAMPTZ,
					   seconds * DF_MICROS_PER_SECOND + (i % 2 ? 1200 : 0), 0,
					   expected));
	}
}

int
main(void)
{
	RUN(test_integers);
	RUN(test_decimals);
	RUN(test_timestamps);
	return finish_tests();
}
