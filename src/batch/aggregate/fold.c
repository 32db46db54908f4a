/*-------------------------------------------------------------------------
 *
 * fold.c
 *	  Fold the rows of a batch into the states of an aggregate.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/states.h"
#include "batch/calendar.h"
#include "batch/predicate.h"

/* For a NULL, -0: adding that changes nothing. */
static inline DfValue
real_term(DfValue value, bool present)
{
	return (DfValue){(value.integer & -(int64_t) present) |
					 (INT64_MIN & -(int64_t) !present)};
}

/*
 * Youngs and Cramer's method, as in PostgreSQL, loses nothing to a large mean.
 */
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

/*
 * Rows of one group need no division each.  Distances from one of the values
 * are small enough for the textbook formula.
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

static inline MixedSum
sum_of_decimal(int64_t digits, int scale)
{
	int64_t unit = (int64_t) df_power_of_ten(scale);

	return (MixedSum){
		1, digits / unit,
		digits % unit * df_wide_power_of_ten(DF_WIDE_SCALE - scale), scale};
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

/*
 * Where duplicates make no difference, a small dictionary's entries go in once.
 */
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

/* With many groups, each comparison would wait for its text. */
static void
prefetch_texts(DfStateUpdate update)
{
	for (int i = 0; i < update.rows->count; i++)
	{
		const Extreme *state = (Extreme *) (update.groups[i] + update.offset);

		/* memcmp() reads a whole vector, which may lie in two cache lines. */
		__builtin_prefetch(state->value.text);
		__builtin_prefetch((void *) ((uintptr_t) state->value.text + 31));
	}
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
			if (aggregate->type.id == DF_TYPE_TEXT && !update->one_group)
				prefetch_texts(*update);
			ok = update_states(STATE_EXTREME, aggregate, update, arena);
			break;
	}
	return ok ? DF_OK : df_no_memory(err);
}
