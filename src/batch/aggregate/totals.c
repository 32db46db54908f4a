/*-------------------------------------------------------------------------
 *
 * totals.c
 *	  The groups that the threads of a scan share, in shards with a lock each.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/totals.h"

/* On average, for optional groups to pay. */
#define MIN_ROWS_IN_GROUP 2

void
df_totals_init(DfTotals *totals, const DfAggregation *aggregation)
{
	*totals = (DfTotals){.aggregation = aggregation};
	for (int i = 0; i < DF_NSHARDS; i++)
		pthread_mutex_init(&totals->shards[i].lock, NULL);
}

void
df_totals_destroy(DfTotals *totals)
{
	for (int i = 0; i < DF_NSHARDS; i++)
	{
		df_groups_free(totals->shards[i].groups);
		pthread_mutex_destroy(&totals->shards[i].lock);
	}
}

bool
df_totals_try_lock(DfTotals *totals, int shard)
{
	return pthread_mutex_trylock(&totals->shards[shard].lock) == 0;
}

void
df_totals_unlock(DfTotals *totals, int shard)
{
	DfShard *locked = &totals->shards[shard];
	size_t bytes = df_groups_bytes(locked->groups);

	if (bytes != locked->bytes)
		totals->bytes += bytes - locked->bytes;
	locked->bytes = bytes;
	pthread_mutex_unlock(&locked->lock);
}

DfGroups *
df_totals_groups(DfTotals *totals, int shard)
{
	DfShard *locked = &totals->shards[shard];

	if (locked->groups == NULL)
		locked->groups = df_groups_create(totals->aggregation, true);
	return locked->groups;
}

static DfStatus
add_to_shard(DfTotals *totals, int shard, DfGroupList list, DfError *err)
{
	DfGroups *into;
	DfStatus status;

	pthread_mutex_lock(&totals->shards[shard].lock);
	into = df_totals_groups(totals, shard);
	status =
		into != NULL ? df_groups_merge(into, list, err) : df_no_memory(err);
	df_totals_unlock(totals, shard);
	return status;
}

DfStatus
df_totals_absorb(DfTotals *totals, DfGroups *groups, DfError *err)
{
	DfGroupList lists[DF_NSHARDS];
	DfStatus status = DF_OK;

	df_groups_divide(groups, lists);
	for (int shard = 0; shard < DF_NSHARDS && status == DF_OK; shard++)
	{
		if (lists[shard].count > 0)
			status = add_to_shard(totals, shard, lists[shard], err);
	}
	df_groups_reset(groups);
	return status;
}

DfGroups *
df_totals_take(DfTotals *totals, size_t more_than)
{
	DfGroups *taken = NULL;

	if (totals->bytes <= more_than)
		return NULL;
	for (int i = 0; i < DF_NSHARDS; i++)
	{
		DfShard *shard = &totals->shards[i];

		pthread_mutex_lock(&shard->lock);
		if (shard->groups != NULL)
			taken = df_groups_join(shard->groups, taken);
		shard->groups = NULL;
		df_totals_unlock(totals, i);
	}

	if (taken != NULL && totals->aggregation->is_optional &&
		(totals->ntaken += taken->count) * MIN_ROWS_IN_GROUP > totals->nrows)
		totals->are_given_up = true;
	return taken;
}
