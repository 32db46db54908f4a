/*-------------------------------------------------------------------------
 *
 * text_source.c
 *	  Cut a CSV or JSON object into chunks of whole records.
 *
 * The text of a chunk is decompressed, or just copied, into the buffer of the
 * thread that will decode it, which brings it into that core's cache.  The
 * unfinished record at its end is carried over to the next turn.
 *
 *-------------------------------------------------------------------------
 */
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/source.h"
#include "format/text_format.h"
#include "format/text_stream.h"

typedef struct TextSource
{
	DfSource base;
	const DfSourceContext *context;
	DfFormat format;
	DfTextStream *stream;  /* NULL before the first turn and after the last */
	size_t range_consumed; /* of the first range that has arrived */
	DfSplitter *splitter;
	DfBuffer carried;
	size_t split_at; /* splitting less text than this is no use */
} TextSource;

static const DfTextFormat *
text_format(const TextSource *source)
{
	return source->format == DF_FORMAT_JSON ? &df_json_format : &df_csv_format;
}

/* Replace "to" with what "from" holds after "skip" bytes, and empty "from". */
static DfStatus
move_text(const TextSource *source, DfBuffer *from, size_t skip, DfBuffer *to,
		  DfError *err)
{
	to->len = 0;

	/* Copying a long record in every turn would take quadratic time. */
	if (skip == 0 && from->len > source->context->chunk_size)
	{
		DfBuffer empty = *to;

		*to = *from;
		*from = empty;
		return DF_OK;
	}
	if (from->len > skip)
		df_buffer_append(to, from->data + skip, from->len - skip);
	from->len = 0;
	return df_buffer_check(to, err);
}

/* Append up to a chunk of text, from the ranges that have arrived. */
static DfStatus
read_text(TextSource *source, DfSourceInput *input, DfBuffer *text, bool *ended,
		  DfError *err)
{
	const DfSourceContext *context = source->context;
	size_t target = text->len + context->chunk_size;

	while (text->len < target && !*ended && input->arrived.first != NULL)
	{
		const DfFetchedRange *range = input->arrived.first;
		const DfGetRequest *request = &range->request;
		DfString rest = {range->data + source->range_consumed,
						 request->len - source->range_consumed};

		if (source->stream == NULL)
		{
			DF_TRY(df_text_stream_open(rest, context->spec->encoding,
									   &source->stream, err));
			input->serial = df_text_stream_is_compressed(source->stream);
		}
		DF_TRY(df_text_stream_read(source->stream, &rest,
								   request->offset + request->len ==
									   context->object->size,
								   text, target, ended, err));

		source->range_consumed = request->len - rest.len;
		if (text->len < target || *ended)
		{
			df_range_free(df_range_list_pop(&input->arrived));
			source->range_consumed = 0;
		}
	}
	return DF_OK;
}

/* Consumes nothing while it is still open which format the text is in. */
static DfStatus
split_text(TextSource *source, DfString text, bool last, DfChunk *chunk,
		   size_t *consumed, DfError *err)
{
	const DfSourceContext *context = source->context;

	*chunk = (DfChunk){.first_line = 1};
	*consumed = 0;
	if (source->format == DF_FORMAT_AUTO)
		source->format = df_format_of_text(text);
	if (source->format == DF_FORMAT_AUTO)
		return DF_OK;
	if (source->splitter == NULL)
		DF_TRY(text_format(source)->open(context->spec, context->stored,
										 &source->splitter, err));
	return text_format(source)->split(source->splitter, text, last, chunk,
									  consumed, err);
}

/* The line that the text has reached, for an error of the stream's. */
static int64_t
line_at_end(TextSource *source, DfString text)
{
	DfError ignored;
	DfChunk chunk;
	size_t consumed;
	const char *start;

	if (text.len == 0 ||
		split_text(source, text, false, &chunk, &consumed, &ignored) != DF_OK)
		return 0;
	start = chunk.text.len > 0 ? chunk.text.data : text.data + consumed;
	return chunk.first_line +
		   (int64_t) df_count_byte(
			   (DfString){start, (size_t) (text.data + text.len - start)},
			   '\n');
}

