/*-------------------------------------------------------------------------
 *
 * runs.h
 *	  Parquet's two ways to pack integers: runs, and differences.
 *
 * The input is untrusted, and followed by DF_PADDING readable bytes.  Functions
 * return false if it is malformed or ends too soon.  A copy of a reader goes on
 * from the same place.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_RUNS_H
#define DF_FORMAT_PARQUET_RUNS_H

#include "base/common.h"

/* The hybrid of repeated and bit-packed runs that Parquet calls RLE. */
typedef struct DfRunReader
{
	DfString input;
	int width;

	/* The current run */
	uint64_t left;
	const char *packed; /* NULL if it repeats one number */
	size_t taken;		/* of the packed numbers */
	uint32_t repeated;
	bool high_bit_first; /* the deprecated encoding BIT_PACKED */
} DfRunReader;

/* "width" is at most 32. */
static inline DfRunReader
df_runs(DfString input, int width)
{
	return (DfRunReader){.input = input, .width = width};
}

/* A single packed run with no header. */
extern DfRunReader df_bare_run(DfString input, int width, bool high_bit_first);

/* "out" has DF_SPARE_NUMBERS to spare. */
extern bool df_runs_read(DfRunReader *reader, size_t count, uint32_t *out);

/* Pass over the next numbers if they are one run of this number. */
extern bool df_runs_skip_repeated(DfRunReader *reader, size_t count,
								  uint32_t number);

/* DELTA_BINARY_PACKED */
typedef struct DfDeltaReader
{
	DfString input;
	uint64_t miniblocks;	 /* in a block */
	uint64_t miniblock_size; /* in numbers */
	uint64_t left;			 /* in all */
	bool started;
	uint64_t last;

	/* The current block */
	int64_t min_delta;
	DfString widths; /* of the miniblocks to come */

	/* The current miniblock */
	DfString packed;
	int width;
	uint64_t taken;
} DfDeltaReader;

extern bool df_delta_begin(DfDeltaReader *reader, DfString input);

/* Arithmetic wraps, so the low half of each result serves for INT32. */
extern bool df_delta_read(DfDeltaReader *reader, size_t count, uint64_t *out);

/* What follows the numbers of a reader that has only begun. */
extern bool df_delta_rest(DfDeltaReader reader, DfString *rest);

#endif
