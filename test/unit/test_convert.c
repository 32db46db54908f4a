/*-------------------------------------------------------------------------
 *
 * test_convert.c
 *	  Tests of the converters from text.
 *
 *-------------------------------------------------------------------------
 */
#include <math.h>
#include <time.h>

#include "check.h"
#include "convert_reference.h"

#include "base/cpu.h"
#include "batch/zone.h"

#define ROUNDS 100000
#define HOUR (3600 * DF_MICROS_PER_SECOND)

static uint64_t seed = 1;

static unsigned
below(unsigned limit)
{
	return (unsigned) (next_random(&seed) % limit);
}

static bool
gives(DfType type, const char *text, int64_t integer)
{
	DfScalar scalar;

	return convert_text(&type, df_string(text), &scalar) &&
		   scalar.value.integer == integer;
}

static bool
is_left(DfType type, const char *text)
{
	DfScalar scalar;

	return !convert_text(&type, df_string(text), &scalar);
}

static DfType
bare(DfTypeId id)
{
	return (DfType){id, .precision = -1};
}

static void
test_booleans(void)
{
	static const char *const words[][2] = {
		{"f", "t"},	  {"N", "Y"},	  {"0", "1"},
		{"no", "ON"}, {"Off", "yes"}, {"FALSE", " true\t"}};
	static const char *const others[] = {"",	  "o",		"2",  "\x10",
										 "truee", "false1", "nn", "T\x01"};

	for (size_t i = 0; i < DF_LENGTHOF(words); i++)
		CHECK(gives(bare(DF_TYPE_BOOL), words[i][0], 0) &&
			  gives(bare(DF_TYPE_BOOL), words[i][1], 1));
	for (size_t i = 0; i < DF_LENGTHOF(others); i++)
		CHECK(is_left(bare(DF_TYPE_BOOL), others[i]));
}

static void
test_integer_limits(void)
{
	CHECK(gives(bare(DF_TYPE_INT16), "-32768", INT16_MIN));
	CHECK(is_left(bare(DF_TYPE_INT16), "32768"));
	CHECK(gives(bare(DF_TYPE_INT32), "2147483647", INT32_MAX));
	CHECK(is_left(bare(DF_TYPE_INT32), "-2147483649"));
	CHECK(gives(bare(DF_TYPE_INT64), "-9223372036854775808", INT64_MIN));
	CHECK(is_left(bare(DF_TYPE_INT64), "9223372036854775808"));
	CHECK(is_left(bare(DF_TYPE_INT64), "18446744073709551617"));
	CHECK(is_left(bare(DF_TYPE_INT64), "-") &&
		  is_left(bare(DF_TYPE_INT64), ""));
}

static void
test_random_text_against_library(void)
{
	static const DfTypeId types[] = {DF_TYPE_INT64, DF_TYPE_DECIMAL,
									 DF_TYPE_FLOAT32, DF_TYPE_FLOAT64};
	static const char alphabet[] =
		"0001234567890123456789012345678999..e-+ /:\xba";
	int nconverted = 0;

	for (int i = 0; i < 4 * ROUNDS; i++)
	{
		char text[32];
		size_t len = below(1 + below(sizeof(text)));
		bool converted;

		for (size_t j = 0; j < len; j++)
			text[j] = alphabet[below(sizeof(alphabet) - 1)];
		CHECK(agrees_with_library(types[i % 4], (DfString){text, len},
								  &converted));
		nconverted += converted;
	}
	CHECK(nconverted > ROUNDS);
}

static double
random_double(void)
{
	return ldexp(1 + ldexp((double) (next_random(&seed) >> 12), -52),
				 (int) below(2040) - 1020);
}

static void
test_printed_doubles_are_converted(void)
{
	for (int i = 0; i < ROUNDS; i++)
	{
		char text[64];
		bool converted;

		snprintf(text, sizeof(text), "%.17g", random_double());
		CHECK(
			agrees_with_library(DF_TYPE_FLOAT64, df_string(text), &converted) &&
			converted);
	}
}

