/*-------------------------------------------------------------------------
 *
 * catalog.c
 *	  Look at a warehouse's tables, create them, and add to them.
 *
 * The catalog is asked only for what PostgreSQL 8.0 had, which Redshift has
 * too.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "pg/redshift/catalog.h"
#include "pg/redshift/dialect.h"

#define COLUMNS_QUERY \
	"SELECT c.relname, a.attname, a.attnotnull, " \
	"pg_catalog.format_type(b.oid, CASE WHEN t.typtype = 'd' " \
	"THEN t.typtypmod ELSE a.atttypmod END), s.nspname = 'pg_catalog' " \
	"FROM pg_catalog.pg_namespace n " \
	"JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid " \
	"JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid " \
	"JOIN pg_catalog.pg_type t ON t.oid = a.atttypid " \
	"JOIN pg_catalog.pg_type b ON b.oid = CASE WHEN t.typtype = 'd' " \
	"THEN t.typbasetype ELSE t.oid END " \
	"JOIN pg_catalog.pg_namespace s ON s.oid = b.typnamespace " \
	"WHERE c.relkind IN ('r', 'v', 'm', 'p', 'f') " \
	"AND a.attnum > 0 AND NOT a.attisdropped " \
	"AND n.nspname = %s%s%s ORDER BY c.relname, a.attnum"

static bool
is_true(const DfRemote *remote, int row, int column)
{
	return df_remote_text(remote, row, column)[0] == 't';
}

static char *
name_literal(const DfRemote *remote, const char *name)
{
	return df_remote_literal(remote, df_remote_fold(remote, name));
}

List *
df_remote_columns(DfRemote *remote, const char *schema_name,
				  const char *table_name)
{
	List *columns = NIL;

	df_remote_run(remote,
				  psprintf(COLUMNS_QUERY, name_literal(remote, schema_name),
						   table_name ? " AND c.relname = " : "",
						   table_name ? name_literal(remote, table_name) : ""));
	for (int row = 0; row < PQntuples(remote->result); row++)
	{
		DfRemoteColumn *column = palloc(sizeof(DfRemoteColumn));

		*column = (DfRemoteColumn){
			.table_name = df_remote_text(remote, row, 0),
			.name = df_remote_text(remote, row, 1),
			.not_null = is_true(remote, row, 2),
			.type = df_parse_remote_type(df_remote_text(remote, row, 3),
										 is_true(remote, row, 4))};
		columns = lappend(columns, column);
	}
	return columns;
}

bool
df_remote_table_exists(DfRemote *remote, const DfRedshiftTable *table)
{
	return df_remote_columns(remote, table->schema_name, table->table_name) !=
		   NIL;
}

List *
df_live_columns(const DfRedshiftTable *table)
{
	List *attnums = NIL;

	for (int i = 0; i < table->tupdesc->natts; i++)
	{
		if (table->column_names[i] != NULL)
			attnums = lappend_int(attnums, i + 1);
	}
	if (attnums == NIL)
		ereport(ERROR, errcode(ERRCODE_FDW_ERROR),
				errmsg("cannot load table %s from a foreign table without "
					   "columns",
					   df_remote_table_name(table)),
				errhint("Declare them, or use IMPORT FOREIGN SCHEMA or "
						"dynframe.create_table_as()."));
	return attnums;
}

static const char *
new_type(const DfRemote *remote, const DfRedshiftTable *table, int attnum)
{
	Form_pg_attribute attribute = TupleDescAttr(table->tupdesc, attnum - 1);

	return df_remote_type_for(remote, attribute->atttypid,
							  attribute->atttypmod);
}

static void
append_layout(StringInfo sql, const DfRedshiftTable *table)
{
	if (table->diststyle != NULL)
		appendStringInfo(sql, " DISTSTYLE %s", table->diststyle);
	if (table->distkey != NIL)
		appendStringInfo(sql, " DISTKEY (%s)",
						 df_remote_column_list(table, table->distkey));
	if (table->sortkey != NIL)
		appendStringInfo(sql, " SORTKEY (%s)",
						 df_remote_column_list(table, table->sortkey));
}

void
df_create_remote_table(DfRemote *remote, const DfRedshiftTable *table)
{
	StringInfoData sql;
	ListCell *cell;

	if (!table->create_table)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table %s does not exist on server \"%s\"",
					   df_remote_table_name(table), table->server->servername),
				errhint("Set the option \"create_table\" to have it made."));

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE TABLE %s (", df_remote_table_name(table));
	foreach (cell, df_live_columns(table))
	{
		int attnum = lfirst_int(cell);
		bool not_null = TupleDescAttr(table->tupdesc, attnum - 1)->attnotnull;

		appendStringInfo(
			&sql, "%s%s %s%s", foreach_current_index(cell) > 0 ? ", " : "",
			df_remote_column_name(table, attnum),
			new_type(remote, table, attnum), not_null ? " NOT NULL" : "");
	}
	appendStringInfoChar(&sql, ')');
	if (remote->is_redshift)
		append_layout(&sql, table);
	df_remote_run(remote, sql.data);
}

static DfRemoteType
add_column(DfRemote *remote, const DfRedshiftTable *table, int attnum)
{
	const char *name = df_remote_column_name(table, attnum);
	const char *type = new_type(remote, table, attnum);

	if (!table->add_columns)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column %s of table %s does not exist on server \"%s\"",
					   name, df_remote_table_name(table),
					   table->server->servername),
				errhint("Set the option \"add_columns\" to have it added."));
	df_remote_run(remote, psprintf("ALTER TABLE %s ADD COLUMN %s %s",
								   df_remote_table_name(table), name, type));
	return df_parse_remote_type(type, true);
}

static const DfRemoteColumn *
find_column(List *columns, const char *name)
{
	ListCell *cell;

	foreach (cell, columns)
	{
		const DfRemoteColumn *column = lfirst(cell);

		if (strcmp(column->name, name) == 0)
			return column;
	}
	return NULL;
}

/*
 * Redshift cannot alter a type within a transaction, but it can replace the
 * column.  "value" is SQL for what it is to hold, or NULL.
 */
