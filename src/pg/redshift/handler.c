/*-------------------------------------------------------------------------
 *
 * handler.c
 *	  The handler of the dynframe_redshift wrapper.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"

#include "pg/redshift/routine.h"

PG_FUNCTION_INFO_V1(dynframe_redshift_handler);

Datum
dynframe_redshift_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	df_redshift_scan_callbacks(routine);
	df_redshift_modify_callbacks(routine);
	routine->ImportForeignSchema = df_redshift_import;
	PG_RETURN_POINTER(routine);
}
