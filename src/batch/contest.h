/*-------------------------------------------------------------------------
 *
 * contest.h
 *	  Drop the rows that ORDER BY ... LIMIT would.
 *
 * A row cannot be among the first n once n others are known to come strictly
 * before it.  The backend still sorts the rows that are left, so one thread's
 * knowledge of the leading key is enough.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_CONTEST_H
#define DF_BATCH_CONTEST_H

#include "batch/formula.h"

/* Each thread keeps eight bytes for each. */
#define DF_MAX_WINNERS 100000

/* Immutable: threads share it. */
typedef struct DfRanking
{
	DfSortKey key;
	int nwinners;
} DfRanking;

/* One thread's working state for a ranking. */
typedef struct DfContest DfContest;

/* Returns NULL on failure. */
extern DfContest *df_contest_create(const DfRanking *ranking);
extern void df_contest_free(DfContest *contest);

/* The rows must be results of the query, unless they are undecided. */
extern DfStatus df_contest_apply(DfContest *contest, DfBatch *batch,
								 DfSelection *rows, DfError *err);

#endif
