/*-------------------------------------------------------------------------
 *
 * table.c
 *	  Parse a foreign table's definition.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_type.h"
#include "foreign/fdwapi.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/names.h"
#include "format/path.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/fdw/fdw.h"
#include "pg/glue/source.h"
#include "pg/options.h"
#include "pg/table.h"
#include "pg/types/types.h"
#include "store/layout.h"

static void
read_location(DfTable *table, List *options, DfArena *arena)
{
	DfLocation location = {"", ""};
	DfError err;

	table->location = df_option_text(options, "location");
	if (table->location != NULL)
		location = df_parse_location(table->location);
	else
	{
		table->location =
			psprintf("glue:%s.%s", df_option_text(options, "glue_database"),
					 df_option_text(options, "glue_table"));
		table->catalog = palloc0(sizeof(DfGlueSource));
		table->catalog->context = CurrentMemoryContext;
	}
	table->bucket = location.bucket;
	table->path = table->spec.location_key = location.path;
	df_check(df_layout_parse(table->path,
							 df_option_text(options, "partition_by"), arena,
							 &table->layout, &err),
			 &err);

	table->include = df_option_text(options, "include");
	table->exclude = df_option_text(options, "exclude");
	table->require_marker = df_option_text(options, "require_marker");
	table->writable = df_option_bool(options, "writable");
	table->allow_empty =
		table->writable || df_option_bool(options, "allow_empty");
	table->options = options;
}

static void
read_format(DfReadSpec *spec, List *options, DfArena *arena)
{
	const char *json_path = df_option_text(options, "json_path");
	DfError err;

	spec->format = df_option_choice(
		options, "format", json_path != NULL ? DF_FORMAT_JSON : DF_FORMAT_AUTO);
	spec->encoding = df_option_encoding(options);
	spec->missing_columns =
		df_option_choice(options, "missing_columns", DF_MISSING_DEFAULT);
	spec->ignore_errors = df_option_choice(options, "on_error", false);

	df_option_dialect(options, spec);

	if (json_path != NULL)
		df_check(df_parse_record_path(json_path, arena, &spec->json_path, &err),
				 &err);
}

/* "options" has the column's options before the table's, so they win. */
static void
read_spelling(DfType *type, List *options, DfArena *arena)
{
	type->decimal_separator = df_option_decimal_separator(options);
	df_set_time_patterns(
		type,
		df_compile_time_pattern(df_option_text(options, "date_format"), arena),
		df_compile_time_pattern(df_option_text(options, "timestamp_format"),
								arena));
}

static bool
is_not_null_domain(Oid typid)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(typid));
	FormData_pg_type type;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", typid);
	type = *(Form_pg_type) GETSTRUCT(tuple);
	ReleaseSysCache(tuple);
	return type.typnotnull || (OidIsValid(type.typbasetype) &&
							   is_not_null_domain(type.typbasetype));
}

static void
read_column(DfTable *table, int index, List *options, DfArena *arena)
{
	Form_pg_attribute attribute = TupleDescAttr(table->tupdesc, index);
	DfColumn *column = &table->spec.columns[index];
	const char *path = df_option_text(options, "path");
	int inferred = df_option_choice(options, "inferred", InvalidOid);
	DfError err;

	column->name = df_to_utf8(NameStr(attribute->attname));
	column->type = df_core_type(attribute->atttypid, attribute->atttypmod);
	read_spelling(&column->type, options, arena);
	column->is_number =
		TypeCategory(attribute->atttypid) == TYPCATEGORY_NUMERIC;
	if (column->is_number)
		column->thousands_separator =
			(char) df_option_choice(options, "thousands_separator", 0);
	if (path != NULL)
		df_check(df_parse_column_path(path, arena, &column->path, &err), &err);

	table->metadata[index] =
		df_option_choice(options, "metadata", DF_METADATA_NONE);
	column->stored = table->metadata[index] == DF_METADATA_NONE;

	/* The option names the type, so that it lapses if the owner picks another. */
	column->inferred =
		attribute->atttypmod < 0 && (Oid) inferred == attribute->atttypid;
	column->inferred_from_folders =
		inferred == DF_INFERRED_FROM_FOLDERS && attribute->atttypmod < 0 &&
		(attribute->atttypid == BOOLOID || attribute->atttypid == INT8OID ||
		 attribute->atttypid == NUMERICOID);
	column->required =
		attribute->attnotnull || is_not_null_domain(attribute->atttypid);
	column->not_null =
		attribute->attnotnull || DomainHasConstraints(attribute->atttypid);

	if (table->metadata[index] == DF_METADATA_ROW_NUMBER &&
		column->type.id != DF_TYPE_INT32 && column->type.id != DF_TYPE_INT64)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("row number column \"%s\" cannot have type %s",
					   NameStr(attribute->attname),
					   format_type_be(attribute->atttypid)),
				errhint("Use bigint or integer."));
}

