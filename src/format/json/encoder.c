/*-------------------------------------------------------------------------
 *
 * encoder.c
 *	  Write rows as JSON lines.
 *
 *-------------------------------------------------------------------------
 */
#include "base/text.h"
#include "batch/digits.h"
#include "batch/nested.h"
#include "batch/spell.h"
#include "format/text_encoder.h"

typedef struct JsonWriter
{
	DfTextWriter base;
	DfBuffer keys; /* of the fields, each with what is around it */
	DfBuffer key_ends;
} JsonWriter;

static DfStatus append_value(DfTextWriter *writer, const DfField *field,
							 DfScalar value);

/* The high bit of the first byte below "limit" is set, and of none before. */
static inline uint64_t
bytes_below(uint64_t word, uint8_t limit)
{
	return (word - DF_EACH_BYTE(limit)) & ~word & DF_EACH_BYTE(0x80);
}

/* The text is padded. */
static inline bool
needs_escapes(DfString text)
{
	for (size_t at = 0; at < text.len; at += sizeof(uint64_t))
	{
		uint64_t word = df_load_word(text.data + at);
		uint64_t found = bytes_below(word, ' ') |
						 bytes_below(word ^ DF_EACH_BYTE('"'), 1) |
						 bytes_below(word ^ DF_EACH_BYTE('\\'), 1);

		if (found != 0)
			return at + (size_t) __builtin_ctzll(found) / 8 < text.len;
	}
	return false;
}

static inline void
append_string(DfBuffer *out, DfString text)
{
	if (needs_escapes(text))
		df_append_json_string(out, text);
	else if (df_buffer_reserve(out, text.len + 2))
	{
		out->data[out->len] = '"';
		*df_copy_padded(out->data + out->len + 1, text.data, text.len) = '"';
		out->len += text.len + 2;
	}
}

static inline void
append_spelt(DfBuffer *out, DfTypeId type, DfScalar value)
{
	bool is_string = type >= DF_TYPE_DATE;
	char *to;

	if (!df_buffer_reserve(out, DF_MAX_SPELT_BYTES + 2))
		return;
	to = out->data + out->len;
	*to = '"';
	to = df_spell_value(type, value.value, value.size, to + is_string);
	*to = '"';
	out->len = (size_t) (to + is_string - out->data);
}

/* In valid JSON a line end can only be white space between tokens. */
static DfStatus
append_json(DfTextWriter *writer, const DfField *field, DfScalar value)
{
	DfString text = df_string_trim(df_scalar_text(value));
	DfBuffer *out = &writer->text;
	size_t start = out->len;

	if (df_string_equal(text, df_string("null")))
	{
		df_unwritable(field, value, "JSON's null would read back as NULL.",
					  writer->err);
		df_error_hint(writer->err, "Make it NULL with nullif(value, 'null').");
		return DF_UNWRITABLE;
	}
	df_buffer_append_string(out, text);
	if (memchr(text.data, '\n', text.len) == NULL &&
		memchr(text.data, '\r', text.len) == NULL)
		return DF_OK;
	for (size_t i = start; i < out->len; i++)
	{
		if (out->data[i] == '\n' || out->data[i] == '\r')
			out->data[i] = ' ';
	}
	return DF_OK;
}

static DfStatus
append_container(DfTextWriter *writer, const DfField *field, DfScalar value)
{
	DfString items = df_scalar_text(value);
	bool is_list = field->form == DF_FORM_LIST;
	DfBuffer *out = &writer->text;

	df_buffer_append_char(out, is_list ? '[' : '{');
	for (int i = 0; items.len > 0; i++)
	{
		const DfField *child = &field->children[is_list ? 0 : i];
		DfScalar item = df_take_item(&items, child->type.id);

		if (i > 0)
			df_buffer_append_char(out, ',');
		if (!is_list)
		{
			df_append_json_string(out, df_string(child->name));
			df_buffer_append_char(out, ':');
		}
		if (item.state == DF_NESTED && child->type.id == DF_TYPE_JSON)
			return df_unwritable(
				field, value,
				"An array of JSON values would read back with one dimension.",
				writer->err);
		DF_TRY(append_value(writer, item.state == DF_NESTED ? field : child,
							item));
	}
	df_buffer_append_char(out, is_list ? ']' : '}');
	return DF_OK;
}

