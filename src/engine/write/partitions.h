/*-------------------------------------------------------------------------
 *
 * partitions.h
 *	  The folders that a writer has rows for.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_WRITE_PARTITIONS_H
#define DF_ENGINE_WRITE_PARTITIONS_H

#include "engine/write/shares.h"
#include "engine/write/spool.h"
#include "engine/writer.h"

typedef struct DfPartition
{
	const DfScalar *key;
	const char *folder;

	/* The writer's. */
	DfSpool rows; /* packs that await a segment */
	size_t nrows;
	struct DfOutput *output; /* its open file, or NULL */
	bool has_begun;			 /* some rows have left the spool */
} DfPartition;

/* With the rest zeroed, there are no partitions yet. */
typedef struct DfPartitions
{
	const DfWriterOptions *options;
	DfSharing sharing;
	DfBuffer all; /* of pointers, oldest first */

	struct DfPartitionSlot *slots;
	size_t nslots;
	DfArena arena;
} DfPartitions;

/* Partitions are made as their first rows come. */
extern DfStatus df_find_partition(DfPartitions *partitions,
								  const DfShare *share, DfPartition **partition,
								  DfError *err);

static inline size_t
df_partition_count(const DfPartitions *partitions)
{
	return DF_COUNT(&partitions->all, DfPartition *);
}

static inline DfPartition *
df_partition(const DfPartitions *partitions, size_t index)
{
	return DF_ITEMS(&partitions->all, DfPartition *)[index];
}

extern void df_partitions_free(DfPartitions *partitions);

#endif
