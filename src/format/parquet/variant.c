/*-------------------------------------------------------------------------
 *
 * variant.c
 *	  Write values in the Variant binary encoding as JSON.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/variant.h"

#include "base/limits.h"
#include "base/text.h"
#include "format/parquet/scalar.h"
#include "format/parquet/values.h"

#define METADATA_VERSION 1
#define MAX_SCALE 38

/* The low two bits of a value's first byte. */
enum
{
	BASIC_PRIMITIVE,
	BASIC_SHORT_STRING,
	BASIC_OBJECT,
	BASIC_ARRAY
};

/* Primitives from 0 are spelt as these, and have no data. */
static const char *const literals[] = {"null", "true", "false"};

/* The others are like a leaf's values, but little-endian throughout. */
static const DfLeafType primitives[] = {
	[3] = {DF_LEAF_SIGNED, DF_PHYSICAL_FIXED_LEN_BYTE_ARRAY, .width = 1},
	[4] = {DF_LEAF_SIGNED, DF_PHYSICAL_FIXED_LEN_BYTE_ARRAY, .width = 2},
	[5] = {DF_LEAF_SIGNED, DF_PHYSICAL_INT32, .width = 4},
	[6] = {DF_LEAF_SIGNED, DF_PHYSICAL_INT64, .width = 8},
	[7] = {DF_LEAF_REAL, DF_PHYSICAL_DOUBLE, .width = 8},
	[8] = {DF_LEAF_DECIMAL, DF_PHYSICAL_INT32, .width = 4},
	[9] = {DF_LEAF_DECIMAL, DF_PHYSICAL_INT64, .width = 8},
	[10] = {DF_LEAF_DECIMAL, DF_PHYSICAL_FIXED_LEN_BYTE_ARRAY, .width = 16},
	[11] = {DF_LEAF_DATE, DF_PHYSICAL_INT32, .width = 4},
	[12] = {DF_LEAF_TIMESTAMP, DF_PHYSICAL_INT64, 8, .unit = DF_UNIT_MICROS,
			.utc = true},
	[13] = {DF_LEAF_TIMESTAMP, DF_PHYSICAL_INT64, 8, .unit = DF_UNIT_MICROS},
	[14] = {DF_LEAF_REAL, DF_PHYSICAL_FLOAT, .width = 4},
	[15] = {DF_LEAF_BINARY, DF_PHYSICAL_BYTE_ARRAY, .width = 0},
	[16] = {DF_LEAF_STRING, DF_PHYSICAL_BYTE_ARRAY, .width = 0},
	[17] = {DF_LEAF_TIME, DF_PHYSICAL_INT64, 8, .unit = DF_UNIT_MICROS},
	[18] = {DF_LEAF_TIMESTAMP, DF_PHYSICAL_INT64, 8, .unit = DF_UNIT_NANOS,
			.utc = true},
	[19] = {DF_LEAF_TIMESTAMP, DF_PHYSICAL_INT64, 8, .unit = DF_UNIT_NANOS},
	[20] = {DF_LEAF_UUID, DF_PHYSICAL_FIXED_LEN_BYTE_ARRAY, .width = 16},
};

/* Unsigned numbers of one to four bytes each. */
typedef struct Numbers
{
	DfString bytes;
	size_t width;
} Numbers;

typedef struct Variant
{
	uint32_t nnames;
	Numbers name_offsets;
	DfString names;
	DfBuffer *json;
	DfError *err;
} Variant;

static DfStatus append_value(const Variant *variant, DfString value, int depth);

static DfStatus
bad_variant(DfError *err)
{
	return df_corrupt(err, "A variant cannot be decoded.");
}

DfStatus
df_check_nested_size(const DfBuffer *json, DfError *err)
{
	if (json->len > DF_MAX_RECORD_BYTES)
		return df_fail(err, DF_TOO_LARGE, "nested value is larger than %zu MB",
					   DF_MAX_RECORD_BYTES / DF_MB);
	return df_buffer_check(json, err);
}

static bool
take_numbers(DfString *input, uint64_t count, size_t width, Numbers *numbers)
{
	numbers->width = width;
	return df_take_bytes(input, count * width, &numbers->bytes);
}

static uint32_t
number_at(Numbers numbers, size_t index)
{
	return df_load32(numbers.bytes.data + index * numbers.width) &
		   UINT32_MAX >> (32 - 8 * numbers.width);
}

static bool
take_number(DfString *input, size_t width, uint32_t *number)
{
	Numbers one;

	if (!take_numbers(input, 1, width, &one))
		return false;
	*number = number_at(one, 0);
	return true;
}

