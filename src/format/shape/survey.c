/*-------------------------------------------------------------------------
 *
 * survey.c
 *	  Count records in a shape: a decoder's, or those at the start of an object.
 *
 * A sample goes through the same splitters and decoders as a scan, as a table
 * whose only column is the whole record, so what it finds is what scans read.
 *
 *-------------------------------------------------------------------------
 */
#include "format/shape/survey.h"

#include <stdlib.h>

#include "base/names.h"
#include "base/text.h"
#include "format/csv/decoder.h"
#include "format/path.h"

/* The tokens of {"name": [ */
#define WRAPPER_NAME 1
#define WRAPPER_ARRAY 3

typedef struct Reading
{
	DfReadSpec spec;
	const DfTextFormat *format;
	DfSplitter *splitter;
	DfDecoder *decoder;
	DfRecords records;
	DfShape *shape; /* of this sample alone */
	DfSampleFacts *facts;
} Reading;

typedef struct HashedField
{
	uint64_t hash;
	DfShapeNode *node;
} HashedField;

static int
compare_hashes(const void *left, const void *right)
{
	const HashedField *a = left;
	const HashedField *b = right;

	return DF_COMPARE(a->hash, b->hash);
}

/* Sorts the fields.  Returns whether any had a namesake unknown before. */
static bool
find_namesakes(HashedField *fields, size_t count, bool mark)
{
	bool found = false;

	qsort(fields, count, sizeof(HashedField), compare_hashes);
	for (size_t i = 1; i < count; i++)
	{
		DfShapeNode *a = fields[i - 1].node;
		DfShapeNode *b = fields[i].node;

		if (fields[i - 1].hash != fields[i].hash || a == b)
			continue;
		found |= !a->has_namesake || !b->has_namesake;
		a->has_namesake |= mark;
		b->has_namesake |= mark;
	}
	return found;
}

static void
add_hashed(DfBuffer *fields, DfShapeNode *node)
{
	df_buffer_append(fields, &(HashedField){df_name_hash(node->name), node},
					 sizeof(HashedField));
}

/* Mark the keys of one record that differ only in case. */
static DfStatus
mark_in_record(DfShape *shape, DfString record, DfJsonTape *tape,
			   DfBuffer *fields, DfError *err)
{
	DF_TRY(df_json_scan(tape, record, true, (DfJsonNesting){0}, err));
	if (tape->kinds[0] != '{')
		return DF_OK;
	fields->len = 0;
	for (uint32_t key = 1; tape->kinds[key] != '}';
		 key = df_json_next(tape, key + 2))
	{
		DfShapeNode *field;

		DF_TRY(df_shape_json_field(shape, shape->root,
								   df_json_unquote(df_json_text(tape, key)),
								   &field, err));
		add_hashed(fields, field);
	}
	DF_TRY(df_buffer_check(fields, err));
	(void) find_namesakes(DF_ITEMS(fields, HashedField),
						  DF_COUNT(fields, HashedField), true);
	return DF_OK;
}

static DfStatus
add_records(const DfVector *vector, const DfSelection *rows, DfShape *shape,
			DfJsonTape *tape, DfError *err)
{
	for (int i = 0; i < rows->count; i++)
	{
		uint32_t entry = df_vector_entry(vector, rows->rows[i]);

		if (vector->states[entry] == DF_NULL)
			shape->root->counts[DF_KIND_NULL]++;
		else
			DF_TRY(df_shape_add_json_text(
				shape, shape->root, df_vector_text(vector, entry), tape, err));
	}
	return DF_OK;
}

/* The records are read again only if two keys of the shape differ in case. */
static DfStatus
mark_namesakes(const DfVector *vector, const DfSelection *rows, DfShape *shape,
			   DfJsonTape *tape, DfBuffer *fields, DfError *err)
{
	for (DfShapeNode *node = shape->root->fields; node != NULL;
		 node = node->next)
		add_hashed(fields, node);
	DF_TRY(df_buffer_check(fields, err));
	if (fields->len == 0 ||
		!find_namesakes(DF_ITEMS(fields, HashedField),
						DF_COUNT(fields, HashedField), false))
		return DF_OK;
	for (int i = 0; i < rows->count; i++)
	{
		uint32_t entry = df_vector_entry(vector, rows->rows[i]);

		if (vector->states[entry] != DF_NULL)
			DF_TRY(mark_in_record(shape, df_vector_text(vector, entry), tape,
								  fields, err));
	}
	return DF_OK;
}

