/*-------------------------------------------------------------------------
 *
 * scan.c
 *	  Plan and run a SELECT from a remote table.
 *
 * The plan's fdw_exprs are the clauses that the server applies.  Its
 * fdw_private has the attribute numbers that are fetched, and a LIMIT clause.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "commands/explain.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/fdw/fdw.h"
#include "pg/redshift/cursor.h"
#include "pg/redshift/deparse.h"
#include "pg/redshift/dialect.h"
#include "pg/redshift/routine.h"
#include "pg/redshift/transaction.h"
#include "pg/redshift/types.h"
#include "pg/types/input.h"
#include "pg/types/types.h"

/* Planning asks the server nothing.  A warehouse's tables are seldom small. */
#define ASSUMED_ROWS 100000
#define QUERY_COST 1000.0
#define ROW_COST 0.2

typedef struct Column
{
	Form_pg_attribute attribute;
	FmgrInfo input;
	Oid ioparam;
	DfType core_type;
	DfInput *from_json; /* for an array or composite type */
} Column;

typedef struct RemoteScan
{
	DfRedshiftTable *table;
	List *attnums;
	Column *columns;
	const Column *current; /* being converted */

	MemoryContext pass_context;
	const DfRemote *remote;
	DfCursor *cursor;
} RemoteScan;

static void
get_rel_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	rel->tuples = ASSUMED_ROWS;
	set_baserel_size_estimates(root, rel);
}

static void
get_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	add_path(rel,
			 df_create_scan_path(root, rel, QUERY_COST,
								 QUERY_COST + ROW_COST * rel->rows, NIL, NIL));
}

static List *
needed_columns(const RelOptInfo *rel, Oid relid, List *local_clauses)
{
	Bitmapset *used = NULL;
	List *attnums = NIL;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &used);
	pull_varattnos((Node *) local_clauses, rel->relid, &used);
	for (AttrNumber attnum = 1; attnum <= rel->max_attr; attnum++)
	{
		if ((bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used) ||
			 bms_is_member(-FirstLowInvalidHeapAttributeNumber, used)) &&
			OidIsValid(get_atttype(relid, attnum)))
			attnums = lappend_int(attnums, attnum);
	}
	return attnums;
}

/* Redshift computes all of a cursor's result before it gives any. */
static char *
limit_clause(const PlannerInfo *root, const RelOptInfo *rel)
{
	const Query *query = root->parse;

	if (root->limit_tuples <= 0 || !IsA(query->limitCount, Const) ||
		query->limitOffset != NULL || query->sortClause != NIL ||
		rel->reloptkind != RELOPT_BASEREL ||
		bms_membership(root->all_baserels) != BMS_SINGLETON)
		return "";
	return psprintf(
		" LIMIT %lld",
		(long long) DatumGetInt64(((Const *) query->limitCount)->constvalue));
}

static ForeignScan *
get_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path,
		 List *tlist, List *clauses, Plan *outer_plan)
{
	List *shipped = NIL;
	List *local = NIL;
	ListCell *cell;

	foreach (cell, extract_actual_clauses(clauses, false))
	{
		if (df_can_ship(lfirst(cell)))
			shipped = lappend(shipped, lfirst(cell));
		else
			local = lappend(local, lfirst(cell));
	}
	return make_foreignscan(
		tlist, local, rel->relid, shipped,
		list_make2(needed_columns(rel, relid, local),
				   makeString(local == NIL ? limit_clause(root, rel) : "")),
		NIL, NIL, outer_plan);
}

static void
prepare_column(Column *column, Form_pg_attribute attribute)
{
	Oid input;

	column->attribute = attribute;
	getTypeInputInfo(attribute->atttypid, &input, &column->ioparam);
	fmgr_info(input, &column->input);
	column->core_type = df_core_type(attribute->atttypid, attribute->atttypmod);
	if (df_is_nested_type(attribute->atttypid))
		column->from_json = df_input_create(
			attribute->atttypid, attribute->atttypmod, &column->core_type);
}

static void
begin_scan(ForeignScanState *node, int eflags)
{
	RemoteScan *scan = palloc0(sizeof(RemoteScan));
	ListCell *cell;

	node->fdw_state = scan;
	scan->table = df_redshift_table(node->ss.ss_currentRelation);
	scan->attnums = linitial(((ForeignScan *) node->ss.ps.plan)->fdw_private);
	scan->columns = palloc0(list_length(scan->attnums) * sizeof(Column));
	foreach (cell, scan->attnums)
		prepare_column(
			&scan->columns[foreach_current_index(cell)],
			TupleDescAttr(scan->table->tupdesc, lfirst_int(cell) - 1));
	scan->pass_context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe remote scan", ALLOCSET_DEFAULT_SIZES);
}

