/*-------------------------------------------------------------------------
 *
 * dialect.h
 *	  Write and split SQL as a warehouse reads it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_DIALECT_H
#define DF_PG_REDSHIFT_DIALECT_H

#include "pg/redshift/options.h"
#include "pg/redshift/remote.h"

/* A name as the warehouse's catalog has it. */
extern char *df_remote_fold(const DfRemote *remote, const char *name);

extern char *df_remote_identifier(const char *name);
extern char *df_remote_literal(const DfRemote *remote, const char *text);

/* The quoted names of a foreign table's remote table and of a column. */
extern char *df_remote_table_name(const DfRedshiftTable *table);
extern char *df_remote_column_name(const DfRedshiftTable *table, int attnum);

/* Those of some attributes, with commas between. */
extern char *df_remote_column_list(const DfRedshiftTable *table, List *attnums);

/*
 * The statements in an option's value, which may be NULL.  One that would end
 * the transaction is an error.
 */
extern List *df_split_actions(const DfRemote *remote, const char *option,
							  const char *actions);

#endif
