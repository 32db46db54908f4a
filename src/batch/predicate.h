/*-------------------------------------------------------------------------
 *
 * predicate.h
 *	  Apply one leaf of a condition to one vector.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_PREDICATE_H
#define DF_BATCH_PREDICATE_H

#include "base/arena.h"
#include "base/error.h"
#include "batch/condition.h"

/* One thread's working state for a leaf. */
typedef struct DfPredicate DfPredicate;

/* Returns NULL on failure. */
extern DfPredicate *df_predicate_create(const DfCondition *leaf,
										DfArena *arena);

/* Release what is not in the arena. */
extern void df_predicate_free(DfPredicate *predicate);

/* Rows that were kept only because their values are not converted. */
typedef struct DfDoubts
{
	bool any; /* if not, "rows" is undefined */
	uint8_t rows[DF_BATCH_ROWS];
} DfDoubts;

static inline void
df_doubt(DfDoubts *doubts, int row)
{
	if (DF_UNLIKELY(!doubts->any))
		memset(doubts->rows, 0, sizeof(doubts->rows));
	doubts->any = true;
	doubts->rows[row] = 1;
}

extern void df_doubt_unconverted(DfDoubts *doubts, const DfVector *vector,
								 const DfSelection *rows);

static inline void
df_copy_selection(DfSelection *to, const DfSelection *from)
{
	to->count = from->count;
	memcpy(to->rows, from->rows, (size_t) from->count * sizeof(from->rows[0]));
}

/* Drop the rows whose mark is the unwanted one. */
extern void df_drop_rows(DfSelection *rows, const uint8_t *marks,
						 uint8_t unwanted);

/* Keep the rows that satisfy the leaf, and those in doubt. */
extern DfStatus df_predicate_apply(DfPredicate *predicate,
								   const DfVector *vector, DfSelection *rows,
								   DfDoubts *doubts, DfError *err);

#endif
