/*-------------------------------------------------------------------------
 *
 * crawl.c
 *	  dynframe.crawl(): add the columns and widen the types that objects need.
 *
 * A type only ever widens, so what could be read before still can.  One that
 * inference would never have chosen is its owner's business, and is left alone.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "format/path.h"
#include "format/shape/misfits.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/infer/findings.h"
#include "pg/infer/records.h"
#include "pg/listing/judge.h"
#include "pg/options.h"
#include "pg/settings.h"
#include "pg/types/types.h"

#define TIME_KINDS \
	(DF_KINDS(DATE) | DF_KINDS(TIMESTAMP) | DF_KINDS(TIMESTAMPTZ))

typedef struct Crawl
{
	const DfTable *table;
	DfFindings *findings;
	ReturnSetInfo *result;
	Bitmapset *changed; /* the columns whose types change some folder's value */
	List *matched;		/* the fields that some column reads */
	List *clauses;
} Crawl;

static void
read_all_footers(DfFindings *findings)
{
	DfListing *listing = df_listing_begin(findings->table, findings->store,
										  &(DfListingOptions){0});
	MemoryContext work = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe objects", ALLOCSET_DEFAULT_SIZES);
	bool more = true;

	while (more)
	{
		MemoryContext caller = MemoryContextSwitchTo(work);
		List *objects = NIL;
		DfListedObject listed;

		while (list_length(objects) < df_max_requests &&
			   (more = df_listing_wait_next(listing, &listed)))
			objects = lappend(objects, df_copy_object(&listed.object));
		MemoryContextSwitchTo(caller);
		df_add_parquet_fields(findings,
							  df_without_manifests(findings, objects));
		MemoryContextReset(work);
	}
}

static DfFindings *
find_everything(const DfTable *table)
{
	DfFindings *findings = df_findings_begin(table);

	if (df_holds_parquet(findings))
		read_all_footers(findings);
	else
	{
		DfShape *shape = df_fields_shape(findings->table);

		df_survey_table(findings->table, findings->store, shape);
		df_add_shape_fields(findings, shape);
	}

	/* Under the catalog, the names of folders give no values. */
	if (table->catalog == NULL)
		df_add_folder_fields(findings);
	return findings;
}

static Bitmapset *
find_changed_folders(const DfTable *table, DfStore *store)
{
	Bitmapset *inferred = NULL;
	Bitmapset *changed = NULL;
	DfListing *listing;
	DfListedObject listed;

	for (int i = 0; i < table->spec.ncolumns; i++)
	{
		if (table->spec.columns[i].inferred_from_folders)
			inferred = bms_add_member(inferred, i);
	}
	if (inferred == NULL)
		return NULL;

	listing = df_listing_begin(table, store,
							   &(DfListingOptions){.warned = &(bool){true}});
	while (df_listing_wait_next(listing, &listed))
	{
		for (int i = -1; (i = bms_next_member(inferred, i)) >= 0;)
		{
			const DfObjectValue *value = listed.judge->columns[i].value;

			if (value != NULL && value->changed)
				changed = bms_add_member(changed, i);
		}
	}
	return changed;
}

static void
report_change(Crawl *crawl, const char *column, const char *old_type,
			  const char *new_type)
{
	NameData name;
	Datum values[] = {
		NameGetDatum(&name),
		CStringGetTextDatum(old_type != NULL ? "widened" : "added"),
		old_type != NULL ? CStringGetTextDatum(old_type) : 0,
		CStringGetTextDatum(new_type)};
	bool nulls[] = {false, false, old_type == NULL, false};

	namestrcpy(&name, column);
	tuplestore_putvalues(crawl->result->setResult, crawl->result->setDesc,
						 values, nulls);
}

static DfFoundField *
find_placed_field(List *fields, DfFieldPlace place, int position)
{
	ListCell *cell;

	foreach (cell, fields)
	{
		DfFoundField *field = lfirst(cell);

		if (field->place == place && field->seen.position == position)
			return field;
	}
	return NULL;
}

