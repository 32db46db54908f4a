/*-------------------------------------------------------------------------
 *
 * partitions.c
 *	  The registered partitions of a table, which take the place of its layout.
 *
 * An object gets its values from the partition whose folder it is in, whatever
 * the names in its path, so those folders must not overlap.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/glue/hive.h"
#include "pg/glue/partitions.h"
#include "pg/glue/source.h"
#include "pg/options.h"

typedef struct Partition
{
	DfString folder;
	const char *values[FLEXIBLE_ARRAY_MEMBER]; /* as in a folder's name */
} Partition;

struct DfGluePartitions
{
	int nvalues;
	List *sorted; /* of Partition, by folder */
};

typedef struct Loader
{
	DfJudge *judge;
	List *format; /* the table's options for that */
	List *wanted;
	bool pruned;
	MemoryContext scratch;
} Loader;

static __attribute__((noreturn)) void
refuse_partition(const DfTable *table, const char *location, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot read the partition of \"%s\" in location \"%s\"",
				   table->name, df_displayable(df_string(location))),
			errdetail_internal("%s", detail));
}

/* The catalog's values are not escaped. */
static char *
escape_value(const char *value)
{
	char *escaped = palloc(3 * strlen(value) + 1);
	char *end = escaped;

	for (; *value != '\0'; value++)
	{
		*end++ = *value;
		if (*value == '%')
			end = stpcpy(end, "25");
	}
	*end = '\0';
	return escaped;
}

static Partition *
read_values(const DfTable *table, const DfTree *item, const char *location)
{
	int count = table->npartition_columns;
	Partition *partition =
		palloc(offsetof(Partition, values) + count * sizeof(char *));
	const DfTree *value = df_tree_first(item, "Values");
	int i = 0;

	for (; i < count && value != NULL; i++, value = value->next)
		partition->values[i] = escape_value(df_tree_text(value, ""));
	if (i < count || value != NULL)
		refuse_partition(table, location,
						 "It does not have one value for each partition key.");
	return partition;
}

/* A partition that the query does not need is no obstacle to it. */
static bool
is_pruned(Loader *loader, Partition *partition)
{
	DfJudge *judge = loader->judge;
	DfGluePartitions alone = {judge->table->npartition_columns,
							  list_make1(partition)};
	bool pruned;

	/* Any key is within this, so only its values can rule it out. */
	partition->folder = df_string("");
	judge->partitions = &alone;
	pruned =
		df_judge_folder(judge, partition->folder).kind == DF_VERDICT_PRUNED;
	judge->partitions = NULL;
	return pruned;
}

static void
check_partition(const Loader *loader, const DfTree *item, const char *location)
{
	const DfTable *table = loader->judge->table;
	const char *obstacle;
	List *format;

	if (!df_is_s3_url(location))
		refuse_partition(table, location, "It is not in S3.");
	format =
		df_hive_format_options(table->catalog->definition, item, &obstacle);
	if (!equal(format, loader->format))
		refuse_partition(table, location,
						 obstacle != NULL ?
							 obstacle :
							 "Its format differs from the table's.");
}

static char *
folder_of(const DfJudge *judge, const char *location)
{
	const DfTable *table = judge->table;

	if (!df_string_ends_with(df_string(location), df_string("/")))
		location = psprintf("%s/", location);
	return df_connect_also(unconstify(DfStore *, judge->store), table,
						   table->catalog->userid, location);
}

static void
take_partition(const DfTree *item, void *argument)
{
	Loader *loader = argument;
	const DfTable *table = loader->judge->table;
	const char *location = df_tree_text(item, "StorageDescriptor.Location");
	MemoryContext caller = MemoryContextSwitchTo(loader->scratch);
	Partition *partition = read_values(table, item, location);

	if (is_pruned(loader, partition))
		loader->pruned = true;
	else
	{
		const char *folder;

		check_partition(loader, item, location);
		folder = folder_of(loader->judge, location);
		MemoryContextSwitchTo(caller);
		partition = read_values(table, item, location);
		partition->folder = df_string(pstrdup(folder));
		loader->wanted = lappend(loader->wanted, partition);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(loader->scratch);
}

static void
fetch_partitions(Loader *loader)
{
	const DfJudge *judge = loader->judge;
	DfGlue *glue = judge->table->catalog->glue;
	const char *expression =
		judge->condition != NULL ?
			df_glue_expression(judge->table, judge->condition) :
			NULL;
	DfError err;
	DfStatus status = df_glue_visit_partitions(glue, expression, take_partition,
											   loader, &err);

	/* Glue fails on a value that is not of its key's type, as NULL's is not. */
	if (expression != NULL &&
		(strcmp(glue->code, "InvalidInputException") == 0 ||
		 strcmp(glue->code, "InvalidStateException") == 0))
	{
		loader->wanted = NIL;
		status =
			df_glue_visit_partitions(glue, NULL, take_partition, loader, &err);
	}
	df_check(status, &err);
	loader->pruned |= expression != NULL;
}

static int
compare_folders(const ListCell *a, const ListCell *b)
{
	return df_string_compare(((Partition *) lfirst(a))->folder,
							 ((Partition *) lfirst(b))->folder);
}

List *
df_load_glue_partitions(DfJudge *judge, bool *pruned)
{
	const DfTable *table = judge->table;
	DfGluePartitions *partitions = palloc(sizeof(DfGluePartitions));
	const char *obstacle;
	Loader loader = {
		.judge = judge,
		.format =
			df_hive_format_options(table->catalog->definition, NULL, &obstacle),
		.scratch = AllocSetContextCreate(
			CurrentMemoryContext, "dynframe partition", ALLOCSET_SMALL_SIZES)};
	List *folders = NIL;
	ListCell *cell;

	fetch_partitions(&loader);
	list_sort(loader.wanted, compare_folders);
	foreach (cell, loader.wanted)
	{
		DfString folder = ((Partition *) lfirst(cell))->folder;

		if (folders != NIL &&
			df_string_starts_with(folder, df_string(llast(folders))))
			refuse_partition(
				table, df_key_url(judge->store, folder),
				"Another partition's location is the same, or contains it.");
		folders = lappend(folders, unconstify(char *, folder.data));
	}

	*partitions = (DfGluePartitions){table->npartition_columns, loader.wanted};
	judge->partitions = partitions;
	*pruned |= loader.pruned;
	return folders;
}

static int
compare_path_to_partition(const void *key, const void *cell)
{
	DfString path = *(const DfString *) key;
	DfString folder = ((Partition *) lfirst((const ListCell *) cell))->folder;

	return df_string_starts_with(path, folder) ?
			   0 :
			   df_string_compare(path, folder);
}

void
df_match_glue_partition(const DfGluePartitions *partitions, DfString path,
						DfPathMatch *match)
{
	const ListCell *cell =
		partitions->sorted == NIL ?
			NULL :
			bsearch(&path, list_head(partitions->sorted),
					list_length(partitions->sorted), sizeof(ListCell),
					compare_path_to_partition);
	const Partition *partition;

	match->fit = DF_PATH_OUTSIDE;
	if (cell == NULL)
		return;
	partition = lfirst(cell);
	match->layout_len = partition->folder.len;
	match->len = df_hidden_length(path, match->layout_len);
	match->fit = match->len > 0 ? DF_PATH_HIDDEN : DF_PATH_INSIDE;
	match->column = -1;
	for (int i = 0; i < partitions->nvalues; i++)
		match->values[i] = (DfPathValue){
			.text = df_string(partition->values[i]), .end = match->layout_len};
}
