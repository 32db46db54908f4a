/*-------------------------------------------------------------------------
 *
 * condition_build.c
 *	  Evaluate a condition's operands, and give it the core's form.
 *
 * An operand that the core cannot represent, such as a numeric of thirty
 *digits, leaves its test to the backend.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "lib/stringinfo.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "batch/keyset.h"
#include "pg/bridge.h"
#include "pg/fdw/condition_plan.h"
#include "pg/types/types.h"

#define ANY_OUTCOME (DF_LESS | DF_EQUAL | DF_GREATER)

static const DfCondition always = {.kind = DF_COND_AND};
static const DfCondition never = {.kind = DF_COND_OR};
static const DfCondition unknown = {.kind = DF_COND_UNKNOWN};

/* How an operand stands to the nearest value of the column's type below it. */
typedef enum Fit
{
	FIT_NONE, /* the core cannot tell */
	FIT_EXACT,
	FIT_ABOVE
} Fit;

static bool
is_time_type(DfTypeId type)
{
	return type == DF_TYPE_DATE || type == DF_TYPE_TIMESTAMP ||
		   type == DF_TYPE_TIMESTAMPTZ;
}

/* Dates and timestamps of different types compare in the session's zone. */
static Fit
convert_time(DfTypeId from, DfTypeId to, int64 *time)
{
	long offset = 0;
	int64 days;

	if (from == DF_TYPE_DATE &&
		(*time < -PG_INT32_MAX / 1000 || *time > PG_INT32_MAX / 1000))
		return FIT_NONE;
	if (from == DF_TYPE_DATE)
		*time *= USECS_PER_DAY;
	if (TIMESTAMP_NOT_FINITE(*time))
		return FIT_NONE;

	if (to == DF_TYPE_TIMESTAMPTZ)
	{
		int overflow;

		*time = timestamp2timestamptz_opt_overflow(*time, &overflow);
		return overflow == 0 ? FIT_EXACT : FIT_NONE;
	}

	/* Where clocks are turned back, local times do not sort as instants do. */
	if (from == DF_TYPE_TIMESTAMPTZ &&
		!pg_get_timezone_offset(session_timezone, &offset))
		return FIT_NONE;
	*time += offset * USECS_PER_SEC;
	if (to == DF_TYPE_TIMESTAMP)
		return FIT_EXACT;

	days = *time / USECS_PER_DAY - (*time % USECS_PER_DAY < 0);
	offset = (long) (*time - days * USECS_PER_DAY);
	*time = days;
	return offset == 0 ? FIT_EXACT : FIT_ABOVE;
}

static Fit
fit_operand(DfTypeId column_type, Datum datum, Oid typid, DfScalar *scalar)
{
	DfTypeId type;

	typid = getBaseType(typid);
	type = df_core_type(typid, -1).id;
	*scalar = df_scalar_from_datum(datum, typid, type);
	if (scalar->state != DF_VALUE)
		return FIT_NONE;
	if (is_time_type(type) && type != column_type)
		return convert_time(type, column_type, &scalar->value.integer);
	return FIT_EXACT;
}

static DfCondition *
new_leaf(const DfConditionPlan *test, DfConditionKind kind, bool negated,
		 const DfScalar *constant)
{
	DfCondition *leaf = palloc0(sizeof(DfCondition));

	leaf->kind = kind;
	leaf->column = test->column;
	leaf->type = test->type;
	leaf->negated = negated;
	if (constant != NULL)
	{
		leaf->nconstants = 1;
		leaf->constants =
			memcpy(palloc(sizeof(DfScalar)), constant, sizeof(DfScalar));
	}
	return leaf;
}

const DfCondition *
df_join_conditions(DfConditionKind kind, List *children)
{
	DfCondition *branch = palloc0(sizeof(DfCondition));
	ListCell *cell;

	branch->kind = kind;
	branch->children = palloc(list_length(children) * sizeof(DfCondition *));
	foreach (cell, children)
		branch->children[branch->nchildren++] = lfirst(cell);
	return branch;
}

static const DfCondition *
build_comparison(const DfConditionPlan *test, DfComparison comparison,
				 Datum operand)
{
	DfScalar constant;
	DfCondition *leaf;
	Fit fit = fit_operand(test->type, operand, exprType((Node *) test->operand),
						  &constant);

	if (fit == FIT_NONE)
		return &unknown;

	/* A value equal to the constant is less than the operand. */
	if (fit == FIT_ABOVE)
		comparison =
			(comparison & DF_NOT_EQUAL) | (comparison & DF_LESS ? DF_EQUAL : 0);
	if (comparison == 0)
		return &never;
	if (comparison == ANY_OUTCOME)
		return new_leaf(test, DF_COND_IS_NULL, true, NULL);

	leaf = new_leaf(test, DF_COND_COMPARE, false, &constant);
	leaf->comparison = comparison;
	return leaf;
}

