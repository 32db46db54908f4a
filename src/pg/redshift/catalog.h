/*-------------------------------------------------------------------------
 *
 * catalog.h
 *	  Look at a warehouse's tables, create them, and add to them.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_CATALOG_H
#define DF_PG_REDSHIFT_CATALOG_H

#include "pg/redshift/options.h"
#include "pg/redshift/types.h"

typedef struct DfRemoteColumn
{
	const char *table_name;
	const char *name;
	DfRemoteType type; /* of a domain, its base type */
	bool not_null;
} DfRemoteColumn;

/*
 * The DfRemoteColumns of a table or view, or with a NULL name those of all in
 * the schema, in order.  NIL if there is none.
 */
extern List *df_remote_columns(DfRemote *remote, const char *schema_name,
							   const char *table_name);

extern bool df_remote_table_exists(DfRemote *remote,
								   const DfRedshiftTable *table);

/* The attribute numbers of the columns that are not dropped. */
extern List *df_live_columns(const DfRedshiftTable *table);

/* An error unless the option "create_table" allows it. */
extern void df_create_remote_table(DfRemote *remote,
								   const DfRedshiftTable *table);

/* Give a column, if it is there, the type that a new one would get. */
extern void df_change_remote_type(DfRemote *remote,
								  const DfRedshiftTable *table, int attnum);

/*
 * The remote type of each of df_live_columns(), having added those that are
 * missing if the option "add_columns" allows it.
 */
extern DfRemoteType *df_remote_column_types(DfRemote *remote,
											const DfRedshiftTable *table);

#endif
