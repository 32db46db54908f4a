/*-------------------------------------------------------------------------
 *
 * operands.c
 *	  The two sides of a comparison that the core can make.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "batch/order.h"
#include "pg/compat.h"
#include "pg/fdw/formulas.h"
#include "pg/fdw/operands.h"

/* The least number with more than DF_MAX_DECIMAL_DIGITS digits. */
#define DECIMAL_LIMIT INT64CONST(1000000000000000000)

static bool
is_lossless_cast(Oid function)
{
	switch (function)
	{
		case F_INT4_INT2:
		case F_INT8_INT2:
		case F_INT8_INT4:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_FLOAT8_INT2:
		case F_FLOAT8_INT4:
		case F_FLOAT8_FLOAT4:
			return true;
		default:
			return false;
	}
}

static int
find_column(const DfTable *table, Expr *expr)
{
	Var *var;

	for (;;)
	{
		if (IsA(expr, RelabelType))
			expr = ((RelabelType *) expr)->arg;
		else if (IsA(expr, FuncExpr) &&
				 is_lossless_cast(((FuncExpr *) expr)->funcid))
			expr = linitial(((FuncExpr *) expr)->args);
		else
			break;
	}
	if (!IsA(expr, Var))
		return -1;
	var = (Var *) expr;
	if (var->varattno <= 0 ||
		table->metadata[var->varattno - 1] == DF_METADATA_ROW_NUMBER)
		return -1;
	return var->varattno - 1;
}

bool
df_match_subject(const DfTable *table, Expr *expr, DfOperands *operands)
{
	*operands = (DfOperands){.column = find_column(table, expr)};
	if (operands->column >= 0)
		operands->type = table->spec.columns[operands->column].type.id;
	else if (contain_var_clause((Node *) expr) &&
			 (operands->formula = df_make_formula(table, expr)) != NULL)
		operands->type = operands->formula->type.id;
	else
		return false;
	return true;
}

/* Whether df_fit_value() can fit values of one type to the other. */
static bool
types_fit(Oid typid, DfTypeId type)
{
	switch (typid)
	{
		case BOOLOID:
			return type == DF_TYPE_BOOL;
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return df_type_is_integer(type);
		case NUMERICOID:
			return df_type_is_integer(type) || type == DF_TYPE_DECIMAL;
		case FLOAT4OID:
		case FLOAT8OID:
			return df_type_is_integer(type) || df_type_is_float(type);
		case DATEOID:
		case TIMESTAMPOID:
			return type >= DF_TYPE_DATE && type <= DF_TYPE_TIMESTAMPTZ;
		case TIMESTAMPTZOID:
			/* Clock times are not in the order of their instants. */
			return type == DF_TYPE_DATE || type == DF_TYPE_TIMESTAMPTZ;
		case TEXTOID:
		case NAMEOID:
			return type == DF_TYPE_TEXT;
		default:
			return false;
	}
}

/*
 * Only a formula has a char(n) or a uuid as text.  It must be the very operand:
 * a varchar that is compared as a char has kept its spaces.
 */
static bool
match_text_form(const DfTable *table, Expr *expr, DfOperands *operands)
{
	operands->column = -1;
	operands->type = DF_TYPE_TEXT;
	operands->formula = df_make_formula(table, expr);
	return operands->formula != NULL &&
		   operands->formula->type.text_form != DF_TEXT_PLAIN;
}

/* What an operator means in its type's default order; 0 if nothing. */
static DfComparison
operator_comparison(Oid opno, Oid typid)
{
	static const DfComparison by_strategy[BTMaxStrategyNumber + 1] = {
		[BTLessStrategyNumber] = DF_LESS,
		[BTLessEqualStrategyNumber] = DF_LESS_EQUAL,
		[BTEqualStrategyNumber] = DF_EQUAL,
		[BTGreaterEqualStrategyNumber] = DF_GREATER_EQUAL,
		[BTGreaterStrategyNumber] = DF_GREATER};
	Oid family = lookup_type_cache(typid, TYPECACHE_BTREE_OPFAMILY)->btree_opf;

	if (get_op_opfamily_strategy(get_negator(opno), family) ==
		BTEqualStrategyNumber)
		return DF_NOT_EQUAL;
	return by_strategy[get_op_opfamily_strategy(opno, family)];
}

