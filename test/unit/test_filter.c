/*-------------------------------------------------------------------------
 *
 * test_filter.c
 *	  Compare filters and key sets with plain references.
 *
 *-------------------------------------------------------------------------
 */
#include <math.h>

#include "check.h"

#include "base/arena.h"
#include "base/cpu.h"
#include "base/memory.h"
#include "batch/filter.h"

#define NENTRIES (DF_BATCH_ROWS + 100)
#define MAX_SETS 256

typedef enum Truth
{
	NO,
	MAYBE,
	YES
} Truth;

static const DfTypeId types[] = {DF_TYPE_INT64, DF_TYPE_DECIMAL,
								 DF_TYPE_FLOAT64, DF_TYPE_TEXT};

#define NCOLUMNS ((int) DF_LENGTHOF(types))

static uint64_t seed = 1;
static DfArena arena;
static DfVector vectors[NCOLUMNS];
static DfKeySet *sets[MAX_SETS];
static int nsets;

static uint32_t
below(size_t bound)
{
	return (uint32_t) (next_random(&seed) % bound);
}

#define PICK(array) ((array)[below(DF_LENGTHOF(array))])

static DfScalar
random_text(bool pattern)
{
	static const char *const parts[] = {
		"a", "b", "é", "sixteen bytes ab", "\\%", "\\\\", "_", "%", "%"};
	char *text = df_arena_alloc(&arena, 100);

	text[0] = '\0';
	for (uint32_t n = below(5); n > 0; n--)
		strcat(text, parts[below(pattern ? DF_LENGTHOF(parts) : 7)]);
	return (DfScalar){{.text = text}, (uint32_t) strlen(text), DF_VALUE};
}

static DfScalar
random_value(DfTypeId type)
{
	static const int64_t integers[] = {0,		1,		   -1,		 2,
									   1 << 30, INT64_MIN, INT64_MAX};
	static const int64_t digits[] = {
		0, 1, 10, -10, -15, 100, 999999999999999999};
	static const uint32_t scales[] = {0, 1, 2, DF_MAX_DECIMAL_DIGITS};
	static const double reals[] = {0.0, -0.0, 1.5,		-1.5,	  -2,
								   NAN, -NAN, INFINITY, -INFINITY};

	if (type == DF_TYPE_TEXT)
		return random_text(false);
	if (type == DF_TYPE_DECIMAL)
		return (DfScalar){{.integer = PICK(digits)}, PICK(scales), DF_VALUE};
	if (type == DF_TYPE_FLOAT64)
		return (DfScalar){{.real = PICK(reals)}, 0, DF_VALUE};
	return (DfScalar){{.integer = PICK(integers)}, 0, DF_VALUE};
}

static void
fill_vector(DfVector *vector, DfTypeId type)
{
	static const uint32_t dictionary_sizes[] = {0, 0, 0,  0,  0,  0,
												1, 7, 20, 64, 65, NENTRIES};
	uint32_t *codes = df_arena_alloc(&arena, DF_BATCH_ROWS * sizeof(uint32_t));
	uint32_t nentries = PICK(dictionary_sizes);
	bool clean = below(2);

	CHECK(df_make_dictionary(vector, NENTRIES, &arena));
	vector->codes = nentries > 0 ? codes : NULL;
	vector->nentries = nentries;
	vector->all_values = nentries == 0 && below(4) == 0;
	for (int i = 0; i < NENTRIES; i++)
	{
		DfScalar scalar = random_value(type);

		if (vector->all_values)
			scalar.size = type == DF_TYPE_DECIMAL ? 1 : scalar.size;
		else if (below(8) == 0)
			scalar = (DfScalar){{.integer = 1}, UINT32_MAX, DF_NULL};
		else if (!clean && below(8) == 0)
			scalar = (DfScalar){{.text = "?"}, 1, DF_RAW + below(3)};
		vector->values[i] = scalar.value;
		vector->sizes[i] = scalar.size;
		vector->states[i] = (uint8_t) scalar.state;
	}
	for (int row = 0; nentries > 0 && row < DF_BATCH_ROWS; row++)
		codes[row] = below(nentries);
}

static DfStatus
get_column(DfBatch *batch, int column, const DfSelection *rows,
		   const DfVector **vector, DfError *err)
{
	*vector = &vectors[column];
	return DF_OK;
}

/* Give a leaf some constants, "width" to a key, and a set of them. */
static void
add_keys(DfCondition *leaf, int width)
{
	int count = (int) below(12);
	DfScalar *constants =
		df_arena_alloc(&arena, (size_t) (count * width) * sizeof(DfScalar));
	DfKeySet *set = sets[nsets++] =
		df_keyset_create(width, &types[leaf->column]);
	DfError err;

	for (int i = 0; i < count * width; i++)
		constants[i] = random_value(types[leaf->column + i % width]);
	test_failed |= df_keyset_add(set, constants, count, &err) != DF_OK ||
				   df_keyset_finish(set, &err) != DF_OK;
	leaf->constants = constants;
	leaf->nconstants = count;
	leaf->set = set;
}

