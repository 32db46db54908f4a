/*-------------------------------------------------------------------------
 *
 * shares.c
 *	  Divide a batch by the folders that its rows belong in, and pack them.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/write/shares.h"

#include "base/hash.h"
#include "base/limits.h"

#define NSLOTS (2 * DF_BATCH_ROWS)

/* The rows with one key. */
typedef struct Group
{
	uint64_t hash;
	const DfScalar *key;
	int count;
	int end; /* of its rows among the sorted ones, so far */
} Group;

typedef struct Division
{
	const DfSharing *sharing;
	const DfVector *columns;
	DfArena *arena;

	int ngroups;
	Group groups[DF_BATCH_ROWS];
	uint32_t sorted[DF_BATCH_ROWS];

	char *next_pack;
	DfShare **next_share;
} Division;

DfScalar *
df_copy_folder_key(const DfSharing *sharing, const DfScalar *key,
				   DfArena *arena)
{
	DfScalar *copy = df_arena_alloc(arena, (size_t) sharing->nfolder_fields *
											   sizeof(DfScalar));

	for (int i = 0; copy != NULL && i < sharing->nfolder_fields; i++)
	{
		copy[i] = key[i];
		if (df_holds_text(sharing->types[sharing->nfields + i], key[i].state) &&
			(copy[i].value.text =
				 df_arena_copy(arena, df_scalar_text(key[i]))) == NULL)
			return NULL;
	}
	return copy;
}

/* Returns the key's hash. */
static inline uint64_t
load_key(const DfSharing *sharing, const DfVector *columns, int row,
		 DfScalar *key)
{
	uint64_t hash = 0;

	for (int i = 0; i < sharing->nfolder_fields; i++)
	{
		const DfVector *vector = &columns[sharing->nfields + i];
		DfTypeId type = sharing->types[sharing->nfields + i];
		DfScalar value = df_vector_scalar(vector, df_vector_entry(vector, row));

		if (df_holds_text(type, value.state))
			hash = df_hash_padded(df_scalar_text(value), hash);
		else
		{
			if (value.state == DF_NULL)
				value = (DfScalar){.state = DF_NULL};
			else if (type != DF_TYPE_DECIMAL)
				value.size = 0;
			hash = df_hash_integer((uint64_t) value.value.integer,
								   hash + value.size);
		}
		key[i] = value;
	}
	return hash;
}

/* Give each row the number of its group.  False if an allocation fails. */
static bool
find_groups(Division *division, const DfSelection *rows, uint16_t *homes)
{
	const DfSharing sharing = *division->sharing;
	Group *groups = division->groups;
	uint16_t slots[NSLOTS] = {0}; /* a group's number plus one */
	DfScalar key[DF_MAX_PARTITION_COLUMNS] = {0};

	for (int i = 0; i < rows->count; i++)
	{
		uint64_t hash =
			load_key(&sharing, division->columns, rows->rows[i], key);
		size_t at = (hash >> 32) % NSLOTS;

		while (
			slots[at] != 0 &&
			(groups[slots[at] - 1].hash != hash ||
			 !df_folder_keys_equal(&sharing, groups[slots[at] - 1].key, key)))
			at = (at + 1) % NSLOTS;
		if (slots[at] == 0)
		{
			const DfScalar *copy =
				df_copy_folder_key(division->sharing, key, division->arena);

			if (copy == NULL)
				return false;
			groups[division->ngroups++] = (Group){.hash = hash, .key = copy};
			slots[at] = (uint16_t) division->ngroups;
		}
		homes[i] = slots[at] - 1;
		groups[homes[i]].count++;
	}
	return true;
}

/* A counting sort, which keeps the order within a group. */
static bool
sort_rows(Division *division, const DfSelection *rows)
{
	Group *groups = division->groups;
	uint16_t homes[DF_BATCH_ROWS];

	if (division->sharing->nfolder_fields == 0)
	{
		groups[division->ngroups++] =
			(Group){.count = rows->count, .end = rows->count};
		for (int i = 0; i < rows->count; i++)
			division->sorted[i] = rows->rows[i];
		return true;
	}

	if (!find_groups(division, rows, homes))
		return false;
	for (int i = 1; i < division->ngroups; i++)
		groups[i].end = groups[i - 1].end + groups[i - 1].count;
	for (int i = 0; i < rows->count; i++)
		division->sorted[groups[homes[i]].end++] = rows->rows[i];
	return true;
}

static bool
add_shares(Division *division, const Group *group, const uint32_t *rows,
		   int count)
{
	const DfSharing *sharing = division->sharing;
	DfString pack =
		df_pack_rows(sharing->types, division->columns, sharing->nfields, rows,
					 count, division->next_pack);
	DfShare *share;

	if (pack.len > sharing->pack_limit && count > 1)
		return add_shares(division, group, rows, count / 2) &&
			   add_shares(division, group, rows + count / 2, count - count / 2);

	if ((share = df_arena_alloc(division->arena, sizeof(DfShare))) == NULL)
		return false;
	*share = (DfShare){NULL, group->hash, group->key, count, pack};
	*division->next_share = share;
	division->next_share = &share->next;
	division->next_pack += pack.len;
	return true;
}

DfStatus
df_share_rows(const DfSharing *sharing, const DfVector *columns,
			  const DfSelection *rows, DfArena *arena, DfShare **first,
			  DfError *err)
{
	size_t room = 2 * DF_PADDING + df_room_for_packs(sharing->types, columns,
													 sharing->nfields, rows);
	Division division; /* too large to zero */

	division.sharing = sharing;
	division.columns = columns;
	division.arena = arena;
	division.ngroups = 0;
	division.next_share = first;
	if (!sort_rows(&division, rows) ||
		!df_arena_reserve(arena, room + (size_t) (division.ngroups + 1) *
											sizeof(DfShare)))
		return df_no_memory(err);

	/* Wide copies overshoot, also from text that lies just before in the arena. */
	division.next_pack = (char *) df_arena_alloc(arena, room) + DF_PADDING;
	for (int i = 0; i < division.ngroups; i++)
	{
		const Group *group = &division.groups[i];

		if (!add_shares(&division, group,
						division.sorted + group->end - group->count,
						group->count))
			return df_no_memory(err);
	}
	return DF_OK;
}
