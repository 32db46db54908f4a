/*-------------------------------------------------------------------------
 *
 * test_ranges.c
 *	  A condition's ranges hold what it allows, in every spelling.
 *
 *-------------------------------------------------------------------------
 */
#include <inttypes.h>

#include "check.h"
#include "store/layout.h"
#include "store/spelling.h"

static DfArena arena;
static DfError err;
static uint64_t seed = 1;

static int
below(int limit)
{
	return (int) (next_random(&seed) % (uint64_t) limit);
}

static DfScalar
random_value(DfTypeId type)
{
	static const int64_t edges[] = {0, 9, 10, 99, 100, -9, -10, 1000};
	DfScalar scalar = {.state = DF_VALUE};

	if (type == DF_TYPE_TEXT)
	{
		char *text = df_arena_alloc(&arena, 4);

		scalar.value.text = text;
		for (int n = below(4); n > 0; n--)
			text[scalar.size++] = "ab0-./: ~"[below(9)];
	}
	else if (type == DF_TYPE_DATE)
		scalar.value.integer = 365 * below(4) + below(3);
	else if (below(10) == 0)
		scalar.value.integer = below(2) ? INT64_MIN : INT64_MAX;
	else
		scalar.value.integer = edges[below(DF_LENGTHOF(edges))] + below(3) - 1;
	return scalar;
}

static const DfCondition *
random_condition(DfTypeId type, int depth)
{
	DfCondition *condition = df_arena_alloc_zero(&arena, sizeof(DfCondition));
	DfScalar *constants = df_arena_alloc(&arena, 3 * sizeof(DfScalar));

	if (depth > 0 && below(3) > 0)
	{
		condition->kind = below(2) ? DF_COND_AND : DF_COND_OR;
		condition->nchildren = below(4);
		condition->children = df_arena_alloc(&arena, 3 * sizeof(void *));
		for (int i = 0; i < condition->nchildren; i++)
			condition->children[i] = random_condition(type, depth - 1);
		return condition;
	}
	condition->kind = below(3) ? DF_COND_COMPARE : DF_COND_IN;
	condition->type = type;
	condition->comparison = (DfComparison) (1 + below(6));
	condition->nconstants = condition->kind == DF_COND_IN ? below(4) : 1;
	condition->constants = constants;
	for (int i = 0; i < condition->nconstants; i++)
		constants[i] = random_value(type);
	return condition;
}

static DfComparison
compare(DfTypeId type, DfScalar a, DfScalar b)
{
	int order = type == DF_TYPE_TEXT ?
					df_string_compare((DfString){a.value.text, a.size},
									  (DfString){b.value.text, b.size}) :
					(a.value.integer > b.value.integer) -
						(a.value.integer < b.value.integer);

	return order < 0 ? DF_LESS : order > 0 ? DF_GREATER : DF_EQUAL;
}

static bool
holds(const DfCondition *condition, DfScalar value)
{
	DfComparison wanted =
		condition->kind == DF_COND_IN ? DF_EQUAL : condition->comparison;

	for (int i = 0; i < condition->nchildren; i++)
	{
		if (holds(condition->children[i], value) !=
			(condition->kind == DF_COND_AND))
			return condition->kind == DF_COND_OR;
	}
	for (int i = 0; i < condition->nconstants; i++)
	{
		if (compare(condition->type, value, condition->constants[i]) & wanted)
			return true;
	}
	return condition->kind == DF_COND_AND;
}

/* One of the ways in which a folder may spell the value, with its slash. */
static void
spell(DfBuffer *folder, DfTypeId type, DfScalar scalar)
{
	folder->len = 0;
	if (type == DF_TYPE_DATE)
	{
		DfDate date = df_date_from_days(scalar.value.integer);

		df_buffer_printf(folder, below(2) ? "%d-%d-%d" : "%d%02d%02d",
						 date.year, date.month, date.day);
	}
	else if (type == DF_TYPE_INT64)
		df_buffer_printf(folder, "%s%.*" PRId64,
						 scalar.value.integer == 0 && below(2) ? "-" : "",
						 1 + below(4), scalar.value.integer);
	for (uint32_t i = 0; i < scalar.size; i++)
	{
		char c = scalar.value.text[i];
		bool escaped = c == '/' || (!df_is_plain_in_folder(c) && below(2));

		df_buffer_printf(folder, escaped ? "%%%02X" : "%c", c);
	}
	df_buffer_append_char(folder, '/');
}

static void
check_type(DfTypeId type)
{
	static DfBuffer folder;
	int nexcluded = 0;

	for (int round = 0; round < 3000; round++)
	{
		const DfCondition *condition = random_condition(type, 2);
		DfRanges values;
		DfRanges spelt;

		CHECK(df_condition_ranges(condition, 0, df_string(""), &arena, &values,
								  &err) == DF_OK);
		CHECK(df_spelt_ranges(&values, type, false, &arena, &spelt, &err) ==
			  DF_OK);
		for (int i = 0; i < 40; i++)
		{
			DfScalar value = random_value(type);
			char room[DF_ENCODED_INTEGER_SIZE];
			DfString encoded;
			bool is_listed;

			CHECK(df_encode_value(type, value, room, &encoded));
			CHECK(df_ranges_overlap(&values, encoded, encoded) ==
				  holds(condition, value));
			spell(&folder, type, value);
			is_listed = df_ranges_overlap(&spelt, df_buffer_string(&folder),
										  df_buffer_string(&folder));
			CHECK(is_listed || !holds(condition, value));
			nexcluded += !is_listed;
		}
		df_arena_free(&arena);
	}
	CHECK(nexcluded > 20000);
}

static void
integers(void)
{
	check_type(DF_TYPE_INT64);
}

static void
dates(void)
{
	check_type(DF_TYPE_DATE);
}

static void
texts(void)
{
	check_type(DF_TYPE_TEXT);
}

static void
like_and_prefixes(void)
{
	static const char pattern[] = "a\\%/b_c%";
	DfScalar constant = {{.text = pattern}, sizeof(pattern) - 1, DF_VALUE};
	DfCondition like = {.kind = DF_COND_LIKE,
						.type = DF_TYPE_TEXT,
						.nconstants = 1,
						.constants = &constant};
	DfRanges ranges;

	CHECK(df_condition_ranges(&like, 0, df_string(""), &arena, &ranges, &err) ==
		  DF_OK);
	CHECK(ranges.count == 1 && !ranges.has_null);
	CHECK(df_string_equal(ranges.ranges[0].low, df_string("a%/b")));
	CHECK(df_string_equal(ranges.ranges[0].high, df_string("a%/c")));
	CHECK(df_ranges_under(&ranges, df_string("a%/")).count == 1);
	CHECK(df_ranges_under(&ranges, df_string("a%/bx/")).count == 1);
	CHECK(df_ranges_under(&ranges, df_string("a%/a")).count == 0);
	CHECK(df_ranges_under(&ranges, df_string("a%/c")).count == 0);

	CHECK(df_condition_ranges(&like, 0, df_string("a%/b-"), &arena, &ranges,
							  &err) == DF_OK);
	CHECK(df_string_equal(ranges.ranges[0].low, df_string("a%/b-c")));

	CHECK(df_condition_ranges(&like, 1, df_string(""), &arena, &ranges, &err) ==
		  DF_OK);
	CHECK(df_ranges_are_unbounded(&ranges) && ranges.has_null);
	df_arena_free(&arena);
}

int
main(void)
{
	RUN(integers);
	RUN(dates);
	RUN(texts);
	RUN(like_and_prefixes);
	return finish_tests();
}
