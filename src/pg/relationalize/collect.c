/*-------------------------------------------------------------------------
 *
 * collect.c
 *	  Run a source once, and keep its records.
 *
 * The source runs as an ordinary query, with the usual privileges and pushdown,
 * unless it is the bare name of one of our tables.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "foreign/fdwapi.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/pquery.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/names.h"
#include "engine/leftovers.h"
#include "format/path.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/connect.h"
#include "pg/fdw/fdw.h"
#include "pg/functions/arguments.h"
#include "pg/glue/source.h"
#include "pg/infer/findings.h"
#include "pg/infer/records.h"
#include "pg/read/reader.h"
#include "pg/relationalize/collect.h"

typedef struct Receiver
{
	DestReceiver base;
	DfFlatRecords *records;
} Receiver;

/* Whether a column comes, through any views, from one with the path "$". */
static bool
comes_from_record(const TargetEntry *column)
{
	Relation relation;
	bool result = false;

	if (!OidIsValid(column->resorigtbl) || column->resorigcol <= 0)
		return false;
	check_stack_depth();
	relation = relation_open(column->resorigtbl, AccessShareLock);
	if (relation->rd_rel->relkind == RELKIND_VIEW)
		result = comes_from_record(list_nth(
			get_view_query(relation)->targetList, column->resorigcol - 1));
	else if (relation->rd_rel->relkind == RELKIND_FOREIGN_TABLE &&
			 df_is_own_routine(GetFdwRoutineForRelation(relation, false)))
	{
		const DfTable *table = df_table_from_relation(relation);
		const DfPath *path = table->spec.columns[column->resorigcol - 1].path;

		result = path != NULL && path->nsteps == 0;
	}
	relation_close(relation, NoLock);
	return result;
}

static int
find_record_column(const DfSourceQuery *source)
{
	for (int i = 0; i < source->columns->natts; i++)
	{
		Oid typid = getBaseType(TupleDescAttr(source->columns, i)->atttypid);

		if (typid != JSONOID && typid != JSONBOID && !type_is_rowtype(typid))
			continue;
		if (source->columns->natts == 1 ||
			comes_from_record(list_nth(source->query->targetList, i)))
			return i;
	}
	return -1;
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	df_flat_records_add(((Receiver *) self)->records, slot, NULL);
	return true;
}

static DfFlatRecords *
collect_query(const char *sql, DfRecordSource *input)
{
	Portal portal = SPI_cursor_parse_open(
		NULL, sql,
		&(SPIParseOpenOptions){.cursorOptions = CURSOR_OPT_NO_SCROLL});
	Receiver receiver = {.base = *None_Receiver};

	if (portal->queryDesc != NULL)
		input->json_text = df_leave_json_as_text(portal->queryDesc->planstate);
	receiver.base.receiveSlot = receive_row;
	receiver.records = df_flat_records_create(input);
	PortalRunFetch(portal, FETCH_FORWARD, FETCH_ALL, &receiver.base);
	SPI_cursor_close(portal);
	return receiver.records;
}

/*
 * Whether a column has nothing but a type from a sample, which could refuse or
 * change later values.  The flattener then does better with the field itself.
 */
static bool
is_only_a_guess(const DfTable *table, int index)
{
	const DfColumn *column = &table->spec.columns[index];
	const DfPath *path = column->path;
	bool reads_its_name =
		path == NULL ||
		(path->nsteps == 1 && path->steps[0].kind == DF_STEP_FIELD &&
		 df_names_match(path->steps[0].names[0], df_string(column->name)));

	return table->spec.format == DF_FORMAT_JSON &&
		   table->spec.missing_columns != DF_MISSING_ERROR && column->stored &&
		   reads_its_name && !column->not_null &&
		   column->type.time_pattern == NULL && column->inferred;
}

/*
 * A table's columns may have come from a sample, and a field that they lack
 * must not be lost.  So if that is allowed, this gives the table with the whole
 * record as one more column.  Otherwise NULL.
 */
