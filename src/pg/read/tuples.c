/*-------------------------------------------------------------------------
 *
 * tuples.c
 *	  Turn the core's rows into tuples.
 *
 * A batch is converted a column at a time, but its bad rows are reported only
 * when the scan reaches them, so that what a query sees does not depend on
 * where batches begin.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/names.h"
#include "batch/order.h"
#include "format/json/escape.h"
#include "format/shape/misfits.h"
#include "format/shape/thousands.h"
#include "pg/bridge.h"
#include "pg/read/tuples.h"
#include "pg/types/types.h"

typedef struct Column
{
	int index;
	DfInput *input; /* created when first needed */
	Datum datums[DF_BATCH_ROWS];
	bool nulls[DF_BATCH_ROWS];
} Column;

/* The first thing that is wrong with a row. */
typedef struct Fault
{
	const Column *column;
	DfInputFailure failure;
} Fault;

struct DfTuples
{
	const DfTable *table;
	DfRejects *rejects;
	MemoryContext context;
	MemoryContext batch_context;
	int ncolumns;
	Column **columns;

	const DfRows *rows;
	int npresent; /* the first so many columns have values in this batch */
	Column **present;
	Fault **faults;		/* for each row; NULL if there are none */
	int settings_token; /* of df_input_begin(); -1 if not called */
	int next_row;
	int next_reject;
};

DfTuples *
df_tuples_create(const DfTable *table, const bool *used, DfRejects *rejects)
{
	DfTuples *tuples = palloc0(sizeof(DfTuples));

	tuples->table = table;
	tuples->rejects = rejects;
	tuples->context = CurrentMemoryContext;
	tuples->batch_context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe batch", 1024 * 1024, 1024 * 1024,
		ALLOCSET_DEFAULT_MAXSIZE);
	tuples->columns = palloc(table->spec.ncolumns * sizeof(Column *));
	tuples->present = palloc(table->spec.ncolumns * sizeof(Column *));

	for (int i = 0; i < table->spec.ncolumns; i++)
	{
		Column *column;

		if (!used[i])
			continue;
		column = tuples->columns[tuples->ncolumns++] = palloc(sizeof(Column));
		column->index = i;
		column->input = NULL;
	}
	return tuples;
}

static Form_pg_attribute
attribute_of(const DfTuples *tuples, const Column *column)
{
	return TupleDescAttr(tuples->table->tupdesc, column->index);
}

static void
add_fault(DfTuples *tuples, const Column *column, int row,
		  const DfInputFailure *failure)
{
	if (tuples->faults == NULL)
		tuples->faults = palloc0(tuples->rows->count * sizeof(Fault *));
	if (tuples->faults[row] != NULL)
		return;
	tuples->faults[row] = palloc(sizeof(Fault));
	*tuples->faults[row] = (Fault){column, *failure};
}

static DfInput *
prepare_input(DfTuples *tuples, Column *column)
{
	const DfTable *table = tuples->table;

	if (column->input == NULL)
	{
		Form_pg_attribute attribute = attribute_of(tuples, column);
		MemoryContext old = MemoryContextSwitchTo(tuples->context);

		column->input =
			df_input_create(attribute->atttypid, attribute->atttypmod,
							&table->spec.columns[column->index].type);
		MemoryContextSwitchTo(old);
	}
	if (tuples->settings_token < 0)
		tuples->settings_token = df_input_begin(table->timezone);
	return column->input;
}

/* Take the JSON of a decoder as it is, unless jsonb would refuse it. */
static bool
take_json_text(DfScalar scalar, Datum *datum)
{
	DfString json = {scalar.value.text, scalar.size};
	DfString escape;

	if (scalar.state != DF_NESTED || GetDatabaseEncoding() != PG_UTF8 ||
		!df_json_is_storable(json, &escape))
		return false;
	*datum =
		PointerGetDatum(cstring_to_text_with_len(json.data, (int) json.len));
	return true;
}

static bool
looks_like_null(DfString text)
{
	static const char *const markers[] = {"NULL", "\\N", "NA",	"N/A",
										  "#N/A", "NaN", "NaT", "None"};

	for (size_t i = 0; i < lengthof(markers); i++)
	{
		if (df_names_match(text, df_string(markers[i])))
			return true;
	}
	return false;
}

/* A hint if some program is known to write such a value, or else the given one. */
static char *
suggest_remedy(DfString text, char *given)
{
	if (looks_like_null(text))
		return "If it stands for NULL in a CSV object, and is not quoted, give it as the table option \"null\".";
	if (text.len == 0)
		return "In CSV an empty field is NULL, unless the option \"null\" gives other text.";
	if (given != NULL)
		return given;
	for (const char *separator = ",. '"; *separator != '\0'; separator++)
	{
		if (df_grouped_length(df_string_trim(text), *separator) > 0)
			return "If CSV has separators of thousands, set the option \"thousands_separator\".";
	}
	if (df_string_starts_with(text, df_string("{\"0\":")))
		return "If pandas wrote this, have it write orient=\"records\".";
	return NULL;
}

