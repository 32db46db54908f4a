/*-------------------------------------------------------------------------
 *
 * operations.c
 *	  The operations of formulas on numbers.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/operations.h"

#include <math.h>
#include <stdlib.h>

#include "batch/calendar.h"
#include "batch/digits.h"

#define MAX_EXACT_DOUBLE (INT64_C(1) << 53)

/* Dates this far from 2000, either way, are well within PostgreSQL's range. */
#define MAX_DAYS INT64_C(700000)

static inline int64_t
highest(const DfType *type)
{
	switch (type->id)
	{
		case DF_TYPE_INT16:
			return INT16_MAX;
		case DF_TYPE_INT32:
			return INT32_MAX;
		case DF_TYPE_DECIMAL:
			return (int64_t) df_power_of_ten(type->precision < 0 ?
												 DF_MAX_DECIMAL_DIGITS :
												 type->precision) -
				   1;
		case DF_TYPE_DATE:
			return MAX_DAYS;
		case DF_TYPE_TIMESTAMP:
		case DF_TYPE_TIMESTAMPTZ:
			return MAX_DAYS * DF_MICROS_PER_DAY;
		default:
			return INT64_MAX;
	}
}

/* The least integer of each type is left to the backend. */
static inline bool
fits(int64_t limit, int64_t number)
{
	return (uint64_t) number + (uint64_t) limit <= 2 * (uint64_t) limit;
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
		case DF_OP_BIT_AND:
			*result = a & b;
			return true;
		case DF_OP_BIT_OR:
			*result = a | b;
			return true;
		default:
			if (b == 0 || (b == -1 && a == INT64_MIN))
				return false;
			*result = operation == DF_OP_DIVIDE ? a / b : a % b;
			return true;
	}
}

