/*-------------------------------------------------------------------------
 *
 * sieve.c
 *	  One thread's work on a batch: check it, filter it, copy out the rest.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/sieve.h"

#include "base/hash.h"
#include "base/memory.h"
#include "format/shape/survey.h"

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
	if (query->ranking != NULL &&
		(sieve->contest = df_contest_create(query->ranking)) == NULL)
		return df_no_memory(err);
	if (query->aggregation != NULL)
		DF_TRY(df_aggregator_create(sieve->totals, &sieve->aggregator, err));
	return df_lazy_batch_init(&sieve->batch, query->spec, err);
}

DfStatus
df_sieve_create(const DfQuery *query, DfTotals *totals, DfSieve **sieve,
				DfError *err)
{
	DfSieve *result = df_alloc_zero(sizeof(DfSieve));

	if (result == NULL)
		return df_no_memory(err);
	result->totals = totals;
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
	df_contest_free(sieve->contest);
	if (sieve->aggregator != NULL)
		df_aggregator_free(sieve->aggregator);
	df_lazy_batch_free(&sieve->batch);
	df_free(sieve->vectors);
	df_free(sieve);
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

/* A row number, for one, is neither in the object nor among its constants. */
static bool
has_vector(const DfSieve *sieve, int column)
{
	return sieve->query->spec->columns[column].wanted ||
		   df_lazy_batch_is_constant(&sieve->batch, column);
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
		const DfVector *vector;

		if (!has_vector(sieve, i))
			continue;
		DF_TRY(batch->column(batch, i, &sieve->selection, &vector, err));
		df_batch_doubt_unconverted(batch, vector, &sieve->selection);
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
pack_rows(DfSieve *sieve, DfRows **rows, DfError *err)
{
	DfBatch *batch = &sieve->batch.base;

	for (int i = 0; i < sieve->query->spec->ncolumns; i++)
	{
		if (sieve->query->output[i] && has_vector(sieve, i))
			DF_TRY(batch->column(batch, i, &sieve->selection,
								 &sieve->vectors[i], err));
	}
	if (batch->any_undecided)
		return DF_OK;
	return df_rows_pack(sieve->query->packer, sieve->vectors, &sieve->selection,
						rows, err);
}

static DfStatus
copy_rows(DfSieve *sieve, DfRows **rows, DfError *err)
{
	DfLazyBatch *batch = &sieve->batch;
	DfRowsRequest request = {.spec = sieve->query->spec,
							 .vectors = sieve->vectors,
							 .finishers = sieve->query->finishers,
							 .selection = &sieve->selection,
							 .decoder = batch->decoder,
							 .records = &batch->records};

	if (sieve->query->packer != NULL && batch->records.bad.len == 0)
		DF_TRY(pack_rows(sieve, rows, err));
	if (*rows != NULL)
		return DF_OK;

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
df_sieve_flush(DfSieve *sieve, DfError *err)
{
	return df_aggregator_flush(sieve->aggregator, err);
}

/* Totals that outgrow their room go to the backend, which can spill. */
static DfStatus
make_room_for_groups(DfSieve *sieve, DfRows **rows, DfError *err)
{
	size_t room = df_memory_limit() / (df_memory_allows(0) ? 2 : 8);

	if (!df_aggregator_is_full(sieve->aggregator, room))
		return DF_OK;
	DF_TRY(df_sieve_flush(sieve, err));
	return df_rows_add_groups(rows, df_totals_take(sieve->totals, room), err);
}

/* Of the batch's records, the backend gets only the bad ones. */
static DfStatus
survey_rows(DfSieve *sieve, DfRows **rows, DfError *err)
{
	DfShape *shape;
	DfStatus status;

	DF_TRY(df_shape_create_like(sieve->query->survey, &shape, err));
	status = df_survey_batch(
		sieve->batch.decoder, sieve->query->spec->ncolumns - 1,
		&sieve->selection, &sieve->batch.records.arena, shape, err);
	sieve->selection.count = 0;
	if (status == DF_OK)
		status = copy_rows(sieve, rows, err);
	if (status == DF_OK)
		(*rows)->shape = shape;
	else
		df_shape_free(shape);
	return status;
}

/*
 * Keep about one row in the number returned.  The scan has at least the records
 * that this sieve has seen, so that is twice the share that the sample can take.
 */
static int
thin_rows(DfSieve *sieve)
{
	DfSelection *rows = &sieve->selection;
	uint64_t thinning = DF_MIN(
		sieve->nrecords / (uint64_t) sieve->query->sample_size / 2, INT32_MAX);
	uint64_t highest = UINT64_MAX / DF_MAX(thinning, 1);
	int kept = 0;

	for (int i = 0; i < rows->count; i++)
	{
		rows->rows[kept] = rows->rows[i];
		kept += df_hash_integer(sieve->position + rows->rows[i], 0) <= highest;
	}
	rows->count = kept;
	return (int) DF_MAX(thinning, 1);
}

DfStatus
df_sieve_next(DfSieve *sieve, int *nrecords, DfRows **rows, DfError *err)
{
	int thinning = 1;

	*rows = NULL;
	*nrecords = 0;
	DF_TRY(df_lazy_batch_next(&sieve->batch, &sieve->selection, err));
	*nrecords = sieve->batch.base.nrows;
	if (sieve->query->survey != NULL && sieve->selection.count > 0)
		return survey_rows(sieve, rows, err);

	if (sieve->query->sample_size > 0)
		thinning = thin_rows(sieve);
	if (sieve->selection.count > 0)
		DF_TRY(check_and_filter(sieve, err));
	if (sieve->selection.count > 0 && sieve->contest != NULL)
		DF_TRY(df_contest_apply(sieve->contest, &sieve->batch.base,
								&sieve->selection, err));
	if (sieve->selection.count > 0 && sieve->aggregator != NULL)
		DF_TRY(df_aggregator_consume(sieve->aggregator, &sieve->batch.base,
									 &sieve->selection, sieve->position, err));
	sieve->position += (uint64_t) *nrecords;
	sieve->nrecords += (uint64_t) *nrecords;

	if (sieve->selection.count > 0 || sieve->batch.records.bad.len > 0)
	{
		DF_TRY(copy_rows(sieve, rows, err));
		(*rows)->thinning = thinning;
	}
	if (sieve->aggregator != NULL)
		DF_TRY(make_room_for_groups(sieve, rows, err));
	return DF_OK;
}
