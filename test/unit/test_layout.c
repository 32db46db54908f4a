/*-------------------------------------------------------------------------
 *
 * test_layout.c
 *	  Locations, partition_by, and what they make of paths.
 *
 *-------------------------------------------------------------------------
 */
#include "check.h"
#include "store/layout.h"

static DfArena arena;
static DfError err;
static DfPathMatch match;

static const DfLayout *
parse(const char *path, const char *partition_by)
{
	const DfLayout *layout = NULL;

	df_layout_parse(path, partition_by, &arena, &layout, &err);
	return layout;
}

static DfPathFit
fit(const DfLayout *layout, const char *path)
{
	df_layout_match(layout, df_string(path), &match);
	return match.fit;
}

static bool
is(DfString string, const char *expected)
{
	return string.data != NULL && df_string_equal(string, df_string(expected));
}

static void
location_without_slash(void)
{
	const DfLayout *layout = parse("a/sales", NULL);

	CHECK(is(df_layout_top_folder(layout), "a/"));
	CHECK(fit(layout, "a/") == DF_PATH_ABOVE);
	CHECK(is(match.stem, "sales") && match.level == DF_LEVEL_EXACT);
	CHECK(fit(layout, "a/sales") == DF_PATH_INSIDE);
	CHECK(fit(layout, "a/sales/") == DF_PATH_INSIDE);
	CHECK(fit(layout, "a/sales/x/y.csv") == DF_PATH_INSIDE);
	CHECK(fit(layout, "a/sales_old/") == DF_PATH_OUTSIDE);
	CHECK(fit(layout, "a/sales.csv") == DF_PATH_OUTSIDE);
	CHECK(is(df_layout_below_root(layout, df_string("a/sales")), "sales"));
	CHECK(is(df_layout_below_root(layout, df_string("a/sales/x/y")), "x/y"));
}

static void
hidden_names(void)
{
	const DfLayout *layout = parse("_raw/", NULL);

	CHECK(fit(layout, "_raw/a.csv") == DF_PATH_INSIDE);
	CHECK(fit(layout, "_raw/_src=web/a.csv") == DF_PATH_INSIDE);
	CHECK(fit(layout, "_raw/_a=b") == DF_PATH_HIDDEN);
	CHECK(fit(layout, "_raw/x/.a.crc") == DF_PATH_HIDDEN);
	CHECK(fit(layout, "_raw/_temporary/0/a.csv") == DF_PATH_HIDDEN);
	CHECK(match.len == strlen("_raw/_temporary/"));

	layout = parse("{region}/_raw/", NULL);
	CHECK(fit(layout, "eu/_raw/a.csv") == DF_PATH_INSIDE);
	CHECK(fit(layout, "_tmp/_raw/a.csv") == DF_PATH_HIDDEN);
	CHECK(fit(layout, DF_NULL_FOLDER "/_raw/a.csv") == DF_PATH_INSIDE);
}

static void
named_folders(void)
{
	const DfLayout *layout = parse("t", "year, month");

	CHECK(df_layout_ncolumns(layout) == 2);
	CHECK(strcmp(df_layout_column(layout, 1), "month") == 0);
	CHECK(fit(layout, "t") == DF_PATH_OUTSIDE);
	CHECK(fit(layout, "t/YEAR=2024/") == DF_PATH_ABOVE);
	CHECK(match.level == DF_LEVEL_NAMED && match.column == 1);
	CHECK(is(match.values[0].text, "2024") && !match.values[1].text.data);
	CHECK(fit(layout, "t/year=2024/month=a=b/x/y") == DF_PATH_INSIDE);
	CHECK(is(match.values[1].text, "a=b"));
	CHECK(fit(layout, "t/month=1/year=2024/a") == DF_PATH_MISFIT);
	CHECK(match.column == 0 && match.len == strlen("t/month=1/"));
	CHECK(fit(layout, "t/year=2024/month=1") == DF_PATH_MISFIT);
}

