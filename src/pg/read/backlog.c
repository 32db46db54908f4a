/*-------------------------------------------------------------------------
 *
 * backlog.c
 *	  The objects that a pass has yet to read.
 *
 * A scan takes objects only as it has room for them, so the listing would end
 * just before the scan does.  To know a long scan's total early, we keep
 * listing, and hold what is found in a bounded amount of memory.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/cpu.h"
#include "base/memory.h"
#include "pg/read/backlog.h"

#define LONG_PASS_MICROS 1000000
#define SHARE_OF_MEMORY_LIMIT 16

/* One allocation, which also holds the strings. */
typedef struct Entry
{
	struct Entry *next;
	DfListedObject listed;
	DfConstant constants[FLEXIBLE_ARRAY_MEMBER];
} Entry;

struct DfBacklog
{
	const DfTable *table;
	DfListing *listing;
	uint64 stride;
	uint64 nlisted;
	bool ended;
	DfAmounts total;
	int64 started_micros;

	MemoryContext context;
	Entry *first;
	Entry *last;
	Entry *taken; /* that the caller may still be using */
	size_t bytes;
};

DfBacklog *
df_backlog_create(const DfTable *table, DfListing *listing, int stride)
{
	DfBacklog *backlog = palloc(sizeof(DfBacklog));

	*backlog = (DfBacklog){.table = table,
						   .listing = listing,
						   .stride = Max(stride, 1),
						   .total.rows = DF_UNKNOWN,
						   .started_micros = df_clock_micros(),
						   .context = CurrentMemoryContext};
	return backlog;
}

static DfListingStep
list_next(DfBacklog *backlog, DfListedObject *listed)
{
	while (!backlog->ended)
	{
		DfListingStep step = df_listing_next(backlog->listing, listed);

		if (step == DF_LISTING_WAIT)
			return step;
		backlog->ended = step == DF_LISTING_END;
		if (!backlog->ended && backlog->nlisted++ % backlog->stride == 0)
		{
			backlog->total.objects++;
			backlog->total.bytes += (int64) listed->object.size;
			return step;
		}
	}
	return DF_LISTING_END;
}

static bool
has_text(const DfBacklog *backlog, const DfConstant *constant)
{
	return df_holds_text(backlog->table->spec.columns[constant->column].type.id,
						 constant->scalar.state);
}

static const char *
place(char **room, const char *bytes, size_t len)
{
	*room += len;
	return memcpy(*room - len, bytes, len);
}

static Entry *
copy_listed(const DfBacklog *backlog, const DfListedObject *listed)
{
	size_t key_size = strlen(listed->object.key) + 1;
	size_t etag_size = strlen(listed->object.etag) + 1;
	size_t size = sizeof(Entry) + key_size + etag_size;
	Entry *entry;
	char *room;

	for (int i = 0; i < listed->nconstants; i++)
		size += sizeof(DfConstant) + (has_text(backlog, &listed->constants[i]) ?
										  listed->constants[i].scalar.size :
										  0);
	entry = MemoryContextAllocZero(backlog->context, size);
	room = (char *) (entry->constants + listed->nconstants);

	entry->listed = (DfListedObject){.object = listed->object,
									 .nconstants = listed->nconstants,
									 .constants = entry->constants};
	entry->listed.object.key = place(&room, listed->object.key, key_size);
	entry->listed.object.etag = place(&room, listed->object.etag, etag_size);
	for (int i = 0; i < listed->nconstants; i++)
	{
		DfScalar *scalar = &entry->constants[i].scalar;

		entry->constants[i] = listed->constants[i];
		if (has_text(backlog, &entry->constants[i]))
			scalar->value.text = place(&room, scalar->value.text, scalar->size);
	}
	return entry;
}

void
df_backlog_look_ahead(DfBacklog *backlog)
{
	DfListedObject listed;

	if (backlog->ended ||
		df_clock_micros() - backlog->started_micros < LONG_PASS_MICROS)
		return;
	while (backlog->bytes < df_memory_limit() / SHARE_OF_MEMORY_LIMIT &&
		   list_next(backlog, &listed) == DF_LISTING_OBJECT)
	{
		Entry *entry = copy_listed(backlog, &listed);

		*(backlog->first != NULL ? &backlog->last->next : &backlog->first) =
			entry;
		backlog->last = entry;
		backlog->bytes += GetMemoryChunkSpace(entry);
		CHECK_FOR_INTERRUPTS();
	}
}

DfListingStep
df_backlog_next(DfBacklog *backlog, DfListedObject *listed)
{
	if (backlog->taken != NULL)
		pfree(backlog->taken);
	backlog->taken = backlog->first;
	if (backlog->taken == NULL)
		return list_next(backlog, listed);

	backlog->first = backlog->taken->next;
	backlog->bytes -= GetMemoryChunkSpace(backlog->taken);
	*listed = backlog->taken->listed;
	return DF_LISTING_OBJECT;
}

const DfAmounts *
df_backlog_total(const DfBacklog *backlog)
{
	return backlog->ended ? &backlog->total : NULL;
}
