/*-------------------------------------------------------------------------
 *
 * flat.c
 *	  Read a column that has one value in each row.
 *
 * The first request for a batch finds where each row's value is, which is
 * cheap. Only the rows that are asked for are then checked and converted.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/bits.h"
#include "format/parquet/column.h"

/* Converting a whole dictionary pays if each entry is used this often. */
#define MIN_USES_OF_NUMBER 8
#define MIN_USES_OF_TEXT 2

/* With so many rows to an entry, it is too cheap to matter. */
#define MANY_ROWS_PER_ENTRY 256

/* Rows that are converted in bulk in the time of one by itself. */
#define BULK_SPEED_UP 12

void
df_flat_begin(DfFlatColumn *flat, const DfProjectedColumn *column,
			  DfColumnContext *context)
{
	int input = df_input_of(context->projection, column->node);

	df_leaf_begin(&flat->reader, column->node, &context->inputs[input],
				  &context->codecs);
	flat->mapping = &column->mapping;
	flat->first_row = -1;
	flat->dictionary = (DfVector){0};
	df_arena_reset(&flat->arena);
}

void
df_flat_free(DfFlatColumn *flat)
{
	df_leaf_free(&flat->reader);
	df_arena_free(&flat->arena);
}

static DfStatus
convert_dictionary(DfFlatColumn *flat, DfError *err)
{
	size_t size = flat->reader.dictionary_size;
	DfVector all;
	DfSelection entries;

	if (!df_make_dictionary(&all, size + 1, &flat->arena))
		return df_no_memory(err);

	for (size_t first = 0; first < size; first += DF_BATCH_ROWS)
	{
		DfRowValues source = {flat->reader.dictionary, NULL, UINT32_MAX};
		DfVector part = df_entries_from(&all, first);

		if (source.values.strings != NULL)
			source.values.strings += first;
		else
			source.values.fixed += first * source.values.width;
		df_select_all(&entries, (int) DF_MIN(size - first, DF_BATCH_ROWS));
		DF_TRY(df_map_rows(flat->mapping, &source, &entries, &part,
						   &flat->arena, err));
	}
	all.values[size].integer = 0;
	all.sizes[size] = 0;
	all.states[size] = DF_NULL;
	all.nentries -= flat->reader.leaf->definition == 0;
	flat->dictionary = all;
	return DF_OK;
}

/* Judge by the share of this batch's rows that are wanted. */
static bool
dictionary_pays(const DfFlatColumn *flat, const DfColumnContext *context,
				int nwanted)
{
	DfMappingMethod method = flat->mapping->method;
	int64_t size = flat->reader.dictionary_size;
	int64_t uses = context->expected_rows / context->nrows * nwanted;
	bool is_number = method == DF_MAP_INTEGER || method == DF_MAP_REAL;

	return flat->dictionary.values != NULL ||
		   size <= context->expected_rows / MANY_ROWS_PER_ENTRY ||
		   size <= uses / (is_number ? MIN_USES_OF_NUMBER : MIN_USES_OF_TEXT);
}

static DfStatus
read_batch(DfFlatColumn *flat, const DfColumnContext *context, int nwanted,
		   DfError *err)
{
	DfLeafReader *reader = &flat->reader;
	DfRowValues *batch = &flat->batch;
	DfSlots slots;

	if (reader->next_row < context->first_row)
		DF_TRY(df_leaf_skip_to(reader, context->first_row, err));
	DF_TRY(
		df_leaf_read(reader, context->first_row + context->nrows, &slots, err));

	*batch = (DfRowValues){slots.values, slots.codes,
						   slots.codes ? reader->dictionary_size : UINT32_MAX};
	if (slots.definitions != NULL)
	{
		df_spread_numbers(
			slots.definitions, slots.count, reader->leaf->definition,
			slots.codes ? slots.codes : context->counting, batch->null_index);
		batch->indexes = slots.definitions;
	}

	flat->first_row = context->first_row;
	flat->coded =
		slots.codes != NULL && dictionary_pays(flat, context, nwanted);
	if (flat->coded && flat->dictionary.values == NULL)
		return convert_dictionary(flat, err);
	return DF_OK;
}

DfStatus
df_flat_load(DfFlatColumn *flat, const DfColumnContext *context,
			 const DfSelection *rows, DfVector *vector, DfArena *arena,
			 DfError *err)
{
	if (flat->first_row != context->first_row)
	{
		DF_TRY(read_batch(flat, context, rows->count, err));
		vector->all_values =
			flat->batch.indexes == NULL &&
			rows->count * BULK_SPEED_UP >= context->nrows &&
			df_map_in_bulk(flat->mapping, &flat->batch, context->nrows, vector);
	}
	if (vector->all_values)
		return DF_OK;
	if (!flat->coded)
		return df_map_rows(flat->mapping, &flat->batch, rows, vector, arena,
						   err);

	*vector = flat->dictionary;
	vector->codes = flat->batch.indexes;
	return DF_OK;
}
