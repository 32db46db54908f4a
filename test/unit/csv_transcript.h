/*-------------------------------------------------------------------------
 *
 * csv_transcript.h
 *	  Write down all that a reading of CSV text gives.
 *
 * One transcript comes from the real reader, driven as the engine drives it,
 * and one from a reference that takes a byte at a time.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_TEST_CSV_TRANSCRIPT_H
#define DF_TEST_CSV_TRANSCRIPT_H

#include <inttypes.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "base/text.h"
#include "format/path.h"
#include "format/text_format.h"

#define MAX_TEST_COLUMNS 8

static inline void
write_value(DfBuffer *out, bool is_null, DfString value)
{
	df_buffer_printf(out, is_null ? " NULL" : " %zu:", value.len);
	if (!is_null)
		df_buffer_append_string(out, value);
}

static inline DfStatus
write_batch(const DfReadSpec *spec, DfDecoder *decoder, DfRecords *records,
			DfBuffer *out, DfError *err)
{
	static DfValue values[DF_BATCH_ROWS];
	static uint32_t sizes[DF_BATCH_ROWS];
	static uint8_t states[DF_BATCH_ROWS];
	static DfSelection one = {.count = 1};
	DfVector vector = {.values = values, .sizes = sizes, .states = states};
	size_t nbad = 0;

	for (int row = 0; row < records->count; row++)
	{
		const DfBadRecord *bad = DF_ITEMS(&records->bad, DfBadRecord);
		int64_t line;
		DfString text;

		decoder->ops->locate(decoder, row, &line, &text);
		df_buffer_printf(out, "\n%" PRId64, line);
		if (nbad < DF_COUNT(&records->bad, DfBadRecord) && bad[nbad].row == row)
		{
			df_buffer_printf(out, " bad");
			nbad++;
			continue;
		}
		one.rows[0] = (uint16_t) row;
		for (int column = 0; column < spec->ncolumns; column++)
		{
			DF_TRY(decoder->ops->load(decoder, column, &one, &vector,
									  &records->arena, err));
			write_value(out, states[row] == DF_NULL,
						df_vector_text(&vector, (uint32_t) row));
		}
	}
	return DF_OK;
}

static inline DfStatus
write_chunk(const DfReadSpec *spec, DfDecoder *decoder, DfBuffer *out,
			DfError *err)
{
	DfStatus status;
	int count;

	do
	{
		DfRecords records = {0};

		status = decoder->ops->next(decoder, &records, err);
		if (status == DF_OK)
			status = write_batch(spec, decoder, &records, out, err);
		count = records.count;
		df_buffer_free(&records.bad);
		df_arena_free(&records.arena);
	} while (status == DF_OK && count > 0);
	return status;
}

/* A copy whose padding is as misleading as can be, and ends its allocation. */
static inline char *
padded_copy(DfString text)
{
	char *copy = malloc(text.len + DF_PADDING);

	memcpy(copy, text.data, text.len);
	for (size_t i = 0; i < DF_PADDING; i++)
		copy[text.len + i] = "\"\n,\r\\"[(text.len + i) % 5];
	return copy;
}

/* An error replaces the rows: how many precede it depends on the chunks. */
static inline void
write_error(DfBuffer *out, DfStatus status, int64_t line)
{
	out->len = 0;
	df_buffer_printf(out, "error %d on line %" PRId64, status, line);
}