DfStatus
df_survey_batch(DfDecoder *decoder, int column, const DfSelection *rows,
				DfArena *arena, DfShape *shape, DfError *err)
{
	DfValue values[DF_BATCH_ROWS];
	uint32_t sizes[DF_BATCH_ROWS];
	uint8_t states[DF_BATCH_ROWS];
	DfVector vector = {.values = values, .sizes = sizes, .states = states};
	DfJsonTape tape = {0};
	DfBuffer fields = {0};
	DfStatus status;

	if (decoder->ops->survey != NULL)
		return decoder->ops->survey(decoder, rows, shape, arena, err);

	DF_TRY(decoder->ops->load(decoder, column, rows, &vector, arena, err));
	status = add_records(&vector, rows, shape, &tape, err);
	if (status == DF_OK)
		status = mark_namesakes(&vector, rows, shape, &tape, &fields, err);
	df_json_tape_free(&tape);
	df_buffer_free(&fields);
	return status;
}

static DfStatus
refuse_bad_record(Reading *reading, DfError *err)
{
	const DfBadRecord *bad = DF_ITEMS(&reading->records.bad, DfBadRecord);
	DfString text;

	df_error_set(err, bad->status, "%s", bad->message);
	if (bad->hint != NULL)
		df_error_hint(err, "%s", bad->hint);
	reading->decoder->ops->locate(reading->decoder, bad->row, &err->line,
								  &text);
	return bad->status;
}

static DfStatus
survey_chunk(Reading *reading, DfError *err)
{
	DfRecords *records = &reading->records;
	DfSelection rows;

	for (;;)
	{
		records->bad.len = 0;
		df_arena_reset(&records->arena);
		DF_TRY(reading->decoder->ops->next(reading->decoder, records, err));
		if (records->count == 0)
			return DF_OK;
		if (records->bad.len > 0 && !reading->spec.ignore_errors)
			return refuse_bad_record(reading, err);

		reading->facts->nrecords += records->count;
		df_select_good_records(records, &rows);
		DF_TRY(df_survey_batch(reading->decoder, 0, &rows, &records->arena,
							   reading->shape, err));
	}
}

/*
 * A word above a column of numbers or dates speaks for a header, and a number
 * or date in its place against one.
 */
static int
vote_on_header(const DfShapeNode *field)
{
	DfKinds kinds = df_shape_kinds(field);
	DfInferredType type = df_infer_type(df_ungrouped_kinds(kinds), true);
	DfKind kind = df_kind_of_field(field->name);

	if (!df_may_be_name(kind))
		return -1;
	return field->position == 0 && type != DF_INFERRED_UNKNOWN &&
		   type != df_infer_type(
					   df_ungrouped_kinds(kinds) | (DfKinds) 1 << kind, true);
}

/* A header gives fields even if no row follows it. */
static DfStatus
survey_header(Reading *reading, DfError *err)
{
	const DfCsvLayout *layout = df_csv_splitter_layout(reading->splitter);
	int votes[3] = {0};

	if (layout == NULL)
		return DF_OK;
	for (uint32_t i = 0; i < layout->nfields; i++)
	{
		DfShapeNode *field;

		if (layout->keys[i].unnamed)
			continue;
		DF_TRY(df_csv_shape_field(layout, i, reading->shape, &field, err));
		reading->facts->header_hash += df_name_hash(field->name);
		votes[vote_on_header(field) + 1]++;
	}

	/* In doubt it is a row, since that loses nothing. */
	votes[0] += (int) layout->ncodes;
	reading->facts->header_votes =
		votes[0] > 0 && votes[0] >= votes[2] ? -1 : votes[2] > 0;
	reading->facts->nfields = layout->nfields;
	reading->facts->delimiter = layout->dialect.delimiter;
	return DF_OK;
}

