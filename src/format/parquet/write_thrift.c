/*-------------------------------------------------------------------------
 *
 * write_thrift.c
 *	  Write Thrift's compact protocol, from the tables that reading uses.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/write_thrift.h"

/* The most that fits in half of a header's byte. */
#define MAX_NIBBLE 15

static void
append_zigzag(DfBuffer *out, int64_t number)
{
	df_append_varint(out, (uint64_t) number << 1 ^ (uint64_t) (number >> 63));
}

static DfThriftType
truth_code(const void *value)
{
	return *(const int64_t *) value ? DF_THRIFT_BOOL : DF_THRIFT_FALSE;
}

static void
write_list(DfBuffer *out, const DfThriftList *list)
{
	df_buffer_append_char(
		out, (char) (DF_MIN(list->count, MAX_NIBBLE) << 4 | list->type));
	if (list->count >= MAX_NIBBLE)
		df_append_varint(out, list->count);
	df_buffer_append_string(out, list->elements);
}

static void
write_value(DfBuffer *out, DfThriftType type, const DfThriftShape *shape,
			const void *value)
{
	switch (type)
	{
		case DF_THRIFT_BOOL:
			df_buffer_append_char(out, (char) truth_code(value));
			break;
		case DF_THRIFT_I8:
			df_buffer_append_char(out, (char) *(const int64_t *) value);
			break;
		case DF_THRIFT_BINARY:
			df_append_varint(out, ((const DfString *) value)->len);
			df_buffer_append_string(out, *(const DfString *) value);
			break;
		case DF_THRIFT_LIST:
			write_list(out, value);
			break;
		case DF_THRIFT_STRUCT:
			df_thrift_write(out, shape, value);
			break;
		default:
			append_zigzag(out, *(const int64_t *) value);
	}
}

static bool
is_present(DfThriftType type, const void *value)
{
	switch (type)
	{
		case DF_THRIFT_STOP:
			return false;
		case DF_THRIFT_BINARY:
			return ((const DfString *) value)->data != NULL;
		case DF_THRIFT_LIST:
			return ((const DfThriftList *) value)->elements.data != NULL;
		case DF_THRIFT_STRUCT:
			return ((const DfThriftHead *) value)->present;
		default:
			return *(const int64_t *) value != DF_ABSENT;
	}
}

static void
write_field_header(DfBuffer *out, int id, int previous, DfThriftType type)
{
	int step = id - previous <= MAX_NIBBLE ? id - previous : 0;

	df_buffer_append_char(out, (char) (step << 4 | (int) type));
	if (step == 0)
		append_zigzag(out, id);
}

void
df_thrift_write(DfBuffer *out, const DfThriftShape *shape, const void *value)
{
	int member = ((const DfThriftHead *) value)->member;
	int previous = 0;

	for (int id = 0; id < shape->nfields; id++)
	{
		const DfThriftField *field = &shape->fields[id];
		const void *inner = (const char *) value + field->offset;
		bool is_bool = field->type == DF_THRIFT_BOOL;

		if (!is_present(field->type, inner))
			continue;
		write_field_header(out, id, previous,
						   is_bool ? truth_code(inner) : field->type);
		if (!is_bool)
			write_value(out, field->type, field->shape, inner);
		previous = id;
	}
	if (previous == 0 && member != 0)
	{
		write_field_header(out, member, 0, DF_THRIFT_STRUCT);
		df_buffer_append_char(out, DF_THRIFT_STOP);
	}
	df_buffer_append_char(out, DF_THRIFT_STOP);
}

void
df_list_add(DfListBuilder *list, const DfThriftShape *shape, const void *value)
{
	write_value(&list->elements, list->type, shape, value);
	list->count++;
}

DfThriftList
df_list_finish(const DfListBuilder *list, DfBuffer *out)
{
	out->failed |= list->elements.failed;
	return (DfThriftList){list->elements.len > 0 ?
							  df_buffer_string(&list->elements) :
							  df_string(""),
						  list->count, list->type};
}
