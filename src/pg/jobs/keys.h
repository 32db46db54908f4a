/*-------------------------------------------------------------------------
 *
 * keys.h
 *	  A job's bookmark keys: their order, their codes, and marks among them.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_JOBS_KEYS_H
#define DF_PG_JOBS_KEYS_H

#include "executor/tuptable.h"
#include "utils/datum.h"
#include "utils/sortsupport.h"

#include "pg/jobs/codes.h"
#include "pg/jobs/job.h"

typedef struct DfJobKey
{
	const char *name;
	int position; /* in a row without dropped columns, from 0 */
	Oid type;	  /* not a domain */
	int16 length;
	bool by_value;
	bool may_be_null;
	SortSupportData order;
	FmgrInfo send;
} DfJobKey;

typedef struct DfJobKeys
{
	int count;
	DfJobKey columns[INDEX_MAX_KEYS];
	int ncolumns_needed; /* of a row, to have every key */
	MemoryContext scratch;
	bool has_primary_key; /* among them, so they are unique */
	bool is_integer;	  /* one integer, which is its own code */
} DfJobKeys;

/* Values of some leading keys.  With none, it is below every row. */
typedef struct DfMark
{
	int count;
	Datum values[INDEX_MAX_KEYS];
} DfMark;

extern DfJobKeys *df_job_keys_create(Relation source, ArrayType *names);

/* Append its name, and whatever else its order and its codes depend on. */
extern void df_describe_key(const DfJobKey *column, StringInfo text);

extern void df_refuse_null_key(const DfJobKey *column);

/* The next three run for every row of a batch. */

/* Point a mark at a row's keys, none of which may be NULL. */
static inline void
df_mark_row(const DfJobKeys *keys, TupleTableSlot *row, DfMark *mark)
{
	slot_getsomeattrs(row, keys->ncolumns_needed);
	mark->count = keys->count;
	for (int i = 0; i < keys->count; i++)
	{
		const DfJobKey *column = &keys->columns[i];

		if (unlikely(row->tts_isnull[column->position]))
			df_refuse_null_key(column);
		mark->values[i] = row->tts_values[column->position];
	}
}

/* Replace a mark that has its own copies of values, or none, by such a one. */
static inline void
df_copy_mark(const DfJobKeys *keys, const DfMark *from, DfMark *to)
{
	for (int i = 0; i < from->count; i++)
	{
		const DfJobKey *column = &keys->columns[i];

		if (!column->by_value && to->count > 0)
			pfree(DatumGetPointer(to->values[i]));
		to->values[i] = column->by_value ?
							from->values[i] :
							datumCopy(from->values[i], false, column->length);
	}
	to->count = from->count;
}

/* Compare by the keys that "mark" has, all of which "row" must have. */
static inline int
df_compare_to_mark(DfJobKeys *keys, const DfMark *row, const DfMark *mark)
{
	for (int i = 0; i < mark->count; i++)
	{
		SortSupport order = &keys->columns[i].order;
		int result =
			order->comparator == ssup_datum_signed_cmp ?
				ApplySignedSortComparator(row->values[i], false,
										  mark->values[i], false, order) :
				order->comparator(row->values[i], mark->values[i], order);

		if (result != 0)
			return result;
	}
	return mark->count == 0;
}

/* The keys above one mark and not above another. */
typedef struct DfKeySpan
{
	DfMark above;
	DfMark up_to;
} DfKeySpan;

/* Of structs that start with a DfKeySpan, the one that holds a row, or NULL. */
extern void *df_find_span(DfJobKeys *keys, List *spans, const DfMark *row);

/* The same on any server and in any release. */
extern int64 df_key_code(DfJobKeys *keys, const DfMark *row);

/* A null pointer stands for a mark without values. */
extern DfMark df_mark_from_jsonb(const DfJobKeys *keys, Jsonb *bookmark);
extern Jsonb *df_mark_to_jsonb(const DfJobKeys *keys, const DfMark *mark);

/*
 * A condition that any source can be asked: it holds for every row that has a
 * NULL key or is above the floor, but perhaps not for those that are "seen".
 */
extern char *df_unseen_condition(const DfJobKeys *keys, const DfMark *floor,
								 const DfCodes *seen);

#endif
