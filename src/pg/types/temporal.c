/*-------------------------------------------------------------------------
 *
 * temporal.c
 *	  Read any date or time that means the same on every day and everywhere.
 *
 * PostgreSQL's input functions accept "today", settle 03/04/2024 by DateStyle,
 * take GMT+1 to be west of Greenwich, and drop an offset that the type has
 * no room for.  So the text is first decoded here, to find those cases.  The
 * session's zone is the table's.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"

#include "batch/calendar.h"
#include "pg/compat.h"
#include "pg/types/type_reader.h"

typedef struct Tokens
{
	char buffer[MAXDATELEN + MAXDATEFIELDS];
	char *fields[MAXDATEFIELDS];
	int kinds[MAXDATEFIELDS];
	int count;
} Tokens;

typedef struct Decoded
{
	bool valid;
	struct pg_tm tm;
} Decoded;

bool
df_is_temporal(Oid typid)
{
	return typid == DATEOID || typid == TIMESTAMPOID ||
		   typid == TIMESTAMPTZOID || typid == TIMEOID || typid == TIMETZOID;
}

static bool
tokenize(const char *text, Tokens *tokens)
{
	return ParseDateTime(text, tokens->buffer, sizeof(tokens->buffer),
						 tokens->fields, tokens->kinds, MAXDATEFIELDS,
						 &tokens->count) == 0;
}

static bool
has_word(const Tokens *tokens, const char *word)
{
	for (int i = 0; i < tokens->count; i++)
	{
		if (strcmp(tokens->fields[i], word) == 0)
			return true;
	}
	return false;
}

static bool
is_relative(const Tokens *tokens)
{
	return has_word(tokens, NOW) || has_word(tokens, TODAY) ||
		   has_word(tokens, YESTERDAY) || has_word(tokens, TOMORROW);
}

/* Make a plain offset of GMT+1 or UTC-0500, but not of the zone Etc/GMT+1. */
static void
blank_offset_prefix(char *text)
{
	for (char *sign = text; (sign = strpbrk(sign, "+-")) != NULL; sign++)
	{
		char *word = sign;

		while (word > text &&
			   (isalpha((unsigned char) word[-1]) || word[-1] == '/'))
			word--;
		if (sign - word == 3 && (pg_strncasecmp(word, "GMT", 3) == 0 ||
								 pg_strncasecmp(word, "UTC", 3) == 0))
			memset(word, ' ', 3);
	}
}

static size_t
leading_digits(const Tokens *tokens)
{
	return tokens->count > 0 && tokens->kinds[0] == DTK_NUMBER ?
			   strspn(tokens->fields[0], "0123456789") :
			   0;
}

/* PostgreSQL takes 1741351209 for 9 December of the year 174135. */
static bool
is_count(const Tokens *tokens)
{
	return tokens->count == 1 && leading_digits(tokens) > strlen("yyyymmdd");
}

/* And 201203 for 3 December 2020, whatever DateStyle says. */
static bool
is_short_date(const Tokens *tokens)
{
	return leading_digits(tokens) >= strlen("yymmdd") &&
		   leading_digits(tokens) < strlen("yyyymmdd");
}

/* Decoding spoils the tokens, so it starts from the text each time. */
static Decoded
decode(const char *text, bool time_only, bool allow_offset)
{
	Decoded decoded = {0};
	Tokens tokens;
	fsec_t fraction;
	int kind;
	int offset;

	decoded.valid =
		tokenize(text, &tokens) &&
		df_decode_time((time_only ? DecodeTimeOnly : DecodeDateTime),
					   tokens.fields, tokens.kinds, tokens.count, &kind,
					   &decoded.tm, &fraction,
					   allow_offset ? &offset : NULL) == 0;
	return decoded;
}

static bool
same_day(const Decoded *a, const Decoded *b)
{
	return a->valid == b->valid &&
		   (!a->valid ||
			(a->tm.tm_year == b->tm.tm_year && a->tm.tm_mon == b->tm.tm_mon &&
			 a->tm.tm_mday == b->tm.tm_mday));
}

static bool
depends_on_field_order(const char *text, bool time_only)
{
	static const int orders[] = {DATEORDER_MDY, DATEORDER_DMY, DATEORDER_YMD};
	int saved_order = DateOrder;
	Decoded decoded[lengthof(orders)];

	if (strspn(text, "0123456789") == 4 && text[4] == '-')
		return false;

	PG_TRY();
	{
		for (size_t i = 0; i < lengthof(orders); i++)
		{
			DateOrder = orders[i];
			decoded[i] = decode(text, time_only, true);
		}
	}
	PG_FINALLY();
	{
		DateOrder = saved_order;
	}
	PG_END_TRY();
	return !same_day(&decoded[0], &decoded[1]) ||
		   !same_day(&decoded[0], &decoded[2]);
}

/*
 * A timetz with neither date nor offset takes the offset of the day it is read.
 */
static bool
takes_todays_offset(Oid typid, const char *text)
{
	long offset;

	return typid == TIMETZOID &&
		   !pg_get_timezone_offset(session_timezone, &offset) &&
		   decode(text, true, false).valid;
}

/*
 * Whether valid text has an offset that the type's input function would drop.
 */
