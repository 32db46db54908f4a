/*-------------------------------------------------------------------------
 *
 * reader.c
 *	  Read JSON records as the rows of a table.
 *
 * Moving to a batch checks its records and notes where the wanted values are.
 * Their text is not touched again unless the engine asks for it.
 *
 *-------------------------------------------------------------------------
 */
#include <stdatomic.h>

#include "base/memory.h"
#include "base/text.h"
#include "format/json/matcher.h"
#include "format/json/records.h"
#include "format/shape/misfits.h"
#include "format/text_chunk.h"

/* Spans are zeroed for this many records at a time. */
#define ROWS_ZEROED 64

#define RECORD_PATH_HINT \
	"Set the option \"json_path\" to where the records are, such as \"$.Records[*]\"."

/* An object, with what its decoders have found in it. */
typedef struct JsonObject
{
	const DfReadSpec *spec;
	const bool *stored;
	DfJsonSplitter splitter;

	atomic_bool has_values;
	atomic_bool route_matched;
	atomic_bool has_rows;
	atomic_bool has_column[];
} JsonObject;

typedef struct JsonDecoder
{
	DfDecoder base;
	const DfReadSpec *spec;
	DfJsonMatcher *matcher;
	size_t nspans; /* for each row */

	/* The chunk. */
	JsonObject *object;
	DfChunkCursor cursor;
	DfJsonRecords records;
	bool surveying; /* the object has yet to show the columns that it must */

	/* The batch. */
	DfBuffer spans; /* of DfJsonSpan, from the start of the chunk */
	bool has_escapes;

	DfJsonTape scratch_tape;
} JsonDecoder;

static DfStatus
open_object(const DfReadSpec *spec, const bool *stored, DfSplitter **splitter,
			DfError *err)
{
	JsonObject *object = df_alloc_zero(
		sizeof(JsonObject) + (size_t) spec->ncolumns * sizeof(atomic_bool));

	if (object == NULL)
		return df_no_memory(err);
	object->spec = spec;
	object->stored = stored;
	object->splitter.route = df_json_route(spec->json_path);
	*splitter = (DfSplitter *) object;
	return DF_OK;
}

static DfStatus
split_object(DfSplitter *splitter, DfString text, bool last, DfChunk *chunk,
			 size_t *consumed, DfError *err)
{
	return df_json_split(&((JsonObject *) splitter)->splitter, text, last,
						 chunk, consumed, err);
}

/* The first stored column that has, or has not, been seen; else -1. */
static int
first_column(const JsonObject *object, bool seen)
{
	for (int i = 0; i < object->spec->ncolumns; i++)
	{
		if (object->stored[i] && object->has_column[i] == seen)
			return i;
	}
	return -1;
}

/* The first column that must be seen, and has not been; else NULL. */
static const DfColumn *
missing_column(const JsonObject *object)
{
	const DfReadSpec *spec = object->spec;

	for (int i = 0; i < spec->ncolumns; i++)
	{
		if (object->stored[i] && !object->has_column[i] &&
			(spec->missing_columns == DF_MISSING_ERROR ||
			 spec->columns[i].required))
			return &spec->columns[i];
	}
	return NULL;
}

static bool
lacks_columns(const JsonObject *object)
{
	return first_column(object, false) >= 0 &&
		   (first_column(object, true) < 0 || missing_column(object) != NULL);
}

static DfStatus
report_missing_columns(const JsonObject *object, DfError *err)
{
	if (first_column(object, true) < 0)
	{
		df_error_set(err, DF_NO_COLUMN,
					 "no column of the table is in any JSON record");
		df_error_hint(err, "Check the names of the columns. " RECORD_PATH_HINT);
		return DF_NO_COLUMN;
	}

	df_error_set(err, DF_NO_COLUMN, "column \"%s\" is in no JSON record",
				 missing_column(object)->name);
	df_error_hint(err, "%s", df_missing_column_hint(missing_column(object)));
	return DF_NO_COLUMN;
}