static DfTable *
table_with_record(Oid relid)
{
	DfTable *declared;
	DfTable *table;

	if (!df_may_see_records(relid) ||
		pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		return NULL;
	declared = df_readable_table(relid);
	if (declared->catalog != NULL)
		df_resolve_table(declared, GetUserId());
	if (declared->spec.header != DF_HEADER_BY_NAME)
		return NULL;

	/* The flattener cannot tell the types of CSV's fields. */
	if (declared->spec.format == DF_FORMAT_CSV)
		df_widen_inferred_columns(declared);
	table = df_record_table(declared);
	table->spec.missing_columns = declared->spec.missing_columns;
	table->spec.columns[declared->spec.ncolumns].for_leftovers = true;
	table->json_text = bms_make_singleton(declared->spec.ncolumns);
	for (int i = 0; i < declared->spec.ncolumns; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(declared->tupdesc, i);
		const DfPath *path = declared->spec.columns[i].path;

		/* Only a query computes a generated column. */
		if (attribute->attgenerated || (path != NULL && path->nsteps == 0))
			return NULL;
		TupleDescAttr(table->tupdesc, i)->attnotnull = attribute->attnotnull;
		if (is_only_a_guess(declared, i))
		{
			TupleDescAttr(table->tupdesc, i)->attisdropped = true;
			table->spec.columns[i] =
				(DfColumn){.name = "", .type.id = DF_TYPE_OTHER};
		}
		else if (attribute->atttypid == JSONBOID)
			table->json_text = bms_add_member(table->json_text, i);
		df_attribute_changed(table->tupdesc, i);
	}
	return table;
}

static void
free_leftovers(void *leftovers)
{
	df_leftovers_free(leftovers);
}

/* Cut the record in a slot down to what the other columns do not have. */
static void
keep_leftovers(DfLeftovers *leftovers, const DfReader *reader,
			   TupleTableSlot *slot, int column)
{
	text *record = (text *) DatumGetPointer(slot->tts_values[column]);
	int nconstants;
	const DfConstant *constants = df_reader_constants(reader, &nconstants);
	DfString rest;
	DfError err;

	df_check_flattening(
		df_find_leftovers(
			leftovers, (DfString){VARDATA(record), VARSIZE(record) - VARHDRSZ},
			constants, nconstants, &rest, &err),
		&err);
	slot->tts_isnull[column] = rest.len == 0;
	if (rest.len > 0 && rest.data != VARDATA(record))
	{
		memmove(VARDATA(record), rest.data, rest.len);
		SET_VARSIZE(record, VARHDRSZ + rest.len);
	}
}

static DfFlatRecords *
collect_table(const DfTable *table, DfRecordSource *input)
{
	int last = table->spec.ncolumns - 1;
	DfStore *store = df_connect(table, GetUserId());
	DfReaderOptions options = {.table = table,
							   .store = store,
							   .rejects = df_rejects_create(table, store),
							   .output = df_all_columns(table)};
	TupleTableSlot *slot = MakeTupleTableSlot(table->tupdesc, &TTSOpsVirtual);
	DfLeftovers *leftovers = palloc0(sizeof(DfLeftovers));
	DfReader *reader = df_reader_begin(&options);
	DfFlatRecords *records;
	bool undecided;

	leftovers->spec = &table->spec;
	df_on_reset(free_leftovers, leftovers);
	input->tupdesc = table->tupdesc;
	input->record_column = last;
	input->record_is_leftovers = true;
	input->json_text = table->json_text;
	records = df_flat_records_create(input);

	while (df_reader_next(reader, slot, &undecided))
	{
		bool has_record = !slot->tts_isnull[last];

		if (has_record)
			keep_leftovers(leftovers, reader, slot, last);
		df_flat_records_add(records, slot,
							has_record ? &leftovers->shadowed : NULL);
	}
	df_rejects_report(options.rejects);
	return records;
}

DfFlatRecords *
df_collect_records(const DfSourceQuery *source, List *kept_paths, int max_depth)
{
	DfRecordSource input = {.tupdesc = source->columns,
							.record_column = find_record_column(source),
							.kept_paths = kept_paths,
							.max_depth = max_depth};
	const DfTable *table = table_with_record(source->relid);
	DfFlatRecords *records = table != NULL ? collect_table(table, &input) :
											 collect_query(source->sql, &input);

	df_spool_write(records->spool, records->flattener, false);
	return records;
}