static void
test_numbers_between_two_floats(void)
{
	for (int i = 0; i < ROUNDS; i++)
	{
		double wide = random_double();
		float narrow = ldexpf(1 + ldexpf((float) below(1 << 23), -23),
							  (int) below(280) - 152);
		char text[64];
		bool converted;

		snprintf(text, sizeof(text), "%.*Le", 15 + (int) below(10),
				 ((long double) wide + nextafter(wide, 0)) / 2);
		CHECK(
			agrees_with_library(DF_TYPE_FLOAT64, df_string(text), &converted));
		snprintf(text, sizeof(text), "%.*e", 5 + (int) below(20),
				 ((double) narrow + nextafterf(narrow, 0)) / 2);
		CHECK(
			agrees_with_library(DF_TYPE_FLOAT32, df_string(text), &converted));
	}
}

static void
test_whole_numbers_between_two_doubles(void)
{
	static const char texts[][DF_PADDING + 24] = {"9007199254740993",
												  "-9007199254740995", "-0"};
	bool converted;

	for (size_t i = 0; i < DF_LENGTHOF(texts); i++)
		CHECK(agrees_with_library(DF_TYPE_FLOAT64, df_string(texts[i]),
								  &converted) &&
			  converted);
}

static void
test_constrained_decimals_round_away_from_zero(void)
{
	DfType type = {DF_TYPE_DECIMAL, .precision = 5, .scale = 2};

	CHECK(gives(type, "1.005", 101) && gives(type, "-1.005", -101));
	CHECK(gives(type, "1.00499999999999999999999999", 100));
	CHECK(gives(type, "7", 700) && gives(type, "1e2", 10000) &&
		  gives(type, "5e-3", 1));
	CHECK(gives(type, "999.994", 99999) && is_left(type, "999.995"));
	CHECK(gives(type, "1e-100", 0) && is_left(type, "1e100"));
}

static void
test_calendar_against_library(void)
{
	for (int32_t days = -730119; days < 2921940;
		 days += 1 + (int32_t) below(20))
	{
		time_t seconds =
			(days + DF_DAYS_FROM_1970_TO_2000) * DF_SECONDS_PER_DAY;
		DfDate date = df_date_from_days(days);
		char text[64];
		struct tm tm;

		gmtime_r(&seconds, &tm);
		CHECK(date.year == tm.tm_year + 1900 && date.month == tm.tm_mon + 1 &&
			  date.day == tm.tm_mday);
		snprintf(text, sizeof(text), "%04d-%02d-%02d", date.year, date.month,
				 date.day);
		CHECK(gives(bare(DF_TYPE_DATE), text, days));
	}
}

static void
test_timestamps(void)
{
	static const char *const others[] = {"2023-02-29",
										 "1900-02-29",
										 "0000-01-01",
										 "2000-01-01 24:00:00",
										 "2000-01-01 00:00:60",
										 "2000-01/01",
										 "2000-01-01 00:00:00+16",
										 "2000-01-01 00:00:00+1",
										 "2000-01-01 00:00:00 ,",
										 "2000-01-01x00:00:00",
										 "2000-01-01 00:00.5",
										 "2000-01-01 00:00:00."};
	DfType type = bare(DF_TYPE_TIMESTAMP);

	CHECK(gives(type, "2000/01/02", 24 * HOUR) &&
		  gives(type, "20000102", 24 * HOUR));
	CHECK(gives(type, "2000-01-01T01:00", HOUR));
	CHECK(gives(type, "2000-01-01 00:00:00.25Z", 250000));
	CHECK(gives(type, "2000-01-01 00:00:00.0000016", 2));
	CHECK(gives(type, "2000-01-01T00:00:00 -0130", HOUR * 3 / 2));
	for (size_t i = 0; i < DF_LENGTHOF(others); i++)
		CHECK(is_left(type, others[i]));

	type.precision = 0;
	CHECK(gives(type, "2000-01-01 00:00:00.5", 1000000));
	CHECK(gives(type, "1999-12-31 23:59:59.5", -1000000));
}

