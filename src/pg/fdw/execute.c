/*-------------------------------------------------------------------------
 *
 * execute.c
 *	  Run a foreign scan.
 *
 * EndForeignScan is not called after an error, so nothing here relies on it:
 *the threads stop and the store closes when their memory contexts go.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/compat.h"
#include "pg/connect.h"
#include "pg/fdw/execute.h"
#include "pg/fdw/fdw.h"

void
df_begin_scan(ForeignScanState *node, int eflags)
{
	PlanState *parent = &node->ss.ps;
	DfScanState *state = palloc0(sizeof(DfScanState));
	const DfScanPlan *plan = &state->plan;
	List *clauses;

	node->fdw_state = state;
	state->table = df_table_from_relation(node->ss.ss_currentRelation);
	state->plan = df_unpack_plan((ForeignScan *) parent->plan);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	clauses = list_concat(
		list_concat_copy(plan->listing_clauses, plan->filter_clauses),
		plan->hint_clauses);
	if (clauses != NIL)
	{
		state->pruner = df_pruner_create(state->table, clauses, parent);
		state->narrowing = df_prepare_condition(state->table, clauses, parent);
	}
	if (plan->filter_clauses != NIL)
	{
		state->filter =
			df_prepare_condition(state->table, plan->filter_clauses, parent);
		state->recheck = ExecInitQual(plan->filter_clauses, parent);
	}
	state->pass_context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe scan", ALLOCSET_DEFAULT_SIZES);
}

static const DfCondition *
build_condition(DfConditionPlan *plan, ExprContext *econtext)
{
	return plan != NULL ? df_build_condition(plan, econtext) : NULL;
}

/* Not before the first row, since parameters may have no values until then. */
static void
begin_pass(ForeignScanState *node)
{
	DfScanState *state = node->fdw_state;
	ExprContext *econtext = node->ss.ps.ps_ExprContext;
	MemoryContext old = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
	DfReaderOptions options = {.table = state->table,
							   .output = state->plan.output,
							   .tested = state->plan.tested,
							   .listing = {.pruner = state->pruner,
										   .norder = state->plan.norder,
										   .order = state->plan.order,
										   .warned = &state->warned},
							   .may_stop_early = state->plan.may_stop_early,
							   .counts = &state->counts};

	if (state->store == NULL)
	{
		state->store = df_connect(state->table, df_scan_user(node));
		state->rejects = df_rejects_create(state->table, state->store);
	}
	options.store = state->store;
	options.rejects = state->rejects;

	MemoryContextSwitchTo(state->pass_context);
	options.listing.condition = build_condition(state->narrowing, econtext);
	options.filter = build_condition(state->filter, econtext);
	state->reader = df_reader_begin(&options);
	MemoryContextSwitchTo(old);
}

TupleTableSlot *
df_iterate_scan(ForeignScanState *node)
{
	DfScanState *state = node->fdw_state;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	ExprContext *econtext = node->ss.ps.ps_ExprContext;
	bool undecided;

	if (unlikely(state->reader == NULL))
		begin_pass(node);

	while (df_reader_next(state->reader, slot, &undecided))
	{
		if (!undecided)
			return slot;
		econtext->ecxt_scantuple = slot;
		if (ExecQualAndReset(state->recheck, econtext))
			return slot;
	}
	return ExecClearTuple(slot);
}

void
df_end_pass(DfScanState *state)
{
	if (state->pass_context != NULL)
		MemoryContextReset(state->pass_context);
	state->reader = NULL;
}

void
df_rescan(ForeignScanState *node)
{
	df_end_pass(node->fdw_state);
}

void
df_end_scan(ForeignScanState *node)
{
	DfScanState *state = node->fdw_state;

	df_end_pass(state);
	if (state->rejects != NULL)
		df_rejects_report(state->rejects);
}
