/*-------------------------------------------------------------------------
 *
 * execute.c
 *	  Turn groups, and rows that belong to none, into tuples of subtotals.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/partials.h"
#include "pg/types/types.h"

/* Sorted groups are scattered in memory. */
#define PREFETCH_DISTANCE 8

struct DfSubtotals
{
	DfAggregation aggregation;
	DfPushedAggregate *pushed;
	int first_partial; /* its place in the scan tuple */

	DfGroups *groups;
	DfGroup *const *sorted;
	size_t next;
};

DfSubtotals *
df_subtotals_create(const DfTable *table, const Bitmapset *keys,
					List *scan_tlist)
{
	DfSubtotals *state = palloc0(sizeof(DfSubtotals));
	int ncolumns = table->spec.ncolumns;
	int naggregates = list_length(scan_tlist) - ncolumns;
	DfGroupKey *group_keys = palloc(bms_num_members(keys) * sizeof(DfGroupKey));
	DfAggregate *aggregates = palloc(naggregates * sizeof(DfAggregate));
	int nkeys = 0;
	int column = -1;

	while ((column = bms_next_member(keys, column)) >= 0)
		group_keys[nkeys++] =
			(DfGroupKey){column, table->spec.columns[column].type.id};

	state->pushed = palloc(naggregates * sizeof(DfPushedAggregate));
	for (int i = 0; i < naggregates; i++)
	{
		TargetEntry *entry = list_nth(scan_tlist, ncolumns + i);

		if (!df_push_aggregate(table, castNode(Aggref, entry->expr),
							   &state->pushed[i]))
			elog(ERROR, "planned aggregate cannot be pushed down");
		aggregates[i] = state->pushed[i].aggregate;
	}

	state->aggregation =
		(DfAggregation){nkeys, group_keys, naggregates, aggregates};
	state->first_partial = ncolumns;
	return state;
}

const DfAggregation *
df_subtotals_aggregation(const DfSubtotals *state)
{
	return &state->aggregation;
}

static void
set_attribute(TupleTableSlot *slot, int index, NullableDatum datum)
{
	slot->tts_values[index] = datum.value;
	slot->tts_isnull[index] = datum.isnull;
}

void
df_subtotals_of_row(const DfSubtotals *state, TupleTableSlot *slot)
{
	for (int i = 0; i < state->aggregation.naggregates; i++)
	{
		const DfAggregate *aggregate = &state->pushed[i].aggregate;
		NullableDatum value = {0};

		if (aggregate->function != DF_COUNT_ROWS)
			value = (NullableDatum){slot->tts_values[aggregate->column],
									slot->tts_isnull[aggregate->column]};
		set_attribute(slot, state->first_partial + i,
					  df_partial_of_value(&state->pushed[i], value));
	}
}

void
df_subtotals_load(DfSubtotals *state, DfGroups *groups)
{
	state->groups = groups;
	state->sorted = groups != NULL ? df_groups_sort(groups) : NULL;
	state->next = 0;
}

bool
df_subtotals_next(DfSubtotals *state, TupleTableSlot *slot)
{
	const DfAggregation *aggregation = &state->aggregation;
	const DfGroup *group;

	/* The groups are freed once reading goes on. */
	if (state->groups != NULL && state->next == state->groups->count)
		state->groups = NULL;
	if (state->groups == NULL)
		return false;

	if (state->next + PREFETCH_DISTANCE < state->groups->count)
		__builtin_prefetch(state->sorted[state->next + PREFETCH_DISTANCE]);
	group = state->sorted[state->next++];

	ExecClearTuple(slot);
	memset(slot->tts_isnull, true, state->first_partial);
	for (int i = 0; i < aggregation->nkeys; i++)
		set_attribute(slot, aggregation->keys[i].column,
					  df_make_nullable_datum(aggregation->keys[i].type,
											 df_group_key(group, i)));
	for (int i = 0; i < aggregation->naggregates; i++)
	{
		DfSubtotal subtotal = df_group_subtotal(state->groups, group, i);

		set_attribute(slot, state->first_partial + i,
					  df_partial_of_subtotal(&state->pushed[i], &subtotal));
	}
	ExecStoreVirtualTuple(slot);
	return true;
}