static void
refuse_for_inferred_type(Oid type, DfString text, DfInputFailure *failure)
{
	*failure = (DfInputFailure){
		.sqlerrcode = ERRCODE_INVALID_TEXT_REPRESENTATION,
		.message = psprintf(
			"value \"%s\" does not fit the inferred type %s",
			df_displayable(df_string(psprintf("%.*s%s", DF_SHOWN(text)))),
			format_type_be(type))};
}

static bool
input_value(DfTuples *tuples, Column *column, int row, DfScalar scalar,
			DfInputFailure *failure)
{
	bool is_strict =
		df_may_have_misfits(&tuples->table->spec.columns[column->index]);

	if (is_strict && scalar.state == DF_MISFIT)
		refuse_for_inferred_type(attribute_of(tuples, column)->atttypid,
								 df_scalar_text(scalar), failure);
	else if (df_input(prepare_input(tuples, column), scalar,
					  &column->datums[row], &column->nulls[row], failure))
		return true;

	if (scalar.state == DF_NULL)
		return false;
	failure->hint = suggest_remedy(df_scalar_text(scalar), failure->hint);
	if (is_strict)
		failure->hint = psprintf(
			"dynframe.crawl() widens the column to hold every value.%s%s",
			failure->hint != NULL ? " " : "",
			failure->hint != NULL ? failure->hint : "");
	return false;
}

/* Convert an unconverted value, or check a NULL. */
static bool
finish_value(DfTuples *tuples, Column *column, int row, DfScalar scalar,
			 DfInputFailure *failure)
{
	Datum *datum = &column->datums[row];
	bool as_text = bms_is_member(column->index, tuples->table->json_text);

	CHECK_FOR_INTERRUPTS();
	if (as_text && take_json_text(scalar, datum))
		return true;
	if (!input_value(tuples, column, row, scalar, failure))
		return false;
	if (as_text && !column->nulls[row] &&
		attribute_of(tuples, column)->atttypid == JSONBOID)
		*datum = CStringGetTextDatum(
			DatumGetCString(DirectFunctionCall1(jsonb_out, *datum)));
	if (!column->nulls[row] || !attribute_of(tuples, column)->attnotnull)
		return true;

	*failure =
		(DfInputFailure){.sqlerrcode = ERRCODE_NOT_NULL_VIOLATION,
						 .message = "null value violates not-null constraint"};
	return false;
}

static bool
needs_finishing(const DfColumn *column, uint8 state)
{
	return df_state_is_unconverted(state) ||
		   (state == DF_NULL && column->not_null);
}

static void
convert_vector(DfTuples *tuples, Column *column, const DfVector *vector)
{
	const DfColumn *spec = &tuples->table->spec.columns[column->index];
	const DfRows *rows = tuples->rows;

	df_make_datums(spec->type.id, vector, rows->count, column->datums,
				   column->nulls);

	for (int row = 0; rows->origins != NULL && row < rows->count; row++)
	{
		DfInputFailure failure;

		if (needs_finishing(spec, vector->states[row]) &&
			!finish_value(tuples, column, row, df_vector_scalar(vector, row),
						  &failure))
			add_fault(tuples, column, row, &failure);
	}
}

static void
convert_constant(DfTuples *tuples, Column *column, DfScalar scalar)
{
	const DfColumn *spec = &tuples->table->spec.columns[column->index];
	DfInputFailure failure;
	bool good = true;

	column->nulls[0] = scalar.state == DF_NULL;
	if (needs_finishing(spec, scalar.state))
		good = finish_value(tuples, column, 0, scalar, &failure);
	else if (scalar.state == DF_VALUE)
		column->datums[0] = df_make_datum(spec->type.id, scalar);

	for (int row = 0; row < tuples->rows->count; row++)
	{
		column->datums[row] = column->datums[0];
		column->nulls[row] = column->nulls[0];
		if (!good)
			add_fault(tuples, column, row, &failure);
	}
}

static void
number_rows(DfTuples *tuples, Column *column)
{
	const DfRows *rows = tuples->rows;
	bool narrow =
		tuples->table->spec.columns[column->index].type.id == DF_TYPE_INT32;

	for (int row = 0; row < rows->count; row++)
	{
		int64 number = rows->first_record + rows->positions[row] + 1;

		if (narrow && number > PG_INT32_MAX)
			ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("row number is out of range for type integer"));
		column->datums[row] =
			narrow ? Int32GetDatum((int32) number) : Int64GetDatum(number);
		column->nulls[row] = false;
	}
}

