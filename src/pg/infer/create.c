/*-------------------------------------------------------------------------
 *
 * create.c
 *	  Give a table that is created without columns those of its data.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "foreign/fdwapi.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "pg/bridge.h"
#include "pg/fdw/fdw.h"
#include "pg/glue/source.h"
#include "pg/infer/findings.h"
#include "pg/options.h"
#include "store/layout.h"

/* A dump says what a table had, even nothing.  Each starts with these. */
static bool
is_restoring(void)
{
	return !check_function_bodies && namespace_search_path[0] == '\0';
}

static bool
asks_for_columns(const Node *node)
{
	const CreateForeignTableStmt *statement =
		(const CreateForeignTableStmt *) node;
	const ForeignServer *server;

	if (!IsA(node, CreateForeignTableStmt) ||
		statement->base.tableElts != NIL ||
		statement->base.inhRelations != NIL || is_restoring())
		return false;

	/* Another wrapper may have no handler. */
	server = GetForeignServerByName(statement->servername, true);
	return server != NULL &&
		   OidIsValid(GetForeignDataWrapper(server->fdwid)->fdwhandler) &&
		   df_is_own_routine(GetFdwRoutineByServerId(server->serverid));
}

/* InvalidOid if IF NOT EXISTS has skipped it. */
static Oid
created_table(void)
{
	Oid relid = InvalidOid;
	bool isnull;

	SPI_connect();
	if (SPI_execute(
			"SELECT objid FROM pg_catalog.pg_event_trigger_ddl_commands()",
			true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not find the created table");
	if (SPI_processed > 0)
		relid = DatumGetObjectId(SPI_getbinval(
			SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull));
	SPI_finish();
	return relid;
}

/* Enough of a table to list it: the columns that its layout names, as text. */
static DfTable *
make_bare_table(Relation relation, const ForeignTable *foreign)
{
	List *options = foreign->options;
	const DfLayout *layout;
	TupleDesc tupdesc;
	DfTable *table;
	DfError err;

	df_check(df_layout_parse(
				 df_parse_location(df_option_text(options, "location")).path,
				 df_option_text(options, "partition_by"), df_context_arena(),
				 &layout, &err),
			 &err);
	tupdesc = CreateTemplateTupleDesc(df_layout_ncolumns(layout));
	for (int i = 0; i < tupdesc->natts; i++)
		TupleDescInitEntry(tupdesc, (AttrNumber) (i + 1),
						   df_from_utf8(df_layout_column(layout, i)), TEXTOID,
						   -1, 0);
	table = df_table_from_options(GetForeignServer(foreign->serverid),
								  RelationGetRelationName(relation), tupdesc,
								  options);
	table->relid = foreign->relid;
	return table;
}

static void
require_found(const DfTable *table, List *found, const char *detail)
{
	if (found == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("cannot find columns for \"%s\" in location \"%s\"",
					   table->name, df_displayable(df_string(table->location))),
				errdetail_internal("%s", detail),
				errhint("Declare the columns."));
}

static char *
describe_sample(const DfFindings *findings)
{
	int nchosen = list_length(findings->spread.chosen);
	int nseen = list_length(findings->spread.seen);
	char *objects = psprintf("%d of %s%d object%s", nchosen,
							 findings->spread.seen_all ? "" : "at least ",
							 nseen, nseen == 1 ? "" : "s");

	if (findings->nrecords == 0)
		return objects;
	return psprintf("%lld record%s in %s", (long long) findings->nrecords,
					findings->nrecords == 1 ? "" : "s", objects);
}

static void
report_choice(const DfFindings *findings, List *columns, List *options)
{
	StringInfoData detail;
	ListCell *cell;

	initStringInfo(&detail);
	foreach (cell, columns)
	{
		const DfNewColumn *column = lfirst(cell);

		appendStringInfo(
			&detail, "%s%s %s%s",
			foreach_current_index(cell) > 0 ? ", " : "Columns: ",
			quote_identifier(column->name), column->type_name,
			column->field->decimal_comma ? " with a decimal comma" : "");
	}
	foreach (cell, options)
		appendStringInfo(&detail, "%s%s %s",
						 foreach_current_index(cell) > 0 ? ", " :
														   ".\nOptions: ",
						 lfirst_node(DefElem, cell)->defname,
						 quote_literal_cstr(defGetString(lfirst(cell))));

	ereport(
		NOTICE,
		errmsg("inferred the columns of \"%s\" from a sample of %s",
			   findings->table->name, describe_sample(findings)),
		errdetail_internal("%s.", detail.data),
		findings->read_all ?
			0 :
			errhint(
				"Records outside the sample may have other fields or types. dynframe.crawl() reads them all."));
}

static void
fill_table(Oid relid)
{
	Relation relation = relation_open(relid, AccessExclusiveLock);
	ForeignTable *foreign = GetForeignTable(relid);
	DfTable *table = make_bare_table(relation, foreign);
	DfFindings *findings;
	List *columns;
	List *options = NIL;
	List *clauses = NIL;
	ListCell *cell;

	relation_close(relation, NoLock);
	findings = df_findings_begin(table);
	require_found(table, findings->spread.chosen, "It has no data objects.");
	df_sample_objects(findings);
	require_found(table, findings->fields,
				  "The records sampled have no fields.");
	df_add_folder_fields(findings);
	if (findings->untyped && findings->has_gaps)
		df_add_option(findings, "missing_columns", "null");

	columns =
		df_name_columns(findings, findings->fields, CreateTemplateTupleDesc(0));
	foreach (cell, columns)
		clauses = lappend(clauses, df_add_column_clause(lfirst(cell)));
	foreach (cell, findings->options)
	{
		DefElem *option = lfirst(cell);

		if (df_option_text(foreign->options, option->defname) != NULL)
			continue;
		options = lappend(options, option);
		clauses = lappend(clauses, df_option_clause("ADD", option->defname,
													defGetString(option)));
	}
	df_alter_table(relid, clauses);
	report_choice(findings, columns, options);
}

PG_FUNCTION_INFO_V1(dynframe_infer_columns);

Datum
dynframe_infer_columns(PG_FUNCTION_ARGS)
{
	Oid relid;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not called as an event trigger");

	/* The memory context, and the store with it, ends with the trigger. */
	if (!asks_for_columns(((EventTriggerData *) fcinfo->context)->parsetree) ||
		!OidIsValid(relid = created_table()))
		PG_RETURN_VOID();
	if (df_option_value(GetForeignTable(relid)->options, "location") != NULL)
		fill_table(relid);
	else
		df_add_glue_columns(GetForeignTable(relid));
	PG_RETURN_VOID();
}
