/*-------------------------------------------------------------------------
 *
 * aggregator.c
 *	  Aggregate batches on several threads.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/aggregator.h"

#include "base/memory.h"

#define MAX_OWN_BYTES (2 * DF_MB)

/* Of the keys' dictionary entries, for which groups are remembered. */
#define MAX_COMBINATIONS 16384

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
	bool has_flushed;
	DfGroupKeys *encoded;
	DfSelection decided;
	DfGroup *found[DF_BATCH_ROWS]; /* parallel to the rows being consumed */

	/* If every key has codes, their combination finds a group unhashed. */
	DfGroup **by_combination;
	bool combinations_valid;
	uint64_t dictionary_ids[DF_MAX_GROUP_KEYS];

	const DfVector *keys[DF_MAX_GROUP_KEYS];
	Input key_inputs[DF_MAX_GROUP_KEYS];
	Input arguments[];
};

static DfStatus
init_aggregator(DfAggregator *aggregator, DfError *err)
{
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
	return aggregator->encoded != NULL && aggregator->groups != NULL ?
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
	if (init_aggregator(result, err) != DF_OK)
	{
		df_aggregator_free(result);
		return err->status;
	}
	*aggregator = result;
	return DF_OK;
}

void
df_aggregator_free(DfAggregator *aggregator)
{
	const DfAggregation *aggregation = aggregator->totals->aggregation;

	for (int i = 0; i < aggregation->nkeys; i++)
		df_calculator_free(aggregator->key_inputs[i].calculator);
	for (int i = 0; i < aggregation->naggregates; i++)
		df_calculator_free(aggregator->arguments[i].calculator);
	df_groups_free(aggregator->groups);
	df_free(aggregator->encoded);
	df_free(aggregator->by_combination);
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
		if (df_state_refuses(aggregate->type.id,
							 df_vector_scalar(vector, entry)))
			return false;
	}
	return true;
}

