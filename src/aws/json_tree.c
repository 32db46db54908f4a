/*-------------------------------------------------------------------------
 *
 * json_tree.c
 *	  A service's JSON, as a tree.
 *
 * yajl's own tree cannot use our allocator.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/json_tree.h"

#include "base/text.h"
#include "format/json/parser_memory.h"

#define MAX_DEPTH 32

typedef struct Builder
{
	DfParserMemory memory;
	DfArena *arena;
	const char *name; /* of the next value */
	int depth;
	DfTree **ends[MAX_DEPTH]; /* where the next value of each level goes */
} Builder;

static void *
require(Builder *builder, void *allocated)
{
	if (allocated == NULL)
		longjmp(builder->memory.failure, 1);
	return allocated;
}

static const char *
copy_text(Builder *builder, const void *text, size_t len)
{
	return require(builder,
				   df_arena_copy(builder->arena, (DfString){text, len}));
}

static DfTree *
add_node(Builder *builder, DfTreeKind kind, const char *text)
{
	DfTree *node =
		require(builder, df_arena_alloc(builder->arena, sizeof(DfTree)));

	*node = (DfTree){.kind = kind, .name = builder->name, .text = text};
	builder->name = NULL;
	*builder->ends[builder->depth] = node;
	builder->ends[builder->depth] = &node->next;
	return node;
}

static int
on_null(void *builder)
{
	return add_node(builder, DF_TREE_LITERAL, "null") != NULL;
}

static int
on_boolean(void *builder, int value)
{
	return add_node(builder, DF_TREE_LITERAL, value ? "true" : "false") != NULL;
}

static int
on_number(void *builder, const char *text, size_t len)
{
	add_node(builder, DF_TREE_LITERAL, copy_text(builder, text, len));
	return true;
}

/* A NUL would cut the text short. */
static int
on_string(void *builder, const unsigned char *text, size_t len)
{
	add_node(builder, DF_TREE_STRING, copy_text(builder, text, len));
	return memchr(text, '\0', len) == NULL;
}

static int
on_name(void *builder, const unsigned char *text, size_t len)
{
	((Builder *) builder)->name = copy_text(builder, text, len);
	return true;
}

static bool
descend(Builder *builder, DfTreeKind kind)
{
	DfTree *node = add_node(builder, kind, NULL);

	if (++builder->depth == MAX_DEPTH)
		return false;
	builder->ends[builder->depth] = &node->first;
	return true;
}

static int
on_object(void *builder)
{
	return descend(builder, DF_TREE_OBJECT);
}

static int
on_array(void *builder)
{
	return descend(builder, DF_TREE_ARRAY);
}

static int
on_end(void *builder)
{
	((Builder *) builder)->depth--;
	return true;
}

static DfStatus
build(Builder *builder, DfString json)
{
	static const yajl_callbacks callbacks = {.yajl_null = on_null,
											 .yajl_boolean = on_boolean,
											 .yajl_number = on_number,
											 .yajl_string = on_string,
											 .yajl_start_map = on_object,
											 .yajl_map_key = on_name,
											 .yajl_end_map = on_end,
											 .yajl_start_array = on_array,
											 .yajl_end_array = on_end};
	yajl_handle parser;

	if (setjmp(builder->memory.failure) != 0)
		return DF_NO_MEMORY;
	parser = df_parser_create(&builder->memory, &callbacks, builder);
	return yajl_parse(parser, (const unsigned char *) json.data, json.len) ==
					   yajl_status_ok &&
				   yajl_complete_parse(parser) == yajl_status_ok ?
			   DF_OK :
			   DF_BAD_DATA;
}

DfStatus
df_tree_parse(DfString json, DfArena *arena, DfTree **tree)
{
	Builder builder = {.arena = arena, .ends = {tree}};
	DfStatus status = build(&builder, json);

	df_arena_free(&builder.memory.arena);
	if (status != DF_OK)
		*tree = NULL;
	return status;
}

static const DfTree *
find_member(const DfTree *object, DfString name)
{
	if (object == NULL || object->kind != DF_TREE_OBJECT)
		return NULL;
	for (const DfTree *member = object->first; member; member = member->next)
	{
		if (df_string_equal(df_string(member->name), name))
			return member;
	}
	return NULL;
}

const DfTree *
df_tree_find(const DfTree *tree, const char *path)
{
	while (*path != '\0')
	{
		size_t len = strcspn(path, ".");

		tree = find_member(tree, (DfString){path, len});
		path += len + (path[len] == '.');
	}
	return tree;
}

const char *
df_tree_text(const DfTree *tree, const char *path)
{
	tree = df_tree_find(tree, path);
	return tree != NULL && tree->kind == DF_TREE_STRING ? tree->text : "";
}

const DfTree *
df_tree_first(const DfTree *tree, const char *path)
{
	tree = df_tree_find(tree, path);
	return tree != NULL ? tree->first : NULL;
}

const char *
df_tree_member(const DfTree *object, const char *name)
{
	const DfTree *member = find_member(object, df_string(name));

	return member != NULL ? member->text : NULL;
}

void
df_write_comma(DfBuffer *json)
{
	if (json->len > 0 && strchr("[{", json->data[json->len - 1]) == NULL)
		df_buffer_append_char(json, ',');
}

static void
write_child(const DfTree *child, DfBuffer *json)
{
	if (child->name != NULL)
	{
		df_append_json_string(json, df_string(child->name));
		df_buffer_append_char(json, ':');
	}
	df_tree_write(child, json);
}

void
df_tree_write(const DfTree *tree, DfBuffer *json)
{
	if (tree->kind == DF_TREE_LITERAL)
		df_buffer_append_string(json, df_string(tree->text));
	else if (tree->kind == DF_TREE_STRING)
		df_append_json_string(json, df_string(tree->text));
	else
	{
		df_buffer_append_char(json, tree->kind == DF_TREE_ARRAY ? '[' : '{');
		for (const DfTree *child = tree->first; child; child = child->next)
		{
			df_write_comma(json);
			write_child(child, json);
		}
		df_buffer_append_char(json, tree->kind == DF_TREE_ARRAY ? ']' : '}');
	}
}

void
df_tree_write_members(const DfTree *object, bool (*chosen)(const char *name),
					  DfBuffer *json)
{
	for (const DfTree *child = df_tree_first(object, ""); child;
		 child = child->next)
	{
		if (child->name == NULL || !chosen(child->name))
			continue;
		write_child(child, json);
		df_buffer_append_char(json, ',');
	}
}

void
df_write_member(DfBuffer *json, const char *name, const char *text)
{
	write_child(&(DfTree){DF_TREE_STRING, name, .text = text}, json);
}
