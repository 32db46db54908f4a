/*-------------------------------------------------------------------------
 *
 * source.c
 *	  A table whose location, format and partitions are the Glue Catalog's.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "base/names.h"
#include "format/path.h"
#include "pg/bridge.h"
#include "pg/glue/hive.h"
#include "pg/glue/source.h"
#include "pg/options.h"

/* A reply lasts only until the next call. */
static const DfTree *
copy_tree(const DfTree *tree)
{
	DfBuffer *json = df_context_buffer();
	DfTree *copy = NULL;

	df_tree_write(tree, json);
	if (!json->failed)
		(void) df_tree_parse(df_buffer_string(json), df_context_arena(), &copy);
	return df_check_allocated(copy);
}

List *
df_fetch_glue_table(DfGlue *glue, const DfTree **definition)
{
	const char *obstacle;
	List *options;
	DfError err;

	df_check(df_glue_get_table(glue, definition, &err), &err);
	*definition = copy_tree(*definition);
	options = df_hive_table_options(*definition, &obstacle);
	if (options == NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot read Glue table \"%s.%s\"",
					   df_from_utf8(glue->config.database),
					   df_from_utf8(glue->config.table)),
				errdetail_internal("%s", obstacle));
	return options;
}

/* The plan may rely on the columns that the table itself has declared. */
static void
check_partition_keys(const DfTable *table, const DfTree *definition)
{
	const DfTree *key = df_tree_first(definition, "PartitionKeys");
	int i = 0;

	while (i < table->npartition_columns && key != NULL &&
		   df_names_match(
			   df_string(table->spec.columns[table->partition_columns[i]].name),
			   df_string(df_tree_text(key, "Name"))))
	{
		i++;
		key = key->next;
	}
	if (table->npartition_columns > 0 &&
		(i < table->npartition_columns || key != NULL))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
			errmsg(
				"option \"partition_by\" of \"%s\" differs from the partition keys in the Glue Catalog",
				table->name),
			errhint("Drop the option, or create the table again."));
}

/* The name of the field that a column is meant for. */
static DfString
field_name(const DfColumn *column)
{
	const DfPath *path = column->path;

	return path != NULL && path->steps[0].kind == DF_STEP_FIELD ?
			   path->steps[0].names[0] :
			   df_string(column->name);
}

/*
 * CSV is read by position, so one in another place would get the wrong values.
 */
static void
check_positions(const DfTable *table, const DfTree *definition)
{
	const DfTree *field =
		df_tree_first(definition, "StorageDescriptor.Columns");

	for (int i = 0; i < table->spec.ncolumns; i++)
	{
		const DfColumn *column = &table->spec.columns[i];

		if (!column->stored ||
			(column->path != NULL && column->path->nsteps == 0))
			continue;
		if (field == NULL ||
			!df_names_match(field_name(column),
							df_string(df_tree_text(field, "Name"))))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg(
					"column \"%s\" of \"%s\" is not in its place in the Glue Catalog",
					df_from_utf8(column->name), table->name),
				errhint(
					"A table over CSV needs the catalog's columns, in their order."));
		field = field->next;
	}
}

void
df_resolve_table(DfTable *table, Oid userid)
{
	DfGlueSource *source = table->catalog;
	MemoryContext old;
	DfGlue *glue;
	List *options;

	if (source->glue != NULL)
		return;
	old = MemoryContextSwitchTo(source->context);
	glue = df_connect_glue_table(table->server, userid, table->options);
	options = df_fetch_glue_table(glue, &source->definition);
	check_partition_keys(table, source->definition);
	df_complete_table(table, options);
	if (table->spec.format == DF_FORMAT_CSV &&
		table->spec.header != DF_HEADER_BY_NAME)
		check_positions(table, source->definition);
	source->userid = userid;
	source->glue = glue;
	MemoryContextSwitchTo(old);
}
