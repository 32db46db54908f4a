/*-------------------------------------------------------------------------
 *
 * formula.c
 *	  Compute a formula for the rows of a batch.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/formula.h"

#include "base/memory.h"
#include "batch/filter.h"
#include "batch/image.h"
#include "batch/operations.h"

struct DfCalculator
{
	const DfFormula *formula;
	DfCalculator *left;
	DfCalculator *right;
	DfFilter *filter; /* CASE */
	DfImager *imager;

	DfVector result;
	DfVector coded; /* the result instead, if an operand has a dictionary */
	uint64_t operand_id; /* of that dictionary; or 0 */
	DfArena arena;		 /* for text, and for the entries of "coded" */
	DfValue arrays[];
};

/* Of a CASE or COALESCE; too large for a frame of the recursion. */
typedef struct Choice
{
	DfSelection chosen;
	DfDoubts doubts;
} Choice;

static bool
is_choice(const DfFormula *formula)
{
	return formula->operation == DF_OP_CASE ||
		   formula->operation == DF_OP_COALESCE;
}

static Choice *
choice_of(DfCalculator *calculator)
{
	return (Choice *) (calculator->result.states + DF_BATCH_ROWS);
}

DfCalculator *
df_calculator_create(const DfFormula *formula)
{
	size_t count =
		formula->left != NULL || formula->layout != NULL ? DF_BATCH_ROWS : 1;
	DfCalculator *calculator =
		df_alloc_zero(sizeof(DfCalculator) +
					  count * (sizeof(DfValue) + sizeof(uint32_t) + 1) +
					  (is_choice(formula) ? sizeof(Choice) : DF_PADDING));
	DfVector *result;
	DfError err;

	if (calculator == NULL)
		return NULL;
	calculator->formula = formula;
	result = &calculator->result;
	result->values = calculator->arrays;
	result->sizes = (uint32_t *) (result->values + count);
	result->states = (uint8_t *) (result->sizes + count);
	if (formula->operation == DF_OP_CONSTANT)
		df_make_constant(result, formula->constant, df_new_dictionary_id());

	if ((formula->left == NULL ||
		 (calculator->left = df_calculator_create(formula->left)) != NULL) &&
		(formula->right == NULL ||
		 (calculator->right = df_calculator_create(formula->right)) != NULL) &&
		(formula->layout == NULL ||
		 (calculator->imager = df_imager_create(formula->layout)) != NULL) &&
		(formula->when == NULL ||
		 df_filter_create(formula->when, &calculator->filter, &err) == DF_OK))
		return calculator;
	df_calculator_free(calculator);
	return NULL;
}

void
df_calculator_free(DfCalculator *calculator)
{
	if (calculator == NULL)
		return;
	df_calculator_free(calculator->left);
	df_calculator_free(calculator->right);
	df_filter_free(calculator->filter);
	df_imager_free(calculator->imager);
	df_arena_free(&calculator->arena);
	df_free(calculator);
}

/* Give these rows of a choice the values of one of its operands. */
static DfStatus
take_operand(DfCalculator *calculator, DfCalculator *operand, DfBatch *batch,
			 const DfSelection *rows, DfError *err)
{
	const DfVector to = calculator->result;
	const DfVector *vector;
	DfVector from;

	if (rows->count == 0)
		return DF_OK;
	DF_TRY(df_calculate(operand, batch, rows, &vector, err));
	from = *vector;
	for (int i = 0, count = rows->count; i < count; i++)
		df_vector_set(
			&to, rows->rows[i],
			df_vector_scalar(&from, df_vector_entry(&from, rows->rows[i])));
	return DF_OK;
}

/* Give the rows whose result is so far in this state the second operand. */
static DfStatus
fall_back(DfCalculator *calculator, DfState state, DfBatch *batch,
		  const DfSelection *rows, DfError *err)
{
	DfSelection *rest = &choice_of(calculator)->chosen;
	const uint8_t *states = calculator->result.states;
	int kept = 0;

	for (int i = 0, count = rows->count; i < count; i++)
	{
		rest->rows[kept] = rows->rows[i];
		kept += states[rows->rows[i]] == state;
	}
	rest->count = kept;
	return take_operand(calculator, calculator->right, batch, rest, err);
}

/* The commonest ELSE, and a FILTER's: cheaper to give to all rows first. */
static void
fill(const DfVector *vector, DfScalar scalar, int count)
{
	const DfVector to = *vector;

	for (int first = 0; first < count; first += 16)
	{
		for (int i = 0; i < 16; i++)
			to.values[first + i] = scalar.value;
		for (int i = 0; i < 16; i++)
			to.sizes[first + i] = scalar.size;
	}
	memset(to.states, (int) scalar.state, (size_t) count);
}

