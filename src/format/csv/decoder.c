/*-------------------------------------------------------------------------
 *
 * decoder.c
 *	  Turn chunks of CSV records into batches.
 *
 * A batch is an index of separators.  Moving to it checks the form of every
 * record; loading a column then touches only the fields that are asked for.
 *
 *-------------------------------------------------------------------------
 */
#include "format/csv/decoder.h"

#include "base/memory.h"
#include "base/text.h"
#include "format/shape/misfits.h"
#include "format/shape/shape.h"
#include "format/shape/thousands.h"
#include "format/text_chunk.h"

typedef struct CsvDecoder
{
	DfDecoder base;
	DfString null_marker;

	/*
	 * A line of only delimiters is what a spreadsheet leaves of a blank row,
	 * unless the table says how NULL is written: then it is data.
	 */
	bool keep_empty_rows;

	const DfCsvLayout *layout;
	DfChunkCursor cursor;
	DfString rest; /* of the chunk, after this batch */
	DfBuffer json;

	DfCsvRecord rows[DF_BATCH_ROWS];
	DfCsvIndex index;
} CsvDecoder;

static DfString
record_text(const CsvDecoder *csv, DfCsvRecord record)
{
	return df_csv_fields(&csv->index, record.edges, 0, record.nfields);
}

static inline DfString
field_text(const CsvDecoder *csv, DfCsvRecord record, uint32_t field)
{
	return df_csv_fields(&csv->index, record.edges, field, field + 1);
}

/* The same, less the space that may be part of the delimiter before it. */
static inline DfString
value_text(const CsvDecoder *csv, DfCsvRecord record, uint32_t field)
{
	DfString text = field_text(csv, record, field);

	if (csv->layout->spaced && field > 0 &&
		df_csv_starts_padded(&csv->layout->dialect, text))
		df_string_advance(&text, 1);
	return text;
}

/* As where files were joined, or appended to. */
static inline bool
repeats_header(DfString header, DfString text)
{
	DfString mark = df_string(DF_BYTE_ORDER_MARK);

	if (text.len == mark.len + header.len && df_string_starts_with(text, mark))
		df_string_advance(&text, mark.len);
	return df_string_equal(text, header);
}

/* A blank row from a program that quotes everything, its header too: "","". */
static inline bool
has_only_quotes(const CsvDecoder *csv, DfString text, uint32_t nfields)
{
	char quote = csv->layout->dialect.quote;

	if (text.len != 3 * nfields - 1 || nfields == 1 || csv->keep_empty_rows ||
		csv->layout->header.data[0] != quote)
		return false;
	for (size_t i = 0; i < text.len; i += 3)
	{
		if (text.data[i] != quote || text.data[i + 1] != quote)
			return false;
	}
	return true;
}

/* Whether a record with the right number of fields is yet no row. */
static inline bool
is_filler(const CsvDecoder *csv, DfString text, uint32_t nfields)
{
	if (text.len < nfields)
		return !csv->keep_empty_rows;
	return csv->layout->has_typed_field &&
		   (repeats_header(csv->layout->header, text) ||
			has_only_quotes(csv, text, nfields));
}

/* Whether a record is no row, good or bad. */
static bool
is_skipped(const CsvDecoder *csv, DfCsvRecord record)
{
	if (record.nfields == csv->layout->nfields)
		return is_filler(csv, record_text(csv, record), record.nfields);

	for (uint32_t i = 0; i < record.nfields; i++)
	{
		if (df_string_trim(field_text(csv, record, i)).len > 0)
			return false;
	}
	return true;
}

/* The first fault in a record's quotes, unless one is never closed. */
static DfCsvQuoting
find_quoting_fault(const CsvDecoder *csv, DfCsvRecord record, DfString *faulty)
{
	DfCsvQuoting fault = DF_CSV_UNQUOTED;

	for (uint32_t i = 0; csv->index.irregular && i < record.nfields; i++)
	{
		DfString field = field_text(csv, record, i);
		DfCsvQuoting quoting = df_csv_unquote(&csv->layout->dialect, &field);

		if (quoting > DF_MAX(fault, DF_CSV_QUOTED))
		{
			fault = quoting;
			*faulty = field;
		}
	}
	return fault;
}

static DfString
first_line_of(DfString text)
{
	size_t len = 0;

	while (len < text.len && text.data[len] != '\n' && text.data[len] != '\r')
		len++;
	return (DfString){text.data, len};
}

