/*-------------------------------------------------------------------------
 *
 * mapping.c
 *	  dynframe.apply_mapping(): pick, rename and cast fields.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/names.h"
#include "pg/transforms/call.h"
#include "pg/transforms/casts.h"
#include "pg/transforms/paths.h"

/* The parts of a mapping, in order. */
enum
{
	SOURCE_PATH,
	SOURCE_TYPE, /* every value carries its own */
	TARGET_PATH,
	TARGET_TYPE,
	NPARTS
};

/* The payload of each leaf in the tree of target paths. */
typedef struct Mapping
{
	DfFieldPath source;
	DfCast *cast;
} Mapping;

static void
refuse_mappings(const DfJson *value)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("invalid mapping: %s", df_shown_text(df_json_text(value))),
		errhint(
			"Mappings are an array such as [[\"source path\", \"source type\", \"target path\", \"target type\"]]."));
}

static DfFieldPath
parse_path(DfString text)
{
	DfFieldPath path = df_parse_field_path(text);

	if (path.has_brackets)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot map \"%s\", which is inside an array", path.text),
			errhint("Map the whole array, or its elements one by one."));
	return path;
}

static void
add_mapping(DfPathNode *targets, DfJson *entry, bool null_on_error)
{
	Mapping *mapping = palloc(sizeof(Mapping));
	DfString parts[NPARTS];
	DfFieldPath target;
	DfPathNode *node;

	if (df_json_shape(entry) != JB_FARRAY)
		refuse_mappings(entry);
	df_json_open(entry, 1);
	for (int i = 0; i < NPARTS; i++)
	{
		if (entry->size != NPARTS ||
			entry->members[i].value.type != JENTRY_ISSTRING)
			refuse_mappings(entry);
		parts[i] = df_json_text(&entry->members[i].value);
	}

	mapping->source = parse_path(parts[SOURCE_PATH]);
	mapping->cast =
		df_cast_create(parts[TARGET_TYPE], mapping->source.text, null_on_error);
	target = parse_path(parts[TARGET_PATH]);

	/* Neither the target nor anything around or within it may be taken. */
	node = targets;
	for (int i = 0; i < target.length && node->payload == NULL; i++)
		node = df_add_path(
			node, &(DfFieldPath){.length = 1, .names = &target.names[i]});
	if (node->payload != NULL || node->children != NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("target \"%s\" overlaps that of another mapping",
					   target.text));
	node->payload = mapping;
}

static void *
compile_mappings(FunctionCallInfo fcinfo)
{
	DfJson entries = df_json_root(PG_GETARG_JSONB_P(1));
	bool null_on_error = df_null_on_error(PG_GETARG_TEXT_PP(2));
	DfPathNode *targets = palloc0(sizeof(DfPathNode));

	if (df_json_shape(&entries) != JB_FARRAY)
		refuse_mappings(&entries);
	df_json_open(&entries, 0);
	for (uint32 i = 0; i < entries.size; i++)
		add_mapping(targets, &entries.members[i].value, null_on_error);
	return targets;
}

/* By its exact name, else as a column would match it, else null. */
static DfJson
find_field(DfJson object, DfString name)
{
	DfJson value = DF_JSON_NULL;

	if (df_json_find(&object, name, &value))
		return value;
	df_json_open(&object, 0);
	for (uint32 i = 0; i < object.size; i++)
	{
		if (df_names_match(object.members[i].key, name))
		{
			value = object.members[i].value;
			break;
		}
	}
	pfree(object.members);
	return value;
}

static DfJson
map_field(const Mapping *mapping, DfJson value)
{
	for (int i = 0; i < mapping->source.length; i++)
	{
		if (df_json_shape(&value) == JB_FARRAY)
			return df_cast_fail(mapping->cast, "it is inside an array");
		if (df_json_shape(&value) != JB_FOBJECT)
			return DF_JSON_NULL;
		value = find_field(value, mapping->source.names[i]);
	}
	return df_cast(mapping->cast, &value);
}

static DfJson
build_target(const DfPathNode *node, const DfJson *record)
{
	int count = list_length(node->children);
	DfMember *members;

	if (node->payload != NULL)
		return map_field(node->payload, *record);

	check_stack_depth();
	members = palloc(count * sizeof(DfMember));
	for (int i = 0; i < count; i++)
	{
		const DfPathNode *child = list_nth(node->children, i);

		members[i].key = child->name;
		members[i].value = build_target(child, record);
	}
	return df_json_object(members, count);
}

PG_FUNCTION_INFO_V1(dynframe_apply_mapping);

Datum
dynframe_apply_mapping(PG_FUNCTION_ARGS)
{
	const DfPathNode *targets = df_compiled(fcinfo, 1, 2, compile_mappings);
	DfJson record = df_json_root(PG_GETARG_JSONB_P(0));
	DfJson result = build_target(targets, &record);

	PG_RETURN_JSONB_P(df_json_write(&result));
}
