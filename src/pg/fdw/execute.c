/*-------------------------------------------------------------------------
 *
 * execute.c
 *	  Run a foreign scan.
 *
 * EndForeignScan is not called after an error, so nothing relies on it: the
 * threads stop and the store closes when their memory contexts go.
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
#include "pg/join/join.h"

void
df_begin_scan(ForeignScanState *node, int eflags)
{
	PlanState *parent = &node->ss.ps;
	const ForeignScan *scan = (ForeignScan *) parent->plan;
	DfScanState *state = palloc0(sizeof(DfScanState));
	const DfScanPlan *plan = &state->plan;

	node->fdw_state = state;
	state->table = df_table_from_relation(node->ss.ss_currentRelation);
	state->plan = df_unpack_plan(scan);
	if (scan->fdw_scan_tlist != NIL)
		state->subtotals = df_subtotals_create(state->table, plan->keys,
											   plan->alternatives, node);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	if (plan->clauses != NIL)
	{
		state->pruner = df_pruner_create(state->table, plan->clauses, parent);
		state->narrowing =
			df_prepare_condition(state->table, plan->clauses, parent);
	}
	if (plan->filter_clauses != NIL)
	{
		state->filter =
			df_prepare_condition(state->table, plan->filter_clauses, parent);
		state->recheck = ExecInitQual(plan->recheck_clauses, parent);
	}
	state->key_filters = df_find_key_filters(node);
	state->plan.tested =
		bms_union(plan->tested, df_key_filter_columns(state->key_filters));
	state->pass_context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe scan", ALLOCSET_DEFAULT_SIZES);
}

/* The condition of the clauses and of the keys; NULL if there are neither. */
static const DfCondition *
build_condition(DfConditionPlan *plan, List *of_keys, ExprContext *econtext)
{
	List *all =
		plan != NULL ?
			lcons((void *) df_build_condition(plan, econtext), of_keys) :
			of_keys;

	return all != NIL ? df_combine_conditions(DF_COND_AND, all) : NULL;
}

/* Whether rows go to the node above just as they are. */
static bool
returns_whole_tuples(const ForeignScanState *node)
{
	const DfScanState *state = node->fdw_state;

	return state->subtotals == NULL && node->ss.ps.ps_ProjInfo == NULL &&
		   node->ss.ps.qual == NULL && state->taker == NULL &&
		   bms_num_members(state->plan.output) == state->table->spec.ncolumns;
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
							   .whole_tuples = returns_whole_tuples(node),
							   .taker = state->taker,
							   .listing = {.pruner = state->pruner,
										   .norder = state->plan.norder,
										   .order = state->plan.order,
										   .warned = &state->warned},
							   .may_stop_early = state->plan.may_stop_early,
							   .counts = &state->counts};
	List *filter = NIL;
	List *narrowing = NIL;

	if (state->store == NULL)
	{
		state->store = df_connect(state->table, df_scan_user(node));
		state->rejects = df_rejects_create(state->table, state->store);
	}
	options.store = state->store;
	options.rejects = state->rejects;

	MemoryContextSwitchTo(state->pass_context);
	if (state->subtotals != NULL)
		options.aggregation = df_subtotals_aggregation(state->subtotals);
	if (df_key_filters_begin(state->key_filters, state->table, &filter,
							 &narrowing))
	{
		options.listing.condition =
			build_condition(state->narrowing, narrowing, econtext);
		options.filter = build_condition(state->filter, filter, econtext);
		options.ranking =
			df_build_ranking(state->table, &state->plan.ranking, econtext);
		state->first_rows = df_first_rows_create(
			state->table, &state->plan.ranking, state->plan.output, econtext);
		if (state->first_rows != NULL)
			options.aggregation = df_first_rows_aggregation(state->first_rows);
		state->reader = df_reader_begin(&options);
	}
	MemoryContextSwitchTo(old);
}

static bool
next_row(ForeignScanState *node, TupleTableSlot *slot)
{
	DfScanState *state = node->fdw_state;
	ExprContext *econtext = node->ss.ps.ps_ExprContext;
	bool undecided;

	while (df_reader_next(state->reader, slot, &undecided))
	{
		if (!undecided)
			return true;
		econtext->ecxt_scantuple = slot;
		if (ExecQualAndReset(state->recheck, econtext) &&
			df_key_filters_accept(state->key_filters, slot))
			return true;
	}
	return false;
}

