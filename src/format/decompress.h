/*-------------------------------------------------------------------------
 *
 * decompress.h
 *	  Decompress an object as its bytes arrive.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_DECOMPRESS_H
#define DF_FORMAT_DECOMPRESS_H

#include "base/buffer.h"

typedef struct DfDecompressor DfDecompressor;

/* The decompressor is NULL if the object's first bytes show no compression. */
extern DfStatus df_decompressor_open(DfString head,
									 DfDecompressor **decompressor,
									 DfError *err);
extern void df_decompressor_close(DfDecompressor *decompressor);

/* As df_text_stream_read(), but for bytes, and never past the target. */
extern DfStatus df_decompress(DfDecompressor *decompressor, DfString *input,
							  bool last, DfBuffer *output, size_t target,
							  bool *ended, DfError *err);

#endif
