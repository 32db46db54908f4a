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

/* That of a splitter of df_csv_format; NULL until it has found a record. */
extern const DfCsvLayout *df_csv_splitter_layout(const DfSplitter *splitter);

#endif
