/*-------------------------------------------------------------------------
 *
 * partials.c
 *	  Make the partial results that PostgreSQL's Agg node combines.
 *
 * The states of exact sums and variances are private to numeric.c, and come to
 * the Agg node serialized.  That layout is the same in all the versions that
 * compat.h admits: a count; the sum's digits; for a variance, those of the sum
 * of squares; and for numeric, its scale and how many values were NaN or
 * infinite.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "batch/aggregate/value_set.h"
#include "batch/digits.h"
#include "pg/aggregate/partials.h"
#include "pg/aggregate/percentiles.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/fdw/formulas.h"
#include "pg/types/types.h"

#define NBASE 10000

/* As numeric_send() has them. */
#define SIGN_POSITIVE 0x0000
#define SIGN_NEGATIVE 0x4000
#define SIGN_NAN 0xC000
#define SIGN_PLUS_INFINITY 0xD000
#define SIGN_MINUS_INFINITY 0xF000

/* Base-10000 digits in a total's fraction, and in the whole of it. */
#define DIGIT_WIDTH 4
#define MAX_TOTAL_DIGITS (10 + DF_WIDE_SCALE / DIGIT_WIDTH)

/* The bytes of a serialized state, apart from its digits. */
#define STATE_OVERHEAD 80

typedef struct Number
{
	int ndigits;
	int weight;
	int sign;
	int scale;
	const char *digits; /* two bytes each, in network order */
} Number;

static const NullableDatum no_result = {.isnull = true};

static NullableDatum
result(Datum datum)
{
	return (NullableDatum){.value = datum};
}

static bool
is_finite(const Number *number)
{
	return number->sign == SIGN_POSITIVE || number->sign == SIGN_NEGATIVE;
}

static void
write_number(StringInfo state, const Number *number)
{
	pq_writeint32(state, number->ndigits);
	pq_writeint32(state, number->weight);
	pq_writeint32(state, is_finite(number) ? number->sign : SIGN_POSITIVE);
	pq_writeint32(state, is_finite(number) ? number->scale : 0);
	memcpy(state->data + state->len, number->digits,
		   2 * (size_t) number->ndigits);
	state->len += 2 * number->ndigits;
}

/* "squares" is NULL except for a variance. */
static NullableDatum
serialize_sums(DfPartialForm form, int64 count, const Number *sum,
			   const Number *squares)
{
	bool finite = is_finite(sum);
	int size = STATE_OVERHEAD +
			   2 * (sum->ndigits + (squares != NULL ? squares->ndigits : 0));

	/* pq_begintypsend() would allocate ten times as much. */
	StringInfoData state = {
		.data = palloc(size), .len = VARHDRSZ, .maxlen = size};

	pq_writeint64(&state, finite ? count : 0);
	write_number(&state, sum);
	if (squares != NULL)
		write_number(&state, squares);

	if (form == DF_PARTIAL_NUMERIC_STATE)
	{
		pq_writeint32(&state, finite ? sum->scale : 0);
		pq_writeint64(&state, finite);
		pq_writeint64(&state, sum->sign == SIGN_NAN);
		pq_writeint64(&state, sum->sign == SIGN_PLUS_INFINITY);
		pq_writeint64(&state, sum->sign == SIGN_MINUS_INFINITY);
	}
	return result(PointerGetDatum(pq_endtypsend(&state)));
}

static Number
number_of_total(const DfExact *total, uint16 digits[MAX_TOTAL_DIGITS])
{
	bool negative = total->whole < 0 || total->fraction < 0;
	int after_point = (total->scale + DIGIT_WIDTH - 1) / DIGIT_WIDTH;
	int point = MAX_TOTAL_DIGITS - after_point;
	unsigned __int128 whole = negative ? -total->whole : total->whole;
	unsigned __int128 fraction =
		(negative ? -total->fraction : total->fraction) *
		df_power_of_ten(after_point * DIGIT_WIDTH - total->scale);
	int first = MAX_TOTAL_DIGITS;
	int end = MAX_TOTAL_DIGITS;

	for (; first > point; fraction /= NBASE)
		digits[--first] = pg_hton16((uint16) (fraction % NBASE));
	for (; whole > 0; whole /= NBASE)
		digits[--first] = pg_hton16((uint16) (whole % NBASE));

	while (first < end && digits[first] == 0)
		first++;
	while (first < end && digits[end - 1] == 0)
		end--;

	return (Number){.ndigits = end - first,
					.weight = first < end ? point - 1 - first : 0,
					.sign = negative ? SIGN_NEGATIVE : SIGN_POSITIVE,
					.scale = total->scale,
					.digits = (const char *) &digits[first]};
}

