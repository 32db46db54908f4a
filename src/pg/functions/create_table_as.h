/*-------------------------------------------------------------------------
 *
 * create_table_as.h
 *	  Make foreign tables that are about to be filled.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FUNCTIONS_CREATE_TABLE_AS_H
#define DF_PG_FUNCTIONS_CREATE_TABLE_AS_H

#include "access/tupdesc.h"
#include "foreign/foreign.h"

/*
 * Create a table, with SPI connected.  "columns" is SQL.  On a dynframe server
 * it is writable, its default format is Parquet, and its location must hold no
 * data yet.
 */
extern Oid df_create_foreign_table(Oid schema, const char *name,
								   const char *columns,
								   const ForeignServer *server, List *options);

/* These columns, as SQL for the above. */
extern char *df_column_definitions(TupleDesc columns);

#endif
