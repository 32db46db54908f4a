/*-------------------------------------------------------------------------
 *
 * extents.h
 *	  Runs of bytes in a file: those to fetch, and those at hand.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_EXTENTS_H
#define DF_FORMAT_PARQUET_EXTENTS_H

#include "base/buffer.h"

typedef struct DfExtent
{
	uint64_t offset;
	uint64_t len;
} DfExtent;

/* Bytes at hand, followed by DF_PADDING readable ones. */
typedef struct DfFileBytes
{
	uint64_t offset;
	DfString bytes;
} DfFileBytes;

/* Add to a buffer of DfExtent, unless it is empty. */
extern void df_extents_add(DfBuffer *extents, DfExtent extent);

/*
 * Sort extents, and join those that overlap or are too close to be worth a
 * request each.  Returns their size.
 */
extern uint64_t df_extents_merge(DfBuffer *extents);

/* Look in a buffer of DfFileBytes.  The result is empty unless it is whole. */
extern DfString df_find_bytes(const DfBuffer *at_hand, DfExtent extent);

static inline uint64_t
df_extent_end(DfExtent extent)
{
	return extent.offset + extent.len;
}

#endif
