/*-------------------------------------------------------------------------
 *
 * assembly.c
 *	  Put a list, map, struct or variant back together from its leaves, as JSON.
 *
 * The cursors of all leaves move in step.  The first leaf of each node tells
 * whether that node is null, is empty, or has another element.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/assembly.h"

#include "base/text.h"
#include "format/parquet/scalar.h"
#include "format/parquet/variant.h"

typedef struct Assembly
{
	DfSlotCursor *cursors;
	int first_leaf; /* of the first cursor */
	DfBuffer *json;
	DfJsonTape *tape;
	DfString metadata; /* of the variant at hand */
	DfError *err;
} Assembly;

static DfStatus append_node(Assembly *assembly, const DfSchemaNode *node);

static DfStatus
leaves_disagree(DfError *err)
{
	return df_corrupt(err,
					  "The leaves of a nested field disagree on its shape.");
}

static inline DfSlotCursor *
cursor_of(const Assembly *assembly, const DfSchemaNode *node)
{
	return &assembly->cursors[node->first_leaf - assembly->first_leaf];
}

/* The node may be NULL. */
static inline bool
is_defined(const Assembly *assembly, const DfSchemaNode *node)
{
	const DfSlotCursor *cursor;

	if (node == NULL || node->nleaves == 0)
		return false;
	cursor = cursor_of(assembly, node);
	return cursor->next < cursor->end &&
		   cursor->next->definition >= node->definition;
}

/* Move past a leaf, or a node that is null or empty: one slot in each leaf. */
static DfStatus
pass(Assembly *assembly, const DfSchemaNode *node)
{
	for (int i = 0; node != NULL && i < node->nleaves; i++)
	{
		DfSlotCursor *cursor = cursor_of(assembly, node) + i;

		if (cursor->next == cursor->end)
			return leaves_disagree(assembly->err);
		cursor->next++;
	}
	return DF_OK;
}

/* The value of a leaf that may be NULL; without data if it is not defined. */
static DfStatus
take_value(Assembly *assembly, const DfSchemaNode *leaf, DfString *value)
{
	*value = (DfString){0};
	if (is_defined(assembly, leaf))
		*value = df_slot_value(cursor_of(assembly, leaf)->next);
	return pass(assembly, leaf);
}

/* Text that only claims to be JSON goes in as a string. */
static DfStatus
append_leaf(Assembly *assembly, const DfSchemaNode *leaf)
{
	DfString value = df_slot_value(cursor_of(assembly, leaf)->next++);
	DfJsonTape *tape = assembly->tape;

	if (leaf->type.kind == DF_LEAF_JSON)
	{
		DF_TRY(
			df_json_scan(tape, value, true, (DfJsonNesting){0}, assembly->err));
		if (tape->fault == DF_JSON_NO_FAULT && tape->ntokens > 0 &&
			df_json_skip(tape, 0) == tape->ntokens)
		{
			df_buffer_append_string(assembly->json, value);
			return DF_OK;
		}
	}
	df_append_leaf_json(assembly->json, &leaf->type, value);
	return DF_OK;
}

/* Whether a field of a shredded object is not in this row's object at all. */
static bool
is_missing(const Assembly *assembly, const DfSchemaNode *field)
{
	for (int i = 0; i < field->nchildren; i++)
	{
		if (is_defined(assembly, &field->children[i]))
			return false;
	}
	return true;
}

static DfStatus
append_struct(Assembly *assembly, const DfSchemaNode *node)
{
	bool first = true;

	df_buffer_append_char(assembly->json, '{');
	for (int i = 0; i < node->nchildren; i++)
	{
		const DfSchemaNode *field = &node->children[i];

		if (field->kind == DF_NODE_SHREDDED && is_missing(assembly, field))
		{
			DF_TRY(pass(assembly, field));
			continue;
		}
		if (!first)
			df_buffer_append_char(assembly->json, ',');
		first = false;
		df_append_json_string(assembly->json, field->name);
		df_buffer_append_char(assembly->json, ':');
		DF_TRY(append_node(assembly, field));
	}
	df_buffer_append_char(assembly->json, '}');
	return DF_OK;
}

/* A key that is not a string in JSON is put in quotes. */
static DfStatus
append_key(Assembly *assembly, const DfSchemaNode *key)
{
	DfBuffer *json = assembly->json;
	size_t start = json->len;
	DfBuffer bare = {0};

	DF_TRY(append_node(assembly, key));
	if (json->failed || json->data[start] == '"')
		return DF_OK;

	df_buffer_append(&bare, json->data + start, json->len - start);
	json->len = start;
	df_append_json_string(json, df_buffer_string(&bare));
	json->failed |= bare.failed;
	df_buffer_free(&bare);
	return DF_OK;
}

