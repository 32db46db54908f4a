/*-------------------------------------------------------------------------
 *
 * subtotal.c
 *	  Merge the states of aggregates, and tell what they amount to.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/subtotal.h"

#include "batch/aggregate/states.h"
#include "batch/aggregate/value_set.h"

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

void
df_state_subtotal(const DfAggregate *aggregate, const void *state,
				  DfSubtotal *total)
{
	const State *any = state;
	int scale =
		aggregate->type.id == DF_TYPE_DECIMAL ? aggregate->type.scale : 0;

	total->count = any->count;
	switch (kind_of(aggregate))
	{
		case STATE_COUNT:
			break;
		case STATE_FIXED_SUM:
			total->sum = fixed_total(any->fixed.sum, scale);
			break;
		case STATE_MIXED_SUM:
		case STATE_QUOTIENT_SUM:
			total->sum = mixed_total(any->mixed);
			break;
		case STATE_SQUARES:
			total->sum = fixed_total(any->squares.total.sum, scale);
			total->sum_of_squares =
				fixed_total(any->squares.squares, 2 * scale);
			break;
		case STATE_REAL_SUM:
			total->real = any->real.sum;
			break;
		case STATE_VARIANCE:
			total->real = any->variance.total.sum;
			total->squares = any->variance.squares;
			break;
		case STATE_DURATIONS:
			total->sum.whole = any->durations.within_days.sum;
			total->days = any->durations.days;
			break;
		case STATE_LIST:
			total->values = &any->list;
			break;
		case STATE_FIXED_EXTREME:
		case STATE_EXTREME:
			total->extreme =
				(DfScalar){any->extreme.value, any->extreme.size,
						   any->extreme.position != 0 ? DF_VALUE : DF_NULL};
			break;
	}
}
