/*-------------------------------------------------------------------------
 *
 * order.c
 *	  Walk a table's partitions in the order of their values.
 *
 * What has been found waits in a heap, each folder ranked by the best that
 * anything below it could be.  A folder at the top whose values settle its
 * place is walked; any other is listed, and replaced by what it holds.  So
 * month=1/ and month=01/ are both opened before a day of either is taken, and
 * nothing is listed that the caller does not get to.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "lib/pairingheap.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/listing/order.h"
#include "store/spelling.h"

/* Folders are handed to the walk in batches, which grow up to this. */
#define MAX_BATCH 1024

typedef enum KeyKind
{
	KEY_UNKNOWN,
	KEY_BOUND, /* no value below the folder comes before this */
	KEY_EXACT
} KeyKind;

typedef struct Key
{
	KeyKind kind;
	Datum datum;
	bool isnull;
	bool is_date; /* a text that is one, if dates come first */
} Key;

/* A folder, or an object that has its values in its own name. */
typedef struct Entry
{
	pairingheap_node node;
	DfWalkFolder folder; /* or the object's key */
	DfObject object;	 /* "key" is NULL for a folder */
	bool is_settled;
	Key keys[FLEXIBLE_ARRAY_MEMBER];
} Entry;

struct DfOrderedWalk
{
	DfWalk *walk;
	DfGuide *guide;
	int nkeys;
	SortSupport sorts;
	bool dates_first;
	bool has_dates;

	pairingheap *heap;
	Entry *returned;
	bool is_opening; /* what the walk finds goes into the heap */
	int nwalked;	 /* folders whose place was settled */
};

static int
compare_keys(const Key *a, const Key *b, SortSupport sort)
{
	int order;

	if (a->kind == KEY_UNKNOWN || b->kind == KEY_UNKNOWN)
		return (int) a->kind - (int) b->kind;
	if (a->is_date != b->is_date)
		return a->is_date ? -1 : 1;
	order = ApplySortComparator(a->datum, a->isnull, b->datum, b->isnull, sort);
	return order != 0 ? order : (int) a->kind - (int) b->kind;
}

/* A pairing heap has its greatest at the top, so that is the first. */
static int
compare_entries(const pairingheap_node *left, const pairingheap_node *right,
				void *argument)
{
	const DfOrderedWalk *ordered = argument;
	const Entry *a = pairingheap_const_container(Entry, node, left);
	const Entry *b = pairingheap_const_container(Entry, node, right);

	for (int i = 0; i < ordered->nkeys; i++)
	{
		int order = compare_keys(&b->keys[i], &a->keys[i], &ordered->sorts[i]);

		if (order != 0)
			return order;
	}
	return df_string_compare(b->folder.path, a->folder.path);
}

static Form_pg_attribute
key_attribute(const DfOrderedWalk *ordered, int index)
{
	const DfTable *table = ordered->guide->judge->table;

	return TupleDescAttr(table->tupdesc, table->partition_columns[index]);
}

/* Whether a text is YYYY-MM-DD.  One that only looks it sets has_dates too. */
static bool
is_date_text(DfOrderedWalk *ordered, Datum datum)
{
	static const char shape[] = "0000-00-00";
	const text *value = DatumGetTextPP(datum);
	DfString string = {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
	DfDate date;

	if (string.len != strlen(shape))
		return false;
	for (size_t i = 0; i < string.len; i++)
	{
		if (shape[i] != (df_is_digit(string.data[i]) ? '0' : string.data[i]))
			return false;
	}
	ordered->has_dates = true;
	return df_read_spelt_date(string, &date) > 0;
}

/* What the path that was last judged says of a leading partition column. */
static Key
read_key(DfOrderedWalk *ordered, int index)
{
	const DfJudge *judge = ordered->guide->judge;
	const DfJudgedColumn *column =
		&judge->columns[judge->table->partition_columns[index]];
	Form_pg_attribute attribute = key_attribute(ordered, index);
	const DfObjectValue *value = column->value;
	Key key = {.kind = value != NULL ? KEY_EXACT : KEY_BOUND};

	if (value == NULL)
		value =
			ordered->sorts[index].ssup_reverse ? column->last : column->first;
	if (value == NULL)
		return (Key){.kind = KEY_UNKNOWN};

	key.isnull = value->isnull;
	if (!key.isnull)
		key.datum =
			datumCopy(value->datum, attribute->attbyval, attribute->attlen);
	key.is_date = ordered->dates_first && !key.isnull &&
				  (key.kind == KEY_BOUND || is_date_text(ordered, key.datum));
	return key;
}

/* Add the folder or object that was last judged. */
static void
add_entry(DfOrderedWalk *ordered, const DfWalkFolder *folder,
		  const DfObject *object)
{
	MemoryContext caller =
		MemoryContextSwitchTo(ordered->guide->judge->context);
	Entry *entry =
		palloc0(offsetof(Entry, keys) + ordered->nkeys * sizeof(Key));

	entry->folder = *folder;
	entry->folder.path.data = pnstrdup(folder->path.data, folder->path.len);
	if (object != NULL)
	{
		entry->object = *object;
		entry->object.key = entry->folder.path.data;
		entry->object.etag = pstrdup(object->etag);
	}
	entry->is_settled = true;
	for (int i = 0; i < ordered->nkeys && entry->is_settled; i++)
	{
		entry->keys[i] = read_key(ordered, i);
		entry->is_settled = entry->keys[i].kind == KEY_EXACT;
	}
	pairingheap_add(ordered->heap, &entry->node);
	MemoryContextSwitchTo(caller);
}

void
df_ordered_walk_add_folder(DfOrderedWalk *ordered, const DfWalkFolder *folder)
{
	df_judge_folder(ordered->guide->judge, folder->path);
	add_entry(ordered, folder, NULL);
}

void
df_ordered_walk_add(DfOrderedWalk *ordered, const DfObject *object)
{
	DfWalkFolder place = {.path = df_string(object->key)};
	DfVerdict verdict = df_judge_object(ordered->guide->judge, object);

	if (df_guide_accepts(ordered->guide, place.path, &verdict))
		add_entry(ordered, &place, object);
}

static void
free_entry(DfOrderedWalk *ordered, Entry *entry)
{
	for (int i = 0; i < ordered->nkeys; i++)
	{
		if (!key_attribute(ordered, i)->attbyval && entry->keys[i].datum != 0)
			pfree(DatumGetPointer(entry->keys[i].datum));
	}
	if (entry->object.key != NULL)
		pfree((void *) entry->object.etag);
	pfree((void *) entry->folder.path.data);
	pfree(entry);
}

static void
prepare_sort(SortSupport sort, Form_pg_attribute attribute,
			 DfPartitionOrder order)
{
	TypeCacheEntry *type = lookup_type_cache(
		attribute->atttypid, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	Oid operator_id = order.descending ? type->gt_opr : type->lt_opr;

	if (!OidIsValid(operator_id))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FUNCTION),
				 errmsg("could not identify an ordering operator for type %s",
						format_type_be(attribute->atttypid))));
	sort->ssup_cxt = CurrentMemoryContext;
	sort->ssup_collation = attribute->attcollation;
	sort->ssup_nulls_first = order.nulls_first;
	PrepareSortSupportFromOrderingOp(operator_id, sort);
}

