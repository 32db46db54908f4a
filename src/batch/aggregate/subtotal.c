/*-------------------------------------------------------------------------
 *
 * subtotal.c
 *	  The running state of one aggregate in one group.
 *
 * No state can overflow: exact sums have 128 bits for values of 64, and floats
 * that are large enough to matter are left to the backend, which raises the
 * errors that PostgreSQL would.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/subtotal.h"

#include "batch/aggregate/value_set.h"
#include "batch/calendar.h"
#include "batch/predicate.h"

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

static StateKind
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

size_t
df_state_size(const DfAggregate *aggregate)
{
	return state_sizes[kind_of(aggregate)];
}

bool
df_state_is_choosy(const DfAggregate *aggregate)
{
	StateKind kind = kind_of(aggregate);

	if (kind == STATE_EXTREME)
		return aggregate->type.id != DF_TYPE_TEXT;
	return kind == STATE_MIXED_SUM || kind == STATE_SQUARES ||
		   kind == STATE_REAL_SUM || kind == STATE_VARIANCE;
}

/* For a NULL, -0: adding that changes nothing. */
static inline DfValue
real_term(DfValue value, bool present)
{
	return (DfValue){(value.integer & -(int64_t) present) |
					 (INT64_MIN & -(int64_t) !present)};
}

static inline void
add_to_real_sum(RealSum *state, int64_t count, double sum)
{
	/* Starting from 0 would turn a sum of -0 into 0. */
	state->sum = state->count > 0 ? state->sum + sum : sum;
	state->count += count;
}

/* Youngs and Cramer's method, as in PostgreSQL, loses nothing to a large mean. */
static inline void
add_to_variance(Variance *state, double value)
{
	double count = (double) state->total.count + 1;
	double deviation;

	add_to_real_sum(&state->total, 1, value);
	deviation = value * count - state->total.sum;
	if (count > 1)
		state->squares += deviation * deviation / (count * (count - 1));
}

static void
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

/*
 * Rows of one group need no division each.  Distances from one of the values are
 * small enough for the textbook formula.
 */
static void
add_batch_to_variance(Variance *state, DfVector vector, const DfSelection *rows)
{
	Variance batch = {.total.sum = -0.0};
	double origin = 0;
	double distances = 0;

	for (int i = 0, count = rows->count; i < count; i++)
	{
		uint32_t entry = df_vector_entry(&vector, rows->rows[i]);
		bool present = vector.states[entry] != DF_NULL;
		DfValue value = real_term(vector.values[entry], present);
		double distance;

		if (DF_UNLIKELY(batch.total.count == 0))
			origin = value.real;
		distance = (value.real - origin) * present;
		batch.total.count += present;
		batch.total.sum += value.real;
		batch.squares += distance * distance;
		distances += distance;
	}
	if (batch.total.count == 0)
		return;

	/* Squares that underflow could make this negative. */
	batch.squares = fmax(
		batch.squares - distances * distances / (double) batch.total.count, 0);
	merge_variances(state, &batch);
}

/* Leave a fraction of less than 1. */
static void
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

