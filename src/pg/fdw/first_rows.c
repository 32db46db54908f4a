/*-------------------------------------------------------------------------
 *
 * first_rows.c
 *	  Return only the rows that may be the first of their group.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "batch/aggregate/key_ranges.h"
#include "batch/image.h"
#include "pg/bridge.h"
#include "pg/fdw/first_rows.h"
#include "pg/fdw/formulas.h"

/* Sorted groups are scattered in memory, and so are their images. */
#define PREFETCH_DISTANCE 8

struct DfFirstRows
{
	DfAggregation aggregation;
	DfAggregate least;
	DfFormula image;
	DfImageLayout layout;

	/* Each is a key of the groups, or else a part of the image. */
	int ncolumns;
	struct Column
	{
		int place;
		const DfType *type;
		int key; /* or -1 */
	} * columns;
	DfScalar *parts;

	const DfGroups *groups; /* or NULL */
	const DfPlacedGroup *sorted;
	size_t next;
};

static int
find_key(List *keys, int column)
{
	ListCell *cell;

	foreach (cell, keys)
	{
		if (IsA(lfirst(cell), Var) &&
			lfirst_node(Var, cell)->varattno == column + 1)
			return foreach_current_index(cell);
	}
	return -1;
}

DfFirstRows *
df_first_rows_create(const DfTable *table, const DfRankingPlan *plan,
					 const Bitmapset *output, ExprContext *econtext)
{
	DfFirstRows *state;
	int ncolumns = bms_num_members(output);
	const DfFormula **keys;
	DfSortKey *parts;
	int nparts;
	ListCell *cell;

	if (plan->groups == NIL)
		return NULL;
	state = palloc0(sizeof(DfFirstRows));
	keys = (const DfFormula **) palloc(list_length(plan->groups) *
									   sizeof(DfFormula *));
	foreach (cell, plan->groups)
		keys[foreach_current_index(cell)] =
			df_make_bound_formula(table, lfirst(cell), econtext);

	parts = palloc((list_length(plan->keys) + ncolumns) * sizeof(DfSortKey));
	for (nparts = 0; nparts < list_length(plan->keys); nparts++)
		parts[nparts] = df_build_sort_key(table, plan, nparts, econtext);

	state->columns = palloc(ncolumns * sizeof(struct Column));
	state->parts = palloc(ncolumns * sizeof(DfScalar));
	for (int i = -1; (i = bms_next_member(output, i)) >= 0;)
	{
		const DfFormula *formula = df_make_column_formula(table, i);
		int key = find_key(plan->groups, i);

		state->columns[state->ncolumns++] =
			(struct Column){i, &formula->type, key};
		if (key < 0)
			parts[nparts++] = (DfSortKey){.formula = formula};
	}

	state->layout = (DfImageLayout){parts, list_length(plan->keys), nparts};
	state->image = (DfFormula){DF_OP_IMAGE, .type.id = DF_TYPE_TEXT,
							   .layout = &state->layout};
	state->least = (DfAggregate){DF_MINIMUM, &state->image, state->image.type};
	state->aggregation = (DfAggregation){list_length(plan->groups), keys, 1,
										 &state->least, .is_optional = true};
	return state;
}

const DfAggregation *
df_first_rows_aggregation(const DfFirstRows *state)
{
	return &state->aggregation;
}

void
df_first_rows_load(DfFirstRows *state, DfGroups *groups)
{
	/* The Sort above is quickest with rows that are in order already. */
	state->sorted = df_check_allocated((void *) df_groups_sort(
		groups, df_type_has_ranges(&state->aggregation.keys[0]->type)));
	state->groups = groups;
	state->next = 0;
}

static DfString
image_of(const DfFirstRows *state, size_t index)
{
	DfSubtotal subtotal;

	df_group_subtotal(state->groups, state->sorted[index].group, 0, &subtotal);
	return df_scalar_text(subtotal.extreme);
}

bool
df_first_rows_next(DfFirstRows *state, TupleTableSlot *slot)
{
	const DfScalar *part = state->parts;
	size_t index = state->next++;

	if (state->groups == NULL || index == state->groups->count)
	{
		/* The groups are freed once reading goes on. */
		state->groups = NULL;
		return false;
	}
	if (index + 2 * PREFETCH_DISTANCE < state->groups->count)
	{
		df_group_prefetch(state->groups,
						  state->sorted[index + 2 * PREFETCH_DISTANCE].group);
		__builtin_prefetch(image_of(state, index + PREFETCH_DISTANCE).data);
	}

	df_image_read(&state->layout, image_of(state, index), state->parts);
	ExecClearTuple(slot);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
	for (int i = 0; i < state->ncolumns; i++)
	{
		const struct Column *column = &state->columns[i];
		NullableDatum datum = df_formula_datum(
			column->type,
			column->key >= 0 ?
				df_group_key(state->sorted[index].group, column->key) :
				*part++);

		slot->tts_values[column->place] = datum.value;
		slot->tts_isnull[column->place] = datum.isnull;
	}
	ExecStoreVirtualTuple(slot);
	return true;
}
