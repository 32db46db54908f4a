/*-------------------------------------------------------------------------
 *
 * sieve.h
 *	  One thread's work on a batch: check it, filter it, copy out the rest.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_SIEVE_H
#define DF_ENGINE_SIEVE_H

#include "batch/filter.h"
#include "engine/lazy_batch.h"
#include "engine/rows.h"

/* What a scan is to return.  Immutable: threads share it. */
typedef struct DfQuery
{
	const DfReadSpec *spec;
	const DfCondition *condition; /* or NULL */

	/*
	 * For each column, whether the backend needs it in every row.  If any row
	 * of a batch is undecided, it gets all the wanted columns.
	 */
	const bool *output;
} DfQuery;

typedef struct DfSieve
{
	const DfQuery *query;
	DfLazyBatch batch;

	/* Private */
	DfFilter *filter;
	const DfVector **vectors;
	DfSelection selection;
} DfSieve;

extern DfStatus df_sieve_create(const DfQuery *query, DfSieve **sieve,
								DfError *err);
extern void df_sieve_free(DfSieve *sieve);

/*
 * Process the decoder's next batch, of *nrecords records, or none at its end.
 * *rows is NULL if the backend need not hear of it.
 */
extern DfStatus df_sieve_next(DfSieve *sieve, int *nrecords, DfRows **rows,
							  DfError *err);

#endif
