/*-------------------------------------------------------------------------
 *
 * parse_time.c
 *	  The less common parts of dates and times that need no pattern.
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

const char *const df_month_names[] = {
	"January", "February",	"March",   "April",	   "May",	   "June", "July",
	"August",  "September", "October", "November", "December", NULL};
const char *const df_weekday_names[] = {"Monday",	"Tuesday", "Wednesday",
										"Thursday", "Friday",  "Saturday",
										"Sunday",	NULL};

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

/* Each of these moves past what it has found at the start of the text. */

static bool
take(DfString *text, size_t len)
{
	*text = (DfString){text->data + len, text->len - len};
	return true;
}

static bool
take_char(DfString *text, char c)
{
	return text->len > 0 && text->data[0] == c && take(text, 1);
}

static bool
take_number(DfString *text, ptrdiff_t fewest, ptrdiff_t most, int *number)
{
	uint64_t digits = 0;
	ptrdiff_t count =
		df_take_digits(text->data, text->data + text->len, &digits) -
		text->data;

	*number = (int) digits;
	return count >= fewest && count <= most && take(text, (size_t) count);
}

/* A full or short name, capitalized; the first is number 1. */
static bool
take_name(DfString *text, const char *const *names, int *number)
{
	if (text->len < DF_SHORT_NAME_BYTES)
		return false;
	for (*number = 1; *names != NULL; names++, (*number)++)
	{
		if (memcmp(text->data, *names, DF_SHORT_NAME_BYTES) == 0)
			return take(text, df_string_starts_with(*text, df_string(*names)) ?
								  strlen(*names) :
								  DF_SHORT_NAME_BYTES);
	}
	return false;
}

static bool
take_space(DfString *text)
{
	take_char(text, ',');
	return take_char(text, ' ');
}

static bool
take_worded_date(DfString *text, DfDate *date)
{
	char separator;

	if (!take_number(text, 1, 2, &date->day))
		return take_name(text, df_month_names, &date->month) &&
			   take_char(text, ' ') && take_number(text, 1, 2, &date->day) &&
			   take_space(text) && take_number(text, 4, 4, &date->year);

	separator = text->data[0] == '-' ? '-' : ' ';
	return take_char(text, separator) &&
		   take_name(text, df_month_names, &date->month) &&
		   take_char(text, separator) && take_number(text, 4, 4, &date->year);
}

bool
df_parse_worded_time(DfString text, DfParsedTime *time)
{
	DfDate date;
	int weekday;

	/*
	 * PostgreSQL does not check the weekday, but refuses one before 4-Mar-2024.
	 */
	if (take_name(&text, df_weekday_names, &weekday) &&
		(!take_space(&text) ||
		 memchr(text.data, '-', DF_MIN(text.len, strlen("04-"))) != NULL))
		return false;
	if (!take_worded_date(&text, &date) || !df_date_is_valid(date))
		return false;
	*time =
		(DfParsedTime){.micros = df_days_from_date(date) * DF_MICROS_PER_DAY};
	return text.len == 0 ||
		   (text.data[0] == ' ' &&
			df_add_iso_time(text.data, text.data + text.len, time));
}