static DfStatus
append_value(DfTextWriter *writer, const DfField *field, DfScalar value)
{
	DfTypeId type = field->type.id;
	DfString text = df_scalar_text(value);

	if (value.state == DF_NULL)
		df_buffer_append(&writer->text, "null", 4);
	else if (field->form != DF_FORM_SCALAR)
		return append_container(writer, field, value);
	else if (type == DF_TYPE_JSON)
		return append_json(writer, field, value);
	else if (field->type.time_pattern != NULL)
	{
		DF_TRY(df_write_in_pattern(writer, field, value, &text));
		append_string(&writer->text, text);
	}
	else if (!df_holds_text(type, value.state))
		append_spelt(&writer->text, type, value);
	else if (df_is_number_type(type) && df_is_digit(text.data[text.len - 1]))
		df_buffer_append_string(&writer->text, text); /* not NaN or Infinity */
	else
		append_string(&writer->text, text);
	return DF_OK;
}

static DfStatus
write_object(DfTextWriter *base, int row)
{
	JsonWriter *writer = (JsonWriter *) base;
	const DfWriteSpec *spec = base->spec;
	DfBuffer *out = &base->text;
	size_t start = 0;

	for (int i = 0; i < spec->nfields; i++)
	{
		size_t end = DF_ITEMS(&writer->key_ends, size_t)[i];

		if (!df_buffer_reserve(out, end - start))
			return df_no_memory(base->err);
		df_copy_padded(out->data + out->len, writer->keys.data + start,
					   end - start);
		out->len += end - start;
		start = end;
		DF_TRY(
			append_value(base, &spec->fields[i],
						 df_vector_scalar(&base->columns[i], (uint32_t) row)));
	}
	df_buffer_append(out, "}\n", 2);
	return DF_OK;
}

/* The only field is the whole record. */
static DfStatus
write_record(DfTextWriter *writer, int row)
{
	const DfField *field = &writer->spec->fields[0];
	DfScalar value = df_vector_scalar(&writer->columns[0], (uint32_t) row);
	size_t start = writer->text.len;

	DF_TRY(append_value(writer, field, value));
	df_buffer_append_char(&writer->text, '\n');
	DF_TRY(df_buffer_check(&writer->text, writer->err));
	if (writer->text.data[start] != '{')
		return df_unwritable(field, value, "A whole record must be an object.",
							 writer->err);
	return DF_OK;
}

static DfStatus
encode(const DfWriteSpec *spec, DfSegment *segment, DfError *err)
{
	bool is_whole = spec->fields[0].name == NULL;
	JsonWriter writer = {
		.base = {.spec = spec,
				 .err = err,
				 .write_row = is_whole ? write_record : write_object}};
	DfStatus status;

	for (int i = 0; !is_whole && i < spec->nfields; i++)
	{
		df_buffer_append_char(&writer.keys, i == 0 ? '{' : ',');
		df_append_json_string(&writer.keys, df_string(spec->fields[i].name));
		df_buffer_append_char(&writer.keys, ':');
		df_buffer_append(&writer.key_ends, &writer.keys.len, sizeof(size_t));
	}
	status = writer.keys.failed || writer.key_ends.failed ?
				 df_no_memory(err) :
				 df_write_text(&writer.base, segment);
	df_buffer_free(&writer.keys);
	df_buffer_free(&writer.key_ends);
	return status;
}

const DfEncoder df_json_encoder = {encode, df_end_text_file,
								   DF_BEST_TEXT_SEGMENT, DF_LEAST_TEXT_SEGMENT};
