/*-------------------------------------------------------------------------
 *
 * convert.c
 *	  Fast conversion of text to the common types.
 *
 * Each type has one function for a value.  The loop over a column is compiled
 * once for each, with that function inlined.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/convert.h"

#include "base/lanes.h"
#include "batch/convert_simd.h"
#include "batch/parse_number.h"
#include "batch/parse_time.h"
#include "batch/time_pattern.h"
#include "batch/zone.h"

#define MAX_TIMESTAMP_DIGITS 6

/* The first "len" bytes of a word, for 1 to 8, with letters in lower case. */
static DF_ALWAYS_INLINE uint64_t
folded_word(const char *text, size_t len)
{
	uint64_t word = df_load_word(text) << (64 - 8 * len);

	return word | (word >> 1 & DF_EACH_BYTE(0x20));
}

static DF_ALWAYS_INLINE bool
parse_bool(DfString text, int64_t *result)
{
	/* By length: the usual word for false, and that for true. */
	static const char words[][2][8] = {{"f", "t"},
									   {"no", "on"},
									   {"off", "yes"},
									   {"fals", "true"},
									   {"false", "false"}};
	size_t len = text.len;
	uint64_t word;
	bool is_false;

	if (len - 1 >= DF_LENGTHOF(words))
		return false;
	word = folded_word(text.data, len) >> (64 - 8 * len);
	is_false = (word == df_load_word(words[len - 1][0])) |
			   ((len == 1) & ((word == '0') | (word == 'n')));
	*result = !is_false;
	return is_false | (word == df_load_word(words[len - 1][1])) |
		   ((len == 1) & ((word == '1') | (word == 'y')));
}

static DF_ALWAYS_INLINE bool
parse_fractional(DfTypeId id, const DfType *type, DfString text, DfValue *value,
				 uint32_t *size)
{
	DfNumber number;

	if (!df_parse_number(text, df_decimal_separator(type), &number))
		return false;
	if (id == DF_TYPE_DECIMAL)
		return df_number_to_decimal(&number, type, &value->integer, size);
	return id == DF_TYPE_FLOAT32 ? df_number_to_float(&number, &value->real) :
								   df_number_to_double(&number, &value->real);
}

/* Round a timestamp to the type's fractional digits, as PostgreSQL does. */
static int64_t
round_timestamp(const DfType *type, int64_t micros)
{
	int64_t unit;

	if (type->precision < 0 || type->precision >= MAX_TIMESTAMP_DIGITS)
		return micros;
	unit = (int64_t) df_power_of_ten(MAX_TIMESTAMP_DIGITS - type->precision);
	return (micros + (micros < 0 ? -unit : unit) / 2) / unit * unit;
}

static DF_ALWAYS_INLINE bool
parse_temporal(DfTypeId id, const DfType *type, DfString text, int64_t *result)
{
	DfParsedTime time;
	int32_t days;

	if (type->time_pattern != NULL)
	{
		if (!df_time_pattern_parse(type->time_pattern, text, &time))
			return false;
	}
	else if (id == DF_TYPE_DATE && text.len == DF_ISO_DATE_BYTES &&
			 df_parse_iso_date(text.data, &days))
	{
		*result = days;
		return true;
	}
	else if (!df_parse_iso_time(text, &time) &&
			 !df_parse_worded_time(text, &time))
		return false;

	/* The day and the offset are those from before any rounding. */
	*result = id == DF_TYPE_TIMESTAMPTZ ? df_time_instant(&time, type->zone) :
										  df_time_on_clock(&time, type->zone);
	if (id == DF_TYPE_DATE)
		*result = df_floor_divide(*result, DF_MICROS_PER_DAY);
	else if (time.rounds_up && time.has_offset && id == DF_TYPE_TIMESTAMP &&
			 type->zone != NULL)
		return false; /* that microsecond could cross a transition */
	else
		*result = round_timestamp(type, *result + time.rounds_up);
	return true;
}

/* Excess spaces at the end of a varchar(n) are for the backend to cut. */
static DF_ALWAYS_INLINE bool
text_fits(const DfType *type, DfString text)
{
	size_t characters = 0;

	if (text.len <= (size_t) type->precision)
		return true;
	for (size_t i = 0; i < text.len; i++)
		characters += (text.data[i] & 0xC0) != 0x80;
	return characters <= (size_t) type->precision;
}