static DfStatus
finish_object(DfSplitter *splitter, DfError *err)
{
	const JsonObject *object = (JsonObject *) splitter;
	const DfPath *path = object->spec->json_path;

	if (path != NULL && object->has_values && !object->route_matched)
	{
		df_error_set(err, DF_BAD_DATA, "json_path \"%s\" matches nothing",
					 path->text);
		df_error_hint(
			err,
			"Names in \"json_path\" are case-sensitive. The option \"exclude\" leaves out objects of another kind.");
		return DF_BAD_DATA;
	}
	if (object->has_rows && lacks_columns(object))
		return report_missing_columns(object, err);
	return DF_OK;
}

static void
close_object(DfSplitter *splitter)
{
	df_free(splitter);
}

static DfJsonSpan *
row_spans(const JsonDecoder *decoder, int row)
{
	return DF_ITEMS(&decoder->spans, DfJsonSpan) +
		   (size_t) row * decoder->nspans;
}

/* Empty if there is no such value. */
static inline DfString
value_text(const JsonDecoder *decoder, int row, DfJsonSlots slots)
{
	const DfJsonSpan *spans = row_spans(decoder, row);
	DfJsonSpan span = spans[slots.by_path];

	if (span.end == 0)
		span = spans[slots.by_flat_name];
	return df_json_trim_end((DfString){
		decoder->cursor.chunk.text.data + span.start, span.end - span.start});
}

static void
set_row_text(JsonDecoder *decoder, int row, DfString text)
{
	size_t start = (size_t) (text.data - decoder->cursor.chunk.text.data);

	row_spans(decoder, row)[0] =
		(DfJsonSpan){(uint32_t) start, (uint32_t) (start + text.len)};
}

/* Whether text is UTF-8 without NULs.  What precedes it no longer matters. */
static inline bool
is_valid_text(JsonDecoder *decoder, DfString text)
{
	if (!df_cursor_valid_before(&decoder->cursor, text.data))
		df_cursor_validate_from(&decoder->cursor, text.data);
	return df_cursor_valid_before(&decoder->cursor, text.data + text.len);
}

/* Note a row as bad if a wanted string in it can be no text. */
static DfStatus
check_storable(const JsonDecoder *decoder, DfRecords *records, int row,
			   DfError *err)
{
	for (int i = 0; i < decoder->spec->ncolumns; i++)
	{
		const DfColumn *column = &decoder->spec->columns[i];
		DfString text;
		DfString escape;

		if (!column->wanted || !decoder->object->stored[i] ||
			column->type.id == DF_TYPE_JSON)
			continue;
		text = value_text(decoder, row, df_json_slots(decoder->matcher, i));
		if (text.len > 0 && text.data[0] == '"' &&
			!df_json_is_storable(df_json_unquote(text), &escape))
			return df_add_bad_record(
				records, row, DF_BAD_DATA,
				"A column of type json keeps such escapes as they are.", err,
				"value for column \"%s\" has the escape \"%.*s%s\", which cannot be converted to text",
				column->name, DF_SHOWN(escape));
	}
	return DF_OK;
}

static DfStatus
add_record(JsonDecoder *decoder, DfRecords *records, int row, DfError *err)
{
	const DfJsonTape *tape = &decoder->records.tape;
	uint32_t record = decoder->records.record;
	DfString text = df_json_span(tape, record, df_json_skip(tape, record));

	set_row_text(decoder, row, text);
	if (!is_valid_text(decoder, text))
		return df_cursor_reject_invalid(&decoder->cursor, text.data + text.len,
										records, row, err);
	if (text.data[0] != '{' &&
		!df_json_fits_table(decoder->matcher, text.data[0]))
	{
		text = df_json_trim_end(text);
		return df_add_bad_record(
			records, row, DF_BAD_DATA,
			"End the option \"json_path\" with \"[*]\" to read the elements of an array, or give a column the option \"path\" with the value \"$\" to read whole records.",
			err, "JSON record is not an object: %.*s%s", DF_SHOWN(text));
	}

	DF_TRY(df_json_match(decoder->matcher, tape, record,
						 decoder->cursor.chunk.text.data,
						 row_spans(decoder, row), err));
	decoder->has_escapes |= tape->has_escapes;
	return tape->has_unstorable ? check_storable(decoder, records, row, err) :
								  DF_OK;
}

