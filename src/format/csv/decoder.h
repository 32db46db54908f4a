/*-------------------------------------------------------------------------
 *
 * decoder.h
 *	  Turn chunks of CSV records into batches.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_CSV_DECODER_H
#define DF_FORMAT_CSV_DECODER_H

#include "format/csv/layout.h"
#include "format/text_format.h"

extern DfStatus df_csv_create_decoder(const DfReadSpec *spec,
									  DfDecoder **decoder, DfError *err);

/* The layout must last until the chunk is decoded. */
extern void df_csv_begin_chunk(DfDecoder *decoder, const DfCsvLayout *layout,
							   const DfChunk *chunk);

#endif
