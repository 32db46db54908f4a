/*-------------------------------------------------------------------------
 *
 * source.h
 *	  A table whose location, format and partitions are the Glue Catalog's.
 *
 * Planning makes no requests, so such a table has an empty location and the
 * default format until it is connected to.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_GLUE_SOURCE_H
#define DF_PG_GLUE_SOURCE_H

#include "batch/condition.h"
#include "pg/glue/client.h"
#include "pg/table.h"

typedef struct DfGlueSource
{
	MemoryContext context; /* the table's */

	/* NULL until it is connected to. */
	DfGlue *glue;
	const DfTree *definition;
	Oid userid;
} DfGlueSource;

/* Complete the table from the catalog, unless that has been done. */
extern void df_resolve_table(DfTable *table, Oid userid);

/* Get the client's table and its options, or raise an error. */
extern List *df_fetch_glue_table(DfGlue *glue, const DfTree **definition);

/* expression.c: what GetPartitions may be asked, given a condition; or NULL. */
extern char *df_glue_expression(const DfTable *table,
								const DfCondition *condition);

/* import.c: give a table without columns those of its table in the catalog. */
extern void df_add_glue_columns(const ForeignTable *foreign);

#endif