/* Read a text that arrives "step" bytes at a time. */
static inline DfBuffer
read_transcript(const DfReadSpec *spec, DfString text, size_t step)
{
	bool stored[MAX_TEST_COLUMNS];
	DfSplitter *splitter;
	DfDecoder *decoder;
	DfBuffer out = {0};
	DfError err;
	size_t len = 0;
	bool last = false;

	memset(stored, true, sizeof(stored));
	if (df_csv_format.open(spec, stored, &splitter, &err) != DF_OK ||
		df_csv_format.create_decoder(spec, &decoder, &err) != DF_OK)
		abort();
	while (!last)
	{
		DfChunk chunk;
		size_t consumed;
		char *copy;

		len = DF_MIN(len + DF_MAX(step, len), text.len);
		last = len == text.len;
		copy = padded_copy((DfString){text.data, len});
		if (df_csv_format.split(splitter, (DfString){copy, len}, last, &chunk,
								&consumed, &err) != DF_OK ||
			(chunk.text.len > 0 &&
			 (df_csv_format.begin(decoder, splitter, &chunk, &err) != DF_OK ||
			  write_chunk(spec, decoder, &out, &err) != DF_OK)))
		{
			write_error(&out, err.status, err.line);
			last = true;
		}
		else if (last && consumed != len)
			abort();
		free(copy);
		df_string_advance(&text, consumed);
		len -= consumed;
	}
	decoder->ops->free(decoder);
	df_csv_format.close(splitter);
	return out;
}

typedef struct Reference
{
	const DfReadSpec *spec;
	const char *at;
	const char *end;
	int64_t line;

	/* Of the record being read */
	DfBuffer values;
	bool misquoted;
	bool unclosed;
} Reference;

static inline bool
next_is(const Reference *ref, int ahead, char c)
{
	return ref->end - ref->at > ahead && ref->at[ahead] == c;
}

static inline char
take_byte(Reference *ref)
{
	ref->line += next_is(ref, 0, '\n') ||
				 (next_is(ref, 0, '\r') && !next_is(ref, 1, '\n'));
	return *ref->at++;
}

static inline bool
at_field_end(const Reference *ref)
{
	return ref->at == ref->end || *ref->at == ref->spec->delimiter ||
		   *ref->at == '\n' || *ref->at == '\r';
}

static inline void
take_quoted(Reference *ref, DfBuffer *value)
{
	char quote = ref->spec->quote;
	char escape = ref->spec->escape;

	for (ref->at++; ref->at < ref->end;)
	{
		if ((*ref->at == escape && next_is(ref, 1, escape)) ||
			((*ref->at == escape || *ref->at == quote) &&
			 next_is(ref, 1, quote)))
			ref->at++;
		else if (*ref->at == quote)
			break;
		df_buffer_append_char(value, take_byte(ref));
	}
	ref->unclosed = ref->at == ref->end;
	ref->at += !ref->unclosed;
	while (!at_field_end(ref))
		ref->misquoted |= take_byte(ref) != ' ';
}

/* Returns the field as it was written. */
static inline DfString
take_field(Reference *ref)
{
	const char *null = ref->spec->null_marker ? ref->spec->null_marker : "";
	DfString raw = {ref->at, 0};
	DfBuffer value = {0};
	bool quoted;

	while (!at_field_end(ref) && *ref->at == ' ')
		ref->at++;
	quoted = next_is(ref, 0, ref->spec->quote);
	if (quoted)
		take_quoted(ref, &value);
	while (!at_field_end(ref))
		ref->at++;
	raw.len = (size_t) (ref->at - raw.data);
	write_value(&ref->values, !quoted && df_string_equal(raw, df_string(null)),
				quoted ? df_buffer_string(&value) : raw);
	df_buffer_free(&value);
	return raw;
}

static inline bool
spans_lines(DfString field)
{
	while (field.len > 0 && df_is_space(field.data[field.len - 1]))
		field.len--;
	return memchr(field.data, '\n', field.len) != NULL ||
		   memchr(field.data, '\r', field.len) != NULL;
}

