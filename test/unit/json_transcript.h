/*-------------------------------------------------------------------------
 *
 * json_transcript.h
 *	  The transcript of JSON text, by a reference that has yajl build a tree.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_TEST_JSON_TRANSCRIPT_H
#define DF_TEST_JSON_TRANSCRIPT_H

#include <yajl/yajl_parse.h>

#include "base/limits.h"
#include "base/names.h"
#include "base/text.h"
#include "format/path.h"
#include "transcript.h"

typedef struct Value
{
	DfString text;
	DfString string; /* unescaped, if it is one */
	DfString name;
	DfString member; /* the text from its name on */
	struct Value *parent;
	struct Value *first;
	struct Value *last;
	struct Value *next;
} Value;

typedef struct Reference
{
	const DfReadSpec *spec;
	DfArena arena;
	DfString text;
	int64_t first_line;

	/* While parsing */
	yajl_handle parser;
	size_t token_end;
	Value top; /* holds the top-level values */
	Value *open;
	int depth;
	DfString name;
	const char *member;

	/* While reading */
	DfBuffer *out;
	bool matched;
	bool has_rows;
	bool has_column;
} Reference;

/* The token that yajl has just read. */
static inline DfString
take_token(Reference *ref)
{
	size_t start = ref->token_end;

	start += strspn(ref->text.data + start, " \t\r\n,:");
	ref->token_end = yajl_get_bytes_consumed(ref->parser);
	return (DfString){ref->text.data + start, ref->token_end - start};
}

static inline DfString
keep_string(Reference *ref, const unsigned char *data, size_t len)
{
	return (DfString){
		df_arena_copy(&ref->arena, (DfString){(const char *) data, len}), len};
}

static inline Value *
add_value(Reference *ref)
{
	Value *value = df_arena_alloc(&ref->arena, sizeof(Value));
	Value *parent = ref->open;

	*value = (Value){.text = take_token(ref),
					 .name = ref->name,
					 .member.data = ref->member,
					 .parent = parent};
	*(parent->last != NULL ? &parent->last->next : &parent->first) = value;
	return parent->last = value;
}

/* Unlike yajl, JSON does not let a number or literal run into another. */
static inline int
on_scalar(void *context)
{
	Reference *ref = context;
	const char *start = add_value(ref)->text.data;

	return start == ref->text.data || strchr(" \t\r\n,:[]}\"", start[-1]);
}

static inline int
on_boolean(void *context, int value)
{
	return on_scalar(context);
}

static inline int
on_number(void *context, const char *data, size_t len)
{
	return on_scalar(context);
}

static inline int
on_string(void *context, const unsigned char *data, size_t len)
{
	add_value(context)->string = keep_string(context, data, len);
	return true;
}

static inline int
on_name(void *context, const unsigned char *data, size_t len)
{
	Reference *ref = context;

	ref->member = take_token(ref).data;
	ref->name = keep_string(ref, data, len);
	return true;
}

static inline int
on_open(void *context)
{
	Reference *ref = context;

	ref->open = add_value(ref);
	return ++ref->depth <= DF_MAX_NESTING;
}

static inline int
on_close(void *context)
{
	Reference *ref = context;

	ref->open->text.len =
		(size_t) (take_token(ref).data + 1 - ref->open->text.data);
	ref->open = ref->open->parent;
	ref->depth--;
	return true;
}

/* Whether the text is any number of JSON values. */
static inline bool
parse_reference(Reference *ref, DfString text)
{
	static const yajl_callbacks callbacks = {
		on_scalar, on_boolean, NULL,	 NULL,	  on_number, on_string,
		on_open,   on_name,	   on_close, on_open, on_close};
	char *copy = df_arena_alloc_zero(&ref->arena, text.len + 2);
	bool valid;

	/* The space ends a last number. */
	memcpy(copy, text.data, text.len);
	copy[text.len] = ' ';
	ref->text = (DfString){copy, text.len + 1};
	ref->open = &ref->top;

	ref->parser = yajl_alloc(&callbacks, NULL, ref);
	yajl_config(ref->parser, yajl_allow_multiple_values, 1);
	yajl_config(ref->parser, yajl_dont_validate_strings, 1);
	valid = strcspn(copy, "\v\f") == ref->text.len &&
			yajl_parse(ref->parser, (unsigned char *) copy, ref->text.len) ==
				yajl_status_ok;
	yajl_free(ref->parser);

	return valid && ref->depth == 0 &&
		   ref->token_end + strspn(copy + ref->token_end, " \t\r\n") ==
			   ref->text.len;
}

