/*-------------------------------------------------------------------------
 *
 * json_text.c
 *	  Let a query's receiver have jsonb columns as the text that the scan read.
 *
 * Building jsonb costs several times as much as the rest of a scan, and is
 * wasted on a receiver that would only take it apart again.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"

#include "pg/fdw/execute.h"
#include "pg/fdw/fdw.h"

/* The scan whose tuples a node returns without looking at them, or NULL. */
static ForeignScanState *
underlying_scan(PlanState *node)
{
	ForeignScanState *scan;

	while (IsA(node, LimitState))
		node = outerPlanState(node);
	if (!IsA(node, ForeignScanState))
		return NULL;
	scan = (ForeignScanState *) node;
	return df_is_own_routine(scan->fdwroutine) ? scan : NULL;
}

static const Var *
bare_jsonb_column(const TargetEntry *entry)
{
	const Var *var = (Var *) entry->expr;

	return IsA(var, Var) && var->vartype == JSONBOID && var->varattno > 0 ?
			   var :
			   NULL;
}

static bool
has_attribute(const Bitmapset *attributes, int attno)
{
	return bms_is_member(attno - FirstLowInvalidHeapAttributeNumber,
						 attributes);
}

Bitmapset *
df_leave_json_as_text(PlanState *top)
{
	ForeignScanState *node = underlying_scan(top);
	const ForeignScan *plan;
	DfScanState *state;
	Index varno;
	Bitmapset *examined = NULL;
	Bitmapset *result = NULL;
	ListCell *cell;

	if (node == NULL || (state = node->fdw_state)->subtotals != NULL)
		return NULL;
	plan = (ForeignScan *) node->ss.ps.plan;
	varno = plan->scan.scanrelid;

	pull_varattnos((Node *) plan->scan.plan.qual, varno, &examined);
	pull_varattnos((Node *) plan->fdw_exprs, varno, &examined);
	foreach (cell, plan->scan.plan.targetlist)
	{
		if (bare_jsonb_column(lfirst(cell)) == NULL)
			pull_varattnos(lfirst(cell), varno, &examined);
	}
	if (has_attribute(examined, InvalidAttrNumber))
		return NULL;

	foreach (cell, plan->scan.plan.targetlist)
	{
		const Var *var = bare_jsonb_column(lfirst(cell));

		if (var == NULL || has_attribute(examined, var->varattno))
			continue;
		state->table->json_text =
			bms_add_member(state->table->json_text, var->varattno - 1);
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			result = bms_add_member(result, foreach_current_index(cell));
	}
	return result;
}