static void
value_in_the_location(void)
{
	const DfLayout *layout = parse("t/year=2024", "month,year");

	CHECK(strcmp(df_layout_column(layout, 0), "year") == 0);
	CHECK(fit(layout, "t/year=2024/month=3/a") == DF_PATH_INSIDE);
	CHECK(is(match.values[0].text, "2024") && is(match.values[1].text, "3"));
	CHECK(fit(layout, "t/year=20245/month=3/a") == DF_PATH_OUTSIDE);
}

static void
placeholders(void)
{
	const DfLayout *layout = parse("logs/{region}/v1/{d:yyyy/MM/dd}/", "d,h");

	CHECK(strcmp(df_layout_root(layout), "logs/") == 0);
	CHECK(df_layout_ncolumns(layout) == 3);
	CHECK(fit(layout, "logs/eu/") == DF_PATH_ABOVE);
	CHECK(is(match.stem, "v1/") && match.level == DF_LEVEL_YEAR);
	CHECK(fit(layout, "logs/eu/v2/") == DF_PATH_OUTSIDE);
	CHECK(fit(layout, "logs/eu/v1/2000/02/") == DF_PATH_ABOVE);
	CHECK(match.values[1].period == DF_UNIT_MONTH);
	CHECK(match.values[1].period_start == 31 * DF_MICROS_PER_DAY);
	CHECK(fit(layout, "logs/eu/v1/2000/13/") == DF_PATH_MISFIT);
	CHECK(fit(layout, "logs/eu/v1/2000/02/30/") == DF_PATH_MISFIT);
	CHECK(fit(layout, "logs/eu/v1/2000/01/03/h=7/a") == DF_PATH_INSIDE);
	CHECK(match.values[1].time.micros == 2 * DF_MICROS_PER_DAY);

	layout = parse("x_{d:yyyy-MM-dd}-{shop}.csv", NULL);
	CHECK(fit(layout, "x_2000-01-01-a-b.csv.csv") == DF_PATH_INSIDE);
	CHECK(is(match.values[1].text, "a-b.csv"));
	CHECK(fit(layout, "x_2000-01-01-a.json") == DF_PATH_OUTSIDE);

	layout = parse("{d:dd/MM/yyyy}/", NULL);
	CHECK(fit(layout, "05/01/") == DF_PATH_ABOVE);
	CHECK(match.values[0].period == DF_UNIT_NONE);
}

static void
bad_layouts(void)
{
	static const char *const paths[] = {
		"{", "{}", "{a:}", "{a}{b}", "{a{b}}", "{a}/{A}", "{a}/../", "{a:'y}"};
	char many[200] = "a";

	for (size_t i = 0; i < DF_LENGTHOF(paths); i++)
		CHECK(parse(paths[i], NULL) == NULL && err.status == DF_BAD_OPTION);
	CHECK(parse("t/", "a,,b") == NULL && parse("t/", "a,a") == NULL);
	for (int i = 0; i < DF_MAX_PARTITION_COLUMNS; i++)
		snprintf(many + strlen(many), 16, ",c%d", i);
	CHECK(parse("t/", many) == NULL && err.status == DF_TOO_LARGE);
}

static bool
unescapes(const char *text, const char *expected)
{
	char plain[32];

	return is((DfString){plain, df_unescape_folder(df_string(text), plain)},
			  expected);
}

static void
escapes(void)
{
	CHECK(unescapes("km%2Fh%2f", "km/h/"));
	CHECK(unescapes("5%25", "5%") && unescapes("%2525", "%25"));
	CHECK(unescapes("a+b%", "a+b%") && unescapes("%zz%2", "%zz%2"));
	CHECK(unescapes("K%C3%B6ln", "Köln"));
	CHECK(unescapes("%41", "%41"));
}

int
main(void)
{
	RUN(location_without_slash);
	RUN(hidden_names);
	RUN(named_folders);
	RUN(value_in_the_location);
	RUN(placeholders);
	RUN(bad_layouts);
	RUN(escapes);
	df_arena_free(&arena);
	return finish_tests();
}
