/*-------------------------------------------------------------------------
 *
 * batch.h
 *	  A batch of rows whose columns are decoded only when someone asks.
 *
 * Decoding a column costs more than finding the rows, and most queries reject
 * most rows on the strength of one or two columns.  So a filter asks for a
 * column for just the rows that are still candidates, and the other columns
 * wait for the survivors.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_BATCH_H
#define DF_BATCH_BATCH_H

#include "base/error.h"
#include "batch/vector.h"

typedef struct DfBatch DfBatch;

struct DfBatch
{
	/*
	 * The column's converted values for at least these rows.  They stay valid
	 * for the life of the batch, and asking again is cheap.
	 */
	DfStatus (*column)(DfBatch *batch, int column, const DfSelection *rows,
					   const DfVector **vector, DfError *err);

	int nrows;

	/*
	 * Nonzero for each row that the core could not decide on, because a value
	 * was not converted.  The backend checks its conditions itself.
	 */
	uint8_t undecided[DF_BATCH_ROWS];
	bool any_undecided;
};

/* Mark as undecided those of the rows whose value is unconverted. */
extern void df_batch_doubt_unconverted(DfBatch *batch, const DfVector *vector,
									   const DfSelection *rows);

static inline void
df_batch_set_undecided(DfBatch *batch, int row)
{
	batch->undecided[row] = 1;
	batch->any_undecided = true;
}

#endif
