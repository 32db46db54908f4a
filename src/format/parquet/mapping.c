/*-------------------------------------------------------------------------
 *
 * mapping.c
 *	  Turn the values of a leaf into those of a table's column.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/mapping.h"

#include <float.h>
#include <math.h>

#include "base/text.h"
#include "batch/convert.h"
#include "batch/digits.h"
#include "batch/order.h"
#include "format/parquet/scalar.h"

/* In days since 2000: Parquet's epoch, and the range of PostgreSQL's types. */
#define EPOCH_DAY ((int64_t) -DF_DAYS_FROM_1970_TO_2000)
#define FIRST_DAY INT64_C(-2451545)
#define LAST_DAY INT64_C(2145031948)

#define MAX_EXACT_DOUBLE (INT64_C(1) << DBL_MANT_DIG)

static void
use_integers(DfMapping *mapping, int64_t lowest, int64_t highest)
{
	mapping->method = DF_MAP_INTEGER;
	mapping->lowest = lowest;
	mapping->highest = highest;
}

static void
plan_decimal(DfMapping *mapping, int from_scale)
{
	const DfType *to = &mapping->to;
	int scale = to->precision < 0 ? from_scale : to->scale;
	int digits = to->precision < 0 ?
					 DF_MAX_DECIMAL_DIGITS :
					 DF_MIN(to->precision, DF_MAX_DECIMAL_DIGITS);
	int64_t highest;

	if (scale < from_scale || scale > DF_MAX_DECIMAL_DIGITS)
		return;
	mapping->scale = (uint32_t) scale;
	mapping->factor = (int64_t) df_power_of_ten(scale - from_scale);
	highest = ((int64_t) df_power_of_ten(digits) - 1) / mapping->factor;
	use_integers(mapping, -highest, highest);
}

static void
plan_number(DfMapping *mapping, int from_scale)
{
	DfTypeId to = mapping->to.id;

	if (to == DF_TYPE_DECIMAL)
		plan_decimal(mapping, from_scale);
	else if (to == DF_TYPE_FLOAT64 && from_scale <= DF_MAX_DECIMAL_DIGITS)
	{
		/* Both sides of the division are exact, so it rounds only once. */
		use_integers(mapping, -MAX_EXACT_DOUBLE, MAX_EXACT_DOUBLE);
		mapping->method = DF_MAP_REAL;
		mapping->factor = (int64_t) df_power_of_ten(from_scale);
	}
	else if (to == DF_TYPE_INT16 && from_scale == 0)
		use_integers(mapping, INT16_MIN, INT16_MAX);
	else if (to == DF_TYPE_INT32 && from_scale == 0)
		use_integers(mapping, INT32_MIN, INT32_MAX);
	else if (to == DF_TYPE_INT64 && from_scale == 0)
		use_integers(mapping, INT64_MIN, INT64_MAX);
}

/* "tick" is the file's unit, in microseconds. */
static void
plan_timestamp(DfMapping *mapping, int64_t tick)
{
	const DfType *to = &mapping->to;

	/* Between an instant and a clock, a time zone has a say. */
	if ((to->id != DF_TYPE_TIMESTAMP && to->id != DF_TYPE_TIMESTAMPTZ) ||
		(mapping->from->utc != (to->id == DF_TYPE_TIMESTAMPTZ) &&
		 to->zone != NULL))
		return;

	mapping->factor = tick;
	mapping->offset = EPOCH_DAY * DF_MICROS_PER_DAY;
	if (to->precision >= 0)
		mapping->grain = (int64_t) df_power_of_ten(6 - to->precision);
	use_integers(mapping, (FIRST_DAY - EPOCH_DAY) * DF_MICROS_PER_DAY / tick,
				 (INT64_MAX - 1) / tick);
}

static void
plan_typed(DfMapping *mapping)
{
	const DfLeafType *from = mapping->from;
	DfTypeId to = mapping->to.id;

	if (from->kind == DF_LEAF_SIGNED || from->kind == DF_LEAF_UNSIGNED)
		plan_number(mapping, 0);
	else if (from->kind == DF_LEAF_DECIMAL)
		plan_number(mapping, from->scale);
	else if (from->kind == DF_LEAF_BOOLEAN && to == DF_TYPE_BOOL)
		use_integers(mapping, false, true);
	else if (from->kind == DF_LEAF_REAL && df_type_is_float(to))
		mapping->method = DF_MAP_REAL;
	else if (from->kind == DF_LEAF_TIMESTAMP)
		plan_timestamp(mapping, from->unit == DF_UNIT_MILLIS ? 1000 : 1);
	else if (from->kind == DF_LEAF_DATE && to != DF_TYPE_DATE)
		plan_timestamp(mapping, DF_MICROS_PER_DAY);
	else if (from->kind == DF_LEAF_DATE)
	{
		mapping->offset = EPOCH_DAY;
		use_integers(mapping, FIRST_DAY - EPOCH_DAY, LAST_DAY - EPOCH_DAY);
	}
}