static DfStatus
read_sample(Reading *reading, const DfSample *sample, DfError *err)
{
	static const bool stored = true;
	const DfTextFormat *format = reading->format;
	DfChunk chunk;
	size_t consumed;

	DF_TRY(format->open(&reading->spec, &stored, &reading->splitter, err));
	DF_TRY(format->split(reading->splitter, sample->text, sample->whole, &chunk,
						 &consumed, err));
	if (chunk.text.len > 0)
	{
		DF_TRY(format->create_decoder(&reading->spec, &reading->decoder, err));
		DF_TRY(format->begin(reading->decoder, reading->splitter, &chunk, err));
		DF_TRY(survey_chunk(reading, err));
	}
	if (sample->format == DF_FORMAT_CSV)
		return survey_header(reading, err);
	return sample->whole ? format->finish(reading->splitter, err) : DF_OK;
}

DfStatus
df_survey_sample(const DfReadSpec *spec, const DfSample *sample, DfShape *shape,
				 DfSampleFacts *facts, DfError *err)
{
	DfColumn record = {.name = "record",
					   .type.id = DF_TYPE_JSON,
					   .path = &df_whole_record,
					   .stored = true,
					   .wanted = true};
	Reading reading = {.spec = *spec,
					   .facts = facts,
					   .format = sample->format == DF_FORMAT_CSV ?
									 &df_csv_format :
									 &df_json_format};
	DfStatus status;

	*facts = (DfSampleFacts){0};
	reading.spec.is_survey = true;
	reading.spec.header_is_assumed = false;
	reading.spec.ncolumns = 1;
	reading.spec.columns = &record;
	DF_TRY(df_shape_create_like(shape, &reading.shape, err));
	status = read_sample(&reading, sample, err);
	if (status == DF_OK)
		status = df_shape_merge(shape, reading.shape, err);

	if (reading.decoder != NULL)
		reading.decoder->ops->free(reading.decoder);
	if (reading.splitter != NULL)
		reading.format->close(reading.splitter);
	df_buffer_free(&reading.records.bad);
	df_arena_free(&reading.records.arena);
	df_shape_free(reading.shape);
	return status;
}

static bool
is_wrapper(const DfJsonTape *tape)
{
	uint32_t end;

	if (tape->nvalid <= WRAPPER_ARRAY + 1 ||
		memcmp(tape->kinds, "{\":[", WRAPPER_ARRAY + 1) != 0)
		return false;
	end = DF_MIN(tape->closes[WRAPPER_ARRAY], tape->nvalid);
	for (uint32_t item = WRAPPER_ARRAY + 1; item < end;
		 item = df_json_next(tape, item))
	{
		if (tape->kinds[item] != '{')
			return false;
		if (tape->closes[item] >= end)
			break;
	}

	/* No more than the closing brace may follow. */
	return end + 1 >= tape->nvalid ||
		   (tape->kinds[end + 1] == '}' && end + 2 == tape->ntokens);
}

DfStatus
df_find_wrapped_records(const DfSample *sample, DfBuffer *path, DfError *err)
{
	DfJsonTape tape = {0};
	DfStatus status = df_json_scan(&tape, sample->text, sample->whole,
								   (DfJsonNesting){0}, err);

	if (status == DF_OK && is_wrapper(&tape))
	{
		DfString name = df_json_unquote(df_json_text(&tape, WRAPPER_NAME));

		if (df_valid_text_length(name) == name.len &&
			memchr(name.data, '\\', name.len) == NULL)
		{
			df_buffer_append_char(path, '$');
			df_append_path_name(path, name, false);
			df_buffer_append_string(path, df_string("[*]"));
		}
		status = df_buffer_check(path, err);
	}
	df_json_tape_free(&tape);
	return status;
}

void
df_follow_wrapper(DfWrapperTrail *trail, DfString text)
{
	for (size_t i = 0; i < text.len; i++)
	{
		char c = text.data[i];

		if (trail->past_array)
			trail->has_more |= c != '}' && !df_json_is_space(c);
		else if (trail->escaped)
			trail->escaped = false;
		else if (c == '"')
			trail->in_string = !trail->in_string;
		else if (trail->in_string)
			trail->escaped = c == '\\';
		else if (df_json_is_open(c))
			trail->depth++;
		else if (df_json_is_close(c))
			trail->past_array = --trail->depth == 1;
	}
}