static void
replace_column(DfRemote *remote, const char *table, const char *column,
			   const char *type, const char *value)
{
	df_remote_run(remote, psprintf("ALTER TABLE %s ADD COLUMN dynframe_new %s",
								   table, type));
	if (value != NULL)
		df_remote_run(
			remote, psprintf("UPDATE %s SET dynframe_new = %s", table, value));
	df_remote_run(remote,
				  psprintf("ALTER TABLE %s DROP COLUMN %s", table, column));
	df_remote_run(remote,
				  psprintf("ALTER TABLE %s RENAME COLUMN dynframe_new TO %s",
						   table, column));
}

void
df_change_remote_type(DfRemote *remote, const DfRedshiftTable *table,
					  int attnum)
{
	const char *name = df_remote_table_name(table);
	const char *column = df_remote_column_name(table, attnum);
	const char *type = new_type(remote, table, attnum);
	const DfRemoteColumn *old = find_column(
		df_remote_columns(remote, table->schema_name, table->table_name),
		df_remote_fold(remote, table->column_names[attnum - 1]));
	const char *value = NULL;

	if (old == NULL || strcmp(old->type.name, type) == 0)
		return;

	/* Without values there need be no cast. */
	df_remote_run(remote,
				  psprintf("SELECT 1 FROM %s WHERE %s IS NOT NULL LIMIT 1",
						   name, column));
	if (PQntuples(remote->result) > 0)
		value = psprintf("CAST(%s AS %s)", column, type);

	if (remote->is_redshift)
		replace_column(remote, name, column, type, value);
	else
		df_remote_run(remote,
					  psprintf("ALTER TABLE %s ALTER %s TYPE %s USING %s", name,
							   column, type, value ? value : "NULL"));
}

DfRemoteType *
df_remote_column_types(DfRemote *remote, const DfRedshiftTable *table)
{
	List *columns =
		df_remote_columns(remote, table->schema_name, table->table_name);
	DfRemoteType *types = palloc(table->tupdesc->natts * sizeof(DfRemoteType));
	ListCell *cell;

	foreach (cell, df_live_columns(table))
	{
		int attnum = lfirst_int(cell);
		const DfRemoteColumn *column = find_column(
			columns, df_remote_fold(remote, table->column_names[attnum - 1]));

		types[foreach_current_index(cell)] =
			column != NULL ? column->type : add_column(remote, table, attnum);
	}
	return types;
}
