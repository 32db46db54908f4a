/*-------------------------------------------------------------------------
 *
 * prune.h
 *	  Find the rows of a group that a condition may be true of.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_PRUNE_H
#define DF_FORMAT_PARQUET_PRUNE_H

#include "format/parquet/evidence.h"
#include "format/parquet/reader.h"

/* Evidence that lies outside the footer, and so may take a request. */
typedef enum DfProbeKind
{
	DF_PROBE_PAGE_INDEX,
	DF_PROBE_BLOOM_FILTER,
	DF_PROBE_DICTIONARY
} DfProbeKind;

#define DF_NPROBE_KINDS (DF_PROBE_DICTIONARY + 1)

/* A condition, bound to one file. */
typedef struct DfGroupPruner DfGroupPruner;

/* A data page, by the offset index. */
typedef struct DfPagePlace
{
	DfExtent extent;
	DfRowSpan rows;
} DfPagePlace;

/* One row group, and what is known of the file so far. */
typedef struct DfGroupView
{
	const DfParquetFile *file;
	const DfProjection *projection;
	const DfGroupCursor *group;
	const DfBuffer *at_hand; /* of DfFileBytes */
} DfGroupView;

/* "stored" tells which columns come from the file.  NULL on failure. */
extern DfGroupPruner *df_group_pruner_create(const DfCondition *condition,
											 const DfParquetFile *file,
											 const DfProjection *projection,
											 const bool *stored,
											 DfArena *arena);

/*
 * Append the spans of rows that may satisfy the condition, in order.  Evidence
 * that is not at hand is added to "wanted", which has a buffer of DfExtent for
 * each DfProbeKind.  Failures are left in the buffers.
 */
extern void df_prune_group(const DfGroupPruner *pruner, const DfGroupView *view,
						   DfBuffer *spans, DfBuffer *wanted);

extern DfExtent df_offset_index_extent(const DfGroupView *view, int input);

/*
 * Fill a buffer of DfPagePlace.  It is left empty unless an offset index is at
 * hand whose pages lie in the chunk and have all its rows.
 */
extern void df_find_pages(const DfGroupView *view, int input, DfBuffer *places);

#endif
