/*-------------------------------------------------------------------------
 *
 * time_fields.c
 *	  Read and write dates and times by a compiled pattern.
 *
 * Reading checks every field against the time that results, so a wrong day of
 * the week, or a year that is given twice and differs, does not fit.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/time_fields.h"

#include <stdlib.h>

#include "batch/parse_time.h"

/* "September", nine digits of a fraction, or +12:34:56. */
#define MAX_ITEM_BYTES 9

#define BIT(field) (1U << (field))

/* What the others are worked out from; these need no second look. */
#define PLAIN_FIELDS \
	(BIT(DF_FIELD_YEAR) | BIT(DF_FIELD_MONTH) | BIT(DF_FIELD_DAY) | \
	 BIT(DF_FIELD_HOUR) | BIT(DF_FIELD_MINUTE) | BIT(DF_FIELD_SECOND) | \
	 BIT(DF_FIELD_MICROS) | BIT(DF_FIELD_OFFSET))

typedef struct Fields
{
	unsigned given;
	int values[DF_NFIELDS];
} Fields;

static const char *const *const field_names[DF_NFIELDS] = {
	[DF_FIELD_MONTH] = df_month_names,
	[DF_FIELD_WEEKDAY] = df_weekday_names,
	[DF_FIELD_HALF_DAY] = (const char *const[]){"AM", "PM", NULL}};

static DfString
name_of(const DfTimeItem *item, int value)
{
	const char *name = field_names[item->field][value - 1];

	return (DfString){name, item->style == DF_STYLE_SHORT_NAME ?
								DF_SHORT_NAME_BYTES :
								strlen(name)};
}

static void
split_time(const DfParsedTime *time, int *values)
{
	int64_t days = df_floor_divide(time->micros, DF_MICROS_PER_DAY);
	int64_t micros = time->micros - days * DF_MICROS_PER_DAY;
	int seconds = (int) (micros / DF_MICROS_PER_SECOND);
	int hour = seconds / 3600;
	DfDate date = df_date_from_days(days);

	values[DF_FIELD_YEAR] = date.year;
	values[DF_FIELD_SPARK_YEAR] = date.year % 100;
	values[DF_FIELD_STRFTIME_YEAR] = date.year % 100;
	values[DF_FIELD_QUARTER] = (date.month + 2) / 3;
	values[DF_FIELD_MONTH] = date.month;
	values[DF_FIELD_DAY] = date.day;
	values[DF_FIELD_DAY_OF_YEAR] =
		(int) days - df_days_from_date((DfDate){date.year, 1, 1}) + 1;
	values[DF_FIELD_WEEKDAY] =
		(int) (days % 7 + 12) % 7 + 1; /* 0 is a Saturday */
	values[DF_FIELD_HOUR] = hour;
	values[DF_FIELD_HOUR_1_TO_24] = hour == 0 ? 24 : hour;
	values[DF_FIELD_HOUR_0_TO_11] = hour % 12;
	values[DF_FIELD_HOUR_1_TO_12] = (hour + 11) % 12 + 1;
	values[DF_FIELD_HALF_DAY] = hour / 12 + 1;
	values[DF_FIELD_MINUTE] = seconds / 60 % 60;
	values[DF_FIELD_SECOND] = seconds % 60;
	values[DF_FIELD_MICROS] = (int) (micros % DF_MICROS_PER_SECOND);
	values[DF_FIELD_OFFSET] = time->offset_seconds;
}

/* Each of these returns the text after the item, or NULL if it is not there. */

static const char *
read_number(const DfTimeItem *item, const char *text, const char *end,
			int *value)
{
	int number = 0;
	int count = 0;

	if (item->style == DF_STYLE_SPACED_NUMBER && text < end && *text == ' ')
		text++;
	for (; count < item->max_digits && text < end && df_is_digit(*text);
		 count++)
		number = number * 10 + (*text++ - '0');
	if (item->style == DF_STYLE_FRACTION)
		number = (int) ((uint64_t) number * DF_MICROS_PER_SECOND /
						df_power_of_ten(count));
	*value = number;
	return count >= item->min_digits ? text : NULL;
}

