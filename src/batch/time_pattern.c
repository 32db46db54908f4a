/*-------------------------------------------------------------------------
 *
 * time_pattern.c
 *	  Compile Spark and strftime patterns for dates and times.
 *
 * A pattern with a percent sign is strftime's.  As in their homes, Spark's "dd"
 * reads exactly two digits, while "d" and "%d" read one or two.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/time_fields.h"

#define MAX_PATTERN_BYTES 1000

/* %T and its like stand for five items. */
#define MAX_ITEMS_PER_BYTE 3

/* A letter, repeated "fewest" to "most" times. */
typedef struct Letter
{
	char letter;
	int fewest;
	int most;
	DfTimeStyle style;
	DfTimeField field;
	int digits;
} Letter;

static const Letter spark_letters[] = {
	{'y', 2, 2, DF_STYLE_NUMBER, DF_FIELD_SPARK_YEAR, 2},
	{'y', 1, 4, DF_STYLE_NUMBER, DF_FIELD_YEAR, 4},
	{'Q', 1, 2, DF_STYLE_NUMBER, DF_FIELD_QUARTER, 2},
	{'M', 1, 2, DF_STYLE_NUMBER, DF_FIELD_MONTH, 2},
	{'M', 3, 3, DF_STYLE_SHORT_NAME, DF_FIELD_MONTH, 0},
	{'M', 4, 4, DF_STYLE_FULL_NAME, DF_FIELD_MONTH, 0},
	{'d', 1, 2, DF_STYLE_NUMBER, DF_FIELD_DAY, 2},
	{'D', 1, 3, DF_STYLE_NUMBER, DF_FIELD_DAY_OF_YEAR, 3},
	{'E', 1, 3, DF_STYLE_SHORT_NAME, DF_FIELD_WEEKDAY, 0},
	{'E', 4, 4, DF_STYLE_FULL_NAME, DF_FIELD_WEEKDAY, 0},
	{'H', 1, 2, DF_STYLE_NUMBER, DF_FIELD_HOUR, 2},
	{'k', 1, 2, DF_STYLE_NUMBER, DF_FIELD_HOUR_1_TO_24, 2},
	{'K', 1, 2, DF_STYLE_NUMBER, DF_FIELD_HOUR_0_TO_11, 2},
	{'h', 1, 2, DF_STYLE_NUMBER, DF_FIELD_HOUR_1_TO_12, 2},
	{'a', 1, 1, DF_STYLE_FULL_NAME, DF_FIELD_HALF_DAY, 0},
	{'m', 1, 2, DF_STYLE_NUMBER, DF_FIELD_MINUTE, 2},
	{'s', 1, 2, DF_STYLE_NUMBER, DF_FIELD_SECOND, 2},
	{'S', 1, 9, DF_STYLE_FRACTION, DF_FIELD_MICROS, 0},
	{'X', 1, 3, DF_STYLE_OFFSET_OR_Z, DF_FIELD_OFFSET, 0},
	{'x', 1, 3, DF_STYLE_OFFSET, DF_FIELD_OFFSET, 0},
	{'Z', 1, 3, DF_STYLE_OFFSET, DF_FIELD_OFFSET, 0},
	{'Z', 5, 5, DF_STYLE_OFFSET_OR_Z, DF_FIELD_OFFSET, 0},
};

/* Each code of strftime that Spark can spell. */
static const char *const strftime_codes[128] = {
	['Y'] = "yyyy",		['y'] = "yy",		['m'] = "MM",
	['b'] = "MMM",		['h'] = "MMM",		['B'] = "MMMM",
	['d'] = "dd",		['e'] = "dd",		['j'] = "DDD",
	['a'] = "EEE",		['A'] = "EEEE",		['H'] = "HH",
	['k'] = "HH",		['I'] = "hh",		['l'] = "hh",
	['p'] = "a",		['M'] = "mm",		['S'] = "ss",
	['f'] = "SSSSSS",	['z'] = "xx",		['F'] = "yyyy-MM-dd",
	['D'] = "MM/dd/yy", ['T'] = "HH:mm:ss", ['R'] = "HH:mm",
	['n'] = "\n",		['t'] = "\t",		['%'] = "%"};