/* "id" is the type's.  On failure *value is undefined, and *size unchanged. */
static DF_ALWAYS_INLINE bool
parse_value(DfTypeId id, const DfType *type, DfString text, DfValue *value,
			uint32_t *size)
{
	switch (id)
	{
		case DF_TYPE_BOOL:
			return parse_bool(text, &value->integer);
		case DF_TYPE_INT16:
			return df_parse_integer(text, INT16_MAX, &value->integer);
		case DF_TYPE_INT32:
			return df_parse_integer(text, INT32_MAX, &value->integer);
		case DF_TYPE_INT64:
			return df_parse_integer(text, INT64_MAX, &value->integer);
		case DF_TYPE_DECIMAL:
		case DF_TYPE_FLOAT32:
		case DF_TYPE_FLOAT64:
			return parse_fractional(id, type, text, value, size);
		case DF_TYPE_DATE:
		case DF_TYPE_TIMESTAMP:
		case DF_TYPE_TIMESTAMPTZ:
			return parse_temporal(id, type, text, &value->integer);
		case DF_TYPE_TEXT:
			value->text = text.data;
			return text_fits(type, text);
		default:
			return false;
	}
}

static bool
is_fractional(DfTypeId id)
{
	return id == DF_TYPE_DECIMAL || df_type_is_float(id);
}

/*
 * pandas and spreadsheets write whole numbers as 12.0 or 12.00.  Three zeros
 * could be thousands.
 */
static DfString
without_zero_fraction(DfString text, char separator)
{
	size_t nzeros = df_string_ends_with(text, df_string("00")) ?
						2 :
						df_string_ends_with(text, df_string("0"));

	if (nzeros > 0 && text.len > nzeros + 1 &&
		text.data[text.len - nzeros - 1] == separator)
		text.len -= nzeros + 1;
	return text;
}

bool
df_convert_scalar(const DfType *type, DfScalar *scalar)
{
	DfString text = {scalar->value.text, scalar->size};
	DfValue value;

	if (type->id != DF_TYPE_TEXT)
		text = df_string_trim(text);
	if (df_type_is_integer(type->id))
		text = without_zero_fraction(text, df_decimal_separator(type));
	if (!parse_value(type->id, type, text, &value, &scalar->size))
		return false;
	scalar->value = value;
	scalar->state = DF_VALUE;
	return true;
}

bool
df_cast_text(const DfType *type, DfString text, DfScalar *result)
{
	DfParsedTime time;

	if (type->id < DF_TYPE_DATE || type->id > DF_TYPE_TIMESTAMPTZ)
		return parse_value(type->id, type, text, &result->value, &result->size);
	if (!df_parse_iso_time(text, &time) || time.rounds_up)
		return false;

	/* Only a timestamptz heeds an offset. */
	result->value.integer =
		type->id == DF_TYPE_TIMESTAMPTZ ?
			df_time_instant(&time, type->zone) :
		type->id == DF_TYPE_DATE ?
			df_floor_divide(time.micros, DF_MICROS_PER_DAY) :
			time.micros;
	return true;
}

static bool
has_other_separator(const DfType *type)
{
	return is_fractional(type->id) && df_decimal_separator(type) != '.';
}

/* Whether text that is not converted contradicts the column's spelling. */
static bool
is_misfit(const DfType *type, DfString text)
{
	if (type->id >= DF_TYPE_DATE && type->id <= DF_TYPE_TIMESTAMPTZ)
		return type->time_pattern != NULL;
	return has_other_separator(type) &&
		   memchr(text.data, '.', text.len) != NULL;
}

/* Deal with an entry that the loop over its column has passed over. */
static bool
convert_leftover(const DfType *type, DfVector *vector, int row, DfArena *arena)
{
	DfString text = df_vector_text(vector, (uint32_t) row);
	DfScalar scalar = df_vector_scalar(vector, (uint32_t) row);
	const char *separator;
	char *copy;

	if (df_convert_scalar(type, &scalar))
	{
		vector->values[row] = scalar.value;
		vector->sizes[row] = scalar.size;
		vector->states[row] = DF_VALUE;
	}
	else if (is_misfit(type, text))
		vector->states[row] = DF_MISFIT;
	else if (has_other_separator(type) &&
			 (separator =
				  memchr(text.data, type->decimal_separator, text.len)) != NULL)
	{
		if ((copy = df_arena_copy(arena, text)) == NULL)
			return false;
		copy[separator - text.data] = '.';
		vector->values[row].text = copy;
	}
	return true;
}

