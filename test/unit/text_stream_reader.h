/*-------------------------------------------------------------------------
 *
 * text_stream_reader.h
 *	  Run a whole object through a text stream, in steps.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_TEST_TEXT_STREAM_READER_H
#define DF_TEST_TEXT_STREAM_READER_H

#include <stdlib.h>

#include "format/text_stream.h"

/* Aborts if the stream breaks its contract.  Stops after "max_len" of text. */
static inline DfStatus
read_object(DfString object, const char *encoding, size_t input_step,
			size_t text_step, size_t max_len, DfBuffer *text, DfError *err)
{
	DfTextStream *stream;
	DfStatus status = DF_OK;
	DfString input = {object.data, 0};
	bool ended = false;

	text->len = 0;
	DF_TRY(df_text_stream_open(object, encoding, &stream, err));
	while (status == DF_OK && !ended && text->len < max_len)
	{
		size_t target = text->len + text_step;

		if (input.len == 0)
		{
			input = (DfString){object.data, DF_MIN(input_step, object.len)};
			df_string_advance(&object, input.len);
		}
		status = df_text_stream_read(stream, &input, object.len == 0, text,
									 target, &ended, err);
		if (status == DF_OK && text->len < target &&
			(input.len > 0 || ended != (object.len == 0)))
			abort();
	}
	df_text_stream_close(stream);
	return status;
}

#endif
