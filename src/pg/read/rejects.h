/*-------------------------------------------------------------------------
 *
 * rejects.h
 *	  Bad rows: raise an error, or count and keep them, as the table says.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_READ_REJECTS_H
#define DF_PG_READ_REJECTS_H

#include "engine/rows.h"
#include "pg/table.h"
#include "pg/types/input.h"

typedef struct DfBadRow
{
	const DfObject *object;
	int64 record; /* its number in the object */
	DfOrigin origin;
	const char *column; /* NULL if the whole record is at fault */
	DfInputFailure failure;
} DfBadRow;

typedef struct DfRejects DfRejects;

/*
 * For all the passes that one statement makes over a table.  The current memory
 * context must last as long as the statement.
 */
extern DfRejects *df_rejects_create(const DfTable *table, const DfStore *store);

/* Returns only if the row is to be ignored. */
extern void df_reject_row(DfRejects *rejects, const DfBadRow *row);

extern int64 df_rejects_count(const DfRejects *rejects);

/* Of kept rows: the columns of dynframe.rejected_rows(), "role", "record". */
extern TupleDesc df_reject_desc(void);

/* Tell the user of the rows ignored, if any. */
extern void df_rejects_report(const DfRejects *rejects);

#endif
