/*-------------------------------------------------------------------------
 *
 * edit.c
 *	  dynframe.resolve_choice() and drop_fields(): change the fields at paths.
 *
 * A path goes through any arrays on its way, whether or not it says [].
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/array.h"

#include "pg/transforms/call.h"
#include "pg/transforms/casts.h"
#include "pg/transforms/paths.h"

typedef enum ActionKind
{
	ACTION_NONE,
	ACTION_DROP,
	ACTION_CAST,
	ACTION_PROJECT,
	ACTION_MAKE_COLS,
	ACTION_MAKE_STRUCT
} ActionKind;

typedef struct Action
{
	ActionKind kind;
	DfCast *cast;
} Action;

/* The payload of a node in the tree of paths. */
typedef struct Actions
{
	Action on_elements; /* comes first */
	Action on_field;
} Actions;

/* The caller fills in the cast, if there is one. */
static Action *
add_action(DfPathNode *root, const DfFieldPath *path, ActionKind kind)
{
	DfPathNode *node = df_add_path(root, path);
	Actions *actions =
		node->payload != NULL ? node->payload : palloc0(sizeof(Actions));
	Action *action =
		path->names_elements ? &actions->on_elements : &actions->on_field;

	if (path->names_elements &&
		(kind == ACTION_DROP || kind == ACTION_MAKE_COLS))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" names the elements of an array, not a field",
					   path->text));
	if (action->kind != ACTION_NONE && kind != ACTION_DROP)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" has more than one action", path->text));
	node->payload = actions;
	action->kind = kind;
	return action;
}

static void *
compile_drops(FunctionCallInfo fcinfo)
{
	ArrayIterator paths =
		array_create_iterator(PG_GETARG_ARRAYTYPE_P(1), 0, NULL);
	DfPathNode *root = palloc0(sizeof(DfPathNode));
	Datum datum;
	bool isnull;

	while (array_iterate(paths, &datum, &isnull))
	{
		DfFieldPath path;

		if (isnull)
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("field path must not be null"));
		path = df_parse_field_path(df_text_string(DatumGetTextPP(datum)));
		add_action(root, &path, ACTION_DROP);
	}
	return root;
}

static bool
take_prefix(DfString *text, const char *prefix)
{
	if (!df_string_starts_with(*text, df_string(prefix)))
		return false;
	*text = (DfString){text->data + strlen(prefix), text->len - strlen(prefix)};
	return true;
}

static void
add_spec(DfPathNode *root, const DfMember *spec, bool null_on_error)
{
	DfFieldPath path = df_parse_field_path(spec->key);
	DfString text = df_json_text(&spec->value);

	if (df_string_equal(text, df_string("make_cols")))
		add_action(root, &path, ACTION_MAKE_COLS);
	else if (df_string_equal(text, df_string("make_struct")))
		add_action(root, &path, ACTION_MAKE_STRUCT);
	else if (take_prefix(&text, "cast:"))
		add_action(root, &path, ACTION_CAST)->cast =
			df_cast_create(text, path.text, null_on_error);
	else if (take_prefix(&text, "project:"))
	{
		DfCast *cast = df_cast_create(text, path.text, null_on_error);

		if (!df_cast_is_native(cast))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot project \"%s\" to %s, which JSON does not have",
					   path.text, df_shown_text(text)),
				errhint("Use cast instead."));
		add_action(root, &path, ACTION_PROJECT)->cast = cast;
	}
	else
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown action \"%s\" for \"%s\"", df_shown_text(text),
				   path.text),
			errhint(
				"The actions are cast:TYPE, project:TYPE, make_cols and make_struct."));
}

static void *
compile_specs(FunctionCallInfo fcinfo)
{
	DfJson specs = df_json_root(PG_GETARG_JSONB_P(1));
	bool null_on_error = df_null_on_error(PG_GETARG_TEXT_PP(2));
	DfPathNode *root = palloc0(sizeof(DfPathNode));

	if (df_json_shape(&specs) != JB_FOBJECT)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("specs must be a JSON object"),
			errhint(
				"Give each path its action, as in {\"price\": \"cast:long\"}."));
	df_json_open(&specs, 0);
	for (uint32 i = 0; i < specs.size; i++)
		add_spec(root, &specs.members[i], null_on_error);
	return root;
}

