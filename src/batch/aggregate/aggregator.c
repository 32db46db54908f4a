/*-------------------------------------------------------------------------
 *
 * aggregator.c
 *	  Aggregate batches on several threads.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/aggregator.h"

#include "base/memory.h"
#include "batch/aggregate/group_cache.h"

#define MAX_OWN_BYTES (8 * DF_MB)

/* If so few fill a table, it is their states that are large. */
#define MAX_FEW_GROUPS 512

/* A key, or the argument of an aggregate. */
typedef struct Input
{
	DfCalculator *calculator;
	const DfVector *vector;
	uint64_t dictionary_id;	   /* of the last vector with codes */
	bool dictionary_is_usable; /* none of its entries is for the backend */
} Input;

struct DfAggregator
{
	DfTotals *totals;
	DfGroups *groups;
	bool has_many_groups;
	DfGroupKeys *encoded;
	int turn;								  /* among the groups of each row */
	DfGroupCache caches[DF_MAX_ALTERNATIVES]; /* of "groups", for each turn */
	DfSelection decided;
	DfGroup *found[DF_BATCH_ROWS]; /* parallel to the rows being consumed */

	const DfVector *keys[DF_MAX_GROUP_KEYS];
	DfCalculator *null; /* for the keys that are left out */
	Input key_inputs[DF_MAX_GROUP_KEYS];
	Input arguments[];
};

static DfStatus
init_aggregator(DfAggregator *aggregator, DfError *err)
{
	static const DfFormula null = {DF_OP_CONSTANT, .constant.state = DF_NULL};
	const DfAggregation *aggregation = aggregator->totals->aggregation;

	for (int i = 0; i < aggregation->nkeys; i++)
	{
		aggregator->key_inputs[i].calculator =
			df_calculator_create(aggregation->keys[i]);
		if (aggregator->key_inputs[i].calculator == NULL)
			return df_no_memory(err);
	}
	for (int i = 0; i < aggregation->naggregates; i++)
	{
		const DfFormula *argument = aggregation->aggregates[i].argument;

		if (argument != NULL && (aggregator->arguments[i].calculator =
									 df_calculator_create(argument)) == NULL)
			return df_no_memory(err);
	}
	aggregator->encoded =
		df_group_keys_create(aggregation->keys, aggregation->nkeys);
	aggregator->groups = df_groups_create(aggregation, false);
	aggregator->null = df_calculator_create(&null);
	for (int i = 0; i < DF_MAX_ALTERNATIVES; i++)
		aggregator->caches[i] =
			(DfGroupCache){aggregator->groups, aggregator->keys,
						   .encoded = aggregator->encoded};
	return aggregator->encoded != NULL && aggregator->groups != NULL &&
				   aggregator->null != NULL ?
			   DF_OK :
			   df_no_memory(err);
}

DfStatus
df_aggregator_create(DfTotals *totals, DfAggregator **aggregator, DfError *err)
{
	const DfAggregation *aggregation = totals->aggregation;
	DfAggregator *result =
		df_alloc_zero(sizeof(DfAggregator) +
					  (size_t) aggregation->naggregates * sizeof(Input));

	if (result == NULL)
		return df_no_memory(err);
	result->totals = totals;
	totals->naggregators++;
	if (init_aggregator(result, err) != DF_OK)
	{
		df_aggregator_free(result);
		return err->status;
	}
	*aggregator = result;
	return DF_OK;
}

static void
free_caches(DfAggregator *aggregator)
{
	for (int i = 0; i < DF_MAX_ALTERNATIVES; i++)
		df_group_cache_free(&aggregator->caches[i]);
}

void
df_aggregator_free(DfAggregator *aggregator)
{
	const DfAggregation *aggregation = aggregator->totals->aggregation;

	for (int i = 0; i < aggregation->nkeys; i++)
		df_calculator_free(aggregator->key_inputs[i].calculator);
	for (int i = 0; i < aggregation->naggregates; i++)
		df_calculator_free(aggregator->arguments[i].calculator);
	df_calculator_free(aggregator->null);
	df_groups_free(aggregator->groups);
	df_free(aggregator->encoded);
	free_caches(aggregator);
	df_free(aggregator);
}