static void
read_columns(DfTable *table, List *table_options, DfArena *arena)
{
	int ncolumns = table->tupdesc->natts;
	const struct DfZone *zone = df_core_zone(table->timezone);

	table->spec.ncolumns = ncolumns;
	table->spec.columns = palloc0(ncolumns * sizeof(DfColumn));
	table->metadata = palloc0(ncolumns * sizeof(DfMetadata));

	for (int i = 0; i < ncolumns; i++)
	{
		DfColumn *column = &table->spec.columns[i];
		List *options = NIL;

		if (TupleDescAttr(table->tupdesc, i)->attisdropped)
		{
			*column = (DfColumn){.name = "", .type.id = DF_TYPE_OTHER};
			continue;
		}
		if (OidIsValid(table->relid))
			options =
				GetForeignColumnOptions(table->relid, (AttrNumber) (i + 1));
		read_column(table, i, list_concat(options, table_options), arena);
		column->type.zone = zone;
	}
}

/* The column of this exact name, else one that matches it, else -1. */
static int
find_stored_column(const DfReadSpec *spec, const char *name)
{
	int found = -1;

	for (int i = spec->ncolumns - 1; i >= 0; i--)
	{
		const DfColumn *column = &spec->columns[i];

		if (column->stored && strcmp(column->name, name) == 0)
			return i;
		if (column->stored &&
			df_names_match(df_string(column->name), df_string(name)))
			found = i;
	}
	return found;
}

static void
find_partition_columns(DfTable *table)
{
	table->npartition_columns = df_layout_ncolumns(table->layout);
	table->partition_columns = palloc(table->npartition_columns * sizeof(int));

	for (int i = 0; i < table->npartition_columns; i++)
	{
		const char *name = df_layout_column(table->layout, i);
		int column = find_stored_column(&table->spec, name);

		if (column < 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("partition column \"%s\" is not a column of \"%s\"",
						   df_displayable(df_string(name)), table->name),
					errhint("Add the column, or change the option "
							"\"partition_by\" or \"location\"."));
		table->partition_columns[i] = column;
		table->spec.columns[column].stored = false;
	}
}

bool
df_declare_partition_column(DfTable *table, const char *name)
{
	DfError err;

	if (find_stored_column(&table->spec, name) < 0)
		return false;
	df_check(df_layout_parse(table->path, name, df_context_arena(),
							 &table->layout, &err),
			 &err);
	find_partition_columns(table);
	return true;
}

void
df_complete_table(DfTable *table, List *options)
{
	DfArena *arena = df_context_arena();
	List *all = list_copy(table->options);
	DfError err;
	ListCell *cell;

	foreach (cell, options)
	{
		if (df_option_value(all, lfirst_node(DefElem, cell)->defname) == NULL)
			all = lappend(all, lfirst(cell));
	}
	df_validate_options(all, ForeignTableRelationId);

	/* Without the location, whose name=value folders would reorder the keys. */
	if (table->npartition_columns == 0)
	{
		df_check(df_layout_parse("", df_option_text(all, "partition_by"), arena,
								 &table->layout, &err),
				 &err);
		find_partition_columns(table);
	}
	read_location(table, all, arena);
	read_format(&table->spec, all, arena);
}

