/*-------------------------------------------------------------------------
 *
 * partitions.c
 *	  The folders that a writer has rows for.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/write/partitions.h"

#include "base/memory.h"
#include "store/folders.h"

#define MIN_SLOTS 256

/* Open addressing, at most half full. */
typedef struct DfPartitionSlot
{
	uint64_t hash;
	DfPartition *partition;
} DfPartitionSlot;

static bool
grow_slots(DfPartitions *partitions)
{
	size_t nslots = DF_MAX(partitions->nslots * 2, MIN_SLOTS);
	DfPartitionSlot *slots = df_alloc_zero(nslots * sizeof(DfPartitionSlot));

	if (slots == NULL)
		return false;
	for (size_t i = 0; partitions->slots != NULL && i < partitions->nslots; i++)
	{
		size_t at = partitions->slots[i].hash >> 32;

		if (partitions->slots[i].partition == NULL)
			continue;
		while (slots[at & (nslots - 1)].partition != NULL)
			at++;
		slots[at & (nslots - 1)] = partitions->slots[i];
	}
	df_free(partitions->slots);
	partitions->slots = slots;
	partitions->nslots = nslots;
	return true;
}

static DfPartition *
create_partition(DfPartitions *partitions, const DfScalar *key, DfString folder)
{
	DfArena *arena = &partitions->arena;
	DfPartition *partition = df_arena_alloc_zero(arena, sizeof(DfPartition));

	if (partition == NULL ||
		(partition->folder = df_arena_copy(arena, folder)) == NULL ||
		(partition->key =
			 df_copy_folder_key(&partitions->sharing, key, arena)) == NULL)
		return NULL;
	return partition;
}

static DfStatus
add_partition(DfPartitions *partitions, const DfShare *share,
			  DfPartitionSlot *slot, DfPartition **partition, DfError *err)
{
	DfBuffer folder = {0};
	DfStatus status;

	if (df_partition_count(partitions) == DF_MAX_WRITTEN_FOLDERS)
		return df_fail(err, DF_TOO_LARGE,
					   "a statement can write to at most %d partitions",
					   DF_MAX_WRITTEN_FOLDERS);
	status = df_name_folder(partitions->options->layout,
							partitions->options->folder_fields, share->key,
							&folder, err);
	if (status == DF_OK)
		*partition =
			create_partition(partitions, share->key, df_buffer_string(&folder));
	df_buffer_free(&folder);
	DF_TRY(status);
	if (*partition == NULL)
		return df_no_memory(err);

	*slot = (DfPartitionSlot){share->hash, *partition};
	df_buffer_append(&partitions->all, partition, sizeof(DfPartition *));
	if (df_partition_count(partitions) * 2 > partitions->nslots &&
		!grow_slots(partitions))
		return df_no_memory(err);
	return df_buffer_check(&partitions->all, err);
}

DfStatus
df_find_partition(DfPartitions *partitions, const DfShare *share,
				  DfPartition **partition, DfError *err)
{
	if (partitions->slots == NULL && !grow_slots(partitions))
		return df_no_memory(err);
	for (size_t at = share->hash >> 32;; at++)
	{
		DfPartitionSlot *slot =
			&partitions->slots[at & (partitions->nslots - 1)];

		if (slot->partition == NULL)
			return add_partition(partitions, share, slot, partition, err);
		if (slot->hash == share->hash &&
			df_folder_keys_equal(&partitions->sharing, slot->partition->key,
								 share->key))
		{
			*partition = slot->partition;
			return DF_OK;
		}
	}
}

void
df_partitions_free(DfPartitions *partitions)
{
	for (size_t i = 0; i < df_partition_count(partitions); i++)
		df_spool_free(&df_partition(partitions, i)->rows);
	df_buffer_free(&partitions->all);
	df_free(partitions->slots);
	df_arena_free(&partitions->arena);
}
