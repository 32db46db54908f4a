/*-------------------------------------------------------------------------
 *
 * spell.c
 *	  Fast conversion of the common types to text.
 *
 * Digits are made eight at a time, and stored as whole words.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/spell.h"

#include "batch/digits.h"
#include "batch/time_pattern.h"
#include "batch/zone.h"

#define EIGHT_DIGITS 100000000

/* The digits of a number below 10^8, with the first in the lowest byte. */
static inline uint64_t
split_digits(uint64_t number)
{
	uint64_t fours = number / 10000 | number % 10000 << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
	uint64_t pairs = hundreds | (fours - hundreds * 100) << 16;
	uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;

	return tens | (pairs - tens * 10) << 8;
}

/* The last "count" of eight digits. */
static inline char *
put_digits(char *out, uint64_t digits, int count)
{
	uint64_t word = htole64((digits | DF_EACH_BYTE('0')) >> (64 - 8 * count));

	memcpy(out, &word, sizeof(word));
	return out + count;
}

/* A number below 10^8, with zeros before it up to a width of 1 to 8. */
static inline char *
put_short(char *out, uint64_t number, int width)
{
	uint64_t digits = split_digits(number);
	int count = 8 - __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;

	return put_digits(out, digits, DF_MAX(count, width));
}

static inline char *
put_number(char *out, uint64_t number, int width)
{
	uint64_t high = number / EIGHT_DIGITS;

	if (high == 0 && width <= 8)
		return put_short(out, number, width);
	if (high < EIGHT_DIGITS && width <= 16)
		out = put_short(out, high, width - 8);
	else
	{
		out = put_short(out, high / EIGHT_DIGITS, width - 16);
		out = put_digits(out, split_digits(high % EIGHT_DIGITS), 8);
	}
	return put_digits(out, split_digits(number % EIGHT_DIGITS), 8);
}

static char *
put_decimal(char *out, int64_t value, int scale)
{
	uint64_t magnitude = value < 0 ? -(uint64_t) value : (uint64_t) value;
	char fraction[24];

	*out = '-';
	out = put_number(out + (value < 0), magnitude, scale + 1);
	if (scale == 0)
		return out;
	memcpy(fraction, out - scale, sizeof(fraction));
	memcpy(out - scale + 1, fraction, sizeof(fraction));
	out[-scale] = '.';
	return out + 1;
}

static inline char *
put_pair(char *out, char separator, unsigned number)
{
	out[0] = separator;
	out[1] = (char) ('0' + number / 10);
	out[2] = (char) ('0' + number % 10);
	return out + 3;
}

static inline char *
put_clock(char *out, uint64_t micros)
{
	unsigned seconds = (unsigned) (micros / DF_MICROS_PER_SECOND);

	out = put_pair(out, ' ', seconds / 3600);
	out = put_pair(out, ':', seconds / 60 % 60);
	out = put_pair(out, ':', seconds % 60);
	if (micros % DF_MICROS_PER_SECOND == 0)
		return out;
	*out = '.';
	out = put_short(out + 1, micros % DF_MICROS_PER_SECOND, 6);
	while (out[-1] == '0')
		out--;
	return out;
}

static char *
put_time(char *out, DfTypeId type, int64_t value)
{
	int64_t days = type == DF_TYPE_DATE ?
					   value :
					   df_floor_divide(value, DF_MICROS_PER_DAY);
	DfDate date = df_date_from_days(days);

	out = put_short(out, (uint64_t) (date.year > 0 ? date.year : 1 - date.year),
					4);
	out = put_pair(out, '-', (unsigned) date.month);
	out = put_pair(out, '-', (unsigned) date.day);
	if (type != DF_TYPE_DATE)
		out = put_clock(out, (uint64_t) (value - days * DF_MICROS_PER_DAY));
	if (type == DF_TYPE_TIMESTAMPTZ)
		out = put_pair(out, '+', 0);
	return date.year > 0 ? out : stpcpy(out, " BC");
}

char *
df_spell_value(DfTypeId type, DfValue value, uint32_t size, char *out)
{
	if (type == DF_TYPE_BOOL)
		return value.integer ? stpcpy(out, "true") : stpcpy(out, "false");
	if (type > DF_TYPE_DECIMAL)
		return put_time(out, type, value.integer);
	return put_decimal(out, value.integer,
					   type == DF_TYPE_DECIMAL ? (int) size : 0);
}

bool
df_spell_in_pattern(const DfType *type, const DfTimePattern *pattern,
					int64_t value, DfBuffer *out)
{
	bool is_date = type->id == DF_TYPE_DATE;
	int year = df_date_from_days(
				   is_date ? value : df_floor_divide(value, DF_MICROS_PER_DAY))
				   .year;
	bool is_instant = type->id == DF_TYPE_TIMESTAMPTZ;
	int64_t micros;
	int64_t utc;
	DfParsedTime time = {.has_offset = true};
	DfString text;

	if (year < 1 || year > 9999)
		return false;
	micros = is_date ? value * DF_MICROS_PER_DAY : value;
	utc = is_instant ? micros : df_zone_to_utc(type->zone, micros);
	time.micros = is_instant ? df_zone_to_local(type->zone, utc) : micros;
	time.offset_seconds = (int) ((time.micros - utc) / DF_MICROS_PER_SECOND);

	if (!df_buffer_reserve(out, df_time_pattern_max_length(pattern)))
		return true; /* the buffer remembers */
	text.data = out->data + out->len;
	text.len = df_time_pattern_format(pattern, &time, out->data + out->len);
	out->len += text.len;

	return df_time_pattern_parse(pattern, text, &time) &&
		   micros == (is_instant ? df_time_instant(&time, type->zone) :
								   df_time_on_clock(&time, type->zone));
}
