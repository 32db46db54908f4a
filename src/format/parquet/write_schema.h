/*-------------------------------------------------------------------------
 *
 * write_schema.h
 *	  The Parquet types that fields are written as.
 *
 * Every field is optional, and a list has the standard three levels.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_WRITE_SCHEMA_H
#define DF_FORMAT_PARQUET_WRITE_SCHEMA_H

#include "format/parquet/metadata.h"
#include "format/parquet/write_thrift.h"
#include "format/write_spec.h"

/* The most digits that other engines read, and a bare numeric's fraction. */
#define DF_WIDEST_DECIMAL 38
#define DF_BARE_DECIMAL_SCALE 18

#define DF_LIST_GROUP_NAME "list"
#define DF_LIST_ELEMENT_NAME "element"

typedef struct DfStorage
{
	DfPhysicalType physical;
	int width; /* of a plain value in bytes; 0 if it has none */

	/* Of a decimal; otherwise 0. */
	int precision;
	int scale;
} DfStorage;

/* The field has no children. */
extern DfStorage df_choose_storage(const DfField *field);

/* Whether values of this storage are text and sizes, rather than words. */
static inline bool
df_is_stored_as_bytes(const DfStorage *storage)
{
	return storage->physical >= DF_PHYSICAL_BYTE_ARRAY;
}

extern int df_count_leaves(const DfField *field);

/* Add a DfSchemaElement for the root, and for everything in it. */
extern void df_write_schema(const DfWriteSpec *spec, DfListBuilder *elements);

#endif
