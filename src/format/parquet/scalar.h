/*-------------------------------------------------------------------------
 *
 * scalar.h
 *	  What the bytes of one Parquet value mean, as a number and as text.
 *
 * The bytes are as PLAIN encodes them, and as long as the type requires.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_SCALAR_H
#define DF_FORMAT_PARQUET_SCALAR_H

#include "base/buffer.h"
#include "batch/calendar.h"
#include "format/parquet/bits.h"
#include "format/parquet/schema.h"

#define DF_JULIAN_DAY_OF_1970 2440588

extern double df_half_to_double(uint16_t half);

/*
 * Append a value as PostgreSQL's input functions take it.  Strings are copied
 * as they are, valid text or not, and other bytes are written as for bytea.
 */
extern void df_append_leaf_text(DfBuffer *buffer, const DfLeafType *type,
								DfString bytes);

/* The same as JSON, spelt as to_json() would; JSON text becomes a string. */
extern void df_append_leaf_json(DfBuffer *buffer, const DfLeafType *type,
								DfString bytes);
extern void df_append_bytea(DfBuffer *buffer, DfString bytes);

/* The bytes of a big-endian signed number that are not just its sign. */
static inline DfString
df_significant_bytes(DfString bytes)
{
	while (bytes.len > 1 &&
		   (int8_t) bytes.data[0] == (int8_t) bytes.data[1] >> 7)
		df_string_advance(&bytes, 1);
	return bytes;
}

static inline bool
df_big_endian_integer(DfString bytes, int64_t *number)
{
	if (bytes.len == 16)
	{
		/* The usual width of a decimal that might be long, but is not. */
		*number = (int64_t) __builtin_bswap64(df_load64(bytes.data + 8));
		return (int64_t) df_load64(bytes.data) == *number >> 63;
	}
	if (bytes.len > 8)
		bytes = df_significant_bytes(bytes);
	if (bytes.len == 0 || bytes.len > 8)
		return false;
	*number = (int64_t) __builtin_bswap64(df_load64(bytes.data)) >>
			  (64 - 8 * bytes.len);
	return true;
}

/*
 * Nanoseconds of the day, then the Julian day.  The arithmetic wraps as it does
 * in Spark, which writes its latest timestamps that way.
 */
static inline int64_t
df_int96_micros(const char *bytes)
{
	int64_t days =
		(int64_t) (int32_t) df_load32(bytes + 8) - DF_JULIAN_DAY_OF_1970;
	int64_t micros = df_floor_divide((int64_t) df_load64(bytes), 1000);

	return (int64_t) ((uint64_t) days * DF_MICROS_PER_DAY + (uint64_t) micros);
}

/*
 * The integer in a value that is not a real, a string or the like; false if it
 * does not fit.  Nanoseconds become microseconds, rounded down.  "physical" is
 * the type's, and apart so that a caller can make it a constant.  The bytes
 * must be padded.
 */
static DF_ALWAYS_INLINE bool
df_leaf_integer(const DfLeafType *type, DfPhysicalType physical, DfString bytes,
				int64_t *number)
{
	bool is_unsigned = type->kind == DF_LEAF_UNSIGNED;

	switch (physical)
	{
		case DF_PHYSICAL_BOOLEAN:
			*number = bytes.data[0] != 0;
			return true;
		case DF_PHYSICAL_INT32:
			*number = is_unsigned ? (int64_t) df_load32(bytes.data) :
									(int32_t) df_load32(bytes.data);
			return true;
		case DF_PHYSICAL_INT64:
			*number = (int64_t) df_load64(bytes.data);
			if (type->unit == DF_UNIT_NANOS)
				*number = df_floor_divide(*number, 1000);
			return !is_unsigned || *number >= 0;
		case DF_PHYSICAL_INT96:
			*number = df_int96_micros(bytes.data);
			return true;
		default:
			return df_big_endian_integer(bytes, number);
	}
}

static inline double
df_leaf_real(DfString bytes)
{
	double real;
	float single;

	if (bytes.len == sizeof(real))
	{
		memcpy(&real, bytes.data, sizeof(real));
		return real;
	}
	if (bytes.len != sizeof(single))
		return df_half_to_double((uint16_t) df_load32(bytes.data));
	memcpy(&single, bytes.data, sizeof(single));
	return single;
}

#endif
