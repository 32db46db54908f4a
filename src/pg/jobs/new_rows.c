/*-------------------------------------------------------------------------
 *
 * new_rows.c
 *	  The temporary table through which a command sees its batch.
 *
 * It is a real relation because functions that the command calls could not see
 * an ephemeral one.  The extension's owner makes it and lets the caller only
 * read it: the caller needs no USAGE on the source's server, and must not be
 * able to point the table elsewhere.
 *
 * A batch of rows is served by a wrapper of its own, at the end of this file.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "foreign/fdwapi.h"
#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "pg/compat.h"
#include "pg/jobs/new_rows.h"
#include "pg/jobs/state.h"
#include "pg/listing/frozen.h"
#include "pg/types/guard.h"

static Oid new_rows;
static DfFeed *batch_rows;

static void
append_options(StringInfo sql, List *options)
{
	ListCell *cell;

	foreach (cell, options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		appendStringInfo(sql, "%s%s %s",
						 foreach_current_index(cell) == 0 ? " OPTIONS (" : ", ",
						 quote_identifier(option->defname),
						 quote_literal_cstr(defGetString(option)));
	}
	if (options != NIL)
		appendStringInfoChar(sql, ')');
}

static List *
read_only(List *options)
{
	ListCell *cell;

	foreach (cell, options)
	{
		if (strcmp(lfirst_node(DefElem, cell)->defname, "writable") == 0)
			options = foreach_delete_current(options, cell);
	}
	return options;
}

static void
append_column(StringInfo sql, Form_pg_attribute column, bool with_options)
{
	appendStringInfo(sql, "%s %s", quote_identifier(NameStr(column->attname)),
					 format_type_extended(column->atttypid, column->atttypmod,
										  FORMAT_TYPE_TYPEMOD_GIVEN |
											  FORMAT_TYPE_FORCE_QUALIFY));
	if (with_options)
		append_options(
			sql, GetForeignColumnOptions(column->attrelid, column->attnum));
	if (column->attcollation != get_typcollation(column->atttypid))
		appendStringInfo(sql, " COLLATE %s",
						 generate_collation_name(column->attcollation));
	if (with_options && column->attnotnull)
		appendStringInfoString(sql, " NOT NULL");
}

/* Like the foreign table if there is one, else over the batch's rows. */
static char *
make_definition(Relation source, const ForeignTable *foreign)
{
	TupleDesc desc = RelationGetDescr(source);
	int settings = NewGUCNestLevel();
	const char *separator = "";
	StringInfoData sql;

	/* Collations are named as the current path requires. */
	df_pin_setting("search_path", "pg_catalog, pg_temp");
	initStringInfo(&sql);
	appendStringInfoString(&sql, "CREATE FOREIGN TABLE pg_temp.new_rows (");
	for (int i = 0; i < desc->natts; i++)
	{
		if (TupleDescAttr(desc, i)->attisdropped)
			continue;
		appendStringInfoString(&sql, separator);
		append_column(&sql, TupleDescAttr(desc, i), foreign != NULL);
		separator = ", ";
	}
	AtEOXact_GUC(true, settings);

	/* They would be inferred, and with the extension's owner's rights. */
	if (*separator == '\0')
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("source \"%s\" has no columns",
					   RelationGetRelationName(source)));

	if (foreign == NULL)
		appendStringInfoString(&sql, ") SERVER dynframe_batch");
	else
	{
		appendStringInfo(
			&sql, ") SERVER %s",
			quote_identifier(GetForeignServer(foreign->serverid)->servername));
		append_options(&sql, read_only(foreign->options));
	}
	return sql.data;
}

static Oid
create_new_rows(Relation source, const ForeignTable *foreign)
{
	/* This checks the caller's right to make temporary tables. */
	Oid temp_schema =
		RangeVarGetCreationNamespace(makeRangeVar("pg_temp", "new_rows", -1));
	Oid hidden = RelnameGetRelid("new_rows");

	df_state_row(
		psprintf("%s; GRANT SELECT ON pg_temp.new_rows TO %s",
				 make_definition(source, foreign),
				 quote_identifier(GetUserNameFromId(GetUserId(), false))),
		NULL);
	new_rows = get_relname_relid("new_rows", temp_schema);

	if (RelnameGetRelid("new_rows") != new_rows)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("another relation named \"new_rows\" hides the job's"),
				errhint("Rename it, or put pg_temp first in search_path."));

	/* A function's plans could otherwise go on using that other one. */
	if (OidIsValid(hidden))
		ResetPlanCache();
	return new_rows;
}

Oid
df_create_new_rows_like(Relation source)
{
	return create_new_rows(source, GetForeignTable(RelationGetRelid(source)));
}

void
df_create_new_rows_of(Relation source, DfFeed *rows)
{
	batch_rows = rows;
	create_new_rows(source, NULL);
}

bool
df_new_rows_exists(void)
{
	return OidIsValid(new_rows);
}

void
df_drop_new_rows(void)
{
	df_state_row("DROP FOREIGN TABLE pg_temp.new_rows", NULL);
	df_forget_new_rows();
}

void
df_forget_new_rows(void)
{
	new_rows = InvalidOid;
	batch_rows = NULL;
	df_freeze_table(NULL);
}

static DfFeed *
rows_of(Oid relid)
{
	if (relid != new_rows || batch_rows == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" is not the batch of a running job",
					   get_rel_name(relid)));
	return batch_rows;
}

static void
get_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	rel->tuples = df_feed_estimate_rows(rows_of(relid));
	set_baserel_size_estimates(root, rel);
}

static void
get_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	Cost cost =
		rel->tuples * (cpu_tuple_cost + rel->baserestrictcost.per_tuple);

	add_path(rel, df_create_scan_path(root, rel, 0, cost, NIL, NIL));
}

static ForeignScan *
get_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path,
		 List *tlist, List *clauses, Plan *outer_plan)
{
	return make_foreignscan(tlist, extract_actual_clauses(clauses, false),
							rel->relid, NIL, NIL, NIL, NIL, NULL);
}

/* The pass begins with the first row that is asked for. */
static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	TupleTableSlot *row;

	if (node->fdw_state == NULL)
	{
		Oid relid = RelationGetRelid(node->ss.ss_currentRelation);
		MemoryContext old =
			MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);

		node->fdw_state = df_feed_pass_begin(rows_of(relid));
		MemoryContextSwitchTo(old);
	}
	row = df_feed_pass_next(node->fdw_state);
	return row != NULL ? row : ExecClearTuple(node->ss.ss_ScanTupleSlot);
}

static TupleTableSlot *
pass_row_on(PlanState *node)
{
	return iterate_scan((ForeignScanState *) node);
}

/* Where ExecScan() would have nothing to do, do without it. */
static void
begin_scan(ForeignScanState *node, int eflags)
{
	PlanState *state = &node->ss.ps;

	if (state->qual == NULL && state->ps_ProjInfo == NULL &&
		state->state->es_epq_active == NULL)
		state->ExecProcNode = pass_row_on;
}

static void
end_scan(ForeignScanState *node)
{
	if (node->fdw_state != NULL)
		df_feed_pass_end(node->fdw_state);
	node->fdw_state = NULL;
}

PG_FUNCTION_INFO_V1(dynframe_batch_handler);

Datum
dynframe_batch_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = get_size;
	routine->GetForeignPaths = get_paths;
	routine->GetForeignPlan = get_plan;
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = iterate_scan;
	routine->ReScanForeignScan = end_scan;
	routine->EndForeignScan = end_scan;
	PG_RETURN_POINTER(routine);
}
