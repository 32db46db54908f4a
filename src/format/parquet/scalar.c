/*-------------------------------------------------------------------------
 *
 * scalar.c
 *	  Write Parquet values as text.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/scalar.h"

#include <math.h>

#include "base/limits.h"
#include "base/real.h"
#include "base/text.h"

/* Decimals are turned into digits this many at a time. */
#define LIMB_DIGITS 9
#define LIMB_BASE 1000000000

/* Three bits to a digit is on the safe side. */
#define MAX_DECIMAL_BYTES (DF_MAX_PARQUET_DIGITS / 2)
#define MAX_DECIMAL_DIGITS (MAX_DECIMAL_BYTES * 8 / 3 + LIMB_DIGITS)

static const char hex_digits[] = "0123456789abcdef";

double
df_half_to_double(uint16_t half)
{
	int exponent = half >> 10 & 0x1F;
	int fraction = half & 0x3FF;
	double magnitude;

	if (exponent == 0x1F)
		magnitude = fraction == 0 ? INFINITY : NAN;
	else if (exponent == 0)
		magnitude = ldexp(fraction, -24);
	else
		magnitude = ldexp(fraction + 0x400, exponent - 25);
	return half >> 15 ? -magnitude : magnitude;
}

static void
append_literal(DfBuffer *buffer, const char *literal)
{
	df_buffer_append_string(buffer, df_string(literal));
}

/* Write at least "width" digits before "end", and return where they start. */
static char *
put_digits(char *end, uint64_t number, int width)
{
	for (; number > 0 || width > 0; number /= 10, width--)
		*--end = (char) ('0' + number % 10);
	return end;
}

/* "before" is a character to come first, or 0. */
static void
append_number(DfBuffer *buffer, char before, uint64_t number, int width)
{
	char digits[24];
	char *end = digits + sizeof(digits);
	char *start = put_digits(end, number, width);

	if (before != 0)
		*--start = before;
	df_buffer_append(buffer, start, (size_t) (end - start));
}

static void
append_hex(DfBuffer *buffer, const char *bytes, size_t len)
{
	if (!df_buffer_reserve(buffer, 2 * len))
		return;
	for (size_t i = 0; i < len; i++)
	{
		buffer->data[buffer->len++] = hex_digits[(uint8_t) bytes[i] >> 4];
		buffer->data[buffer->len++] = hex_digits[(uint8_t) bytes[i] & 0x0F];
	}
}

void
df_append_bytea(DfBuffer *buffer, DfString bytes)
{
	append_literal(buffer, "\\x");
	append_hex(buffer, bytes.data, bytes.len);
}

static void
append_uuid(DfBuffer *buffer, const char *bytes)
{
	static const size_t parts[] = {4, 2, 2, 2, 6};

	for (size_t i = 0; i < DF_LENGTHOF(parts); bytes += parts[i++])
	{
		if (i > 0)
			df_buffer_append_char(buffer, '-');
		append_hex(buffer, bytes, parts[i]);
	}
}

/* Write the digits of a big-endian signed number's magnitude before "end". */
static char *
put_long_magnitude(char *end, DfString bytes)
{
	uint8_t magnitude[MAX_DECIMAL_BYTES];
	uint8_t flip = (uint8_t) ((int8_t) bytes.data[0] >> 7);
	unsigned carry = flip & 1;
	size_t first = 0;

	for (size_t i = bytes.len; i-- > 0; carry >>= 8)
	{
		carry += (uint8_t) bytes.data[i] ^ flip;
		magnitude[i] = (uint8_t) carry;
	}
	while (first < bytes.len)
	{
		uint64_t rest = 0;

		for (size_t i = first; i < bytes.len; i++)
		{
			rest = rest << 8 | magnitude[i];
			magnitude[i] = (uint8_t) (rest / LIMB_BASE);
			rest %= LIMB_BASE;
		}
		while (first < bytes.len && magnitude[first] == 0)
			first++;
		end = put_digits(end, rest, first < bytes.len ? LIMB_DIGITS : 0);
	}
	return end;
}

