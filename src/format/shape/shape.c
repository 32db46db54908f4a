/*-------------------------------------------------------------------------
 *
 * shape.c
 *	  The tree of field paths.
 *
 *-------------------------------------------------------------------------
 */
#include "format/shape/shape.h"

#include "base/hash.h"
#include "base/limits.h"
#include "base/memory.h"
#include "format/path.h"

#define FIRST_BUCKETS 64

static DfShapeNode **
bucket_of(const DfShape *shape, const DfShapeNode *parent, DfString name)
{
	size_t mask = DF_COUNT(&shape->buckets, DfShapeNode *) - 1;

	return DF_ITEMS(&shape->buckets, DfShapeNode *) +
		   (df_hash_bytes(name, (uint64_t) parent->id) & mask);
}

static void
enter_field(DfShape *shape, DfShapeNode *field)
{
	DfShapeNode **bucket = bucket_of(shape, field->parent, field->name);

	field->same_bucket = *bucket;
	*bucket = field;
}

static bool
grow_buckets(DfShape *shape)
{
	DfBuffer *buckets = &shape->buckets;
	size_t extra = DF_MAX(buckets->len, FIRST_BUCKETS * sizeof(DfShapeNode *));

	if (!df_buffer_reserve(buckets, extra))
		return false;
	buckets->len += extra;
	memset(buckets->data, 0, buckets->len);
	for (int id = 1; id < df_shape_size(shape); id++)
	{
		if (!df_shape_is_element(df_shape_node(shape, id)))
			enter_field(shape, df_shape_node(shape, id));
	}
	return true;
}

/* Objects used as maps are the usual cause of too many paths. */
static const DfShapeNode *
widest_node(const DfShape *shape)
{
	const DfShapeNode *widest = shape->root;

	for (int id = 1; id < df_shape_size(shape); id++)
	{
		if (df_shape_node(shape, id)->nfields > widest->nfields)
			widest = df_shape_node(shape, id);
	}
	return widest;
}

static void
refuse_child(const DfShape *shape, const DfShapeNode *parent, DfError *err)
{
	bool too_deep = parent->depth == DF_MAX_SHAPE_DEPTH;
	const DfShapeNode *blamed = too_deep ? parent : widest_node(shape);
	DfBuffer path = {0};

	df_shape_append_path(&path, blamed);
	if (path.failed)
		(void) df_no_memory(err);
	else if (too_deep)
		df_error_set(err, DF_TOO_LARGE,
					 "values are nested more than %d deep at \"%.*s%s\"",
					 DF_MAX_SHAPE_DEPTH, DF_SHOWN(path));
	else
	{
		if (shape->name_bytes > DF_MAX_SHAPE_NAME_BYTES)
			df_error_set(err, DF_TOO_LARGE,
						 "records have more than %zu MB of different keys",
						 DF_MAX_SHAPE_NAME_BYTES / DF_MB);
		else
			df_error_set(err, DF_TOO_LARGE,
						 "records have more than %d different paths",
						 DF_MAX_SHAPE_PATHS);
		df_error_detail(
			err, "The objects at \"%.*s%s\" have at least %d different keys.",
			DF_SHOWN(path), blamed->nfields);
	}
	if (!path.failed && shape->limit_hint != NULL)
		df_error_hint(err, "%s", shape->limit_hint);
	df_buffer_free(&path);
}

static DfShapeNode *
add_node(DfShape *shape, DfShapeNode *parent, DfString name)
{
	DfShapeNode *node = df_arena_alloc_zero(&shape->arena, sizeof(DfShapeNode));
	const char *copy = df_arena_copy(&shape->arena, name);

	if (node == NULL || copy == NULL ||
		!df_buffer_reserve(&shape->nodes, sizeof(DfShapeNode *)) ||
		(shape->nodes.len == shape->buckets.len && !grow_buckets(shape)))
		return NULL;

	node->name = (DfString){copy, name.len};
	node->id = df_shape_size(shape);
	node->parent = parent;
	if (parent != NULL)
	{
		node->depth = parent->depth + 1;
		node->closed = node->depth == shape->closed_depth;
	}
	df_buffer_append(&shape->nodes, &node, sizeof(DfShapeNode *));
	return node;
}

static DfStatus
add_child(DfShape *shape, DfShapeNode *parent, DfString name,
		  DfShapeNode **child, DfError *err)
{
	shape->name_bytes += name.len;
	if (parent->depth == DF_MAX_SHAPE_DEPTH ||
		shape->name_bytes > DF_MAX_SHAPE_NAME_BYTES ||
		df_shape_size(shape) > DF_MAX_SHAPE_PATHS)
	{
		refuse_child(shape, parent, err);
		return DF_TOO_LARGE;
	}
	*child = add_node(shape, parent, name);
	return *child != NULL ? DF_OK : df_no_memory(err);
}

DfStatus
df_shape_create(DfShape **result, DfError *err)
{
	DfShape *shape = df_alloc_zero(sizeof(DfShape));

	if (shape == NULL)
		return df_no_memory(err);
	shape->root = add_node(shape, NULL, df_string(""));
	if (shape->root == NULL)
	{
		df_shape_free(shape);
		return df_no_memory(err);
	}
	*result = shape;
	return DF_OK;
}

