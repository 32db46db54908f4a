/*-------------------------------------------------------------------------
 *
 * records.c
 *	  Hand a source's values to the flattener.
 *
 * Arrays and composite values are taken apart here, so that the scalars in them
 * keep their types.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "engine/leftovers.h"
#include "format/path.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/relationalize/records.h"

/* Few enough to stay in the processor's cache, in both passes. */
#define SPOOLED_BYTES (256 * DF_KB)

/* No field of a record can have this name, since it is not UTF-8. */
#define OTHER_COLUMNS "\xFF"

typedef enum Opening
{
	OPEN_NOT,
	OPEN_JSON,
	OPEN_JSONB,
	OPEN_AS_JSON, /* a pseudo-type, which no column can have */
	OPEN_ARRAY,
	OPEN_COMPOSITE
} Opening;

/* How to deal with the values of an SQL type at one node. */
typedef struct Opener
{
	DfShapeNode *node;
	DfSqlType type;
	Opening opening;
	int16 typlen;
	bool typbyval;
	FmgrInfo *to_json;

	/* Of a composite value: the last row type seen, and its fields. */
	TupleDesc tupdesc;
	struct Opener **fields; /* NULL for a dropped one */
} Opener;

static Opener *declare(DfFlatRecords *records, DfShapeNode *node,
					   DfSqlType type);
static void add_datum(DfFlatRecords *records, Opener *opener, Datum datum);

void
df_check_flattening(DfStatus status, DfError *err)
{
	if (status == DF_TOO_LARGE)
		df_error_hint(
			err,
			"Name that path, or one above it, in the argument \"keep_jsonb\", or set \"max_depth\".");
	df_check(status, err);
}

static Opener *
opener_of(const DfFlatRecords *records, const DfShapeNode *node)
{
	return node->id < list_length(records->openers) ?
			   list_nth(records->openers, node->id) :
			   NULL;
}

const DfSqlType *
df_declared_type(const DfFlatRecords *records, const DfShapeNode *node)
{
	const Opener *opener = opener_of(records, node);

	return opener != NULL && opener->opening == OPEN_NOT ? &opener->type : NULL;
}

bool
df_declares_json(const DfFlatRecords *records, const DfShapeNode *node)
{
	const Opener *opener = opener_of(records, node);

	return opener != NULL && opener->opening >= OPEN_JSON &&
		   opener->opening <= OPEN_AS_JSON;
}

bool
df_declares_array(const DfFlatRecords *records, const DfShapeNode *node)
{
	const Opener *opener = opener_of(records, node);

	return opener != NULL && opener->opening == OPEN_ARRAY;
}

static DfShapeNode *
field_node(DfFlatRecords *records, DfShapeNode *parent, DfString name)
{
	DfShapeNode *field;
	DfError err;

	df_check_flattening(
		df_flattener_field(records->flattener, parent, name, &field, &err),
		&err);
	return field;
}

static DfShapeNode *
shadowed_node(DfFlatRecords *records, DfString name)
{
	return field_node(records, records->flattener->shape->root,
					  df_string(psprintf("%c%.*s", DF_SHADOW_MARK,
										 (int) name.len, name.data)));
}

static DfShapeNode *
element_node(DfFlatRecords *records, DfShapeNode *array)
{
	DfShapeNode *element;
	DfError err;

	df_check_flattening(
		df_flattener_element(records->flattener, array, &element, &err), &err);
	return element;
}

/* The attribute "at_root", unless that is -1, is the record and no field. */
static Opener **
declare_fields(DfFlatRecords *records, DfShapeNode *parent, TupleDesc tupdesc,
			   int at_root)
{
	Opener **fields = palloc0(tupdesc->natts * sizeof(Opener *));
	Bitmapset *seen = NULL;

	for (int i = 0; i < tupdesc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(tupdesc, i);
		const char *name = NameStr(attribute->attname);
		DfShapeNode *node = records->flattener->shape->root;

		if (attribute->attisdropped)
			continue;
		if (i != at_root)
			node = field_node(records, parent, df_string(df_to_utf8(name)));
		if (bms_is_member(node->id, seen))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("source has more than one column \"%s\"", name),
					errhint("Give the columns different names with AS."));
		seen = bms_add_member(seen, node->id);
		fields[i] = declare(records, node, df_attribute_type(attribute));
	}
	return fields;
}