/* Without a format, a first character may have been all that spoke for JSON. */
static const char *
syntax_hint(const JsonDecoder *decoder)
{
	const DfJsonSyntaxError *error = &decoder->records.error;
	DfString bad = error->text;
	bool is_at_start = decoder->cursor.chunk.first_line == 1 &&
					   error->text.data == decoder->cursor.chunk.text.data;

	df_string_advance(&bad, error->offset);
	if (df_string_starts_with(bad, df_string("NaN")) ||
		df_string_starts_with(bad, df_string("Infinity")) ||
		df_string_starts_with(bad, df_string("-Infinity")))
		return "JSON has no NaN or Infinity, though Python writes them. Have it write null or a string.";
	return decoder->spec->format == DF_FORMAT_AUTO && is_at_start ?
			   "If the object is CSV, set the option \"format\"." :
			   NULL;
}

static DfStatus
add_bad_line(JsonDecoder *decoder, DfRecords *records, int row, DfError *err)
{
	DfString line = decoder->records.error.text;
	DfError problem;

	set_row_text(decoder, row, line);
	if (!is_valid_text(decoder, line))
		return df_cursor_reject_invalid(&decoder->cursor, line.data + line.len,
										records, row, err);
	if (df_json_report(&decoder->records.error, &problem) == DF_NO_MEMORY)
		return df_no_memory(err);
	return df_add_bad_record(records, row, problem.status, syntax_hint(decoder),
							 err, "%s", problem.message);
}

static DfStatus
report_broken(JsonDecoder *decoder, DfError *err)
{
	const DfJsonSyntaxError *error = &decoder->records.error;
	DfString bad = {error->text.data + error->offset,
					error->text.len - error->offset};

	/* A text that ends too soon is blamed on its last line that has any. */
	if (bad.len == 0 && decoder->records.state.last)
	{
		DfString chunk = df_json_trim_end(decoder->cursor.chunk.text);

		bad.data = chunk.data + chunk.len;
	}

	if (decoder->records.state.layout == DF_JSON_DOCUMENT && bad.len > 0 &&
		df_valid_text_length(bad) == 0)
		(void) df_require_valid_text(bad, err);
	else if (df_json_report(error, err) != DF_NO_MEMORY &&
			 decoder->spec->ignore_errors)
		df_error_hint(err, "The option \"on_error\" can skip malformed JSON "
						   "only where each record has a line to itself.");
	if (syntax_hint(decoder) != NULL)
		df_error_hint(err, "%s", syntax_hint(decoder));
	err->line = df_cursor_line(&decoder->cursor, bad.data);
	return err->status;
}

static DfStatus
zero_more_rows(JsonDecoder *decoder, DfError *err)
{
	DfBuffer *spans = &decoder->spans;
	size_t size = ROWS_ZEROED * decoder->nspans * sizeof(DfJsonSpan);

	if (!df_buffer_reserve(spans, size))
		return df_no_memory(err);
	memset(spans->data + spans->len, 0, size);
	spans->len += size;
	return DF_OK;
}

/* Decoders share these flags, so they are written only to change them. */
static void
raise_flag(atomic_bool *flag, bool condition)
{
	if (condition && !*flag)
		*flag = true;
}

static void
update_survey(JsonDecoder *decoder)
{
	decoder->surveying = lacks_columns(decoder->object);
	df_json_set_survey(decoder->matcher, decoder->surveying);
}

/* Tell the object what a batch had in it. */
static void
share_findings(JsonDecoder *decoder, const DfRecords *records)
{
	JsonObject *object = decoder->object;

	raise_flag(&object->has_values, decoder->records.saw_value);
	raise_flag(&object->route_matched, decoder->records.route_matched);
	raise_flag(&object->has_rows,
			   (size_t) records->count > DF_COUNT(&records->bad, DfBadRecord));
	if (!decoder->surveying)
		return;

	for (int i = 0; i < decoder->spec->ncolumns; i++)
		raise_flag(&object->has_column[i],
				   df_json_saw_column(decoder->matcher, i));
	update_survey(decoder);
}