static const char *
read_name(const DfTimeItem *item, const char *text, const char *end, int *value)
{
	for (*value = 1; field_names[item->field][*value - 1] != NULL; (*value)++)
	{
		DfString name = name_of(item, *value);
		size_t same = 0;

		while (same < name.len && text + same < end &&
			   df_ascii_lower(text[same]) == df_ascii_lower(name.data[same]))
			same++;
		if (same == name.len)
			return text + same;
	}
	return NULL;
}

/* Any spelling will do, since none can be taken for another. */
static const char *
read_offset(const char *text, const char *end, int *value)
{
	for (ptrdiff_t len = DF_MIN(end - text, (ptrdiff_t) strlen("+00:00"));
		 len > 0; len--)
	{
		if (df_parse_offset((DfString){text, (size_t) len}, value))
			return text + len;
	}
	return NULL;
}

static const char *
read_field(const DfTimeItem *item, const char *text, const char *end,
		   Fields *fields)
{
	int value = 0;

	if (item->field == DF_FIELD_OFFSET)
		text = read_offset(text, end, &value);
	else if (item->max_digits == 0)
		text = read_name(item, text, end, &value);
	else
		text = read_number(item, text, end, &value);

	if ((fields->given & BIT(item->field)) &&
		fields->values[item->field] != value)
		return NULL;
	fields->given |= BIT(item->field);
	fields->values[item->field] = value;
	return text;
}

static const char *
read_items(const DfTimeItem *items, int nitems, const char *text,
		   const char *end, Fields *fields)
{
	for (const DfTimeItem *item = items; item < items + nitems && text != NULL;
		 item++)
	{
		if (item->style == DF_STYLE_LITERAL)
			text = text < end && *text == item->literal ? text + 1 : NULL;
		else if (item->style == DF_STYLE_OPTIONAL)
		{
			Fields with = *fields;
			const char *after =
				read_items(item + 1, item->width, text, end, &with);

			if (after != NULL)
			{
				*fields = with;
				text = after;
			}
			item += item->width;
		}
		else
			text = read_field(item, text, end, fields);
	}
	return text;
}

static int
field_or(const Fields *fields, DfTimeField field, int otherwise)
{
	return fields->given & BIT(field) ? fields->values[field] : otherwise;
}

/* Work out the plain fields that were not given from those that were. */
static void
derive_fields(Fields *fields)
{
	int *values = fields->values;
	int year = field_or(fields, DF_FIELD_SPARK_YEAR, -30) + 2000;
	int month = field_or(fields, DF_FIELD_QUARTER, 1) * 3 - 2;
	int day = 1;
	int hour = field_or(fields, DF_FIELD_HOUR_0_TO_11,
						values[DF_FIELD_HOUR_1_TO_12] % 12) +
			   (values[DF_FIELD_HALF_DAY] == 2 ? 12 : 0);

	if (fields->given & BIT(DF_FIELD_STRFTIME_YEAR))
		year = (values[DF_FIELD_STRFTIME_YEAR] + 31) % 100 + 1969;
	year = field_or(fields, DF_FIELD_YEAR, year);
	if ((fields->given & BIT(DF_FIELD_DAY_OF_YEAR)) && year > 0)
	{
		DfDate date =
			df_date_from_days(df_days_from_date((DfDate){year, 1, 1}) +
							  values[DF_FIELD_DAY_OF_YEAR] - 1);

		month = date.month;
		day = date.day;
	}
	hour = field_or(fields, DF_FIELD_HOUR_1_TO_24, hour) % 24;

	values[DF_FIELD_YEAR] = year;
	values[DF_FIELD_MONTH] = field_or(fields, DF_FIELD_MONTH, month);
	values[DF_FIELD_DAY] = field_or(fields, DF_FIELD_DAY, day);
	values[DF_FIELD_HOUR] = field_or(fields, DF_FIELD_HOUR, hour);
}

static bool
fields_agree(const Fields *fields, const DfParsedTime *time)
{
	int actual[DF_NFIELDS];

	split_time(time, actual);
	for (int field = 0; field < DF_NFIELDS; field++)
	{
		if (field_or(fields, field, actual[field]) != actual[field])
			return false;
	}
	return true;
}

