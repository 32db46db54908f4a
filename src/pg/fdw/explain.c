/*-------------------------------------------------------------------------
 *
 * explain.c
 *	  Show what a scan pushes down, and what it did.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "commands/explain.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/ruleutils.h"

#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/fdw/execute.h"
#include "pg/fdw/fdw.h"

static char *
deparse(Expr *expression, ForeignScanState *node, ExplainState *es)
{
	List *context =
		set_deparse_context_plan(es->deparse_cxt, node->ss.ps.plan, NIL);

	return deparse_expression((Node *) expression, context, es->verbose, false);
}

void
df_explain_clauses(const char *label, List *clauses, ForeignScanState *node,
				   ExplainState *es)
{
	if (clauses != NIL)
		ExplainPropertyText(label,
							deparse(make_ands_explicit(clauses), node, es), es);
}

static char *
sort_key(const char *key, bool descending, bool nulls_first)
{
	return psprintf("%s%s%s", key, descending ? " DESC" : "",
					nulls_first == descending ? "" :
					nulls_first				  ? " NULLS FIRST" :
												" NULLS LAST");
}

static void
show_ranking(ForeignScanState *node, ExplainState *es)
{
	const DfRankingPlan *ranking =
		&((DfScanState *) node->fdw_state)->plan.ranking;
	StringInfoData text;
	ListCell *cell;
	ListCell *direction;

	if (ranking->nwinners == 0)
		return;
	initStringInfo(&text);
	appendStringInfo(&text, "%d", ranking->nwinners);
	forboth (cell, ranking->keys, direction, ranking->directions)
		appendStringInfo(
			&text, "%s%s", cell == list_head(ranking->keys) ? " by " : ", ",
			sort_key(deparse(lfirst(cell), node, es),
					 lfirst_int(direction) & DF_ORDER_DESCENDING,
					 lfirst_int(direction) & DF_ORDER_NULLS_FIRST));
	foreach (cell, ranking->groups)
		appendStringInfo(&text, "%s%s",
						 cell == list_head(ranking->groups) ? " for each " :
															  ", ",
						 deparse(lfirst(cell), node, es));
	ExplainPropertyText("Pushed Limit", text.data, es);
}

static void
show_order(const DfScanState *state, ExplainState *es)
{
	const DfTable *table = state->table;
	List *keys = NIL;

	for (int i = 0; i < state->plan.norder; i++)
	{
		const DfPartitionOrder *order = &state->plan.order[i];
		Form_pg_attribute attribute =
			TupleDescAttr(table->tupdesc, table->partition_columns[i]);

		keys = lappend(keys,
					   sort_key(quote_identifier(NameStr(attribute->attname)),
								order->descending, order->nulls_first));
	}
	if (keys != NIL)
		ExplainPropertyList("Partition Order", keys, es);
}

/* The scan tuple has the table's columns, and then the aggregates. */
static void
show_subtotals(ForeignScanState *node, ExplainState *es)
{
	const DfScanState *state = node->fdw_state;
	List *keys = NIL;
	List *aggregates = NIL;
	ListCell *cell;

	foreach (cell, ((ForeignScan *) node->ss.ps.plan)->fdw_scan_tlist)
	{
		Expr *expression = lfirst_node(TargetEntry, cell)->expr;

		if (IsA(expression, Aggref))
			aggregates = lappend(aggregates, deparse(expression, node, es));
		else if (bms_is_member(foreach_current_index(cell), state->plan.keys))
			keys = lappend(keys, deparse(expression, node, es));
	}
	if (keys != NIL)
		ExplainPropertyList("Pushed Group Key", keys, es);
	if (aggregates != NIL)
		ExplainPropertyList("Pushed Aggregates", aggregates, es);
}

static void
show_counts(DfScanState *state, ExplainState *es)
{
	static const DfStoreCounts none;
	const DfStoreCounts *store = state->store ? &state->store->counts : &none;

	/* Under a LIMIT the threads may be running still. */
	df_end_pass(state);

	ExplainPropertyUInteger("List Requests", NULL, store->list_requests, es);
	ExplainPropertyUInteger("Get Requests", NULL, store->get_requests, es);
	ExplainPropertyUInteger("Retries", NULL, store->retries, es);
	ExplainPropertyUInteger("Objects Read", NULL, state->counts.objects, es);
	ExplainPropertyUInteger("Bytes Read", NULL, store->bytes_read, es);
	ExplainPropertyUInteger("Row Groups Skipped", NULL,
							state->counts.skipped_row_groups, es);
	ExplainPropertyUInteger("Rows Read", NULL, state->counts.records, es);
	ExplainPropertyInteger(
		"Rows Rejected", NULL,
		state->rejects ? df_rejects_count(state->rejects) : 0, es);
}

void
df_explain_scan(ForeignScanState *node, ExplainState *es)
{
	DfScanState *state = node->fdw_state;

	if (es->verbose)
		ExplainPropertyText(
			"Location", df_displayable(df_string(state->table->location)), es);
	df_explain_clauses("Listing Filter", state->plan.listing_clauses, node, es);
	df_explain_clauses("Pushed Filter", state->plan.filter_clauses, node, es);
	show_order(state, es);
	show_ranking(node, es);
	show_subtotals(node, es);
	if (es->analyze)
		show_counts(state, es);
}

void
df_explain_delete(ForeignScanState *node, ExplainState *es)
{
	df_explain_clauses("Listing Filter",
					   ((ForeignScan *) node->ss.ps.plan)->fdw_exprs, node, es);
}