DfStatus
df_record_too_large(int64_t line, DfError *err)
{
	df_error_set(err, DF_TOO_LARGE, "record is larger than %zu MB",
				 DF_MAX_RECORD_BYTES / DF_MB);
	df_error_hint(err, "Look for a quote or bracket that is never closed.  If "
					   "the records are inside one JSON value, set the table "
					   "option \"json_path\".");
	err->line = line;
	return DF_TOO_LARGE;
}

static DfStatus
begin_chunk(TextSource *source, const DfChunk *chunk, DfWorkspace *workspace,
			DfTurn *turn, DfError *err)
{
	DfDecoder **decoder = &workspace->decoders[source->format];

	if (*decoder == NULL)
		DF_TRY(text_format(source)->create_decoder(source->context->spec,
												   decoder, err));
	DF_TRY(text_format(source)->begin(*decoder, source->splitter, chunk, err));
	turn->decoder = *decoder;
	return DF_OK;
}

static void
end_stream(TextSource *source)
{
	if (source->stream != NULL)
		df_text_stream_close(source->stream);
	source->stream = NULL;
	df_buffer_free(&source->carried);
}

static DfStatus
text_advance(DfSource *base, DfSourceInput *input, DfWorkspace *workspace,
			 DfTurn *turn, DfError *err)
{
	TextSource *source = (TextSource *) base;
	DfBuffer *text = &workspace->text;
	DfChunk chunk = {0};
	size_t consumed = 0;

	DF_TRY(move_text(source, &source->carried, 0, text, err));
	if (!df_buffer_reserve(text, source->context->chunk_size))
		return df_no_memory(err);
	if (read_text(source, input, text, &turn->exhausted, err) != DF_OK)
	{
		err->line = line_at_end(source, df_buffer_string(text));
		return err->status;
	}

	if (turn->exhausted || text->len >= source->split_at)
	{
		DF_TRY(split_text(source, df_buffer_string(text), turn->exhausted,
						  &chunk, &consumed, err));
		if (text->len - consumed > DF_MAX_RECORD_BYTES)
			return df_record_too_large(chunk.first_line, err);
		source->split_at =
			consumed > 0 ? 0 : DF_MIN(2 * text->len, DF_MAX_RECORD_BYTES + 1);
	}

	if (turn->exhausted)
		end_stream(source);
	else
		DF_TRY(move_text(source, text, consumed, &source->carried, err));

	return chunk.text.len > 0 ?
			   begin_chunk(source, &chunk, workspace, turn, err) :
			   DF_OK;
}

static DfStatus
text_finish(DfSource *base, DfError *err)
{
	TextSource *source = (TextSource *) base;

	if (source->splitter == NULL || text_format(source)->finish == NULL)
		return DF_OK;
	return text_format(source)->finish(source->splitter, err);
}

static void
text_close(DfSource *base)
{
	TextSource *source = (TextSource *) base;

	end_stream(source);
	if (source->splitter != NULL)
		text_format(source)->close(source->splitter);
	df_free(source);
}

DfStatus
df_text_source_open(const DfSourceContext *context, DfFormat format,
					DfSourceInput *input, DfSource **source, DfError *err)
{
	static const DfSourceOps ops = {
		.advance = text_advance, .finish = text_finish, .close = text_close};
	TextSource *text = df_alloc(sizeof(TextSource));
	uint64_t head = df_input_head_size(input);

	if (text == NULL)
		return df_no_memory(err);
	*text =
		(TextSource){.base.ops = &ops, .context = context, .format = format};

	if (head < context->object->size)
		df_input_want_stream(input, head, context->object->size - head);
	input->needed = 1;
	*source = &text->base;
	return DF_OK;
}