static DfComparison
commute(DfComparison comparison)
{
	return (comparison & DF_EQUAL) | (comparison & DF_LESS ? DF_GREATER : 0) |
		   (comparison & DF_GREATER ? DF_LESS : 0);
}

static bool
collation_compares_bytes(Oid collation, DfComparison comparison)
{
	if (!OidIsValid(collation))
		return false;
	if (comparison == DF_EQUAL || comparison == DF_NOT_EQUAL)
		return get_collation_isdeterministic(collation);
	return df_collation_is_c(collation);
}

DfComparison
df_match_comparison(Oid opno, Oid collation, int side)
{
	Oid types[2];
	DfComparison comparison;

	op_input_types(opno, &types[0], &types[1]);
	comparison = operator_comparison(opno, types[side]);
	return !type_is_collatable(types[side]) ||
				   collation_compares_bytes(collation, comparison) ?
			   comparison :
			   0;
}

bool
df_match_operands(const DfTable *table, Oid opno, Oid collation, List *args,
				  int side, DfOperands *operands)
{
	Oid types[2];

	if (list_length(args) != 2 ||
		!df_match_subject(table, list_nth(args, side), operands))
		return false;

	op_input_types(opno, &types[0], &types[1]);
	operands->other = list_nth(args, 1 - side);
	operands->other_type = types[1 - side];
	if (operands->other_type == BPCHAROID || operands->other_type == UUIDOID ?
			!match_text_form(table, list_nth(args, side), operands) :
			!types_fit(operands->other_type, operands->type))
		return false;

	operands->comparison = df_match_comparison(opno, collation, 1 - side);
	if (side == 1)
		operands->comparison = commute(operands->comparison);
	return operands->comparison != 0;
}

/* Fit a number that has been rounded down to an integer of any size. */
static DfFit
fit_integer(__int128 floor, bool exact, DfScalar *scalar)
{
	if (floor < PG_INT64_MIN)
		return DF_FIT_TOO_SMALL;
	scalar->value.integer = (int64) Min(floor, PG_INT64_MAX);
	return exact && floor <= PG_INT64_MAX ? DF_FIT_EXACT : DF_FIT_BETWEEN;
}

static DfFit
fit_float(double number, DfTypeId type, DfScalar *scalar)
{
	if (df_type_is_float(type))
	{
		scalar->value.real = number;
		return DF_FIT_EXACT;
	}

	/* This also sends NaN, which is greater than any number, to the top. */
	number = fmax(fmin(number, 0x1p64), -0x1p64);
	return fit_integer((__int128) floor(number), floor(number) == number,
					   scalar);
}

static DfFit
fit_numeric(Datum datum, DfTypeId type, DfScalar *scalar)
{
	const __int128 huge = (__int128) 1 << 64;
	const char *text = DatumGetCString(DirectFunctionCall1(numeric_out, datum));
	bool negative = *text == '-';
	__int128 digits = 0;
	bool exact = true;

	text += negative;
	if (!df_is_digit(*text))
		digits = huge; /* NaN or Infinity */
	for (; df_is_digit(*text); text++)
		digits = Min(digits * 10 + (*text - '0'), huge);
	if (type == DF_TYPE_DECIMAL && digits >= DECIMAL_LIMIT)
		return DF_FIT_UNKNOWN;

	for (text += *text == '.'; df_is_digit(*text); text++)
	{
		if (type == DF_TYPE_DECIMAL && digits < DECIMAL_LIMIT / 10 &&
			scalar->size < DF_MAX_DECIMAL_DIGITS)
		{
			digits = digits * 10 + (*text - '0');
			scalar->size++;
		}
		else
			exact &= *text == '0';
	}
	if (negative)
		digits = -digits - !exact;
	if (type != DF_TYPE_DECIMAL)
		return fit_integer(digits, exact, scalar);

	scalar->value.integer = (int64) digits;
	return exact ? DF_FIT_EXACT : DF_FIT_TRUNCATED;
}