/* The field that a column reads, or NULL.  *position counts those before. */
static DfFoundField *
field_of_column(const Crawl *crawl, const DfColumn *column, int *position)
{
	List *fields = crawl->findings->fields;
	const DfPath *path = column->path;
	DfFoundField *field = df_find_field(
		fields, df_string(path != NULL ? path->text : column->name), true);

	if (path != NULL && path->nsteps == 0)
		return find_placed_field(fields, DF_WHOLE_RECORD, 0);
	if (field != NULL && field->rival != NULL &&
		(field->place == DF_IN_FOLDER) == (path != NULL))
		field = field->rival;
	if (!column->stored || (field != NULL && field->place == DF_IN_FOLDER))
		return field;
	if (crawl->findings->positional)
		return find_placed_field(fields, DF_IN_RECORD, ++*position);
	if (field != NULL || path == NULL || path->nsteps > 1)
		return field;
	if (path->steps[0].kind == DF_STEP_INDEX)
		return find_placed_field(fields, DF_IN_RECORD,
								 path->steps[0].index + 1);
	return df_find_field(fields, path->steps[0].names[0], true);
}

/* The kinds seen, less those that are only other spellings for this type. */
static DfKinds
kinds_for(const DfShapeNode *seen, Oid type)
{
	DfKinds kinds = df_shape_kinds(seen) & ~(DF_KINDS(NULL) | DF_KINDS(EMPTY));

	if (type == BOOLOID)
		kinds &= ~DF_LETTER_KINDS;
	if (type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID)
		kinds &= ~DF_KINDS(NOT_FINITE);
	if (df_is_number_type(type) && seen->spelt_kinds != 0 &&
		(seen->spelt_kinds & ~DF_NUMBER_KINDS) == 0)
		return (kinds & ~DF_KINDS(TEXT)) | seen->spelt_kinds;
	if ((type == BOOLOID && seen->longest_integer == strlen("1")) ||
		(type == DATEOID && seen->longest_integer == strlen("20240304")))
		return kinds & ~DF_KINDS(INTEGER);
	return kinds;
}

/* What a column of this type needs to hold for a field of CSV or JSON. */
static Oid
needed_type(const DfFindings *findings, const DfFoundField *field,
			const DfType *spelling, Oid type)
{
	DfKinds kinds = kinds_for(&field->seen, type);
	size_t digits = field->seen.longest_integer;
	Oid needed = df_column_type(df_field_type(kinds, findings->untyped,
											  spelling->decimal_separator))
					 .id;

	if ((kinds & ~TIME_KINDS) == 0 && (kinds & DF_KINDS(TIMESTAMPTZ)))
		return TIMESTAMPTZOID;
	if (df_is_number_type(needed) &&
		(type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID))
		return InvalidOid;
	if (needed == INT8OID && digits < strlen("2147483647"))
		return digits < strlen("32767") ? INT2OID : INT4OID;
	return needed;
}

/* What inference chooses for the values seen, and those that it saw before. */
static DfColumnType
inferred_again(const DfFindings *findings, const DfFoundField *field,
			   const DfType *type)
{
	DfKinds kinds = df_shape_kinds(&field->seen) |
					df_kinds_of_type(type, findings->untyped);

	if (type->id != DF_TYPE_DECIMAL && field->may_be_thousands)
		return df_column_type(DF_INFERRED_TEXT);
	return df_column_type(
		df_field_type(kinds, findings->untyped, type->decimal_separator));
}