static void
test_zone(void)
{
	/* Clocks go from 11:00 to 12:00 on one day, and back on the third. */
	static const DfZonePeriod periods[] = {
		{10 * 3600, 3600}, {58 * 3600, 7200}, {INT64_MAX, 3600}};
	DfZone zone = {DF_LENGTHOF(periods), periods};

	CHECK(df_zone_to_local(&zone, 10 * HOUR - 1) == 11 * HOUR - 1);
	CHECK(df_zone_to_local(&zone, 10 * HOUR) == 12 * HOUR);
	CHECK(df_zone_to_utc(&zone, 12 * HOUR - 1) == 11 * HOUR - 1);
	CHECK(df_zone_to_utc(&zone, 12 * HOUR) == 10 * HOUR);
	CHECK(df_zone_to_utc(&zone, 59 * HOUR - 1) == 57 * HOUR - 1);
	CHECK(df_zone_to_utc(&zone, 59 * HOUR) == 58 * HOUR);
}

static void
test_column_with_decimal_comma(void)
{
	static const char texts[][DF_PADDING * 2] = {
		"2,5", " 2,5", "2.5", "0,12345678901234567890", "9", "9"};
	DfType type = {DF_TYPE_DECIMAL, .precision = -1, .decimal_separator = ','};
	DfValue values[DF_LENGTHOF(texts)];
	uint32_t sizes[DF_LENGTHOF(texts)];
	uint8_t states[] = {DF_RAW, DF_RAW, DF_RAW, DF_RAW, DF_NULL, DF_RAW};
	DfVector vector = {values, sizes, .states = states};
	DfSelection rows;
	DfArena arena = {0};
	DfError err;

	for (size_t i = 0; i < DF_LENGTHOF(texts); i++)
	{
		values[i].text = texts[i];
		sizes[i] = (uint32_t) strlen(texts[i]);
	}
	df_select_all(&rows, 5);
	CHECK(df_convert(&type, &vector, &rows, &arena, &err) == DF_OK);
	CHECK(memcmp(states,
				 (uint8_t[]){DF_VALUE, DF_VALUE, DF_MISFIT, DF_RAW, DF_NULL,
							 DF_RAW},
				 6) == 0);
	CHECK(values[0].integer == 25 && sizes[0] == 1 && values[1].integer == 25);
	CHECK(df_string_equal(df_vector_text(&vector, 3),
						  df_string("0.12345678901234567890")));
	df_arena_free(&arena);
}

static Column
random_column(void)
{
	static const char alphabet[] = "00123456789012345678901234567899..,-e/";
	static char text[COLUMN_ROWS * 20 + DF_PADDING];
	Column column = {0};

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = alphabet[below(sizeof(alphabet) - 1)];
	for (size_t row = 0; row < COLUMN_ROWS; row++)
	{
		if (below(4) == 0)
			text[row * 20] = '-';
		column.values[row].text = text + row * 20;
		column.sizes[row] = below(below(2) ? 10 : 20);
		column.states[row] = below(10) ? DF_RAW : DF_NULL;
	}
	return column;
}

static void
test_vector_code_against_portable_code(void)
{
	static const DfTypeId ids[] = {
		DF_TYPE_INT16,	 DF_TYPE_INT32,	  DF_TYPE_INT64,  DF_TYPE_DECIMAL,
		DF_TYPE_DECIMAL, DF_TYPE_FLOAT32, DF_TYPE_FLOAT64};

	for (int i = 0; i < ROUNDS / 5; i++)
	{
		DfType type = {ids[i % DF_LENGTHOF(ids)],
					   below(3) ? 1 + (int) below(25) : -1,
					   (int) below(below(2) ? 4 : 19),
					   .decimal_separator = below(4) ? 0 : ','};
		Column column = random_column();
		DfSelection rows = {0};

		for (unsigned row = below(3); row < COLUMN_ROWS;
			 row += 1 + (below(100) == 0))
			rows.rows[rows.count++] = (uint16_t) row;
		CHECK(levels_agree(&type, &column, &rows));
	}
}

int
main(void)
{
	RUN(test_booleans);
	RUN(test_integer_limits);
	RUN(test_random_text_against_library);
	RUN(test_printed_doubles_are_converted);
	RUN(test_numbers_between_two_floats);
	RUN(test_whole_numbers_between_two_doubles);
	RUN(test_constrained_decimals_round_away_from_zero);
	RUN(test_calendar_against_library);
	RUN(test_timestamps);
	RUN(test_zone);
	RUN(test_column_with_decimal_comma);
	RUN(test_vector_code_against_portable_code);
	return finish_tests();
}