static bool
next_subtotal(ForeignScanState *node, TupleTableSlot *slot)
{
	DfScanState *state = node->fdw_state;

	while (!df_subtotals_next(state->subtotals, slot))
	{
		DfGroups *groups;

		if (next_row(node, slot))
		{
			df_subtotals_of_row(state->subtotals, slot);
			break;
		}
		if ((groups = df_reader_groups(state->reader)) == NULL)
			return false;
		df_subtotals_load(state->subtotals, groups);
	}
	return true;
}

static bool
next_first_row(ForeignScanState *node, TupleTableSlot *slot)
{
	DfScanState *state = node->fdw_state;

	while (!df_first_rows_next(state->first_rows, slot) &&
		   !next_row(node, slot))
	{
		DfGroups *groups = df_reader_groups(state->reader);

		if (groups == NULL)
			return false;
		df_first_rows_load(state->first_rows, groups);
	}
	return true;
}

static bool
next_tuple(ForeignScanState *node, TupleTableSlot *slot)
{
	DfScanState *state = node->fdw_state;

	if (state->first_rows != NULL)
		return next_first_row(node, slot);
	if (state->subtotals != NULL ? next_subtotal(node, slot) :
								   next_row(node, slot))
		return true;
	if (!df_key_filters_next_deferred(state->key_filters, slot))
		return false;
	if (state->subtotals != NULL)
		df_subtotals_of_row(state->subtotals, slot);
	return true;
}

TupleTableSlot *
df_iterate_scan(ForeignScanState *node)
{
	DfScanState *state = node->fdw_state;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

	/* This makes no reader if the keys rule out every row. */
	if (unlikely(state->reader == NULL) && !state->finished)
		begin_pass(node);
	if (likely(state->reader != NULL) && next_tuple(node, slot))
		return slot;

	ExecClearTuple(slot);
	df_finish_pass(state);
	return slot;
}

bool
df_gather_groups(ForeignScanState *node)
{
	DfScanState *state = node->fdw_state;
	DfUpcoming next;
	DfGroups *groups;

	begin_pass(node);
	state->finished = state->reader == NULL;
	if (state->finished)
		return true;
	while ((next = df_reader_peek(state->reader, &groups)) != DF_UPCOMING_END)
	{
		if (next == DF_UPCOMING_LAST_GROUPS &&
			!df_subtotals_have_spilled(state->subtotals))
		{
			df_subtotals_load(state->subtotals, groups);
			return true;
		}

		/* Once the Agg is needed anyway, the file of groups need not grow. */
		if (next == DF_UPCOMING_ROWS ||
			(next == DF_UPCOMING_GROUPS &&
			 !df_subtotals_are_unique(state->subtotals)) ||
			!df_subtotals_spill(state->subtotals, groups, state->pass_context))
			return false;
	}
	return df_subtotals_are_unique(state->subtotals);
}

void
df_end_pass(DfScanState *state)
{
	if (state->subtotals != NULL)
		df_subtotals_end_pass(state->subtotals);
	if (state->pass_context != NULL)
		MemoryContextReset(state->pass_context);
	state->reader = NULL;
	state->first_rows = NULL;
}

void
df_finish_pass(DfScanState *state)
{
	df_end_pass(state);
	df_key_filters_end(state->key_filters);
	state->finished = true;
}

void
df_rescan(ForeignScanState *node)
{
	DfScanState *state = node->fdw_state;

	df_end_pass(state);
	state->finished = false;
}

void
df_end_scan(ForeignScanState *node)
{
	DfScanState *state = node->fdw_state;

	df_end_pass(state);
	if (state->rejects != NULL)
		df_rejects_report(state->rejects);
}

DfScanState *
df_bare_scan(PlanState *node)
{
	const ForeignScanState *scan = (ForeignScanState *) node;
	ListCell *cell;

	if (!IsA(node, ForeignScanState) || node->qual != NULL ||
		scan->fdwroutine->IterateForeignScan != df_iterate_scan ||
		((ForeignScan *) node->plan)->fdw_scan_tlist != NIL)
		return NULL;
	foreach (cell, node->plan->targetlist)
	{
		const Expr *expression = lfirst_node(TargetEntry, cell)->expr;
		const Var *var = df_bare_column(expression);

		if (var != NULL ? var->varattno <= 0 :
						  !IsA(expression, Const) ||
							  !((const Const *) expression)->constisnull)
			return NULL;
	}
	return scan->fdw_state;
}
