/*-------------------------------------------------------------------------
 *
 * packed_groups.c
 *	  Groups as plain bytes, which this process can write out and read back.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/aggregate/packed_groups.h"

#define MERGED_AT_ONCE 256

bool
df_aggregation_is_packable(const DfAggregation *aggregation)
{
	for (int i = 0; i < aggregation->naggregates; i++)
	{
		const DfAggregate *aggregate = &aggregation->aggregates[i];

		if (df_function_collects(aggregate->function) ||
			(aggregate->function != DF_COUNT_VALUES &&
			 aggregate->type.id == DF_TYPE_TEXT))
			return false;
	}
	return true;
}

/* The room that follows a group for one of its keys. */
static inline size_t
room_for(DfKeyCell key)
{
	return df_key_cell_tag(key) == DF_KEY_LONG_TEXT ?
			   (df_key_cell_long_text(key).len + 7) & ~(size_t) 7 :
			   0;
}

void
df_group_pack(const DfGroups *groups, const DfGroup *group, DfBuffer *packed)
{
	df_buffer_append(packed, group, groups->group_size);
	for (int i = 0; i < groups->aggregation->nkeys; i++)
		df_buffer_append(packed, group->keys[i].low.text,
						 room_for(group->keys[i]));
}

/* Point a packed group's keys to their text, and return where that ends. */
static char *
unpack(const DfGroups *groups, DfGroup *group)
{
	char *end = (char *) group + groups->group_size;

	for (int i = 0; i < groups->aggregation->nkeys; i++)
	{
		size_t room = room_for(group->keys[i]);

		if (room > 0)
			group->keys[i].low.text = end;
		end += room;
	}
	return end;
}

DfStatus
df_groups_merge_packed(DfGroups *into, DfBuffer *packed, DfError *err)
{
	const char *end = packed->data + packed->len;

	for (char *next = packed->data; next < end;)
	{
		const DfGroup *some[MERGED_AT_ONCE];
		size_t count = 0;

		for (; count < MERGED_AT_ONCE && next < end;
			 next = unpack(into, (DfGroup *) next))
			some[count++] = (DfGroup *) next;
		DF_TRY(df_groups_merge(into, (DfGroupList){some, count}, err));
	}
	return DF_OK;
}
