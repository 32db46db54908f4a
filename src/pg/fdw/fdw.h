/*-------------------------------------------------------------------------
 *
 * fdw.h
 *	  The callbacks of the dynframe wrapper.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_FDW_H
#define DF_PG_FDW_FDW_H

#include "foreign/fdwapi.h"

/* handler.c */
extern bool df_is_own_routine(const FdwRoutine *routine);

/* paths.c */
extern void df_get_rel_size(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern void df_get_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid);

/* plan.c */
extern ForeignScan *df_get_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid,
								ForeignPath *path, List *tlist, List *clauses,
								Plan *outer_plan);

/* execute.c */
extern void df_begin_scan(ForeignScanState *node, int eflags);
extern TupleTableSlot *df_iterate_scan(ForeignScanState *node);
extern void df_rescan(ForeignScanState *node);
extern void df_end_scan(ForeignScanState *node);

/*
 * json_text.c: before a query's first row is fetched, have what jsonb columns
 * it can give json values instead.  Returns those columns, counting from 0.
 */
extern Bitmapset *df_leave_json_as_text(PlanState *top);

/* explain.c */
extern void df_explain_scan(ForeignScanState *node, struct ExplainState *es);

/* analyze.c */
extern bool df_analyze_table(Relation relation, AcquireSampleRowsFunc *acquire,
							 BlockNumber *total_pages);

#endif
