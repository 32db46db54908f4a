/*-------------------------------------------------------------------------
 *
 * formulas.c
 *	  Translate SQL expressions into the core's formulas.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "batch/order.h"
#include "pg/fdw/formulas.h"
#include "pg/types/types.h"

/* Each operation costs every thread a vector, and a frame of its stack. */
#define MAX_FORMULA_NODES 64

typedef struct Translation
{
	const DfTable *table;
	int nnodes;
} Translation;

static DfFormula *translate_node(Translation *translation, Expr *expression);

static DfFormula *
new_formula(DfOperation operation, const void *expression)
{
	DfFormula *formula = palloc0(sizeof(DfFormula));

	formula->operation = operation;
	formula->type = df_core_type(exprType(expression), -1);
	return formula;
}

/* Integers of all widths are one kind of number, and so are floats. */
static DfTypeId
kind_of(DfTypeId type)
{
	if (type == DF_TYPE_INT16 || type == DF_TYPE_INT32)
		return DF_TYPE_INT64;
	return df_type_is_float(type) ? DF_TYPE_FLOAT64 : type;
}

/* The scale that all of a decimal's values have, or -1. */
static int
fixed_scale(const DfFormula *formula)
{
	return formula->type.precision >= 0 ? formula->type.scale : -1;
}

/* Sums of decimals are cheaper when their scale is known. */
static void
set_scale(DfFormula *formula, int scale)
{
	if (formula->type.id != DF_TYPE_DECIMAL || scale > DF_MAX_DECIMAL_DIGITS)
		return;
	formula->type.precision = DF_MAX_DECIMAL_DIGITS;
	formula->type.scale = scale;
}

static DfFormula *
translate_column(const DfTable *table, const Var *var)
{
	int column = var->varattno - 1;
	DfFormula *formula = new_formula(DF_OP_COLUMN, var);

	if (table->metadata[column] == DF_METADATA_ROW_NUMBER)
		return NULL;
	formula->column = column;
	formula->type = table->spec.columns[column].type;
	return formula->type.id <= DF_TYPE_TEXT ? formula : NULL;
}

static DfFormula *
translate_constant(const Const *constant)
{
	DfFormula *formula = new_formula(DF_OP_CONSTANT, constant);

	if (constant->constisnull || formula->type.id >= DF_TYPE_TEXT)
		return NULL;
	formula->constant = df_scalar_from_datum(
		constant->constvalue, constant->consttype, formula->type.id);
	if (formula->constant.state != DF_VALUE)
		return NULL;
	set_scale(formula, (int) formula->constant.size);
	return formula;
}

static bool
has_operation(DfTypeId type, DfOperation operation)
{
	if (type == DF_TYPE_DECIMAL)
		return operation <= DF_OP_MULTIPLY;
	if (type == DF_TYPE_FLOAT64)
		return operation <= DF_OP_DIVIDE;
	return kind_of(type) == DF_TYPE_INT64;
}

static DfFormula *
translate_operator(Translation *translation, const OpExpr *op)
{
	static const char symbols[] = "+-*/%"; /* in the order of DfOperation */
	const char *name = get_opname(op->opno);
	const char *symbol = name[1] == '\0' ? strchr(symbols, name[0]) : NULL;
	DfFormula *formula;
	int left_scale;
	int right_scale;

	if (symbol == NULL || list_length(op->args) != 2 ||
		op->opno >= FirstGenbkiObjectId)
		return NULL;
	formula = new_formula(DF_OP_ADD + (symbol - symbols), op);
	formula->left = translate_node(translation, linitial(op->args));
	formula->right = translate_node(translation, lsecond(op->args));
	if (formula->left == NULL || formula->right == NULL ||
		!has_operation(formula->type.id, formula->operation) ||
		kind_of(formula->left->type.id) != kind_of(formula->type.id) ||
		kind_of(formula->right->type.id) != kind_of(formula->type.id))
		return NULL;

	left_scale = fixed_scale(formula->left);
	right_scale = fixed_scale(formula->right);
	if (left_scale >= 0 && right_scale >= 0)
		set_scale(formula, formula->operation == DF_OP_MULTIPLY ?
							   left_scale + right_scale :
							   Max(left_scale, right_scale));
	return formula;
}