static NullableDatum
serialize_subtotal(const DfPushedAggregate *pushed, const DfSubtotal *subtotal)
{
	uint16 digits[2][MAX_TOTAL_DIGITS];
	Number sum = number_of_total(&subtotal->sum, digits[0]);
	Number squares = number_of_total(&subtotal->sum_of_squares, digits[1]);

	return serialize_sums(
		pushed->form, subtotal->count, &sum,
		pushed->aggregate.function == DF_SUM_SQUARES ? &squares : NULL);
}

static Number
number_of_numeric(Datum numeric)
{
	bytea *sent = DatumGetByteaP(DirectFunctionCall1(numeric_send, numeric));
	StringInfoData message = {.data = VARDATA(sent),
							  .len = (int) VARSIZE(sent) - VARHDRSZ};
	Number number;

	number.ndigits = (int) pq_getmsgint(&message, 2);
	number.weight = (int16) pq_getmsgint(&message, 2);
	number.sign = (int) pq_getmsgint(&message, 2);
	number.scale = (int) pq_getmsgint(&message, 2);
	number.digits = pq_getmsgbytes(&message, 2 * number.ndigits);
	return number;
}

static NullableDatum
serialize_numeric(const DfPushedAggregate *pushed, Datum numeric)
{
	Number sum = number_of_numeric(numeric);
	Number square;

	if (pushed->aggregate.function != DF_SUM_SQUARES)
		return serialize_sums(pushed->form, 1, &sum, NULL);
	square =
		number_of_numeric(DirectFunctionCall2(numeric_mul, numeric, numeric));
	return serialize_sums(pushed->form, 1, &sum, &square);
}

static Datum
bigint_sum(const DfSubtotal *subtotal)
{
	if (subtotal->sum.whole != (int64) subtotal->sum.whole)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("bigint out of range"));
	return Int64GetDatum((int64) subtotal->sum.whole);
}

static NullableDatum
array_result(Oid element_type, Datum *elements, int count)
{
	return result(PointerGetDatum(construct_array(
		elements, count, element_type, 8, FLOAT8PASSBYVAL, TYPALIGN_DOUBLE)));
}

/*
 * The sum starts from 0, not -0.  An average ignores the sum of squares, which
 * need only be NaN when PostgreSQL's would be, lest combining see an overflow.
 */
static NullableDatum
float_statistics_state(const DfSubtotal *subtotal)
{
	return array_result(
		FLOAT8OID,
		(Datum[]){Float8GetDatum((double) subtotal->count),
				  Float8GetDatum(subtotal->real + 0.0),
				  Float8GetDatum(isfinite(subtotal->real) ? subtotal->squares :
															get_float8_nan())},
		3);
}

NullableDatum
df_partial_of_subtotal(const DfPushedAggregate *pushed,
					   const DfSubtotal *subtotal)
{
	if (pushed->form == DF_PARTIAL_EXTREME)
		return df_formula_datum(&pushed->aggregate.type, subtotal->extreme);
	if (pushed->form != DF_PARTIAL_COUNT && subtotal->count == 0)
		return no_result;

	switch (pushed->form)
	{
		case DF_PARTIAL_INT8_SUM:
			return result(bigint_sum(subtotal));
		case DF_PARTIAL_INT8_PAIR:
			return array_result(
				INT8OID,
				(Datum[]){Int64GetDatum(subtotal->count), bigint_sum(subtotal)},
				2);
		case DF_PARTIAL_INT128_STATE:
		case DF_PARTIAL_NUMERIC_STATE:
			return serialize_subtotal(pushed, subtotal);
		case DF_PARTIAL_FLOAT4_SUM:
			return result(Float4GetDatum((float4) subtotal->real));
		case DF_PARTIAL_FLOAT8_SUM:
			return result(Float8GetDatum(subtotal->real));
		case DF_PARTIAL_FLOAT8_TRIPLE:
			return float_statistics_state(subtotal);
		default:
			return result(Int64GetDatum(subtotal->count));
	}
}

