/*-------------------------------------------------------------------------
 *
 * thrift.c
 *	  Read Thrift's compact protocol.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/thrift.h"

/* Parquet's own structs go less than ten deep. */
#define MAX_DEPTH 32

/* In the header of a list: the count is too large for it, and follows. */
#define LONG_LIST 15

const DfThriftShape df_thrift_head_shape = {0, NULL};

static bool skip_value(DfString *input, DfThriftType type, int depth);

static inline bool
take_byte(DfString *input, uint8_t *byte)
{
	if (input->len == 0)
		return false;
	*byte = (uint8_t) *input->data++;
	input->len--;
	return true;
}

static inline bool
take_binary(DfString *input, DfString *bytes)
{
	uint64_t len;

	return df_take_varint(input, &len) && df_take_bytes(input, len, bytes);
}

/* A field's header.  On entry, *id is that of the field before. */
static inline bool
take_field(DfString *input, int *id, DfThriftType *type)
{
	uint8_t byte;
	int64_t next;

	if (!take_byte(input, &byte))
		return false;
	*type = (DfThriftType) (byte & 0x0F);
	if (*type == DF_THRIFT_STOP)
		return true;

	next = *id + (byte >> 4);
	if (byte >> 4 == 0 && !df_take_zigzag(input, &next))
		return false;
	*id = (int) next;
	return next >= INT16_MIN && next <= INT16_MAX;
}

static inline bool
is_bool(DfThriftType type)
{
	return type == DF_THRIFT_BOOL || type == DF_THRIFT_FALSE;
}

static bool
take_list(DfString *input, DfThriftList *list, int depth)
{
	uint8_t byte;
	uint64_t count;

	if (!take_byte(input, &byte))
		return false;
	count = byte >> 4;
	if (count == LONG_LIST && !df_take_varint(input, &count))
		return false;

	list->type = (DfThriftType) (byte & 0x0F);
	if (is_bool(list->type))
		list->type = DF_THRIFT_BOOL;
	list->count = count;
	list->elements = *input;

	/* Each element has at least one byte, so a false count soon fails. */
	for (; count > 0; count--)
	{
		if (!skip_value(input, list->type, depth + 1))
			return false;
	}
	list->elements.len -= input->len;
	return true;
}

static bool
skip_map(DfString *input, int depth)
{
	uint64_t count;
	uint8_t types = 0;

	if (!df_take_varint(input, &count) ||
		(count > 0 && !take_byte(input, &types)))
		return false;
	for (; count > 0; count--)
	{
		if (!skip_value(input, (DfThriftType) (types >> 4), depth + 1) ||
			!skip_value(input, (DfThriftType) (types & 0x0F), depth + 1))
			return false;
	}
	return true;
}

static bool
skip_struct(DfString *input, int depth)
{
	int id = 0;
	DfThriftType type;

	while (take_field(input, &id, &type))
	{
		if (type == DF_THRIFT_STOP)
			return true;
		if (!is_bool(type) && !skip_value(input, type, depth + 1))
			break;
	}
	return false;
}

static bool
skip_value(DfString *input, DfThriftType type, int depth)
{
	DfThriftList list;
	DfString bytes;
	uint64_t number;

	switch (type)
	{
		case DF_THRIFT_BOOL:
		case DF_THRIFT_FALSE:
		case DF_THRIFT_I8:
			return df_take_bytes(input, 1, &bytes);
		case DF_THRIFT_I16:
		case DF_THRIFT_I32:
		case DF_THRIFT_I64:
			return df_take_varint(input, &number);
		case DF_THRIFT_DOUBLE:
			return df_take_bytes(input, 8, &bytes);
		case DF_THRIFT_UUID:
			return df_take_bytes(input, 16, &bytes);
		case DF_THRIFT_BINARY:
			return take_binary(input, &bytes);
		case DF_THRIFT_LIST:
		case DF_THRIFT_SET:
			return depth < MAX_DEPTH && take_list(input, &list, depth);
		case DF_THRIFT_MAP:
			return depth < MAX_DEPTH && skip_map(input, depth);
		case DF_THRIFT_STRUCT:
			return depth < MAX_DEPTH && skip_struct(input, depth);
		default:
			return false;
	}
}

