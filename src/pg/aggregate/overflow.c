/*-------------------------------------------------------------------------
 *
 * overflow.c
 *	  Keep groups that outgrow memory in a temporary file, and merge them shard
 *	  by shard.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/logtape.h"

#include "base/memory.h"
#include "pg/aggregate/overflow.h"
#include "pg/bridge.h"

#define BLOCK_BYTES (16 * DF_KB)
#define READ_AHEAD_BYTES (64 * DF_KB)
#define PREFETCH_DISTANCE 16

/* A table and its sorted list take up to this many times its packed bytes. */
#define TABLE_OVERHEAD 4

struct DfOverflow
{
	const DfAggregation *aggregation;
	MemoryContext context;
	size_t room; /* for the packed bytes of one table */

	/* For each shard, blocks of packed groups, each after its length. */
	LogicalTapeSet *file;
	LogicalTape *tapes[DF_NSHARDS];
	size_t sizes[DF_NSHARDS]; /* of the blocks that have not been read */
	DfBuffer blocks[DF_NSHARDS];

	int nrewound;
	DfGroups *table;
};

static void
free_core_memory(void *argument)
{
	DfOverflow *overflow = argument;

	for (int i = 0; i < DF_NSHARDS; i++)
		df_buffer_free(&overflow->blocks[i]);
	df_groups_free(overflow->table);
}

DfOverflow *
df_overflow_create(const DfAggregation *aggregation)
{
	DfOverflow *overflow = palloc0(sizeof(DfOverflow));

	overflow->aggregation = aggregation;
	overflow->context = CurrentMemoryContext;
	overflow->room = df_memory_limit() / 2 / TABLE_OVERHEAD;
	df_on_reset(free_core_memory, overflow);

	PrepareTempTablespaces();
	overflow->file = LogicalTapeSetCreate(true, NULL, -1);
	for (int i = 0; i < DF_NSHARDS; i++)
		overflow->tapes[i] = LogicalTapeCreate(overflow->file);
	return overflow;
}

void
df_overflow_close(DfOverflow *overflow)
{
	LogicalTapeSetClose(overflow->file);
}

static void
write_block(DfOverflow *overflow, int shard)
{
	DfBuffer *block = &overflow->blocks[shard];
	DfError err;

	CHECK_FOR_INTERRUPTS();
	df_check(df_buffer_check(block, &err), &err);
	if (block->len == 0)
		return;
	LogicalTapeWrite(overflow->tapes[shard], &block->len, sizeof(block->len));
	LogicalTapeWrite(overflow->tapes[shard], block->data, block->len);
	overflow->sizes[shard] += block->len;
	block->len = 0;
}

void
df_overflow_add(DfOverflow *overflow, DfGroups *groups)
{
	MemoryContext old = MemoryContextSwitchTo(overflow->context);
	const DfPlacedGroup *list = df_check_allocated(df_groups_list(groups));

	for (size_t i = 0; i < groups->count; i++)
	{
		int shard = df_shard_of(list[i].group->hash);

		if (i + PREFETCH_DISTANCE < groups->count)
			df_group_prefetch(groups, list[i + PREFETCH_DISTANCE].group);
		df_group_pack(groups, list[i].group, &overflow->blocks[shard]);
		if (overflow->blocks[shard].len >= BLOCK_BYTES)
			write_block(overflow, shard);
	}
	for (int shard = 0; shard < DF_NSHARDS; shard++)
	{
		write_block(overflow, shard);
		df_buffer_free(&overflow->blocks[shard]);
	}
	MemoryContextSwitchTo(old);
}

bool
df_overflow_merges_fully(const DfOverflow *overflow)
{
	for (int shard = 0; shard < DF_NSHARDS; shard++)
	{
		if (overflow->sizes[shard] > overflow->room)
			return false;
	}
	return true;
}

static void
read_exactly(LogicalTape *tape, void *data, size_t size)
{
	if (LogicalTapeRead(tape, data, size) != size)
		elog(ERROR, "unexpected end of spilled groups");
}

/* Returns the length of the block. */
static size_t
merge_block(DfOverflow *overflow, int shard)
{
	DfBuffer *block = &overflow->blocks[0];
	DfError err;
	size_t len;

	CHECK_FOR_INTERRUPTS();
	read_exactly(overflow->tapes[shard], &len, sizeof(len));
	block->len = 0;
	(void) df_buffer_reserve(block, len);
	df_check(df_buffer_check(block, &err), &err);
	read_exactly(overflow->tapes[shard], block->data, len);
	block->len = len;
	df_check(df_groups_merge_packed(overflow->table, block, &err), &err);
	overflow->sizes[shard] -= len;
	return len;
}

DfGroups *
df_overflow_next(DfOverflow *overflow)
{
	MemoryContext old;
	int shard = 0;
	DfError err;

	df_groups_free(overflow->table);
	overflow->table = NULL;
	while (shard < DF_NSHARDS && overflow->sizes[shard] == 0)
		shard++;
	if (shard == DF_NSHARDS)
		return NULL;

	old = MemoryContextSwitchTo(overflow->context);
	while (overflow->nrewound <= shard)
		LogicalTapeRewindForRead(overflow->tapes[overflow->nrewound++],
								 READ_AHEAD_BYTES);
	overflow->table =
		df_check_allocated(df_groups_create(overflow->aggregation, true));

	/*
	 * Groups come in the order of their hashes, and would pile up in a small
	 * table.
	 */
	if (!df_groups_reserve(overflow->table, Min(overflow->sizes[shard],
												overflow->room + BLOCK_BYTES) /
												overflow->table->group_size))
		df_check(df_no_memory(&err), &err);
	for (size_t merged = 0;
		 overflow->sizes[shard] > 0 && merged <= overflow->room;)
		merged += merge_block(overflow, shard);
	MemoryContextSwitchTo(old);
	return overflow->table;
}