static DfStatus
calculate_case(DfCalculator *calculator, DfBatch *batch,
			   const DfSelection *rows, DfError *err)
{
	const DfState not_chosen = (DfState) UINT8_MAX;
	const DfFormula *otherwise = calculator->formula->right;
	const DfVector *result = &calculator->result;
	Choice *choice = choice_of(calculator);

	if (otherwise->operation == DF_OP_CONSTANT)
		fill(result, otherwise->constant, batch->nrows);
	else
		memset(result->states, not_chosen, (size_t) batch->nrows);

	df_copy_selection(&choice->chosen, rows);
	DF_TRY(df_filter_test(calculator->filter, batch, &choice->chosen,
						  &choice->doubts, err));
	DF_TRY(take_operand(calculator, calculator->left, batch, &choice->chosen,
						err));
	for (int i = 0; choice->doubts.any && i < choice->chosen.count; i++)
	{
		if (choice->doubts.rows[choice->chosen.rows[i]])
			df_vector_set(result, choice->chosen.rows[i],
						  (DfScalar){.state = DF_RAW});
	}

	if (otherwise->operation == DF_OP_CONSTANT)
		return DF_OK;
	return fall_back(calculator, not_chosen, batch, rows, err);
}

static void
operate(DfCalculator *calculator, DfVector left, DfVector right,
		const DfSelection *rows, DfVector result)
{
	const DfFormula *formula = calculator->formula;
	DfCalculation calculation = {
		*formula, formula->left->type.id,	  left, right, rows,
		result,	  .arena = &calculator->arena};

	if (formula->operation >= DF_OP_SPELL)
		df_operate_on_text(&calculation);
	else if (formula->operation >= DF_OP_CAST_TIME)
		df_operate_on_times(&calculation);
	else if (formula->operation >= DF_OP_ADD)
		df_operate_on_numbers(&calculation);
	else
		df_operate_comparison(&calculation);
}

/* The vector, if the result has one value for each of its entries. */
static const DfVector *
find_dictionary(const DfCalculator *calculator, const DfVector *left,
				const DfVector *right)
{
	const DfFormula *formula = calculator->formula;
	const DfVector *operand = NULL;

	if (formula->right == NULL || formula->right->operation == DF_OP_CONSTANT)
		operand = left;
	else if (formula->left->operation == DF_OP_CONSTANT)
		operand = right;
	return operand != NULL && operand->codes != NULL ? operand : NULL;
}

static DfStatus
operate_on_entries(DfCalculator *calculator, const DfVector *dictionary,
				   const DfVector *left, const DfVector *right, DfError *err)
{
	size_t count = dictionary->nentries;
	DfVector *coded = &calculator->coded;
	DfSelection all;

	calculator->operand_id = 0;
	df_arena_reset(&calculator->arena);
	if (!df_make_dictionary(coded, count, &calculator->arena))
		return df_no_memory(err);
	for (size_t first = 0; first < count; first += DF_BATCH_ROWS)
	{
		DfVector entries = df_entries_from(dictionary, first);

		df_select_all(&all, (int) DF_MIN(count - first, DF_BATCH_ROWS));
		operate(calculator, left == dictionary ? entries : *left,
				right == dictionary ? entries : *right, &all,
				df_entries_from(coded, first));
	}
	calculator->operand_id = dictionary->dictionary_id;
	return DF_OK;
}

static DfStatus
calculate_operation(DfCalculator *calculator, const DfVector *left,
					const DfVector *right, const DfSelection *rows,
					const DfVector **vector, DfError *err)
{
	const DfVector *dictionary = find_dictionary(calculator, left, right);

	if (dictionary == NULL)
	{
		calculator->operand_id = 0;
		df_arena_reset(&calculator->arena);
		operate(calculator, *left, *right, rows, calculator->result);
		return DF_OK;
	}
	if (dictionary->dictionary_id != calculator->operand_id)
		DF_TRY(operate_on_entries(calculator, dictionary, left, right, err));
	calculator->coded.codes = dictionary->codes;
	*vector = &calculator->coded;
	return DF_OK;
}

DfStatus
df_calculate(DfCalculator *calculator, DfBatch *batch, const DfSelection *rows,
			 const DfVector **vector, DfError *err)
{
	const DfVector *left;
	const DfVector *right;

	*vector = &calculator->result;
	switch (calculator->formula->operation)
	{
		case DF_OP_COLUMN:
			return batch->column(batch, calculator->formula->column, rows,
								 vector, err);
		case DF_OP_CONSTANT:
			return DF_OK;
		case DF_OP_IMAGE:
			return df_imager_run(calculator->imager, batch, rows, *vector, err);
		case DF_OP_CASE:
			return calculate_case(calculator, batch, rows, err);
		case DF_OP_COALESCE:
			DF_TRY(
				take_operand(calculator, calculator->left, batch, rows, err));
			return fall_back(calculator, DF_NULL, batch, rows, err);
		default:
			break;
	}

	DF_TRY(df_calculate(calculator->left, batch, rows, &left, err));
	right = left;
	if (calculator->right != NULL)
		DF_TRY(df_calculate(calculator->right, batch, rows, &right, err));
	return calculate_operation(calculator, left, right, rows, vector, err);
}
