/*-------------------------------------------------------------------------
 *
 * projection.h
 *	  Where the columns of a table are in the schema of one file.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_PROJECTION_H
#define DF_FORMAT_PARQUET_PROJECTION_H

#include "format/parquet/mapping.h"
#include "format/spec.h"

/* A step of a column's path into a list or a map, which each row takes anew. */
typedef struct DfLookup
{
	const DfSchemaNode *collection;
	int index;	  /* in a list */
	DfString key; /* in a map */
} DfLookup;

typedef struct DfProjectedColumn
{
	const DfSchemaNode *node; /* NULL if the file lacks it, or it is unwanted */
	int nlookups;
	DfLookup *lookups;
	DfMapping mapping; /* if the node is a leaf */
} DfProjectedColumn;

typedef struct DfProjection
{
	const DfParquetSchema *schema;
	DfProjectedColumn *columns; /* as in the spec */

	/* The leaves that must be read, in the file's order: the "inputs". */
	int ninputs;
	const DfSchemaNode **inputs;
	int *input_of_leaf; /* -1 for the others */
} DfProjection;

/* "stored" tells which columns must come from the file. */
extern DfStatus df_parquet_project(const DfParquetSchema *schema,
								   const DfReadSpec *spec, const bool *stored,
								   DfArena *arena, DfProjection *projection,
								   DfError *err);

/* Whether each row has one slot of one leaf, and that is the column's value. */
static inline bool
df_column_is_flat(const DfProjectedColumn *column)
{
	return column->node != NULL && column->node->kind == DF_NODE_LEAF &&
		   column->nlookups == 0;
}

static inline int
df_input_of(const DfProjection *projection, const DfSchemaNode *leaf)
{
	return projection->input_of_leaf[leaf->first_leaf];
}

#endif
