/*-------------------------------------------------------------------------
 *
 * flatten.c
 *	  dynframe.flatten(): lift the fields of nested objects to the top.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "pg/transforms/call.h"
#include "pg/transforms/document.h"

typedef struct Flattener
{
	DfString separator;
	StringInfoData path; /* of the objects being lifted, one after another */
	Size key_bytes;		 /* made so far */
} Flattener;

/* The fields that one object ends up with. */
typedef struct Fields
{
	DfMember *members;
	Size count;
	Size capacity;
	int path_start;
} Fields;

static void flatten_value(Flattener *flattener, DfJson *value, int depth);

static bool
has_fields(const DfJson *value)
{
	return df_json_shape(value) == JB_FOBJECT &&
		   JsonContainerSize((const JsonbContainer *) value->data) > 0;
}

static DfString
make_key(Flattener *flattener, const Fields *fields, DfString name)
{
	size_t prefix_len = flattener->path.len - fields->path_start;
	char *key;

	if (prefix_len == 0)
		return name;

	/* A long prefix over many fields makes far more than went in. */
	flattener->key_bytes += prefix_len + name.len;
	df_check_json_size(flattener->key_bytes);
	key = palloc(prefix_len + name.len);
	memcpy(mempcpy(key, flattener->path.data + fields->path_start, prefix_len),
		   name.data, name.len);
	return (DfString){key, prefix_len + name.len};
}

static void
add_field(Fields *fields, DfString key, const DfJson *value)
{
	if (fields->count == fields->capacity)
	{
		fields->capacity *= 2;
		fields->members =
			repalloc_huge(fields->members, fields->capacity * sizeof(DfMember));
	}
	fields->members[fields->count] =
		(DfMember){key, *value, (int) fields->count};
	fields->count++;
}

/* An object's own fields come first, so that they win a collision. */
static void
lift_fields(Flattener *flattener, Fields *fields, DfJson object, int depth)
{
	int path_len = flattener->path.len;

	df_json_open(&object, depth);
	for (DfMember *member = object.members;
		 member < object.members + object.size; member++)
	{
		if (has_fields(&member->value))
			continue;
		flatten_value(flattener, &member->value, depth + 1);
		add_field(fields, make_key(flattener, fields, member->key),
				  &member->value);
	}
	for (DfMember *member = object.members;
		 member < object.members + object.size; member++)
	{
		if (!has_fields(&member->value))
			continue;
		appendBinaryStringInfoNT(&flattener->path, member->key.data,
								 (int) member->key.len);
		appendBinaryStringInfoNT(&flattener->path, flattener->separator.data,
								 (int) flattener->separator.len);
		lift_fields(flattener, fields, member->value, depth + 1);
		flattener->path.len = path_len;
	}
	pfree(object.members);
}

/* An array stays one, and each object in it is flattened by itself. */
static void
flatten_value(Flattener *flattener, DfJson *value, int depth)
{
	if (has_fields(value))
	{
		Fields fields = {
			.capacity = (Size) 2 *
						JsonContainerSize((const JsonbContainer *) value->data),
			.path_start = flattener->path.len};

		fields.members = palloc_extended(fields.capacity * sizeof(DfMember),
										 MCXT_ALLOC_HUGE);
		lift_fields(flattener, &fields, *value, depth);
		*value = df_json_object(fields.members, (uint32) fields.count);
		df_sort_members(value);
	}
	else if (df_json_shape(value) == JB_FARRAY)
	{
		df_json_open(value, depth);
		for (uint32 i = 0; i < value->size; i++)
			flatten_value(flattener, &value->members[i].value, depth + 1);
	}
}

PG_FUNCTION_INFO_V1(dynframe_flatten);

Datum
dynframe_flatten(PG_FUNCTION_ARGS)
{
	DfJson record = df_json_root(PG_GETARG_JSONB_P(0));
	Flattener flattener = {.separator = df_text_string(PG_GETARG_TEXT_PP(1))};

	initStringInfo(&flattener.path);
	flatten_value(&flattener, &record, 0);
	PG_RETURN_JSONB_P(df_json_write(&record));
}
