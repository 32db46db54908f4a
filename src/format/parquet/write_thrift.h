/*-------------------------------------------------------------------------
 *
 * write_thrift.h
 *	  Write Thrift's compact protocol, from the tables that reading uses.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_WRITE_THRIFT_H
#define DF_FORMAT_PARQUET_WRITE_THRIFT_H

#include "base/buffer.h"
#include "format/parquet/thrift.h"

/* A list being made.  With the rest zeroed, it is empty. */
typedef struct DfListBuilder
{
	DfThriftType type;
	size_t count;
	DfBuffer elements;
} DfListBuilder;

/*
 * Absent fields are left out.  A head's "member" that the shape lacks is
 * written as an empty struct.
 */
extern void df_thrift_write(DfBuffer *out, const DfThriftShape *shape,
							const void *value);

/* "value" is an int64_t, a DfString, or a struct with this shape. */
extern void df_list_add(DfListBuilder *list, const DfThriftShape *shape,
						const void *value);

static inline void
df_list_add_number(DfListBuilder *list, int64_t number)
{
	df_list_add(list, NULL, &number);
}

/* The list, for writing to "out", which inherits a failed allocation. */
extern DfThriftList df_list_finish(const DfListBuilder *list, DfBuffer *out);

static inline void
df_append_varint(DfBuffer *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		df_buffer_append_char(out, (char) (number | 0x80));
	df_buffer_append_char(out, (char) number);
}

#endif
