/*-------------------------------------------------------------------------
 *
 * kind.c
 *	  The rules of inference.
 *
 * Text counts as a number or a time only if its value says all that the text
 * did: 00501 and +4930123 do not, nor does a time with nanoseconds.
 *
 *-------------------------------------------------------------------------
 */
#include "format/shape/kind.h"

#include "batch/parse_number.h"
#include "batch/parse_time.h"
#include "format/shape/thousands.h"

/* Of PostgreSQL's numeric. */
#define MAX_WHOLE_DIGITS 131072
#define MAX_FRACTION_DIGITS 16383

#define MICRO_DIGITS 6

/* Of an MD5 hash, or a UUID without its hyphens. */
#define MIN_HASH_BYTES 32

static size_t
skip_digits(DfString text, size_t offset)
{
	while (offset < text.len && df_is_digit(text.data[offset]))
		offset++;
	return offset;
}

/* What starts at "offset" with an e, if anything does; cut off if huge. */
static int64_t
read_exponent(DfString text, size_t offset)
{
	int64_t exponent = 0;

	for (size_t i = offset + 1; i < text.len && exponent <= INT32_MAX; i++)
	{
		if (df_is_digit(text.data[i]))
			exponent = exponent * 10 + (text.data[i] - '0');
	}
	return exponent > 0 && text.data[offset + 1] == '-' ? -exponent : exponent;
}

DfKind
df_measure_number(DfString text, DfDigits *most)
{
	int64_t integer;
	size_t point;
	size_t end;
	int64_t exponent;
	int64_t whole;
	int64_t fraction;

	if (df_parse_integer(text, INT64_MAX, &integer))
		return DF_KIND_INTEGER;

	df_string_advance(&text, text.data[0] == '-');
	point = end = skip_digits(text, 0);
	if (point < text.len && df_ascii_lower(text.data[point]) != 'e')
		end = skip_digits(text, point + 1);
	exponent = read_exponent(text, end);
	whole = (int64_t) point + exponent;
	fraction = (int64_t) (end - point - (end > point)) - exponent;
	if (whole > MAX_WHOLE_DIGITS || fraction > MAX_FRACTION_DIGITS)
		return DF_KIND_UNSTORABLE;
	*most = df_most_digits(*most, (DfDigits){(int) whole, (int) fraction});
	return DF_KIND_NUMBER;
}

DfKind
df_kind_of_number(DfString text)
{
	return df_measure_number(text, &(DfDigits){0});
}

static bool
has_nanoseconds(DfString time)
{
	size_t first = DF_ISO_SECONDS_BYTES + 1 + MICRO_DIGITS;
	size_t end;

	if (time.len <= first || time.data[DF_ISO_SECONDS_BYTES] != '.')
		return false;
	end = skip_digits(time, DF_ISO_SECONDS_BYTES + 1);
	while (end > first && time.data[end - 1] == '0')
		end--;
	return end > first;
}

static DfKind
kind_of_time(const DfParsedTime *time, bool has_clock)
{
	if (!has_clock)
		return DF_KIND_DATE;
	return time->has_offset ? DF_KIND_TIMESTAMPTZ : DF_KIND_TIMESTAMP;
}

DfKind
df_kind_of_string(DfString text)
{
	DfParsedTime time;

	if (text.len < DF_ISO_DATE_BYTES ||
		(text.data[4] != '-' && text.data[4] != '/') ||
		!df_parse_iso_time(text, &time) || has_nanoseconds(text))
		return DF_KIND_TEXT;
	return kind_of_time(&time, text.len > DF_ISO_DATE_BYTES);
}

/* Without a sign or a fraction before it, as in 12E3, it is rather a code. */
static bool
is_exponent(DfString text, size_t offset, bool after_fraction)
{
	size_t digits = offset + 1;

	if (digits >= text.len || df_ascii_lower(text.data[offset]) != 'e')
		return false;
	if (text.data[digits] == '-' || text.data[digits] == '+')
		digits++;
	else if (!after_fraction)
		return false;
	return digits < text.len && skip_digits(text, digits) == text.len;
}

DfKind
df_kind_of_numeral(DfString text)
{
	size_t start = text.data[0] == '-';
	size_t point = skip_digits(text, start);
	size_t end = point;
	bool zero = text.data[start] == '0';
	DfKind kind;

	if (point == start || (zero && point > start + 1))
		return DF_KIND_TEXT;
	if (point + 1 < text.len && df_is_digit(text.data[point + 1]) &&
		(text.data[point] == '.' || text.data[point] == ','))
		end = skip_digits(text, point + 1);
	if (end < text.len && !is_exponent(text, end, end > point))
		return DF_KIND_TEXT;

	kind = df_kind_of_number(text);
	if (kind == DF_KIND_UNSTORABLE)
		return DF_KIND_TEXT;
	if (end == point || text.data[point] == '.')
		return kind;
	if (!zero && point - start <= DF_GROUP_DIGITS &&
		text.len == point + 1 + DF_GROUP_DIGITS)
		return DF_KIND_COMMA_DOUBTFUL;
	return DF_KIND_COMMA_NUMBER;
}

static bool
is_word(DfString text, const char *lower)
{
	size_t same = 0;

	if (text.len != strlen(lower))
		return false;
	while (same < text.len && df_ascii_lower(text.data[same]) == lower[same])
		same++;
	return same == text.len;
}

/* 4 Mar 2024 or March 4, 2024, perhaps with a time in whole seconds. */
static DfKind
kind_of_worded_time(DfString text)
{
	DfParsedTime time;

	if (!df_parse_worded_time(text, &time) ||
		memchr(text.data, '.', text.len) != NULL)
		return DF_KIND_TEXT;
	return kind_of_time(&time, memchr(text.data, ':', text.len) != NULL);
}

