/*-------------------------------------------------------------------------
 *
 * transcript.h
 *	  Write down all that a reading of CSV or JSON text gives.
 *
 * The reader is driven as the engine drives it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_TEST_TRANSCRIPT_H
#define DF_TEST_TRANSCRIPT_H

#include <inttypes.h>
#include <stdlib.h>

#include "base/cpu.h"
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
		copy[text.len + i] = "\"\n,\r\\1]e"[(text.len + i) % 8];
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
	const DfTextFormat *format =
		spec->format == DF_FORMAT_JSON ? &df_json_format : &df_csv_format;
	bool stored[MAX_TEST_COLUMNS];
	DfSplitter *splitter;
	DfDecoder *decoder;
	DfBuffer out = {0};
	DfError err;
	size_t len = 0;
	bool last = false;

	memset(stored, true, sizeof(stored));
	if (format->open(spec, stored, &splitter, &err) != DF_OK ||
		format->create_decoder(spec, &decoder, &err) != DF_OK)
		abort();
	while (!last)
	{
		DfChunk chunk;
		size_t consumed;
		char *copy;

		len = DF_MIN(len + DF_MAX(step, len), text.len);
		last = len == text.len;
		copy = padded_copy((DfString){text.data, len});
		if (format->split(splitter, (DfString){copy, len}, last, &chunk,
						  &consumed, &err) != DF_OK ||
			(chunk.text.len > 0 &&
			 (format->begin(decoder, splitter, &chunk, &err) != DF_OK ||
			  write_chunk(spec, decoder, &out, &err) != DF_OK)) ||
			(last && format->finish != NULL &&
			 format->finish(splitter, &err) != DF_OK))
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
	format->close(splitter);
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

#endif