DfStatus
df_shape_create_like(const DfShape *model, DfShape **shape, DfError *err)
{
	DF_TRY(df_shape_create(shape, err));
	(*shape)->closed_depth = model->closed_depth;
	(*shape)->date_pattern = model->date_pattern;
	(*shape)->timestamp_pattern = model->timestamp_pattern;
	(*shape)->limit_hint = model->limit_hint;
	return DF_OK;
}

void
df_shape_free(DfShape *shape)
{
	if (shape == NULL)
		return;
	df_buffer_free(&shape->nodes);
	df_buffer_free(&shape->buckets);
	df_buffer_free(&shape->unescaped);
	df_arena_free(&shape->arena);
	df_free(shape);
}

static DfShapeNode *
find_field(const DfShape *shape, const DfShapeNode *parent, DfString name)
{
	DfShapeNode *field = *bucket_of(shape, parent, name);

	while (field != NULL &&
		   (field->parent != parent || !df_string_equal(field->name, name)))
		field = field->same_bucket;
	return field;
}

DfStatus
df_shape_field(DfShape *shape, DfShapeNode *parent, DfString name,
			   DfShapeNode **field, DfError *err)
{
	*field = find_field(shape, parent, name);
	if (*field != NULL)
		return DF_OK;

	DF_TRY(add_child(shape, parent, name, field, err));
	enter_field(shape, *field);
	if (parent->nfields++ == 0)
		parent->fields = *field;
	else
		parent->last_field->next = *field;
	parent->last_field = *field;
	return DF_OK;
}

DfStatus
df_shape_element(DfShape *shape, DfShapeNode *parent, DfShapeNode **element,
				 DfError *err)
{
	if (parent->element == NULL)
		DF_TRY(add_child(shape, parent, df_string(""), &parent->element, err));
	*element = parent->element;
	return DF_OK;
}

/* A column with a pattern reads no other spelling. */
static DfKind
kind_by_patterns(const DfShape *shape, DfString text, DfKind kind)
{
	DfParsedTime time;

	if (shape->date_pattern != NULL)
	{
		if (df_time_pattern_parse(shape->date_pattern, text, &time))
			return DF_KIND_DATE;
		if (kind == DF_KIND_DATE)
			kind = DF_KIND_TEXT;
	}
	if (shape->timestamp_pattern != NULL)
	{
		if (df_time_pattern_parse(shape->timestamp_pattern, text, &time))
			return time.has_offset ? DF_KIND_TIMESTAMPTZ : DF_KIND_TIMESTAMP;
		if (kind == DF_KIND_TIMESTAMP || kind == DF_KIND_TIMESTAMPTZ)
			kind = DF_KIND_TEXT;
	}
	return kind;
}

void
df_shape_add_text(const DfShape *shape, DfShapeNode *node, DfString text,
				  DfKind kind)
{
	kind = kind_by_patterns(shape, text, kind);
	node->counts[kind]++;
	if (kind == DF_KIND_INTEGER)
		node->longest_integer = DF_MAX(node->longest_integer, text.len);
}

void
df_shape_add_counts(DfShapeNode *node, const DfShapeNode *other)
{
	for (int kind = 0; kind < DF_NKINDS; kind++)
		node->counts[kind] += other->counts[kind];
	node->longest_integer =
		DF_MAX(node->longest_integer, other->longest_integer);
	node->digits = df_most_digits(node->digits, other->digits);
	node->nmaybe_grouped += other->nmaybe_grouped;
	node->position = DF_MAX(node->position, other->position);
	node->spelt_kinds |= other->spelt_kinds;
	node->has_namesake |= other->has_namesake;
}

static DfStatus
merge_node(DfShape *shape, DfShapeNode *node, const DfShapeNode *other,
		   DfError *err)
{
	DfShapeNode *child;

	df_shape_add_counts(node, other);
	node->closed |= other->closed;
	if (node->closed)
		return DF_OK;

	for (const DfShapeNode *field = other->fields; field != NULL;
		 field = field->next)
	{
		DF_TRY(df_shape_field(shape, node, field->name, &child, err));
		DF_TRY(merge_node(shape, child, field, err));
	}
	if (other->element == NULL)
		return DF_OK;
	DF_TRY(df_shape_element(shape, node, &child, err));
	return merge_node(shape, child, other->element, err);
}

DfStatus
df_shape_merge(DfShape *shape, const DfShape *other, DfError *err)
{
	shape->untyped |= other->untyped;
	return merge_node(shape, shape->root, other->root, err);
}

int64_t
df_shape_count(const DfShapeNode *node)
{
	int64_t count = 0;

	for (int kind = 0; kind < DF_NKINDS; kind++)
		count += node->counts[kind];
	return count;
}

DfKinds
df_shape_kinds(const DfShapeNode *node)
{
	DfKinds kinds = 0;

	for (int kind = 0; kind < DF_NKINDS; kind++)
		kinds |= (DfKinds) (node->counts[kind] > 0) << kind;
	return kinds;
}

void
df_shape_append_path(DfBuffer *buffer, const DfShapeNode *node)
{
	if (node->depth == 0)
	{
		df_buffer_append_char(buffer, '$');
		return;
	}
	if (node->depth > 1)
		df_shape_append_path(buffer, node->parent);

	if (df_shape_is_element(node))
		df_buffer_append_string(buffer, df_string("[*]"));
	else
		df_append_path_name(buffer, node->name, node->depth == 1);
}
