/*-------------------------------------------------------------------------
 *
 * partitions.c
 *	  Sort the rows of a batch by the folder that they belong in.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/write/partitions.h"

#include "base/hash.h"
#include "base/memory.h"
#include "store/folders.h"

#define MIN_SLOTS 256

/* Open addressing, at most half full. */
typedef struct DfPartitionSlot
{
	uint64_t hash;
	DfPartition *partition;
} DfPartitionSlot;

/* A row's partition values. */
typedef struct Key
{
	int nvalues;
	const DfField *fields;
	DfScalar values[DF_MAX_PARTITION_COLUMNS];
	uint64_t hash;
} Key;

/* What a value does not use is zeroed. */
static inline void
load_key(Key *key, const DfVector *columns, int row)
{
	key->hash = 0;
	for (int i = 0; i < key->nvalues; i++)
	{
		DfTypeId type = key->fields[i].type.id;
		DfScalar value = df_vector_scalar(&columns[i], (uint32_t) row);

		if (df_holds_text(type, value.state))
			key->hash = df_hash_padded(df_scalar_text(value), key->hash);
		else
		{
			if (value.state == DF_NULL)
				value = (DfScalar){.state = DF_NULL};
			else if (type != DF_TYPE_DECIMAL)
				value.size = 0;
			key->hash = df_hash_integer((uint64_t) value.value.integer,
										key->hash + value.size);
		}
		key->values[i] = value;
	}
}

static inline bool
has_key(const DfPartition *partition, const Key *key)
{
	for (int i = 0; i < key->nvalues; i++)
	{
		DfScalar a = partition->values[i];
		DfScalar b = key->values[i];

		if (a.state != b.state || a.size != b.size ||
			(df_holds_text(key->fields[i].type.id, a.state) ?
				 !df_padded_equal(df_scalar_text(a), df_scalar_text(b)) :
				 a.value.integer != b.value.integer))
			return false;
	}
	return true;
}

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
copy_partition(DfArena *arena, const Key *key, DfString folder)
{
	DfPartition *partition = df_arena_alloc_zero(
		arena, sizeof(DfPartition) + (size_t) key->nvalues * sizeof(DfScalar));

	if (partition == NULL ||
		(partition->folder = df_arena_copy(arena, folder)) == NULL)
		return NULL;
	for (int i = 0; i < key->nvalues; i++)
	{
		DfScalar *value = &partition->values[i];

		*value = key->values[i];
		if (df_holds_text(key->fields[i].type.id, value->state) &&
			(value->value.text =
				 df_arena_copy(arena, df_scalar_text(*value))) == NULL)
			return NULL;
	}
	return partition;
}

static DfStatus
add_partition(DfPartitions *partitions, const Key *key, DfPartitionSlot *slot,
			  DfPartition **partition, DfError *err)
{
	DfBuffer folder = {0};
	DfStatus status;

	if (df_partition_count(partitions) == DF_MAX_WRITTEN_FOLDERS)
		return df_fail(err, DF_TOO_LARGE,
					   "a statement can write to at most %d partitions",
					   DF_MAX_WRITTEN_FOLDERS);
	status = df_name_folder(partitions->options->layout, key->fields,
							key->values, &folder, err);
	if (status == DF_OK)
		*partition =
			copy_partition(&partitions->arena, key, df_buffer_string(&folder));
	df_buffer_free(&folder);
	DF_TRY(status);
	if (*partition == NULL)
		return df_no_memory(err);

	*slot = (DfPartitionSlot){key->hash, *partition};
	df_buffer_append(&partitions->all, partition, sizeof(DfPartition *));
	if (df_partition_count(partitions) * 2 > partitions->nslots &&
		!grow_slots(partitions))
		return df_no_memory(err);
	return df_buffer_check(&partitions->all, err);
}

static inline DfStatus
find_partition(DfPartitions *partitions, const Key *key,
			   DfPartition **partition, DfError *err)
{
	for (size_t at = key->hash >> 32;; at++)
	{
		DfPartitionSlot *slot =
			&partitions->slots[at & (partitions->nslots - 1)];

		if (slot->partition == NULL)
			return add_partition(partitions, key, slot, partition, err);
		if (slot->hash == key->hash && has_key(slot->partition, key))
		{
			*partition = slot->partition;
			return DF_OK;
		}
	}
}

/* A counting sort, given each row's partition and each partition's count. */
static void
sort_rows(DfPartition *const *homes, int nrows, DfShares *shares)
{
	int start = 0;

	for (int i = 0; i < shares->count; i++)
	{
		DfShare *share = &shares->shares[i];

		share->rows = shares->rows + start;
		share->count = share->partition->count;
		share->partition->count = 0;
		share->partition->end = (uint16_t) start;
		start += share->count;
	}
	for (int row = 0; row < nrows; row++)
		shares->rows[shares->count == 1 ? row : homes[row]->end++] =
			(uint16_t) row;
}

DfStatus
df_share_rows(DfPartitions *partitions, const DfRows *rows, DfShares *shares,
			  DfError *err)
{
	const DfWriterOptions *options = partitions->options;
	const DfVector *columns = rows->columns + options->spec->nfields;
	Key key = {.nvalues = df_layout_ncolumns(options->layout),
			   .fields = options->folder_fields};
	DfPartition *homes[DF_BATCH_ROWS];
	int nrows = rows->count;

	if (partitions->slots == NULL && !grow_slots(partitions))
		return df_no_memory(err);

	shares->count = 0;
	for (int row = 0; row < nrows; row++)
	{
		load_key(&key, columns, row);
		DF_TRY(find_partition(partitions, &key, &homes[row], err));
		if (homes[row]->count++ == 0)
			shares->shares[shares->count++].partition = homes[row];
	}
	sort_rows(homes, nrows, shares);
	return DF_OK;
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
