/*-------------------------------------------------------------------------
 *
 * shortcut.c
 *	  A plan node that skips the Agg when there are no subtotals to merge.
 *
 * As a rule the workers end with one table that has every group once, or
 * overflow.c can make such tables.  Hashing those groups again, on one core and
 * within work_mem, would take longer than the whole scan.  But only then is it
 * known that no row was left to the backend, so the plan keeps the Agg:
 *
 * 	Custom Scan (Finished Groups)		applies HAVING, and projects
 * 	  ->  Finalize HashAggregate		runs only if it is needed
 * 			->  Foreign Scan
 *
 * Some aggregates, such as percentiles, have no partial form.  Then the Agg is
 * the plan that there would be otherwise, and if it is needed, reading starts
 * over.  That loses little, since it takes many times as long as the workers.
 *
 * 	Custom Scan (Finished Groups)
 * 	  ->  GroupAggregate				runs only if it is needed
 * 			->  Sort
 * 				  ->  Foreign Scan
 * 	  ->  Foreign Scan
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "pg/aggregate/top_node.h"
#include "pg/fdw/execute.h"

#define NODE_NAME "Finished Groups"

typedef enum Source
{
	SOURCE_UNKNOWN,
	SOURCE_WORKERS,
	SOURCE_AGG,
	SOURCE_SPENT /* the workers' groups, all returned and freed */
} Source;

typedef struct Shortcut
{
	CustomScanState base;
	PlanState *agg;
	ForeignScanState *scan;
	Source source;
	bool owes_group;   /* without keys, even no rows make one */
	bool is_rescanned; /* so the groups are worth keeping */

	int *places; /* of each of the Agg's columns, in the scan's tuple */
	Datum *values;
	bool *nulls;
} Shortcut;

static DfSubtotals *
subtotals_of(const Shortcut *node)
{
	return ((DfScanState *) node->scan->fdw_state)->subtotals;
}

static bool
has_own_scan(const Shortcut *node)
{
	return list_length(node->base.custom_ps) > 1;
}

static bool
has_no_keys(const Shortcut *node)
{
	return boolVal(
		linitial(((CustomScan *) node->base.ss.ps.plan)->custom_private));
}

/* Follow a key, or a combining aggregate's argument, down to the scan tuple. */
static int
find_place(const Shortcut *node, const TargetEntry *entry)
{
	Expr *column = entry->expr;
	int number = entry->resno;

	if (!has_own_scan(node))
	{
		if (IsA(column, Aggref))
			column =
				linitial_node(TargetEntry, ((Aggref *) column)->args)->expr;
		number = castNode(Var, column)->varattno;
	}
	entry = list_nth(node->scan->ss.ps.plan->targetlist, number - 1);
	return castNode(Var, entry->expr)->varattno - 1;
}

static void
begin_node(CustomScanState *base, EState *estate, int eflags)
{
	Shortcut *node = (Shortcut *) base;
	List *columns;
	int width;
	ListCell *cell;

	df_begin_top_node(base, estate, eflags);
	node->agg = df_agg_below(base);
	node->scan = castNode(ForeignScanState, has_own_scan(node) ?
												lsecond(base->custom_ps) :
												outerPlanState(node->agg));
	node->owes_group = has_no_keys(node);

	columns = node->agg->plan->targetlist;
	width = node->scan->ss.ss_ScanTupleSlot->tts_tupleDescriptor->natts;
	node->places = palloc(list_length(columns) * sizeof(int));
	node->values = palloc(width * sizeof(Datum));
	node->nulls = palloc(width * sizeof(bool));
	foreach (cell, columns)
		node->places[foreach_current_index(cell)] =
			find_place(node, lfirst(cell));
}

static void
choose_source(Shortcut *node)
{
	Instrumentation *instrument = node->scan->ss.ps.instrument;

	if (instrument != NULL)
		InstrStartNode(instrument);
	node->source = df_gather_groups(node->scan) ? SOURCE_WORKERS : SOURCE_AGG;
	if (node->source == SOURCE_AGG && has_own_scan(node))
		df_finish_pass(node->scan->fdw_state);
	if (instrument != NULL)
		InstrStopNode(instrument, 0);
}

static TupleTableSlot *
store_results(Shortcut *node)
{
	TupleTableSlot *slot = ExecClearTuple(node->base.ss.ss_ScanTupleSlot);

	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		slot->tts_values[i] = node->values[node->places[i]];
		slot->tts_isnull[i] = node->nulls[node->places[i]];
	}
	return ExecStoreVirtualTuple(slot);
}

