/*-------------------------------------------------------------------------
 *
 * tables.c
 *	  The tables and columns that some records need, wherever they are to go.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parse_type.h"
#include "utils/syscache.h"

#include "pg/bridge.h"
#include "pg/relationalize/tables.h"
#include "pg/types/types.h"

typedef struct Builder
{
	const DfFlatRecords *records;
	const char *separator;
	List *tables;
	DfBuffer *path;
} Builder;

/* In each family, a type holds those before it, except as noted below. */
static const struct
{
	Oid typid;
	const char *family;
} known_types[] = {
	{BOOLOID, DF_FAMILY_BOOLEAN},	  {INT2OID, DF_FAMILY_NUMBER},
	{INT4OID, DF_FAMILY_NUMBER},	  {INT8OID, DF_FAMILY_NUMBER},
	{NUMERICOID, DF_FAMILY_NUMBER},	  {DATEOID, DF_FAMILY_STRING},
	{TIMESTAMPOID, DF_FAMILY_STRING}, {TIMESTAMPTZOID, DF_FAMILY_STRING},
	{VARCHAROID, DF_FAMILY_STRING},	  {TEXTOID, DF_FAMILY_STRING},
	{JSONBOID, DF_FAMILY_JSON},		  {JSONOID, DF_FAMILY_JSON}};

static int
type_rank(Oid typid)
{
	int rank = lengthof(known_types) - 1;

	while (rank >= 0 && known_types[rank].typid != typid)
		rank--;
	return rank;
}

const char *
df_type_family(Oid typid)
{
	int rank = type_rank(typid);
	Type type;
	char *name;

	if (rank >= 0)
		return known_types[rank].family;
	type = typeidType(typid);
	name = typeTypeName(type);
	ReleaseSysCache(type);
	return name;
}

DfSqlType
df_family_supertype(DfSqlType a, DfSqlType b)
{
	DfSqlType wider = type_rank(a.typid) >= type_rank(b.typid) ? a : b;

	if (a.typid != b.typid || a.typmod != b.typmod)
		wider.typmod = -1;

	/* To hold a time without a zone, timestamptz would have to invent one. */
	if (a.typid != b.typid && wider.typid == TIMESTAMPTZOID)
		wider.typid = TEXTOID;
	return wider;
}

static DfSqlType
inferred_type(DfKinds kinds)
{
	return (DfSqlType){df_inferred_type_id(df_infer_type(kinds, false)), -1,
					   InvalidOid};
}

static DfSqlType
json_cell_type(DfCellKind kind, DfKinds kinds)
{
	switch (kind)
	{
		case DF_CELL_NUMBER:
			return inferred_type(kinds & DF_NUMBER_KINDS);
		case DF_CELL_STRING:
			return inferred_type(kinds & DF_STRING_KINDS);
		case DF_CELL_BOOLEAN:
			return inferred_type(DF_KINDS(BOOLEAN));
		case DF_CELL_JSON:
			return inferred_type(DF_KINDS(OBJECT) |
								 (kinds & DF_KINDS(UNSTORABLE)));
		default:
			return inferred_type(DF_KINDS(OBJECT));
	}
}

static char *
from_utf8(DfString text)
{
	return pg_any_to_server(pnstrdup(text.data, text.len), (int) text.len,
							PG_UTF8);
}

/* Whether a node is in a column of the source that lies beside the record. */
static bool
is_beside_record(const DfFlatRecords *records, const DfShapeNode *node)
{
	while (node->depth > 1)
		node = node->parent;
	return node->depth == 1 && node == records->columns;
}

/* Take the mark out of a path or a name, and tell whether there was one. */
static bool
remove_shadow_mark(DfString *text)
{
	const char *mark = memchr(text->data, DF_SHADOW_MARK, text->len);
	int before;

	if (mark == NULL)
		return false;
	before = (int) (mark - text->data);
	*text = df_string(psprintf("%.*s%.*s", before, text->data,
							   (int) text->len - before - 1, mark + 1));
	return true;
}

static char *
node_path(const Builder *builder, const DfShapeNode *node)
{
	const char *start = "$";
	DfString path;
	DfError err;

	if (node->depth == 0)
		return pstrdup(start);
	builder->path->len = 0;
	df_shape_append_path(builder->path, node);
	df_check(df_buffer_check(builder->path, &err), &err);
	path = df_buffer_string(builder->path);

	if (is_beside_record(builder->records, node))
	{
		start = "$row";
		df_string_advance(&path, builder->records->columns->name.len);
	}
	else if (remove_shadow_mark(&path))
		start = path.data[0] == '[' ? "$record" : "$record.";
	else if (path.data[0] != '[')
		start = "$.";
	if (path.len > DF_MAX_FLAT_PATH_BYTES)
		df_check_flattening(df_fail(&err, DF_TOO_LARGE,
									"path \"%.*s%s\" is longer than %d bytes",
									DF_SHOWN(path), DF_MAX_FLAT_PATH_BYTES),
							&err);
	return psprintf("%s%s", start, from_utf8(path));
}

