/*-------------------------------------------------------------------------
 *
 * text_stream.c
 *	  Turn the bytes of an object into text: decompress, then transcode.
 *
 *-------------------------------------------------------------------------
 */
#include "format/text_stream.h"

#include <errno.h>
#include <iconv.h>

#include "base/memory.h"
#include "base/text.h"
#include "format/decompress.h"
#include "format/text_chunk.h"

/* Enough text to show a byte-order mark, or UTF-16 without one. */
#define START_BYTES 4

/* How much is decompressed at a time for iconv. */
#define TRANSCODE_BYTES (32 * DF_KB)

/* More than iconv makes of any one character. */
#define MAX_CHARACTER_BYTES 32

struct DfTextStream
{
	DfDecompressor *decompressor; /* or NULL */

	const char *encoding; /* NULL if nothing is transcoded */
	iconv_t converter;
	DfBuffer encoded;
	bool encoding_settled; /* the first bytes may yet overrule it */
	size_t transcoded;	   /* how much of "encoded" */
	bool encoded_ended;
	DfError encoded_error; /* held back until the text before it is out */

	DfBuffer start; /* the first bytes of text, until they can be judged */
	bool started;
};

static DfStatus
open_converter(DfTextStream *stream, const char *encoding, DfError *err)
{
	stream->converter = iconv_open("UTF-8", encoding);
	if ((intptr_t) stream->converter == -1)
		return errno == ENOMEM ?
				   df_no_memory(err) :
				   df_fail(err, DF_BAD_OPTION,
						   "encoding \"%s\" is not supported", encoding);
	stream->encoding = encoding;
	return DF_OK;
}

DfStatus
df_text_stream_open(DfString head, const char *encoding, DfTextStream **stream,
					DfError *err)
{
	DfTextStream *created = df_alloc_zero(sizeof(DfTextStream));
	DfStatus status;

	if (created == NULL)
		return df_no_memory(err);
	status = df_decompressor_open(head, &created->decompressor, err);
	if (status == DF_OK && encoding != NULL)
		status = open_converter(created, encoding, err);
	if (status == DF_OK)
		*stream = created;
	else
		df_text_stream_close(created);
	return status;
}

void
df_text_stream_close(DfTextStream *stream)
{
	if (stream == NULL)
		return;
	df_decompressor_close(stream->decompressor);
	if (stream->encoding != NULL)
		(void) iconv_close(stream->converter);
	df_buffer_free(&stream->encoded);
	df_buffer_free(&stream->start);
	df_free(stream);
}

bool
df_text_stream_is_compressed(const DfTextStream *stream)
{
	return stream->decompressor != NULL;
}

/* The first stage: the object's bytes, decompressed if need be. */
static DfStatus
read_bytes(DfTextStream *stream, DfString *input, bool last, DfBuffer *bytes,
		   size_t target, bool *ended, DfError *err)
{
	size_t len;

	if (stream->decompressor != NULL)
		return df_decompress(stream->decompressor, input, last, bytes, target,
							 ended, err);

	len = DF_MIN(input->len, target - DF_MIN(target, bytes->len));
	df_buffer_append(bytes, input->data, len);
	df_string_advance(input, len);
	*ended = last && input->len == 0;
	return df_buffer_check(bytes, err);
}

static DfStatus
fail_to_transcode(const DfTextStream *stream, DfError *err)
{
	df_error_set(err, DF_BAD_ENCODING,
				 "invalid byte sequence 0x%02x for encoding \"%s\"",
				 (unsigned char) stream->encoded.data[stream->transcoded],
				 stream->encoding);
	df_error_hint(err, DF_ENCODING_HINT);
	return DF_BAD_ENCODING;
}

/*
 * Convert waiting bytes until the target is reached or no whole character is
 * left.  With "flush", instead emit a character that iconv has held back in
 * case a combining mark followed.
 */
static DfStatus
transcode(DfTextStream *stream, bool flush, DfBuffer *text, size_t target,
		  DfError *err)
{
	size_t waiting = stream->encoded.len - stream->transcoded;
	size_t room = target - text->len + MAX_CHARACTER_BYTES;
	char *from;
	char *to;
	size_t result;

	if (!stream->encoding_settled || (waiting == 0 && !flush))
		return DF_OK;
	if (!df_buffer_reserve(text, room))
		return df_no_memory(err);
	from = flush ? NULL : stream->encoded.data + stream->transcoded;
	to = text->data + text->len;
	result = iconv(stream->converter, &from, &waiting, &to, &room);
	text->len = (size_t) (to - text->data);
	stream->transcoded = stream->encoded.len - waiting;
	if (result == (size_t) -1 && errno == EILSEQ)
		return fail_to_transcode(stream, err);
	return DF_OK;
}

/* Put more bytes after the partial character, if any, that is waiting. */
static void
refill_encoded(DfTextStream *stream, DfString *input, bool last)
{
	DfBuffer *encoded = &stream->encoded;

	encoded->len -= stream->transcoded;
	if (encoded->len > 0)
		memmove(encoded->data, encoded->data + stream->transcoded,
				encoded->len);
	stream->transcoded = 0;
	(void) read_bytes(stream, input, last, encoded, TRANSCODE_BYTES,
					  &stream->encoded_ended, &stream->encoded_error);
}

