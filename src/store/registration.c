/*-------------------------------------------------------------------------
 *
 * registration.c
 *	  Bring a Glue table into line with what has been written and removed.
 *
 * A writer publishes its files and then registers their partition, without a
 * lock.  If that falls between our look at a folder and our dropping it, the
 * files would be left unregistered, so we look again afterwards.
 *
 *-------------------------------------------------------------------------
 */
#include "store/registration.h"

#include <stdlib.h>

#include "store/layout.h"
#include "store/walk.h"

/* Adding a folder to a walk takes time for each that is already in it. */
#define WALK_BATCH 1024

static int
compare_locations(const void *a, const void *b)
{
	return strcmp(((const DfGluePartition *) a)->location,
				  ((const DfGluePartition *) b)->location);
}

/* Sort the partitions, keep one of each, and return how many that is. */
static size_t
sort_distinct(DfBuffer *buffer)
{
	DfGluePartition *partitions = DF_ITEMS(buffer, DfGluePartition);
	size_t count = DF_COUNT(buffer, DfGluePartition);
	size_t kept = 1;

	if (count == 0)
		return 0;
	qsort(partitions, count, sizeof(DfGluePartition), compare_locations);
	for (size_t i = 1; i < count; i++)
	{
		if (compare_locations(&partitions[kept - 1], &partitions[i]) != 0)
			partitions[kept++] = partitions[i];
	}
	buffer->len = kept * sizeof(DfGluePartition);
	return kept;
}

/* A survey of the folders of sorted partitions. */
typedef struct Survey
{
	DfStore *store;
	DfGlueWait wait;
	DfGluePartition *partitions;
	size_t count;
	size_t nfilled; /* those with data, which are moved to the front */
} Survey;

static DfString
folder_of(const Survey *survey, size_t index)
{
	return df_string(survey->partitions[index].location +
					 strlen(survey->store->url_prefix));
}

/* Objects come in the order of their folders.  Returns where to go on from. */
static size_t
note_object(Survey *survey, size_t from, const DfObject *object)
{
	DfString key = df_string(object->key);
	DfGluePartition filled;

	while (from < survey->count &&
		   !df_string_starts_with(key, folder_of(survey, from)))
	{
		if (df_string_compare(key, folder_of(survey, from)) < 0)
			return from;
		from++;
	}
	if (from == survey->count || object->size == 0 ||
		df_hidden_length(key, folder_of(survey, from).len) > 0)
		return from;

	filled = survey->partitions[from];
	survey->partitions[from] = survey->partitions[survey->nfilled];
	survey->partitions[survey->nfilled++] = filled;
	return from + 1;
}

static DfStatus
walk_folders(Survey *survey, DfWalk *walk, size_t at, DfError *err)
{
	DfWalkResult result;

	for (size_t i = at; i < DF_MIN(survey->count, at + WALK_BATCH); i++)
		DF_TRY(df_walk_add(walk, &(DfWalkFolder){.path = folder_of(survey, i)},
						   false, err));
	do
	{
		DF_TRY(df_walk_next(walk, &result, err));
		if (result.step == DF_WALK_OBJECT)
			at = note_object(survey, at, result.object);
		else if (result.step == DF_WALK_WAIT && !survey->wait())
			return df_fail(err, DF_UNREACHABLE,
						   "the wait for a listing was interrupted");
	} while (result.step != DF_WALK_END);
	return DF_OK;
}

/*
 * Register the partitions that have data, and leave the others in the survey.
 */
static DfStatus
add_filled(DfGlue *glue, Survey *survey, DfError *err)
{
	DfWalkGuide guide = df_plain_guide();
	DfWalk *walk = df_walk_create(survey->store, &guide);
	DfStatus status = DF_OK;

	if (walk == NULL)
		return df_no_memory(err);
	qsort(survey->partitions, survey->count, sizeof(DfGluePartition),
		  compare_locations);
	survey->nfilled = 0;
	for (size_t at = 0; at < survey->count && status == DF_OK; at += WALK_BATCH)
		status = walk_folders(survey, walk, at, err);
	df_walk_free(walk);
	DF_TRY(status);

	DF_TRY(
		df_glue_add_partitions(glue, survey->partitions, survey->nfilled, err));
	survey->partitions += survey->nfilled;
	survey->count -= survey->nfilled;
	return DF_OK;
}

DfStatus
df_register(DfRegistration *registration, DfStore *store, DfError *err)
{
	DfGlue *glue = registration->glue;
	Survey survey = {.store = store,
					 .wait = glue->wait,
					 .partitions =
						 DF_ITEMS(&registration->partitions, DfGluePartition),
					 .count = sort_distinct(&registration->partitions)};

	DF_TRY(df_glue_define_table(glue, registration->definition, err));
	if (!registration->after_removal || survey.count == 0)
		return df_glue_add_partitions(glue, survey.partitions, survey.count,
									  err);

	DF_TRY(add_filled(glue, &survey, err));
	DF_TRY(df_glue_drop_partitions(glue, survey.partitions, survey.count, err));
	return add_filled(glue, &survey, err);
}
