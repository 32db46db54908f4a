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

typedef struct DfCellSpool DfCellSpool;

/* Some whole rows of one table.  The reader may write to them. */
typedef struct DfCellSegment
{
	int table;
	size_t len;
	char *cells; /* padded */
} DfCellSegment;

extern DfCellSpool *df_spool_create(void);

/* Move a flattener's rows to the file: within a record, all but each table's last. */
extern void df_spool_write(DfCellSpool *spool, DfFlattener *flattener,
						   bool within_record);

/* The segment lasts until the next call.  At the end, the file is closed. */
extern bool df_spool_read(DfCellSpool *spool, DfCellSegment *segment);

#endif
