/*-------------------------------------------------------------------------
 *
 * encoder.c
 *	  Write rows as CSV.
 *
 *-------------------------------------------------------------------------
 */
#include "base/lanes.h"
#include "base/text.h"
#include "batch/spell.h"
#include "format/text_encoder.h"

/* All that df_spell_value() writes. */
#define SPELT_CHARACTERS "0123456789+-.: BCaeflrstu"

typedef uint64_t Words __attribute__((vector_size(16)));

typedef struct CsvWriter
{
	DfTextWriter base;
	DfString null_marker;
	Lane delimiters;
	Lane quotes;
	bool values_are_plain; /* no spelt value can need quotes */
} CsvWriter;

/* The text is padded. */
static inline bool
has_special_byte(const CsvWriter *writer, DfString text)
{
	static const Lane places = {0, 1, 2,  3,  4,  5,  6,  7,
								8, 9, 10, 11, 12, 13, 14, 15};
	Lane found = {0};

	for (size_t at = 0; at < text.len; at += sizeof(Lane))
	{
		uint8_t count = (uint8_t) DF_MIN(text.len - at, sizeof(Lane));
		Lane bytes = load_lane(text.data + at);

		found |=
			(Lane) (((bytes == writer->delimiters) | (bytes == writer->quotes) |
					 (bytes == '\n') | (bytes == '\r')) &
					(places < count));
	}
	return (((Words) found)[0] | ((Words) found)[1]) != 0;
}

/* Alone on a line, spaces would be blank, and \. would end a COPY. */
static inline bool
needs_quotes(const CsvWriter *writer, DfString text)
{
	return text.len == 0 || has_special_byte(writer, text) ||
		   df_is_space(text.data[0]) ||
		   df_string_equal(text, writer->null_marker) ||
		   df_string_equal(text, (DfString){"\\.", 2});
}

static void
append_quoted(CsvWriter *writer, DfString text)
{
	DfBuffer *out = &writer->base.text;
	char quote = writer->base.spec->quote;
	char escape = writer->base.spec->escape;
	char *to;

	if (!df_buffer_reserve(out, 2 * text.len + 2))
		return;
	to = out->data + out->len;
	*to++ = quote;
	for (size_t i = 0; i < text.len; i++)
	{
		if (text.data[i] == quote || text.data[i] == escape)
			*to++ = escape;
		*to++ = text.data[i];
	}
	*to++ = quote;
	out->len = (size_t) (to - out->data);
}

/* At the start of a file, it could pass for a byte-order mark or for bzip2. */
static bool
could_mislead(const DfWriteSpec *spec, DfString text)
{
	/* Which characters have the bytes of UTF-8's mark depends on the encoding. */
	if (spec->encoding != NULL && text.len > 0 && (text.data[0] & 0x80) != 0)
		return true;
	return df_string_starts_with(text, df_string(DF_BYTE_ORDER_MARK)) ||
		   df_string_starts_with(text, df_string("BZh"));
}

static inline void
append_text(CsvWriter *writer, DfString text)
{
	DfBuffer *out = &writer->base.text;

	if (needs_quotes(writer, text) ||
		(DF_UNLIKELY(out->len == 0) && could_mislead(writer->base.spec, text)))
		append_quoted(writer, text);
	else if (df_buffer_reserve(out, text.len))
	{
		df_copy_padded(out->data + out->len, text.data, text.len);
		out->len += text.len;
	}
}

/* Any value that is not NULL, in its column's spelling. */
static DfStatus
append_styled(CsvWriter *writer, const DfField *field, DfScalar value)
{
	DfBuffer *scratch = &writer->base.scratch;
	char room[DF_MAX_SPELT_BYTES];
	DfString text;
	char *point;

	if (field->type.time_pattern != NULL)
	{
		DF_TRY(df_write_in_pattern(&writer->base, field, value, &text));
		append_text(writer, text);
		return DF_OK;
	}

	scratch->len = 0;
	df_buffer_append_string(scratch,
							df_spell_scalar(field->type.id, value, room));
	DF_TRY(df_buffer_check(scratch, writer->base.err));
	if (field->type.decimal_separator != 0 &&
		(point = memchr(scratch->data, '.', scratch->len)) != NULL)
		*point = field->type.decimal_separator;
	append_text(writer, df_buffer_string(scratch));
	return DF_OK;
}