static DfStatus
reject_quoting(CsvDecoder *csv, DfCsvQuoting fault, DfString field,
			   DfRecords *records, DfError *err)
{
	const char *message = df_csv_quoting_message(fault);
	DfString text = df_string_trim(field);
	DfString shown = first_line_of(text);

	/* To skip this as one row would be to drop the rest of the object. */
	if (fault == DF_CSV_UNCLOSED && shown.len < text.len)
	{
		df_error_set(err, DF_BAD_DATA, "%s: %.*s%s", message, DF_SHOWN(shown));
		df_error_hint(err, DF_CSV_QUOTING_HINT);
		err->line = df_cursor_line(&csv->cursor, field.data);
		return DF_BAD_DATA;
	}
	return df_add_bad_record(records, records->count, DF_BAD_DATA,
							 fault == DF_CSV_ESCAPED_NUL ? NULL :
														   DF_CSV_QUOTING_HINT,
							 err, "%s: %.*s%s", message, DF_SHOWN(text));
}

static const char *
field_count_hint(const CsvDecoder *csv, DfCsvRecord record)
{
	const DfCsvLayout *layout = csv->layout;
	DfString text = record_text(csv, record);

	if (record.nfields == 1 || text.data[0] == '#')
		return "If it is a footer or a comment, set the option \"on_error\" to \"ignore\". Otherwise check \"delimiter\".";
	if (record.nfields == layout->nfields + 1 &&
		layout->spec->header == DF_HEADER_BY_NAME &&
		field_text(csv, record, layout->nfields).len == 0)
		return "If each row ends in a delimiter that the header lacks, declare the columns in order and set the option \"header\" to \"skip\". Otherwise check that values which contain the delimiter are quoted.";
	if (!layout->dialect.is_text && memchr(text.data, '\\', text.len) != NULL)
		return "Check the option \"delimiter\". If backslashes escape it, as from MySQL or Redshift, set \"format\" to \"text\".";
	if (record.nfields > layout->nfields &&
		layout->spec->header == DF_HEADER_BY_NAME &&
		df_csv_count_field_columns(layout) == 0)
		return "Check the option \"delimiter\", and that values which contain it are quoted. If the header is below a title, declare the columns.";
	return "Check the option \"delimiter\", and that values which contain it are quoted.";
}

static DfStatus
reject_field_count(const CsvDecoder *csv, DfCsvRecord record,
				   DfRecords *records, DfError *err)
{
	uint32_t expected = csv->layout->nfields;

	return df_add_bad_record(
		records, records->count, DF_BAD_DATA, field_count_hint(csv, record),
		err, "row has too %s fields: %u instead of %u",
		record.nfields < expected ? "few" : "many", record.nfields, expected);
}

static DfStatus
refuse_wide_record(CsvDecoder *csv, const char *start, DfError *err)
{
	DfStatus status = df_csv_too_many_fields(err);

	err->line = df_cursor_line(&csv->cursor, start);
	return status;
}

/* Note it if the record that is about to become a row is a bad one. */
static DfStatus
check_record(CsvDecoder *csv, DfCsvRecord record, DfRecords *records,
			 DfError *err)
{
	const DfCsvLayout *layout = csv->layout;
	DfString text = record_text(csv, record);
	DfString field = text;
	DfCsvQuoting fault = find_quoting_fault(csv, record, &field);

	if (record.nfields > DF_MAX_FIELDS)
		return refuse_wide_record(csv, text.data, err);
	if (fault != DF_CSV_UNCLOSED &&
		!df_cursor_valid_before(&csv->cursor, text.data + text.len))
		return df_cursor_reject_invalid(&csv->cursor, text.data + text.len,
										records, records->count, err);
	if (fault != DF_CSV_UNQUOTED)
		return reject_quoting(csv, fault, field, records, err);
	if (record.nfields != layout->nfields)
		return reject_field_count(csv, record, records, err);
	if (layout->trailing_delimiter &&
		field_text(csv, record, record.nfields - 1).len > 0)
		return df_add_bad_record(records, records->count, DF_BAD_DATA, NULL,
								 err,
								 "row has too many fields: %u instead of %u",
								 record.nfields, record.nfields - 1);
	return DF_OK;
}