/* Only with a fraction, since 100,200,300 may be a list. */
static bool
is_grouped(DfString text, char separator, char point)
{
	size_t len = df_grouped_length(text, separator);

	return len > 0 && text.data[0] != '+' && len + 1 < text.len &&
		   text.data[len] == point && text.len <= MAX_FRACTION_DIGITS &&
		   skip_digits(text, len + 1) == text.len;
}

/* The kind of a field that is no plain number, boolean or time. */
static DfKind
kind_of_other(DfString text)
{
	bool negative = text.data[0] == '-';
	DfString word = {text.data + negative, text.len - negative};

	if (df_is_digit(word.data[0]))
		return is_grouped(text, ',', '.') ? DF_KIND_GROUPED_NUMBER :
			   is_grouped(text, '.', ',') ? DF_KIND_GROUPED_COMMA_NUMBER :
											DF_KIND_TEXT;
	if (text.len == 1 && (text.data[0] == 't' || text.data[0] == 'f'))
		return text.data[0] == 't' ? DF_KIND_LETTER_T : DF_KIND_LETTER_F;
	return is_word(text, "nan") || is_word(word, "inf") ||
				   is_word(word, "infinity") ?
			   DF_KIND_NOT_FINITE :
			   DF_KIND_TEXT;
}

DfKind
df_kind_of_field(DfString text)
{
	DfKind kind;

	if (text.len == 0)
		return DF_KIND_EMPTY;
	if (is_word(text, "true") || is_word(text, "false"))
		return DF_KIND_BOOLEAN;
	kind = df_kind_of_numeral(text);
	if (kind == DF_KIND_TEXT)
		kind = df_kind_of_string(text);
	if (kind == DF_KIND_TEXT)
		kind = kind_of_worded_time(text);
	return kind == DF_KIND_TEXT ? kind_of_other(text) : kind;
}

/* Take off any number at the start, and say if there was one. */
static bool
take_number(DfString *text, bool is_hex)
{
	size_t len = 0;

	while (len < text->len &&
		   (df_is_digit(text->data[len]) ||
			(is_hex && df_ascii_lower(text->data[len]) >= 'a' &&
			 df_ascii_lower(text->data[len]) <= 'f')))
		len++;
	df_string_advance(text, len);
	return len > 0;
}

bool
df_is_code_like(DfString text, DfString below)
{
	bool is_hex = text.len >= MIN_HASH_BYTES && text.len == below.len;
	bool has_number = false;

	if (!df_may_be_name(df_kind_of_field(text)))
		return false;
	for (;;)
	{
		bool at_number = take_number(&text, is_hex);

		if (at_number != take_number(&below, is_hex))
			return false;
		has_number |= at_number;
		if (text.len == 0 || below.len == 0 || text.data[0] != below.data[0])
			return has_number && text.len == 0 && below.len == 0;
		df_string_advance(&text, 1);
		df_string_advance(&below, 1);
	}
}

DfInferredType
df_infer_type(DfKinds kinds, bool untyped)
{
	static const struct
	{
		DfKinds needs;
		DfKinds allows;
		DfInferredType type;
	} rules[] = {{DF_KINDS(BOOLEAN), DF_LETTER_KINDS, DF_INFERRED_BOOLEAN},
				 {DF_LETTER_KINDS, 0, DF_INFERRED_BOOLEAN},
				 {DF_KINDS(INTEGER), 0, DF_INFERRED_BIGINT},
				 {DF_KINDS(NUMBER), DF_KINDS(INTEGER) | DF_KINDS(NOT_FINITE),
				  DF_INFERRED_NUMERIC},
				 {DF_KINDS(COMMA_NUMBER),
				  DF_KINDS(INTEGER) | DF_KINDS(COMMA_DOUBTFUL),
				  DF_INFERRED_COMMA_NUMERIC},
				 {DF_KINDS(DATE), 0, DF_INFERRED_DATE},
				 {DF_KINDS(TIMESTAMP), DF_KINDS(DATE), DF_INFERRED_TIMESTAMP},
				 {DF_KINDS(TIMESTAMPTZ), 0, DF_INFERRED_TIMESTAMPTZ}};

	kinds &= ~(DF_KINDS(NULL) | DF_KINDS(EMPTY));
	if (kinds == 0)
		return DF_INFERRED_UNKNOWN;
	for (size_t i = 0; i < DF_LENGTHOF(rules); i++)
	{
		if ((kinds & ~rules[i].allows) == rules[i].needs)
			return rules[i].type;
	}
	if (untyped || (kinds & ~DF_STRING_KINDS) == 0)
		return DF_INFERRED_TEXT;
	return kinds & DF_KINDS(UNSTORABLE) ? DF_INFERRED_JSON : DF_INFERRED_JSONB;
}

const char *
df_inferred_type_name(DfInferredType type)
{
	static const char *const names[] = {[DF_INFERRED_UNKNOWN] = "text",
										[DF_INFERRED_BOOLEAN] = "boolean",
										[DF_INFERRED_BIGINT] = "bigint",
										[DF_INFERRED_NUMERIC] = "numeric",
										[DF_INFERRED_COMMA_NUMERIC] = "numeric",
										[DF_INFERRED_DATE] = "date",
										[DF_INFERRED_TIMESTAMP] = "timestamp",
										[DF_INFERRED_TIMESTAMPTZ] =
											"timestamptz",
										[DF_INFERRED_TEXT] = "text",
										[DF_INFERRED_JSONB] = "jsonb",
										[DF_INFERRED_JSON] = "json"};

	return names[type];
}
