/*-------------------------------------------------------------------------
 *
 * execute.c
 *	  Turn groups, and rows that belong to none, into tuples of subtotals.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/partials.h"
#include "pg/aggregate/overflow.h"
#include "pg/bridge.h"
#include "pg/fdw/formulas.h"
#include "pg/types/types.h"

/* Sorted groups are scattered in memory. */
#define PREFETCH_DISTANCE 8

struct DfSubtotals
{
	DfAggregation aggregation;
	int npushed;
	DfPushedAggregate *pushed;
	int *sources;		   /* for each of those, its aggregate in the core */
	DfSubtotal *subtotals; /* and room for that in one group */
	int key_places[DF_MAX_GROUP_KEYS]; /* in the scan tuple */
	int first_computed;
	int first_partial;

	/* For each place from first_computed, the key or argument that it needs. */
	ExprState **inputs;
	ExprContext *econtext;

	/* A single row, and how many of its groups have not been returned. */
	TupleTableSlot *row;
	int turns_left;

	DfOverflow *overflow;
	DfGroups *groups;
	const DfPlacedGroup *sorted;
	size_t next;
};

/* A variance has all that a sum has. */
static DfFunction
family_of(DfFunction function)
{
	return function == DF_VARIANCE ? DF_SUM : function;
}

/*
 * sum(x) and avg(x), for instance, need only one state.  avg(x) and stddev(x)
 * must have only one, since the Agg node reads just one of their partials.
 */
static void
add_pushed(DfSubtotals *state, DfAggregate *aggregates)
{
	int index = state->npushed++;
	const DfPushedAggregate *pushed = &state->pushed[index];
	DfFunction function = pushed->aggregate.function;
	int twin = 0;

	/* Find the first that can share a state with it: at worst, itself. */
	while (family_of(state->pushed[twin].aggregate.function) !=
			   family_of(function) ||
		   !equal(state->pushed[twin].argument, pushed->argument))
		twin++;
	state->sources[index] =
		twin < index ? state->sources[twin] : state->aggregation.naggregates++;
	if (twin == index || function == DF_VARIANCE)
		aggregates[state->sources[index]] = pushed->aggregate;
}

DfSubtotals *
df_subtotals_create(const DfTable *table, const Bitmapset *keys,
					const Bitmapset *alternatives, ForeignScanState *node)
{
	List *tlist = ((ForeignScan *) node->ss.ps.plan)->fdw_scan_tlist;
	int length = list_length(tlist);
	DfSubtotals *state = palloc0(sizeof(DfSubtotals));
	DfAggregation *aggregation = &state->aggregation;
	DfAggregate *aggregates = palloc(length * sizeof(DfAggregate));

	aggregation->keys =
		(const DfFormula **) palloc(DF_MAX_GROUP_KEYS * sizeof(DfFormula *));
	aggregation->aggregates = aggregates;
	state->pushed = palloc(length * sizeof(DfPushedAggregate));
	state->sources = palloc(length * sizeof(int));
	state->subtotals = palloc0(length * sizeof(DfSubtotal));
	state->inputs = (ExprState **) palloc(length * sizeof(ExprState *));
	state->first_computed = table->spec.ncolumns;
	state->econtext = node->ss.ps.ps_ExprContext;

	for (int place = 0; place < length; place++)
	{
		Expr *input = list_nth_node(TargetEntry, tlist, place)->expr;

		if (IsA(input, Aggref))
		{
			DfPushedAggregate *pushed = &state->pushed[state->npushed];

			if (!df_push_aggregate(table, (Aggref *) input, pushed))
				elog(ERROR, "planned aggregate cannot be pushed down");
			add_pushed(state, aggregates);
			input = pushed->argument;
		}
		else if (bms_is_member(place, keys))
		{
			if (bms_is_member(place, alternatives))
				aggregation->alternatives |= UINT64CONST(1)
											 << aggregation->nkeys;
			state->key_places[aggregation->nkeys] = place;
			aggregation->keys[aggregation->nkeys++] =
				df_make_planned_formula(table, input);
		}
		if (place >= state->first_computed)
			state->inputs[place] = ExecInitExpr(input, &node->ss.ps);
	}
	state->first_partial = length - state->npushed;
	if (alternatives != NULL)
		state->row = ExecInitExtraTupleSlot(
			node->ss.ps.state, node->ss.ss_ScanTupleSlot->tts_tupleDescriptor,
			&TTSOpsVirtual);
	return state;
}

const DfAggregation *
df_subtotals_aggregation(const DfSubtotals *state)
{
	const DfAggregation *aggregation = &state->aggregation;

	for (int i = 0; i < aggregation->nkeys; i++)
		df_bind_formula(aggregation->keys[i], state->econtext);
	for (int i = 0; i < aggregation->naggregates; i++)
		df_bind_formula(aggregation->aggregates[i].argument, state->econtext);
	return aggregation;
}

static void
set_attribute(TupleTableSlot *slot, int index, NullableDatum datum)
{
	slot->tts_values[index] = datum.value;
	slot->tts_isnull[index] = datum.isnull;
}

