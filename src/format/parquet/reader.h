/*-------------------------------------------------------------------------
 *
 * reader.h
 *	  The decoder for Parquet: batches from pages that are already in memory.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_READER_H
#define DF_FORMAT_PARQUET_READER_H

#include "format/decoder.h"
#include "format/parquet/leaf.h"
#include "format/parquet/projection.h"

/* Rows of a group, from "begin" to just before "end". */
typedef struct DfRowSpan
{
	int64_t begin;
	int64_t end;
} DfRowSpan;

/* Some rows of one row group, and the pages that hold them. */
typedef struct DfSlice
{
	int64_t group_row; /* the group's first, within the file */
	int batch_rows;	   /* fewer than usual if rows are large */
	size_t nspans;
	DfRowSpan *spans; /* ascending, and none empty */
	DfChunkPages *inputs;
} DfSlice;

typedef struct DfParquetPiece
{
	const DfProjection *projection;
	size_t nslices;
	const DfSlice *slices;
	int64_t first_row; /* the rows from here to the first slice were skipped */
} DfParquetPiece;

extern DfStatus df_parquet_decoder_create(const DfReadSpec *spec,
										  DfDecoder **decoder, DfError *err);

/* What the piece points to must stay alive until its last batch is done. */
extern void df_parquet_decoder_begin(DfDecoder *decoder,
									 const DfParquetPiece *piece);

#endif
