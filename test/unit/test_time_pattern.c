/*-------------------------------------------------------------------------
 *
 * test_time_pattern.c
 *	  Tests of Spark and strftime patterns.
 *
 *-------------------------------------------------------------------------
 */
#include <time.h>

#include "check.h"

#include "batch/time_pattern.h"

static DfArena arena;
static DfError err;

static const DfTimePattern *
compile(const char *text)
{
	const DfTimePattern *pattern;

	return df_time_pattern_compile(text, &arena, &pattern, &err) == DF_OK ?
			   pattern :
			   NULL;
}

static const char *
format(const DfTimePattern *pattern, DfParsedTime time)
{
	char *text =
		df_arena_alloc_zero(&arena, df_time_pattern_max_length(pattern) + 1);

	df_time_pattern_format(pattern, &time, text);
	return text;
}

/* "expected" is NULL for text that must not fit. */
static bool
reads(const char *pattern, const char *text, const char *expected)
{
	DfParsedTime time;

	if (!df_time_pattern_parse(compile(pattern), df_string(text), &time))
		return expected == NULL;
	return expected != NULL &&
		   strcmp(format(compile("yyyy-MM-dd HH:mm:ss.SSSSSSXXX"), time),
				  expected) == 0;
}

static void
test_against_strftime(void)
{
	static const char *const patterns[][2] = {
		{"%F %T", "yyyy-MM-dd HH:mm:ss"},
		{"%a %b %-d %I:%M:%S %p %Y", "EEE MMM d hh:mm:ss a yyyy"},
		{"%A, %B %d '%y %Y %R:%S%z %%", NULL},
		{"%Y%j%H%M%S", "yyyyDDDHHmmss"},
		{"%Y/%-m/%e %k %l%p %-M %-S", NULL},
	};
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++)
	{
		const char *const *spellings = patterns[i % DF_LENGTHOF(patterns)];
		time_t seconds = (time_t) (next_random(&seed) % 3000000000);
		DfParsedTime time = {.micros =
								 seconds * DF_MICROS_PER_SECOND -
								 DF_DAYS_FROM_1970_TO_2000 * DF_MICROS_PER_DAY};
		char expected[100];
		struct tm tm;

		strftime(expected, sizeof(expected), spellings[0],
				 gmtime_r(&seconds, &tm));
		for (int j = 0; j < 2 && spellings[j] != NULL; j++)
		{
			const DfTimePattern *pattern = compile(spellings[j]);
			DfParsedTime parsed;

			CHECK(strcmp(format(pattern, time), expected) == 0);
			CHECK(df_time_pattern_parse(pattern, df_string(expected), &parsed));
			CHECK(parsed.micros == time.micros);
		}
		df_arena_reset(&arena);
	}
}

static void
test_reading(void)
{
	CHECK(reads("yyyy/MM", "2024/03", "2024-03-01 00:00:00.000000Z"));
	CHECK(reads("d/M/yy", "4/3/70", "2070-03-04 00:00:00.000000Z"));
	CHECK(reads("%d/%m/%y", "4/3/70", "1970-03-04 00:00:00.000000Z"));
	CHECK(reads("yyyy'Q'Q", "2024Q3", "2024-07-01 00:00:00.000000Z"));
	CHECK(reads("h 'o''clock' a", "12 o'clock am",
				"1970-01-01 00:00:00.000000Z"));
	CHECK(reads("s.SSSSSSSSS", "1.999999999", "1970-01-01 00:00:01.999999Z"));
	CHECK(
		reads("H[:mm[:ss]]Z", "5:06-0330", "1970-01-01 05:06:00.000000-03:30"));
	CHECK(reads("H[:mm[:ss]]X", "5Z", "1970-01-01 05:00:00.000000Z"));
}

static void
test_misfits(void)
{
	CHECK(reads("dd/MM/yyyy", "4/3/2024", NULL));
	CHECK(reads("dd/MM/yyyy", "30/02/2024", NULL));
	CHECK(reads("dd/MM/yyyy", "04/03/2024 ", NULL));
	CHECK(reads("%d/%m/%Y", "04/03/24", NULL));
	CHECK(reads("yyyy-DDD", "2023-366", NULL));
	CHECK(reads("yyyy/yyyy-MM", "2023/2024-01", NULL));
	CHECK(reads("EEE yyyy-MM-dd", "Tue 2024-03-04", NULL));
	CHECK(reads("hh a", "13 PM", NULL));
	CHECK(reads("HH", "24", NULL));
}

static void
test_bad_patterns(void)
{
	static const char *const patterns[] = {
		"",		   "YYYY-MM-dd", "dd/mm/yyyy",	  "%y-%M-%d",
		"yyyy-ww", "ddd",		 "yyyy-MM-ddTHH", "'open",
		"[HH",	   "HH]",		 "%Y-%U",		  "%",
		"%-",	   "%\xc3\xa9"};

	for (size_t i = 0; i < DF_LENGTHOF(patterns); i++)
		CHECK(compile(patterns[i]) == NULL && err.status == DF_BAD_OPTION);
}

int
main(void)
{
	RUN(test_against_strftime);
	RUN(test_reading);
	RUN(test_misfits);
	RUN(test_bad_patterns);
	df_arena_free(&arena);
	return finish_tests();
}