static void
make_key_test(DfCondition *leaf)
{
	static _Atomic uint64_t removed;
	DfKeyTest *test = df_arena_alloc(&arena, sizeof(DfKeyTest));
	int width = leaf->column + 1 < NCOLUMNS ? 1 + (int) below(2) : 1;

	add_keys(leaf, width);
	*test = (DfKeyTest){leaf->set,
						width,
						{leaf->column, leaf->column + 1},
						leaf->negated,
						.removed = &removed};
	leaf->keys = test;
}

static const DfCondition *
random_condition(int depth)
{
	DfCondition *node = df_arena_alloc_zero(&arena, sizeof(DfCondition));
	DfScalar *constant = df_arena_alloc(&arena, sizeof(DfScalar));

	node->kind =
		depth > 0 && below(3) > 0 ? below(2) : DF_COND_UNKNOWN + below(5);
	node->column =
		node->kind == DF_COND_LIKE ? NCOLUMNS - 1 : (int) below(NCOLUMNS);
	node->type = types[node->column];
	node->negated = node->kind != DF_COND_COMPARE && below(2);
	node->comparison = 1 + below(6);
	*constant = node->kind == DF_COND_LIKE ? random_text(true) :
											 random_value(node->type);
	node->constants = constant;

	if (node->kind == DF_COND_IN)
		add_keys(node, 1);
	else if (node->kind == DF_COND_UNKNOWN && below(4) > 0)
		make_key_test(node);
	else if (df_condition_is_branch(node))
	{
		node->nchildren = (int) below(4);
		node->children =
			(const DfCondition **) df_arena_alloc(&arena, 4 * sizeof(void *));
		for (int i = 0; i < node->nchildren; i++)
			node->children[i] = random_condition(depth - 1);
	}
	return node;
}

static bool
like(const char *pattern, const char *text)
{
	size_t step = (*text & 0x80) != 0 ? 2 : 1;

	if (*pattern == '%')
		return like(pattern + 1, text) ||
			   (*text != '\0' && like(pattern, text + step));
	if (*pattern == '\0' || *text == '\0')
		return *pattern == *text;
	if (*pattern == '_')
		return like(pattern + 1, text + step);
	pattern += *pattern == '\\';
	return *pattern == *text && like(pattern + 1, text + 1);
}

static DfComparison
compare(DfTypeId type, DfScalar a, DfScalar b)
{
	__int128 left = a.value.integer;
	__int128 right = b.value.integer;

	if (type == DF_TYPE_TEXT)
	{
		left = strcmp(a.value.text, b.value.text);
		right = 0;
	}
	if (type == DF_TYPE_FLOAT64)
	{
		left = isnan(a.value.real) || a.value.real > b.value.real;
		right = isnan(b.value.real) || b.value.real > a.value.real;
	}
	for (uint32_t i = 0; type == DF_TYPE_DECIMAL && i < DF_MAX_DECIMAL_DIGITS;
		 i++)
	{
		left *= i >= a.size ? 10 : 1;
		right *= i >= b.size ? 10 : 1;
	}
	return left < right ? DF_LESS : left > right ? DF_GREATER : DF_EQUAL;
}

static DfScalar
value_at(int column, int row)
{
	return df_vector_scalar(&vectors[column],
							df_vector_entry(&vectors[column], row));
}

static bool
is_listed(const DfCondition *leaf, int width, int row)
{
	for (int key = 0; key < leaf->nconstants; key++)
	{
		bool equal = true;

		for (int i = 0; i < width; i++)
		{
			DfScalar value = value_at(leaf->column + i, row);

			equal &= value.state == DF_VALUE &&
					 compare(types[leaf->column + i], value,
							 leaf->constants[key * width + i]) == DF_EQUAL;
		}
		if (equal)
			return true;
	}
	return false;
}

static Truth
judge_leaf(const DfCondition *leaf, int row)
{
	int width = leaf->keys != NULL ? leaf->keys->ncolumns : 1;
	DfScalar value = value_at(leaf->column, row);
	bool holds;

	if ((leaf->kind == DF_COND_UNKNOWN && leaf->keys == NULL) ||
		value.state >= DF_RAW ||
		value_at(leaf->column + width - 1, row).state >= DF_RAW)
		return MAYBE;

	if (leaf->kind == DF_COND_IS_NULL)
		holds = value.state == DF_NULL;
	else if (value.state == DF_NULL && leaf->keys == NULL)
		return NO;
	else if (leaf->kind == DF_COND_COMPARE)
		holds =
			leaf->comparison & compare(leaf->type, value, leaf->constants[0]);
	else if (leaf->kind == DF_COND_LIKE)
		holds = like(leaf->constants[0].value.text, value.value.text);
	else
		holds = is_listed(leaf, width, row);
	return holds != leaf->negated ? YES : NO;
}

