/*-------------------------------------------------------------------------
 *
 * findings.c
 *	  Gather the fields of a location, and choose their types.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"

#include "base/names.h"
#include "engine/source.h"
#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/infer/calls.h"
#include "pg/infer/findings.h"
#include "pg/infer/records.h"
#include "pg/types/types.h"

#define TOO_WIDE_HINT \
	"Declare the columns that you need, or one of type jsonb with the option \"path\" set to \"$\". If the keys are ids, set the option \"json_path\" to \"$.*\" to read their values as records."

List *
df_without_manifests(const DfFindings *findings, List *objects)
{
	List *data = NIL;
	ListCell *cell;

	foreach (cell, objects)
	{
		DfObject *object = lfirst(cell);

		if (!df_may_be_manifest(&findings->table->spec, object->key) ||
			!df_starts_as_manifest(df_await_get(df_start_get(
				findings->store, object, 0, Min(object->size, DF_KB)))))
			data = lappend(data, object);
	}
	return data;
}

DfFindings *
df_findings_begin(const DfTable *table)
{
	DfFindings *findings = palloc0(sizeof(DfFindings));

	findings->table = df_record_table(table);
	findings->store = df_connect(findings->table, GetUserId());
	findings->spread = df_spread_objects(findings->table, findings->store);
	findings->spread.seen =
		df_without_manifests(findings, findings->spread.seen);
	findings->spread.chosen =
		df_without_manifests(findings, findings->spread.chosen);
	findings->writable = table->writable;
	findings->positional = table->spec.header != DF_HEADER_BY_NAME;
	return findings;
}

DfFoundField *
df_find_field(List *fields, DfString name, bool loosely)
{
	uint64 hash = df_name_hash(name);
	DfFoundField *found = NULL;
	ListCell *cell;

	foreach (cell, fields)
	{
		DfFoundField *field = lfirst(cell);

		if (field->name_hash != hash)
			continue;
		if (df_string_equal(field->name, name))
			return field;
		if (loosely && found == NULL && df_names_match(field->name, name))
			found = field;
	}
	return found;
}

DfFoundField *
df_add_field(DfFindings *findings, DfString name, DfFieldPlace place)
{
	DfFoundField *field = palloc0(sizeof(DfFoundField));

	if (list_length(findings->fields) == MaxHeapAttributeNumber)
		ereport(
			ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
			errmsg("records in \"%s\" have more than %d different fields",
				   df_displayable(df_string(findings->table->location)),
				   MaxHeapAttributeNumber),
			errdetail(
				"A table can have no more columns. The first field too many is \"%s\".",
				df_displayable(
					(DfString){name.data, Min(name.len, DF_MAX_SHOWN_BYTES)})),
			errhint(TOO_WIDE_HINT));
	field->name = (DfString){pnstrdup(name.data, name.len), name.len};
	field->name_hash = df_name_hash(name);
	field->place = place;
	field->type.typmod = -1;
	findings->fields = lappend(findings->fields, field);
	return field;
}

void
df_add_option(DfFindings *findings, const char *name, const char *value)
{
	findings->options =
		lappend(findings->options,
				makeDefElem(pstrdup(name),
							(Node *) makeString(df_from_utf8(value)), -1));
}

DfShape *
df_fields_shape(const DfTable *table)
{
	return df_context_shape(table, 1, TOO_WIDE_HINT);
}

DfInferredType
df_field_type(DfKinds kinds, bool untyped, char separator)
{
	kinds = df_ungrouped_kinds(kinds);
	if (untyped && separator == ',')
	{
		if (kinds & DF_KINDS(NUMBER))
			return DF_INFERRED_TEXT;
		if (kinds & DF_KINDS(COMMA_DOUBTFUL))
			kinds |= DF_KINDS(COMMA_NUMBER);
	}
	else if (separator == '.' && (kinds & DF_KINDS(COMMA_NUMBER)))
		return DF_INFERRED_TEXT;
	return df_infer_type(kinds, untyped);
}

DfColumnType
df_column_type(DfInferredType type)
{
	return (DfColumnType){
		type == DF_INFERRED_UNKNOWN ? InvalidOid : df_inferred_type_id(type),
		-1};
}

/* Names that differ in case are one field, unless they have been together. */
static void
add_node(DfFindings *findings, const DfShapeNode *node)
{
	DfFoundField *field = NULL;

	if (!node->has_namesake)
		field = df_find_field(findings->fields, node->name, true);
	if (field == NULL)
		df_add_field(findings, node->name, DF_IN_RECORD)->seen = *node;
	else
		df_shape_add_counts(&field->seen, node);
}