static inline bool
on_integers(const DfCalculation *calculation, DfScalar a, DfScalar b,
			DfScalar *result)
{
	return combine_integers(calculation->formula.operation, a.value.integer,
							b.value.integer, &result->value.integer) &&
		   fits(calculation->highest, result->value.integer);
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
on_decimals(const DfCalculation *calculation, DfScalar a, DfScalar b,
			DfScalar *result)
{
	const DfFormula *formula = &calculation->formula;

	if (formula->operation == DF_OP_MULTIPLY)
		result->size = a.size + b.size;
	else
	{
		result->size = DF_MAX(a.size, b.size);
		if (!rescale(&a, result->size) || !rescale(&b, result->size))
			return false;
	}
	return result->size <= DF_MAX_DECIMAL_DIGITS &&
		   on_integers(calculation, a, b, result);
}

/*
 * Integers, and decimals whose scales are known, need little thought in a row.
 * False for other numbers.
 */
static bool
prepare_exact(DfCalculation *calculation)
{
	const DfFormula *formula = &calculation->formula;
	const DfType *type = &formula->type;
	bool rescales = calculation->operand_type == DF_TYPE_DECIMAL &&
					formula->operation != DF_OP_MULTIPLY;

	if (type->id == DF_TYPE_FLOAT64 || formula->operation > DF_OP_MULTIPLY ||
		(type->id == DF_TYPE_DECIMAL && type->precision < 0))
		return false;
	calculation->left_factor = (int64_t) df_power_of_ten(
		rescales ? type->scale - formula->left->type.scale : 0);
	calculation->right_factor = (int64_t) df_power_of_ten(
		rescales ? type->scale - formula->right->type.scale : 0);
	if (formula->operation == DF_OP_SUBTRACT)
		calculation->right_factor *= -1;
	return true;
}

static inline bool
give_exact(const DfCalculation *calculation, int64_t number, DfScalar *result)
{
	result->value.integer = number;
	result->size = (uint32_t) calculation->formula.type.scale;
	return fits(calculation->highest, number);
}

static inline bool
add_exactly(const DfCalculation *calculation, DfScalar a, DfScalar b,
			DfScalar *result)
{
	int64_t x;
	int64_t y;

	return !__builtin_mul_overflow(a.value.integer, calculation->left_factor,
								   &x) &&
		   !__builtin_mul_overflow(b.value.integer, calculation->right_factor,
								   &y) &&
		   !__builtin_add_overflow(x, y, &x) &&
		   give_exact(calculation, x, result);
}

static inline bool
multiply_exactly(const DfCalculation *calculation, DfScalar a, DfScalar b,
				 DfScalar *result)
{
	int64_t product;

	return !__builtin_mul_overflow(a.value.integer, b.value.integer,
								   &product) &&
		   give_exact(calculation, product, result);
}

/* PostgreSQL reports overflow, and underflow to zero. */
static inline bool
on_floats(const DfCalculation *calculation, DfScalar a, DfScalar b,
		  DfScalar *result)
{
	const DfFormula *formula = &calculation->formula;
	double x = a.value.real;
	double y = b.value.real;
	DfOperation operation = formula->operation;
	double z = operation == DF_OP_ADD	   ? x + y :
			   operation == DF_OP_SUBTRACT ? x - y :
			   operation == DF_OP_MULTIPLY ? x * y :
			   y != 0					   ? x / y :
											 NAN;

	result->value.real = z;
	return isfinite(z) &
		   ((z != 0) | (operation < DF_OP_MULTIPLY) | (x == 0) | (y == 0));
}

static inline bool
raise_to_power(const DfCalculation *calculation, DfScalar a, DfScalar b,
			   DfScalar *result)
{
	double x = a.value.real;
	double y = b.value.real;

	result->value.real = pow(x, y);
	return isfinite(x) && isfinite(y) &&
		   (isnormal(result->value.real) || (x == 0 && y > 0));
}

static DF_ALWAYS_INLINE bool
divide_shortly(const DfCalculation *calculation, DfScalar a, DfScalar b,
			   DfScalar *result)
{
	DfInt128 unit =
		df_wide_power_of_ten(DF_WIDE_SCALE - calculation->formula.type.scale);
	DfInt128 wide;
	DfInt128 digits;

	if (!df_divider_divide(calculation->divider, a, b, &wide, &result->size))
		return false;
	digits = wide / unit;
	if (digits != (int64_t) digits)
		return false;
	if (digits * unit != wide && (int64_t) digits % 10 == 0)
		digits += DF_COMPARE(wide, 0);
	return give_exact(calculation, (int64_t) digits, result);
}

static DF_ALWAYS_INLINE bool
divide_widely(const DfCalculation *calculation, DfScalar a, DfScalar b,
			  DfScalar *result)
{
	DfInt128 *digits = df_arena_alloc(calculation->arena, sizeof(DfInt128));

	result->value.text = (const char *) digits;
	return digits != NULL &&
		   df_divider_divide(calculation->divider, a, b, digits, &result->size);
}

static void
divide_decimals(DfCalculation calculation)
{
	const DfFormula *formula = &calculation.formula;
	DfDivider divider;

	divider.made = 0;
	if (formula->right->operation == DF_OP_CONSTANT &&
		formula->left->type.precision >= 0)
		calculation.divider = &divider;
	if (formula->operation == DF_OP_SHORT_QUOTIENT)
		df_operate(divide_shortly, DF_VALUE, calculation);
	else
		df_operate(divide_widely, DF_VALUE, calculation);
}

/* Give a decimal this scale.  To round, halves go away from zero. */
static inline bool
round_digits(DfOperation operation, uint32_t scale, DfScalar *decimal)
{
	int64_t unit;
	int64_t rest;

	if (decimal->size <= scale)
		return rescale(decimal, scale);
	unit = (int64_t) df_power_of_ten((int) (decimal->size - scale));
	rest = decimal->value.integer % unit;
	decimal->value.integer /= unit;
	if (operation == DF_OP_ROUND)
		decimal->value.integer += (2 * rest >= unit) - (2 * rest <= -unit);
	else if (operation == DF_OP_FLOOR)
		decimal->value.integer -= rest < 0;
	else if (operation == DF_OP_CEILING)
		decimal->value.integer += rest > 0;
	return true;
}

static inline bool
cast_to_exact(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			  DfScalar *result)
{
	if (df_type_is_float(calculation->operand_type))
	{
		if (!(fabs(a.value.real) <= MAX_EXACT_DOUBLE))
			return false;
		a.value.integer = (int64_t) rint(a.value.real);
	}
	else if (calculation->operand_type == DF_TYPE_DECIMAL)
		(void) round_digits(DF_OP_ROUND, 0, &a);
	return give_exact(calculation, a.value.integer, result);
}

static inline bool
cast_float_to_decimal(const DfCalculation *calculation, DfScalar a,
					  DfScalar unused, DfScalar *result)
{
	return df_decimal_of_double(a.value.real, result);
}

static inline bool
cast_to_float(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			  DfScalar *result)
{
	DfTypeId from = calculation->operand_type;
	uint32_t scale = from == DF_TYPE_DECIMAL ? a.size : 0;

	result->value = a.value;
	if (df_type_is_float(from))
		return true;

	/* The quotient of two exact doubles is rounded correctly. */
	result->value.real =
		(double) a.value.integer / (double) df_power_of_ten((int) scale);
	return a.value.integer >= -MAX_EXACT_DOUBLE &&
		   a.value.integer <= MAX_EXACT_DOUBLE;
}

static inline bool
negate(const DfCalculation *calculation, DfScalar a, DfScalar unused,
	   DfScalar *result)
{
	bool is_absolute = calculation->formula.operation == DF_OP_ABSOLUTE;

	result->size = a.size;
	if (df_type_is_float(calculation->formula.type.id))
	{
		result->value.real = is_absolute ? fabs(a.value.real) : -a.value.real;
		return true;
	}
	if (!fits(calculation->highest, a.value.integer))
		return false;
	result->value.integer =
		is_absolute ? llabs(a.value.integer) : -a.value.integer;
	return true;
}

static inline bool
on_one_float(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			 DfScalar *result)
{
	DfOperation operation = calculation->formula.operation;
	double x = a.value.real;

	result->value.real = operation == DF_OP_ROUND	 ? rint(x) :
						 operation == DF_OP_TRUNCATE ? trunc(x) :
						 operation == DF_OP_FLOOR	 ? floor(x) :
													   ceil(x);
	return true;
}

/* Any zero but those of sqrt(0) and ln(1) is an underflow. */
static inline bool
apply_function(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			   DfScalar *result)
{
	double x = a.value.real;
	double y = result->value.real = calculation->formula.function(x);

	return isnormal(y) || (y == 0 && (x == 0 || x == 1));
}

static inline bool
round_decimal(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			  DfScalar *result)
{
	return round_digits(calculation->formula.operation,
						(uint32_t) calculation->formula.type.scale, &a) &&
		   give_exact(calculation, a.value.integer, result);
}

static void
operate_on_one_number(const DfCalculation *calculation)
{
	DfOperation operation = calculation->formula.operation;
	bool gives_float = calculation->formula.type.id == DF_TYPE_FLOAT64;

	if (operation == DF_OP_CAST_NUMBER && gives_float)
		df_operate(cast_to_float, DF_VALUE, *calculation);
	else if (operation == DF_OP_CAST_NUMBER &&
			 calculation->formula.type.id == DF_TYPE_DECIMAL &&
			 df_type_is_float(calculation->operand_type))
		df_operate(cast_float_to_decimal, DF_VALUE, *calculation);
	else if (operation == DF_OP_CAST_NUMBER)
		df_operate(cast_to_exact, DF_VALUE, *calculation);
	else if (operation == DF_OP_NEGATE || operation == DF_OP_ABSOLUTE)
		df_operate_blindly(negate, calculation);
	else if (operation == DF_OP_APPLY)
		df_operate(apply_function, DF_VALUE, *calculation);
	else if (gives_float)
		df_operate(on_one_float, DF_VALUE, *calculation);
	else
		df_operate(round_decimal, DF_VALUE, *calculation);
}

void
df_operate_on_numbers(DfCalculation *calculation)
{
	DfOperation operation = calculation->formula.operation;
	DfTypeId type = calculation->formula.type.id;
	bool is_exact = prepare_exact(calculation);

	calculation->highest = highest(&calculation->formula.type);
	if (operation >= DF_OP_CAST_NUMBER)
		operate_on_one_number(calculation);
	else if (operation == DF_OP_SHORT_QUOTIENT ||
			 operation == DF_OP_WIDE_QUOTIENT)
		divide_decimals(*calculation);
	else if (operation == DF_OP_POWER)
		df_operate(raise_to_power, DF_VALUE, *calculation);
	else if (is_exact && operation == DF_OP_MULTIPLY)
		df_operate_blindly(multiply_exactly, calculation);
	else if (is_exact)
		df_operate_blindly(add_exactly, calculation);
	else if (type == DF_TYPE_DECIMAL)
		df_operate(on_decimals, DF_VALUE, *calculation);
	else if (type == DF_TYPE_FLOAT64)
		df_operate_blindly(on_floats, calculation);
	else
		df_operate(on_integers, DF_VALUE, *calculation);
}