static TupleTableSlot *
next_of_workers(Shortcut *node)
{
	MemoryContext old = MemoryContextSwitchTo(
		node->base.ss.ps.ps_ExprContext->ecxt_per_tuple_memory);
	bool found =
		df_subtotals_next_result(subtotals_of(node), node->values, node->nulls);

	MemoryContextSwitchTo(old);
	if (found && node->scan->ss.ps.instrument != NULL)
		InstrUpdateTupleCount(node->scan->ss.ps.instrument, 1);
	if (!found && node->owes_group)
		df_subtotals_results_of_no_rows(subtotals_of(node), node->values,
										node->nulls);
	if (found || node->owes_group)
	{
		node->owes_group = false;
		return store_results(node);
	}

	if (!node->is_rescanned || df_subtotals_have_spilled(subtotals_of(node)))
	{
		df_finish_pass(node->scan->fdw_state);
		node->source = SOURCE_SPENT;
	}
	return NULL;
}

static TupleTableSlot *
next_group(CustomScanState *base)
{
	Shortcut *node = (Shortcut *) base;

	if (node->source == SOURCE_UNKNOWN)
		choose_source(node);
	if (node->source == SOURCE_WORKERS)
		return next_of_workers(node);
	return node->source == SOURCE_AGG ? df_next_group_of_agg(base) : NULL;
}

static TupleTableSlot *
exec_node(CustomScanState *base)
{
	return df_exec_top_node(base, next_group);
}

/* Nested loops and SubPlans come here even before their first row. */
static void
rescan_node(CustomScanState *base)
{
	Shortcut *node = (Shortcut *) base;

	node->is_rescanned = true;
	node->owes_group = has_no_keys(node);
	df_pass_on_changed_parameters(base);
	if (node->agg->chgParam != NULL || node->source == SOURCE_SPENT ||
		(node->source == SOURCE_WORKERS &&
		 df_subtotals_have_spilled(subtotals_of(node))))
	{
		/* An Agg that has not run would leave the scan as it is. */
		ExecReScan(node->agg);
		ExecReScan(&node->scan->ss.ps);
		node->source = SOURCE_UNKNOWN;
	}
	else if (node->source == SOURCE_WORKERS)
		df_subtotals_rewind(subtotals_of(node));
	else
		ExecReScan(node->agg);
}

static Node *
create_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {.CustomName = NODE_NAME,
											  .BeginCustomScan = begin_node,
											  .ExecCustomScan = exec_node,
											  .EndCustomScan = df_end_top_node,
											  .ReScanCustomScan = rescan_node};
	Shortcut *node = palloc0(sizeof(Shortcut));

	NodeSetTag(node, T_CustomScanState);
	node->base.methods = &methods;
	return (Node *) node;
}

static Plan *
plan_node(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
		  List *clauses, List *children)
{
	Plan *plan = df_plan_top_node(root, rel, path, tlist, clauses, children);

	((CustomScan *) plan)->custom_private = list_make1(makeBoolean(
		list_length(children) > 1 && root->parse->groupClause == NIL));
	return plan;
}

static const DfTopNodeMethods node_methods = {
	.path = {.CustomName = NODE_NAME, .PlanCustomPath = plan_node},
	.plan = {NODE_NAME, create_state}};

void
df_register_shortcut_node(void)
{
	RegisterCustomScanMethods(&node_methods.plan);
}

/* It costs what the scan does, and the work on each of its groups. */
static Path *
create_path(PlannerInfo *root, const Path *scan, Path *agg, PathTarget *target,
			List *having)
{
	Path *path =
		df_create_top_path(root, &node_methods, agg, NIL, target, having);
	QualCost cost;

	cost_qual_eval(&cost, having, root);
	path->pathkeys = NIL;
	path->startup_cost = scan->total_cost + cost.startup;
	path->total_cost = path->startup_cost +
					   scan->rows * (cpu_tuple_cost + cost.per_tuple) +
					   path->rows * target->cost.per_tuple;
	return path;
}

Path *
df_create_shortcut_path(PlannerInfo *root, AggPath *agg, PathTarget *target,
						List *having)
{
	return create_path(root, agg->subpath, &agg->path, target, having);
}

Path *
df_create_attempt_path(PlannerInfo *root, Path *scan, Path *agg,
					   PathTarget *target, List *having)
{
	CustomPath *node =
		(CustomPath *) create_path(root, scan, agg, target, having);

	node->custom_paths = lappend(node->custom_paths, scan);
	return &node->path;
}
