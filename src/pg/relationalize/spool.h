/*-------------------------------------------------------------------------
 *
 * spool.h
 *	  A temporary file of cells, which wait there until their columns are known.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_RELATIONALIZE_SPOOL_H
#define DF_PG_RELATIONALIZE_SPOOL_H

#include "engine/flattener.h"

typedef struct DfSpool DfSpool;

/* Some whole rows of one table.  The reader may write to them. */
typedef struct DfSegment
{
	int table;
	size_t len;
	char *cells; /* padded */
} DfSegment;

extern DfSpool *df_spool_create(void);

/* Move a flattener's cells to the file, each table's after its parent's. */
extern void df_spool_write(DfSpool *spool, DfFlattener *flattener);

/* The segment lasts until the next call.  At the end, the file is closed. */
extern bool df_spool_read(DfSpool *spool, DfSegment *segment);

#endif