/* Take records from "number" as rows, while there is plainly nothing wrong. */
static uint32_t
take_plain_records(CsvDecoder *csv, uint32_t number, DfRecords *records)
{
	const DfCsvIndex *index = &csv->index;
	const uint32_t nrecords = index->irregular ? 0 : index->nrecords;
	const uint32_t nfields = csv->layout->nfields;
	const bool trailing = csv->layout->trailing_delimiter;
	DfCsvRecord *row = &csv->rows[records->count];

	for (; number < nrecords; number++)
	{
		DfCsvRecord record = df_csv_record(index, number);
		DfString text = record_text(csv, record);

		if (record.nfields != nfields || is_filler(csv, text, nfields) ||
			!df_cursor_valid_before(&csv->cursor, text.data + text.len) ||
			(trailing && field_text(csv, record, nfields - 1).len > 0))
			break;
		*row++ = record;
	}
	records->count = (int) (row - csv->rows);
	return number;
}

static DfStatus
take_records(CsvDecoder *csv, DfRecords *records, DfError *err)
{
	uint32_t number = 0;

	while ((number = take_plain_records(csv, number, records)) <
		   csv->index.nrecords)
	{
		DfCsvRecord record = df_csv_record(&csv->index, number++);

		if (record.nfields <= DF_MAX_FIELDS && is_skipped(csv, record))
			continue;
		DF_TRY(check_record(csv, record, records, err));
		csv->rows[records->count++] = record;
	}
	return DF_OK;
}

static DfStatus
csv_next(DfDecoder *decoder, DfRecords *records, DfError *err)
{
	CsvDecoder *csv = DF_CONTAINER_OF(CsvDecoder, base, decoder);

	records->count = 0;
	while (records->count == 0 && csv->rest.len > 0)
	{
		df_csv_index(&csv->layout->dialect, csv->rest, true,
					 csv->layout->batch_rows, &csv->index);
		if (csv->index.nrecords == 0)
			return refuse_wide_record(csv, csv->rest.data, err);
		df_csv_pass_records(&csv->index, &csv->rest);
		DF_TRY(take_records(csv, records, err));
	}
	return DF_OK;
}

static inline void
set_entry(DfVector *vector, int row, DfString text, DfState state)
{
	vector->values[row].text = text.data;
	vector->sizes[row] = (uint32_t) text.len;
	vector->states[row] = (uint8_t) state;
}

/*
 * Turn a field of a good row into its value, and say if that is DF_RAW or
 * DF_NULL.  False if out of memory.
 */
static inline bool
decode_field(const CsvDecoder *csv, DfString *field, DfState *state,
			 DfArena *arena)
{
	const DfCsvDialect *dialect = &csv->layout->dialect;
	bool quoted;

	if (csv->index.irregular)
		quoted = df_csv_unquote(dialect, field) == DF_CSV_QUOTED;
	else if ((quoted = field->len > 0 && field->data[0] == dialect->quote))
		*field = (DfString){field->data + 1, field->len - 2};

	*state =
		!quoted && df_string_equal(*field, csv->null_marker) ? DF_NULL : DF_RAW;
	if (!csv->index.has_escapes)
		return true;
	return quoted ? df_csv_unescape(dialect, field, arena) :
					!dialect->is_text || *state == DF_NULL ||
						df_csv_unescape_bare(*dialect, field, arena);
}

static DfStatus
load_field(const CsvDecoder *csv, uint32_t field, bool empty_is_null,
		   const DfSelection *rows, DfVector *vector, DfArena *arena,
		   DfError *err)
{
	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->rows[i];
		DfString text = value_text(csv, csv->rows[row], field);
		DfState state;

		if (!decode_field(csv, &text, &state, arena))
			return df_no_memory(err);
		set_entry(vector, row, text,
				  empty_is_null && text.len == 0 ? DF_NULL : state);
	}
	return DF_OK;
}

/*
 * The same without a branch, where quotes are only around fields and NULL is
 * the empty field.  "vector" is a copy, which stores cannot alias.
 */
static void
load_simple_field(const CsvDecoder *csv, uint32_t field, bool empty_is_null,
				  const DfSelection *rows, DfVector vector)
{
	const char quote = csv->layout->dialect.quote;
	const char *text = csv->index.text;
	const int count = rows->count;

	for (int i = 0; i < count; i++)
	{
		int row = rows->rows[i];
		const int32_t *edges = csv->rows[row].edges + field;
		const char *start = text + (edges[0] + 1);
		size_t len = (size_t) (edges[1] - edges[0] - 1);
		size_t quoted = (size_t) (len > 0) & (size_t) (*start == quote);
		DfString value = {start + quoted, len - 2 * quoted};

		set_entry(&vector, row, value,
				  (empty_is_null ? value.len : len) > 0 ? DF_RAW : DF_NULL);
	}
}

