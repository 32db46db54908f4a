/*-------------------------------------------------------------------------
 *
 * cutter.h
 *	  Cut a row group that is too large to hold into slices, as it arrives.
 *
 * Each input's chunk is fed in from front to back.  The page headers tell how
 * many rows have arrived, and the input with the fewest decides where to cut.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_CUTTER_H
#define DF_FORMAT_PARQUET_CUTTER_H

#include "format/parquet/plan.h"

typedef struct DfCutter DfCutter;

/* The slice must outlive the cutter.  Returns NULL on failure. */
extern DfCutter *df_cutter_create(const DfProjection *projection,
								  const DfPlannedSlice *planned);
extern void df_cutter_free(DfCutter *cutter);

/* Add an input's next bytes, which are padded, and its last ones if "last". */
extern DfStatus df_cutter_feed(DfCutter *cutter, int input, DfString bytes,
							   bool last, DfError *err);

/*
 * Take the rows that are complete.  The slice may have no spans.  It points
 * into the arena, and into the bytes fed since the last cut.
 */
extern DfStatus df_cutter_cut(DfCutter *cutter, DfArena *arena, DfSlice *slice,
							  DfError *err);

/* What the last cut left.  Its arrays, but for the spans, are in the arena. */
extern DfStatus df_cutter_rest(const DfCutter *cutter, DfArena *arena,
							   DfSliceRest *rest, DfError *err);

#endif
