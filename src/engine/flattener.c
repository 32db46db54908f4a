/*-------------------------------------------------------------------------
 *
 * flattener.c
 *	  Split nested records into the rows of a root table and one for each array.
 *
 * Inference walks a JSON value and leaves a list of what it visited.  That list
 * has every value's node and kind, so making cells of it needs no recursion.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/flattener.h"

#include "base/memory.h"
#include "format/json/escape.h"

/* The kind of a visit that a later field of the same name overrides. */
#define OVERRIDDEN DF_NKINDS

/* Short values are copied in one piece of this size. */
#define COPY_STRIDE 32

/* Objects that are used as maps are the usual cause of too much. */
static DfStatus
blame_widest(const DfFlattener *flattener, int table, DfError *err)
{
	const DfShapeNode *widest = NULL;
	DfBuffer path = {0};

	for (size_t id = 0; id < DF_COUNT(&flattener->nodes, DfFlatNode); id++)
	{
		const DfShapeNode *node = df_shape_node(flattener->shape, (int) id);

		if ((table < 0 || df_flat_node(flattener, node)->table == table) &&
			(widest == NULL || node->nfields > widest->nfields))
			widest = node;
	}
	if (widest == NULL)
		return err->status;
	df_shape_append_path(&path, widest);
	if (df_buffer_check(&path, err) == DF_OK)
		df_error_detail(
			err, "The objects at \"%.*s%s\" have at least %d different keys.",
			DF_SHOWN(path), widest->nfields);
	df_buffer_free(&path);
	return err->status;
}

DfStatus
df_refuse_wide_table(const DfFlattener *flattener, int table, DfError *err)
{
	df_error_set(err, DF_TOO_LARGE, "a table would have more than %d columns",
				 flattener->max_columns);
	return blame_widest(flattener, table, err);
}

static DfStatus
add_table(DfFlattener *flattener, const DfShapeNode *array, DfError *err)
{
	if (flattener->ntables == DF_MAX_FLAT_TABLES)
	{
		df_error_set(err, DF_TOO_LARGE, "arrays would make more than %d tables",
					 DF_MAX_FLAT_TABLES);
		return blame_widest(flattener, -1, err);
	}
	df_flat_node(flattener, array)->child = flattener->ntables;
	flattener->tables[flattener->ntables++].array = array;
	return DF_OK;
}

/* Catch up with the nodes that the shape has gained. */
static DfStatus
add_nodes(DfFlattener *flattener, DfError *err)
{
	for (int id = (int) DF_COUNT(&flattener->nodes, DfFlatNode);
		 id < df_shape_size(flattener->shape); id++)
	{
		const DfShapeNode *node = df_shape_node(flattener->shape, id);
		DfFlatNode flat = {0};

		if (df_shape_is_element(node))
		{
			DF_TRY(add_table(flattener, node->parent, err));
			flat.table = df_flat_node(flattener, node->parent)->child;
		}
		else if (node->parent != NULL)
			flat.table = df_flat_node(flattener, node->parent)->table;
		df_buffer_append(&flattener->nodes, &flat, sizeof(flat));
		DF_TRY(df_buffer_check(&flattener->nodes, err));
	}
	return DF_OK;
}

DfStatus
df_flattener_create(int max_columns, DfFlattener **result, DfError *err)
{
	DfFlattener *flattener = df_alloc_zero(sizeof(DfFlattener));

	if (flattener == NULL)
		return df_no_memory(err);
	if (df_shape_create(&flattener->shape, err) != DF_OK ||
		add_nodes(flattener, err) != DF_OK)
	{
		df_flattener_free(flattener);
		return df_no_memory(err);
	}
	flattener->shape->visits = &flattener->visits;
	flattener->max_columns = max_columns;
	flattener->ntables = 1;
	*result = flattener;
	return DF_OK;
}

void
df_flattener_free(DfFlattener *flattener)
{
	for (int i = 0; i < flattener->ntables; i++)
		df_buffer_free(&flattener->tables[i].cells);
	df_buffer_free(&flattener->nodes);
	df_buffer_free(&flattener->visits);
	df_buffer_free(&flattener->text);
	df_json_tape_free(&flattener->tape);
	df_shape_free(flattener->shape);
	df_free(flattener);
}