static bool
ungroup_numbers(char separator, const DfSelection *rows, DfVector *vector,
				DfArena *arena)
{
	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->rows[i];
		DfString text = df_vector_text(vector, (uint32_t) row);

		if (!df_ungroup(&text, separator, arena))
			return false;
		set_entry(vector, row, text, vector->states[row]);
	}
	return true;
}

static bool
write_json(CsvDecoder *csv, DfCsvRecord record, DfArena *arena)
{
	DfBuffer *json = &csv->json;

	json->len = 0;
	df_buffer_append_char(json, '{');
	for (uint32_t i = 0; i < record.nfields; i++)
	{
		const DfCsvKey *key = &csv->layout->keys[i];
		DfString text = value_text(csv, record, i);
		DfState state;

		if (key->unnamed && text.len == 0)
			continue;
		if (!decode_field(csv, &text, &state, arena))
			return false;
		if (json->len > 1)
			df_buffer_append_char(json, ',');
		df_buffer_append_string(json, key->json);
		if (state == DF_NULL)
			df_buffer_append_string(json, df_string("null"));
		else
			df_append_json_string(json, text);
	}
	df_buffer_append_char(json, '}');
	return !json->failed;
}

static DfStatus
load_whole_records(CsvDecoder *csv, const DfSelection *rows, DfVector *vector,
				   DfArena *arena, DfError *err)
{
	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->rows[i];
		const char *copy =
			write_json(csv, csv->rows[row], arena) ?
				df_arena_copy(arena, df_buffer_string(&csv->json)) :
				NULL;

		if (copy == NULL)
			return df_no_memory(err);
		set_entry(vector, row, (DfString){copy, csv->json.len}, DF_NESTED);
	}
	return DF_OK;
}

static DfStatus
csv_load(DfDecoder *decoder, int column, const DfSelection *rows,
		 DfVector *vector, DfArena *arena, DfError *err)
{
	CsvDecoder *csv = DF_CONTAINER_OF(CsvDecoder, base, decoder);
	int field = csv->layout->fields[column];
	const DfColumn *spec = &csv->layout->spec->columns[column];
	DfTypeId type = spec->type.id;

	/*
	 * A program that quotes every field writes a missing number as "".  Where
	 * the type has no empty value, that can mean nothing else.
	 */
	bool empty_is_null = csv->null_marker.len == 0 && type != DF_TYPE_TEXT &&
						 type != DF_TYPE_OTHER;

	if (field == DF_CSV_WHOLE_RECORD)
		return load_whole_records(csv, rows, vector, arena, err);
	if (field == DF_CSV_ABSENT)
	{
		for (int i = 0; i < rows->count; i++)
			set_entry(vector, rows->rows[i], df_string(""), DF_NULL);
		return DF_OK;
	}
	if (csv->index.irregular || csv->index.has_escapes || csv->layout->spaced ||
		csv->null_marker.len > 0)
		DF_TRY(load_field(csv, (uint32_t) field, empty_is_null, rows, vector,
						  arena, err));
	else
		load_simple_field(csv, (uint32_t) field, empty_is_null, rows, *vector);
	if (spec->thousands_separator != 0 &&
		!ungroup_numbers(spec->thousands_separator, rows, vector, arena))
		return df_no_memory(err);
	if (df_may_have_misfits(spec))
		df_mark_misfits(&spec->type, true, vector, rows);
	return DF_OK;
}

static DfKind
kind_of_value(const CsvDecoder *csv, DfString text, char thousands)
{
	DfKind kind = df_kind_of_field(text);

	if (kind == DF_KIND_EMPTY && csv->null_marker.len > 0)
		return DF_KIND_TEXT;

	/* The field's own separator is gone by now, so this has another. */
	if (kind >= DF_KIND_GROUPED_NUMBER && thousands != 0)
		return DF_KIND_TEXT;

	/* Where commas divide fields, "1,2" may as well be a list. */
	if (kind == DF_KIND_COMMA_NUMBER && csv->layout->dialect.delimiter == ',')
		return DF_KIND_COMMA_DOUBTFUL;
	return kind;
}