DfOrderedWalk *
df_ordered_walk_begin(DfWalk *walk, DfGuide *guide, const DfWalkFolder *root,
					  const DfListingOptions *options)
{
	DfOrderedWalk *ordered = palloc0(sizeof(DfOrderedWalk));

	ordered->walk = walk;
	ordered->guide = guide;
	ordered->nkeys = options->norder;
	ordered->dates_first = options->dates_only;
	ordered->sorts = palloc0(ordered->nkeys * sizeof(SortSupportData));
	for (int i = 0; i < ordered->nkeys; i++)
		prepare_sort(&ordered->sorts[i], key_attribute(ordered, i),
					 options->order[i]);
	ordered->heap = pairingheap_allocate(compare_entries, ordered);
	if (root != NULL)
		df_ordered_walk_add_folder(ordered, root);
	return ordered;
}

/* The entry to deal with next, or NULL. */
static Entry *
peek_entry(const DfOrderedWalk *ordered)
{
	Entry *entry;

	if (pairingheap_is_empty(ordered->heap))
		return NULL;
	entry =
		pairingheap_container(Entry, node, pairingheap_first(ordered->heap));
	if (ordered->has_dates && entry->is_settled && !entry->keys[0].is_date)
	{
		ordered->guide->pruned = true;
		return NULL;
	}
	return entry;
}

/*
 * Hand the walk the folder at the top, and others like it: those that must be
 * opened as well before anything is settled, and more as the caller goes on.
 */
static void
start_batch(DfOrderedWalk *ordered)
{
	Entry *entry = peek_entry(ordered);
	int wanted = ordered->nkeys > 0 ? ordered->nwalked / 2 + 1 : MAX_BATCH;

	ordered->is_opening = !entry->is_settled;
	for (int count = 0; count < MAX_BATCH; count++)
	{
		DfError err;

		if (entry == NULL || entry->object.key != NULL ||
			entry->is_settled == ordered->is_opening ||
			(count >= wanted && entry->keys[0].kind != KEY_UNKNOWN))
			break;
		df_check(df_walk_add(ordered->walk, &entry->folder, ordered->is_opening,
							 &err),
				 &err);
		ordered->nwalked =
			Min(ordered->nwalked + entry->is_settled, 2 * MAX_BATCH);
		pairingheap_remove_first(ordered->heap);
		free_entry(ordered, entry);
		entry = peek_entry(ordered);
	}
}

DfWalkResult
df_ordered_walk_next(DfOrderedWalk *ordered)
{
	if (ordered->returned != NULL)
		free_entry(ordered, ordered->returned);
	ordered->returned = NULL;

	for (;;)
	{
		DfWalkResult result;
		DfError err;
		Entry *top;

		df_check(df_walk_next(ordered->walk, &result, &err), &err);
		if (result.step == DF_WALK_FOLDER)
			df_ordered_walk_add_folder(ordered, &result.folder);
		else if (result.step == DF_WALK_OBJECT && ordered->is_opening)
			df_ordered_walk_add(ordered, result.object);
		else if (result.step != DF_WALK_END ||
				 (top = peek_entry(ordered)) == NULL)
			return result;
		else if (top->object.key == NULL)
			start_batch(ordered);
		else
		{
			pairingheap_remove_first(ordered->heap);
			ordered->returned = top;
			return (DfWalkResult){.step = DF_WALK_OBJECT,
								  .object = &top->object};
		}
	}
}