static Datum
long_numeric_of(const DfExact *total)
{
	uint16 digits[MAX_TOTAL_DIGITS];
	Number sum = number_of_total(total, digits);
	StringInfoData message;

	initStringInfo(&message);
	pq_sendint16(&message, sum.ndigits);
	pq_sendint16(&message, sum.weight);
	pq_sendint16(&message, sum.sign);
	pq_sendint16(&message, sum.scale);
	appendBinaryStringInfo(&message, sum.digits, 2 * sum.ndigits);
	return DirectFunctionCall3(numeric_recv, PointerGetDatum(&message),
							   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

static Datum
numeric_of(const DfExact *total)
{
	int room = DF_MAX_DECIMAL_DIGITS - total->scale;
	int64 limit = room >= 0 ? (int64) df_power_of_ten(room) : 0;
	DfScalar sum = {.size = (uint32) total->scale, .state = DF_VALUE};

	if (total->whole <= -limit || total->whole >= limit)
		return long_numeric_of(total);
	sum.value.integer =
		(int64) total->whole * (int64) df_power_of_ten(total->scale) +
		(int64) total->fraction;
	return df_make_datum(DF_TYPE_DECIMAL, sum);
}

/* Not DirectFunctionCall1(): the variance of a sample of one is NULL. */
static NullableDatum
finish_statistic(PGFunction finish, const DfSubtotal *subtotal)
{
	LOCAL_FCINFO(call, 1);
	Datum value;

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = float_statistics_state(subtotal);
	value = finish(call);
	return (NullableDatum){value, call->isnull};
}

static NullableDatum
count_distinct(const DfSubtotal *subtotal)
{
	int64_t count = 0;
	DfError err;

	if (subtotal->count > 0)
		df_check(df_count_distinct(subtotal->values, &count, &err), &err);
	return result(Int64GetDatum(count));
}

/* A difference of timestamps has its whole days apart, and so has their sum. */
static NullableDatum
finish_duration(const DfPushedAggregate *pushed, const DfSubtotal *subtotal)
{
	bool is_sum = pushed->aggregate.function == DF_SUM_DURATIONS;
	int64 extreme = subtotal->extreme.value.integer;
	int64 days = is_sum ? subtotal->days : extreme / USECS_PER_DAY;
	DfInt128 time = is_sum ? subtotal->sum.whole : extreme % USECS_PER_DAY;
	Interval *interval;

	if (is_sum ? subtotal->count == 0 : subtotal->extreme.state == DF_NULL)
		return no_result;
	if (days != (int32) days || time != (int64) time)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("interval out of range"));
	interval = palloc(sizeof(Interval));
	*interval = (Interval){.time = (int64) time, .day = (int32) days};
	if (!pushed->is_average)
		return result(IntervalPGetDatum(interval));
	return result(
		DirectFunctionCall2(interval_div, IntervalPGetDatum(interval),
							Float8GetDatum((double) subtotal->count)));
}

NullableDatum
df_result_of_subtotal(const DfPushedAggregate *pushed,
					  const DfSubtotal *subtotal)
{
	DfPartialForm form = pushed->form;
	Datum sum;

	if (form == DF_FINAL_DISTINCT_COUNT)
		return count_distinct(subtotal);
	if (form == DF_FINAL_DURATION)
		return finish_duration(pushed, subtotal);
	if (subtotal->count > 0 && pushed->aggregate.function == DF_COLLECT)
		return result(df_percentile_result(pushed, subtotal->values));
	if (subtotal->count > 0 && form == DF_PARTIAL_FLOAT8_TRIPLE)
		return finish_statistic(pushed->finish, subtotal);
	if (subtotal->count == 0 ||
		!(pushed->is_average || form == DF_PARTIAL_INT128_STATE ||
		  form == DF_PARTIAL_NUMERIC_STATE))
		return df_partial_of_subtotal(pushed, subtotal);

	sum = numeric_of(&subtotal->sum);
	if (!pushed->is_average)
		return result(sum);
	return result(DirectFunctionCall2(
		numeric_div, sum, NumericGetDatum(int64_to_numeric(subtotal->count))));
}

NullableDatum
df_partial_of_value(const DfPushedAggregate *pushed, NullableDatum value)
{
	DfSubtotal subtotal = {.count = !value.isnull};

	if (pushed->form == DF_PARTIAL_EXTREME)
		return value;
	if (pushed->form == DF_PARTIAL_COUNT || value.isnull)
		return df_partial_of_subtotal(pushed, &subtotal);

	switch (pushed->aggregate.type.id)
	{
		case DF_TYPE_INT16:
			subtotal.sum.whole = DatumGetInt16(value.value);
			break;
		case DF_TYPE_INT32:
			subtotal.sum.whole = DatumGetInt32(value.value);
			break;
		case DF_TYPE_INT64:
			subtotal.sum.whole = DatumGetInt64(value.value);
			break;
		case DF_TYPE_FLOAT32:
			subtotal.real = DatumGetFloat4(value.value);
			break;
		case DF_TYPE_FLOAT64:
			subtotal.real = DatumGetFloat8(value.value);
			break;
		default:
			return serialize_numeric(pushed, value.value);
	}
	subtotal.sum_of_squares.whole = subtotal.sum.whole * subtotal.sum.whole;
	return df_partial_of_subtotal(pushed, &subtotal);
}
