/*-------------------------------------------------------------------------
 *
 * thrift.h
 *	  Thrift's compact protocol, driven by tables that describe C structs.
 *
 * Nothing here allocates.  Strings point into the input, and a list stays
 * encoded until its owner takes elements from it, so no count in a file can
 * claim more memory than the file has bytes.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_THRIFT_H
#define DF_FORMAT_PARQUET_THRIFT_H

#include "base/common.h"

/* Booleans and integers of any width are held as int64_t; absent, as this. */
#define DF_ABSENT INT64_MIN

/* The codes that the protocol gives its types. */
typedef enum DfThriftType
{
	DF_THRIFT_STOP = 0,
	DF_THRIFT_BOOL = 1, /* in a field's header: true */
	DF_THRIFT_FALSE = 2,
	DF_THRIFT_I8 = 3,
	DF_THRIFT_I16 = 4,
	DF_THRIFT_I32 = 5,
	DF_THRIFT_I64 = 6,
	DF_THRIFT_DOUBLE = 7,
	DF_THRIFT_BINARY = 8, /* a DfString, whose data is NULL if absent */
	DF_THRIFT_LIST = 9,
	DF_THRIFT_SET = 10,
	DF_THRIFT_MAP = 11,
	DF_THRIFT_STRUCT = 12,
	DF_THRIFT_UUID = 13
} DfThriftType;

/* Starts every struct, and is all there is to a union of empty structs. */
typedef struct DfThriftHead
{
	bool present;
	int member; /* of a union: the id of the field that is set */
} DfThriftHead;

typedef struct DfThriftList
{
	DfString elements; /* encoded; data is NULL if the list is absent */
	size_t count;
	DfThriftType type;
} DfThriftList;

typedef struct DfThriftField
{
	DfThriftType type; /* DF_THRIFT_STOP if the field is not kept */
	bool required;
	size_t offset;
	const struct DfThriftShape *shape; /* of a struct */
} DfThriftField;

typedef struct DfThriftShape
{
	int nfields;
	const DfThriftField *fields; /* indexed by field id */
} DfThriftShape;

/* Describes a bare DfThriftHead. */
extern const DfThriftShape df_thrift_head_shape;

/*
 * Take a struct off the front of "input".  These functions return false if the
 * input is malformed or cut short, or lacks a required field.
 */
extern bool df_thrift_read(DfString *input, const DfThriftShape *shape,
						   void *result);

/* Make every field of a struct absent, and the struct present. */
extern void df_thrift_init(const DfThriftShape *shape, void *result);

/* Take the first element off a list.  Only a struct needs a shape. */
extern bool df_thrift_next(DfThriftList *list, DfThriftType type,
						   const DfThriftShape *shape, void *result);

/* An unsigned LEB128 number, which Parquet's encodings use as well. */
static inline bool
df_take_varint(DfString *input, uint64_t *number)
{
	*number = 0;
	for (int shift = 0; shift < 64 && input->len > 0; shift += 7)
	{
		uint8_t byte = (uint8_t) *input->data++;

		input->len--;
		*number |= (uint64_t) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static inline bool
df_take_zigzag(DfString *input, int64_t *number)
{
	uint64_t folded;

	if (!df_take_varint(input, &folded))
		return false;
	*number = (int64_t) ((folded >> 1) ^ -(folded & 1));
	return true;
}

static inline bool
df_take_bytes(DfString *input, uint64_t len, DfString *bytes)
{
	if (len > input->len)
		return false;
	*bytes = (DfString){input->data, len};
	input->data += len;
	input->len -= len;
	return true;
}

#endif