static DfStatus
refuse_null_row(const CsvWriter *writer)
{
	DfError *err = writer->base.err;

	df_error_set(err, DF_UNWRITABLE,
				 "cannot write a CSV row in which every value is NULL");
	df_error_detail(err, "It would read back as a blank line, not as a row.");
	df_error_hint(err,
				  "Set the table option \"null\", for example to \"\\N\".");
	return DF_UNWRITABLE;
}

/* Readers take a first line such as sep=; for no row, even in quotes. */
static DfStatus
check_first_line(const DfTextWriter *writer, int row)
{
	const DfField *field = &writer->spec->fields[0];
	DfScalar value = df_vector_scalar(&writer->columns[0], (uint32_t) row);

	if (df_holds_text(field->type.id, value.state) &&
		value.size + (uint32_t) writer->spec->nfields == strlen("sep=;\n") &&
		value.size >= 4 &&
		(memcmp(value.value.text, "sep=", 4) == 0 ||
		 memcmp(value.value.text, "SEP=", 4) == 0))
		return df_unwritable(field, value,
							 "Without a header, it would name the delimiter.",
							 writer->err);
	return DF_OK;
}

static DfStatus
write_row(DfTextWriter *base, int row)
{
	CsvWriter *writer = (CsvWriter *) base;
	const DfWriteSpec *spec = base->spec;
	DfBuffer *out = &base->text;
	int nnulls = 0;

	if (DF_UNLIKELY(out->len == 0) && !spec->header)
		DF_TRY(check_first_line(base, row));
	for (int i = 0; i < spec->nfields; i++)
	{
		const DfType *type = &spec->fields[i].type;
		DfScalar value = df_vector_scalar(&base->columns[i], (uint32_t) row);
		bool is_styled =
			type->time_pattern != NULL || type->decimal_separator != 0;

		if (value.state == DF_NULL)
		{
			df_buffer_append_string(out, writer->null_marker);
			nnulls++;
		}
		else if (!is_styled && df_holds_text(type->id, value.state))
			append_text(writer, df_scalar_text(value));
		else if (is_styled || !writer->values_are_plain)
			DF_TRY(append_styled(writer, &spec->fields[i], value));
		else if (df_buffer_reserve(out, DF_MAX_SPELT_BYTES))
			out->len =
				(size_t) (df_spell_value(type->id, value.value, value.size,
										 out->data + out->len) -
						  out->data);
		df_buffer_append_char(out,
							  i + 1 < spec->nfields ? spec->delimiter : '\n');
	}
	if (nnulls == spec->nfields && spec->null_marker == NULL)
		return refuse_null_row(writer);
	return DF_OK;
}

/* A reader that looks for the delimiter must not find another in a name. */
static void
write_header(CsvWriter *writer)
{
	const DfWriteSpec *spec = writer->base.spec;

	for (int i = 0; i < spec->nfields; i++)
	{
		DfString name = df_string(spec->fields[i].name);
		const char special[] = {spec->delimiter, spec->quote, '\0'};

		if (strpbrk(name.data, ",;|\t\r\n#") != NULL ||
			strpbrk(name.data, special) != NULL || name.data[0] == ' ' ||
			could_mislead(spec, name))
			append_quoted(writer, name);
		else
			df_buffer_append_string(&writer->base.text, name);
		df_buffer_append_char(&writer->base.text,
							  i + 1 < spec->nfields ? spec->delimiter : '\n');
	}
}

static bool
is_spelt_character(char c)
{
	return c != '\0' && strchr(SPELT_CHARACTERS, c) != NULL;
}

static DfStatus
encode(const DfWriteSpec *spec, DfSegment *segment, DfError *err)
{
	const char *null_marker = spec->null_marker ? spec->null_marker : "";
	CsvWriter writer = {
		.base = {.spec = spec, .err = err, .write_row = write_row},
		.null_marker = df_string(null_marker),
		.delimiters = (Lane){0} + (uint8_t) spec->delimiter,
		.quotes = (Lane){0} + (uint8_t) spec->quote,
		.values_are_plain = !is_spelt_character(spec->delimiter) &&
							!is_spelt_character(spec->quote) &&
							!is_spelt_character(null_marker[0])};

	if (segment->starts_file && spec->header)
		write_header(&writer);
	return df_write_text(&writer.base, segment);
}

const DfEncoder df_csv_encoder = {encode, df_end_text_file,
								  DF_BEST_TEXT_SEGMENT, DF_LEAST_TEXT_SEGMENT};