static bool
append_name(const Variant *variant, uint32_t id)
{
	uint32_t start;
	uint32_t end;

	if (id >= variant->nnames)
		return false;
	start = number_at(variant->name_offsets, id);
	end = number_at(variant->name_offsets, (size_t) id + 1);
	if (start > end || end > variant->names.len)
		return false;
	df_append_json_string(variant->json,
						  (DfString){variant->names.data + start, end - start});
	df_buffer_append_char(variant->json, ':');
	return true;
}

static bool
append_primitive(DfBuffer *json, uint32_t id, DfString data)
{
	DfLeafType type = primitives[id];
	char reversed[16 + DF_PADDING] = {0};
	uint32_t scale = 0;
	DfString bytes;

	if ((type.kind == DF_LEAF_DECIMAL && !take_number(&data, 1, &scale)) ||
		scale > MAX_SCALE ||
		!(type.width > 0 ? df_take_bytes(&data, type.width, &bytes) :
						   df_take_counted(&data, &bytes)))
		return false;
	type.scale = (int) scale;

	if (type.physical == DF_PHYSICAL_FIXED_LEN_BYTE_ARRAY &&
		type.kind != DF_LEAF_UUID)
	{
		for (size_t i = 0; i < bytes.len; i++)
			reversed[i] = bytes.data[bytes.len - 1 - i];
		bytes.data = reversed;
	}
	df_append_leaf_json(json, &type, bytes);
	return true;
}

/* An object is laid out as an array is, with the ids of its names in front. */
static DfStatus
append_container(const Variant *variant, bool is_object, uint32_t header,
				 DfString data, int depth)
{
	bool is_large = header >> (is_object ? 4 : 2) & 1;
	uint32_t count;
	Numbers ids;
	Numbers offsets;

	if (depth >= DF_MAX_NESTING)
		return df_fail(variant->err, DF_TOO_LARGE,
					   "variant is nested more than %d levels deep",
					   DF_MAX_NESTING);
	if (!take_number(&data, is_large ? 4 : 1, &count) ||
		!take_numbers(&data, is_object ? count : 0, (header >> 2 & 3) + 1,
					  &ids) ||
		!take_numbers(&data, (uint64_t) count + 1, (header & 3) + 1, &offsets))
		return bad_variant(variant->err);

	df_buffer_append_char(variant->json, is_object ? '{' : '[');
	for (uint32_t i = 0; i < count; i++)
	{
		DfString value = data;

		if (i > 0)
			df_buffer_append_char(variant->json, ',');
		if (number_at(offsets, i) > data.len ||
			(is_object && !append_name(variant, number_at(ids, i))))
			return bad_variant(variant->err);
		df_string_advance(&value, number_at(offsets, i));
		DF_TRY(append_value(variant, value, depth + 1));
	}
	df_buffer_append_char(variant->json, is_object ? '}' : ']');
	return DF_OK;
}

static DfStatus
append_value(const Variant *variant, DfString value, int depth)
{
	uint32_t first;
	uint32_t basic;
	uint32_t header;

	/* Elements can share their bytes, so a few can stand for very many. */
	DF_TRY(df_check_nested_size(variant->json, variant->err));
	if (!take_number(&value, 1, &first))
		return bad_variant(variant->err);
	basic = first & 3;
	header = first >> 2;

	if (basic >= BASIC_OBJECT)
		return append_container(variant, basic == BASIC_OBJECT, header, value,
								depth);
	if (basic == BASIC_SHORT_STRING && header <= value.len)
		df_append_json_string(variant->json, (DfString){value.data, header});
	else if (basic == BASIC_PRIMITIVE && header < DF_LENGTHOF(literals))
		df_buffer_append_string(variant->json, df_string(literals[header]));
	else if (basic != BASIC_PRIMITIVE || header >= DF_LENGTHOF(primitives) ||
			 !append_primitive(variant->json, header, value))
		return bad_variant(variant->err);
	return DF_OK;
}

DfStatus
df_append_variant(DfBuffer *json, DfString metadata, DfString value,
				  DfError *err)
{
	Variant variant = {.json = json, .err = err};
	uint32_t header;

	if (!take_number(&metadata, 1, &header) ||
		(header & 0x0F) != METADATA_VERSION ||
		!take_number(&metadata, (header >> 6) + 1, &variant.nnames) ||
		!take_numbers(&metadata, (uint64_t) variant.nnames + 1,
					  (header >> 6) + 1, &variant.name_offsets))
		return bad_variant(err);
	variant.names = metadata;
	return append_value(&variant, value, 0);
}
