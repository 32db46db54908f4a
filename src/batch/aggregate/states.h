/*-------------------------------------------------------------------------
 *
 * states.h
 *	  The states of aggregates, which only fold.c and subtotal.c look into.
 *
 * No state can overflow: exact sums have 128 bits for values of 64, and floats
 * that are large enough to matter are left to the backend, which raises the
 * errors that PostgreSQL would.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_STATES_H
#define DF_BATCH_AGGREGATE_STATES_H

#include "batch/aggregate/subtotal.h"

typedef enum StateKind
{
	STATE_COUNT,
	STATE_FIXED_SUM, /* of integers, or decimals of one scale */
	STATE_MIXED_SUM, /* of decimals of any scale */
	STATE_QUOTIENT_SUM,
	STATE_SQUARES,
	STATE_REAL_SUM,
	STATE_VARIANCE,
	STATE_DURATIONS,
	STATE_LIST,
	STATE_FIXED_EXTREME, /* of values that compare as their integers do */
	STATE_EXTREME
} StateKind;

typedef struct FixedSum
{
	int64_t count;
	DfInt128 sum;
} FixedSum;

typedef struct MixedSum
{
	int64_t count;
	DfInt128 whole;
	DfInt128 fraction; /* at DF_WIDE_SCALE; it may be more than 1 */
	int64_t scale;
} MixedSum;

typedef struct Squares
{
	FixedSum total;
	DfInt128 squares;
} Squares;

typedef struct RealSum
{
	int64_t count;
	double sum;
} RealSum;

typedef struct Variance
{
	RealSum total;
	double squares;
} Variance;

typedef struct Durations
{
	FixedSum within_days;
	int64_t days;
} Durations;

typedef struct Extreme
{
	uint64_t position; /* of its row; 0 while there is none */
	DfValue value;
	uint32_t size;
	uint32_t capacity; /* of text */
} Extreme;

typedef union State
{
	int64_t count;
	FixedSum fixed;
	MixedSum mixed;
	Squares squares;
	RealSum real;
	Variance variance;
	Durations durations;
	DfValueList list;
	Extreme extreme;
} State;

static const size_t state_sizes[] = {[STATE_COUNT] = sizeof(int64_t),
									 [STATE_FIXED_SUM] = sizeof(FixedSum),
									 [STATE_MIXED_SUM] = sizeof(MixedSum),
									 [STATE_QUOTIENT_SUM] = sizeof(MixedSum),
									 [STATE_SQUARES] = sizeof(Squares),
									 [STATE_REAL_SUM] = sizeof(RealSum),
									 [STATE_VARIANCE] = sizeof(Variance),
									 [STATE_DURATIONS] = sizeof(Durations),
									 [STATE_LIST] = sizeof(DfValueList),
									 [STATE_FIXED_EXTREME] = sizeof(Extreme),
									 [STATE_EXTREME] = sizeof(Extreme)};

static inline StateKind
kind_of(const DfAggregate *aggregate)
{
	const DfType *type = &aggregate->type;
	bool is_fixed = type->id == DF_TYPE_DECIMAL ?
						type->precision >= 0 && type->scale >= 0 &&
							type->scale <= DF_MAX_DECIMAL_DIGITS :
						type->id < DF_TYPE_FLOAT32;

	if (aggregate->function == DF_MINIMUM || aggregate->function == DF_MAXIMUM)
		return is_fixed ? STATE_FIXED_EXTREME : STATE_EXTREME;
	if (aggregate->function == DF_VARIANCE)
		return STATE_VARIANCE;
	if (aggregate->function == DF_SUM_DURATIONS)
		return STATE_DURATIONS;
	if (aggregate->function == DF_SUM_SQUARES)
		return STATE_SQUARES;
	if (df_function_collects(aggregate->function))
		return STATE_LIST;
	if (aggregate->function != DF_SUM)
		return STATE_COUNT;
	if (df_type_is_float(type->id))
		return STATE_REAL_SUM;
	if (aggregate->argument->operation == DF_OP_WIDE_QUOTIENT)
		return STATE_QUOTIENT_SUM;
	return is_fixed ? STATE_FIXED_SUM : STATE_MIXED_SUM;
}

static inline void
add_to_real_sum(RealSum *state, int64_t count, double sum)
{
	/* Starting from 0 would turn a sum of -0 into 0. */
	state->sum = state->count > 0 ? state->sum + sum : sum;
	state->count += count;
}

static inline void
merge_variances(Variance *into, const Variance *from)
{
	double ours = (double) into->total.count;
	double theirs = (double) from->total.count;
	double gap =
		ours > 0 ? into->total.sum / ours - from->total.sum / theirs : 0;

	add_to_real_sum(&into->total, from->total.count, from->total.sum);
	into->squares +=
		from->squares + ours * theirs * gap * gap / (ours + theirs);
}

/* Leave a fraction of less than 1. */
static inline void
carry(MixedSum *state)
{
	DfInt128 one = df_wide_power_of_ten(DF_WIDE_SCALE);

	state->whole += state->fraction / one;
	state->fraction %= one;
}

static inline void
add_to_mixed_sum(MixedSum *state, MixedSum more)
{
	DfInt128 limit = df_wide_power_of_ten(DF_WIDE_DIGITS);

	state->count += more.count;
	state->whole += more.whole;
	state->fraction += more.fraction;
	state->scale = DF_MAX(state->scale, more.scale);
	if (DF_UNLIKELY(state->fraction > limit || state->fraction < -limit))
		carry(state);
}

static inline DfInt128
at_full_scale(const Extreme *decimal)
{
	return (DfInt128) decimal->value.integer *
		   (int64_t) df_power_of_ten(DF_MAX_DECIMAL_DIGITS -
									 (int) decimal->size);
}

static inline int
compare_extremes(DfTypeId type, const Extreme *a, const Extreme *b)
{
	if (type == DF_TYPE_TEXT)
		return df_string_compare((DfString){a->value.text, a->size},
								 (DfString){b->value.text, b->size});
	if (df_type_is_float(type))
		return DF_COMPARE(a->value.real, b->value.real);
	if (type == DF_TYPE_DECIMAL && a->size != b->size)
		return DF_COMPARE(at_full_scale(a), at_full_scale(b));
	return DF_COMPARE(a->value.integer, b->value.integer);
}

static inline bool
keep_text(Extreme *state, const Extreme *candidate, DfArena *arena)
{
	if (state->value.text == NULL || candidate->size > state->capacity)
	{
		state->capacity = DF_MAX(candidate->size, 2 * state->capacity);
		state->value.text = df_arena_alloc(arena, state->capacity);
		if (state->value.text == NULL)
			return false;
	}
	memcpy((char *) state->value.text, candidate->value.text, candidate->size);
	return true;
}

/* False if there is no memory. */
static DF_ALWAYS_INLINE bool
offer_extreme(DfFunction function, DfTypeId type, Extreme *state,
			  const Extreme *candidate, DfArena *arena)
{
	if (state->position != 0)
	{
		int order = compare_extremes(type, candidate, state);

		/* Of 1.0 and 1.00, or 0 and -0, PostgreSQL keeps the later. */
		if (DF_LIKELY(function == DF_MINIMUM ? order > 0 : order < 0) ||
			(order == 0 && candidate->position < state->position))
			return true;
	}

	if (type != DF_TYPE_TEXT)
		state->value = candidate->value;
	else if (!keep_text(state, candidate, arena))
		return false;
	state->size = candidate->size;
	state->position = candidate->position;
	return true;
}

#endif
