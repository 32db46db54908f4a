/*-------------------------------------------------------------------------
 *
 * codec.h
 *	  Decompress the body of a page.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_CODEC_H
#define DF_FORMAT_PARQUET_CODEC_H

#include "format/decompress.h"
#include "format/parquet/metadata.h"

/* What one thread keeps from page to page.  Zeroed, it is ready. */
typedef struct DfCodecs
{
	DfDecompressor *gzip;
	DfDecompressor *zstd;
} DfCodecs;

/*
 * Point *body, which is compressed, at its "size" bytes of content.  They are
 * put in "buffer", which grows no further than the input can justify.
 */
extern DfStatus df_decompress_page(DfCodecs *codecs, int64_t codec,
								   DfString *body, size_t size,
								   DfBuffer *buffer, DfError *err);
extern void df_codecs_free(DfCodecs *codecs);

#endif
