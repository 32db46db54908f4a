/*-------------------------------------------------------------------------
 *
 * partitions.h
 *	  Sort the rows of a batch by the folder that they belong in.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_WRITE_PARTITIONS_H
#define DF_ENGINE_WRITE_PARTITIONS_H

#include "engine/write/spool.h"
#include "engine/writer.h"

typedef struct DfPartition
{
	const char *folder;

	/* The writer's. */
	DfSpool rows; /* packs that await a segment */
	size_t nrows;
	struct DfOutput *output; /* its open file, or NULL */
	bool has_begun;			 /* some rows have left the spool */

	/* For sorting a batch.  Between batches the count is 0. */
	uint16_t count;
	uint16_t end;

	DfScalar values[];
} DfPartition;

/* With the rest zeroed, there are no partitions yet. */
typedef struct DfPartitions
{
	const DfWriterOptions *options;
	DfBuffer all; /* of pointers, oldest first */

	struct DfPartitionSlot *slots;
	size_t nslots;
	DfArena arena;
} DfPartitions;

/* Some rows of a batch, in ascending order. */
typedef struct DfShare
{
	DfPartition *partition;
	const uint16_t *rows;
	int count;
} DfShare;

typedef struct DfShares
{
	int count;
	DfShare shares[DF_BATCH_ROWS];
	uint16_t rows[DF_BATCH_ROWS];
} DfShares;

/* Partitions are made as their first rows come. */
extern DfStatus df_share_rows(DfPartitions *partitions, const DfRows *rows,
							  DfShares *shares, DfError *err);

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