static void
declare_row_type(DfFlatRecords *records, Opener *opener, Oid typid,
				 int32 typmod)
{
	MemoryContext old = MemoryContextSwitchTo(records->context);

	opener->tupdesc = lookup_rowtype_tupdesc_copy(typid, typmod);
	opener->fields = declare_fields(records, opener->node, opener->tupdesc, -1);
	MemoryContextSwitchTo(old);
}

static Opener *
declare_element(DfFlatRecords *records, DfShapeNode *array, DfSqlType type)
{
	type.typid = get_element_type(type.typid);
	return declare(records, element_node(records, array), type);
}

static Opening
choose_opening(const DfShapeNode *node, Oid typid)
{
	if (typid == JSONOID || typid == JSONBOID)
		return typid == JSONOID ? OPEN_JSON : OPEN_JSONB;
	if (!node->closed && type_is_array(typid))
		return OPEN_ARRAY;
	if (!node->closed && type_is_rowtype(typid))
		return OPEN_COMPOSITE;
	return get_typtype(typid) == TYPTYPE_PSEUDO ? OPEN_AS_JSON : OPEN_NOT;
}

static FmgrInfo *
prepare_to_json(Oid typid)
{
	FmgrInfo *function = palloc(sizeof(FmgrInfo));

	fmgr_info(F_TO_JSON, function);
	fmgr_info_set_expr(
		(Node *) makeFuncExpr(F_TO_JSON, JSONOID,
							  list_make1(makeNullConst(typid, -1, InvalidOid)),
							  InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL),
		function);
	return function;
}

/* Nodes come from the types, so that they exist even if no row does. */
static Opener *
declare(DfFlatRecords *records, DfShapeNode *node, DfSqlType type)
{
	Opener *opener = opener_of(records, node);
	MemoryContext old;

	type.typid = getBaseTypeAndTypmod(type.typid, &type.typmod);
	if (opener != NULL)
	{
		/* Only anonymous records can differ from one row to the next. */
		if (opener->type.typid != type.typid)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("field \"%s\" has both the types %s and %s",
						   df_displayable(node->name),
						   format_type_be(opener->type.typid),
						   format_type_be(type.typid)));
		if (opener->type.typmod != type.typmod)
			opener->type.typmod = -1;
		return opener;
	}

	old = MemoryContextSwitchTo(records->context);
	opener = palloc(sizeof(Opener));
	*opener = (Opener){node, type, .opening = choose_opening(node, type.typid)};
	get_typlenbyval(type.typid, &opener->typlen, &opener->typbyval);
	if (opener->opening == OPEN_AS_JSON)
		opener->to_json = prepare_to_json(type.typid);
	while (list_length(records->openers) <= node->id)
		records->openers = lappend(records->openers, NULL);
	lfirst(list_nth_cell(records->openers, node->id)) = opener;
	MemoryContextSwitchTo(old);

	if (opener->opening == OPEN_ARRAY)
		declare_element(records, node, type);
	else if (opener->opening == OPEN_COMPOSITE && type.typid != RECORDOID)
		declare_row_type(records, opener, type.typid, -1);
	return opener;
}

static void
keep_path(DfFlatRecords *records, DfShapeNode *node, const DfPath *path,
		  int first_step)
{
	for (int i = first_step; i < path->nsteps; i++)
	{
		const DfPathStep *step = &path->steps[i];

		if (step->kind != DF_STEP_FIELD && step->kind != DF_STEP_EACH)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot keep path \"%s\" as jsonb",
						   df_displayable(df_string(path->text))),
					errhint("Each step must be one field, or [*]."));
		node = step->kind == DF_STEP_EACH ?
				   element_node(records, node) :
				   field_node(records, node, step->names[0]);
	}
	df_flattener_keep(records->flattener, node);
}