DfStatus
df_flattener_field(DfFlattener *flattener, DfShapeNode *parent, DfString name,
				   DfShapeNode **field, DfError *err)
{
	DF_TRY(df_shape_field(flattener->shape, parent, name, field, err));
	return add_nodes(flattener, err);
}

DfStatus
df_flattener_element(DfFlattener *flattener, DfShapeNode *array,
					 DfShapeNode **element, DfError *err)
{
	DF_TRY(df_shape_element(flattener->shape, array, element, err));
	return add_nodes(flattener, err);
}

void
df_flattener_keep(DfFlattener *flattener, DfShapeNode *node)
{
	node->closed = true;
	df_flat_node(flattener, node)->kept = true;
}

static DF_ALWAYS_INLINE DfStatus
append_cell(DfFlattener *flattener, DfFlatTable *table, uint32_t tag,
			DfString contents, bool padded, DfError *err)
{
	DfBuffer *cells = &table->cells;
	char *start;
	char *data;

	if (!df_buffer_reserve(cells, DF_MAX_CELL_HEADER_BYTES + contents.len))
		return df_no_memory(err);
	start = cells->data + cells->len;
	data = df_write_cell_header(start, tag, contents.len);
	if (padded && contents.len <= COPY_STRIDE)
		memcpy(data, contents.data, COPY_STRIDE);
	else
		memcpy(data, contents.data, contents.len);
	cells->len += (size_t) (data - start) + contents.len;
	flattener->cell_bytes += (size_t) (data - start) + contents.len;
	return DF_OK;
}

static DF_ALWAYS_INLINE DfStatus
add_value(DfFlattener *flattener, const DfShapeNode *node, DfCellKind kind,
		  DfString contents, bool padded, DfError *err)
{
	DfFlatNode *flat = df_flat_node(flattener, node);
	DfFlatTable *table = &flattener->tables[flat->table];

	if (DF_UNLIKELY(!df_flat_node_gave(flat, kind)))
	{
		flat->cell_kinds |= 1 << kind;
		if (++table->ncolumns > flattener->max_columns)
			return df_refuse_wide_table(flattener, flat->table, err);
	}
	return append_cell(flattener, table, DF_CELL_TAG(node->id, kind), contents,
					   padded, err);
}

static DF_ALWAYS_INLINE DfStatus
add_row(DfFlattener *flattener, DfFlatTable *table, DfString start,
		DfError *err)
{
	table->nrows++;
	table->last_row = table->cells.len;
	return append_cell(flattener, table, DF_CELL_ROW, start, false, err);
}

DfStatus
df_flatten_record(DfFlattener *flattener, DfError *err)
{
	return add_row(flattener, &flattener->tables[0], df_string(""), err);
}

DfStatus
df_flatten_array(DfFlattener *flattener, DfShapeNode *array, DfError *err)
{
	DfShapeNode *element;
	DfFlatTable *child;
	int64_t key;

	if (DF_UNLIKELY(array->element == NULL))
		DF_TRY(df_flattener_element(flattener, array, &element, err));
	child = &flattener->tables[df_flat_node(flattener, array)->child];
	child->next_index = 0;
	key = child->nkeys++;
	return add_value(flattener, array, DF_CELL_ARRAY,
					 (DfString){(char *) &key, sizeof(key)}, false, err);
}

DfStatus
df_flatten_element(DfFlattener *flattener, const DfShapeNode *element,
				   DfError *err)
{
	DfFlatTable *table =
		&flattener->tables[df_flat_node(flattener, element)->table];
	DfRowStart start = {table->nkeys - 1, table->next_index++};

	return add_row(flattener, table, (DfString){(char *) &start, sizeof(start)},
				   err);
}

DfStatus
df_flatten_opaque(DfFlattener *flattener, const DfShapeNode *node,
				  DfString bytes, DfError *err)
{
	return add_value(flattener, node, DF_CELL_OPAQUE, bytes, false, err);
}

static inline DfShapeNode *
visited_node(const DfFlattener *flattener, DfShapeVisit visit)
{
	return df_shape_node(flattener->shape, visit.node_id);
}