static void
choose_types(DfFindings *findings)
{
	char separator = df_table_spelling(findings->table)->decimal_separator;
	bool has_commas = false;
	bool has_points = separator != 0;
	ListCell *cell;

	foreach (cell, findings->fields)
	{
		DfFoundField *field = lfirst(cell);
		DfKinds kinds = df_shape_kinds(&field->seen);
		DfInferredType type =
			df_field_type(kinds, findings->untyped, separator);

		field->type = df_column_type(type);
		field->decimal_comma =
			type == DF_INFERRED_COMMA_NUMERIC && separator == 0;
		if (type == DF_INFERRED_NUMERIC && (kinds & DF_KINDS(GROUPED_NUMBER)))
			field->thousands_separator = ",";
		if (type == DF_INFERRED_COMMA_NUMERIC &&
			(kinds & DF_KINDS(GROUPED_COMMA_NUMBER)))
			field->thousands_separator = ".";
		has_commas |= field->decimal_comma;
		has_points |=
			(kinds & DF_KINDS(GROUPED_NUMBER)) ||
			field->seen.counts[DF_KIND_NUMBER] > field->seen.nmaybe_grouped;
		findings->has_gaps |= df_shape_count(&field->seen) < findings->nrecords;
	}

	/* Beside decimal commas, or if nothing shows a point, 1.234 may be 1234. */
	foreach (cell, findings->fields)
	{
		DfFoundField *field = lfirst(cell);

		field->may_be_thousands =
			field->type.id == NUMERICOID && !field->decimal_comma &&
			field->thousands_separator == NULL &&
			(has_commas || (!has_points && field->seen.nmaybe_grouped > 0));
		if (field->may_be_thousands)
			field->type.id = TEXTOID;
	}
}

void
df_add_shape_fields(DfFindings *findings, const DfShape *shape)
{
	const DfShapeNode *root = shape->root;

	findings->untyped = shape->untyped;
	findings->positional &= shape->untyped;
	findings->nrecords = df_shape_count(root);
	if (df_shape_kinds(root) & ~(DF_KINDS(OBJECT) | DF_KINDS(NULL)))
		df_add_field(findings, df_string("value"), DF_WHOLE_RECORD)->seen =
			*root;
	else
	{
		for (const DfShapeNode *node = root->fields; node != NULL;
			 node = node->next)
			add_node(findings, node);
	}
	choose_types(findings);
}

bool
df_is_number_type(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID ||
		   type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID;
}

/* How far up a list of ever wider types this one is; 0 if it is not in it. */
static int
rank_in(const Oid *ladder, Oid type)
{
	for (int i = 0; OidIsValid(ladder[i]); i++)
	{
		if (ladder[i] == type)
			return i + 1;
	}
	return 0;
}

static bool
holds_digits_of(int32 typmod, int32 other)
{
	DfType wide = df_core_type(NUMERICOID, typmod);
	DfType narrow = df_core_type(NUMERICOID, other);

	return other >= 0 && wide.scale >= narrow.scale &&
		   wide.precision - wide.scale >= narrow.precision - narrow.scale;
}

static int32
wider_typmod(int32 a, int32 b)
{
	if (a < 0 || b < 0)
		return -1;
	return holds_digits_of(a, b) ? a : holds_digits_of(b, a) ? b : -1;
}

DfColumnType
df_wider_type(DfColumnType a, DfColumnType b, Oid mixed)
{
	static const Oid ladders[][5] = {{INT2OID, INT4OID, INT8OID, NUMERICOID},
									 {INT2OID, FLOAT4OID, FLOAT8OID},
									 {INT4OID, FLOAT8OID},
									 {DATEOID, TIMESTAMPOID, TIMESTAMPTZOID},
									 {JSONBOID, JSONOID}};
	DfColumnType a_element = {get_element_type(a.id), a.typmod};
	DfColumnType b_element = {get_element_type(b.id), b.typmod};

	if (!OidIsValid(a.id) || !OidIsValid(b.id))
		return OidIsValid(a.id) ? a : b;
	if (OidIsValid(a_element.id) && OidIsValid(b_element.id))
	{
		a = df_wider_type(a_element, b_element, mixed);
		return (DfColumnType){get_array_type(a.id), a.typmod};
	}
	if (a.id == b.id)
		return (DfColumnType){a.id, a.id == NUMERICOID ?
										wider_typmod(a.typmod, b.typmod) :
										a.typmod};

	for (size_t i = 0; i < lengthof(ladders); i++)
	{
		int a_rank = rank_in(ladders[i], a.id);
		int b_rank = rank_in(ladders[i], b.id);

		if (a_rank > 0 && b_rank > 0)
			return (DfColumnType){a_rank > b_rank ? a.id : b.id, -1};
	}
	if (df_is_number_type(a.id) && df_is_number_type(b.id))
		mixed = NUMERICOID;
	else if (a.id == JSONOID || b.id == JSONOID)
		mixed = JSONOID;
	else if (a.id == JSONBOID || b.id == JSONBOID || OidIsValid(a_element.id) ||
			 OidIsValid(b_element.id))
		mixed = JSONBOID;
	return (DfColumnType){mixed, -1};
}