static inline MixedSum
sum_of_decimal(int64_t digits, int scale)
{
	int64_t unit = (int64_t) df_power_of_ten(scale);

	return (MixedSum){
		1, digits / unit,
		digits % unit * df_wide_power_of_ten(DF_WIDE_SCALE - scale), scale};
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

static bool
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

/* "only" is the state of all the rows, or NULL if each has its group's. */
static DF_ALWAYS_INLINE bool
fold_rows(StateKind kind, DfAggregate aggregate, DfStateUpdate update,
		  void *only, DfArena *arena)
{
	const DfVector vector = *update.vector;
	const uint16_t *rows = update.rows->rows;

	for (int i = 0, count = update.rows->count; i < count; i++)
	{
		uint32_t entry = df_vector_entry(&vector, rows[i]);
		void *state = only != NULL ? only : update.groups[i] + update.offset;
		bool present = vector.states[entry] != DF_NULL;

		/* NULLs are hard to predict, so the sums add 0 for them. */
		DfValue term = {vector.values[entry].integer & -(int64_t) present};

		if (kind == STATE_COUNT)
			*(int64_t *) state += present;
		else if (kind == STATE_FIXED_SUM || kind == STATE_SQUARES)
		{
			((FixedSum *) state)->count += present;
			((FixedSum *) state)->sum += term.integer;
			if (kind == STATE_SQUARES)
				((Squares *) state)->squares +=
					(DfInt128) term.integer * term.integer;
		}
		else if (kind == STATE_REAL_SUM)
			add_to_real_sum(state, present, real_term(term, present).real);
		else if (kind == STATE_DURATIONS)
		{
			Durations *durations = state;

			durations->within_days.count += present;
			durations->within_days.sum += term.integer % DF_MICROS_PER_DAY;
			durations->days += term.integer / DF_MICROS_PER_DAY;
		}
		else if (kind == STATE_LIST)
		{
			int64_t key = aggregate.function == DF_COLLECT ?
							  df_rank_key(aggregate.type.id, term) :
							  df_ordinal(aggregate.type.id, term);

			if (!df_value_list_add(state, key, present, arena))
				return false;
		}
		else if (!present)
			continue;
		else if (kind == STATE_MIXED_SUM)
			add_to_mixed_sum(
				state, sum_of_decimal(term.integer, (int) vector.sizes[entry]));
		else if (kind == STATE_QUOTIENT_SUM)
			add_to_mixed_sum(state,
							 (MixedSum){1, 0, *(const DfInt128 *) term.text,
										vector.sizes[entry]});
		else if (kind == STATE_VARIANCE)
			add_to_variance(state, term.real);
		else if (!offer_extreme(
					 aggregate.function,
					 kind == STATE_FIXED_EXTREME ? DF_TYPE_INT64 :
												   aggregate.type.id,
					 state,
					 &(Extreme){.position = update.position + rows[i],
								.value = term,
								.size = vector.sizes[entry]},
					 arena))
			return false;
	}
	return true;
}

/* Inlined for each kind, so that no loop branches on it. */
static DF_ALWAYS_INLINE bool
update_states(StateKind kind, const DfAggregate *aggregate,
			  const DfStateUpdate *update, DfArena *arena)
{
	State copy; /* which can stay in registers */
	bool ok;

	if (!update->one_group)
		return fold_rows(kind, *aggregate, *update, NULL, arena);
	memcpy(&copy, update->groups[0] + update->offset, state_sizes[kind]);
	ok = fold_rows(kind, *aggregate, *update, &copy, arena);
	memcpy(update->groups[0] + update->offset, &copy, state_sizes[kind]);
	return ok;
}

/* Where duplicates make no difference, a small dictionary's entries go in once. */
static bool
update_lists(const DfAggregate *aggregate, DfStateUpdate update, DfArena *arena)
{
	const uint32_t *codes = update.vector->codes;
	DfVector entries = df_entries_from(update.vector, 0);
	DfSelection used;

	if (aggregate->function == DF_COLLECT_DISTINCT && update.one_group &&
		codes != NULL &&
		update.vector->nentries <= (uint32_t) update.rows->count)
	{
		uint8_t is_used[DF_BATCH_ROWS] = {0};

		for (int i = 0, count = update.rows->count; i < count; i++)
			is_used[codes[update.rows->rows[i]]] = 1;
		df_select_all(&used, (int) update.vector->nentries);
		df_drop_rows(&used, is_used, 0);
		update.rows = &used;
		update.vector = &entries;
	}
	return update_states(STATE_LIST, aggregate, &update, arena);
}

static void
count_rows(DfStateUpdate update)
{
	int count = update.rows->count;
	int each = update.one_group ? count : 1;

	for (int i = 0; i < count; i += each)
		*(int64_t *) (update.groups[i] + update.offset) += each;
}

DfStatus
df_states_update(const DfAggregate *aggregate, const DfStateUpdate *update,
				 DfArena *arena, DfError *err)
{
	bool ok = true;

	switch (kind_of(aggregate))
	{
		case STATE_COUNT:
			if (aggregate->function == DF_COUNT_ROWS)
				count_rows(*update);
			else
				ok = update_states(STATE_COUNT, aggregate, update, arena);
			break;
		case STATE_FIXED_SUM:
			ok = update_states(STATE_FIXED_SUM, aggregate, update, arena);
			break;
		case STATE_MIXED_SUM:
			ok = update_states(STATE_MIXED_SUM, aggregate, update, arena);
			break;
		case STATE_QUOTIENT_SUM:
			ok = update_states(STATE_QUOTIENT_SUM, aggregate, update, arena);
			break;
		case STATE_SQUARES:
			ok = update_states(STATE_SQUARES, aggregate, update, arena);
			break;
		case STATE_REAL_SUM:
			ok = update_states(STATE_REAL_SUM, aggregate, update, arena);
			break;
		case STATE_VARIANCE:
			if (update->one_group)
				add_batch_to_variance(
					(Variance *) (update->groups[0] + update->offset),
					*update->vector, update->rows);
			else
				ok =
					fold_rows(STATE_VARIANCE, *aggregate, *update, NULL, arena);
			break;
		case STATE_DURATIONS:
			ok = update_states(STATE_DURATIONS, aggregate, update, arena);
			break;
		case STATE_LIST:
			ok = update_lists(aggregate, *update, arena);
			break;
		case STATE_FIXED_EXTREME:
			ok = update_states(STATE_FIXED_EXTREME, aggregate, update, arena);
			break;
		case STATE_EXTREME:
			ok = update_states(STATE_EXTREME, aggregate, update, arena);
			break;
	}
	return ok ? DF_OK : df_no_memory(err);
}

static void
merge_fixed_sums(FixedSum *into, const FixedSum *from)
{
	into->count += from->count;
	into->sum += from->sum;
}

DfStatus
df_state_merge(const DfAggregate *aggregate, void *into, const void *from,
			   DfArena *arena, DfError *err)
{
	/* Every state begins with a word that is zero while it is empty. */
	int64_t count = *(const int64_t *) from;

	if (count == 0)
		return DF_OK;

	switch (kind_of(aggregate))
	{
		case STATE_COUNT:
			*(int64_t *) into += count;
			break;
		case STATE_FIXED_SUM:
			merge_fixed_sums(into, from);
			break;
		case STATE_DURATIONS:
			merge_fixed_sums(into, from);
			((Durations *) into)->days += ((const Durations *) from)->days;
			break;
		case STATE_LIST:
			if (aggregate->function == DF_COLLECT_DISTINCT)
				return df_merge_distinct(into, from, arena, err);
			if (!df_value_list_merge(into, from, arena))
				return df_no_memory(err);
			break;
		case STATE_MIXED_SUM:
		case STATE_QUOTIENT_SUM:
			add_to_mixed_sum(into, *(const MixedSum *) from);
			break;
		case STATE_SQUARES:
			merge_fixed_sums(into, from);
			((Squares *) into)->squares += ((const Squares *) from)->squares;
			break;
		case STATE_REAL_SUM:
			add_to_real_sum(into, count, ((const RealSum *) from)->sum);
			break;
		case STATE_VARIANCE:
			merge_variances(into, from);
			break;
		case STATE_FIXED_EXTREME:
		case STATE_EXTREME:
			if (!offer_extreme(aggregate->function, aggregate->type.id, into,
							   from, arena))
				return df_no_memory(err);
			break;
	}
	return DF_OK;
}

static DfExact
fixed_total(DfInt128 digits, int scale)
{
	int64_t unit = (int64_t) df_power_of_ten(scale);
	DfInt128 whole = digits / unit;

	return (DfExact){whole, digits - whole * unit, scale};
}

static DfExact
mixed_total(MixedSum state)
{
	int sign;

	carry(&state);
	sign = DF_COMPARE(state.whole, 0);
	if (sign * DF_COMPARE(state.fraction, 0) < 0)
	{
		state.whole -= sign;
		state.fraction += sign * df_wide_power_of_ten(DF_WIDE_SCALE);
	}
	return (DfExact){state.whole,
					 state.fraction / df_wide_power_of_ten(DF_WIDE_SCALE -
														   (int) state.scale),
					 (int) state.scale};
}

DfSubtotal
df_state_subtotal(const DfAggregate *aggregate, const void *state)
{
	const State *any = state;
	int scale =
		aggregate->type.id == DF_TYPE_DECIMAL ? aggregate->type.scale : 0;
	DfSubtotal total = {.count = any->count};

	switch (kind_of(aggregate))
	{
		case STATE_COUNT:
			break;
		case STATE_FIXED_SUM:
			total.sum = fixed_total(any->fixed.sum, scale);
			break;
		case STATE_MIXED_SUM:
		case STATE_QUOTIENT_SUM:
			total.sum = mixed_total(any->mixed);
			break;
		case STATE_SQUARES:
			total.sum = fixed_total(any->squares.total.sum, scale);
			total.sum_of_squares = fixed_total(any->squares.squares, 2 * scale);
			break;
		case STATE_REAL_SUM:
			total.real = any->real.sum;
			break;
		case STATE_VARIANCE:
			total.real = any->variance.total.sum;
			total.squares = any->variance.squares;
			break;
		case STATE_DURATIONS:
			total.sum.whole = any->durations.within_days.sum;
			total.days = any->durations.days;
			break;
		case STATE_LIST:
			total.values = &any->list;
			break;
		case STATE_FIXED_EXTREME:
		case STATE_EXTREME:
			total.extreme =
				(DfScalar){any->extreme.value, any->extreme.size,
						   any->extreme.position != 0 ? DF_VALUE : DF_NULL};
			break;
	}
	return total;
}
