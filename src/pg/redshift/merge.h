/*-------------------------------------------------------------------------
 *
 * merge.h
 *	  Move rows from a temporary table into their target.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_MERGE_H
#define DF_PG_REDSHIFT_MERGE_H

#include "pg/redshift/options.h"
#include "pg/redshift/remote.h"

/* Create an empty one with the target's columns; returns its name. */
extern char *df_create_landing(DfRemote *remote, const DfRedshiftTable *table);

/* Upsert its rows if there are merge keys, else append them; and drop it. */
extern void df_merge_landing(DfRemote *remote, const DfRedshiftTable *table,
							 const char *landing);

#endif
