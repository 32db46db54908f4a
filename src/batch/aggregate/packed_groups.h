/*-------------------------------------------------------------------------
 *
 * packed_groups.h
 *	  Groups as plain bytes, which this process can write out and read back.
 *
 * Each is as it lies in a table, followed by the text of its long keys.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_PACKED_GROUPS_H
#define DF_BATCH_AGGREGATE_PACKED_GROUPS_H

#include "base/buffer.h"
#include "batch/aggregate/groups.h"

/* False if a state points to more. */
extern bool df_aggregation_is_packable(const DfAggregation *aggregation);

/* Append one of a table's groups. */
extern void df_group_pack(const DfGroups *groups, const DfGroup *group,
						  DfBuffer *packed);

/* This changes the bytes. */
extern DfStatus df_groups_merge_packed(DfGroups *into, DfBuffer *packed,
									   DfError *err);

#endif