static Truth
judge(const DfCondition *condition, int row)
{
	Truth truth = condition->kind == DF_COND_AND ? YES : NO;

	if (!df_condition_is_branch(condition))
		return judge_leaf(condition, row);
	for (int i = 0; i < condition->nchildren; i++)
	{
		Truth child = judge(condition->children[i], row);

		truth = condition->kind == DF_COND_AND ? DF_MIN(truth, child) :
												 DF_MAX(truth, child);
	}
	return truth;
}

static void
check_batch(DfFilter *filter, const DfCondition *condition)
{
	DfBatch batch = {
		get_column, below(4) ? (int) below(200) : DF_BATCH_ROWS, {0}, false};
	DfSelection given = {0};
	DfSelection rows;
	bool dense = below(2);
	int kept = 0;
	DfError err;

	for (int row = 0; row < batch.nrows; row++)
	{
		given.rows[given.count] = (uint16_t) row;
		given.count += dense || below(3) > 0;
	}
	rows = given;
	CHECK(df_filter_apply(filter, &batch, &rows, &err) == DF_OK);

	for (int i = 0; i < given.count; i++)
	{
		int row = given.rows[i];
		Truth truth = judge(condition, row);
		DfConstant known[NCOLUMNS];

		CHECK(batch.undecided[row] == (truth == MAYBE));
		if (truth == NO)
			continue;
		CHECK(kept < rows.count && rows.rows[kept++] == row);
		for (int column = 0; column < NCOLUMNS; column++)
			known[column] = (DfConstant){column, value_at(column, row)};
		CHECK(
			df_condition_may_hold(condition, known, (int) below(NCOLUMNS + 1)));
	}
	CHECK(kept == rows.count);
}

static void
random_conditions_match_the_reference(void)
{
	for (int round = 0; round < 600 && !test_failed; round++)
	{
		const DfCondition *condition = random_condition((int) below(4));
		DfFilter *filter;
		DfError err;

		df_simd_set_cap((DfSimdLevel) below(3));
		CHECK(df_filter_create(condition, &filter, &err) == DF_OK);
		for (int pass = 0; pass < 3; pass++)
		{
			for (int column = 0; column < NCOLUMNS; column++)
			{
				if (pass == 0 || below(4) == 0)
					fill_vector(&vectors[column], types[column]);
			}
			check_batch(filter, condition);
		}
		df_filter_free(filter);
		while (nsets > 0)
			df_keyset_release(sets[--nsets]);
		df_arena_free(&arena);
	}
	CHECK(df_memory_used() == 0);
}

static DfScalar
nth_key(int n, uint64_t stride)
{
	/* Now and then one far away, so that a bitmap must become a table. */
	uint64_t far = stride == 3 && n == 9000 ? UINT64_C(1) << 50 : 0;

	return (DfScalar){
		{.integer = (int64_t) (((uint64_t) n - 100) * stride + far)},
		0,
		DF_VALUE};
}

static void
check_growing_set(uint64_t stride, size_t limit)
{
	enum
	{
		COUNT = 20000
	};
	DfKeySet *set = df_keyset_create(1, types);
	int wrong = 0;
	DfError err;

	df_keyset_set_limit(set, limit);
	for (int i = 0; i < COUNT; i++)
	{
		DfScalar key = nth_key(i / 2 * 2, stride);

		if (df_keyset_add(set, &key, 1, &err) == DF_TOO_LARGE)
			CHECK(df_keyset_make_lossy(set, &err) == DF_OK &&
				  df_keyset_add(set, &key, 1, &err) == DF_OK);
		CHECK(df_memory_used() <= limit + 8 * DF_KB);
	}
	CHECK(df_keyset_finish(set, &err) == DF_OK);

	for (int i = 0; i < COUNT; i++)
	{
		DfScalar key = nth_key(i, stride);

		CHECK(i % 2 == 1 || df_keyset_contains(set, &key));
		wrong += i % 2 == 1 && df_keyset_contains(set, &key);
	}
	if (df_keyset_is_lossy(set))
		CHECK(limit < DF_MB && stride > 1 && wrong < COUNT / 2 / 20);
	else
		CHECK(wrong == 0 && df_keyset_count(set) == COUNT / 2);
	df_keyset_release(set);
}

static void
sets_grow_and_overflow(void)
{
	static const uint64_t strides[] = {1, 3, 1000, UINT64_C(1) << 40,
									   UINT64_MAX / 20001};

	for (size_t i = 0; i < DF_LENGTHOF(strides); i++)
	{
		check_growing_set(strides[i], 64 * DF_KB);
		check_growing_set(strides[i], 16 * DF_MB);
	}
}

int
main(void)
{
	RUN(random_conditions_match_the_reference);
	RUN(sets_grow_and_overflow);
	return finish_tests();
}
