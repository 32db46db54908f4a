/*-------------------------------------------------------------------------
 *
 * extents.c
 *	  Runs of bytes in a file: those to fetch, and those at hand.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/extents.h"

#include <stdlib.h>

/* Reading through a gap of this size is cheaper than another request. */
#define MAX_GAP (128 * DF_KB)

/* Past this size, requests side by side are faster than one. */
#define MAX_MERGED (8 * DF_MB)

void
df_extents_add(DfBuffer *extents, DfExtent extent)
{
	if (extent.len > 0)
		df_buffer_append(extents, &extent, sizeof(extent));
}

static int
compare_offsets(const void *a, const void *b)
{
	uint64_t first = ((const DfExtent *) a)->offset;
	uint64_t second = ((const DfExtent *) b)->offset;

	return DF_COMPARE(first, second);
}

static bool
should_join(DfExtent first, DfExtent second)
{
	return second.offset < df_extent_end(first) ||
		   (second.offset <= df_extent_end(first) + MAX_GAP &&
			df_extent_end(second) - first.offset <= MAX_MERGED);
}

uint64_t
df_extents_merge(DfBuffer *extents)
{
	DfExtent *items = DF_ITEMS(extents, DfExtent);
	size_t count = DF_COUNT(extents, DfExtent);
	size_t last = 0;
	uint64_t size = 0;

	if (count == 0)
		return 0;
	qsort(items, count, sizeof(DfExtent), compare_offsets);

	for (size_t i = 1; i < count; i++)
	{
		DfExtent *joined = &items[last];

		if (should_join(*joined, items[i]))
			joined->len =
				DF_MAX(joined->len, df_extent_end(items[i]) - joined->offset);
		else
		{
			size += joined->len;
			items[++last] = items[i];
		}
	}
	extents->len = (last + 1) * sizeof(DfExtent);
	return size + items[last].len;
}

DfString
df_find_bytes(const DfBuffer *at_hand, DfExtent extent)
{
	for (size_t i = 0; i < DF_COUNT(at_hand, DfFileBytes); i++)
	{
		const DfFileBytes *run = &DF_ITEMS(at_hand, DfFileBytes)[i];

		if (extent.offset >= run->offset &&
			df_extent_end(extent) <= run->offset + run->bytes.len)
			return (DfString){run->bytes.data + (extent.offset - run->offset),
							  extent.len};
	}
	return (DfString){0};
}