static DfStatus
next_batch(DfDecoder *base, DfRecords *records, DfError *err)
{
	JsonDecoder *decoder = (JsonDecoder *) base;
	DfJsonFind found = DF_JSON_END;
	int row;

	decoder->spans.len = 0;
	decoder->has_escapes = false;

	for (row = 0; row < DF_BATCH_ROWS; row++)
	{
		if (row % ROWS_ZEROED == 0)
			DF_TRY(zero_more_rows(decoder, err));
		DF_TRY(df_json_records_next(&decoder->records, &found, err));
		if (found == DF_JSON_RECORD)
			DF_TRY(add_record(decoder, records, row, err));
		else if (found == DF_JSON_BAD_LINE)
			DF_TRY(add_bad_line(decoder, records, row, err));
		else
			break;
	}

	/* The rows before a fault come first, as they would in a smaller chunk. */
	if (found == DF_JSON_BROKEN && row == 0)
		return report_broken(decoder, err);
	records->count = row;
	share_findings(decoder, records);
	return DF_OK;
}

/* Replace an object by a copy with only the fields that json_path lists. */
static DfStatus
keep_listed_fields(JsonDecoder *decoder, DfString *object, DfArena *arena,
				   DfError *err)
{
	DfJsonTape *tape = &decoder->scratch_tape;
	char *copy = df_arena_alloc(arena, object->len);
	size_t len = 1;

	if (copy == NULL)
		return df_no_memory(err);
	DF_TRY(df_json_scan(tape, *object, true, (DfJsonNesting){0}, err));

	copy[0] = '{';
	for (uint32_t name = 1; tape->kinds[name] != '}';
		 name = df_json_next(tape, name + 2))
	{
		DfString member = df_json_trim_end(
			df_json_span(tape, name, df_json_skip(tape, name + 2)));

		if (!df_json_keeps_field(&decoder->records.route,
								 df_json_unquote(df_json_text(tape, name))))
			continue;
		if (len > 1)
			copy[len++] = ',';
		memcpy(copy + len, member.data, member.len);
		len += member.len;
	}
	copy[len++] = '}';
	*object = (DfString){copy, len};
	return DF_OK;
}

/* Replace a string's JSON text by the string. */
static inline DfStatus
open_string(const JsonDecoder *decoder, DfString *text, DfArena *arena,
			DfError *err)
{
	char *plain;

	*text = df_json_unquote(*text);
	if (!decoder->has_escapes || memchr(text->data, '\\', text->len) == NULL)
		return DF_OK;

	plain = df_arena_alloc(arena, text->len);
	if (plain == NULL)
		return df_no_memory(err);
	*text = (DfString){plain, df_json_unescape(*text, plain)};
	return DF_OK;
}

/* A column that the object's folders supply leaves its field over. */
static DfJsonSlots
slots_of_column(const JsonDecoder *decoder, int column)
{
	const DfReadSpec *spec = decoder->spec;

	for (int i = 0; spec->columns[column].for_leftovers && i < spec->ncolumns;
		 i++)
	{
		if (spec->columns[i].stored && !decoder->object->stored[i])
			return (DfJsonSlots){0, 0};
	}
	return df_json_slots(decoder->matcher, column);
}

/* A decimal comma is the spelling of strings, so give it to JSON's numbers. */
static DfStatus
respell_numbers(const JsonDecoder *decoder, DfJsonSlots slots,
				const DfSelection *rows, DfVector *vector, DfArena *arena,
				DfError *err)
{
	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->rows[i];
		DfString text = value_text(decoder, row, slots);
		const char *point;
		char *copy;

		if (vector->states[row] != DF_RAW || text.data[0] == '"' ||
			(point = memchr(text.data, '.', text.len)) == NULL)
			continue;
		if ((copy = df_arena_copy(arena, text)) == NULL)
			return df_no_memory(err);
		copy[point - text.data] = ',';
		vector->values[row].text = copy;
	}
	return DF_OK;
}