/* Not before the first row, since parameters may have no values until then. */
static void
begin_pass(ForeignScanState *node)
{
	RemoteScan *scan = node->fdw_state;
	const DfRedshiftTable *table = scan->table;
	const ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
	MemoryContext old = MemoryContextSwitchTo(scan->pass_context);
	Oid userid = df_scan_user(node);
	const char *where = df_deparse_where(df_remote_join(table->server, userid),
										 table, plan->fdw_exprs, &node->ss.ps);

	/* Anew: computing a value can end the remote transaction. */
	DfRemote *remote = df_remote_join(table->server, userid);
	const char *query = psprintf(
		"SELECT %s FROM %s%s%s",
		scan->attnums != NIL ? df_remote_column_list(table, scan->attnums) :
							   "1",
		df_remote_table_name(table), where, strVal(lsecond(plan->fdw_private)));

	scan->remote = remote;
	scan->cursor = df_cursor_open(remote, query, list_length(scan->attnums));
	MemoryContextSwitchTo(old);
}

static bool
is_json_container(const char *text)
{
	/* An array literal may start with bounds, but then it ends in a brace. */
	return text[0] == '[' ? text[strlen(text) - 1] == ']' : text[0] == '{';
}

static Datum
read_json(const Column *column, const char *text)
{
	int token = df_input_begin(pg_tzset("GMT"));
	DfScalar json = df_padded_scalar(df_string(df_to_utf8(text)), DF_NESTED);
	DfInputFailure failure;
	Datum datum;
	bool isnull;

	if (!df_input(column->from_json, json, &datum, &isnull, &failure))
		ereport(ERROR, errcode(failure.sqlerrcode),
				errmsg("%s", failure.message));
	df_input_end(token);
	return datum;
}

/* "text" is NULL for a null, which a domain may refuse. */
static Datum
read_value(const DfRemote *remote, Column *column, char *text)
{
	Oid typid = column->attribute->atttypid;

	if (text != NULL && column->from_json != NULL && is_json_container(text) &&
		(text[0] == '[' || type_is_rowtype(typid)))
		return read_json(column, text);

	/* VARBYTE comes as bare hexadecimal digits. */
	if (text != NULL && column->core_type.is_bytea && remote->is_redshift &&
		text[0] != '\\')
		text = psprintf("\\x%s", text);
	return InputFunctionCall(&column->input, text, column->ioparam,
							 column->attribute->atttypmod);
}

static void
show_column(void *argument)
{
	const RemoteScan *scan = argument;

	errcontext("column \"%s\" of remote table %s",
			   NameStr(scan->current->attribute->attname),
			   df_remote_table_name(scan->table));
}

static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	RemoteScan *scan = node->fdw_state;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
	ErrorContextCallback callback = {error_context_stack, show_column, scan};
	TupleTableSlot *row;

	if (scan->cursor == NULL)
		begin_pass(node);
	if ((row = df_cursor_next(scan->cursor)) == NULL)
		return slot;

	slot_getallattrs(row);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
	error_context_stack = &callback;
	for (int i = 0; i < list_length(scan->attnums); i++)
	{
		Column *column = &scan->columns[i];
		int place = column->attribute->attnum - 1;

		scan->current = column;
		slot->tts_isnull[place] = row->tts_isnull[i];
		slot->tts_values[place] = read_value(
			scan->remote, column,
			row->tts_isnull[i] ? NULL : DatumGetCString(row->tts_values[i]));
	}
	error_context_stack = callback.previous;
	return ExecStoreVirtualTuple(slot);
}

static void
end_pass(ForeignScanState *node)
{
	RemoteScan *scan = node->fdw_state;
	MemoryContext old = MemoryContextSwitchTo(scan->pass_context);

	if (scan->cursor != NULL)
		df_cursor_close(scan->cursor);
	scan->cursor = NULL;
	MemoryContextSwitchTo(old);
	MemoryContextReset(scan->pass_context);
}

static void
explain_scan(ForeignScanState *node, ExplainState *es)
{
	df_explain_clauses("Remote Filter",
					   ((ForeignScan *) node->ss.ps.plan)->fdw_exprs, node, es);
}

void
df_redshift_scan_callbacks(FdwRoutine *routine)
{
	routine->GetForeignRelSize = get_rel_size;
	routine->GetForeignPaths = get_paths;
	routine->GetForeignPlan = get_plan;
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = iterate_scan;
	routine->ReScanForeignScan = end_pass;
	routine->EndForeignScan = end_pass;
	routine->ExplainForeignScan = explain_scan;
	routine->ExplainDirectModify = explain_scan;
}