/* Also for integers, whose scale is 0.  False if it is no number. */
static bool
append_decimal(DfBuffer *buffer, const DfLeafType *type, DfString bytes)
{
	char digits[MAX_DECIMAL_DIGITS];
	char *end = digits + sizeof(digits);
	char *point = end - (type->kind == DF_LEAF_DECIMAL ? type->scale : 0);
	char *start;
	int64_t number;

	if (df_leaf_integer(type, type->physical, bytes, &number))
		start = put_digits(
			end, number < 0 ? -(uint64_t) number : (uint64_t) number, 1);
	else if (type->kind == DF_LEAF_UNSIGNED)
	{
		start = put_digits(end, df_load64(bytes.data), 1);
		number = 0;
	}
	else
	{
		bytes = df_significant_bytes(bytes);
		if (bytes.len == 0 || bytes.len > MAX_DECIMAL_BYTES)
			return false;
		start = put_long_magnitude(end, bytes);
		number = (uint8_t) bytes.data[0] >= 0x80 ? -1 : 0;
	}

	while (start >= point)
		*--start = '0';
	if (number < 0)
		*--start = '-';
	df_buffer_append(buffer, start, (size_t) (point - start));
	if (point < end)
	{
		df_buffer_append_char(buffer, '.');
		df_buffer_append(buffer, point, (size_t) (end - point));
	}
	return true;
}

static void
append_real(DfBuffer *buffer, DfString bytes)
{
	if (bytes.len == sizeof(double))
		df_append_double(buffer, df_leaf_real(bytes));
	else
		df_append_float(buffer, (float) df_leaf_real(bytes));
}

/* Days since 1970.  Returns whether the year is before Christ. */
static bool
append_day(DfBuffer *buffer, int64_t days)
{
	DfDate date = df_date_from_days(days - DF_DAYS_FROM_1970_TO_2000);

	append_number(buffer, 0,
				  (uint64_t) (date.year > 0 ? date.year : 1 - date.year), 4);
	append_number(buffer, '-', (uint64_t) date.month, 2);
	append_number(buffer, '-', (uint64_t) date.day, 2);
	return date.year <= 0;
}

static void
append_clock(DfBuffer *buffer, char before, uint64_t ticks, uint64_t per_second)
{
	uint64_t seconds = ticks / per_second;
	uint64_t fraction =
		ticks % per_second * (DF_MICROS_PER_SECOND / per_second);
	int digits = 6;

	append_number(buffer, before, seconds / 3600, 2);
	append_number(buffer, ':', seconds / 60 % 60, 2);
	append_number(buffer, ':', seconds % 60, 2);
	if (fraction == 0)
		return;
	for (; fraction % 10 == 0; fraction /= 10)
		digits--;
	append_number(buffer, '.', fraction, digits);
}

/* A date, a time or a timestamp. */
static void
append_temporal(DfBuffer *buffer, const DfLeafType *type, DfString bytes,
				bool for_json)
{
	int64_t per_second =
		type->unit == DF_UNIT_MILLIS ? 1000 : DF_MICROS_PER_SECOND;
	int64_t per_day =
		type->kind == DF_LEAF_DATE ? 1 : per_second * DF_SECONDS_PER_DAY;
	int64_t endless = type->kind == DF_LEAF_DATE ? INT32_MAX : INT64_MAX;
	int64_t ticks = 0;
	bool before_christ;

	(void) df_leaf_integer(type, type->physical, bytes, &ticks);
	if (type->kind == DF_LEAF_TIME)
	{
		/*
		 * What is out of range is spelt so, for the input function to refuse.
		 */
		append_clock(buffer, ticks < 0 ? '-' : 0,
					 ticks < 0 ? -(uint64_t) ticks : (uint64_t) ticks,
					 (uint64_t) per_second);
		return;
	}

	/* This is how DuckDB writes its infinities. */
	if (ticks == endless || ticks == -endless)
	{
		append_literal(buffer, ticks > 0 ? "infinity" : "-infinity");
		return;
	}

	before_christ = append_day(buffer, df_floor_divide(ticks, per_day));
	if (type->kind == DF_LEAF_TIMESTAMP)
	{
		append_clock(buffer, for_json ? 'T' : ' ',
					 (uint64_t) ((ticks % per_day + per_day) % per_day),
					 (uint64_t) per_second);
		if (type->utc)
			append_literal(buffer, for_json ? "+00:00" : "+00");
	}
	if (before_christ)
		append_literal(buffer, " BC");
}