static const DfCondition *
build_distinct(const DfConditionPlan *test, NullableDatum operand)
{
	if (operand.isnull)
		return new_leaf(test, DF_COND_IS_NULL, !test->negated, NULL);
	if (test->negated)
		return build_comparison(test, DF_EQUAL, operand.value);
	return df_join_conditions(
		DF_COND_OR,
		list_make2((void *) build_comparison(test, DF_NOT_EQUAL, operand.value),
				   new_leaf(test, DF_COND_IS_NULL, false, NULL)));
}

static void
free_set(void *leaf)
{
	df_keyset_free((DfKeySet *) ((DfCondition *) leaf)->set);
}

static void
index_constants(DfCondition *leaf)
{
	DfKeySet *set;
	DfError err;

	df_on_reset(free_set, leaf);
	leaf->set = set = df_check_allocated(df_keyset_create(1, &leaf->type));
	df_check(df_keyset_add(set, leaf->constants, leaf->nconstants, &err), &err);
	df_check(df_keyset_finish(set, &err), &err);
}

static const DfCondition *
build_in(const DfConditionPlan *test, Datum operand)
{
	ArrayType *array = DatumGetArrayTypeP(operand);
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	DfScalar *constants =
		MemoryContextAllocHuge(CurrentMemoryContext, count * sizeof(DfScalar));
	DfCondition *leaf = new_leaf(test, DF_COND_IN, test->negated, NULL);
	ArrayIterator elements;
	NullableDatum element;

	if (count == 0)
		return test->negated ? &always : &never;
	if (test->negated && array_contains_nulls(array))
		return &never;

	elements = array_create_iterator(array, 0, NULL);
	while (array_iterate(elements, &element.value, &element.isnull))
	{
		Fit fit;

		if (element.isnull)
			continue;
		fit = fit_operand(test->type, element.value, ARR_ELEMTYPE(array),
						  &constants[leaf->nconstants]);
		if (fit == FIT_NONE)
			return &unknown;
		leaf->nconstants += fit == FIT_EXACT;
	}
	leaf->constants = constants;
	index_constants(leaf);
	return leaf;
}

static const DfCondition *
build_like(const DfConditionPlan *test, Datum operand)
{
	StringInfoData pattern;
	bool escaped = false;
	DfScalar constant;

	initStringInfo(&pattern);
	for (const char *c = TextDatumGetCString(operand); *c != '\0'; c++)
	{
		if (test->kind == DF_TEST_LIKE)
			escaped = !escaped && *c == '\\';
		else if (strchr("%_\\", *c) != NULL)
			appendStringInfoChar(&pattern, '\\');
		appendStringInfoChar(&pattern, *c);
	}
	if (test->kind == DF_TEST_PREFIX)
		appendStringInfoChar(&pattern, '%');

	/* PostgreSQL raises an error for such a pattern, but only on some rows. */
	if (escaped)
		return &unknown;

	enlargeStringInfo(&pattern, DF_PADDING);
	constant = (DfScalar){{.text = pattern.data}, pattern.len, DF_VALUE};
	return new_leaf(test, DF_COND_LIKE, test->negated, &constant);
}

static const DfCondition *
build_with_operand(const DfConditionPlan *test, ExprContext *econtext)
{
	NullableDatum operand;

	operand.value = ExecEvalExprSwitchContext(test->operand_state, econtext,
											  &operand.isnull);
	if (test->kind == DF_TEST_DISTINCT)
		return build_distinct(test, operand);
	if (operand.isnull)
		return &never;

	switch (test->kind)
	{
		case DF_TEST_CONSTANT:
			return DatumGetBool(operand.value) != test->negated ? &always :
																  &never;
		case DF_TEST_COMPARE:
			return build_comparison(
				test, test->comparison ^ (test->negated ? ANY_OUTCOME : 0),
				operand.value);
		case DF_TEST_IN:
			return build_in(test, operand.value);
		default:
			return build_like(test, operand.value);
	}
}

static const DfCondition *
build_branch(const DfConditionPlan *test, ExprContext *econtext)
{
	bool is_and = test->kind == DF_TEST_AND;
	List *children = NIL;
	ListCell *cell;

	foreach (cell, test->children)
	{
		const DfCondition *child = df_build_condition(lfirst(cell), econtext);

		/* The operands that follow may be safe only if this does not decide. */
		if (child == (is_and ? &never : &always))
			return child;
		children = lappend(children, (void *) child);
	}
	return df_join_conditions(is_and ? DF_COND_AND : DF_COND_OR, children);
}

const DfCondition *
df_build_condition(DfConditionPlan *plan, ExprContext *econtext)
{
	switch (plan->kind)
	{
		case DF_TEST_AND:
		case DF_TEST_OR:
			return build_branch(plan, econtext);
		case DF_TEST_UNKNOWN:
			return &unknown;
		case DF_TEST_NULL:
			return new_leaf(plan, DF_COND_IS_NULL, plan->negated, NULL);
		default:
			return build_with_operand(plan, econtext);
	}
}
