/*-------------------------------------------------------------------------
 *
 * formula_calls.c
 *	  Translate casts and calls of functions into formulas.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "pg/fdw/translation.h"
#include "pg/types/types.h"

/* DF_OP_COLUMN for a function that the core lacks. */
static DfOperation
operation_of(Oid function)
{
	switch (function)
	{
		case F_INT2_INT4:
		case F_INT4_BOOL:
		case F_INT4_FLOAT8:
		case F_INT8_FLOAT8:
		case F_INT4_INT2:
		case F_INT4_INT8:
		case F_INT4_NUMERIC:
		case F_INT8_INT2:
		case F_INT8_INT4:
		case F_INT8_NUMERIC:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_NUMERIC_FLOAT8:
		case F_FLOAT8_INT2:
		case F_FLOAT8_INT4:
		case F_FLOAT8_INT8:
		case F_FLOAT8_NUMERIC:
		case F_FLOAT8_FLOAT4:
			return DF_OP_CAST_NUMBER;
		case F_INT2UM:
		case F_INT4UM:
		case F_INT8UM:
		case F_FLOAT4UM:
		case F_FLOAT8UM:
		case F_NUMERIC_UMINUS:
			return DF_OP_NEGATE;
		case F_ABS_INT2:
		case F_ABS_INT4:
		case F_ABS_INT8:
		case F_ABS_FLOAT4:
		case F_ABS_FLOAT8:
		case F_ABS_NUMERIC:
			return DF_OP_ABSOLUTE;
		case F_SQRT_FLOAT8:
		case F_EXP_FLOAT8:
		case F_LN_FLOAT8:
		case F_LOG_FLOAT8:
		case F_LOG10_FLOAT8:
			return DF_OP_APPLY;
		case F_DPOW:
		case F_POW_FLOAT8_FLOAT8:
		case F_POWER_FLOAT8_FLOAT8:
			return DF_OP_POWER;
		case F_ROUND_FLOAT8:
		case F_ROUND_NUMERIC_INT4:
		case F_NUMERIC_NUMERIC_INT4:
			return DF_OP_ROUND;
		case F_TRUNC_FLOAT8:
		case F_TRUNC_NUMERIC_INT4:
			return DF_OP_TRUNCATE;
		case F_FLOOR_FLOAT8:
		case F_FLOOR_NUMERIC:
			return DF_OP_FLOOR;
		case F_CEIL_FLOAT8:
		case F_CEIL_NUMERIC:
		case F_CEILING_FLOAT8:
		case F_CEILING_NUMERIC:
			return DF_OP_CEILING;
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
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_INTERVAL:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
			return DF_OP_EXTRACT_TIME;
		case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
		case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
			return DF_OP_BIN_TIME;
		case F_TO_CHAR_TIMESTAMP_TEXT:
		case F_TO_CHAR_TIMESTAMPTZ_TEXT:
			return DF_OP_FORMAT_TIME;
		case F_LOWER_TEXT:
			return DF_OP_LOWER;
		case F_UPPER_TEXT:
			return DF_OP_UPPER;
		case F_LENGTH_TEXT:
		case F_LENGTH_BPCHAR:
		case F_CHAR_LENGTH_TEXT:
		case F_CHAR_LENGTH_BPCHAR:
			return DF_OP_LENGTH;
		case F_LEFT:
		case F_SUBSTR_TEXT_INT4:
		case F_SUBSTR_TEXT_INT4_INT4:
		case F_SUBSTRING_TEXT_INT4:
		case F_SUBSTRING_TEXT_INT4_INT4:
		case F_TEXT_BPCHAR:
			return DF_OP_SUBSTRING;
		case F_BTRIM_TEXT:
			return DF_OP_TRIM;
		case F_LTRIM_TEXT:
			return DF_OP_TRIM_START;
		case F_RTRIM_TEXT:
			return DF_OP_TRIM_END;
		case F_RIGHT:
			return DF_OP_LAST;
		case F_REPLACE:
			return DF_OP_REPLACE;
		case F_TEXTCAT:
			return DF_OP_CONCATENATE;
		case F_STRPOS:
		case F_POSITION_TEXT_TEXT:
			return DF_OP_POSITION;
		case F_TEXTREGEXEQ:
		case F_TEXTREGEXNE:
		case F_TEXTICREGEXEQ:
		case F_TEXTICREGEXNE:
		case F_REGEXP_LIKE_TEXT_TEXT:
			return DF_OP_MATCH;
		case F_SPLIT_PART:
			return DF_OP_SPLIT;
		default:
			return DF_OP_COLUMN;
	}
}