static bool
entries_are_usable(const DfAggregate *aggregate, const DfVector *vector)
{
	if (df_state_is_unconverted(
			df_any_states(vector->states, vector->nentries)))
		return false;
	if (aggregate == NULL || !df_state_is_choosy(aggregate))
		return true;
	for (uint32_t entry = 0; entry < vector->nentries; entry++)
	{
		if (df_state_refuses(aggregate, df_vector_scalar(vector, entry)))
			return false;
	}
	return true;
}

static void
doubt_refused_values(DfAggregate aggregate, DfBatch *batch, DfVector vector,
					 const DfSelection *rows)
{
	for (int i = 0, count = rows->count; i < count; i++)
	{
		if (DF_UNLIKELY(df_state_refuses(
				&aggregate,
				df_vector_scalar(&vector,
								 df_vector_entry(&vector, rows->rows[i])))))
			df_batch_set_undecided(batch, rows->rows[i]);
	}
}

/* "aggregate" is NULL for a key. */
static DfStatus
load_input(Input *input, const DfAggregate *aggregate, DfBatch *batch,
		   const DfSelection *rows, DfError *err)
{
	const DfVector *vector;

	DF_TRY(df_calculate(input->calculator, batch, rows, &input->vector, err));
	vector = input->vector;
	if (vector->codes != NULL && vector->dictionary_id != input->dictionary_id)
	{
		input->dictionary_id = vector->dictionary_id;
		input->dictionary_is_usable = entries_are_usable(aggregate, vector);
	}
	if (vector->codes != NULL && input->dictionary_is_usable)
		return DF_OK;

	df_batch_doubt_unconverted(batch, vector, rows);
	if (aggregate != NULL && df_state_is_choosy(aggregate))
		doubt_refused_values(*aggregate, batch, *vector, rows);
	return DF_OK;
}

static DfStatus
load_columns(DfAggregator *aggregator, DfBatch *batch, const DfSelection *rows,
			 DfError *err)
{
	const DfAggregation *aggregation = aggregator->totals->aggregation;

	for (int i = 0; i < aggregation->nkeys; i++)
		DF_TRY(load_input(&aggregator->key_inputs[i], NULL, batch, rows, err));
	for (int i = 0; i < aggregation->naggregates; i++)
	{
		if (aggregation->aggregates[i].argument != NULL)
			DF_TRY(load_input(&aggregator->arguments[i],
							  &aggregation->aggregates[i], batch, rows, err));
	}
	return DF_OK;
}

static DfStatus
update_groups(DfAggregator *aggregator, DfGroups *groups,
			  const DfSelection *rows, bool one_group, uint64_t position,
			  DfError *err)
{
	if (aggregator->turn > 0)
		return DF_OK;
	for (int i = 0; i < groups->aggregation->naggregates; i++)
		DF_TRY(df_groups_update(
			groups, i,
			(DfStateUpdate){.rows = rows,
							.groups = (char *const *) aggregator->found,
							.one_group = one_group,
							.vector = aggregator->arguments[i].vector,
							.position = position},
			err));
	return DF_OK;
}

static DfStatus
hash_rows(DfAggregator *aggregator, DfGroups *groups, const DfSelection *rows,
		  uint64_t position, DfError *err)
{
	DF_TRY(df_groups_find(groups, aggregator->encoded, rows, position,
						  aggregator->found, err));
	return update_groups(aggregator, groups, rows, false, position, err);
}

/* Order the rows by shard, and find where each shard's rows start. */
static void
divide_rows(const DfGroupKeys *keys, const DfSelection *rows, uint16_t *divided,
			int starts[DF_NSHARDS + 1])
{
	memset(starts, 0, (DF_NSHARDS + 1) * sizeof(int));
	for (int i = 0; i < rows->count; i++)
		starts[df_shard_of(keys->hashes[rows->rows[i]])]++;
	for (int shard = 1; shard <= DF_NSHARDS; shard++)
		starts[shard] += starts[shard - 1];
	for (int i = rows->count; i-- > 0;)
		divided[--starts[df_shard_of(keys->hashes[rows->rows[i]])]] =
			rows->rows[i];
}

static DfStatus
hash_into_shard(DfAggregator *aggregator, int shard, const DfSelection *rows,
				uint64_t position, DfError *err)
{
	DfGroups *groups = df_totals_groups(aggregator->totals, shard);
	DfStatus status = groups != NULL ?
						  hash_rows(aggregator, groups, rows, position, err) :
						  df_no_memory(err);

	df_totals_unlock(aggregator->totals, shard);
	return status;
}

