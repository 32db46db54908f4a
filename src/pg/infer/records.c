/*-------------------------------------------------------------------------
 *
 * records.c
 *	  Look at a table's whole records, whatever columns it declares.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "format/path.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/fdw/fdw.h"
#include "pg/glue/source.h"
#include "pg/infer/records.h"
#include "pg/read/reader.h"

bool
df_may_see_records(Oid relid)
{
	Oid server;

	if (!OidIsValid(relid) || get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE ||
		has_subclass(relid))
		return false;
	server = GetForeignServerIdByRelId(relid);
	return df_is_own_routine(GetFdwRoutineByServerId(server)) &&
		   (df_owns_relation(relid, GetUserId()) ||
			df_server_aclcheck(server, GetUserId()) == ACLCHECK_OK);
}

/* The same table with other columns.  The catalog is asked now, and once. */
static DfTable *
table_with_columns(const DfTable *table, TupleDesc tupdesc)
{
	DfTable *result;

	if (table->catalog == NULL)
		return df_table_from_options(table->server, table->name, tupdesc,
									 GetForeignTable(table->relid)->options);
	df_resolve_table(unconstify(DfTable *, table), GetUserId());
	result = df_table_from_options(table->server, table->name, tupdesc,
								   table->options);
	result->catalog = table->catalog;
	result->partition_columns = table->partition_columns;
	return result;
}

DfTable *
df_record_table(const DfTable *table)
{
	int ncolumns = table->spec.ncolumns;
	TupleDesc tupdesc = CreateTemplateTupleDesc(ncolumns + 1);
	DfTable *result;

	for (int i = 1; i <= ncolumns; i++)
		TupleDescCopyEntry(tupdesc, (AttrNumber) i, table->tupdesc,
						   (AttrNumber) i);
	TupleDescInitEntry(tupdesc, (AttrNumber) (ncolumns + 1), "$", JSONOID, -1,
					   0);
	result = table_with_columns(table, tupdesc);
	result->relid = table->relid;
	result->spec.columns[ncolumns].path = &df_whole_record;
	result->spec.missing_columns = DF_MISSING_NULL;

	/* Names help to find a header, but positions would fix a record's width. */
	for (int i = 0; i < ncolumns; i++)
	{
		result->metadata[i] = table->metadata[i];
		result->spec.columns[i] = table->spec.columns[i];
		result->spec.columns[i].stored &=
			table->spec.header == DF_HEADER_BY_NAME;
	}
	return result;
}

static void
free_shape(void *shape)
{
	df_shape_free(*(DfShape **) shape);
}

DfShape *
df_context_shape(const DfTable *record_table, int closed_depth,
				 const char *limit_hint)
{
	DfShape model = {.closed_depth = closed_depth, .limit_hint = limit_hint};
	DfShape **shape = palloc0(sizeof(DfShape *));
	DfError err;

	if (record_table != NULL)
	{
		model.date_pattern = df_table_spelling(record_table)->date_pattern;
		model.timestamp_pattern =
			df_table_spelling(record_table)->timestamp_pattern;
	}
	df_on_reset(free_shape, shape);
	df_check(df_shape_create_like(&model, shape, &err), &err);
	return *shape;
}

void
df_survey_table(const DfTable *record_table, DfStore *store, DfShape *shape)
{
	DfRejects *rejects = df_rejects_create(record_table, store);
	DfReader *reader = df_reader_begin(&(DfReaderOptions){
		.table = record_table,
		.store = store,
		.rejects = rejects,
		.output = bms_make_singleton(record_table->spec.ncolumns - 1),
		.survey = shape});
	bool undecided;

	/* A survey returns no rows, so this runs it to its end. */
	(void) df_reader_next(reader, NULL, &undecided);
	df_rejects_report(rejects);
}
