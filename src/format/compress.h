/*-------------------------------------------------------------------------
 *
 * compress.h
 *	  Compression for writing.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_COMPRESS_H
#define DF_FORMAT_COMPRESS_H

#include "base/buffer.h"
#include "format/write_spec.h"

/* With the rest zeroed it is ready.  It keeps its tables between calls. */
typedef struct DfCompressor
{
	DfCompression kind;
	void *state;
} DfCompressor;

/* Append a whole gzip member, zstd frame or snappy block. */
extern DfStatus df_compress(DfCompressor *compressor, DfString input,
							DfBuffer *out, DfError *err);

/*
 * Append a stretch of a file.  Stretches can be compressed in any order, and
 * with gzip still make one member, which is all that some readers look at.
 * What the file's end must know of them is appended to "notes".
 */
extern DfStatus df_compress_stretch(DfCompressor *compressor, DfString input,
									bool starts_file, DfBuffer *out,
									DfBuffer *notes, DfError *err);

/* Append what follows the last stretch, given the notes of all. */
extern void df_end_stretches(DfCompression kind, DfString notes, DfBuffer *out);

extern void df_compressor_free(DfCompressor *compressor);

#endif