const Const *
df_constant_argument(const FuncExpr *call, int index)
{
	const Const *constant = list_nth(call->args, index);

	return IsA(constant, Const) && !constant->constisnull ? constant : NULL;
}

bool
df_integer_argument(const FuncExpr *call, int index, int64 *number)
{
	const Const *constant;

	if (index >= list_length(call->args))
		return true;
	if ((constant = df_constant_argument(call, index)) != NULL)
		*number = DatumGetInt32(constant->constvalue);
	return constant != NULL;
}

/* A cast to numeric(p,s) rounds, and fails past p digits. */
static bool
translate_modifier(const FuncExpr *call, DfFormula *formula)
{
	DfType type = df_core_type(NUMERICOID, exprTypmod((const Node *) call));

	if (type.id != DF_TYPE_DECIMAL || type.precision < 0)
		return false;
	df_set_scale(formula, type.scale);
	formula->type.precision = Min(type.precision, DF_MAX_DECIMAL_DIGITS);
	return true;
}

/* A sign leaves a decimal's scale alone.  Otherwise it is 0, unless given. */
static bool
translate_scale(const FuncExpr *call, DfFormula *formula)
{
	int64 scale = 0;

	if (call->funcid == F_NUMERIC_NUMERIC_INT4)
		return translate_modifier(call, formula);
	if (formula->operation == DF_OP_NEGATE ||
		formula->operation == DF_OP_ABSOLUTE)
		scale = df_fixed_scale(formula->left);
	else if (call->funcid == F_NUMERIC_FLOAT8)
		scale = -1;
	else if (!df_integer_argument(call, 1, &scale) || scale < 0 ||
			 scale > DF_MAX_DECIMAL_DIGITS)
		return false;
	if (scale >= 0)
		df_set_scale(formula, (int) scale);
	return true;
}

static bool
translate_number_call(DfTranslation *translation, const FuncExpr *call,
					  DfFormula *formula)
{
	if (formula->operation == DF_OP_POWER)
		return (formula->right = df_translate_node(
					translation, lsecond(call->args))) != NULL;
	if (formula->operation == DF_OP_APPLY)
		formula->function = call->funcid == F_SQRT_FLOAT8 ? sqrt :
							call->funcid == F_EXP_FLOAT8  ? exp :
							call->funcid == F_LN_FLOAT8	  ? log :
															log10;
	return translate_scale(call, formula);
}

/* A quotient that is about to be rounded needs just one more digit. */
static DfFormula *
translate_rounded_quotient(DfTranslation *translation, const FuncExpr *call,
						   DfFormula *formula)
{
	DfFormula *quotient;

	if (!df_type_is_integer(formula->type.id) &&
		(formula->operation < DF_OP_ROUND ||
		 formula->operation > DF_OP_CEILING))
		return NULL;
	formula->left = quotient = df_translate_quotient(
		translation, linitial(call->args), DF_OP_SHORT_QUOTIENT);
	if (quotient == NULL || !translate_scale(call, formula) ||
		formula->type.scale == DF_MAX_DECIMAL_DIGITS)
		return NULL;
	df_set_scale(quotient, formula->type.scale + 1);
	return formula;
}

DfFormula *
df_translate_call(DfTranslation *translation, const FuncExpr *call)
{
	DfOperation operation = operation_of(call->funcid);
	DfFormula *formula = df_new_formula(operation, call);

	if (operation == DF_OP_COLUMN)
		return NULL;
	if (operation >= DF_OP_CAST_TIME && operation < DF_OP_SPELL)
		return df_translate_time_call(translation, call, formula);

	formula->left = df_translate_node(translation, linitial(call->args));
	if (formula->left == NULL)
		return translate_rounded_quotient(translation, call, formula);
	if (operation >= DF_OP_SPELL)
		return df_translate_text_call(translation, call, formula);
	return translate_number_call(translation, call, formula) ? formula : NULL;
}
