/*-------------------------------------------------------------------------
 *
 * formula.c
 *	  Arithmetic on numbers and times, for filters and aggregates.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/formula.h"

#include <math.h>

#include "batch/digits.h"
#include "batch/order.h"
#include "batch/zone.h"

#define MAX_DECIMAL INT64_C(999999999999999999)
#define MAX_EXACT_DOUBLE (INT64_C(1) << 53)

/* The years 2 to 9998, so that no zone or week leads out of 1 to 9999. */
#define FIRST_DAY INT64_C(-729754)
#define LAST_DAY INT64_C(2921574)

/* The first of January 2000 was a Saturday. */
#define WEEKDAY_OF_DAY_ZERO 6

struct DfCalculator
{
	const DfFormula *formula;
	DfCalculator *left;
	DfCalculator *right;
	DfVector result;
};

/* False if the row is left to the backend. */
typedef bool (*Operation)(const DfFormula *formula, DfScalar left,
						  DfScalar right, DfScalar *result);

DfCalculator *
df_calculator_create(const DfFormula *formula, DfArena *arena)
{
	DfCalculator *calculator = df_arena_alloc_zero(arena, sizeof(DfCalculator));
	size_t count = formula->left != NULL ? DF_BATCH_ROWS : 1;
	DfVector *result;

	if (calculator == NULL)
		return NULL;
	calculator->formula = formula;
	result = &calculator->result;
	result->values = df_arena_alloc_zero(
		arena, count * (sizeof(DfValue) + sizeof(uint32_t) + 1));
	if (result->values == NULL)
		return NULL;
	result->sizes = (uint32_t *) (result->values + count);
	result->states = (uint8_t *) (result->sizes + count);

	if (formula->operation == DF_OP_CONSTANT)
		df_make_constant(result, formula->constant, df_new_dictionary_id());
	if (formula->left != NULL &&
		(calculator->left = df_calculator_create(formula->left, arena)) == NULL)
		return NULL;
	if (formula->right != NULL && (calculator->right = df_calculator_create(
									   formula->right, arena)) == NULL)
		return NULL;
	return calculator;
}

static inline bool
fits(DfTypeId type, int64_t number)
{
	switch (type)
	{
		case DF_TYPE_INT16:
			return number == (int16_t) number;
		case DF_TYPE_INT32:
			return number == (int32_t) number;
		case DF_TYPE_DECIMAL:
			return number >= -MAX_DECIMAL && number <= MAX_DECIMAL;
		default:
			return true;
	}
}

static inline bool
combine_integers(DfOperation operation, int64_t a, int64_t b, int64_t *result)
{
	switch (operation)
	{
		case DF_OP_ADD:
			return !__builtin_add_overflow(a, b, result);
		case DF_OP_SUBTRACT:
			return !__builtin_sub_overflow(a, b, result);
		case DF_OP_MULTIPLY:
			return !__builtin_mul_overflow(a, b, result);
		default:
			if (b == 0 || (b == -1 && a == INT64_MIN))
				return false;
			*result = operation == DF_OP_DIVIDE ? a / b : a % b;
			return true;
	}
}

static inline bool
on_integers(const DfFormula *formula, DfScalar a, DfScalar b, DfScalar *result)
{
	return combine_integers(formula->operation, a.value.integer,
							b.value.integer, &result->value.integer) &&
		   fits(formula->type.id, result->value.integer);
}

static inline bool
rescale(DfScalar *decimal, uint32_t scale)
{
	return !__builtin_mul_overflow(
		decimal->value.integer,
		(int64_t) df_power_of_ten((int) (scale - decimal->size)),
		&decimal->value.integer);
}

static inline bool
on_decimals(const DfFormula *formula, DfScalar a, DfScalar b, DfScalar *result)
{
	if (formula->operation == DF_OP_MULTIPLY)
		result->size = a.size + b.size;
	else
	{
		result->size = DF_MAX(a.size, b.size);
		if (!rescale(&a, result->size) || !rescale(&b, result->size))
			return false;
	}
	return result->size <= DF_MAX_DECIMAL_DIGITS &&
		   on_integers(formula, a, b, result);
}

