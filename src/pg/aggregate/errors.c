/*-------------------------------------------------------------------------
 *
 * errors.c
 *	  Tell which formulas are safe to compute for rows that a join may drop.
 *
 * The workers raise no errors, but leave such a row to the backend, which does.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/aggregate/aggregate.h"

/* See formula_calls.c for the arguments that a formula's calls can have. */
static bool
function_may_fail(Oid function, void *context)
{
	switch (function)
	{
		case F_NUMERIC_EQ:
		case F_NUMERIC_NE:
		case F_NUMERIC_LT:
		case F_NUMERIC_LE:
		case F_NUMERIC_GT:
		case F_NUMERIC_GE:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_FLOAT4UM:
		case F_FLOAT8UM:
		case F_ABS_FLOAT4:
		case F_ABS_FLOAT8:
		case F_ROUND_FLOAT8:
		case F_TRUNC_FLOAT8:
		case F_FLOOR_FLOAT8:
		case F_CEIL_FLOAT8:
		case F_CEILING_FLOAT8:
		case F_LOWER_TEXT:
		case F_UPPER_TEXT:
		case F_LENGTH_TEXT:
		case F_LENGTH_BPCHAR:
		case F_CHAR_LENGTH_TEXT:
		case F_CHAR_LENGTH_BPCHAR:
		case F_TEXT_BPCHAR:
		case F_LEFT:
		case F_RIGHT:
		case F_BTRIM_TEXT:
		case F_LTRIM_TEXT:
		case F_RTRIM_TEXT:
		case F_STRPOS:
		case F_POSITION_TEXT_TEXT:
		case F_DATE_TIMESTAMP:
			return false;

		/* A formula's length is never negative, nor its field number 0. */
		case F_SUBSTR_TEXT_INT4:
		case F_SUBSTR_TEXT_INT4_INT4:
		case F_SUBSTRING_TEXT_INT4:
		case F_SUBSTRING_TEXT_INT4_INT4:
		case F_SPLIT_PART:
			return false;

		/* A formula's pattern is valid. */
		case F_TEXTREGEXEQ:
		case F_TEXTREGEXNE:
		case F_TEXTICREGEXEQ:
		case F_TEXTICREGEXNE:
			return false;

		/* A formula's unit is valid, and so is the result from 4713 BC on. */
		case F_DATE_TIMESTAMPTZ:
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
			return false;

		/* A leakproof function raises no error that depends on its arguments. */
		default:
			return !get_func_leakproof(function);
	}
}

/*
 * Whether this is numeric arithmetic that cannot overflow.  That takes 131072
 * digits, and a formula has at most 32 operands of 2000 digits.
 */
static bool
is_bounded_arithmetic(Node *node)
{
	const OpExpr *op = (OpExpr *) node;

	if (!IsA(node, OpExpr) ||
		(op->opfuncid != F_NUMERIC_ADD && op->opfuncid != F_NUMERIC_SUB &&
		 op->opfuncid != F_NUMERIC_MUL))
		return false;
	for (int i = 0; i < list_length(op->args); i++)
	{
		Node *operand = list_nth(op->args, i);

		/*
		 * A formula's constants are short.  So are the results of the functions
		 * above, which is why abs(numeric) and the like are not among them.
		 */
		if (!(IsA(operand, Var) && exprTypmod(operand) >= 0) &&
			!IsA(operand, Const) && !IsA(operand, FuncExpr) &&
			!is_bounded_arithmetic(operand))
			return false;
	}
	return true;
}

static bool
may_fail_walker(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, CoerceToDomain) ||
		(!IsA(node, Aggref) && !is_bounded_arithmetic(node) &&
		 check_functions_in_node(node, function_may_fail, NULL)))
		return true;
	return expression_tree_walker(node, may_fail_walker, context);
}

bool
df_may_fail(Node *expression)
{
	return may_fail_walker(expression, NULL);
}