DfMapping
df_mapping(const DfLeafType *from, const DfType *to)
{
	DfMapping mapping = {.from = from, .to = *to, .factor = 1, .grain = 1};
	bool is_string = from->kind == DF_LEAF_STRING ||
					 from->kind == DF_LEAF_JSON || from->kind == DF_LEAF_BINARY;

	if (to->is_bytea && (is_string || from->kind == DF_LEAF_UUID))
		mapping.method = DF_MAP_BYTEA;
	else if (is_string)
		mapping.method = DF_MAP_STRING;
	else
	{
		/* The column's spelling is that of text in a file, not of ours. */
		if (from->kind == DF_LEAF_DATE || from->kind == DF_LEAF_TIMESTAMP)
			mapping.to.time_pattern = NULL;
		mapping.to.decimal_separator = 0;
		plan_typed(&mapping);
	}
	return mapping;
}

static DF_ALWAYS_INLINE bool
take_integer(const DfMapping *mapping, DfPhysicalType physical, DfString bytes,
			 int64_t *number)
{
	return df_leaf_integer(mapping->from, physical, bytes, number) &&
		   *number >= mapping->lowest && *number <= mapping->highest;
}

static DF_ALWAYS_INLINE bool
map_integer(const DfMapping *mapping, DfPhysicalType physical, DfString bytes,
			DfValue *value)
{
	int64_t number;

	if (!take_integer(mapping, physical, bytes, &number))
		return false;
	value->integer = number * mapping->factor + mapping->offset;
	return mapping->grain == 1 || value->integer % mapping->grain == 0;
}

static DF_ALWAYS_INLINE bool
map_real(const DfMapping *mapping, DfString bytes, DfValue *value)
{
	int64_t number;
	double real;

	if (mapping->from->kind != DF_LEAF_REAL)
	{
		if (!take_integer(mapping, mapping->from->physical, bytes, &number))
			return false;
		value->real = (double) number / (double) mapping->factor;
		return true;
	}

	real = df_leaf_real(bytes);
	value->real = mapping->to.id == DF_TYPE_FLOAT32 ? (float) real : real;
	return mapping->to.id == DF_TYPE_FLOAT64 ||
		   (isinf(value->real) == isinf(real) &&
			(value->real == 0) == (real == 0));
}

/* Most strings are short and ASCII, and for those a call would be dear. */
static inline bool
is_valid_text(DfString text)
{
	uint64_t suspects = 0;

	if (text.len > DF_PADDING)
		return df_valid_text_length(text) == text.len;
	for (size_t i = 0; i < text.len; i += 8)
	{
		uint64_t word = df_load64(text.data + i);
		size_t beyond = 8 - DF_MIN(text.len - i, 8);

		suspects |= (word | (word - DF_EACH_BYTE(1))) << 8 * beyond;
	}
	return (suspects & DF_EACH_BYTE(0x80)) == 0 ||
		   df_valid_text_length(text) == text.len;
}

static inline DfState
string_state(const DfMapping *mapping, DfString text)
{
	if (DF_UNLIKELY(!is_valid_text(text)))
		return DF_GARBLED;
	if (mapping->to.id == DF_TYPE_TEXT)
		return text.len <= (size_t) mapping->to.precision ? DF_VALUE : DF_RAW;

	/* A JSON document can fill an array or a composite type. */
	if (mapping->from->kind == DF_LEAF_JSON && mapping->to.id != DF_TYPE_JSON &&
		text.len > 0 && (text.data[0] == '[' || text.data[0] == '{'))
		return DF_NESTED;
	return DF_RAW;
}

/* What one call of df_map_rows() works with. */
typedef struct Work
{
	const DfRowValues *source;
	const DfSelection *rows;
	DfVector *vector;
	DfArena *arena;
	DfBuffer text;
	bool unconverted;
} Work;

/* An integer column refuses 12.000, which in a text file may be thousands. */
static void
append_for_integer(DfBuffer *text, const DfLeafType *from, DfString bytes)
{
	double real = from->kind == DF_LEAF_REAL ? df_leaf_real(bytes) : NAN;
	size_t len;

	if (fabs(real) <= (double) INT64_MAX && real == trunc(real))
	{
		df_buffer_printf(text, "%.0f", real);
		return;
	}
	df_append_leaf_text(text, from, bytes);
	for (len = text->len; len > 0 && text->data[len - 1] == '0';)
		len--;
	if (len > 0 && text->data[len - 1] == '.')
		text->len = len - 1;
}

