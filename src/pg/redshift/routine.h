/*-------------------------------------------------------------------------
 *
 * routine.h
 *	  The callbacks of the dynframe_redshift wrapper.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_ROUTINE_H
#define DF_PG_REDSHIFT_ROUTINE_H

#include "foreign/fdwapi.h"

/* Each fills in its share. */
extern void df_redshift_scan_callbacks(FdwRoutine *routine);
extern void df_redshift_modify_callbacks(FdwRoutine *routine);

extern List *df_redshift_import(ImportForeignSchemaStmt *statement,
								Oid serverid);

#endif
