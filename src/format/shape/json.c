/*-------------------------------------------------------------------------
 *
 * json.c
 *	  Add JSON values to a shape.
 *
 * Records mostly have the fields of the one before, in its order, so a field is
 * usually found by one comparison with the one that came next last time.
 *
 *-------------------------------------------------------------------------
 */
#include "base/limits.h"
#include "format/json/escape.h"
#include "format/shape/shape.h"

static DfStatus add_container(DfShape *shape, DfShapeNode *node,
							  const DfJsonTape *tape, uint32_t value,
							  DfError *err);

static inline DfString
scalar_text(const DfJsonTape *tape, uint32_t token)
{
	return df_json_trim_end(df_json_span(tape, token, token + 1));
}

static inline bool
is_escaped(const DfJsonTape *tape, DfString text)
{
	return tape->has_escapes && memchr(text.data, '\\', text.len) != NULL;
}

static inline bool
is_storable(const DfJsonTape *tape, DfString text)
{
	DfString escape;

	return !tape->has_unstorable || df_json_is_storable(text, &escape);
}

/* The result lasts until the next call. */
static DfStatus
unescape(DfShape *shape, DfString *text, DfError *err)
{
	DfBuffer *plain = &shape->unescaped;

	if (!df_buffer_reserve(plain, text->len))
		return df_no_memory(err);
	*text = (DfString){plain->data, df_json_unescape(*text, plain->data)};
	return DF_OK;
}

static DF_ALWAYS_INLINE void
note_visit(DfShape *shape, DfShapeNode *node, uint32_t token, DfKind kind)
{
	if (shape->visits != NULL)
		df_buffer_append(shape->visits, &(DfShapeVisit){token, kind, node->id},
						 sizeof(DfShapeVisit));
}

static DF_ALWAYS_INLINE DfStatus
add_string(DfShape *shape, DfShapeNode *node, const DfJsonTape *tape,
		   uint32_t token, DfError *err)
{
	DfString text = df_json_unquote(scalar_text(tape, token));
	bool is_numeric = df_is_digit(text.data[text.data[0] == '-']);
	DfKind kind = is_storable(tape, text) ? DF_KIND_TEXT : DF_KIND_UNSTORABLE;
	DfKind spelt = DF_KIND_TEXT;

	if (kind == DF_KIND_UNSTORABLE)
		node->counts[DF_KIND_UNSTORABLE]++;
	else if (!is_numeric && shape->date_pattern == NULL &&
			 shape->timestamp_pattern == NULL)
		node->counts[DF_KIND_TEXT]++;
	else
	{
		if (is_escaped(tape, text))
			DF_TRY(unescape(shape, &text, err));
		kind = df_kind_of_string(text);
		df_shape_add_text(shape, node, text, kind);
		if (is_numeric && (node->spelt_kinds & DF_KINDS(TEXT)) == 0)
			spelt = df_kind_of_numeral(text);
		if (spelt == DF_KIND_INTEGER)
			node->longest_integer = DF_MAX(node->longest_integer, text.len);
	}
	node->spelt_kinds |= (DfKinds) 1 << spelt;
	note_visit(shape, node, token, kind);
	return DF_OK;
}

static DF_ALWAYS_INLINE DfKind
measure_number(DfShapeNode *node, DfString text)
{
	DfKind kind = df_measure_number(text, &node->digits);

	if (kind == DF_KIND_INTEGER)
		node->longest_integer = DF_MAX(node->longest_integer, text.len);
	return kind;
}

static DF_ALWAYS_INLINE DfStatus
add_value(DfShape *shape, DfShapeNode *node, const DfJsonTape *tape,
		  uint32_t value, DfError *err)
{
	char first = tape->kinds[value];
	DfKind kind;

	if (first == '"')
		return add_string(shape, node, tape, value, err);
	if (df_json_is_open(first))
		return add_container(shape, node, tape, value, err);

	if (first == 'n')
		kind = DF_KIND_NULL;
	else if (first == 't' || first == 'f')
		kind = DF_KIND_BOOLEAN;
	else
		kind = measure_number(node, scalar_text(tape, value));
	node->counts[kind]++;
	note_visit(shape, node, value, kind);
	return DF_OK;
}

DfStatus
df_shape_json_field(DfShape *shape, DfShapeNode *parent, DfString name,
					DfShapeNode **field, DfError *err)
{
	DfString escape;

	if (!df_json_is_storable(name, &escape))
		return df_fail(
			err, DF_BAD_DATA,
			"key \"%.*s%s\" has an escape that cannot be converted to text",
			DF_SHOWN(name));
	DF_TRY(unescape(shape, &name, err));
	return df_shape_field(shape, parent, name, field, err);
}

static DfStatus
add_fields(DfShape *shape, DfShapeNode *node, const DfJsonTape *tape,
		   uint32_t object, DfError *err)
{
	DfShapeNode **likely = &node->likely_first;

	for (uint32_t key = object + 1; tape->kinds[key] != '}';
		 key = df_json_next(tape, key + 2))
	{
		DfString name = df_json_unquote(scalar_text(tape, key));
		DfShapeNode *field = *likely;

		if (DF_UNLIKELY(field == NULL || !df_string_equal(field->name, name) ||
						is_escaped(tape, name)))
		{
			DF_TRY(df_shape_json_field(shape, node, name, &field, err));
			*likely = field;
		}
		DF_TRY(add_value(shape, field, tape, key + 2, err));
		likely = &field->likely_next;
	}
	return DF_OK;
}

static DfStatus
add_container(DfShape *shape, DfShapeNode *node, const DfJsonTape *tape,
			  uint32_t value, DfError *err)
{
	DfKind kind = tape->kinds[value] == '{' ? DF_KIND_OBJECT : DF_KIND_ARRAY;
	DfShapeNode *element;

	if (node->closed && !is_storable(tape, df_json_text(tape, value)))
		kind = DF_KIND_UNSTORABLE;
	node->counts[kind]++;
	note_visit(shape, node, value, kind);
	if (node->closed || tape->closes[value] == value + 1)
		return DF_OK;
	if (kind == DF_KIND_OBJECT)
		return add_fields(shape, node, tape, value, err);

	DF_TRY(df_shape_element(shape, node, &element, err));
	for (uint32_t item = value + 1; tape->kinds[item] != ']';
		 item = df_json_next(tape, item))
		DF_TRY(add_value(shape, element, tape, item, err));
	return DF_OK;
}

DfStatus
df_shape_add_json_text(DfShape *shape, DfShapeNode *node, DfString text,
					   DfJsonTape *tape, DfError *err)
{
	DF_TRY(df_json_scan(tape, text, true, (DfJsonNesting){0}, err));
	if (tape->fault == DF_JSON_TOO_DEEP)
		return df_fail(err, DF_TOO_LARGE, "values are nested more than %d deep",
					   DF_MAX_NESTING);
	if (tape->fault != DF_JSON_NO_FAULT || tape->ntokens == 0 ||
		df_json_skip(tape, 0) != tape->ntokens)
		return df_fail(err, DF_BAD_DATA, "invalid JSON: %.*s%s",
					   DF_SHOWN(text));
	return add_value(shape, node, tape, 0, err);
}