/* Of repeated fields the last counts, as in jsonb. */
static void
override_repeated_fields(DfFlattener *flattener)
{
	DfShapeVisit *visits = DF_ITEMS(&flattener->visits, DfShapeVisit);
	size_t count = DF_COUNT(&flattener->visits, DfShapeVisit);
	uint64_t first = flattener->nvisits + 1;

	for (size_t i = 0; i < count; i++)
	{
		const DfShapeNode *node = visited_node(flattener, visits[i]);
		DfFlatNode *flat = df_flat_node(flattener, node);

		if (DF_UNLIKELY(flat->last_visit > first) &&
			!df_shape_is_element(node) &&
			flat->last_visit >
				df_flat_node(flattener, node->parent)->last_visit)
		{
			DfShapeVisit *earlier = &visits[flat->last_visit - first];

			do
				earlier->kind = OVERRIDDEN;
			while (visited_node(flattener, *++earlier)->depth > node->depth);
		}
		flat->last_visit = first + i;
	}
	flattener->nvisits += count;
}

/* A string never grows, so it is unescaped in our own copy of the text. */
static inline DfString
string_contents(const DfJsonTape *tape, DfString string)
{
	string = df_json_unquote(string);
	if (tape->has_escapes && memchr(string.data, '\\', string.len) != NULL)
		string.len = df_json_unescape(string, (char *) string.data);
	return string;
}

static DF_ALWAYS_INLINE DfStatus
add_visit(DfFlattener *flattener, DfShapeVisit visit, DfError *err)
{
	const DfJsonTape *tape = &flattener->tape;
	DfShapeNode *node = visited_node(flattener, visit);
	DfFlatNode *flat = df_flat_node(flattener, node);
	DfKinds kind = (DfKinds) 1 << visit.kind;
	DfString text = df_json_text(tape, visit.token);
	DfCellKind cell = DF_CELL_JSON;

	flat->kinds |= kind;
	if (kind == DF_KINDS(NULL))
		return DF_OK;
	if (DF_UNLIKELY(flat->kept))
		cell = DF_CELL_JSON;
	else if (kind & DF_STRING_KINDS)
	{
		cell = DF_CELL_STRING;
		text = string_contents(tape, text);
	}
	else if (kind & DF_NUMBER_KINDS)
		cell = DF_CELL_NUMBER;
	else if (kind == DF_KINDS(BOOLEAN))
		cell = DF_CELL_BOOLEAN;
	else if (kind == DF_KINDS(ARRAY) && !node->closed)
		return df_flatten_array(flattener, node, err);
	else if (kind == DF_KINDS(OBJECT) && !node->closed)
	{
		if (tape->closes[visit.token] > visit.token + 1 || node->depth == 0)
			return DF_OK;
		cell = DF_CELL_STRUCT;
	}
	return add_value(flattener, node, cell, text, true, err);
}

DfStatus
df_flatten_json(DfFlattener *flattener, DfShapeNode *node, DfString text,
				DfError *err)
{
	flattener->visits.len = flattener->text.len = flattener->next_visit = 0;
	df_buffer_append_string(&flattener->text, text);
	DF_TRY(df_buffer_check(&flattener->text, err));
	DF_TRY(df_shape_add_json_text(flattener->shape, node,
								  df_buffer_string(&flattener->text),
								  &flattener->tape, err));
	DF_TRY(df_buffer_check(&flattener->visits, err));
	DF_TRY(add_nodes(flattener, err));
	override_repeated_fields(flattener);
	return DF_OK;
}

DfStatus
df_flatten_more(DfFlattener *flattener, size_t enough, bool *done, DfError *err)
{
	const DfShapeVisit *visits = DF_ITEMS(&flattener->visits, DfShapeVisit);
	size_t count = DF_COUNT(&flattener->visits, DfShapeVisit);
	size_t i = flattener->next_visit;

	for (; i < count && flattener->cell_bytes < enough; i++)
	{
		const DfShapeNode *node = visited_node(flattener, visits[i]);

		if (visits[i].kind == OVERRIDDEN)
			continue;

		/* The row of the outermost value is the caller's to start. */
		if (i > 0 && df_shape_is_element(node))
			DF_TRY(df_flatten_element(flattener, node, err));
		DF_TRY(add_visit(flattener, visits[i], err));
	}
	flattener->next_visit = i;
	*done = i == count;
	return DF_OK;
}
