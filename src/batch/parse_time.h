/*-------------------------------------------------------------------------
 *
 * parse_time.h
 *	  Parse the common spellings of dates and times that need no pattern.
 *
 * The text is padded, and has no spaces around it.  False only means that the
 * backend must decide.  The common cases are inline, for loops over columns.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_PARSE_TIME_H
#define DF_BATCH_PARSE_TIME_H

#include "batch/calendar.h"
#include "batch/digits.h"

#define DF_ISO_DATE_BYTES 10
#define DF_ISO_SECONDS_BYTES 19

/* In English, ending with NULL.  A short name is the start of a full one. */
#define DF_SHORT_NAME_BYTES 3
extern const char *const df_month_names[];
extern const char *const df_weekday_names[];

/* Add what may follow the seconds: a fraction, then an offset. */
extern bool df_parse_time_suffix(const char *text, const char *end,
								 DfParsedTime *time);

/* A whole offset, such as Z, +02, -0330 or +05:45. */
extern bool df_parse_offset(DfString text, int *offset_seconds);

/* 20240304, or a time without seconds. */
extern bool df_parse_rare_time(DfString text, DfParsedTime *time);

/* 4 Mar 2024, or March 4, 2024; perhaps after a weekday and before a time. */
extern bool df_parse_worded_time(DfString text, DfParsedTime *time);

/* Byte i of the result is the number that digits i and i + 1 make. */
static inline uint64_t
df_digit_pairs(uint64_t digits)
{
	return digits * 10 + (digits >> 8);
}

/* 2024-03-04 or 2024/03/04. */
static DF_ALWAYS_INLINE bool
df_parse_iso_date(const char *text, int32_t *days)
{
	uint64_t head = df_load_word(text) ^
					df_load_word(text[4] == '/' ? "0000/00/" : "0000-00-");
	uint64_t tail = df_load_digits(text + 8) & 0xFFFF;
	uint64_t pairs = df_digit_pairs(head);
	DfDate date = {(uint8_t) pairs * 100 + (uint8_t) (pairs >> 16),
				   (uint8_t) (pairs >> 40), (uint8_t) df_digit_pairs(tail)};

	if ((df_non_digits(head) | df_non_digits(tail) |
		 (head & 0xFF0000FF00000000)) != 0 ||
		!df_date_is_valid(date))
		return false;
	*days = df_days_from_date(date);
	return true;
}

/* T, or a space, and then the eight bytes "clock", which are as 23:59:59. */
static DF_ALWAYS_INLINE bool
df_add_iso_clock(char separator, uint64_t clock, DfParsedTime *time)
{
	uint64_t digits = clock ^ df_load_word("00:00:00");
	uint64_t pairs = df_digit_pairs(digits);
	int hour = (uint8_t) pairs;
	int minute = (uint8_t) (pairs >> 24);
	int second = (uint8_t) (pairs >> 48);

	time->micros += (hour * 3600 + minute * 60 + second) * DF_MICROS_PER_SECOND;
	return (separator == ' ' || separator == 'T') &&
		   (df_non_digits(digits) | (digits & 0x0000FF0000FF0000)) == 0 &&
		   hour < 24 && minute < 60 && second < 60;
}

/*
 * All that follows a date: a separator, a clock with seconds, and any suffix.
 */
static DF_ALWAYS_INLINE bool
df_add_iso_time(const char *text, const char *end, DfParsedTime *time)
{
	const char *suffix = text + (DF_ISO_SECONDS_BYTES - DF_ISO_DATE_BYTES);

	return suffix <= end &&
		   df_add_iso_clock(text[0], df_load_word(text + 1), time) &&
		   (suffix == end || df_parse_time_suffix(suffix, end, time));
}

/* A date, with or without a time. */
static DF_ALWAYS_INLINE bool
df_parse_iso_time(DfString text, DfParsedTime *time)
{
	const char *clock = text.data + DF_ISO_DATE_BYTES + 1;
	int32_t days;

	if (text.len != DF_ISO_DATE_BYTES &&
		(text.len < DF_ISO_SECONDS_BYTES || clock[5] != ':'))
		return df_parse_rare_time(text, time);
	if (!df_parse_iso_date(text.data, &days))
		return false;
	*time = (DfParsedTime){.micros = days * DF_MICROS_PER_DAY};
	return text.len == DF_ISO_DATE_BYTES ||
		   df_add_iso_time(clock - 1, text.data + text.len, time);
}

#endif
