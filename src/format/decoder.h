/*-------------------------------------------------------------------------
 *
 * decoder.h
 *	  What every format offers the engine: records, a batch at a time.
 *
 * A decoder belongs to one thread at a time.  Its messages do not name the
 * object, which the engine adds; they set DfError.line where one applies.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_DECODER_H
#define DF_FORMAT_DECODER_H

#include "base/arena.h"
#include "base/buffer.h"
#include "format/spec.h"

/* A record that is no row, but after which reading can go on. */
typedef struct DfBadRecord
{
	int row;
	DfStatus status;
	const char *message;
	const char *hint; /* or NULL */
} DfBadRecord;

typedef struct DfRecords
{
	int count;		 /* up to DF_BATCH_ROWS, bad ones included; 0 at the end */
	int64_t skipped; /* records passed over since the last batch, or piece */
	DfBuffer bad;	 /* of DfBadRecord, by ascending row */
	DfArena arena;	 /* for whatever lives as long as this batch */
} DfRecords;

typedef struct DfDecoder DfDecoder;
struct DfShape;

typedef struct DfDecoderOps
{
	/* Move to the next batch.  The caller has emptied "records". */
	DfStatus (*next)(DfDecoder *decoder, DfRecords *records, DfError *err);

	/*
	 * Define the entries of these rows of a wanted column, none of them bad,
	 * leaving other rows' entries alone.  "vector" has arrays of DF_BATCH_ROWS
	 * and no codes.  Text formats leave DF_RAW, DF_NESTED and DF_NULL for the
	 * caller to convert.  Alternatively, give the vector codes for all rows and
	 * point it at converted entries of the decoder's own; or define all rows,
	 * and set "all_values".
	 */
	DfStatus (*load)(DfDecoder *decoder, int column, const DfSelection *rows,
					 DfVector *vector, DfArena *arena, DfError *err);

	/*
	 * The line on which a record of the batch starts, and its text, without a
	 * line end.  Cheap when asked in ascending order.
	 */
	void (*locate)(DfDecoder *decoder, int row, int64_t *line, DfString *text);

	void (*free)(DfDecoder *decoder);

	/*
	 * Count these rows in a shape, while the whole record is a wanted column.
	 * NULL if that column's JSON says all there is to know.
	 */
	DfStatus (*survey)(DfDecoder *decoder, const DfSelection *rows,
					   struct DfShape *shape, DfArena *arena, DfError *err);
} DfDecoderOps;

struct DfDecoder
{
	const DfDecoderOps *ops;
	bool converts; /* "load" leaves nothing for the caller to convert */

	/* Or NULL.  Some of the batch's JSON values may still be on this. */
	const struct DfJsonTape *tape;
};

/* Note a bad record.  The message is copied; the hint must be a literal. */
extern DfStatus df_add_bad_record(DfRecords *records, int row, DfStatus status,
								  const char *hint, DfError *err,
								  const char *format, ...) DF_PRINTF(6, 7);

extern void df_select_good_records(const DfRecords *records, DfSelection *rows);

#endif
