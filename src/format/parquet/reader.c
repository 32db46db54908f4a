/*-------------------------------------------------------------------------
 *
 * reader.c
 *	  The decoder for Parquet: batches from pages that are already in memory.
 *
 * Moving to a batch only reads page headers.  It ends where the first page of a
 * flat column does, so that such a column has one encoding throughout a batch,
 * and its strings can stay where they are.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/reader.h"

#include <stdio.h>

#include "base/memory.h"
#include "format/parquet/column.h"

typedef struct Column
{
	DfFlatColumn *flat; /* allocated when some file first has it so */
	DfNestedColumn nested;
} Column;

typedef struct Decoder
{
	DfDecoder base;
	const DfReadSpec *spec;

	DfParquetPiece rest; /* starts with the current slice */
	size_t next_span;	 /* 0 until the slice is begun */
	int64_t span_end;
	DfColumnContext context;

	int nflats;
	int *flats; /* the columns that are flat in this slice */
	Column columns[];
} Decoder;

static DfStatus
blame_column(const Decoder *decoder, int column, DfError *err)
{
	size_t len = strlen(err->message);

	if (err->status != DF_NO_MEMORY)
		(void) snprintf(err->message + len, sizeof(err->message) - len,
						", in column \"%s\"",
						decoder->spec->columns[column].name);
	return err->status;
}

static DfStatus
begin_column(Decoder *decoder, int index, DfError *err)
{
	const DfProjectedColumn *source = &decoder->rest.projection->columns[index];
	Column *column = &decoder->columns[index];

	if (source->node == NULL)
		return DF_OK;
	if (!df_column_is_flat(source))
		return df_nested_begin(&column->nested, source,
							   &decoder->spec->columns[index].type,
							   &decoder->context, err);

	if (column->flat == NULL &&
		(column->flat = df_alloc_zero(sizeof(DfFlatColumn))) == NULL)
		return df_no_memory(err);
	df_flat_begin(column->flat, source, &decoder->context);
	decoder->flats[decoder->nflats++] = index;
	return DF_OK;
}

static DfStatus
begin_slice(Decoder *decoder, const DfSlice *slice, DfError *err)
{
	DfColumnContext *context = &decoder->context;

	context->projection = decoder->rest.projection;
	context->inputs = slice->inputs;
	context->expected_rows = 0;
	for (size_t i = 0; i < slice->nspans; i++)
		context->expected_rows += slice->spans[i].end - slice->spans[i].begin;

	decoder->nflats = 0;
	for (int i = 0; i < decoder->spec->ncolumns; i++)
		DF_TRY(begin_column(decoder, i, err));
	return DF_OK;
}

/* Move to the start of the next span.  At the end, no slices are left. */
static DfStatus
next_span(Decoder *decoder, DfError *err)
{
	DfParquetPiece *rest = &decoder->rest;
	const DfRowSpan *span;

	if (decoder->next_span == rest->slices->nspans)
	{
		rest->slices++;
		decoder->next_span = 0;
		if (--rest->nslices == 0)
			return DF_OK;
	}
	if (decoder->next_span == 0)
		DF_TRY(begin_slice(decoder, rest->slices, err));

	span = &rest->slices->spans[decoder->next_span++];
	decoder->context.first_row = span->begin;
	decoder->span_end = span->end;
	return DF_OK;
}

static DfStatus
parquet_next(DfDecoder *base, DfRecords *records, DfError *err)
{
	Decoder *decoder = (Decoder *) base;
	DfColumnContext *context = &decoder->context;
	DfParquetPiece *rest = &decoder->rest;
	int64_t nrows;

	context->first_row += context->nrows;
	context->nrows = 0;
	if (rest->nslices > 0 && context->first_row == decoder->span_end)
		DF_TRY(next_span(decoder, err));
	if (rest->nslices == 0)
		return DF_OK;

	nrows = DF_MIN(decoder->span_end - context->first_row,
				   rest->slices->batch_rows);
	for (int i = 0; i < decoder->nflats; i++)
	{
		int64_t in_page;

		if (df_leaf_find_page(&decoder->columns[decoder->flats[i]].flat->reader,
							  context->first_row, &in_page, err) != DF_OK)
			return blame_column(decoder, decoder->flats[i], err);
		nrows = DF_MIN(nrows, in_page);
	}

	records->count = context->nrows = (int) nrows;
	records->skipped =
		rest->slices->group_row + context->first_row - rest->first_row;
	rest->first_row += records->skipped + nrows;
	return DF_OK;
}

static void
load_nulls(const DfSelection *rows, DfVector *vector)
{
	for (int i = 0; i < rows->count; i++)
	{
		vector->values[rows->rows[i]].integer = 0;
		vector->sizes[rows->rows[i]] = 0;
		vector->states[rows->rows[i]] = DF_NULL;
	}
}

static DfStatus
parquet_load(DfDecoder *base, int index, const DfSelection *rows,
			 DfVector *vector, DfArena *arena, DfError *err)
{
	Decoder *decoder = (Decoder *) base;
	const DfProjectedColumn *source = &decoder->rest.projection->columns[index];
	Column *column = &decoder->columns[index];
	DfStatus status = DF_OK;

	if (source->node == NULL || rows->count == 0)
		load_nulls(rows, vector);
	else if (df_column_is_flat(source))
		status = df_flat_load(column->flat, &decoder->context, rows, vector,
							  arena, err);
	else
		status = df_nested_load(&column->nested, &decoder->context, rows,
								vector, arena, err);
	return status == DF_OK ? DF_OK : blame_column(decoder, index, err);
}

static void
parquet_locate(DfDecoder *base, int row, int64_t *line, DfString *text)
{
	Decoder *decoder = (Decoder *) base;

	*line = df_row_as_line(decoder->rest.slices->group_row +
						   decoder->context.first_row + row + 1);
	*text = df_string("");
}

static void
parquet_free(DfDecoder *base)
{
	Decoder *decoder = (Decoder *) base;

	for (int i = 0; i < decoder->spec->ncolumns; i++)
	{
		if (decoder->columns[i].flat != NULL)
			df_flat_free(decoder->columns[i].flat);
		df_free(decoder->columns[i].flat);
		df_nested_free(&decoder->columns[i].nested);
	}
	df_codecs_free(&decoder->context.codecs);
	df_assembler_free(&decoder->context.assembler);
	df_free(decoder);
}

DfStatus
df_parquet_decoder_create(const DfReadSpec *spec, DfDecoder **result,
						  DfError *err)
{
	static const DfDecoderOps ops = {.next = parquet_next,
									 .load = parquet_load,
									 .locate = parquet_locate,
									 .free = parquet_free};
	size_t ncolumns = (size_t) spec->ncolumns;
	Decoder *decoder = df_alloc_zero(sizeof(Decoder) +
									 ncolumns * (sizeof(Column) + sizeof(int)));

	if (decoder == NULL)
		return df_no_memory(err);
	decoder->base = (DfDecoder){.ops = &ops, .converts = true};
	decoder->spec = spec;
	decoder->flats = (int *) (decoder->columns + ncolumns);
	for (uint32_t i = 0; i < DF_BATCH_ROWS; i++)
		decoder->context.counting[i] = i;
	*result = &decoder->base;
	return DF_OK;
}

void
df_parquet_decoder_begin(DfDecoder *base, const DfParquetPiece *piece)
{
	Decoder *decoder = (Decoder *) base;

	decoder->rest = *piece;
	decoder->next_span = 0;
	decoder->span_end = 0;
	decoder->context.first_row = 0;
	decoder->context.nrows = 0;
}
