/*-------------------------------------------------------------------------
 *
 * progress.h
 *	  Show other sessions how far a scan or write has come.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_PROGRESS_H
#define DF_PG_PROGRESS_H

#include "pg/table.h"

#define DF_UNKNOWN (-1)

typedef struct DfAmounts
{
	int64 objects;
	int64 bytes;
	int64 rows;
} DfAmounts;

typedef struct DfProgress DfProgress;

/* It is shown until it ends, or the current memory context is reset. */
extern DfProgress *df_progress_begin(const DfTable *table, bool writes);
extern void df_progress_end(DfProgress *progress);

/* Any amount may be DF_UNKNOWN.  A NULL total is wholly so. */
extern void df_progress_report(DfProgress *progress, const DfAmounts *done,
							   const DfAmounts *total);

#endif
