/*-------------------------------------------------------------------------
 *
 * formula_calls.c
 *	  Translate casts and calls of functions into formulas.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/compat.h"
#include "pg/fdw/translation.h"
#include "pg/types/types.h"

#define MICROS_SCALE 6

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
			return DF_OP_SQUARE_ROOT;
		case F_ROUND_FLOAT8:
		case F_ROUND_NUMERIC_INT4:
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
		case F_SPLIT_PART:
			return DF_OP_SPLIT;
		default:
			return DF_OP_COLUMN;
	}
}

/* In Turkish, for one, I is not the capital of i. */
static bool
translate_case_change(const FuncExpr *call, DfFormula *formula)
{
	static const char lower[] = "abcdefghijklmnopqrstuvwxyz";
	static const char upper[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	bool lowers = formula->operation == DF_OP_LOWER;
	Datum changed;

	if (!OidIsValid(call->inputcollid))
		return false;
	formula->only_ascii_has_case = df_ctype_is_c(call->inputcollid);
	changed = OidFunctionCall1Coll(call->funcid, call->inputcollid,
								   CStringGetTextDatum(lowers ? upper : lower));
	return strcmp(TextDatumGetCString(changed), lowers ? lower : upper) == 0;
}

/* Set *number to an argument, if there is one, that must be a constant. */
static bool
read_integer_argument(const FuncExpr *call, int index, int64 *number)
{
	const Const *constant;

	if (index >= list_length(call->args))
		return true;
	constant = list_nth(call->args, index);
	if (!IsA(constant, Const) || constant->constisnull)
		return false;
	*number = DatumGetInt32(constant->constvalue);
	return true;
}

/* A cast from char(n) keeps all that a formula has of the value. */
static bool
translate_range(const FuncExpr *call, DfFormula *formula)
{
	bool is_left = call->funcid == F_LEFT;
	int64 start = 1;

	formula->kept = PG_INT32_MAX;
	if ((!is_left && !read_integer_argument(call, 1, &start)) ||
		!read_integer_argument(call, is_left ? 1 : 2, &formula->kept))
		return false;
	formula->skipped = start - 1;
	return formula->skipped >= 0 && formula->kept >= 0;
}

static bool
translate_field(DfTranslation *translation, const FuncExpr *call,
				DfFormula *formula)
{
	const DfFormula *delimiter =
		df_translate_node(translation, lsecond(call->args));

	if (delimiter == NULL || delimiter->operation != DF_OP_CONSTANT ||
		!OidIsValid(call->inputcollid) ||
		!get_collation_isdeterministic(call->inputcollid) ||
		!read_integer_argument(call, 2, &formula->skipped))
		return false;
	formula->constant = delimiter->constant;
	formula->skipped--;
	return formula->skipped >= 0 && delimiter->constant.size > 0;
}

static bool
translate_text_call(DfTranslation *translation, const FuncExpr *call,
					DfFormula *formula)
{
	switch (formula->operation)
	{
		case DF_OP_LOWER:
		case DF_OP_UPPER:
			return translate_case_change(call, formula);
		case DF_OP_SUBSTRING:
			return translate_range(call, formula);
		case DF_OP_SPLIT:
			return translate_field(translation, call, formula);
		default:
			return true;
	}
}

/* A sign leaves a decimal's scale alone.  Otherwise it is 0, unless given. */
static bool
translate_number_call(const FuncExpr *call, DfFormula *formula)
{
	int64 scale = 0;

	if (formula->operation == DF_OP_NEGATE ||
		formula->operation == DF_OP_ABSOLUTE)
		scale = df_fixed_scale(formula->left);
	else if (!read_integer_argument(call, 1, &scale) || scale < 0 ||
			 scale > DF_MAX_DECIMAL_DIGITS)
		return false;
	if (scale >= 0)
		df_set_scale(formula, (int) scale);
	return true;
}

static bool
has_unit(const DfFormula *formula, DfTimePart unit)
{
	DfTypeId from = formula->left->type.id;

	if (formula->operation == DF_OP_TRUNCATE_TIME)
		return unit != DF_PART_DAY_OF_WEEK && unit != DF_PART_EPOCH;

	/* date_part() has its own way to round seconds. */
	if (unit == DF_PART_EPOCH)
		return formula->type.id == DF_TYPE_DECIMAL;
	return unit != DF_PART_WEEK && from != DF_TYPE_INT64 &&
		   (from != DF_TYPE_DATE || unit < DF_PART_HOUR);
}

static bool
translate_unit(const Expr *argument, DfFormula *formula)
{
	static const char *const names[] = {
		[DF_PART_YEAR] = "year",	[DF_PART_QUARTER] = "quarter",
		[DF_PART_MONTH] = "month",	[DF_PART_WEEK] = "week",
		[DF_PART_DAY] = "day",		[DF_PART_DAY_OF_WEEK] = "dow",
		[DF_PART_EPOCH] = "epoch",	[DF_PART_HOUR] = "hour",
		[DF_PART_MINUTE] = "minute"};
	const Const *constant = (const Const *) argument;
	const char *name;

	if (!IsA(argument, Const) || constant->constisnull)
		return false;
	name = TextDatumGetCString(constant->constvalue);
	for (formula->unit = 0; formula->unit < lengthof(names); formula->unit++)
	{
		if (pg_strcasecmp(name, names[formula->unit]) == 0)
			return has_unit(formula, formula->unit);
	}
	return false;
}

static DfFormula *
translate_time_call(DfTranslation *translation, const FuncExpr *call,
					DfFormula *formula)
{
	DfFormula *cast;

	formula->left =
		call->funcid == F_EXTRACT_TEXT_INTERVAL ?
			df_translate_difference(translation, llast(call->args)) :
			df_translate_node(translation, llast(call->args));
	if (formula->left == NULL ||
		(list_length(call->args) > 1 &&
		 !translate_unit(linitial(call->args), formula)))
		return NULL;

	df_set_scale(formula, formula->unit == DF_PART_EPOCH &&
								  formula->left->type.id != DF_TYPE_DATE ?
							  MICROS_SCALE :
							  0);
	if (formula->type.id == DF_TYPE_TIMESTAMPTZ ||
		formula->left->type.id == DF_TYPE_TIMESTAMPTZ)
		formula->type.zone = df_core_zone(session_timezone);
	if (formula->type.id != DF_TYPE_FLOAT64)
		return formula;

	/* date_part() is extract(), as a float. */
	formula->type.id = DF_TYPE_INT64;
	cast = df_new_formula(DF_OP_CAST_NUMBER, call);
	cast->left = formula;
	return cast;
}

DfFormula *
df_translate_call(DfTranslation *translation, const FuncExpr *call)
{
	DfOperation operation = operation_of(call->funcid);
	DfFormula *formula = df_new_formula(operation, call);
	bool is_on_text = operation >= DF_OP_LOWER;

	if (operation == DF_OP_COLUMN)
		return NULL;
	if (operation >= DF_OP_CAST_TIME && !is_on_text)
		return translate_time_call(translation, call, formula);

	formula->left = df_translate_node(translation, linitial(call->args));
	if (formula->left == NULL ||
		!(is_on_text ? translate_text_call(translation, call, formula) :
					   translate_number_call(call, formula)))
		return NULL;
	return formula;
}