static inline bool
is_listed(const DfPathStep *fields, DfString name)
{
	for (int i = 0; fields != NULL && i < fields->nnames; i++)
	{
		if (df_string_equal(fields->names[i], name))
			return true;
	}
	return fields == NULL;
}

/* The specs below have two names that match loosely, and only at the top. */
static inline bool
is_claimed(DfString name)
{
	return df_string_equal(name, df_string("tag")) ||
		   df_string_equal(name, df_string("Tag"));
}

static inline const Value *
find_field(const Value *object, DfString name, const DfPathStep *fields)
{
	const Value *exact = NULL;
	const Value *loose = NULL;

	if (object->text.data[0] != '{')
		return NULL;
	for (const Value *field = object->first; field != NULL; field = field->next)
	{
		if (!is_listed(fields, field->name))
			continue;
		if (df_string_equal(field->name, name))
			exact = field;
		else if (df_names_match(field->name, name) && !is_claimed(field->name))
			loose = field;
	}
	return exact != NULL ? exact : loose;
}

static inline const Value *
find_element(const Value *array, int index)
{
	const Value *element = array->text.data[0] == '[' ? array->first : NULL;

	while (element != NULL && index-- > 0)
		element = element->next;
	return element;
}

static inline const Value *
find_column(const Value *record, const DfColumn *column,
			const DfPathStep *fields)
{
	const DfPath *path = column->path;
	const Value *value = record;

	if (path == NULL)
		return find_field(record, df_string(column->name), fields);
	for (int i = 0; i < path->nsteps && value != NULL; i++)
		value = path->steps[i].kind == DF_STEP_INDEX ?
					find_element(value, path->steps[i].index) :
					find_field(value, path->steps[i].names[0],
							   i == 0 ? fields : NULL);
	return value != NULL ? value :
						   find_field(record, df_string(path->text), fields);
}

/* Whether a string's text has \u0000 or half of a surrogate pair. */
static inline bool
is_unstorable(DfString text)
{
	bool low_due = false;

	for (size_t i = 0; i < text.len; i++)
	{
		long code = 1;

		if (text.data[i] == '\\' && text.data[++i] == 'u')
		{
			char digits[5] = {0};

			memcpy(digits, text.data + i + 1, 4);
			code = strtol(digits, NULL, 16);
			i += 4;
		}
		if (code == 0 || low_due != (code >> 10 == 0xDC00 >> 10))
			return true;
		low_due = code >> 10 == 0xD800 >> 10;
	}
	return false;
}

static inline void
write_listed_fields(DfBuffer *out, const Value *record,
					const DfPathStep *fields)
{
	DfBuffer text = {0};

	df_buffer_append_char(&text, '{');
	for (const Value *field = record->first; field != NULL; field = field->next)
	{
		if (!is_listed(fields, field->name))
			continue;
		df_buffer_append(&text, ",", text.len > 1);
		df_buffer_append(
			&text, field->member.data,
			(size_t) (field->text.data + field->text.len - field->member.data));
	}
	df_buffer_append_char(&text, '}');
	write_value(out, false, df_buffer_string(&text));
	df_buffer_free(&text);
}

/* Returns false if the record is bad. */
static inline bool
write_columns(Reference *ref, const Value *record, const DfPathStep *fields)
{
	const DfReadSpec *spec = ref->spec;
	const DfPath *last = spec->columns[spec->ncolumns - 1].path;
	char kind = record->text.data[0];
	bool storable = true;

	if (df_valid_text_length(record->text) < record->text.len ||
		(kind != '{' && kind != 'n' && (fields != NULL || last->nsteps > 0)))
		return false;

	for (int i = 0; i < spec->ncolumns; i++)
	{
		const Value *value = find_column(record, &spec->columns[i], fields);

		ref->has_column |= value != NULL;
		if (value == NULL || value->text.data[0] == 'n')
			write_value(ref->out, true, df_string(""));
		else if (value == record && fields != NULL)
			write_listed_fields(ref->out, record, fields);
		else if (value->string.data == NULL ||
				 spec->columns[i].type.id == DF_TYPE_JSON)
			write_value(ref->out, false, value->text);
		else
		{
			storable &= !is_unstorable(value->text);
			write_value(ref->out, false, value->string);
		}
	}
	return storable;
}