/* "compare" orders a date and a timestamp of the given kind. */
static DfFit
fit_to_date(Timestamp timestamp, int32 (*compare)(DateADT, Timestamp),
			DfScalar *scalar)
{
	DateADT date = timestamp < 0 ? DATEVAL_NOBEGIN : DATEVAL_NOEND;

	if (!TIMESTAMP_NOT_FINITE(timestamp))
	{
		/* Start beyond any time zone's offset. */
		date = (DateADT) (timestamp / USECS_PER_DAY) + 8;
		while (compare(date, timestamp) > 0)
			date--;

		/* A zone that skipped a day gives two dates the same midnight. */
		if (compare(date - 1, timestamp) >= 0)
			return DF_FIT_UNKNOWN;
	}
	scalar->value.integer = date;
	return compare(date, timestamp) == 0 ? DF_FIT_EXACT : DF_FIT_BETWEEN;
}

static DfFit
fit_time(Datum datum, Oid typid, DfTypeId type, DfScalar *scalar)
{
	int overflow = 0;

	if (typid == DATEOID && type == DF_TYPE_DATE)
		scalar->value.integer = DatumGetDateADT(datum);
	else if (typid == DATEOID && type == DF_TYPE_TIMESTAMP)
		scalar->value.integer =
			date2timestamp_opt_overflow(DatumGetDateADT(datum), &overflow);
	else if (typid == DATEOID)
		scalar->value.integer =
			date2timestamptz_opt_overflow(DatumGetDateADT(datum), &overflow);
	else if (type == DF_TYPE_DATE)
		return fit_to_date(DatumGetTimestamp(datum),
						   typid == TIMESTAMPOID ?
							   date_cmp_timestamp_internal :
							   date_cmp_timestamptz_internal,
						   scalar);
	else if (typid == TIMESTAMPOID && type == DF_TYPE_TIMESTAMPTZ)
		scalar->value.integer = timestamp2timestamptz_opt_overflow(
			DatumGetTimestamp(datum), &overflow);
	else
		scalar->value.integer = DatumGetTimestamp(datum);

	if (overflow == 0)
		return DF_FIT_EXACT;

	/* Beyond the finite timestamps, but short of infinity. */
	scalar->value.integer = overflow > 0 ? DT_NOEND - 1 : DT_NOBEGIN;
	return DF_FIT_BETWEEN;
}

static DfFit
fit_text(const char *data, size_t len, DfScalar *scalar)
{
	scalar->value.text = data;
	scalar->size = (uint32_t) len;
	return DF_FIT_EXACT;
}

DfFit
df_fit_value(Datum datum, Oid typid, DfTypeId type, DfScalar *scalar)
{
	text *string;

	*scalar = (DfScalar){.state = DF_VALUE};
	switch (typid)
	{
		case BOOLOID:
			return fit_integer(DatumGetBool(datum), true, scalar);
		case INT2OID:
			return fit_integer(DatumGetInt16(datum), true, scalar);
		case INT4OID:
			return fit_integer(DatumGetInt32(datum), true, scalar);
		case INT8OID:
			return fit_integer(DatumGetInt64(datum), true, scalar);
		case FLOAT4OID:
			return fit_float(DatumGetFloat4(datum), type, scalar);
		case FLOAT8OID:
			return fit_float(DatumGetFloat8(datum), type, scalar);
		case NUMERICOID:
			return fit_numeric(datum, type, scalar);
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return fit_time(datum, typid, type, scalar);
		case NAMEOID:
			return fit_text(DatumGetCString(datum),
							strlen(DatumGetCString(datum)), scalar);
		case UUIDOID:
			return fit_text(
				DatumGetCString(DirectFunctionCall1(uuid_out, datum)),
				DF_UUID_BYTES, scalar);
		case BPCHAROID:
			string = DatumGetTextPP(datum);
			return fit_text(VARDATA_ANY(string),
							bpchartruelen(VARDATA_ANY(string),
										  (int) VARSIZE_ANY_EXHDR(string)),
							scalar);
		default:
			string = DatumGetTextPP(datum);
			return fit_text(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string),
							scalar);
	}
}