static void
free_flattener(void *flattener)
{
	df_flattener_free(flattener);
}

DfFlatRecords *
df_flat_records_create(const DfRecordSource *source)
{
	DfFlatRecords *records = palloc0(sizeof(DfFlatRecords));
	TupleDesc tupdesc = CreateTupleDescCopy(source->tupdesc);
	DfShape *shape;
	ListCell *cell;
	DfError err;

	df_check(
		df_flattener_create(MaxHeapAttributeNumber, &records->flattener, &err),
		&err);
	df_on_reset(free_flattener, records->flattener);
	shape = records->flattener->shape;
	shape->closed_depth = source->max_depth;
	records->context = CurrentMemoryContext;
	records->row_context = AllocSetContextCreate(CurrentMemoryContext,
												 "dynframe relationalize row",
												 ALLOCSET_DEFAULT_SIZES);
	records->spool = df_spool_create();

	records->columns = shape->root;
	if (source->record_column >= 0)
	{
		records->record_name =
			NameStr(TupleDescAttr(tupdesc, source->record_column)->attname);
		if (tupdesc->natts > 1 && !source->record_is_leftovers)
			records->columns =
				field_node(records, shape->root, df_string(OTHER_COLUMNS));
	}
	foreach (cell, source->kept_paths)
	{
		const DfPath *path = lfirst(cell);

		keep_path(records, shape->root, path, 0);
		if (records->columns != shape->root)
			keep_path(records, records->columns, path, 0);
		if (source->record_is_leftovers && path->nsteps > 0 &&
			path->steps[0].kind == DF_STEP_FIELD)
			keep_path(records, shadowed_node(records, path->steps[0].names[0]),
					  path, 1);
	}

	for (int i = -1; (i = bms_next_member(source->json_text, i)) >= 0;)
		TupleDescAttr(tupdesc, i)->atttypid = JSONOID;
	records->column_openers = declare_fields(records, records->columns, tupdesc,
											 source->record_column);
	return records;
}

static inline void
spool_if_due(DfFlatRecords *records, bool within_record)
{
	CHECK_FOR_INTERRUPTS();
	if (records->flattener->cell_bytes >= SPOOLED_BYTES)
		df_spool_write(records->spool, records->flattener, within_record);
}

static void
add_json(DfFlatRecords *records, DfShapeNode *node, const char *text, int len)
{
	const char *utf8 = pg_server_to_any(text, len, PG_UTF8);
	bool done = false;
	DfError err;

	df_check_flattening(
		df_flatten_json(records->flattener, node,
						utf8 == text ? (DfString){text, len} : df_string(utf8),
						&err),
		&err);
	while (!done)
	{
		spool_if_due(records, true);
		df_check_flattening(
			df_flatten_more(records->flattener, SPOOLED_BYTES, &done, &err),
			&err);
	}
}

static void
add_jsonb(DfFlatRecords *records, const Opener *opener, Jsonb *jsonb)
{
	StringInfoData text;

	initStringInfo(&text);
	JsonbToCString(&text, &jsonb->root, VARSIZE(jsonb));
	add_json(records, opener->node, text.data, text.len);
}

static void
add_scalar(DfFlatRecords *records, const Opener *opener, Datum datum)
{
	DfString bytes = {(char *) &datum, sizeof(datum)};
	DfError err;

	if (opener->typlen == -1)
		datum = PointerGetDatum(PG_DETOAST_DATUM_PACKED(datum));
	if (!opener->typbyval)
		bytes = (DfString){DatumGetPointer(datum),
						   datumGetSize(datum, false, opener->typlen)};
	df_check_flattening(
		df_flatten_opaque(records->flattener, opener->node, bytes, &err), &err);
}

static void
add_fields(DfFlatRecords *records, Opener **fields, int count,
		   const Datum *values, const bool *nulls)
{
	for (int i = 0; i < count; i++)
	{
		if (fields[i] != NULL && !nulls[i])
			add_datum(records, fields[i], values[i]);
	}
}

