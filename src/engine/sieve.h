/*-------------------------------------------------------------------------
 *
 * sieve.h
 *	  One thread's work on a batch: check it, filter it, copy out the rest.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_SIEVE_H
#define DF_ENGINE_SIEVE_H

#include "batch/aggregate/aggregator.h"
#include "batch/contest.h"
#include "batch/filter.h"
#include "engine/lazy_batch.h"
#include "engine/rows.h"

/* What a scan is to return.  Immutable: threads share it. */
typedef struct DfQuery
{
	const DfReadSpec *spec;
	const DfCondition *condition; /* or NULL */
	const DfRanking *ranking;	  /* or NULL */

	/*
	 * For each column, whether the backend needs it in every row.  If any row
	 * of a batch is undecided, it gets all the wanted columns.
	 */
	const bool *output;

	/* Or NULL.  For batches without bad or undecided rows. */
	const DfPacker *packer;
	const DfFinisher *finishers; /* see DfRowsRequest */

	/*
	 * If not 0, the backend wants a random sample of this many rows, and so
	 * gets ever fewer of them.
	 */
	int sample_size;

	/* If not NULL, rows are returned only if they cannot be aggregated. */
	const DfAggregation *aggregation;

	/*
	 * If not NULL, records are not returned but counted, in shapes like this
	 * one.  The last column must be the whole record.
	 */
	const DfShape *survey;
} DfQuery;

typedef struct DfSieve
{
	const DfQuery *query;
	DfLazyBatch batch;
	uint64_t position; /* of the next batch: see DfStateUpdate */

	/* Private */
	uint64_t nrecords; /* so far */
	DfFilter *filter;
	DfContest *contest;
	DfTotals *totals;
	DfAggregator *aggregator;
	const DfVector **vectors;
	DfSelection selection;
} DfSieve;

extern DfStatus df_sieve_create(const DfQuery *query, DfTotals *totals,
								DfSieve **sieve, DfError *err);
extern void df_sieve_free(DfSieve *sieve);

/*
 * Process the decoder's next batch, of *nrecords records, or none at its end.
 * *rows is NULL if the backend need not hear of it.
 */
extern DfStatus df_sieve_next(DfSieve *sieve, int *nrecords, DfRows **rows,
							  DfError *err);

/* Add to the totals what the sieve has aggregated but still holds. */
extern DfStatus df_sieve_flush(DfSieve *sieve, DfError *err);

#endif