/* PostgreSQL reports overflow, and underflow to zero. */
static inline bool
on_floats(const DfFormula *formula, DfScalar a, DfScalar b, DfScalar *result)
{
	double x = a.value.real;
	double y = b.value.real;
	DfOperation operation = formula->operation;
	double z = operation == DF_OP_ADD	   ? x + y :
			   operation == DF_OP_SUBTRACT ? x - y :
			   operation == DF_OP_MULTIPLY ? x * y :
			   y != 0					   ? x / y :
											 NAN;

	result->value.real = z;
	return isfinite(z) &&
		   (z != 0 || operation < DF_OP_MULTIPLY || x == 0 || y == 0);
}

static inline bool
cast_number(const DfFormula *formula, DfScalar a, DfScalar unused,
			DfScalar *result)
{
	DfTypeId from = formula->left->type.id;
	uint32_t scale = from == DF_TYPE_DECIMAL ? a.size : 0;

	result->value = a.value;
	if (df_type_is_float(from))
		return true;
	if (formula->type.id != DF_TYPE_FLOAT64)
		return scale == 0 && fits(formula->type.id, a.value.integer);

	/* The quotient of two exact doubles is rounded correctly. */
	result->value.real =
		(double) a.value.integer / (double) df_power_of_ten((int) scale);
	return a.value.integer >= -MAX_EXACT_DOUBLE &&
		   a.value.integer <= MAX_EXACT_DOUBLE;
}

/* What clocks show at the operand's time; false if that is in a remote year. */
static inline bool
read_clock(const DfFormula *formula, int64_t time, int64_t *local)
{
	DfTypeId type = formula->left->type.id;
	int64_t days =
		type == DF_TYPE_DATE ? time : df_floor_divide(time, DF_MICROS_PER_DAY);

	if (days < FIRST_DAY || days > LAST_DAY)
		return false;
	if (type == DF_TYPE_DATE)
		*local = time * DF_MICROS_PER_DAY;
	else if (type == DF_TYPE_TIMESTAMPTZ && formula->type.zone != NULL)
		*local = df_zone_to_local(formula->type.zone, time);
	else
		*local = time;
	return true;
}

static inline int64_t
from_clock(const DfType *type, int64_t local)
{
	if (type->id == DF_TYPE_DATE)
		return df_floor_divide(local, DF_MICROS_PER_DAY);
	return type->id == DF_TYPE_TIMESTAMPTZ && type->zone != NULL ?
			   df_zone_to_utc(type->zone, local) :
			   local;
}

static inline bool
cast_time(const DfFormula *formula, DfScalar a, DfScalar unused,
		  DfScalar *result)
{
	int64_t local;

	if (!read_clock(formula, a.value.integer, &local))
		return false;
	result->value.integer = from_clock(&formula->type, local);
	return true;
}

static inline int64_t
floor_modulo(int64_t dividend, int64_t divisor)
{
	return dividend - df_floor_divide(dividend, divisor) * divisor;
}

static inline int64_t
first_day_of(DfTimePart unit, int64_t days)
{
	DfDate date;

	if (unit == DF_PART_DAY)
		return days;
	if (unit == DF_PART_WEEK)
		return days - floor_modulo(days + WEEKDAY_OF_DAY_ZERO - 1, 7);

	date = df_date_from_days(days);
	date.day = 1;
	if (unit != DF_PART_MONTH)
		date.month -= (date.month - 1) % (unit == DF_PART_YEAR ? 12 : 3);
	return df_days_from_date(date);
}

static inline bool
truncate_time(const DfFormula *formula, DfScalar a, DfScalar unused,
			  DfScalar *result)
{
	int64_t minute = 60 * DF_MICROS_PER_SECOND;
	int64_t local;

	if (!read_clock(formula, a.value.integer, &local))
		return false;

	/* Within a day PostgreSQL keeps the offset; a day begins with its own. */
	if (formula->unit == DF_PART_HOUR)
		result->value.integer =
			a.value.integer - floor_modulo(local, 60 * minute);
	else if (formula->unit == DF_PART_MINUTE)
		result->value.integer = a.value.integer - floor_modulo(local, minute);
	else
		result->value.integer =
			from_clock(&formula->type,
					   first_day_of(formula->unit,
									df_floor_divide(local, DF_MICROS_PER_DAY)) *
						   DF_MICROS_PER_DAY);
	return true;
}