static void
add_literal(DfTimePattern *pattern, char literal)
{
	pattern->items[pattern->nitems++] =
		(DfTimeItem){.style = DF_STYLE_LITERAL, .literal = literal};
}

static DfStatus
unsupported(const DfTimePattern *pattern, const char *part, int len,
			DfError *err)
{
	df_error_set(err, DF_BAD_OPTION,
				 "\"%.*s\" is not supported in the time pattern \"%s\"", len,
				 part, pattern->text);
	df_error_hint(
		err, "Write a pattern such as yyyy-MM-dd'T'HH:mm:ss.SSSXXX, with "
			 "other letters in single quotes, or %%Y-%%m-%%d %%H:%%M:%%S.");
	return DF_BAD_OPTION;
}

static DfStatus
unbalanced(const DfTimePattern *pattern, const char *what, DfError *err)
{
	return df_fail(err, DF_BAD_OPTION,
				   "unmatched %s in the time pattern \"%s\"", what,
				   pattern->text);
}

/* Add the run of one letter at *text, and move past it. */
static DfStatus
add_letters(DfTimePattern *pattern, const char **text, DfError *err)
{
	const char *run = *text;
	int count = (int) strspn(run, (char[]){*run, '\0'});
	char name = (char) (*run == 'L' ? 'M' : *run == 'q' ? 'Q' : *run);

	*text += count;
	for (size_t i = 0; i < DF_LENGTHOF(spark_letters); i++)
	{
		const Letter *letter = &spark_letters[i];
		bool fraction = letter->style == DF_STYLE_FRACTION;

		if (letter->letter != name || count < letter->fewest ||
			count > letter->most)
			continue;
		pattern->items[pattern->nitems++] =
			(DfTimeItem){.style = letter->style,
						 .field = letter->field,
						 .width = name != 'Z' ? count : 2 + (count == 5),
						 .min_digits = fraction ? 1 : count,
						 .max_digits = fraction ? count : letter->digits};
		return DF_OK;
	}
	return unsupported(pattern, run, count, err);
}

/* Add the quoted text at *text, in which two quotes are one, and move past. */
static DfStatus
add_quoted(DfTimePattern *pattern, const char **text, DfError *err)
{
	const char *next = *text + 1;

	if (*next == '\'')
		add_literal(pattern, '\'');
	else
	{
		for (; *next != '\'' || next[1] == '\''; next += 1 + (*next == '\''))
		{
			if (*next == '\0')
				return unbalanced(pattern, "quote", err);
			add_literal(pattern, *next);
		}
	}
	*text = next + 1;
	return DF_OK;
}

/* Add items up to the end of the text, or of the optional section. */
static DfStatus
add_spark(DfTimePattern *pattern, const char **text, DfError *err)
{
	while (**text != '\0' && **text != ']')
	{
		char lower = df_ascii_lower(**text);
		int first = pattern->nitems;

		if (lower >= 'a' && lower <= 'z')
			DF_TRY(add_letters(pattern, text, err));
		else if (**text == '\'')
			DF_TRY(add_quoted(pattern, text, err));
		else if (**text == '[')
		{
			(*text)++;
			pattern->nitems++;
			DF_TRY(add_spark(pattern, text, err));
			if (*(*text)++ != ']')
				return unbalanced(pattern, "bracket", err);
			pattern->items[first] =
				(DfTimeItem){.style = DF_STYLE_OPTIONAL,
							 .width = pattern->nitems - first - 1};
		}
		else
			add_literal(pattern, *(*text)++);
	}
	return DF_OK;
}

