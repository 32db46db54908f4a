/*-------------------------------------------------------------------------
 *
 * top_node.c
 *	  What the custom nodes that stand on top of an Agg have in common.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "pg/aggregate/top_node.h"

Path *
df_create_top_path(PlannerInfo *root, const DfTopNodeMethods *methods,
				   Path *agg, List *names, PathTarget *target, List *having)
{
	CustomPath *node = palloc0(sizeof(CustomPath));
	Path *path = &node->path;

	*path = *agg;
	path->type = T_CustomPath;
	path->pathtype = T_CustomScan;
	path->pathtarget = target;
	path->parallel_safe = false;
	path->rows = clamp_row_est(
		agg->rows * clauselist_selectivity(root, having, 0, JOIN_INNER, NULL));

	node->methods = &methods->path;
	node->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	node->custom_paths = list_make1(agg);
	node->custom_private = list_make2(having, names);
	return path;
}

Plan *
df_plan_top_node(PlannerInfo *root, RelOptInfo *rel, CustomPath *path,
				 List *tlist, List *clauses, List *children)
{
	CustomScan *node = makeNode(CustomScan);
	List *names = lsecond(path->custom_private);

	node->methods = &((const DfTopNodeMethods *) path->methods)->plan;
	node->flags = path->flags;
	node->scan.plan.targetlist = tlist;
	node->scan.plan.qual = linitial(path->custom_private);
	node->custom_plans = children;
	node->custom_scan_tlist = copyObject(
		names != NIL ? names : ((Plan *) linitial(children))->targetlist);
	return &node->scan.plan;
}

void
df_begin_top_node(CustomScanState *node, EState *estate, int eflags)
{
	ListCell *cell;

	foreach (cell, ((CustomScan *) node->ss.ps.plan)->custom_plans)
		node->custom_ps = lappend(node->custom_ps,
								  ExecInitNode(lfirst(cell), estate, eflags));
}

void
df_end_top_node(CustomScanState *node)
{
	ListCell *cell;

	foreach (cell, node->custom_ps)
		ExecEndNode(lfirst(cell));
}

void
df_pass_on_changed_parameters(CustomScanState *node)
{
	ListCell *cell;

	foreach (cell, node->custom_ps)
	{
		if (node->ss.ps.chgParam != NULL)
			UpdateChangedParamSet(lfirst(cell), node->ss.ps.chgParam);
	}
}

TupleTableSlot *
df_next_group_of_agg(CustomScanState *node)
{
	TupleTableSlot *group = ExecProcNode(df_agg_below(node));

	return TupIsNull(group) ? NULL :
							  ExecCopySlot(node->ss.ss_ScanTupleSlot, group);
}

/*
 * During EvalPlanQual, ExecScan() of older minor releases would take this node
 * for a pushed-down join, and fetch nothing.
 */
TupleTableSlot *
df_exec_top_node(CustomScanState *node, DfGroupSource next_group)
{
	PlanState *state = &node->ss.ps;
	ExprContext *econtext = state->ps_ExprContext;

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(econtext);
		if ((econtext->ecxt_scantuple = next_group(node)) == NULL)
			return NULL;
		if (ExecQual(state->qual, econtext))
			break;
		InstrCountFiltered1(state, 1);
	}
	return state->ps_ProjInfo != NULL ? ExecProject(state->ps_ProjInfo) :
										econtext->ecxt_scantuple;
}

static TupleTableSlot *
exec_node(CustomScanState *node)
{
	return df_exec_top_node(node, df_next_group_of_agg);
}

static void
rescan_node(CustomScanState *node)
{
	df_pass_on_changed_parameters(node);
	ExecReScan(df_agg_below(node));
}

Node *
df_create_plain_top_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {.CustomName = "dynframe top node",
											  .BeginCustomScan =
												  df_begin_top_node,
											  .ExecCustomScan = exec_node,
											  .EndCustomScan = df_end_top_node,
											  .ReScanCustomScan = rescan_node};
	CustomScanState *node = makeNode(CustomScanState);

	node->methods = &methods;
	return (Node *) node;
}
