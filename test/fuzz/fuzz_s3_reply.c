/*-------------------------------------------------------------------------
 *
 * fuzz_s3_reply.c
 *	  Any reply of a server is read safely, and an accepted listing is sound.
 *
 *-------------------------------------------------------------------------
 */
#include <stdlib.h>

#include "aws/s3_error.h"
#include "base/memory.h"
#include "store/s3_reply.h"

/* Bytes below 16 stand for markup, which would take long to find by chance. */
static const char *const markup[16] = {"<Contents><Size>1</Size><Key>",
									   "</Key></Contents>",
									   "</Key><LastModified>2024-01-05T",
									   "</LastModified></Contents>",
									   "</Key><Size>",
									   "</Size></Contents>",
									   "</Key><ETag>",
									   "</ETag></Contents>",
									   "<CommonPrefixes><Prefix>",
									   "</Prefix></CommonPrefixes>",
									   "<EncodingType>url</EncodingType>",
									   "<IsTruncated>true</IsTruncated>",
									   "<NextContinuationToken>",
									   "</NextContinuationToken>",
									   "<a>",
									   "</a>"};

static void
require(bool condition)
{
	if (!condition)
		abort();
}

static void
read_listing(DfString body)
{
	DfListRequest request = {
		.prefix = "", .start_after = "0", .by_folder = true};
	DfError err;

	if (df_s3_read_listing(body, &request, &err) == DF_OK)
	{
		const char *previous = request.start_after;

		for (int i = 0; i < request.nobjects; i++)
		{
			require(strcmp(previous, request.objects[i].key) < 0);
			require(request.objects[i].size <= INT64_MAX);
			previous = request.objects[i].key;
		}
		for (int i = 0; i < request.nfolders; i++)
			require(df_string_ends_with(df_string(request.folders[i]),
										df_string("/")));
	}
	df_arena_free(&request.arena);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	DfString input = {(const char *) data, size};
	DfBuffer text = {0};
	DfS3Refusal refusal;
	uint64_t first;
	uint64_t last;
	uint64_t total;

	read_listing(input);
	df_s3_read_refusal(input, &refusal);

	df_buffer_append_string(&text, input);
	require(df_s3_bare_etag(df_buffer_cstring(&text)).len <= size);
	if (df_s3_read_content_range(text.data, &first, &last, &total))
		require(first <= last);

	text.len = 0;
	df_buffer_printf(&text,
					 "<ListBucketResult><IsTruncated>false</IsTruncated>");
	for (size_t i = 0; i < size; i++)
		df_buffer_append_string(&text, data[i] < DF_LENGTHOF(markup) ?
										   df_string(markup[data[i]]) :
										   (DfString){input.data + i, 1});
	df_buffer_printf(&text, "</ListBucketResult>");
	read_listing(df_buffer_string(&text));

	df_buffer_free(&text);
	require(df_memory_used() == 0);
	return 0;
}