static inline void
take_record(Reference *ref, DfBuffer *out)
{
	DfString text = {ref->at, 0};
	int64_t line = ref->line;
	int64_t field_line;
	DfString field;
	int nfields = 0;
	bool all_empty = true;
	bool all_blank = true;

	ref->values.len = 0;
	ref->misquoted = false;
	do
	{
		ref->at += nfields++ > 0;
		field_line = ref->line;
		field = take_field(ref);
		all_empty &= field.len == 0;
		all_blank &= df_string_trim(field).len == 0;
	} while (next_is(ref, 0, ref->spec->delimiter));
	text.len = (size_t) (ref->at - text.data);
	if (ref->at < ref->end && take_byte(ref) == '\r' && next_is(ref, 0, '\n'))
		(void) take_byte(ref);

	if (ref->unclosed && spans_lines(field))
		write_error(out, DF_BAD_DATA, field_line);
	else if (nfields == ref->spec->ncolumns ?
				 all_empty && ref->spec->null_marker == NULL :
				 all_blank)
		return;
	else if (ref->unclosed || ref->misquoted ||
			 nfields != ref->spec->ncolumns ||
			 df_valid_text_length(text) < text.len)
		df_buffer_printf(out, "\n%" PRId64 " bad", line);
	else
	{
		df_buffer_printf(out, "\n%" PRId64, line);
		df_buffer_append_string(out, df_buffer_string(&ref->values));
	}
}

/* What the rows below a header of the spec's columns should give. */
static inline DfBuffer
reference_transcript(const DfReadSpec *spec, DfString rows)
{
	Reference ref = {
		.spec = spec, .at = rows.data, .end = rows.data + rows.len, .line = 2};
	DfBuffer out = {0};

	while (ref.at < ref.end)
		take_record(&ref, &out);
	df_buffer_free(&ref.values);
	return out;
}

/* Whether every level gives this transcript, which is then freed. */
static inline bool
reads_as(const DfReadSpec *spec, DfString text, size_t step, DfBuffer expected)
{
	bool same = true;

	for (int level = DF_SIMD_PORTABLE; level <= DF_SIMD_AVX512; level++)
	{
		DfBuffer actual;

		df_simd_set_cap((DfSimdLevel) level);
		actual = read_transcript(spec, text, step);
		same &= df_string_equal(df_buffer_string(&actual),
								df_buffer_string(&expected));
		df_buffer_free(&actual);
	}
	df_buffer_free(&expected);
	return same;
}

/* One of many specs, with columns a, b and so on, chosen by eight bits. */
static inline DfReadSpec
choose_spec(unsigned bits)
{
	static DfColumn columns[] = {
		{.name = "a", .wanted = true},
		{.name = "b", .wanted = true},
		{.name = "c", .wanted = true},
		{.name = "d", .wanted = true},
	};
	static const char *const nulls[] = {NULL, NULL, "", "\\N"};

	return (DfReadSpec){
		.ncolumns = 1 + (int) (bits & 3),
		.columns = columns,
		.delimiter = ",,\t "[bits >> 2 & 3],
		.quote = '"',
		.escape = (bits >> 4 & 3) == 0 ? '\\' : '"',
		.null_marker = nulls[bits >> 6 & 3],
	};
}

/* Put a header above some rows, and compare the two transcripts. */
static inline bool
agrees_with_reference(const DfReadSpec *spec, DfString rows, size_t step)
{
	DfBuffer text = {0};
	bool same;

	for (int i = 0; i < spec->ncolumns; i++)
		df_buffer_printf(&text, "%s%c", spec->columns[i].name,
						 i + 1 < spec->ncolumns ? spec->delimiter : '\n');
	df_buffer_append_string(&text, rows);
	same = reads_as(spec, df_buffer_string(&text), step,
					reference_transcript(spec, rows));
	df_buffer_free(&text);
	return same;
}

/*
 * Whether a text reads the same in steps as at once, when six more bits leave
 * the reader to find its header, delimiter and columns.
 */
static inline bool
steps_do_not_matter(DfReadSpec spec, unsigned bits, DfString text, size_t step)
{
	static const DfPath whole_record = {.text = "$"};
	static DfColumn record = {
		.name = "record", .path = &whole_record, .wanted = true};

	spec.header = (DfHeaderMode) ((bits & 3) % 3);
	if (bits & 4)
		spec.missing_columns = DF_MISSING_NULL;
	if (bits & (8 | 16))
		spec.delimiter = 0;
	if (bits & 32)
	{
		spec.ncolumns = 1;
		spec.columns = &record;
	}
	return reads_as(&spec, text, step, read_transcript(&spec, text, text.len));
}

#endif