static DfColumnType
widened_type(const Crawl *crawl, const DfFoundField *field, int index)
{
	Form_pg_attribute attribute = TupleDescAttr(crawl->table->tupdesc, index);
	const DfColumn *column = &crawl->table->spec.columns[index];
	const DfType *spelling = &column->type;
	DfColumnType type = {attribute->atttypid, attribute->atttypmod};
	DfColumnType needed = field->type;
	bool declares_types = crawl->findings->from_footers;

	if (bms_is_member(index, crawl->changed))
		return df_column_type(DF_INFERRED_TEXT);
	if (type.id == JSONBOID && needed.id == JSONOID)
		return needed;
	if ((spelling->id >= DF_TYPE_TEXT &&
		 !(declares_types && type_is_array(type.id))) ||
		spelling->time_pattern != NULL ||
		(!column->inferred && column->thousands_separator != 0 &&
		 column->thousands_separator != crawl->table->spec.thousands_separator))
		return type;

	if (!declares_types && column->inferred)
		return inferred_again(crawl->findings, field, spelling);
	if (!declares_types)
		needed.id = needed_type(crawl->findings, field, spelling, type.id);

	/* JSON's strings stay text, even if not all are times any more. */
	return df_wider_type(type, needed,
						 declares_types || crawl->findings->untyped ||
								 field->type.id == TEXTOID ?
							 TEXTOID :
							 JSONBOID);
}

static void
set_column_option(Crawl *crawl, const char *column, const char *action,
				  const char *name, const char *value)
{
	crawl->clauses = lappend(
		crawl->clauses, psprintf("ALTER COLUMN %s %s", quote_identifier(column),
								 df_option_clause(action, name, value)));
}

/* Whether a column of this type reads a field only with a new separator. */
static bool
lacks_thousands(const DfColumn *column, const DfFoundField *field, Oid type)
{
	return field->thousands_separator != NULL &&
		   column->thousands_separator == 0 && column->type.id < DF_TYPE_TEXT &&
		   df_is_number_type(type);
}

static void
widen_column(Crawl *crawl, const DfFoundField *field, int index)
{
	Form_pg_attribute attribute = TupleDescAttr(crawl->table->tupdesc, index);
	const char *name = NameStr(attribute->attname);
	DfColumnType type = widened_type(crawl, field, index);
	const char *type_name = format_type_with_typemod(type.id, type.typmod);

	if (lacks_thousands(&crawl->table->spec.columns[index], field, type.id))
		set_column_option(crawl, name, "ADD", "thousands_separator",
						  field->thousands_separator);
	else if (type.id == attribute->atttypid &&
			 type.typmod == attribute->atttypmod)
		return;
	crawl->clauses =
		lappend(crawl->clauses, psprintf("ALTER COLUMN %s TYPE %s",
										 quote_identifier(name), type_name));
	if (crawl->table->spec.columns[index].inferred &&
		!crawl->findings->from_footers)
		set_column_option(crawl, name, "SET", "inferred",
						  df_inferred_option(type.id));
	if (field->decimal_comma && type.id == NUMERICOID &&
		crawl->table->spec.columns[index].type.decimal_separator == 0)
		set_column_option(crawl, name, "ADD", "decimal_separator", ",");
	report_change(
		crawl, name,
		format_type_with_typemod(attribute->atttypid, attribute->atttypmod),
		type_name);
}

static void
widen_columns(Crawl *crawl)
{
	const DfTable *table = crawl->table;
	int position = 0;

	for (int i = 0; i < table->spec.ncolumns; i++)
	{
		const DfColumn *column = &table->spec.columns[i];
		DfFoundField *field;

		if (TupleDescAttr(table->tupdesc, i)->attisdropped ||
			table->metadata[i] != DF_METADATA_NONE)
			continue;
		field = field_of_column(crawl, column, &position);
		if (field == NULL)
		{
			crawl->findings->has_gaps |=
				crawl->findings->nrecords > 0 && column->stored &&
				(column->path == NULL || column->path->nsteps > 0);
			continue;
		}
		crawl->matched = lappend(crawl->matched, field);

		/* A folder that does not fit its column is no partition. */
		if ((column->stored && field->place != DF_IN_FOLDER) ||
			bms_is_member(i, crawl->changed))
			widen_column(crawl, field, i);
	}
}