static void
map_by_text(const DfMapping *mapping, DfString bytes, int row, Work *work)
{
	DfBuffer *text = &work->text;

	text->len = 0;
	if (mapping->method == DF_MAP_BYTEA)
		df_append_bytea(text, bytes);
	else if (df_type_is_integer(mapping->to.id))
		append_for_integer(text, mapping->from, bytes);
	else
		df_append_leaf_text(text, mapping->from, bytes);

	work->vector->values[row].text =
		df_arena_copy(work->arena, df_buffer_string(text));
	work->vector->sizes[row] = (uint32_t) text->len;
	work->vector->states[row] = DF_RAW;
	work->unconverted = true;
	text->failed |= work->vector->values[row].text == NULL;
}

/* The method and the physical type are constants at every call. */
static DF_ALWAYS_INLINE void
map_each(const DfMapping *shared, DfMappingMethod method,
		 DfPhysicalType physical, Work *work)
{
	/* Copies, which the stores below cannot be suspected of changing. */
	const DfLeafType from = *shared->from;
	const DfRowValues source = *work->source;
	const DfVector vector = *work->vector;
	const uint16_t *rows = work->rows->rows;
	const int count = work->rows->count;
	DfMapping mapping = *shared;

	mapping.from = &from;
	for (int i = 0; i < count; i++)
	{
		int row = rows[i];
		uint32_t index = source.indexes ? source.indexes[row] : (uint32_t) row;
		DfValue *value = &vector.values[row];
		DfString bytes;

		vector.sizes[row] = mapping.scale;
		if (index == source.null_index)
		{
			value->integer = 0;
			vector.states[row] = DF_NULL;
			continue;
		}

		bytes = df_leaf_value(&source.values, index);
		if (method == DF_MAP_STRING)
		{
			DfState state = string_state(&mapping, bytes);

			value->text = bytes.data;
			vector.sizes[row] = (uint32_t) bytes.len;
			vector.states[row] = (uint8_t) state;
			if (state != DF_VALUE)
				work->unconverted = true;
		}
		else if (method == DF_MAP_INTEGER ?
					 map_integer(&mapping, physical, bytes, value) :
					 method == DF_MAP_REAL && map_real(&mapping, bytes, value))
			vector.states[row] = DF_VALUE;
		else
			map_by_text(shared, bytes, row, work);
	}
}

/* Put the rows' values side by side, with any one for a NULL.  No branches. */
static DF_ALWAYS_INLINE const char *
gather(DfRowValues source, size_t width, size_t count, char *restrict out)
{
	for (size_t i = 0; i < count; i++)
	{
		size_t index = source.indexes[i] &
					   -(uint32_t) (source.indexes[i] != source.null_index);

		memcpy(out + i * width, source.values.fixed + index * width, width);
	}
	return out;
}

static void
mark_nulls(const uint32_t *restrict indexes, uint32_t null_index, size_t count,
		   DfValue *restrict values, uint8_t *restrict states)
{
	for (size_t i = 0; i < count; i++)
	{
		bool is_null = indexes[i] == null_index;

		values[i].integer &= -(int64_t) !is_null;
		states[i] = is_null ? DF_NULL : DF_VALUE;
	}
}

bool
df_map_in_bulk(const DfMapping *mapping, const DfRowValues *source, int nrows,
			   DfVector *vector)
{
	const DfLeafType *from = mapping->from;
	const char *fixed = source->values.fixed;
	size_t count = (size_t) nrows;
	DfValue *out = vector->values;
	bool shifts = mapping->method == DF_MAP_INTEGER && mapping->factor == 1 &&
				  mapping->grain == 1 && from->kind != DF_LEAF_UNSIGNED &&
				  from->unit != DF_UNIT_NANOS &&
				  (from->physical == DF_PHYSICAL_INT32 ||
				   from->physical == DF_PHYSICAL_INT64);
	bool copies =
		(shifts && mapping->to.id == DF_TYPE_INT64 && from->width == 8) ||
		(from->physical == DF_PHYSICAL_DOUBLE &&
		 mapping->to.id == DF_TYPE_FLOAT64);
	char room[DF_BATCH_ROWS * sizeof(int64_t)];

	if (fixed == NULL || count == 0 || !(shifts || copies))
		return false;
	if (source->indexes != NULL)
		fixed = from->width == 8 ? gather(*source, 8, count, room) :
								   gather(*source, 4, count, room);

	if (copies)
		memcpy(out, fixed, count * sizeof(DfValue));
	else if (!df_shift_integers(fixed, from->width, count, mapping->lowest,
								mapping->highest, mapping->offset,
								&out->integer))
		return false;

	df_fill_numbers(mapping->scale, count - count % DF_SPARE_NUMBERS,
					vector->sizes);
	for (size_t i = count - count % DF_SPARE_NUMBERS; i < count; i++)
		vector->sizes[i] = mapping->scale;
	if (source->indexes != NULL)
		mark_nulls(source->indexes, source->null_index, count, out,
				   vector->states);
	else
		memset(vector->states, DF_VALUE, count);
	return true;
}

