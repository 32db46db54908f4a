/*-------------------------------------------------------------------------
 *
 * formula_operators.c
 *	  Translate arithmetic and comparisons into formulas.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/fdw/operands.h"
#include "pg/fdw/translation.h"

/*
 * PostgreSQL adds an interval's days first, and fails if that leaves its range.
 * Undoing no more than this from a result that the core accepts stays within it.
 */
#define MAX_TIME_AFTER_DAYS (INT64CONST(1000000) * USECS_PER_DAY)

/* Integers of all widths are one kind of number, and so are floats. */
static DfTypeId
kind_of(DfTypeId type)
{
	if (df_type_is_integer(type))
		return DF_TYPE_INT64;
	return df_type_is_float(type) ? DF_TYPE_FLOAT64 : type;
}

bool
df_interval_micros(const Interval *interval, int64 *micros)
{
	return interval->month == 0 &&
		   !pg_mul_s64_overflow(interval->day, USECS_PER_DAY, micros) &&
		   !pg_add_s64_overflow(*micros, interval->time, micros);
}

/* In a time zone, days have no one length. */
static DfFormula *
translate_duration(const Const *constant, bool has_zone)
{
	const Interval *interval = DatumGetIntervalP(constant->constvalue);
	DfFormula *formula = df_new_formula(DF_OP_CONSTANT, constant);
	int64 micros;

	if (constant->constisnull || !df_interval_micros(interval, &micros) ||
		(interval->day != 0 &&
		 (has_zone || interval->time < -MAX_TIME_AFTER_DAYS ||
		  interval->time > MAX_TIME_AFTER_DAYS)))
		return NULL;
	formula->type.id = DF_TYPE_INT64;
	formula->constant.value.integer = micros;
	return formula;
}

/* The core has no intervals, so one becomes a number of microseconds. */
static DfFormula *
translate_operand(DfTranslation *translation, const OpExpr *op, Expr *operand)
{
	bool has_zone = op->opresulttype == TIMESTAMPTZOID;

	if (exprType((Node *) operand) != INTERVALOID)
		return df_translate_node(translation, operand);
	if (IsA(operand, Const))
		return translate_duration((Const *) operand, has_zone);
	return has_zone ? NULL : df_translate_difference(translation, operand);
}

static DfFormula *
translate_operands(DfTranslation *translation, const OpExpr *op,
				   DfOperation operation)
{
	DfFormula *formula = df_new_formula(operation, op);

	formula->left = translate_operand(translation, op, linitial(op->args));
	formula->right = translate_operand(translation, op, lsecond(op->args));
	return formula->left != NULL && formula->right != NULL ? formula : NULL;
}

DfFormula *
df_translate_difference(DfTranslation *translation, Expr *expression)
{
	Oid function = IsA(expression, OpExpr) ?
					   get_opcode(((OpExpr *) expression)->opno) :
					   InvalidOid;
	DfFormula *formula;

	if (function != F_TIMESTAMP_MI && function != F_TIMESTAMPTZ_MI)
		return NULL;
	formula =
		translate_operands(translation, (OpExpr *) expression, DF_OP_SUBTRACT);
	if (formula != NULL)
		formula->type.id = DF_TYPE_INT64;
	return formula;
}

DfFormula *
df_translate_quotient(DfTranslation *translation, Expr *expression,
					  DfOperation operation)
{
	if (!IsA(expression, OpExpr) ||
		get_opcode(((OpExpr *) expression)->opno) != F_NUMERIC_DIV)
		return NULL;
	return translate_operands(translation, (OpExpr *) expression, operation);
}

static DfFormula *
translate_comparison(DfTranslation *translation, const OpExpr *op)
{
	DfFormula *formula = translate_operands(translation, op, DF_OP_COMPARE);

	if (formula == NULL ||
		kind_of(formula->left->type.id) != kind_of(formula->right->type.id) ||
		formula->left->type.text_form != formula->right->type.text_form)
		return NULL;
	formula->comparison = df_match_comparison(op->opno, op->inputcollid, 0);
	return formula->comparison != 0 ? formula : NULL;
}

static bool
is_time_arithmetic(Oid function)
{
	return function == F_DATE_PLI || function == F_DATE_MII ||
		   function == F_DATE_MI || function == F_TIMESTAMP_PL_INTERVAL ||
		   function == F_TIMESTAMP_MI_INTERVAL ||
		   function == F_TIMESTAMPTZ_PL_INTERVAL ||
		   function == F_TIMESTAMPTZ_MI_INTERVAL;
}

static bool
is_number_arithmetic(const DfFormula *formula)
{
	DfTypeId type = formula->type.id;

	if (kind_of(formula->left->type.id) != kind_of(type) ||
		kind_of(formula->right->type.id) != kind_of(type))
		return false;
	if (type == DF_TYPE_DECIMAL)
		return formula->operation <= DF_OP_MULTIPLY;
	if (type == DF_TYPE_FLOAT64)
		return formula->operation <= DF_OP_DIVIDE;
	return kind_of(type) == DF_TYPE_INT64;
}

static DfFormula *
translate_arithmetic(DfTranslation *translation, const OpExpr *op)
{
	static const char symbols[] = "+-*/%&|"; /* in the order of DfOperation */
	const char *name = get_opname(op->opno);
	const char *symbol = name[1] == '\0' ? strchr(symbols, name[0]) : NULL;
	DfFormula *formula;
	int left_scale;
	int right_scale;

	if (symbol == NULL)
		return NULL;
	formula =
		translate_operands(translation, op, DF_OP_ADD + (symbol - symbols));
	if (formula == NULL || !(is_number_arithmetic(formula) ||
							 is_time_arithmetic(get_opcode(op->opno))))
		return NULL;

	left_scale = df_fixed_scale(formula->left);
	right_scale = df_fixed_scale(formula->right);
	if (left_scale >= 0 && right_scale >= 0)
		df_set_scale(formula, formula->operation == DF_OP_MULTIPLY ?
								  left_scale + right_scale :
								  Max(left_scale, right_scale));
	return formula;
}

DfFormula *
df_translate_operator(DfTranslation *translation, const OpExpr *op)
{
	DfFormula *formula;

	if (op->opno >= FirstGenbkiObjectId)
		return NULL;
	formula = df_translate_call(
		translation,
		makeFuncExpr(get_opcode(op->opno), op->opresulttype, op->args,
					 op->opcollid, op->inputcollid, COERCE_EXPLICIT_CALL));
	if (formula != NULL || list_length(op->args) == 1)
		return formula;
	return op->opresulttype == BOOLOID ? translate_comparison(translation, op) :
										 translate_arithmetic(translation, op);
}