/* Give the slot the next of a single row's groups. */
static void
take_turn(DfSubtotals *state, TupleTableSlot *slot)
{
	const DfAggregation *aggregation = &state->aggregation;
	int turn = df_groups_per_row(aggregation) - state->turns_left--;
	int natts = slot->tts_tupleDescriptor->natts;

	ExecClearTuple(slot);
	memcpy(slot->tts_values, state->row->tts_values, natts * sizeof(Datum));
	memcpy(slot->tts_isnull, state->row->tts_isnull, natts * sizeof(bool));
	for (int i = 0; i < aggregation->nkeys; i++)
		slot->tts_isnull[state->key_places[i]] |=
			df_key_is_left_out(aggregation, i, turn);
	if (turn > 0)
		memset(slot->tts_isnull + state->first_partial, true, state->npushed);
	ExecStoreVirtualTuple(slot);
}

void
df_subtotals_of_row(DfSubtotals *state, TupleTableSlot *slot)
{
	state->econtext->ecxt_scantuple = slot;
	for (int place = state->first_computed;
		 place < slot->tts_tupleDescriptor->natts; place++)
	{
		NullableDatum value = {0};

		if (state->inputs[place] != NULL)
			value.value = ExecEvalExpr(state->inputs[place], state->econtext,
									   &value.isnull);
		if (place >= state->first_partial)
			value = df_partial_of_value(
				&state->pushed[place - state->first_partial], value);
		set_attribute(slot, place, value);
	}
	if (state->row == NULL)
		return;
	ExecCopySlot(state->row, slot);
	state->turns_left = df_groups_per_row(&state->aggregation);
	take_turn(state, slot);
}

void
df_subtotals_end_pass(DfSubtotals *state)
{
	if (state->overflow != NULL)
		df_overflow_close(state->overflow);
	state->overflow = NULL;
	state->groups = NULL;
	state->turns_left = 0;
}

bool
df_subtotals_spill(DfSubtotals *state, DfGroups *groups,
				   MemoryContext pass_context)
{
	if (!df_aggregation_is_packable(&state->aggregation))
		return false;
	if (state->overflow == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(pass_context);

		state->overflow = df_overflow_create(&state->aggregation);
		MemoryContextSwitchTo(old);
	}
	df_overflow_add(state->overflow, groups);
	return true;
}

bool
df_subtotals_have_spilled(const DfSubtotals *state)
{
	return state->overflow != NULL;
}

bool
df_subtotals_are_unique(const DfSubtotals *state)
{
	return state->overflow == NULL || df_overflow_merges_fully(state->overflow);
}

void
df_subtotals_load(DfSubtotals *state, DfGroups *groups)
{
	state->groups = NULL;
	if (groups != NULL)
		state->sorted =
			df_check_allocated((void *) df_groups_sort(groups, false));
	state->groups = groups;
	state->next = 0;
}

void
df_subtotals_rewind(DfSubtotals *state)
{
	state->next = 0;
}

static bool
has_next_group(DfSubtotals *state)
{
	if (state->overflow != NULL &&
		(state->groups == NULL || state->next == state->groups->count))
		df_subtotals_load(state, df_overflow_next(state->overflow));
	return state->groups != NULL && state->next < state->groups->count;
}

static void
store_next_group(DfSubtotals *state, bool is_final, Datum *values, bool *nulls)
{
	const DfAggregation *aggregation = &state->aggregation;
	const DfGroup *group;

	if (state->next + PREFETCH_DISTANCE < state->groups->count)
		df_group_prefetch(state->groups,
						  state->sorted[state->next + PREFETCH_DISTANCE].group);
	group = state->sorted[state->next++].group;

	for (int i = 0; i < aggregation->nkeys; i++)
	{
		NullableDatum key = df_formula_datum(&aggregation->keys[i]->type,
											 df_group_key(group, i));

		values[state->key_places[i]] = key.value;
		nulls[state->key_places[i]] = key.isnull;
	}
	for (int i = 0; i < state->npushed; i++)
	{
		DfSubtotal *subtotal = &state->subtotals[i];
		NullableDatum result;

		df_group_subtotal(state->groups, group, state->sources[i], subtotal);
		result = is_final ? df_result_of_subtotal(&state->pushed[i], subtotal) :
							df_partial_of_subtotal(&state->pushed[i], subtotal);
		values[state->first_partial + i] = result.value;
		nulls[state->first_partial + i] = result.isnull;
	}
}

bool
df_subtotals_next(DfSubtotals *state, TupleTableSlot *slot)
{
	if (state->turns_left > 0)
	{
		take_turn(state, slot);
		return true;
	}
	if (!has_next_group(state))
	{
		/* The groups are freed once reading goes on. */
		state->groups = NULL;
		return false;
	}
	ExecClearTuple(slot);
	memset(slot->tts_isnull, true, state->first_partial);
	store_next_group(state, false, slot->tts_values, slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
	return true;
}

bool
df_subtotals_next_result(DfSubtotals *state, Datum *values, bool *nulls)
{
	if (!has_next_group(state))
		return false;
	store_next_group(state, true, values, nulls);
	return true;
}

void
df_subtotals_results_of_no_rows(const DfSubtotals *state, Datum *values,
								bool *nulls)
{
	static const DfSubtotal nothing = {.extreme.state = DF_NULL};

	for (int i = 0; i < state->npushed; i++)
	{
		NullableDatum result =
			df_result_of_subtotal(&state->pushed[i], &nothing);

		values[state->first_partial + i] = result.value;
		nulls[state->first_partial + i] = result.isnull;
	}
}
