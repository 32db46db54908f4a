/*-------------------------------------------------------------------------
 *
 * handler.c
 *	  The handler of the dynframe wrapper.
 *
 * Scans are not parallel safe: they have threads of their own, and every
 * parallel worker would read the whole table.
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
	routine->ImportForeignSchema = df_import_schema;

	routine->IsForeignRelUpdatable = df_allowed_commands;
	routine->PlanForeignModify = df_plan_modify;
	routine->BeginForeignModify = df_begin_modify;
	routine->BeginForeignInsert = df_begin_insert;
	routine->ExecForeignInsert = df_insert_row;
	routine->EndForeignModify = df_end_insert;
	routine->EndForeignInsert = df_end_insert;
	routine->ExecForeignTruncate = df_truncate;
	routine->PlanDirectModify = df_plan_delete;
	routine->BeginDirectModify = df_begin_delete;
	routine->IterateDirectModify = df_iterate_delete;
	routine->EndDirectModify = df_end_delete;
	routine->ExplainDirectModify = df_explain_delete;
	routine->ExecForeignDelete = df_delete_row;
	PG_RETURN_POINTER(routine);
}

bool
df_is_own_routine(const FdwRoutine *routine)
{
	return routine != NULL && routine->GetForeignRelSize == df_get_rel_size;
}
