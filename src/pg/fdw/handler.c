/*-------------------------------------------------------------------------
 *
 * handler.c
 *	  The handler of the dynframe wrapper.
 *
 * Scans are not parallel safe: they have threads of their own, and every
 *parallel worker would read the whole table.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"

#include "pg/aggregate/aggregate.h"
#include "pg/fdw/fdw.h"

PG_FUNCTION_INFO_V1(dynframe_handler);

Datum
dynframe_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = df_get_rel_size;
	routine->GetForeignPaths = df_get_paths;
	routine->GetForeignUpperPaths = df_get_upper_paths;
	routine->GetForeignPlan = df_get_plan;
	routine->BeginForeignScan = df_begin_scan;
	routine->IterateForeignScan = df_iterate_scan;
	routine->ReScanForeignScan = df_rescan;
	routine->EndForeignScan = df_end_scan;
	routine->ExplainForeignScan = df_explain_scan;
	routine->AnalyzeForeignTable = df_analyze_table;
	PG_RETURN_POINTER(routine);
}

bool
df_is_own_routine(const FdwRoutine *routine)
{
	return routine != NULL && routine->GetForeignRelSize == df_get_rel_size;
}
