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

static void
show_clauses(const char *label, List *clauses, ForeignScanState *node,
			 ExplainState *es)
{
	List *context;

	if (clauses == NIL)
		return;
	context = set_deparse_context_plan(es->deparse_cxt, node->ss.ps.plan, NIL);
	ExplainPropertyText(label,
						deparse_expression((Node *) make_ands_explicit(clauses),
										   context, es->verbose, false),
						es);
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
					   psprintf("%s%s%s",
								quote_identifier(NameStr(attribute->attname)),
								order->descending ? " DESC" : "",
								order->nulls_first == order->descending ? "" :
								order->nulls_first ? " NULLS FIRST" :
													 " NULLS LAST"));
	}
	if (keys != NIL)
		ExplainPropertyList("Partition Order", keys, es);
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
	show_clauses("Listing Filter", state->plan.listing_clauses, node, es);
	show_clauses("Pushed Filter", state->plan.filter_clauses, node, es);
	show_order(state, es);
	if (es->analyze)
		show_counts(state, es);
}
