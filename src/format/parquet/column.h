/*-------------------------------------------------------------------------
 *
 * column.h
 *	  The two ways in which a table's column is read from a row group.
 *
 * Each reader is zeroed before its first use, and keeps its buffers from one
 * row group to the next.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_COLUMN_H
#define DF_FORMAT_PARQUET_COLUMN_H

#include "format/parquet/assembly.h"
#include "format/parquet/leaf.h"
#include "format/parquet/projection.h"

/* What the columns of a decoder share. */
typedef struct DfColumnContext
{
	const DfProjection *projection;
	const DfChunkPages *inputs;
	int64_t expected_rows; /* that will be read from these inputs */
	DfCodecs codecs;

	/* The current batch, in rows of the group */
	int64_t first_row;
	int nrows;

	uint32_t counting[DF_BATCH_ROWS + DF_PADDING]; /* 0, 1, 2 and so on */
	DfAssembler assembler;
} DfColumnContext;

/* A column for which df_column_is_flat().  No batch crosses a page of it. */
typedef struct DfFlatColumn
{
	DfLeafReader reader;
	const DfMapping *mapping;

	int64_t first_row; /* of the batch that was last read; -1 if none */
	DfRowValues batch;
	bool coded; /* the batch's indexes are codes for "dictionary" */

	DfVector dictionary; /* converted, with a last entry for NULL */
	DfArena arena;
} DfFlatColumn;

extern void df_flat_begin(DfFlatColumn *flat, const DfProjectedColumn *column,
						  DfColumnContext *context);
extern DfStatus df_flat_load(DfFlatColumn *flat, const DfColumnContext *context,
							 const DfSelection *rows, DfVector *vector,
							 DfArena *arena, DfError *err);
extern void df_flat_free(DfFlatColumn *flat);

/* A list, map, struct or variant, or something inside a list or map. */
typedef struct DfNestedColumn
{
	const DfProjectedColumn *column;
	const DfType *type;
	int64_t first_row; /* of the batch that was last read; -1 if none */

	/* One for each leaf of the node, then one for each lookup in a map. */
	DfBuffer tracks;
	DfBuffer cursors;
	int ntracks;
} DfNestedColumn;

extern DfStatus df_nested_begin(DfNestedColumn *nested,
								const DfProjectedColumn *column,
								const DfType *type, DfColumnContext *context,
								DfError *err);
extern DfStatus df_nested_load(DfNestedColumn *nested, DfColumnContext *context,
							   const DfSelection *rows, DfVector *vector,
							   DfArena *arena, DfError *err);
extern void df_nested_free(DfNestedColumn *nested);

#endif
