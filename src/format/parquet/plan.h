/*-------------------------------------------------------------------------
 *
 * plan.h
 *	  Decide which rows of a file to decode, and which bytes that takes.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_PLAN_H
#define DF_FORMAT_PARQUET_PLAN_H

#include "format/parquet/prune.h"

/* Where the bytes are that a DfChunkPages will point to. */
typedef struct DfChunkExtents
{
	DfExtent dictionary;
	DfExtent pages;
} DfChunkExtents;

typedef struct DfPlannedSlice
{
	DfSlice slice;			 /* its inputs lack their bytes */
	DfChunkExtents *extents; /* for each input */
	uint64_t size;			 /* of all those */
} DfPlannedSlice;

/* A slice with only the bytes for the group's rows from this one on. */
typedef struct DfSliceRest
{
	int64_t row;
	DfPlannedSlice planned;
} DfSliceRest;

/* Zeroed, it is empty. */
typedef struct DfParquetPlan
{
	DfBuffer slices; /* of DfPlannedSlice, in the file's order */
	uint64_t skipped_groups;
	DfBuffer rests; /* of DfSliceRest: where large slices have been cut */

	/* Of DfExtent: evidence that is worth fetching, to plan again with it. */
	DfBuffer probes;

	DfArena arena;
} DfParquetPlan;

/*
 * Fill an empty plan.  "pruner" may be NULL; "at_hand" is a buffer of
 * DfFileBytes, into which the plan does not point.
 */
extern DfStatus df_parquet_plan(const DfParquetFile *file,
								const DfProjection *projection,
								const DfGroupPruner *pruner,
								const DfBuffer *at_hand, DfParquetPlan *plan,
								DfError *err);

/* Leave out the rows of the file before this one, and what bytes it can. */
extern void df_parquet_plan_drop_rows(DfParquetPlan *plan, int64_t row);

/* Leaves the plan empty. */
extern void df_parquet_plan_free(DfParquetPlan *plan);

#endif
