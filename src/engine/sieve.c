/*-------------------------------------------------------------------------
 *
 * sieve.c
 *	  One thread's work on a batch: check it, filter it, copy out the rest.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/sieve.h"

#include "base/memory.h"

static DfStatus
init_sieve(DfSieve *sieve, const DfQuery *query, DfError *err)
{
	sieve->query = query;
	sieve->vectors =
		df_alloc((size_t) query->spec->ncolumns * sizeof(DfVector *));
	if (sieve->vectors == NULL)
		return df_no_memory(err);

	if (query->condition != NULL)
		DF_TRY(df_filter_create(query->condition, &sieve->filter, err));
	return df_lazy_batch_init(&sieve->batch, query->spec, err);
}

DfStatus
df_sieve_create(const DfQuery *query, DfSieve **sieve, DfError *err)
{
	DfSieve *result = df_alloc_zero(sizeof(DfSieve));

	if (result == NULL)
		return df_no_memory(err);
	if (init_sieve(result, query, err) != DF_OK)
	{
		df_sieve_free(result);
		return err->status;
	}
	*sieve = result;
	return DF_OK;
}

void
df_sieve_free(DfSieve *sieve)
{
	if (sieve->filter != NULL)
		df_filter_free(sieve->filter);
	df_lazy_batch_free(&sieve->batch);
	df_free(sieve->vectors);
	df_free(sieve);
}

/* Load a column for the selected rows; unconverted values leave them in doubt.
 */
static DfStatus
check_column(DfSieve *sieve, int column, DfError *err)
{
	DfBatch *batch = &sieve->batch.base;
	const DfSelection *selection = &sieve->selection;
	const DfVector *vector;

	DF_TRY(batch->column(batch, column, selection, &vector, err));
	for (int i = 0; i < selection->count; i++)
	{
		int row = selection->rows[i];

		if (df_state_is_unconverted(
				vector->states[df_vector_entry(vector, row)]))
			df_batch_set_undecided(batch, row);
	}
	return DF_OK;
}

/* Add the undecided rows of the batch back to the selection. */
static void
restore_undecided(const DfBatch *batch, DfSelection *selection)
{
	uint8_t keep[DF_BATCH_ROWS];
	int count = 0;

	memcpy(keep, batch->undecided, sizeof(keep));
	for (int i = 0; i < selection->count; i++)
		keep[selection->rows[i]] = 1;
	for (int row = 0; row < batch->nrows; row++)
	{
		selection->rows[count] = (uint16_t) row;
		count += keep[row] != 0;
	}
	selection->count = count;
}

/*
 * When errors are ignored, every query must reject the same rows.  So all
 * columns are checked, and a row that may be bad reaches the backend whatever
 * the filter makes of it.
 */
static DfStatus
check_and_filter(DfSieve *sieve, DfError *err)
{
	const DfReadSpec *spec = sieve->query->spec;
	DfBatch *batch = &sieve->batch.base;

	for (int i = 0; spec->ignore_errors && i < spec->ncolumns; i++)
	{
		if (spec->columns[i].wanted ||
			df_lazy_batch_is_constant(&sieve->batch, i))
			DF_TRY(check_column(sieve, i, err));
	}
	if (sieve->filter == NULL)
		return DF_OK;

	DF_TRY(df_filter_apply(sieve->filter, batch, &sieve->selection, err));
	if (spec->ignore_errors && batch->any_undecided)
		restore_undecided(batch, &sieve->selection);
	return DF_OK;
}

/* Load those of the chosen columns that the backend does not know already. */
static DfStatus
load_columns(DfSieve *sieve, bool all_wanted, DfError *err)
{
	const DfQuery *query = sieve->query;
	DfBatch *batch = &sieve->batch.base;

	for (int i = 0; i < query->spec->ncolumns; i++)
	{
		sieve->vectors[i] = NULL;
		if (sieve->selection.count > 0 && query->spec->columns[i].wanted &&
			(all_wanted || query->output[i]) &&
			!df_lazy_batch_is_constant(&sieve->batch, i))
			DF_TRY(batch->column(batch, i, &sieve->selection,
								 &sieve->vectors[i], err));
	}
	return DF_OK;
}

static DfStatus
copy_rows(DfSieve *sieve, DfRows **rows, DfError *err)
{
	DfLazyBatch *batch = &sieve->batch;
	DfRowsRequest request = {.spec = sieve->query->spec,
							 .vectors = sieve->vectors,
							 .selection = &sieve->selection,
							 .decoder = batch->decoder,
							 .records = &batch->records};

	/* Loading may itself leave rows undecided. */
	DF_TRY(load_columns(sieve, false, err));
	if (batch->base.any_undecided)
	{
		DF_TRY(load_columns(sieve, true, err));
		request.undecided = batch->base.undecided;
	}
	return df_rows_create(&request, rows, err);
}

DfStatus
df_sieve_next(DfSieve *sieve, int *nrecords, DfRows **rows, DfError *err)
{
	*rows = NULL;
	*nrecords = 0;
	DF_TRY(df_lazy_batch_next(&sieve->batch, &sieve->selection, err));
	*nrecords = sieve->batch.base.nrows;

	if (sieve->selection.count > 0)
		DF_TRY(check_and_filter(sieve, err));
	if (sieve->selection.count == 0 && sieve->batch.records.bad.len == 0)
		return DF_OK;
	return copy_rows(sieve, rows, err);
}
