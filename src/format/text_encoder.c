/*-------------------------------------------------------------------------
 *
 * text_encoder.c
 *	  What the encoders of CSV and JSON share.
 *
 *-------------------------------------------------------------------------
 */
#include "format/text_encoder.h"

#include <errno.h>
#include <iconv.h>

#include "base/limits.h"
#include "batch/spell.h"
#include "format/compress.h"

/* No encoding needs more for a byte of UTF-8, shifts included. */
#define MAX_EXPANSION 4

DfStatus
df_write_in_pattern(DfTextWriter *writer, const DfField *field, DfScalar value,
					DfString *text)
{
	writer->scratch.len = 0;
	if (value.state != DF_VALUE ||
		!df_spell_in_pattern(&field->type, field->type.time_pattern,
							 value.value.integer, &writer->scratch))
		return df_unwritable(
			field, value,
			field->type.id == DF_TYPE_DATE ?
				"In its date_format, it would not read back the same." :
				"In its timestamp_format, it would not read back the same.",
			writer->err);
	*text = df_buffer_string(&writer->scratch);
	return df_buffer_check(&writer->scratch, writer->err);
}

static DfStatus
row_is_too_long(const DfTextWriter *writer, int row)
{
	const DfWriteSpec *spec = writer->spec;
	const char *column = NULL;
	uint32_t longest = 0;

	for (int i = 0; i < spec->nfields; i++)
	{
		const DfVector *vector = &writer->columns[i];

		if (df_holds_text(spec->fields[i].type.id, vector->states[row]) &&
			vector->sizes[row] >= longest)
		{
			longest = vector->sizes[row];
			column = spec->fields[i].column;
		}
	}
	df_error_set(writer->err, DF_TOO_LARGE,
				 "cannot write a record of more than %zu MB",
				 DF_MAX_RECORD_BYTES / DF_MB);
	if (column != NULL)
		df_error_detail(writer->err, "Its longest value is in column \"%s\".",
						column);
	return DF_TOO_LARGE;
}

static DfStatus
write_pack(DfTextWriter *writer, DfPack pack)
{
	const DfWriteSpec *spec = writer->spec;

	for (int i = 0; i < spec->nfields; i++)
		df_unpack_column(&pack, spec->fields[i].type.id, &writer->columns[i],
						 0);
	for (int row = 0; row < pack.count; row++)
	{
		size_t start = writer->text.len;

		DF_TRY(writer->write_row(writer, row));
		if (DF_UNLIKELY(writer->text.len - start > DF_MAX_RECORD_BYTES))
			return row_is_too_long(writer, row);
	}
	return DF_OK;
}

static DfStatus
write_rows(DfTextWriter *writer, const DfPackedRows *rows)
{
	int nfields = writer->spec->nfields;

	writer->columns =
		df_arena_alloc(&writer->arena, (size_t) nfields * sizeof(DfVector));
	for (int i = 0; i < nfields; i++)
	{
		if (writer->columns == NULL ||
			!df_allocate_vector(&writer->columns[i],
								DF_MIN(rows->nrows, DF_BATCH_ROWS),
								&writer->arena))
			return df_no_memory(writer->err);
	}

	df_buffer_reserve(&writer->text, rows->size + rows->size / 2);
	for (size_t i = 0; i < rows->npieces; i++)
	{
		for (DfString piece = rows->pieces[i]; piece.len > 0;)
			DF_TRY(write_pack(writer, df_take_pack(&piece)));
	}
	return df_buffer_check(&writer->text, writer->err);
}

/* Returns false, and leaves *input at the character, if one has no code. */
static bool
convert(iconv_t converter, DfString *input, DfBuffer *out)
{
	while (input->len > 0 &&
		   df_buffer_reserve(out, (input->len + 4) * MAX_EXPANSION))
	{
		char *to = out->data + out->len;
		size_t room = out->capacity - out->len;
		size_t inexact =
			iconv(converter, (char **) &input->data, &input->len, &to, &room);

		if (inexact == 0)
			iconv(converter, NULL, NULL, &to, &room);
		out->len = (size_t) (to - out->data);
		if (inexact != 0 && (inexact != (size_t) -1 || errno != E2BIG))
			return false;
	}
	return true;
}

/* Convert the text to the spec's encoding, in the scratch buffer. */
static DfStatus
transcode(DfTextWriter *writer)
{
	const char *encoding = writer->spec->encoding;
	iconv_t converter = iconv_open(encoding, "UTF-8");
	DfString rest = df_buffer_string(&writer->text);
	DfBuffer *out = &writer->scratch;
	bool converted;

	if (converter == (iconv_t) -1) /* NOLINT(performance-no-int-to-ptr) */
		return df_fail(writer->err, DF_BAD_OPTION,
					   "cannot write in encoding \"%s\"", encoding);
	out->len = 0;
	converted = convert(converter, &rest, out);
	iconv_close(converter);
	if (!converted)
	{
		df_error_set(writer->err, DF_UNWRITABLE,
					 "cannot write text in encoding \"%s\"", encoding);
		df_error_detail(writer->err,
						"It lacks the first character of \"%.*s%s\".",
						DF_SHOWN(rest));
		return DF_UNWRITABLE;
	}
	return df_buffer_check(out, writer->err);
}

/* Only the start of a file may have a byte-order mark. */
static DfString
without_mark(DfString text, const char *encoding)
{
	static const DfString marks[] = {{"\xFF\xFE\0\0", 4},
									 {"\0\0\xFE\xFF", 4},
									 {"\xFF\xFE", 2},
									 {"\xFE\xFF", 2}};

	if (df_ascii_lower(encoding[0]) != 'u')
		return text;
	for (size_t i = 0; i < DF_LENGTHOF(marks); i++)
	{
		if (df_string_starts_with(text, marks[i]))
			return (DfString){text.data + marks[i].len,
							  text.len - marks[i].len};
	}
	return text;
}

static DfStatus
finish_text(DfTextWriter *writer, DfSegment *segment)
{
	const DfWriteSpec *spec = writer->spec;
	DfCompressor compressor = {.kind = spec->compression};
	DfString text = df_buffer_string(&writer->text);
	DfStatus status;

	if (spec->encoding != NULL)
	{
		DF_TRY(transcode(writer));
		text = df_buffer_string(&writer->scratch);
		if (!segment->starts_file)
			text = without_mark(text, spec->encoding);
	}
	else if (spec->compression == DF_COMPRESSION_NONE)
	{
		segment->data = writer->text;
		writer->text = (DfBuffer){0};
		return DF_OK;
	}
	status = df_compress_stretch(&compressor, text, segment->starts_file,
								 &segment->data, &segment->notes, writer->err);
	df_compressor_free(&compressor);
	return status;
}

DfStatus
df_write_text(DfTextWriter *writer, DfSegment *segment)
{
	DfStatus status = write_rows(writer, &segment->rows);

	if (status == DF_OK)
		status = finish_text(writer, segment);
	df_buffer_free(&writer->text);
	df_buffer_free(&writer->scratch);
	df_arena_free(&writer->arena);
	return status;
}

DfStatus
df_end_text_file(const DfWriteSpec *spec, DfString notes, DfBuffer *out,
				 DfError *err)
{
	df_end_stretches(spec->compression, notes, out);
	return df_buffer_check(out, err);
}
