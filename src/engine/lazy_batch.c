/*-------------------------------------------------------------------------
 *
 * lazy_batch.c
 *	  The DfBatch over a decoder: loads and converts columns on demand.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/lazy_batch.h"

#include "base/memory.h"
#include "batch/convert.h"

typedef struct Arrays
{
	DfValue values[DF_BATCH_ROWS];
	uint32_t sizes[DF_BATCH_ROWS];
	uint8_t states[DF_BATCH_ROWS];
	uint8_t loaded[DF_BATCH_ROWS]; /* unless the column is complete */
} Arrays;

typedef struct DfLazyColumn
{
	DfVector vector;
	Arrays *arrays;	 /* allocated when first needed */
	uint64_t serial; /* of the batch that the vector belongs to */
	bool complete;	 /* every good row is loaded */

	bool is_constant;
	DfValue constant_value;
	uint32_t constant_size;
	uint8_t constant_state;
} DfLazyColumn;

/* Only the backend can word the error, or knows what a domain allows. */
static void
doubt_nulls(DfBatch *batch, const DfVector *vector, const DfSelection *rows)
{
	for (int i = 0; i < rows->count; i++)
	{
		if (vector->states[df_vector_entry(vector, rows->rows[i])] == DF_NULL)
			df_batch_set_undecided(batch, rows->rows[i]);
	}
}

static DfStatus
load_rows(DfLazyBatch *batch, int index, const DfSelection *rows, DfError *err)
{
	DfLazyColumn *column = &batch->columns[index];
	DfArena *arena = &batch->records.arena;

	DF_TRY(batch->decoder->ops->load(batch->decoder, index, rows,
									 &column->vector, arena, err));
	if (column->vector.codes != NULL || column->vector.all_values)
	{
		column->complete = true;
		return DF_OK;
	}

	for (int i = 0; !column->complete && i < rows->count; i++)
		column->arrays->loaded[rows->rows[i]] = 1;
	if (batch->decoder->converts)
		return DF_OK;
	return df_convert(&batch->spec->columns[index].type, &column->vector, rows,
					  arena, err);
}

static DfStatus
load_first(DfLazyBatch *batch, int index, const DfSelection *rows, DfError *err)
{
	DfLazyColumn *column = &batch->columns[index];

	if (column->arrays == NULL &&
		(column->arrays = df_alloc(sizeof(Arrays))) == NULL)
		return df_no_memory(err);

	column->vector = (DfVector){.values = column->arrays->values,
								.sizes = column->arrays->sizes,
								.states = column->arrays->states};
	column->serial = batch->serial;
	column->complete = rows->count == batch->ngood;
	if (!column->complete)
		memset(column->arrays->loaded, 0, (size_t) batch->base.nrows);
	return load_rows(batch, index, rows, err);
}

static DfStatus
load_missing(DfLazyBatch *batch, int index, const DfSelection *rows,
			 DfError *err)
{
	const uint8_t *loaded = batch->columns[index].arrays->loaded;
	DfSelection missing;
	int count = 0;

	for (int i = 0; i < rows->count; i++)
	{
		missing.rows[count] = rows->rows[i];
		count += !loaded[rows->rows[i]];
	}
	missing.count = count;
	return count > 0 ? load_rows(batch, index, &missing, err) : DF_OK;
}

static DfStatus
get_column(DfBatch *base, int index, const DfSelection *rows,
		   const DfVector **vector, DfError *err)
{
	DfLazyBatch *batch = (DfLazyBatch *) base;
	DfLazyColumn *column = &batch->columns[index];

	if (!column->is_constant)
	{
		if (column->serial != batch->serial)
			DF_TRY(load_first(batch, index, rows, err));
		else if (!column->complete)
			DF_TRY(load_missing(batch, index, rows, err));
	}
	if (batch->spec->columns[index].not_null)
		doubt_nulls(base, &column->vector, rows);

	*vector = &column->vector;
	return DF_OK;
}

DfStatus
df_lazy_batch_init(DfLazyBatch *batch, const DfReadSpec *spec, DfError *err)
{
	batch->base.column = get_column;
	batch->spec = spec;
	batch->columns =
		df_alloc_zero((size_t) spec->ncolumns * sizeof(DfLazyColumn));
	return batch->columns != NULL ? DF_OK : df_no_memory(err);
}

void
df_lazy_batch_free(DfLazyBatch *batch)
{
	for (int i = 0; batch->columns != NULL && i < batch->spec->ncolumns; i++)
		df_free(batch->columns[i].arrays);
	df_free(batch->columns);
	df_buffer_free(&batch->records.bad);
	df_arena_free(&batch->records.arena);
}

void
df_lazy_batch_begin(DfLazyBatch *batch, DfDecoder *decoder,
					const DfConstant *constants, int nconstants,
					uint64_t constants_id)
{
	batch->decoder = decoder;
	for (int i = 0; i < batch->spec->ncolumns; i++)
		batch->columns[i].is_constant = false;

	for (int i = 0; i < nconstants; i++)
	{
		DfLazyColumn *column = &batch->columns[constants[i].column];

		column->is_constant = true;
		column->vector = (DfVector){.values = &column->constant_value,
									.sizes = &column->constant_size,
									.states = &column->constant_state};
		df_make_constant(&column->vector, constants[i].scalar, constants_id);
	}
}

DfStatus
df_lazy_batch_next(DfLazyBatch *batch, DfSelection *rows, DfError *err)
{
	DfRecords *records = &batch->records;

	if (batch->base.any_undecided)
		memset(batch->base.undecided, 0, sizeof(batch->base.undecided));
	batch->base.any_undecided = false;
	records->count = 0;
	records->skipped = 0;
	records->bad.len = 0;
	df_arena_reset(&records->arena);

	DF_TRY(batch->decoder->ops->next(batch->decoder, records, err));
	df_select_good_records(records, rows);
	batch->base.nrows = records->count;
	batch->ngood = rows->count;
	batch->serial++;
	return DF_OK;
}

bool
df_lazy_batch_is_constant(const DfLazyBatch *batch, int column)
{
	return batch->columns[column].is_constant;
}