static void
add_composite(DfFlatRecords *records, Opener *opener, HeapTupleHeader header)
{
	HeapTupleData tuple = {HeapTupleHeaderGetDatumLength(header),
						   .t_data = header};
	Oid typid = HeapTupleHeaderGetTypeId(header);
	int32 typmod = HeapTupleHeaderGetTypMod(header);
	Datum *values;
	bool *nulls;

	if (opener->tupdesc == NULL || opener->tupdesc->tdtypeid != typid ||
		opener->tupdesc->tdtypmod != typmod)
		declare_row_type(records, opener, typid, typmod);

	values = palloc(opener->tupdesc->natts * (sizeof(Datum) + sizeof(bool)));
	nulls = (bool *) (values + opener->tupdesc->natts);
	heap_deform_tuple(&tuple, opener->tupdesc, values, nulls);
	add_fields(records, opener->fields, opener->tupdesc->natts, values, nulls);
	pfree(values);
}

/* Each dimension is an array within the one before, as in JSON. */
static void
add_dimension(DfFlatRecords *records, DfShapeNode *node, DfSqlType type,
			  ArrayIterator iterator, const int *dims, int ndims)
{
	Opener *element = NULL;
	DfError err;

	df_check_flattening(df_flatten_array(records->flattener, node, &err), &err);
	if (ndims == 1 && (element = opener_of(records, node->element)) == NULL)
		element = declare_element(records, node, type);

	for (int i = 0; ndims > 0 && i < dims[0]; i++)
	{
		Datum datum;
		bool isnull;

		spool_if_due(records, true);
		df_check(df_flatten_element(records->flattener, node->element, &err),
				 &err);
		if (ndims > 1)
			add_dimension(records, node->element, type, iterator, dims + 1,
						  ndims - 1);
		else if (array_iterate(iterator, &datum, &isnull) && !isnull)
			add_datum(records, element, datum);
	}
}

static void
add_array(DfFlatRecords *records, const Opener *opener, ArrayType *array)
{
	add_dimension(records, opener->node, opener->type,
				  array_create_iterator(array, 0, NULL), ARR_DIMS(array),
				  ARR_NDIM(array));
}

static void
add_datum(DfFlatRecords *records, Opener *opener, Datum datum)
{
	const text *json;

	switch (opener->opening)
	{
		case OPEN_NOT:
			add_scalar(records, opener, datum);
			break;
		case OPEN_JSON:
		case OPEN_AS_JSON:
			if (opener->to_json != NULL)
				datum = FunctionCall1(opener->to_json, datum);
			json = DatumGetTextPP(datum);
			add_json(records, opener->node, VARDATA_ANY(json),
					 VARSIZE_ANY_EXHDR(json));
			break;
		case OPEN_JSONB:
			add_jsonb(records, opener, DatumGetJsonbP(datum));
			break;
		case OPEN_ARRAY:
			add_array(records, opener, DatumGetArrayTypeP(datum));
			break;
		case OPEN_COMPOSITE:
			add_composite(records, opener, DatumGetHeapTupleHeader(datum));
			break;
	}
}

static void
add_shadowed(DfFlatRecords *records, const DfBuffer *shadowed)
{
	for (size_t i = 0; i < DF_COUNT(shadowed, DfShadowedField); i++)
	{
		DfShadowedField field = DF_ITEMS(shadowed, DfShadowedField)[i];

		add_json(records, shadowed_node(records, field.name), field.json.data,
				 (int) field.json.len);
	}
}

void
df_flat_records_add(DfFlatRecords *records, TupleTableSlot *slot,
					const DfBuffer *shadowed)
{
	MemoryContext old = MemoryContextSwitchTo(records->row_context);
	DfError err;

	slot_getallattrs(slot);
	df_check(df_flatten_record(records->flattener, &err), &err);
	add_fields(records, records->column_openers,
			   slot->tts_tupleDescriptor->natts, slot->tts_values,
			   slot->tts_isnull);
	if (shadowed != NULL)
		add_shadowed(records, shadowed);
	MemoryContextSwitchTo(old);
	MemoryContextReset(records->row_context);
	spool_if_due(records, false);
}