/* Make an item that was spelt for Spark behave as strftime's code does. */
static void
adapt_to_strftime(DfTimeItem *item, char code, bool unpadded)
{
	if (item->style != DF_STYLE_NUMBER)
		return;
	if (item->field == DF_FIELD_SPARK_YEAR)
		item->field = DF_FIELD_STRFTIME_YEAR;
	else if (item->field != DF_FIELD_YEAR)
		item->min_digits = 1;

	if (unpadded)
		item->width = 1;
	else if (strchr("ekl", code) != NULL)
		item->style = DF_STYLE_SPACED_NUMBER;
}

static DfStatus
add_strftime(DfTimePattern *pattern, const char *text, DfError *err)
{
	for (; *text != '\0'; text++)
	{
		const char *start = text;
		const char *spark;
		int first = pattern->nitems;

		if (*text != '%')
		{
			add_literal(pattern, *text);
			continue;
		}
		text += text[1] == '-' ? 2 : 1;
		spark = (unsigned char) *text < DF_LENGTHOF(strftime_codes) ?
					strftime_codes[(unsigned char) *text] :
					NULL;
		if (spark == NULL)
			return unsupported(pattern, start, (int) (text - start) + 1, err);
		DF_TRY(add_spark(pattern, &spark, err));
		for (int i = first; i < pattern->nitems; i++)
			adapt_to_strftime(&pattern->items[i], *text, start[1] == '-');
	}
	return DF_OK;
}

static bool
has_field(const DfTimePattern *pattern, DfTimeField first, DfTimeField last)
{
	for (const DfTimeItem *item = pattern->items;
		 item < pattern->items + pattern->nitems; item++)
	{
		if (item->style != DF_STYLE_LITERAL &&
			item->style != DF_STYLE_OPTIONAL && item->field >= first &&
			item->field <= last)
			return true;
	}
	return false;
}

/* yyyy-mm-dd would put every date in January. */
static DfStatus
check_month(const DfTimePattern *pattern, DfError *err)
{
	if (!has_field(pattern, DF_FIELD_YEAR, DF_FIELD_STRFTIME_YEAR) ||
		!has_field(pattern, DF_FIELD_MINUTE, DF_FIELD_MINUTE) ||
		has_field(pattern, DF_FIELD_MONTH, DF_FIELD_MONTH) ||
		has_field(pattern, DF_FIELD_DAY_OF_YEAR, DF_FIELD_DAY_OF_YEAR))
		return DF_OK;
	df_error_set(err, DF_BAD_OPTION,
				 "time pattern \"%s\" has a year and minutes, but no month",
				 pattern->text);
	df_error_hint(err,
				  "The month is MM or %%m, and the minutes are mm or %%M.");
	return DF_BAD_OPTION;
}

DfStatus
df_time_pattern_compile(const char *text, DfArena *arena,
						const DfTimePattern **pattern, DfError *err)
{
	size_t len = strlen(text);
	DfTimePattern *result;

	if (len == 0 || len > MAX_PATTERN_BYTES)
		return df_fail(err, DF_BAD_OPTION,
					   "a time pattern must have between 1 and %d bytes",
					   MAX_PATTERN_BYTES);
	if ((result = df_arena_alloc_zero(arena, sizeof(*result))) == NULL ||
		(result->text = df_arena_copy(arena, df_string(text))) == NULL ||
		(result->items = df_arena_alloc(arena, len * MAX_ITEMS_PER_BYTE *
												   sizeof(DfTimeItem))) == NULL)
		return df_no_memory(err);

	*pattern = result;
	if (strchr(text, '%') != NULL)
		DF_TRY(add_strftime(result, text, err));
	else
	{
		DF_TRY(add_spark(result, &text, err));
		if (*text != '\0')
			return unbalanced(result, "bracket", err);
	}
	return check_month(result, err);
}

const char *
df_time_pattern_text(const DfTimePattern *pattern)
{
	return pattern->text;
}