/* Spreadsheets mark their UTF-8, which another encoding would garble unnoticed. */
static DfStatus
settle_encoding(DfTextStream *stream, DfError *err)
{
	DfString start = df_buffer_string(&stream->encoded);

	stream->encoding_settled = start.len >= strlen(DF_BYTE_ORDER_MARK) ||
							   stream->encoded_ended ||
							   stream->encoded_error.status != DF_OK;
	if (!df_string_starts_with(start, df_string(DF_BYTE_ORDER_MARK)))
		return DF_OK;
	(void) iconv_close(stream->converter);
	stream->encoding = NULL;
	return open_converter(stream, "UTF-8", err);
}

/* The second stage: UTF-8. */
static DfStatus
read_text(DfTextStream *stream, DfString *input, bool last, DfBuffer *text,
		  size_t target, bool *ended, DfError *err)
{
	bool starved = false;

	if (stream->encoding == NULL)
		return read_bytes(stream, input, last, text, target, ended, err);

	while (text->len < target)
	{
		DF_TRY(transcode(stream, false, text, target, err));
		if (text->len >= target)
			break;
		if (stream->encoded_error.status != DF_OK)
		{
			*err = stream->encoded_error;
			return err->status;
		}
		if (stream->encoded_ended)
		{
			if (stream->transcoded < stream->encoded.len)
				return fail_to_transcode(stream, err);
			*ended = true;
			return transcode(stream, true, text, target, err);
		}
		if (starved)
			break;
		refill_encoded(stream, input, last);
		if (!stream->encoding_settled)
			DF_TRY(settle_encoding(stream, err));
		starved = stream->encoded.len < TRANSCODE_BYTES;
	}
	return DF_OK;
}

/* Whether text starts as UTF-16 does: with its mark, or with padded ASCII. */
static bool
looks_like_utf16(DfString start)
{
	const char *bytes = start.data;

	if (df_string_starts_with(start, df_string("\xff\xfe")) ||
		df_string_starts_with(start, df_string("\xfe\xff")))
		return true;
	return start.len >= START_BYTES && (bytes[0] == 0) != (bytes[1] == 0) &&
		   (bytes[0] == 0 ? bytes[2] : bytes[3]) == 0;
}

/* What an object seems to be, if no UTF-8 text starts so; or else NULL. */
static const char *
name_of_binary(DfString start)
{
	static const struct
	{
		const char *name;
		const char *magic;
	} formats[] = {{"compressed twice", "\x1f\x8b"},
				   {"compressed with deflate", "\x78\x9c"},
				   {"an Excel workbook", "\xd0\xcf\x11\xe0"},
				   {"Avro", "Obj\x01"},
				   {"ORC", "ORC\x11"}};

	/* Hadoop starts with the size of a block, which is 256 kB at most. */
	if (start.len >= START_BYTES && start.data[0] == 0 &&
		(unsigned char) start.data[1] <= 4)
		return "compressed with Hadoop's snappy or lz4";
	for (size_t i = 0; i < DF_LENGTHOF(formats); i++)
	{
		if (df_string_starts_with(start, df_string(formats[i].magic)))
			return formats[i].name;
	}
	return NULL;
}

/*
 * Pass on the first bytes, less a byte-order mark.  What is not UTF-8 at all is refused here as
 * a whole, since it would otherwise be taken for an object of bad records.
 */
static DfStatus
release_start(DfTextStream *stream, DfBuffer *text, DfError *err)
{
	DfString start = df_buffer_string(&stream->start);
	DfString mark = df_string(DF_BYTE_ORDER_MARK);
	const char *binary = name_of_binary(start);

	stream->started = true;
	if (binary != NULL)
	{
		df_error_set(err, DF_UNSUPPORTED,
					 "object seems to be %s, which is not supported", binary);
		df_error_hint(
			err,
			"Write Parquet, or CSV or JSON that is compressed at most once, with gzip, zstd or bzip2. If it is text, set the option \"encoding\".");
		return DF_UNSUPPORTED;
	}
	if (looks_like_utf16(start))
	{
		df_error_set(err, DF_BAD_ENCODING, "text seems to be in UTF-16");
		df_error_hint(err, DF_ENCODING_HINT);
		return DF_BAD_ENCODING;
	}
	if (df_string_starts_with(start, mark))
		df_string_advance(&start, mark.len);
	df_buffer_append_string(text, start);
	return df_buffer_check(text, err);
}

DfStatus
df_text_stream_read(DfTextStream *stream, DfString *input, bool last,
					DfBuffer *text, size_t target, bool *ended, DfError *err)
{
	*ended = false;
	if (!stream->started)
	{
		DfStatus status = read_text(stream, input, last, &stream->start,
									START_BYTES, ended, err);

		if (status == DF_OK && !*ended && stream->start.len < START_BYTES)
			return DF_OK;
		DF_TRY(release_start(stream, text, err));
		if (status != DF_OK || *ended)
			return status;
	}
	return read_text(stream, input, last, text, target, ended, err);
}