static bool
is_always_empty(const CsvDecoder *csv, uint32_t field, const DfSelection *rows)
{
	for (int i = 0; i < rows->count; i++)
	{
		if (value_text(csv, csv->rows[rows->rows[i]], field).len > 0)
			return false;
	}
	return true;
}

/* That of a column that reads the field, or else the table's. */
static char
thousands_separator_of(const DfCsvLayout *layout, uint32_t field)
{
	for (int i = 0; i < layout->spec->ncolumns; i++)
	{
		if (layout->spec->columns[i].thousands_separator != 0 &&
			layout->fields[i] == (int) field)
			return layout->spec->columns[i].thousands_separator;
	}
	return layout->spec->thousands_separator;
}

static DfStatus
survey_field(const CsvDecoder *csv, uint32_t field, const DfSelection *rows,
			 const DfShape *shape, DfShapeNode *node, DfArena *arena,
			 DfError *err)
{
	char thousands = thousands_separator_of(csv->layout, field);

	for (int i = 0; i < rows->count; i++)
	{
		DfString text = value_text(csv, csv->rows[rows->rows[i]], field);
		DfState state;
		DfKind kind;

		if (!decode_field(csv, &text, &state, arena) ||
			(thousands != 0 && !df_ungroup(&text, thousands, arena)))
			return df_no_memory(err);
		if (state == DF_NULL)
		{
			node->counts[DF_KIND_NULL]++;
			continue;
		}
		kind = kind_of_value(csv, text, thousands);
		df_shape_add_text(shape, node, text, kind);

		/* Semicolons are the delimiter where the comma is the decimal mark. */
		if (kind == DF_KIND_NUMBER && csv->layout->dialect.delimiter == ';' &&
			thousands == 0)
			node->nmaybe_grouped += df_grouped_length(text, '.') == text.len;
	}
	return DF_OK;
}

static DfStatus
csv_survey(DfDecoder *decoder, const DfSelection *rows, DfShape *shape,
		   DfArena *arena, DfError *err)
{
	CsvDecoder *csv = DF_CONTAINER_OF(CsvDecoder, base, decoder);

	shape->root->counts[DF_KIND_OBJECT] += rows->count;
	for (uint32_t field = 0; field < csv->layout->nfields; field++)
	{
		DfShapeNode *node;

		if (csv->layout->keys[field].unnamed &&
			is_always_empty(csv, field, rows))
			continue;
		DF_TRY(df_csv_shape_field(csv->layout, field, shape, &node, err));
		DF_TRY(survey_field(csv, field, rows, shape, node, arena, err));
	}
	return DF_OK;
}

static void
csv_locate(DfDecoder *decoder, int row, int64_t *line, DfString *text)
{
	CsvDecoder *csv = DF_CONTAINER_OF(CsvDecoder, base, decoder);

	*text = record_text(csv, csv->rows[row]);
	*line = df_cursor_line(&csv->cursor, text->data);

	/* A quote that is never closed takes in the last line end. */
	while (text->len > 0 && (text->data[text->len - 1] == '\n' ||
							 text->data[text->len - 1] == '\r'))
		text->len--;
}

static void
csv_free(DfDecoder *decoder)
{
	CsvDecoder *csv = DF_CONTAINER_OF(CsvDecoder, base, decoder);

	df_buffer_free(&csv->json);
	df_free(csv);
}

DfStatus
df_csv_create_decoder(const DfReadSpec *spec, DfDecoder **decoder, DfError *err)
{
	static const DfDecoderOps ops = {csv_next, csv_load, csv_locate, csv_free,
									 csv_survey};
	CsvDecoder *csv = df_alloc(sizeof(CsvDecoder));

	if (csv == NULL)
		return df_no_memory(err);

	/* The arrays are large, and mostly never touched. */
	memset(csv, 0, offsetof(CsvDecoder, rows));
	csv->base.ops = &ops;
	csv->keep_empty_rows = spec->null_marker != NULL;
	csv->null_marker = df_string(csv->keep_empty_rows ? spec->null_marker : "");
	*decoder = &csv->base;
	return DF_OK;
}

void
df_csv_begin_chunk(DfDecoder *decoder, const DfCsvLayout *layout,
				   const DfChunk *chunk)
{
	CsvDecoder *csv = DF_CONTAINER_OF(CsvDecoder, base, decoder);

	csv->layout = layout;
	csv->rest = chunk->text;
	df_cursor_begin(&csv->cursor, chunk, !layout->dialect.is_text);
}