/* False if the batch has no values for the column. */
static bool
convert_column(DfTuples *tuples, Column *column)
{
	const DfRows *rows = tuples->rows;

	if (rows->columns[column->index].values != NULL)
	{
		convert_vector(tuples, column, &rows->columns[column->index]);
		return true;
	}
	for (int i = 0; i < rows->nconstants; i++)
	{
		if (rows->constants[i].column == column->index)
		{
			convert_constant(tuples, column, rows->constants[i].scalar);
			return true;
		}
	}
	if (tuples->table->metadata[column->index] != DF_METADATA_ROW_NUMBER)
		return false;
	number_rows(tuples, column);
	return true;
}

void
df_tuples_load(DfTuples *tuples, const DfRows *rows)
{
	MemoryContext old;

	MemoryContextReset(tuples->batch_context);
	tuples->rows = rows;
	tuples->npresent = 0;
	tuples->faults = NULL;
	tuples->settings_token = -1;
	tuples->next_row = 0;
	tuples->next_reject = 0;

	if (rows->packed != NULL)
		return;

	old = MemoryContextSwitchTo(tuples->batch_context);
	for (int i = 0; rows->count > 0 && i < tuples->ncolumns; i++)
	{
		if (convert_column(tuples, tuples->columns[i]))
			tuples->present[tuples->npresent++] = tuples->columns[i];
	}
	if (tuples->settings_token >= 0)
		df_input_end(tuples->settings_token);
	MemoryContextSwitchTo(old);
}

/* Report the bad records that come before this position in the batch. */
static void
reject_records_before(DfTuples *tuples, int position)
{
	const DfRows *rows = tuples->rows;

	while (tuples->next_reject < rows->nrejects &&
		   rows->rejects[tuples->next_reject].record.row < position)
	{
		const DfReject *reject = &rows->rejects[tuples->next_reject++];
		const DfBadRecord *record = &reject->record;
		MemoryContext old = MemoryContextSwitchTo(tuples->batch_context);
		DfBadRow bad = {
			.object = rows->object,
			.record = rows->first_record + record->row,
			.origin = reject->origin,
			.failure = {.sqlerrcode = df_sqlstate(record->status),
						.message = df_displayable(df_string(record->message)),
						.hint = (char *) record->hint}};

		df_reject_row(tuples->rejects, &bad);
		MemoryContextSwitchTo(old);
	}
}

static void
reject_faulty_row(DfTuples *tuples, int row)
{
	const DfRows *rows = tuples->rows;
	const Fault *fault = tuples->faults[row];
	MemoryContext old = MemoryContextSwitchTo(tuples->batch_context);
	DfBadRow bad = {
		.object = rows->object,
		.record = rows->first_record + rows->positions[row],
		.origin = rows->origins != NULL ? rows->origins[row] : (DfOrigin){0},
		.column = NameStr(attribute_of(tuples, fault->column)->attname),
		.failure = fault->failure};

	df_reject_row(tuples->rejects, &bad);
	MemoryContextSwitchTo(old);
}

static void
store_row(const DfTuples *tuples, int row, TupleTableSlot *slot)
{
	Datum *values = slot->tts_values;
	bool *nulls = slot->tts_isnull;

	ExecClearTuple(slot);
	if (tuples->npresent < slot->tts_tupleDescriptor->natts)
		memset(nulls, true, slot->tts_tupleDescriptor->natts);
	for (int i = 0; i < tuples->npresent; i++)
	{
		const Column *column = tuples->present[i];

		values[column->index] = column->datums[row];
		nulls[column->index] = column->nulls[row];
	}
	ExecStoreVirtualTuple(slot);
}

bool
df_tuples_next(DfTuples *tuples, TupleTableSlot *slot, bool *undecided)
{
	const DfRows *rows = tuples->rows;

	while (tuples->next_row < rows->count)
	{
		int row = tuples->next_row++;

		if (unlikely(rows->nrejects > 0))
			reject_records_before(tuples, rows->positions[row]);
		if (unlikely(tuples->faults != NULL) && tuples->faults[row] != NULL)
		{
			reject_faulty_row(tuples, row);
			continue;
		}
		if (rows->packed != NULL)
			ExecStoreHeapTuple((HeapTuple) rows->packed + row, slot, false);
		else
			store_row(tuples, row, slot);
		*undecided = rows->undecided != NULL && rows->undecided[row];
		return true;
	}
	reject_records_before(tuples, DF_BATCH_ROWS);
	return false;
}