static void
append_interval(DfBuffer *buffer, const char *bytes)
{
	append_number(buffer, 0, df_load32(bytes), 1);
	append_literal(buffer, " mons");
	append_number(buffer, ' ', df_load32(bytes + 4), 1);
	append_literal(buffer, " days");
	append_clock(buffer, ' ', df_load32(bytes + 8), 1000);
}

void
df_append_leaf_text(DfBuffer *buffer, const DfLeafType *type, DfString bytes)
{
	switch (type->kind)
	{
		case DF_LEAF_BOOLEAN:
			append_literal(buffer, bytes.data[0] != 0 ? "true" : "false");
			break;
		case DF_LEAF_SIGNED:
		case DF_LEAF_UNSIGNED:
		case DF_LEAF_DECIMAL:
			if (!append_decimal(buffer, type, bytes))
				df_append_bytea(buffer, bytes);
			break;
		case DF_LEAF_REAL:
			append_real(buffer, bytes);
			break;
		case DF_LEAF_DATE:
		case DF_LEAF_TIME:
		case DF_LEAF_TIMESTAMP:
			append_temporal(buffer, type, bytes, false);
			break;
		case DF_LEAF_INTERVAL:
			append_interval(buffer, bytes.data);
			break;
		case DF_LEAF_STRING:
		case DF_LEAF_JSON:
			df_buffer_append_string(buffer, bytes);
			break;
		case DF_LEAF_UUID:
			append_uuid(buffer, bytes.data);
			break;
		case DF_LEAF_BINARY:
			df_append_bytea(buffer, bytes);
			break;
	}
}

/* Append a value that JSON has a spelling for; false if it needs quotes. */
static bool
append_bare_json(DfBuffer *buffer, const DfLeafType *type, DfString bytes)
{
	switch (type->kind)
	{
		case DF_LEAF_SIGNED:
		case DF_LEAF_UNSIGNED:
		case DF_LEAF_DECIMAL:
			return append_decimal(buffer, type, bytes);
		case DF_LEAF_REAL:
			if (!isfinite(df_leaf_real(bytes)))
				return false;
			append_real(buffer, bytes);
			return true;
		case DF_LEAF_BOOLEAN:
			df_append_leaf_text(buffer, type, bytes);
			return true;
		default:
			return false;
	}
}

void
df_append_leaf_json(DfBuffer *buffer, const DfLeafType *type, DfString bytes)
{
	if (type->kind == DF_LEAF_STRING || type->kind == DF_LEAF_JSON)
	{
		df_append_json_string(buffer, bytes);
		return;
	}
	if (append_bare_json(buffer, type, bytes))
		return;

	df_buffer_append_char(buffer, '"');
	if (type->kind == DF_LEAF_TIMESTAMP)
		append_temporal(buffer, type, bytes, true);
	else
	{
		/* These come out as for bytea, whose backslash needs escaping. */
		if (type->kind == DF_LEAF_BINARY || type->kind == DF_LEAF_DECIMAL)
			df_buffer_append_char(buffer, '\\');
		df_append_leaf_text(buffer, type, bytes);
	}
	df_buffer_append_char(buffer, '"');
}
