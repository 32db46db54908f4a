/*-------------------------------------------------------------------------
 *
 * splitter.c
 *	  Cut a CSV object into chunks of whole records.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"
#include "format/csv/decoder.h"

typedef struct CsvSplitter
{
	DfCsvLayout layout; /* once found, decoders share it */
	bool has_layout;
	int64_t line; /* on which the unconsumed text starts */
} CsvSplitter;

static DfStatus
csv_open(const DfReadSpec *spec, const bool *stored, DfSplitter **splitter,
		 DfError *err)
{
	CsvSplitter *csv = df_alloc(sizeof(CsvSplitter));

	if (csv == NULL)
		return df_no_memory(err);
	*csv = (CsvSplitter){.layout = {.spec = spec, .stored = stored}, .line = 1};
	*splitter = (DfSplitter *) csv;
	return DF_OK;
}

/* Count the lines of the whole records of a text, and return their length. */
static size_t
pass_records(CsvSplitter *csv, DfString text)
{
	int64_t nlines;
	size_t len = df_csv_whole_records(&csv->layout.dialect, text, &nlines);

	csv->line += nlines;
	return len;
}

static DfStatus
csv_split(DfSplitter *splitter, DfString text, bool last, DfChunk *chunk,
		  size_t *consumed, DfError *err)
{
	CsvSplitter *csv = (CsvSplitter *) splitter;
	size_t header_len = 0;

	*chunk = (DfChunk){.text = {text.data, 0}, .first_line = csv->line};
	*consumed = 0;

	/* This may be half of a CRLF. */
	if (!last && df_string_ends_with(text, df_string("\r")))
		text.len--;
	if (text.len == 0)
		return DF_OK;

	if (!csv->has_layout)
	{
		DF_TRY(df_csv_find_layout(&csv->layout, text, last, &csv->has_layout,
								  &header_len, err));
		if (!csv->has_layout)
			return DF_OK;
		(void) pass_records(csv, (DfString){text.data, header_len});
		df_string_advance(&text, header_len);
	}

	*chunk = (DfChunk){.text = text, .first_line = csv->line};
	if (!last)
		chunk->text.len = pass_records(csv, text);
	*consumed = header_len + chunk->text.len;
	return DF_OK;
}

static void
csv_close(DfSplitter *splitter)
{
	CsvSplitter *csv = (CsvSplitter *) splitter;

	df_arena_free(&csv->layout.arena);
	df_free(csv);
}

static DfStatus
csv_begin(DfDecoder *decoder, DfSplitter *splitter, const DfChunk *chunk,
		  DfError *err)
{
	df_csv_begin_chunk(decoder, &((CsvSplitter *) splitter)->layout, chunk);
	return DF_OK;
}

const DfCsvLayout *
df_csv_splitter_layout(const DfSplitter *splitter)
{
	const CsvSplitter *csv = (const CsvSplitter *) splitter;

	return csv->layout.fields != NULL ? &csv->layout : NULL;
}

const DfTextFormat df_csv_format = {
	.open = csv_open,
	.split = csv_split,
	.close = csv_close,
	.create_decoder = df_csv_create_decoder,
	.begin = csv_begin,
};