static bool
drops_offset(Oid typid, const char *text, const Tokens *tokens)
{
	Decoded decoded;
	bool has_time;

	if (typid == TIMESTAMPTZOID || typid == TIMETZOID ||
		decode(text, false, false).valid)
		return false;
	if (typid == TIMEOID)
		return !decode(text, true, false).valid;
	if (typid == TIMESTAMPOID)
		return true;

	/* 2024-03-04+02 is a whole day, not the midnight at its start. */
	decoded = decode(text, false, true);
	has_time = decoded.tm.tm_hour != 0 || decoded.tm.tm_min != 0 ||
			   decoded.tm.tm_sec != 0;
	for (int i = 0; i < tokens->count; i++)
		has_time |=
			tokens->kinds[i] == DTK_TIME || strcmp(tokens->fields[i], "t") == 0;
	return has_time;
}

static Datum
call_unconstrained(PGFunction input, const char *text)
{
	return DirectFunctionCall3(input, CStringGetDatum(text),
							   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

static bool
shift_time(DfTypeReader *reader, const char *text, Datum *datum,
		   DfInputFailure *failure)
{
	TimeTzADT *time = DatumGetTimeTzADTP(call_unconstrained(timetz_in, text));
	long offset;
	int64 micros;

	if (!pg_get_timezone_offset(session_timezone, &offset))
	{
		failure->hint = "Use the type time with time zone.";
		return df_refuse(
			failure, ERRCODE_INVALID_DATETIME_FORMAT,
			"cannot move a time without a date to time zone \"%s\"",
			pg_get_timezone_name(session_timezone));
	}
	micros = time->time + (time->zone + offset) * USECS_PER_SEC;
	micros -= df_floor_divide(micros, USECS_PER_DAY) * USECS_PER_DAY;
	*datum = DirectFunctionCall2(time_scale, TimeADTGetDatum(micros),
								 Int32GetDatum(reader->typmod));
	return true;
}

static bool
apply_offset(DfTypeReader *reader, const char *text, Datum *datum,
			 DfInputFailure *failure)
{
	Datum instant;

	if (reader->typid == TIMEOID)
		return shift_time(reader, text, datum, failure);

	instant = call_unconstrained(timestamptz_in, text);
	if (reader->typid == DATEOID)
		*datum = DirectFunctionCall1(timestamptz_date, instant);
	else
		*datum = DirectFunctionCall2(
			timestamp_scale,
			DirectFunctionCall1(timestamptz_timestamp, instant),
			Int32GetDatum(reader->typmod));
	return true;
}

/* PostgreSQL would choose Israel's, whatever the table's zone calls so. */
static bool
read_in_ist(DfTypeReader *reader, const char *text, Datum *datum,
			DfInputFailure *failure)
{
	const char *word = strcasestr(text, "IST");
	pg_time_t epoch = 0;
	long offset;
	int is_dst;

	if (pg_interpret_timezone_abbrev("IST", &epoch, &offset, &is_dst,
									 session_timezone))
		return df_read_temporal(
			reader,
			psprintf("%.*s %+03ld:%02ld %s", (int) (word - text), text,
					 offset / SECS_PER_HOUR,
					 offset % SECS_PER_HOUR / SECS_PER_MINUTE,
					 word + strlen("IST")),
			datum, failure);
	failure->hint =
		"Set the option \"timezone\" to Asia/Kolkata, Europe/Dublin or Asia/Jerusalem.";
	return df_refuse(
		failure, ERRCODE_INVALID_DATETIME_FORMAT,
		"time zone \"IST\" may be that of India, Ireland or Israel");
}

bool
df_read_temporal(DfTypeReader *reader, char *text, Datum *datum,
				 DfInputFailure *failure)
{
	bool time_only = reader->typid == TIMEOID || reader->typid == TIMETZOID;
	Tokens tokens;

	blank_offset_prefix(text);
	if (!tokenize(text, &tokens))
		tokens.count = 0;
	if (is_relative(&tokens) || takes_todays_offset(reader->typid, text))
		return df_refuse(failure, ERRCODE_INVALID_DATETIME_FORMAT,
						 "value of type %s depends on when it is read",
						 format_type_be(reader->typid));

	if (has_word(&tokens, "ist"))
		return read_in_ist(reader, text, datum, failure);

	/* This also replaces PostgreSQL's hint about DateStyle. */
	if (strncmp(text, "0000-00-00", 10) == 0)
		failure->hint =
			"This is MySQL's mark for no date. Read the column as text, and use nullif().";
	else if (reader->typid == DATEOID)
		failure->hint =
			"Set the option \"date_format\" to the spelling of the dates, such as dd/MM/yyyy or MM/dd/yyyy.";
	else if (!time_only)
		failure->hint =
			"Set the option \"timestamp_format\" to the spelling of the timestamps, such as dd/MM/yyyy HH:mm:ss.";

	if (is_count(&tokens) && !time_only)
	{
		failure->detail =
			"A count since 1970 can be read as text, and converted by dynframe.to_timestamp().";
		return df_refuse(failure, ERRCODE_INVALID_DATETIME_FORMAT,
						 "invalid input syntax for type %s",
						 format_type_be(reader->typid));
	}
	if ((is_short_date(&tokens) && !time_only) ||
		depends_on_field_order(text, time_only))
		return df_refuse(failure, ERRCODE_INVALID_DATETIME_FORMAT,
						 "order of day, month and year is unknown");
	if (!df_call_type_input(reader, text, datum, failure))
		return false;
	failure->hint = NULL;
	return !drops_offset(reader->typid, text, &tokens) ||
		   apply_offset(reader, text, datum, failure);
}
