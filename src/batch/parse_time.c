/*-------------------------------------------------------------------------
 *
 * parse_time.c
 *	  The less common parts of ISO 8601 dates and times.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/parse_time.h"

#include <float.h>
#include <math.h>

#define MICRO_DIGITS 6
#define COMPACT_DATE_BYTES 8
#define ISO_MINUTES_BYTES 16

/* PostgreSQL refuses more. */
#define MAX_OFFSET_HOURS 15

static bool
two_digits(const char *text, int max, int *number)
{
	*number = (text[0] - '0') * 10 + (text[1] - '0');
	return df_is_digit(text[0]) && df_is_digit(text[1]) && *number <= max;
}

bool
df_parse_offset(DfString text, int *offset_seconds)
{
	int hours;
	int minutes = 0;

	*offset_seconds = 0;
	if (text.len == 1)
		return text.data[0] == 'Z';
	if (text.len < 3 || (text.data[0] != '+' && text.data[0] != '-'))
		return df_string_equal(text, df_string("UTC")) ||
			   df_string_equal(text, df_string("GMT"));

	if (!two_digits(text.data + 1, MAX_OFFSET_HOURS, &hours))
		return false;
	if (text.len > 3 && (text.len != 5 + (size_t) (text.data[3] == ':') ||
						 !two_digits(text.data + text.len - 2, 59, &minutes)))
		return false;
	*offset_seconds = (hours * 60 + minutes) * (text.data[0] == '-' ? -60 : 60);
	return true;
}

static bool
add_offset(const char *text, const char *end, DfParsedTime *time)
{
	if (text == end)
		return true;
	text += *text == ' ';
	time->has_offset = true;
	return df_parse_offset((DfString){text, (size_t) (end - text)},
						   &time->offset_seconds);
}

bool
df_parse_time_suffix(const char *text, const char *end, DfParsedTime *time)
{
	uint64_t digits = 0;
	const char *next;
	int count;

	if (*text != '.')
		return add_offset(text, end, time);

	next = df_take_digits(text + 1, end, &digits);
	if (next == text + 1 || next - (text + 1) > DBL_DIG)
		return false;
	count = (int) (next - (text + 1));
	if (count <= MICRO_DIGITS)
		time->micros +=
			(int64_t) (digits * df_power_of_ten(MICRO_DIGITS - count));
	else
	{
		/* PostgreSQL rounds through a double, which decides the ties. */
		double fraction = (double) digits / (double) df_power_of_ten(count);
		int64_t micros =
			(int64_t) (digits / df_power_of_ten(count - MICRO_DIGITS));

		time->micros += micros;
		time->rounds_up = llrint(fraction * DF_MICROS_PER_SECOND) > micros;
	}
	return add_offset(next, end, time);
}

static bool
parse_compact_date(const char *text, int32_t *days)
{
	uint64_t digits = df_load_digits(text);
	int number = (int) df_join_digits(digits);
	DfDate date = {number / 10000, number / 100 % 100, number % 100};

	if (df_non_digits(digits) != 0 || !df_date_is_valid(date))
		return false;
	*days = df_days_from_date(date);
	return true;
}

bool
df_parse_rare_time(DfString text, DfParsedTime *time)
{
	char clock[] = "hh:mm:00";
	int32_t days;

	if (text.len == COMPACT_DATE_BYTES ?
			!parse_compact_date(text.data, &days) :
			text.len < ISO_MINUTES_BYTES ||
				!df_parse_iso_date(text.data, &days))
		return false;
	*time = (DfParsedTime){.micros = days * DF_MICROS_PER_DAY};
	if (text.len == COMPACT_DATE_BYTES)
		return true;

	memcpy(clock, text.data + DF_ISO_DATE_BYTES + 1, strlen("hh:mm"));
	return df_add_iso_clock(text.data[DF_ISO_DATE_BYTES], df_load_word(clock),
							time) &&
		   add_offset(text.data + ISO_MINUTES_BYTES, text.data + text.len,
					  time);
}
