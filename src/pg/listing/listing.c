/*-------------------------------------------------------------------------
 *
 * listing.c
 *	  Find the objects of a table that a query needs.
 *
 * The walk finds candidates, steered by the guide; the judge has the last word
 * on each of them.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/bridge.h"
#include "pg/commit/visibility.h"
#include "pg/connect.h"
#include "pg/glue/partitions.h"
#include "pg/listing/frozen.h"
#include "pg/listing/order.h"

struct DfListing
{
	DfJudge *judge;
	DfGuide *guide;
	DfVisibility *visibility;
	DfWalk *walk;
	DfOrderedWalk *ordered; /* or NULL */
	DfObjectCursor *frozen; /* or NULL; else nothing is walked */

	/* The object that was judged last, while its marker is looked for. */
	const DfObject *object;
	DfVerdict verdict;

	/* The key of the marker that was last needed, and what we know of it. */
	StringInfoData marker;
	size_t marker_folder_len;
	DfPresence marker_presence;

	bool refuses_changed_folders;
	DfConstant *constants;
};

DfListingOptions
df_latest_first(const DfTable *table)
{
	static const DfPartitionOrder newest_first = {.descending = true};
	Oid type = getBaseType(
		TupleDescAttr(table->tupdesc, table->partition_columns[0])->atttypid);

	return (DfListingOptions){.norder = 1,
							  .order = &newest_first,
							  .dates_only = type == TEXTOID ||
											type == VARCHAROID ||
											type == BPCHAROID};
}

static void
stop_walk(void *walk)
{
	df_walk_free(walk);
}

static void
begin_frozen(DfListing *listing, const DfFrozenTable *frozen,
			 const DfListingOptions *options)
{
	const DfObject *object;

	listing->frozen = df_object_cursor(frozen->objects);
	listing->guide->found_data = true;
	if (options->norder == 0)
		return;
	listing->ordered =
		df_ordered_walk_begin(listing->walk, listing->guide, NULL, options);
	while ((object = df_next_object(listing->frozen)) != NULL)
		df_ordered_walk_add(listing->ordered, object);
}

/* Walk just these folders, of which the judge knows the values. */
static void
begin_registered(DfListing *listing, List *folders,
				 const DfListingOptions *options)
{
	DfWalkGuide *guide = &listing->guide->base;
	ListCell *cell;

	listing->ordered =
		df_ordered_walk_begin(listing->walk, listing->guide, NULL, options);
	foreach (cell, folders)
	{
		DfWalkFolder folder = {.path = df_string(lfirst(cell))};

		if (guide->enters(guide, folder.path))
			df_ordered_walk_add_folder(listing->ordered, &folder);
	}
	*guide = df_plain_guide();
}

DfListing *
df_listing_begin(const DfTable *table, DfStore *store,
				 const DfListingOptions *options)
{
	DfListing *listing = palloc0(sizeof(DfListing));
	DfWalkFolder root = {.path = df_layout_top_folder(table->layout)};
	const DfFrozenTable *frozen = df_frozen_table(table->relid);
	List *folders = NIL;
	DfWalkGuide *guide;
	DfError err;

	listing->judge = df_judge_create(table, store, options);
	listing->visibility = df_visibility_begin(
		listing->judge, options->ignores_own_changes || frozen != NULL);
	listing->guide = df_guide_create(listing->judge, options);
	listing->constants = palloc(table->spec.ncolumns * sizeof(DfConstant));
	listing->refuses_changed_folders = options->refuses_changed_folders;
	initStringInfo(&listing->marker);

	guide = &listing->guide->base;
	listing->walk = df_check_allocated(df_walk_create(store, guide));
	df_on_reset(stop_walk, listing->walk);

	if (df_has_glue_partitions(table))
		folders =
			df_load_glue_partitions(listing->judge, &listing->guide->pruned);
	if (frozen != NULL)
		begin_frozen(listing, frozen, options);
	else if (df_has_glue_partitions(table))
		begin_registered(listing, folders, options);
	if (frozen != NULL || listing->ordered != NULL ||
		!guide->enters(guide, root.path))
		return listing;
	if (options->norder > 0)
		listing->ordered = df_ordered_walk_begin(listing->walk, listing->guide,
												 &root, options);
	else
		df_check(df_walk_add(listing->walk, &root, false, &err), &err);
	return listing;
}

/* Whether the partition of the object that was last judged has its marker. */
static DfPresence
find_marker(DfListing *listing)
{
	StringInfo marker = &listing->marker;
	DfString folder = {listing->object->key, listing->verdict.partition_len};
	DfError err;

	if (marker->len == 0 ||
		!df_string_equal(folder,
						 (DfString){marker->data, listing->marker_folder_len}))
	{
		resetStringInfo(marker);
		appendBinaryStringInfo(marker, folder.data, (int) folder.len);
		appendStringInfoString(marker, listing->judge->table->require_marker);
		listing->marker_folder_len = folder.len;
		listing->marker_presence = DF_ASKED;
	}
	if (listing->marker_presence == DF_ASKED)
		df_check(df_walk_find(listing->walk, df_string(marker->data),
							  &listing->marker_presence, &err),
				 &err);
	return listing->marker_presence;
}