/* DF_OP_COLUMN for a function that the core lacks. */
static DfOperation
operation_of(Oid function)
{
	switch (function)
	{
		case F_INT2_INT4:
		case F_INT4_INT2:
		case F_INT4_INT8:
		case F_INT4_NUMERIC:
		case F_INT8_INT2:
		case F_INT8_INT4:
		case F_INT8_NUMERIC:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_FLOAT8_INT2:
		case F_FLOAT8_INT4:
		case F_FLOAT8_INT8:
		case F_FLOAT8_NUMERIC:
		case F_FLOAT8_FLOAT4:
			return DF_OP_CAST_NUMBER;
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
		case F_TIMESTAMP_DATE:
		case F_TIMESTAMP_TIMESTAMPTZ:
		case F_TIMESTAMPTZ_DATE:
		case F_TIMESTAMPTZ_TIMESTAMP:
			return DF_OP_CAST_TIME;
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
			return DF_OP_TRUNCATE_TIME;
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
			return DF_OP_EXTRACT_TIME;
		default:
			return DF_OP_COLUMN;
	}
}

static bool
translate_unit(const Expr *argument, DfFormula *formula)
{
	static const char *const names[] = {
		[DF_PART_YEAR] = "year",   [DF_PART_QUARTER] = "quarter",
		[DF_PART_MONTH] = "month", [DF_PART_WEEK] = "week",
		[DF_PART_DAY] = "day",	   [DF_PART_DAY_OF_WEEK] = "dow",
		[DF_PART_HOUR] = "hour",   [DF_PART_MINUTE] = "minute"};
	const Const *constant = (const Const *) argument;
	DfTimePart barred = formula->operation == DF_OP_EXTRACT_TIME ?
							DF_PART_WEEK :
							DF_PART_DAY_OF_WEEK;
	DfTimePart last = formula->left->type.id == DF_TYPE_DATE ?
						  DF_PART_DAY_OF_WEEK :
						  DF_PART_MINUTE;
	const char *name;

	if (!IsA(argument, Const) || constant->constisnull)
		return false;
	name = TextDatumGetCString(constant->constvalue);
	for (formula->unit = 0; formula->unit <= last; formula->unit++)
	{
		if (pg_strcasecmp(name, names[formula->unit]) == 0)
			return formula->unit != barred;
	}
	return false;
}

static DfFormula *
translate_call(Translation *translation, const FuncExpr *call)
{
	DfFormula *formula = new_formula(operation_of(call->funcid), call);

	if (formula->operation == DF_OP_COLUMN ||
		(formula->left = translate_node(translation, llast(call->args))) ==
			NULL ||
		(list_length(call->args) > 1 &&
		 !translate_unit(linitial(call->args), formula)))
		return NULL;

	set_scale(formula, 0);
	if (formula->type.id == DF_TYPE_TIMESTAMPTZ ||
		formula->left->type.id == DF_TYPE_TIMESTAMPTZ)
		formula->type.zone = df_core_zone(session_timezone);
	return formula;
}

static DfFormula *
translate_node(Translation *translation, Expr *expression)
{
	const Var *var = df_bare_column(expression);

	if (++translation->nnodes > MAX_FORMULA_NODES)
		return NULL;
	if (var != NULL)
		return translate_column(translation->table, var);

	switch (nodeTag(expression))
	{
		case T_Const:
			return translate_constant((Const *) expression);
		case T_OpExpr:
			return translate_operator(translation, (OpExpr *) expression);
		case T_FuncExpr:
			return translate_call(translation, (FuncExpr *) expression);
		default:
			return NULL;
	}
}

const DfFormula *
df_make_formula(const DfTable *table, Expr *expression)
{
	return translate_node(&(Translation){table, 0}, expression);
}