static void
doubt_refused_values(DfTypeId type, DfBatch *batch, DfVector vector,
					 const DfSelection *rows)
{
	for (int i = 0, count = rows->count; i < count; i++)
	{
		if (DF_UNLIKELY(df_state_refuses(
				type, df_vector_scalar(
						  &vector, df_vector_entry(&vector, rows->rows[i])))))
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
		doubt_refused_values(aggregate->type.id, batch, *vector, rows);
	return DF_OK;
}

static DfStatus
load_columns(DfAggregator *aggregator, DfBatch *batch, const DfSelection *rows,
			 DfError *err)
{
	const DfAggregation *aggregation = aggregator->totals->aggregation;

	for (int i = 0; i < aggregation->nkeys; i++)
	{
		DF_TRY(load_input(&aggregator->key_inputs[i], NULL, batch, rows, err));
		aggregator->keys[i] = aggregator->key_inputs[i].vector;
	}
	for (int i = 0; i < aggregation->naggregates; i++)
	{
		if (aggregation->aggregates[i].argument != NULL)
			DF_TRY(load_input(&aggregator->arguments[i],
							  &aggregation->aggregates[i], batch, rows, err));
	}
	return DF_OK;
}

/* How many combinations the keys' entries have; 0 if they are not so coded. */
static size_t
count_combinations(const DfAggregator *aggregator)
{
	size_t count = 1;

	for (int i = 0; i < aggregator->totals->aggregation->nkeys; i++)
	{
		if (aggregator->keys[i]->codes == NULL)
			return 0;
		count *= aggregator->keys[i]->nentries;
		if (count > MAX_COMBINATIONS)
			return 0;
	}
	return count;
}

/* Forget the combinations if they stood for other entries. */
static bool
prepare_combinations(DfAggregator *aggregator, size_t count)
{
	if (aggregator->by_combination == NULL &&
		(aggregator->by_combination =
			 df_alloc(MAX_COMBINATIONS * sizeof(DfGroup *))) == NULL)
		return false;

	for (int i = 0; i < aggregator->totals->aggregation->nkeys; i++)
	{
		uint64_t id = aggregator->keys[i]->dictionary_id;

		aggregator->combinations_valid &= aggregator->dictionary_ids[i] == id;
		aggregator->dictionary_ids[i] = id;
	}
	if (!aggregator->combinations_valid)
		memset(aggregator->by_combination, 0, count * sizeof(DfGroup *));
	aggregator->combinations_valid = true;
	return true;
}

/* A row's combination is major[row] * radix + minor[row]. */
typedef struct Combinations
{
	const uint32_t *major;
	const uint32_t *minor;
	uint32_t radix;
} Combinations;

/* Up to two keys need no pass over the rows.  More are folded into "room". */
static Combinations
combine_codes(const DfAggregator *aggregator, const DfSelection *rows,
			  uint32_t *room)
{
	static const uint32_t zeros[DF_BATCH_ROWS];
	Combinations so_far = {zeros, zeros, 1};

	for (int k = 0; k < aggregator->totals->aggregation->nkeys; k++)
	{
		const DfVector *key = aggregator->keys[k];

		if (key->nentries == 1)
			continue;
		for (int i = 0; so_far.major != zeros && i < rows->count; i++)
		{
			int row = rows->rows[i];

			room[row] = so_far.major[row] * so_far.radix + so_far.minor[row];
		}
		so_far = (Combinations){so_far.major != zeros ? room : so_far.minor,
								key->codes, key->nentries};
	}
	return so_far;
}

/* Find the groups of the first so many rows. */
static DfStatus
find_by_codes(DfAggregator *aggregator, const DfSelection *rows, int count,
			  uint64_t position, DfError *err)
{
	DfGroup **by_combination = aggregator->by_combination;
	uint32_t room[DF_BATCH_ROWS];
	Combinations codes = combine_codes(aggregator, rows, room);
	DfSelection one;

	one.count = 1;
	for (int i = 0; i < count; i++)
	{
		uint16_t row = rows->rows[i];
		DfGroup **group =
			&by_combination[codes.major[row] * codes.radix + codes.minor[row]];

		if (DF_UNLIKELY(*group == NULL))
		{
			one.rows[0] = row;
			df_group_keys_encode(aggregator->encoded, aggregator->keys, &one);
			DF_TRY(df_groups_find(aggregator->groups, aggregator->encoded, &one,
								  position, group, err));
		}
		aggregator->found[i] = *group;
	}
	return DF_OK;
}

static DfStatus
update_groups(DfAggregator *aggregator, DfGroups *groups,
			  const DfSelection *rows, bool one_group, uint64_t position,
			  DfError *err)
{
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

/* Order the rows by shard, so that each shard's end where the next one's start. */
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
	for (int turn = 0; turn < 2 * DF_NSHARDS; turn++)
	{
		int shard = turn % DF_NSHARDS;

		some.count = starts[shard + 1] - starts[shard];
		if (done[shard] || some.count == 0)
			continue;
		memcpy(some.rows, divided + starts[shard],
			   (size_t) some.count * sizeof(uint16_t));
		done[shard] = df_totals_try_lock(aggregator->totals, shard);
		if (done[shard])
			DF_TRY(hash_into_shard(aggregator, shard, &some, position, err));
		else if (turn >= DF_NSHARDS)
			DF_TRY(hash_rows(aggregator, aggregator->groups, &some, position,
							 err));
	}
	return DF_OK;
}

static DfStatus
aggregate_rows(DfAggregator *aggregator, const DfSelection *rows,
			   uint64_t position, DfError *err)
{
	size_t ncombinations = count_combinations(aggregator);

	if (ncombinations > 0)
	{
		if (!prepare_combinations(aggregator, ncombinations))
			return df_no_memory(err);
		DF_TRY(find_by_codes(aggregator, rows,
							 ncombinations == 1 ? 1 : rows->count, position,
							 err));
		return update_groups(aggregator, aggregator->groups, rows,
							 ncombinations == 1, position, err);
	}

	df_group_keys_encode(aggregator->encoded, aggregator->keys, rows);
	if (aggregator->has_flushed)
		return hash_into_totals(aggregator, rows, position, err);
	return hash_rows(aggregator, aggregator->groups, rows, position, err);
}

DfStatus
df_aggregator_consume(DfAggregator *aggregator, DfBatch *batch,
					  DfSelection *rows, uint64_t position, DfError *err)
{
	DfSelection *decided = &aggregator->decided;
	int nundecided = 0;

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
	return aggregator->totals->bytes > totals_room ||
		   df_groups_bytes(aggregator->groups) >
			   DF_MIN(MAX_OWN_BYTES, df_memory_limit() / 32);
}

DfStatus
df_aggregator_flush(DfAggregator *aggregator, DfError *err)
{
	aggregator->has_flushed = true;
	aggregator->combinations_valid = false;
	return df_totals_absorb(aggregator->totals, aggregator->groups, err);
}