/* Those actions that change only a value. */
static void
change_value(const Action *action, DfJson *value)
{
	if (action->kind == ACTION_CAST)
		*value = df_cast(action->cast, value);
	else if (action->kind == ACTION_PROJECT)
		*value = df_project(action->cast, value);
	else if (action->kind == ACTION_MAKE_STRUCT && value->type != JENTRY_ISNULL)
	{
		DfMember *member = palloc(sizeof(DfMember));

		*member =
			(DfMember){df_string(df_glue_type_name(value)), .value = *value};
		*value = df_json_object(member, 1);
	}
}

static void
add_type_to_key(DfMember *member)
{
	DfString type = df_string(df_glue_type_name(&member->value));
	size_t len = member->key.len + 1 + type.len;
	char *key = palloc(len);

	memcpy(key, member->key.data, member->key.len);
	key[member->key.len] = '_';
	memcpy(key + member->key.len + 1, type.data, type.len);
	member->key = (DfString){key, len};

	/* A field that already has this name keeps it. */
	member->rank = 1;
}

static void edit_within(const DfPathNode *node, DfJson *value, int depth);

/* False if the field is to go. */
static bool
edit_field(const DfPathNode *node, DfMember *field, int depth)
{
	const Action *action =
		node->payload != NULL ? &((Actions *) node->payload)->on_field : NULL;

	if (action != NULL && action->kind == ACTION_DROP)
		return false;
	edit_within(node, &field->value, depth);
	if (action != NULL && action->kind == ACTION_MAKE_COLS)
	{
		if (field->value.type == JENTRY_ISNULL)
			return false;
		add_type_to_key(field);
	}
	else if (action != NULL)
		change_value(action, &field->value);
	return true;
}

/* The members and the node's children are in the same order. */
static void
edit_object(const DfPathNode *node, DfJson *object, int depth)
{
	ListCell *cell = list_head(node->children);
	uint32 kept = 0;
	bool renamed = false;

	df_json_open(object, depth);
	for (uint32 i = 0; i < object->size; i++)
	{
		DfMember *member = &object->members[i];
		int order = 1;

		while (cell != NULL &&
			   (order = df_compare_keys(((DfPathNode *) lfirst(cell))->name,
										member->key)) < 0)
			cell = lnext(node->children, cell);
		if (order == 0 && !edit_field(lfirst(cell), member, depth + 1))
			continue;
		renamed |= member->rank != 0;
		object->members[kept++] = *member;
	}
	object->size = kept;
	if (renamed)
		df_sort_members(object);
}

/* Apply the actions below a node to what is inside the value at that node. */
static void
edit_within(const DfPathNode *node, DfJson *value, int depth)
{
	const Actions *actions = node->payload;
	bool edits_elements =
		actions != NULL && actions->on_elements.kind != ACTION_NONE;

	if (df_json_shape(value) == JB_FOBJECT && node->children != NIL)
		edit_object(node, value, depth);
	else if (df_json_shape(value) == JB_FARRAY &&
			 (node->children != NIL || edits_elements))
	{
		df_json_open(value, depth);
		for (uint32 i = 0; i < value->size; i++)
		{
			DfJson *element = &value->members[i].value;

			CHECK_FOR_INTERRUPTS();
			edit_within(node, element, depth + 1);
			if (edits_elements && df_json_shape(element) != JB_FARRAY)
				change_value(&actions->on_elements, element);
		}
	}
}

static Datum
edit(const DfPathNode *root, const Jsonb *document)
{
	DfJson record = df_json_root(document);

	edit_within(root, &record, 0);
	return JsonbPGetDatum(df_json_write(&record));
}

PG_FUNCTION_INFO_V1(dynframe_drop_fields);

Datum
dynframe_drop_fields(PG_FUNCTION_ARGS)
{
	return edit(df_compiled(fcinfo, 1, 1, compile_drops), PG_GETARG_JSONB_P(0));
}

PG_FUNCTION_INFO_V1(dynframe_resolve_choice);

Datum
dynframe_resolve_choice(PG_FUNCTION_ARGS)
{
	return edit(df_compiled(fcinfo, 1, 2, compile_specs), PG_GETARG_JSONB_P(0));
}