static DfStatus
load_column(DfDecoder *base, int column, const DfSelection *rows,
			DfVector *vector, DfArena *arena, DfError *err)
{
	JsonDecoder *decoder = (JsonDecoder *) base;
	const DfColumn *spec = &decoder->spec->columns[column];
	DfJsonSlots slots = slots_of_column(decoder, column);
	bool as_json = spec->type.id == DF_TYPE_JSON;
	bool is_strict = df_may_have_misfits(spec);
	DfState of_string =
		is_strict && spec->type.id < DF_TYPE_DATE ? DF_MISFIT : DF_RAW;
	bool listed = slots.by_path == 0 && decoder->records.route.fields != NULL;

	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->rows[i];
		DfString text = value_text(decoder, row, slots);
		DfState state = DF_RAW;

		if (text.len == 0 || text.data[0] == 'n')
			state = DF_NULL;
		else if (text.data[0] == '"' && !as_json)
		{
			state = of_string;
			DF_TRY(open_string(decoder, &text, arena, err));
		}
		else if (df_json_is_open(text.data[0]))
		{
			state = DF_NESTED;
			if (listed)
				DF_TRY(keep_listed_fields(decoder, &text, arena, err));
		}

		vector->values[row].text = text.data;
		vector->sizes[row] = (uint32_t) text.len;
		vector->states[row] = state;
	}
	if (spec->is_number && spec->type.decimal_separator == ',')
		DF_TRY(respell_numbers(decoder, slots, rows, vector, arena, err));
	if (is_strict)
		df_mark_misfits(&spec->type, false, vector, rows);
	return DF_OK;
}

static void
locate_row(DfDecoder *base, int row, int64_t *line, DfString *text)
{
	JsonDecoder *decoder = (JsonDecoder *) base;

	*text = value_text(decoder, row, (DfJsonSlots){0, 0});
	*line = df_cursor_line(&decoder->cursor, text->data);
}

static void
free_decoder(DfDecoder *base)
{
	JsonDecoder *decoder = (JsonDecoder *) base;

	df_json_matcher_free(decoder->matcher);
	df_json_tape_free(&decoder->records.tape);
	df_json_tape_free(&decoder->scratch_tape);
	df_buffer_free(&decoder->spans);
	df_free(decoder);
}

static DfStatus
create_decoder(const DfReadSpec *spec, DfDecoder **result, DfError *err)
{
	static const DfDecoderOps ops = {.next = next_batch,
									 .load = load_column,
									 .locate = locate_row,
									 .free = free_decoder};
	DfJsonMatcher *matcher;
	JsonDecoder *decoder;

	DF_TRY(df_json_matcher_create(spec, &matcher, err));
	decoder = df_alloc_zero(sizeof(JsonDecoder));
	if (decoder == NULL)
	{
		df_json_matcher_free(matcher);
		return df_no_memory(err);
	}

	decoder->base.ops = &ops;
	decoder->base.tape = &decoder->records.tape;
	decoder->spec = spec;
	decoder->matcher = matcher;
	decoder->nspans = (size_t) df_json_span_count(matcher);
	*result = &decoder->base;
	return DF_OK;
}

static DfStatus
begin_chunk(DfDecoder *base, DfSplitter *splitter, const DfChunk *chunk,
			DfError *err)
{
	JsonDecoder *decoder = (JsonDecoder *) base;

	decoder->object = (JsonObject *) splitter;
	df_cursor_begin(&decoder->cursor, chunk, false);
	df_json_records_begin(&decoder->records, &decoder->object->splitter.route,
						  chunk);
	if (decoder->spec->reuses_tape)
		df_json_records_scan_at_once(&decoder->records);
	update_survey(decoder);
	return DF_OK;
}

const DfTextFormat df_json_format = {.open = open_object,
									 .split = split_object,
									 .finish = finish_object,
									 .close = close_object,
									 .create_decoder = create_decoder,
									 .begin = begin_chunk};