static DfStatus
append_collection(Assembly *assembly, const DfSchemaNode *node)
{
	const char *brackets = node->kind == DF_NODE_LIST ? "[]" : "{}";
	const DfSlotCursor *cursor = cursor_of(assembly, node);
	char before = brackets[0];

	if (cursor->next->definition == node->definition)
	{
		df_buffer_append(assembly->json, brackets, 2);
		return pass(assembly, node);
	}
	do
	{
		df_buffer_append_char(assembly->json, before);
		before = ',';
		if (node->kind == DF_NODE_MAP)
		{
			DF_TRY(append_key(assembly, node->children));
			df_buffer_append_char(assembly->json, ':');
		}
		DF_TRY(append_node(assembly, &node->children[node->nchildren - 1]));
	} while (cursor->next < cursor->end &&
			 cursor->next->repetition == node->repetition);
	df_buffer_append_char(assembly->json, brackets[1]);
	return DF_OK;
}

/* Add the fields that were not shredded to the object just written. */
static DfStatus
append_other_fields(Assembly *assembly, DfString value)
{
	DfBuffer *json = assembly->json;
	size_t joint = json->len;
	size_t dropped = 1;

	DF_TRY(df_append_variant(json, assembly->metadata, value, assembly->err));
	DF_TRY(df_buffer_check(json, assembly->err));
	if (json->data[joint] != '{')
		return leaves_disagree(assembly->err);

	/* "}{" becomes a comma, or nothing if either object is empty. */
	json->data[joint] = ',';
	if (json->data[joint - 2] == '{' || json->data[joint + 1] == '}')
		dropped++;
	json->len -= dropped;
	memmove(json->data + joint - 1, json->data + joint - 1 + dropped,
			json->len - (joint - 1));
	return DF_OK;
}

/*
 * A variant, or part of one, is in its own encoding, in typed leaves, or both.
 */
static DfStatus
append_shredded(Assembly *assembly, const DfSchemaNode *node)
{
	const DfSchemaNode *typed =
		df_node_child(node, df_string(DF_VARIANT_TYPED_VALUE));
	DfString value;

	if (node->kind == DF_NODE_VARIANT)
		DF_TRY(take_value(assembly,
						  df_node_child(node, df_string(DF_VARIANT_METADATA)),
						  &assembly->metadata));
	DF_TRY(take_value(
		assembly, df_node_child(node, df_string(DF_VARIANT_VALUE)), &value));

	if (is_defined(assembly, typed))
	{
		DF_TRY(append_node(assembly, typed));
		return typed->kind == DF_NODE_STRUCT && value.data != NULL ?
				   append_other_fields(assembly, value) :
				   DF_OK;
	}
	DF_TRY(pass(assembly, typed));
	if (value.data != NULL)
		return df_append_variant(assembly->json, assembly->metadata, value,
								 assembly->err);
	df_buffer_append_string(assembly->json, df_string("null"));
	return DF_OK;
}

static DfStatus
append_node(Assembly *assembly, const DfSchemaNode *node)
{
	if (!is_defined(assembly, node))
	{
		df_buffer_append_string(assembly->json, df_string("null"));
		return pass(assembly, node);
	}
	DF_TRY(df_check_nested_size(assembly->json, assembly->err));

	switch (node->kind)
	{
		case DF_NODE_LEAF:
			return append_leaf(assembly, node);
		case DF_NODE_STRUCT:
			return append_struct(assembly, node);
		case DF_NODE_LIST:
		case DF_NODE_MAP:
			return append_collection(assembly, node);
		default:
			return append_shredded(assembly, node);
	}
}

DfStatus
df_assemble(DfAssembler *assembler, const DfSchemaNode *node,
			DfSlotCursor *cursors, bool is_part, DfError *err)
{
	Assembly assembly = {cursors, node->first_leaf, &assembler->json,
						 &assembler->tape, .err = err};

	assembler->json.len = 0;
	DF_TRY(append_node(&assembly, node));
	for (int i = 0; !is_part && i < node->nleaves; i++)
	{
		if (cursors[i].next != cursors[i].end)
			return leaves_disagree(err);
	}
	return df_check_nested_size(&assembler->json, err);
}

void
df_assembler_free(DfAssembler *assembler)
{
	df_buffer_free(&assembler->json);
	df_json_tape_free(&assembler->tape);
}