static inline void
write_record(Reference *ref, const Value *record, const DfPathStep *fields)
{
	DfString before = {ref->text.data,
					   (size_t) (record->text.data - ref->text.data)};
	size_t len;

	df_buffer_printf(ref->out, "\n%" PRId64,
					 ref->first_line + (int64_t) df_count_byte(before, '\n'));
	len = ref->out->len;
	ref->matched = true;
	if (write_columns(ref, record, fields))
		ref->has_rows = true;
	else
	{
		ref->out->len = len;
		df_buffer_printf(ref->out, " bad");
	}
}

static inline void
follow_path(Reference *ref, const Value *value, const DfPathStep *step,
			int nsteps)
{
	char kind = value->text.data[0];
	int index = 0;

	if (nsteps == 0 || step->kind == DF_STEP_FIELDS)
	{
		write_record(ref, value, nsteps > 0 ? step : NULL);
		return;
	}

	ref->matched |= step->kind == DF_STEP_EACH && value->first == NULL &&
					(kind == '{' || kind == '[');
	for (const Value *child = value->first; child != NULL; child = child->next)
	{
		if (step->kind == DF_STEP_EACH ||
			(step->kind == DF_STEP_INDEX ?
				 kind == '[' && index++ == step->index :
				 kind == '{' && df_string_equal(child->name, step->names[0])))
			follow_path(ref, child, step + 1, nsteps - 1);
	}
}

/* Append the records of a text; false, and nothing, if it is malformed. */
static inline bool
write_reference(Reference *ref, DfString text)
{
	static const DfPathStep each = {.kind = DF_STEP_EACH};
	const DfPath *path = ref->spec->json_path;
	bool valid = parse_reference(ref, text);

	for (const Value *value = ref->top.first; valid && value != NULL;
		 value = value->next)
	{
		if (path != NULL)
			follow_path(ref, value, path->steps, path->nsteps);
		else
			follow_path(ref, value, &each, value->text.data[0] == '[');
	}
	df_arena_free(&ref->arena);
	return valid;
}

/*
 * Whether the reader gives the reference's rows at every level.  For malformed
 * text, it must complain, and in the same way whatever the step.
 */
static inline bool
agrees_with_reference(const DfReadSpec *spec, DfString text, size_t step)
{
	DfBuffer out = {0};
	Reference ref = {.spec = spec, .first_line = 1, .out = &out};

	if (!write_reference(&ref, text))
	{
		const char *transcript;

		out = read_transcript(spec, text, text.len);
		transcript = df_buffer_cstring(&out);
		if (strncmp(transcript, "error", 5) != 0 &&
			strstr(transcript, " bad") == NULL)
			df_buffer_printf(&out, "and a complaint");
	}
	else if (spec->json_path != NULL && ref.top.first != NULL && !ref.matched)
		write_error(&out, DF_BAD_DATA, 0);
	else if (ref.has_rows && !ref.has_column)
		write_error(&out, DF_NO_COLUMN, 0);
	return reads_as(spec, text, step, out);
}

/* One of many specs, chosen by five bits; 0 and 1 have no json_path. */
static inline DfReadSpec
choose_spec(unsigned bits)
{
	static const char *const column_paths[] = {
		NULL, NULL, NULL, "o", "o.a", "l[1].a", "a_name_of_more_than_16_bytes",
		"$"};
	static const char *const record_paths[16] = {
		[4] = "$",		  "$[*]",		  "$.l[*]",			"$.o",
		"$.l[*].l[*]",	  "$[0]",		  "$[1].l[*]",		"$.*",
		"$[*].['a','o']", "$['tag','l']", "$.l[1][*].o[0]", "$[*][2]"};
	static DfColumn columns[] = {
		{.name = "a"},	 {.name = "tag"},
		{.name = "Tag"}, {.name = "j", .type.id = DF_TYPE_JSON},
		{.name = "p"},	 {.name = "q"},
		{.name = "r"},	 {.name = "s"}};
	static DfArena arena;
	const char *record_path = record_paths[bits >> 1 & 15];
	DfReadSpec spec = {.ncolumns = (int) (DF_LENGTHOF(columns) - (bits & 1)),
					   .columns = columns,
					   .format = DF_FORMAT_JSON};
	DfError err;

	df_arena_reset(&arena);
	for (int i = 0; i < spec.ncolumns; i++)
	{
		columns[i].stored = columns[i].wanted = true;
		if (column_paths[i] != NULL &&
			df_parse_column_path(column_paths[i], &arena, &columns[i].path,
								 &err) != DF_OK)
			abort();
	}
	if (record_path != NULL &&
		df_parse_record_path(record_path, &arena, &spec.json_path, &err) !=
			DF_OK)
		abort();
	return spec;
}

#endif