static DfTable *
make_table(Oid relid, ForeignServer *server, const char *name,
		   TupleDesc tupdesc, List *options)
{
	DfTable *table = palloc0(sizeof(DfTable));
	DfArena *arena = df_context_arena();

	table->relid = relid;
	table->name = pstrdup(name);
	table->tupdesc = CreateTupleDescCopyConstr(tupdesc);
	table->server = server;
	table->timezone = df_option_timezone(options);
	table->reject_limit = df_option_count(options, "reject_limit");

	read_location(table, options, arena);
	read_format(&table->spec, options, arena);
	read_columns(table, options, arena);
	find_partition_columns(table);
	return table;
}

/* The executor gives a wrapper NULL for these, which it would then store. */
void
df_refuse_virtual_columns(Relation relation)
{
	TupleDesc tupdesc = RelationGetDescr(relation);

	for (int i = 0; i < tupdesc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(tupdesc, i);

		if (df_column_is_virtual(attribute))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"column \"%s\" of foreign table \"%s\" cannot be a virtual generated column",
					NameStr(attribute->attname),
					RelationGetRelationName(relation)),
				errhint(
					"Declare it STORED to have it written, or compute it in a view."));
	}
}

DfTable *
df_table_from_relation(Relation relation)
{
	const char *name = RelationGetRelationName(relation);
	ForeignTable *foreign;

	if (relation->rd_rel->relkind != RELKIND_FOREIGN_TABLE ||
		!df_is_own_routine(GetFdwRoutineForRelation(relation, false)))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a dynframe foreign table", name));

	df_refuse_virtual_columns(relation);
	foreign = GetForeignTable(RelationGetRelid(relation));
	return make_table(foreign->relid, GetForeignServer(foreign->serverid), name,
					  RelationGetDescr(relation), foreign->options);
}

DfTable *
df_table_from_options(ForeignServer *server, const char *name,
					  TupleDesc tupdesc, List *options)
{
	if (!df_is_own_routine(GetFdwRoutineByServerId(server->serverid)))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a dynframe server", server->servername));
	return make_table(InvalidOid, server, name, tupdesc, options);
}

DfTable *
df_table_from_location(ForeignServer *server, const char *location)
{
	DfTable *table = palloc0(sizeof(DfTable));
	char *value = pg_any_to_server(location, (int) strlen(location), PG_UTF8);

	table->server = server;
	read_location(
		table,
		list_make1(makeDefElem("location", (Node *) makeString(value), -1)),
		df_context_arena());
	return table;
}

bool
df_column_is_per_object(const DfTable *table, int column)
{
	if (table->metadata[column] != DF_METADATA_NONE)
		return table->metadata[column] != DF_METADATA_ROW_NUMBER;

	for (int i = 0; i < table->npartition_columns; i++)
	{
		if (table->partition_columns[i] == column)
			return true;
	}
	return false;
}

Expr *
df_column_var(const DfTable *table, Index varno, int column)
{
	Form_pg_attribute attribute = TupleDescAttr(table->tupdesc, column);

	return (Expr *) makeVar((int) varno, (AttrNumber) (column + 1),
							attribute->atttypid, attribute->atttypmod,
							attribute->attcollation, 0);
}

const Var *
df_bare_column(const Expr *expression)
{
	/* varchar as text is the same value, but an integer as an oid is not. */
	if (IsA(expression, RelabelType) &&
		((const RelabelType *) expression)->resulttype == TEXTOID)
		expression = ((const RelabelType *) expression)->arg;
	return IsA(expression, Var) && ((const Var *) expression)->varattno > 0 ?
			   (const Var *) expression :
			   NULL;
}
