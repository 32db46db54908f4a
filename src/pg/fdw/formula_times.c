/*-------------------------------------------------------------------------
 *
 * formula_times.c
 *	  Translate functions on dates and timestamps into formulas.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#include "batch/time_pattern.h"
#include "pg/bridge.h"
#include "pg/fdw/translation.h"
#include "pg/types/types.h"

#define MICROS_SCALE 6

static bool
has_unit(const DfFormula *formula, DfTimePart unit)
{
	DfTypeId from = formula->left->type.id;

	if (formula->operation == DF_OP_TRUNCATE_TIME)
		return unit <= DF_PART_MINUTE;

	/* date_part() has its own way to round seconds. */
	if (unit == DF_PART_EPOCH)
		return formula->type.id == DF_TYPE_DECIMAL;
	return from != DF_TYPE_DATE ||
		   (unit != DF_PART_HOUR && unit != DF_PART_MINUTE);
}

static bool
translate_unit(const Const *constant, DfFormula *formula)
{
	static const char *const names[] = {[DF_PART_YEAR] = "year",
										[DF_PART_QUARTER] = "quarter",
										[DF_PART_MONTH] = "month",
										[DF_PART_WEEK] = "week",
										[DF_PART_DAY] = "day",
										[DF_PART_HOUR] = "hour",
										[DF_PART_MINUTE] = "minute",
										[DF_PART_ISO_YEAR] = "isoyear",
										[DF_PART_DAY_OF_YEAR] = "doy",
										[DF_PART_DAY_OF_WEEK] = "dow",
										[DF_PART_ISO_DAY_OF_WEEK] = "isodow",
										[DF_PART_EPOCH] = "epoch"};
	const char *name;

	if (constant == NULL)
		return false;
	name = TextDatumGetCString(constant->constvalue);
	for (formula->unit = 0; formula->unit < lengthof(names); formula->unit++)
	{
		if (pg_strcasecmp(name, names[formula->unit]) == 0)
			return has_unit(formula, formula->unit);
	}
	return false;
}

static bool
translate_bins(const Const *stride, const Const *origin, DfFormula *formula)
{
	if (stride == NULL || origin == NULL)
		return false;
	formula->constant = df_scalar_from_datum(
		origin->constvalue, origin->consttype, formula->type.id);
	return formula->constant.state == DF_VALUE &&
		   df_interval_micros(DatumGetIntervalP(stride->constvalue),
							  &formula->stride) &&
		   formula->stride > 0;
}

/*
 * Append strftime's code for the start of one of to_char()'s templates, and
 * return how long that start is; 0 if there is no such code.
 */
static size_t
translate_field(const char *template, StringInfo pattern)
{
	static const struct
	{
		const char *upper;
		const char *lower;
		const char *code;
	} fields[] = {{"YYYY", "yyyy", "%Y"}, {"MM", "mm", "%m"},
				  {"DD", "dd", "%d"},	  {"HH24", "hh24", "%H"},
				  {"MI", "mi", "%M"},	  {"SS", "ss", "%S"}};

	if (strchr(" -/:._", *template) != NULL)
	{
		appendStringInfoChar(pattern, *template);
		return 1;
	}
	for (size_t i = 0; i < lengthof(fields); i++)
	{
		size_t len = strlen(fields[i].upper);

		/* DDD and SSSS are other fields. */
		if ((strncmp(template, fields[i].upper, len) == 0 ||
			 strncmp(template, fields[i].lower, len) == 0) &&
			template[len] != template[len - 1])
		{
			appendStringInfoString(pattern, fields[i].code);
			return len;
		}
	}
	return 0;
}

static bool
translate_template(const Const *constant, DfFormula *formula)
{
	StringInfoData pattern;
	DfError err;
	DfStatus status;
	size_t len;

	if (constant == NULL)
		return false;
	initStringInfo(&pattern);
	for (const char *rest = TextDatumGetCString(constant->constvalue);
		 *rest != '\0'; rest += len)
	{
		if ((len = translate_field(rest, &pattern)) == 0)
			return false;
	}
	status = df_time_pattern_compile(pattern.data, df_context_arena(),
									 &formula->type.time_pattern, &err);
	if (status != DF_BAD_OPTION)
		df_check(status, &err);
	return status == DF_OK;
}

static bool
translate_arguments(const FuncExpr *call, DfFormula *formula)
{
	switch (formula->operation)
	{
		case DF_OP_CAST_TIME:
			return true;
		case DF_OP_BIN_TIME:
			return translate_bins(df_constant_argument(call, 0),
								  df_constant_argument(call, 2), formula);
		case DF_OP_FORMAT_TIME:
			return translate_template(df_constant_argument(call, 1), formula);
		default:
			return translate_unit(df_constant_argument(call, 0), formula);
	}
}

/* Only the epoch: microseconds are already the digits of those seconds. */
static DfFormula *
translate_duration_part(DfTranslation *translation, const FuncExpr *call,
						DfFormula *extraction)
{
	DfFormula *difference =
		df_translate_difference(translation, lsecond(call->args));

	extraction->left = difference;
	if (difference == NULL || !translate_arguments(call, extraction) ||
		extraction->unit != DF_PART_EPOCH)
		return NULL;
	difference->type.id = DF_TYPE_DECIMAL;
	df_set_scale(difference, MICROS_SCALE);
	return difference;
}

DfFormula *
df_translate_time_call(DfTranslation *translation, const FuncExpr *call,
					   DfFormula *formula)
{
	Expr *time = formula->operation == DF_OP_CAST_TIME ||
						 formula->operation == DF_OP_FORMAT_TIME ?
					 linitial(call->args) :
					 lsecond(call->args);
	DfFormula *cast;

	if (call->funcid == F_EXTRACT_TEXT_INTERVAL)
		return translate_duration_part(translation, call, formula);
	formula->left = df_translate_node(translation, time);
	if (formula->left == NULL || !translate_arguments(call, formula))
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
