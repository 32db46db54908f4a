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
		case F_LOWER_TEXT:
		case F_UPPER_TEXT:
		case F_LENGTH_TEXT:
		case F_LEFT:
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
			return false;

		/* A formula's unit is valid, and so is the result from 4713 BC on. */
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
			return false;

		/* An error that depends on the arguments would be a leak. */
		default:
			return !get_func_leakproof(function);
	}
}

/* A numeric overflows at 131072 digits, and one with a precision has 1000. */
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

		/* Formulas have only short constants, and casts from integers. */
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