static void
set_column_type(DfTable *table, int index, const DfFoundField *field,
				DfColumnType type)
{
	DfType *core = &table->spec.columns[index].type;
	DfType old = *core;
	Form_pg_attribute attribute = TupleDescAttr(table->tupdesc, index);
	bool not_null = attribute->attnotnull;

	if (lacks_thousands(&table->spec.columns[index], field, type.id))
		table->spec.columns[index].thousands_separator =
			field->thousands_separator[0];
	else if (!df_is_number_type(type.id))
		table->spec.columns[index].thousands_separator = 0;
	if (type.id == attribute->atttypid)
		return;
	TupleDescInitEntry(table->tupdesc, attribute->attnum,
					   NameStr(attribute->attname), type.id, type.typmod, 0);
	attribute->attnotnull = not_null;
	*core = df_core_type(type.id, type.typmod);
	core->zone = old.zone;
	core->decimal_separator = old.decimal_separator;
	if (field->decimal_comma && old.decimal_separator == 0)
		core->decimal_separator = ',';
}

void
df_widen_inferred_columns(DfTable *table)
{
	Crawl crawl = {.table = table};
	int position = 0;

	Assert(table->spec.header == DF_HEADER_BY_NAME);
	for (int i = 0; i < table->spec.ncolumns; i++)
	{
		const DfFoundField *field;

		if (!table->spec.columns[i].stored || !table->spec.columns[i].inferred)
			continue;
		if (crawl.findings == NULL)
			crawl.findings = find_everything(table);
		field = field_of_column(&crawl, &table->spec.columns[i], &position);
		if (field != NULL && field->place == DF_IN_RECORD)
			set_column_type(table, i, field, widened_type(&crawl, field, i));
	}
}

static void
add_columns(Crawl *crawl)
{
	List *fields = list_difference_ptr(crawl->findings->fields, crawl->matched);
	ListCell *cell;

	foreach (cell,
			 df_name_columns(crawl->findings, fields, crawl->table->tupdesc))
	{
		const DfNewColumn *column = lfirst(cell);

		crawl->clauses = lappend(crawl->clauses, df_add_column_clause(column));
		report_change(crawl, column->name, NULL, column->type_name);
	}
}

static void
allow_missing_columns(Crawl *crawl)
{
	const DfTable *table = crawl->table;
	bool is_set = table->spec.missing_columns != DF_MISSING_DEFAULT;

	if (is_set ? table->spec.missing_columns == DF_MISSING_NULL :
				 !crawl->findings->untyped)
		return;
	crawl->clauses =
		lappend(crawl->clauses, df_option_clause(is_set ? "SET" : "ADD",
												 "missing_columns", "null"));
	ereport(NOTICE,
			errmsg("setting option \"missing_columns\" of \"%s\" to \"null\"",
				   table->name),
			errdetail("Not every object has every column."));
}

static DfTable *
open_own_table(Oid relid)
{
	char *name = get_rel_name(relid);
	Relation relation;
	DfTable *table;

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	if (!df_owns_relation(relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER,
					   get_relkind_objtype(get_rel_relkind(relid)), name);

	PreventCommandIfReadOnly("crawl()");

	/* Keeps out another crawl, but not queries. */
	relation = relation_open(relid, ShareUpdateExclusiveLock);
	table = df_table_from_relation(relation);
	relation_close(relation, NoLock);
	return table;
}

PG_FUNCTION_INFO_V1(dynframe_crawl);

Datum
dynframe_crawl(PG_FUNCTION_ARGS)
{
	MemoryContext work = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe crawl", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(work);
	Crawl crawl = {.table = open_own_table(PG_GETARG_OID(0)),
				   .result = (ReturnSetInfo *) fcinfo->resultinfo};

	InitMaterializedSRF(fcinfo, 0);
	crawl.findings = find_everything(crawl.table);
	crawl.changed =
		find_changed_folders(crawl.findings->table, crawl.findings->store);
	widen_columns(&crawl);
	add_columns(&crawl);
	if (crawl.findings->has_gaps)
		allow_missing_columns(&crawl);
	df_alter_table(crawl.table->relid, crawl.clauses);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(work);
	return (Datum) 0;
}