DfStatus
df_map_rows(const DfMapping *mapping, const DfRowValues *source,
			const DfSelection *rows, DfVector *vector, DfArena *arena,
			DfError *err)
{
	Work work = {source, rows, vector, .arena = arena};
	DfPhysicalType physical = mapping->from->physical;
	DfStatus status;

	if (df_selection_is_dense(rows) &&
		df_map_in_bulk(mapping, source, rows->count, vector))
		return DF_OK;

	if (mapping->method == DF_MAP_STRING)
		map_each(mapping, DF_MAP_STRING, physical, &work);
	else if (mapping->method == DF_MAP_REAL)
		map_each(mapping, DF_MAP_REAL, physical, &work);
	else if (mapping->method != DF_MAP_INTEGER)
		map_each(mapping, DF_MAP_BY_TEXT, physical, &work);
	else if (physical == DF_PHYSICAL_INT64)
		map_each(mapping, DF_MAP_INTEGER, DF_PHYSICAL_INT64, &work);
	else if (physical == DF_PHYSICAL_INT32)
		map_each(mapping, DF_MAP_INTEGER, DF_PHYSICAL_INT32, &work);
	else
		map_each(mapping, DF_MAP_INTEGER, physical, &work);

	status = df_buffer_check(&work.text, err);
	df_buffer_free(&work.text);
	if (status != DF_OK || !work.unconverted)
		return status;
	return df_convert(&mapping->to, vector, rows, arena, err);
}

/* A varchar(n) drops trailing spaces, and so is not the string in the file. */
static bool
keeps_strings(const DfMapping *mapping)
{
	return mapping->method == DF_MAP_STRING && mapping->to.id == DF_TYPE_TEXT &&
		   mapping->to.precision < 0;
}

bool
df_map_directly(const DfMapping *mapping, DfString bytes, DfScalar *scalar)
{
	*scalar = (DfScalar){.size = mapping->scale, .state = DF_VALUE};
	if (mapping->method == DF_MAP_INTEGER)
		return map_integer(mapping, mapping->from->physical, bytes,
						   &scalar->value);
	if (mapping->method == DF_MAP_REAL)
		return map_real(mapping, bytes, &scalar->value);

	scalar->value.text = bytes.data;
	scalar->size = (uint32_t) bytes.len;
	return keeps_strings(mapping);
}

static bool
map_integer_back(const DfMapping *mapping, DfScalar scalar, int64_t *room,
				 DfString *bytes)
{
	const DfLeafType *from = mapping->from;
	__int128 number = scalar.value.integer;
	bool exact;

	if (mapping->grain != 1 || from->unit == DF_UNIT_NANOS ||
		from->physical == DF_PHYSICAL_BOOLEAN || from->width == 0 ||
		from->width > sizeof(*room))
		return false;

	/*
	 * If no value maps to the scalar, then any will do for an answer.  But an
	 * infinity is a value that does not map directly.
	 */
	if (mapping->to.id == DF_TYPE_DECIMAL)
		number = df_decimal_floor(scalar, mapping->scale, &exact);
	number = (number - mapping->offset) / mapping->factor;
	if (number < mapping->lowest || number > mapping->highest)
		return false;

	*room = (int64_t) number;
	*bytes = (DfString){(const char *) room, from->width};
	if (from->physical == DF_PHYSICAL_FIXED_LEN_BYTE_ARRAY)
	{
		*room = (int64_t) __builtin_bswap64((uint64_t) number);
		bytes->data += sizeof(*room) - from->width;
	}
	return true;
}

static bool
map_real_back(const DfMapping *mapping, double real, int64_t *room,
			  DfString *bytes)
{
	float single = (float) real;
	bool is_single = mapping->from->physical == DF_PHYSICAL_FLOAT;

	*bytes = (DfString){(const char *) room,
						is_single ? sizeof(single) : sizeof(real)};
	memcpy(room, is_single ? (void *) &single : (void *) &real, bytes->len);

	/* Zero and NaN have more than one pattern of bits. */
	return real != 0 && !isnan(real) &&
		   (is_single || (mapping->from->physical == DF_PHYSICAL_DOUBLE &&
						  mapping->to.id == DF_TYPE_FLOAT64));
}

bool
df_map_back(const DfMapping *mapping, DfScalar scalar, int64_t *room,
			DfString *bytes)
{
	if (mapping->method == DF_MAP_INTEGER)
		return map_integer_back(mapping, scalar, room, bytes);

	if (mapping->method == DF_MAP_REAL)
		return map_real_back(mapping, scalar.value.real, room, bytes);
	*bytes = df_scalar_text(scalar);
	return keeps_strings(mapping);
}