/* A shard that is locked is tried once more, after the others. */
static DfStatus
hash_into_totals(DfAggregator *aggregator, const DfSelection *rows,
				 uint64_t position, DfError *err)
{
	uint16_t divided[DF_BATCH_ROWS];
	int starts[DF_NSHARDS + 1];
	bool done[DF_NSHARDS] = {0};
	DfSelection some;

	divide_rows(aggregator->encoded, rows, divided, starts);
	for (int step = 0; step < 2 * DF_NSHARDS; step++)
	{
		int shard = step % DF_NSHARDS;

		some.count = starts[shard + 1] - starts[shard];
		if (done[shard] || some.count == 0)
			continue;
		memcpy(some.rows, divided + starts[shard],
			   (size_t) some.count * sizeof(uint16_t));
		done[shard] = df_totals_try_lock(aggregator->totals, shard);
		if (done[shard])
			DF_TRY(hash_into_shard(aggregator, shard, &some, position, err));
		else if (step >= DF_NSHARDS)
			DF_TRY(hash_rows(aggregator, aggregator->groups, &some, position,
							 err));
	}
	return DF_OK;
}

static DfStatus
take_turn(DfAggregator *aggregator, const DfSelection *rows, uint64_t position,
		  DfError *err)
{
	int nfound = 0;

	/* Once there are many groups, few of them are in this thread's table. */
	if (!aggregator->has_many_groups)
		DF_TRY(df_group_cache_find(&aggregator->caches[aggregator->turn], rows,
								   position, aggregator->found, &nfound, err));
	if (nfound > 0)
		return update_groups(aggregator, aggregator->groups, rows, nfound == 1,
							 position, err);

	df_group_keys_encode(aggregator->encoded, aggregator->keys, rows);
	if (aggregator->has_many_groups)
		return hash_into_totals(aggregator, rows, position, err);
	return hash_rows(aggregator, aggregator->groups, rows, position, err);
}

static DfStatus
aggregate_rows(DfAggregator *aggregator, const DfSelection *rows,
			   uint64_t position, DfError *err)
{
	const DfAggregation *aggregation = aggregator->totals->aggregation;
	const DfVector *null;

	aggregator->totals->nrows += (size_t) rows->count;
	DF_TRY(df_calculate(aggregator->null, NULL, rows, &null, err));
	for (int turn = 0; turn < df_groups_per_row(aggregation); turn++)
	{
		for (int i = 0; i < aggregation->nkeys; i++)
			aggregator->keys[i] = df_key_is_left_out(aggregation, i, turn) ?
									  null :
									  aggregator->key_inputs[i].vector;
		aggregator->turn = turn;
		DF_TRY(take_turn(aggregator, rows, position, err));
	}
	return DF_OK;
}

DfStatus
df_aggregator_consume(DfAggregator *aggregator, DfBatch *batch,
					  DfSelection *rows, uint64_t position, DfError *err)
{
	DfSelection *decided = &aggregator->decided;
	int nundecided = 0;

	if (aggregator->totals->are_given_up)
		return DF_OK;
	DF_TRY(load_columns(aggregator, batch, rows, err));
	if (!batch->any_undecided)
	{
		DF_TRY(aggregate_rows(aggregator, rows, position, err));
		rows->count = 0;
		return DF_OK;
	}

	decided->count = 0;
	for (int i = 0; i < rows->count; i++)
	{
		uint16_t row = rows->rows[i];

		if (batch->undecided[row])
			rows->rows[nundecided++] = row;
		else
			decided->rows[decided->count++] = row;
	}
	rows->count = nundecided;
	return decided->count > 0 ?
			   aggregate_rows(aggregator, decided, position, err) :
			   DF_OK;
}

bool
df_aggregator_is_full(const DfAggregator *aggregator, size_t totals_room)
{
	const DfTotals *totals = aggregator->totals;
	size_t own_room = df_memory_limit() / 8 / totals->naggregators;

	return totals->bytes > totals_room || df_groups_bytes(aggregator->groups) >
											  DF_MIN(own_room, MAX_OWN_BYTES);
}

DfStatus
df_aggregator_flush(DfAggregator *aggregator, DfError *err)
{
	aggregator->has_many_groups |= aggregator->groups->count > MAX_FEW_GROUPS;
	free_caches(aggregator);
	return df_totals_absorb(aggregator->totals, aggregator->groups, err);
}