static inline int64_t
part_of(DfTimePart unit, int64_t local)
{
	int64_t days = df_floor_divide(local, DF_MICROS_PER_DAY);
	int64_t minutes =
		(local - days * DF_MICROS_PER_DAY) / (60 * DF_MICROS_PER_SECOND);

	switch (unit)
	{
		case DF_PART_YEAR:
			return df_date_from_days(days).year;
		case DF_PART_QUARTER:
			return (df_date_from_days(days).month + 2) / 3;
		case DF_PART_MONTH:
			return df_date_from_days(days).month;
		case DF_PART_DAY:
			return df_date_from_days(days).day;
		case DF_PART_DAY_OF_WEEK:
			return floor_modulo(days + WEEKDAY_OF_DAY_ZERO, 7);
		case DF_PART_HOUR:
			return minutes / 60;
		default:
			return minutes % 60;
	}
}

static inline bool
extract_time(const DfFormula *formula, DfScalar a, DfScalar unused,
			 DfScalar *result)
{
	int64_t local;

	if (!read_clock(formula, a.value.integer, &local))
		return false;
	result->value.integer = part_of(formula->unit, local);
	return true;
}

/* Inlined for each operation.  With one operand, "right" is "left" again. */
static DF_ALWAYS_INLINE void
apply(Operation operation, const DfCalculator *calculator, DfVector left,
	  DfVector right, const DfSelection *rows)
{
	const DfFormula formula = *calculator->formula;
	const DfVector to = calculator->result;

	for (int i = 0, count = rows->count; i < count; i++)
	{
		int row = rows->rows[i];
		DfScalar a = df_vector_scalar(&left, df_vector_entry(&left, row));
		DfScalar b = df_vector_scalar(&right, df_vector_entry(&right, row));
		DfScalar result = {.state = DF_VALUE};

		if (DF_UNLIKELY((a.state | b.state) != DF_VALUE ||
						!operation(&formula, a, b, &result)))
			result = (DfScalar){
				.state = (a.state | b.state) == DF_NULL ? DF_NULL : DF_RAW};
		to.values[row] = result.value;
		to.sizes[row] = result.size;
		to.states[row] = (uint8_t) result.state;
	}
}

static void
apply_operation(const DfCalculator *calculator, const DfVector *left,
				const DfVector *right, const DfSelection *rows)
{
	DfOperation operation = calculator->formula->operation;
	DfTypeId type = calculator->formula->type.id;

	if (operation == DF_OP_CAST_NUMBER)
		apply(cast_number, calculator, *left, *left, rows);
	else if (operation == DF_OP_CAST_TIME)
		apply(cast_time, calculator, *left, *left, rows);
	else if (operation == DF_OP_TRUNCATE_TIME)
		apply(truncate_time, calculator, *left, *left, rows);
	else if (operation == DF_OP_EXTRACT_TIME)
		apply(extract_time, calculator, *left, *left, rows);
	else if (type == DF_TYPE_DECIMAL)
		apply(on_decimals, calculator, *left, *right, rows);
	else if (type == DF_TYPE_FLOAT64)
		apply(on_floats, calculator, *left, *right, rows);
	else
		apply(on_integers, calculator, *left, *right, rows);
}

DfStatus
df_calculate(DfCalculator *calculator, DfBatch *batch, const DfSelection *rows,
			 const DfVector **vector, DfError *err)
{
	const DfVector *left;
	const DfVector *right;

	if (calculator->formula->operation == DF_OP_COLUMN)
		return batch->column(batch, calculator->formula->column, rows, vector,
							 err);

	*vector = &calculator->result;
	if (calculator->left == NULL)
		return DF_OK;
	DF_TRY(df_calculate(calculator->left, batch, rows, &left, err));
	right = left;
	if (calculator->right != NULL)
		DF_TRY(df_calculate(calculator->right, batch, rows, &right, err));
	apply_operation(calculator, left, right, rows);
	return DF_OK;
}