static bool
read_value(DfString *input, DfThriftType type, const DfThriftShape *shape,
		   void *result)
{
	int64_t *number = result;
	uint8_t byte;

	switch (type)
	{
		case DF_THRIFT_BOOL:
		case DF_THRIFT_I8:
			if (!take_byte(input, &byte))
				return false;
			*number = type == DF_THRIFT_I8 ? byte : byte == DF_THRIFT_BOOL;
			return true;
		case DF_THRIFT_I16:
		case DF_THRIFT_I32:
			return df_take_zigzag(input, number) && *number >= INT32_MIN &&
				   *number <= INT32_MAX;
		case DF_THRIFT_I64:
			return df_take_zigzag(input, number);
		case DF_THRIFT_BINARY:
			return take_binary(input, result);
		case DF_THRIFT_LIST:
			return take_list(input, result, 0);
		default:
			return df_thrift_read(input, shape, result);
	}
}

static void
set_absent(const DfThriftField *field, void *value)
{
	switch (field->type)
	{
		case DF_THRIFT_STOP:
			break;
		case DF_THRIFT_BINARY:
			*(DfString *) value = (DfString){0};
			break;
		case DF_THRIFT_LIST:
			*(DfThriftList *) value = (DfThriftList){0};
			break;
		case DF_THRIFT_STRUCT:
			*(DfThriftHead *) value = (DfThriftHead){0};
			for (int id = 0; id < field->shape->nfields; id++)
				set_absent(&field->shape->fields[id],
						   (char *) value + field->shape->fields[id].offset);
			break;
		default:
			*(int64_t *) value = DF_ABSENT;
	}
}

void
df_thrift_init(const DfThriftShape *shape, void *result)
{
	set_absent(&(DfThriftField){.type = DF_THRIFT_STRUCT, .shape = shape},
			   result);
	((DfThriftHead *) result)->present = true;
}

/* Deal with the fields whose bits are not set in "seen". */
static bool
finish_struct(const DfThriftShape *shape, uint64_t seen, char *result)
{
	for (int id = 0; id < shape->nfields; id++)
	{
		const DfThriftField *field = &shape->fields[id];

		if (seen >> id & 1)
			continue;
		if (field->required)
			return false;
		set_absent(field, result + field->offset);
	}
	return true;
}

bool
df_thrift_read(DfString *input, const DfThriftShape *shape, void *result)
{
	uint64_t seen = 0;
	int id = 0;
	DfThriftType type;

	while (take_field(input, &id, &type))
	{
		const DfThriftField *field;
		void *value;

		if (type == DF_THRIFT_STOP)
		{
			*(DfThriftHead *) result = (DfThriftHead){true, id};
			return finish_struct(shape, seen, result);
		}

		/* As Thrift does, take a field of the wrong type for an unknown one. */
		if (id < 0 || id >= shape->nfields ||
			shape->fields[id].type != (is_bool(type) ? DF_THRIFT_BOOL : type))
		{
			if (!is_bool(type) && !skip_value(input, type, 0))
				break;
			continue;
		}

		field = &shape->fields[id];
		value = (char *) result + field->offset;
		if (is_bool(type))
			*(int64_t *) value = type == DF_THRIFT_BOOL;
		else if (!read_value(input, type, field->shape, value))
			break;
		seen |= UINT64_C(1) << id;
	}
	return false;
}

bool
df_thrift_next(DfThriftList *list, DfThriftType type,
			   const DfThriftShape *shape, void *result)
{
	if (list->count == 0 || list->type != type)
		return false;
	list->count--;
	return read_value(&list->elements, type, shape, result);
}