static const char *
node_name(const Builder *builder, const DfShapeNode *node)
{
	const DfShapeNode *parent = node->parent;
	DfString name = node->name;

	if (parent == NULL)
		return builder->records->record_name;
	if (df_shape_is_element(node))
		return psprintf("%s%sval", node_name(builder, parent),
						builder->separator);
	if (parent->depth == 0 || parent == builder->records->columns)
	{
		(void) remove_shadow_mark(&name);
		return from_utf8(name);
	}
	return psprintf("%s%s%s", node_name(builder, parent), builder->separator,
					from_utf8(name));
}

void
df_check_table_width(const DfOutputTable *table, int ncolumns)
{
	DfError err;

	if (ncolumns > MaxHeapAttributeNumber)
		df_check_flattening(
			df_refuse_wide_table(table->flattener, table->number, &err), &err);
}

static DfOutputColumn *
add_column(const Builder *builder, DfOutputTable *table,
		   const DfShapeNode *node, DfCellKind cell_kind, DfSqlType type)
{
	DfOutputColumn *column = palloc(sizeof(DfOutputColumn));
	DfOutputColumn *previous = table->columns ? llast(table->columns) : NULL;

	df_check_table_width(table, list_length(table->columns) + 1 +
									(table->parent != NULL ? 2 : 0));
	*column = (DfOutputColumn){node, cell_kind, type,
							   .path = node_path(builder, node),
							   .family = df_type_family(type.typid)};
	column->name = node_name(builder, node);
	if (cell_kind == DF_CELL_ARRAY)
		column->family = DF_FAMILY_ARRAY;
	else if (cell_kind == DF_CELL_STRUCT)
		column->family = "struct";
	column->suffix = column->family;
	if (strcmp(column->family, DF_FAMILY_NUMBER) == 0)
		column->suffix = type.typid == NUMERICOID ? "double" : "long";
	if (previous != NULL && previous->node == node)
		previous->is_mixed = column->is_mixed = true;
	table->columns = lappend(table->columns, column);
	return column;
}

static DfOutputTable *
add_table(Builder *builder, int number)
{
	const DfFlatTable *flat = &builder->records->flattener->tables[number];
	DfOutputTable *table = palloc(sizeof(DfOutputTable));

	*table = (DfOutputTable){builder->records->flattener, number, flat->nrows,
							 .nkeys = flat->nkeys};
	builder->tables = lappend(builder->tables, table);
	return table;
}

static void
add_value_columns(Builder *builder, DfOutputTable *table,
				  const DfShapeNode *node)
{
	const DfFlatNode *flat = df_flat_node(builder->records->flattener, node);
	const DfSqlType *declared = df_declared_type(builder->records, node);

	for (DfCellKind kind = 0; kind < DF_CELL_OPAQUE; kind++)
	{
		if (df_flat_node_gave(flat, kind))
			add_column(builder, table, node, kind,
					   json_cell_type(kind, flat->kinds));
	}

	/* An array's elements are declared as scalars, whatever its dimensions. */
	if (declared != NULL &&
		(flat->cell_kinds == 0 || df_flat_node_gave(flat, DF_CELL_OPAQUE)))
		add_column(builder, table, node, DF_CELL_OPAQUE, *declared);
}

/* Even a path that has had only nulls gets a column. */
static void
add_null_column(Builder *builder, DfOutputTable *table, const DfShapeNode *node)
{
	DfOutputColumn *column;

	if (df_flat_node(builder->records->flattener, node)->kept)
	{
		add_column(builder, table, node, DF_CELL_JSON,
				   json_cell_type(DF_CELL_JSON, 0));
		return;
	}
	column = add_column(builder, table, node, DF_CELL_STRING, inferred_type(0));
	column->suffix = column->family = DF_FAMILY_NULL;
}

static void
add_node(Builder *builder, DfOutputTable *table, const DfShapeNode *node)
{
	const DfFlatNode *flat = df_flat_node(builder->records->flattener, node);
	int ncolumns = list_length(table->columns);

	CHECK_FOR_INTERRUPTS();
	add_value_columns(builder, table, node);
	if (df_flat_node_gave(flat, DF_CELL_ARRAY) ||
		df_declares_array(builder->records, node))
	{
		DfOutputTable *child = add_table(builder, flat->child);

		child->parent = table;
		child->key = add_column(builder, table, node, DF_CELL_ARRAY,
								(DfSqlType){INT8OID, -1, InvalidOid});
		add_node(builder, child, node->element);
	}
	for (const DfShapeNode *field = node->fields; field != NULL;
		 field = field->next)
		add_node(builder, table, field);

	if (list_length(table->columns) == ncolumns && node->depth > 0 &&
		(flat->kinds != 0 || df_declares_json(builder->records, node)))
		add_null_column(builder, table, node);
}

List *
df_output_tables(const DfFlatRecords *records, const char *separator)
{
	Builder builder = {records, separator, .path = df_context_buffer()};

	add_node(&builder, add_table(&builder, 0), records->flattener->shape->root);
	return builder.tables;
}