static DF_ALWAYS_INLINE bool
convert_rows(DfTypeId id, const DfType *type, DfVector *vector,
			 const DfSelection *rows, DfArena *arena)
{
	/* Copies, since a store to "states" could change anything else. */
	const DfType spelling = *type;
	const DfVector column = *vector;
	const int count = rows->count;

	for (int i = 0; i < count; i++)
	{
		int row = rows->rows[i];
		DfValue value;

		if (id == DF_TYPE_TEXT && column.states[row] == DF_NESTED)
			column.states[row] = DF_RAW;
		if (column.states[row] != DF_RAW)
			continue;
		if (DF_LIKELY(parse_value(id, &spelling,
								  df_vector_text(&column, (uint32_t) row),
								  &value, &column.sizes[row])))
		{
			column.values[row] = value;
			column.states[row] = DF_VALUE;
		}
		else if (!convert_leftover(type, vector, row, arena))
			return false;
	}
	return true;
}

/* Text of any length is a value as it stands.  False for other cases. */
static bool
accept_dense_text(const DfType *type, uint8_t *states, const DfSelection *rows)
{
	int row = 0;

	if (type->id != DF_TYPE_TEXT || type->precision >= 0 ||
		!df_selection_is_dense(rows))
		return false;
	for (; row + (int) sizeof(Lane) <= rows->count; row += sizeof(Lane))
	{
		Lane lane = load_lane((const char *) states + row);

		lane &= (Lane) ((lane != DF_RAW) & (lane != DF_NESTED));
		memcpy(states + row, &lane, sizeof(lane));
	}
	for (; row < rows->count; row++)
	{
		if (states[row] == DF_RAW || states[row] == DF_NESTED)
			states[row] = DF_VALUE;
	}
	return true;
}

/* Whether that has left nothing to do. */
static bool
convert_with_simd(const DfType *type, DfVector *vector, const DfSelection *rows)
{
	if (!is_fractional(type->id) && !df_type_is_integer(type->id))
		return false;
#ifdef DF_HAVE_X86_SIMD
	if (df_simd_level() >= DF_SIMD_AVX512 &&
		df_convert_numbers_avx512(type, false, vector, rows))
		return true;
#endif
#ifdef DF_HAVE_LANES
	if (df_simd_level() != DF_SIMD_PORTABLE)
		return df_convert_numbers_lanes(type, vector, rows);
#endif
	return false;
}

bool
df_convert_plain_numbers(const DfType *type, DfVector *vector,
						 const DfSelection *rows)
{
#ifdef DF_HAVE_X86_SIMD
	if (type->id == DF_TYPE_INT64 || type->id == DF_TYPE_DECIMAL)
		return df_simd_level() >= DF_SIMD_AVX512 &&
			   df_convert_numbers_avx512(type, true, vector, rows);
#endif
	return false;
}

DfStatus
df_convert(const DfType *type, DfVector *vector, const DfSelection *rows,
		   DfArena *arena, DfError *err)
{
#define CONVERT(id) \
	case id: \
		return convert_rows(id, type, vector, rows, arena) ? DF_OK : \
															 df_no_memory(err)

	if (accept_dense_text(type, vector->states, rows) ||
		convert_with_simd(type, vector, rows))
		return DF_OK;

	switch (type->id)
	{
		CONVERT(DF_TYPE_BOOL);
		CONVERT(DF_TYPE_INT16);
		CONVERT(DF_TYPE_INT32);
		CONVERT(DF_TYPE_INT64);
		CONVERT(DF_TYPE_DECIMAL);
		CONVERT(DF_TYPE_DATE);
		CONVERT(DF_TYPE_TIMESTAMP);
		CONVERT(DF_TYPE_TIMESTAMPTZ);
		CONVERT(DF_TYPE_FLOAT32);
		CONVERT(DF_TYPE_FLOAT64);
		CONVERT(DF_TYPE_TEXT);
		case DF_TYPE_JSON:
		case DF_TYPE_OTHER:
			break;
	}
	return DF_OK;
}