/* Judge the next object that the walk finds. */
static DfListingStep
judge_next(DfListing *listing)
{
	DfWalkResult result;
	DfError err;

	if (listing->ordered != NULL)
		result = df_ordered_walk_next(listing->ordered);
	else if (listing->frozen != NULL)
	{
		result.object = df_next_object(listing->frozen);
		result.step = result.object != NULL ? DF_WALK_OBJECT : DF_WALK_END;
	}
	else
		df_check(df_walk_next(listing->walk, &result, &err), &err);
	if (result.step != DF_WALK_OBJECT && result.step != DF_WALK_END)
		return DF_LISTING_WAIT;
	df_visibility_check(listing->visibility);
	if (result.step == DF_WALK_END)
		return DF_LISTING_END;

	listing->object = result.object;
	listing->verdict = df_judge_object(listing->judge, result.object);
	if (df_visibility_hides(listing->visibility, result.object->key))
		listing->verdict.kind = DF_VERDICT_OUTSIDE;
	return DF_LISTING_OBJECT;
}

/* False if the verdict has to wait for an answer. */
static bool
check_marker(DfListing *listing)
{
	const char *marker = listing->judge->table->require_marker;
	DfVerdict *verdict = &listing->verdict;
	DfPresence presence;

	if (marker == NULL || listing->frozen != NULL ||
		verdict->kind != DF_VERDICT_WANTED)
		return true;

	/* A marker such as done.txt is no data, even if it has contents. */
	if (strcmp(listing->object->key + verdict->partition_len, marker) == 0)
	{
		verdict->kind = DF_VERDICT_MARKER;
		verdict->len = strlen(listing->object->key);
		return true;
	}
	presence = find_marker(listing);
	if (presence == DF_ABSENT)
	{
		verdict->kind = DF_VERDICT_UNMARKED;
		verdict->len = verdict->partition_len;
	}
	return presence != DF_ASKED;
}

static void
refuse_changed_folder(const DfJudge *judge, int column, const DfObject *object)
{
	Form_pg_attribute attribute = TupleDescAttr(judge->table->tupdesc, column);
	DfString key = df_string(object->key);

	ereport(
		ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
		errmsg("folder does not fit the inferred type %s of column \"%s\"",
			   format_type_be(attribute->atttypid),
			   NameStr(attribute->attname)),
		errdetail("Object \"%s\" would have the value %s.",
				  df_displayable_url(judge->store, key),
				  df_judged_value_text(judge, column)),
		errhint(
			"dynframe.crawl() makes the column text. To read the value so, drop the column's option \"inferred\"."));
}

static void
describe_object(DfListing *listing, const DfObject *object,
				DfListedObject *listed)
{
	const DfJudge *judge = listing->judge;

	*listed = (DfListedObject){.object = *object,
							   .constants = listing->constants,
							   .judge = judge,
							   .verdict = &listing->verdict};
	for (int i = 0; i < judge->ngiven; i++)
	{
		int column = judge->given[i];
		const DfObjectValue *value = judge->columns[column].value;

		if (value != NULL && value->changed && listing->refuses_changed_folders)
			refuse_changed_folder(judge, column, object);
		if (value != NULL)
			listing->constants[listed->nconstants++] =
				(DfConstant){column, value->scalar};
	}
}

DfListingStep
df_listing_next(DfListing *listing, DfListedObject *listed)
{
	DfGuide *guide = listing->guide;
	const DfObject *object;

	do
	{
		DfListingStep step =
			listing->object == NULL ? judge_next(listing) : DF_LISTING_OBJECT;

		if (step == DF_LISTING_END && !guide->enters_all)
			df_guide_check_found(guide);
		if (step != DF_LISTING_OBJECT)
			return step;
		if (!check_marker(listing))
			return DF_LISTING_WAIT;
		object = listing->object;
		listing->object = NULL;
	} while (guide->enters_all ?
				 listing->verdict.kind == DF_VERDICT_OUTSIDE :
				 !df_guide_accepts(guide, df_string(object->key),
								   &listing->verdict));

	guide->found_data = true;
	describe_object(listing, object, listed);
	return DF_LISTING_OBJECT;
}

bool
df_listing_wait_next(DfListing *listing, DfListedObject *listed)
{
	DfListingStep step;

	while ((step = df_listing_next(listing, listed)) == DF_LISTING_WAIT)
		df_wait();
	return step == DF_LISTING_OBJECT;
}
