/*-------------------------------------------------------------------------
 *
 * encoder.h
 *	  Rows to bytes, in any format.
 *
 * A file is some segments and an end. A segment does not depend on those
 * before it, so any thread can encode any of them.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_ENCODER_H
#define DF_FORMAT_ENCODER_H

#include <stdatomic.h>

#include "batch/packed.h"
#include "format/write_spec.h"

typedef struct DfSegment
{
	DfPackedRows rows; /* may be none, just to start a file */
	bool starts_file;

	/* Once this is set, encoding may give up and leave nonsense. */
	const atomic_bool *stopped;

	/* The result, which the caller frees. */
	DfBuffer data;
	DfBuffer notes; /* for the file's end */
} DfSegment;

typedef struct DfEncoder
{
	DfStatus (*encode)(const DfWriteSpec *spec, DfSegment *segment,
					   DfError *err);

	/*
	 * "notes" are those of all the file's segments, in order; "out" is empty.
	 */
	DfStatus (*end_file)(const DfWriteSpec *spec, DfString notes, DfBuffer *out,
						 DfError *err);

	/* In packed bytes: how much a segment should have, and the least. */
	size_t best_size;
	size_t least_size;
} DfEncoder;

extern const DfEncoder df_csv_encoder;
extern const DfEncoder df_json_encoder;
extern const DfEncoder df_parquet_encoder;

extern const DfEncoder *df_encoder(DfFormat format);

/* Such as ".csv.gz". */
extern void df_append_extension(DfBuffer *name, const DfWriteSpec *spec);

/*
 * For "return df_unwritable(...)": the column has a value that cannot be
 * written.  "reason" is a sentence.
 */
extern DfStatus df_unwritable(const DfField *field, DfScalar value,
							  const char *reason, DfError *err);

#endif
