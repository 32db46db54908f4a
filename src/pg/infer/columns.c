/*-------------------------------------------------------------------------
 *
 * columns.c
 *	  Name columns after fields, and add them to a table.
 *
 * A column finds its field by its own name wherever it can, and otherwise by
 * the option "path".
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "base/names.h"
#include "format/path.h"
#include "pg/bridge.h"
#include "pg/commands.h"
#include "pg/infer/findings.h"
#include "pg/types/types.h"

/* PostgreSQL keeps a list of the columns for each clause until the command ends. */
#define CLAUSES_PER_COMMAND 32

static bool
has_namesake(const DfFindings *findings, const DfFoundField *field)
{
	ListCell *cell;

	foreach (cell, findings->fields)
	{
		const DfFoundField *other = lfirst(cell);

		if (other != field && other != field->rival &&
			other->name_hash == field->name_hash &&
			df_names_match(other->name, field->name))
			return true;
	}
	return false;
}

/* In lower case, which needs no quotes, unless case tells two fields apart. */
static char *
natural_name(const DfFindings *findings, const DfFoundField *field)
{
	DfString name = df_string_trim(field->name);

	if (has_namesake(findings, field))
		return df_from_utf8(field->name.data);
	return df_from_utf8(asc_tolower(name.data, name.len));
}

static bool
is_free(List *taken, const char *name)
{
	ListCell *cell;

	foreach (cell, taken)
	{
		if (strcmp(lfirst(cell), name) == 0)
			return false;
	}
	return name[0] != '\0' && strlen(name) < NAMEDATALEN &&
		   SystemAttributeByName(name) == NULL;
}

/* A name that was made up, and how. */
typedef struct MadeUp
{
	const char *wanted;
	int number;
} MadeUp;

/* Names that are cut alike go on from each other's numbers. */
static char *
free_name(List *taken, const char *wanted, List **made_up)
{
	MadeUp *made = palloc(sizeof(MadeUp));
	ListCell *cell;

	if (wanted[0] == '\0')
		wanted = "unnamed";
	*made = (MadeUp){wanted, 1};
	foreach (cell, *made_up)
	{
		const MadeUp *earlier = lfirst(cell);

		if (strncmp(earlier->wanted, wanted, NAMEDATALEN - 1) == 0)
			made->number = earlier->number + 1;
	}
	*made_up = lappend(*made_up, made);
	for (;; made->number++)
	{
		char *suffix = made->number > 1 ? psprintf("_%d", made->number) : "";
		int len = pg_mbcliplen(wanted, (int) strlen(wanted),
							   NAMEDATALEN - 1 - (int) strlen(suffix));
		char *name = psprintf("%.*s%s", len, wanted, suffix);

		if (is_free(taken, name))
			return name;
		pfree(name);
	}
}

static char *
path_of_name(DfString name)
{
	DfBuffer *path = df_context_buffer();

	df_append_path_name(path, name, true);
	return df_buffer_from_utf8(path);
}

const char *
df_inferred_option(Oid type)
{
	DfInferredType inferred = DF_INFERRED_JSON;

	while (inferred != DF_INFERRED_UNKNOWN &&
		   df_inferred_type_id(inferred) != type)
		inferred--;
	return df_inferred_type_name(inferred);
}

static DfNewColumn *
new_column(const DfFoundField *field)
{
	DfNewColumn *column = palloc0(sizeof(DfNewColumn));

	column->field = field;
	column->type_name = format_type_with_typemod(
		OidIsValid(field->type.id) ? field->type.id : TEXTOID,
		field->type.typmod);

	/* Footers and catalogs declare their types, and so count no values. */
	if (field->place != DF_IN_FOLDER && df_shape_count(&field->seen) > 0)
		column->inferred = df_inferred_option(field->type.id);
	else if (field->typed_by_folders)
		column->inferred = "folder";
	if (field->place == DF_WHOLE_RECORD)
		column->path = "$";
	return column;
}

/* Other readers would not match new objects' orderid with older ones' OrderId. */
static bool
must_keep_spelling(const DfFindings *findings, const DfNewColumn *column)
{
	return findings->writable && !findings->positional &&
		   column->field->place == DF_IN_RECORD &&
		   column->field->seen.position == 0 &&
		   !df_string_equal(column->field->name,
							df_string(df_to_utf8(column->name)));
}

List *
df_name_columns(const DfFindings *findings, List *fields, TupleDesc existing)
{
	List *columns = NIL;
	List *taken = NIL;
	List *made_up = NIL;
	ListCell *cell;

	for (int i = 0; i < existing->natts; i++)
		taken = lappend(taken, NameStr(TupleDescAttr(existing, i)->attname));

	/* No name is made up until all the real ones are given out. */
	foreach (cell, fields)
	{
		DfNewColumn *column = new_column(lfirst(cell));
		char *name = natural_name(findings, column->field);

		if (is_free(taken, name) && (column->field->rival == NULL ||
									 column->field->place == DF_IN_FOLDER))
		{
			column->name = name;
			taken = lappend(taken, name);
		}
		columns = lappend(columns, column);
	}
	foreach (cell, columns)
	{
		DfNewColumn *column = lfirst(cell);

		if (column->name != NULL)
		{
			if (must_keep_spelling(findings, column))
				column->path = path_of_name(column->field->name);
			continue;
		}
		column->name =
			free_name(taken, natural_name(findings, column->field), &made_up);
		taken = lappend(taken, unconstify(char *, column->name));
		if (column->path == NULL && !findings->positional)
			column->path = path_of_name(column->field->name);
	}
	return columns;
}

char *
df_option_clause(const char *action, const char *name, const char *value)
{
	return psprintf("OPTIONS (%s %s %s)", action, quote_identifier(name),
					quote_literal_cstr(value));
}

static void
append_option(StringInfo options, const char *name, const char *value)
{
	if (value != NULL)
		appendStringInfo(options, "%s%s %s", options->len > 0 ? ", " : "", name,
						 quote_literal_cstr(value));
}

char *
df_column_definition(const DfNewColumn *column)
{
	char *clause =
		psprintf("%s %s", quote_identifier(column->name), column->type_name);
	StringInfoData options;

	initStringInfo(&options);
	append_option(&options, "path", column->path);
	append_option(&options, "decimal_separator",
				  column->field->decimal_comma ? "," : NULL);
	append_option(&options, "thousands_separator",
				  column->field->thousands_separator);
	append_option(&options, "inferred", column->inferred);
	return options.len > 0 ? psprintf("%s OPTIONS (%s)", clause, options.data) :
							 clause;
}

char *
df_add_column_clause(const DfNewColumn *column)
{
	return psprintf("ADD COLUMN %s", df_column_definition(column));
}

static void
run_alter_table(Oid relid, List *clauses)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "ALTER FOREIGN TABLE %s", df_relation_name(relid));
	foreach (cell, clauses)
		appendStringInfo(&sql, "%s %s",
						 foreach_current_index(cell) > 0 ? "," : "",
						 (char *) lfirst(cell));

	SPI_connect();
	if (SPI_execute(sql.data, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not alter table %u", relid);
	SPI_finish();
}

void
df_alter_table(Oid relid, List *clauses)
{
	for (int i = 0; i < list_length(clauses); i += CLAUSES_PER_COMMAND)
		run_alter_table(relid, list_truncate(list_copy_tail(clauses, i),
											 CLAUSES_PER_COMMAND));
}