bool
df_time_pattern_parse(const DfTimePattern *pattern, DfString text,
					  DfParsedTime *time)
{
	const char *end = text.data + text.len;
	Fields fields = {
		.values = {
			[DF_FIELD_YEAR] = 1970, [DF_FIELD_MONTH] = 1, [DF_FIELD_DAY] = 1}};
	const int *values = fields.values;
	bool plain;
	DfDate date;

	if (text.len == 0 || read_items(pattern->items, pattern->nitems, text.data,
									end, &fields) != end)
		return false;
	plain = (fields.given & ~PLAIN_FIELDS) == 0;
	if (!plain)
		derive_fields(&fields);

	date = (DfDate){values[DF_FIELD_YEAR], values[DF_FIELD_MONTH],
					values[DF_FIELD_DAY]};
	if (!df_date_is_valid(date) || values[DF_FIELD_HOUR] > 23 ||
		values[DF_FIELD_MINUTE] > 59 || values[DF_FIELD_SECOND] > 59)
		return false;
	*time = (DfParsedTime){
		.micros = df_days_from_date(date) * DF_MICROS_PER_DAY +
				  (values[DF_FIELD_HOUR] * 3600 + values[DF_FIELD_MINUTE] * 60 +
				   values[DF_FIELD_SECOND]) *
					  DF_MICROS_PER_SECOND +
				  values[DF_FIELD_MICROS],
		.has_offset = (fields.given & BIT(DF_FIELD_OFFSET)) != 0,
		.offset_seconds = values[DF_FIELD_OFFSET]};
	return plain || fields_agree(&fields, time);
}

/* Each of these returns the end of what it has written. */

static char *
write_number(char *out, int number, int width)
{
	unsigned rest = (unsigned) number;

	while (rest >= df_power_of_ten(width))
		width++;
	for (int i = width - 1; i >= 0; i--, rest /= 10)
		out[i] = (char) ('0' + rest % 10);
	return out + width;
}

/* Minutes and seconds are written wherever leaving them out would be wrong. */
static char *
write_offset(char *out, const DfTimeItem *item, int offset)
{
	int seconds = abs(offset);
	int parts[] = {seconds / 3600 % 100, seconds / 60 % 60, seconds % 60};
	int nparts = parts[2] != 0 ? 3 : parts[1] != 0 || item->width > 1 ? 2 : 1;

	if (offset == 0 && item->style == DF_STYLE_OFFSET_OR_Z)
	{
		*out = 'Z';
		return out + 1;
	}
	*out++ = offset < 0 ? '-' : '+';
	for (int i = 0; i < nparts; i++)
	{
		if (i > 0 && item->width == 3)
			*out++ = ':';
		out = write_number(out, parts[i], 2);
	}
	return out;
}

static char *
write_item(char *out, const DfTimeItem *item, int value)
{
	DfString name;

	switch (item->style)
	{
		case DF_STYLE_LITERAL:
			*out = item->literal;
			return out + 1;
		case DF_STYLE_NUMBER:
			return write_number(out, value, item->width);
		case DF_STYLE_SPACED_NUMBER:
			*out = ' ';
			return write_number(out + (value < 10), value, 1);
		case DF_STYLE_FRACTION:
			return write_number(
				out,
				(int) ((uint64_t) value * df_power_of_ten(item->width) /
					   DF_MICROS_PER_SECOND),
				item->width);
		case DF_STYLE_SHORT_NAME:
		case DF_STYLE_FULL_NAME:
			name = name_of(item, value);
			return mempcpy(out, name.data, name.len);
		case DF_STYLE_OFFSET:
		case DF_STYLE_OFFSET_OR_Z:
			return write_offset(out, item, value);
		case DF_STYLE_OPTIONAL:
			break;
	}
	return out;
}

size_t
df_time_pattern_max_length(const DfTimePattern *pattern)
{
	return (size_t) pattern->nitems * MAX_ITEM_BYTES;
}

size_t
df_time_pattern_format(const DfTimePattern *pattern, const DfParsedTime *time,
					   char *out)
{
	int values[DF_NFIELDS];
	char *next = out;

	split_time(time, values);
	for (int i = 0; i < pattern->nitems; i++)
		next = write_item(next, &pattern->items[i],
						  values[pattern->items[i].field]);
	return (size_t) (next - out);
}
