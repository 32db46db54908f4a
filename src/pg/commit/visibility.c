/*-------------------------------------------------------------------------
 *
 * visibility.c
 *	  Make a listing show the commits that the active snapshot sees, and no others.
 *
 * A commit has its row in the log before it changes any object.  So a look at
 * the log after each page of a listing finds every commit that the page may
 * reflect.  The files of a later one are known by their names, and are left
 * out.  Thus readers never block writers, and only a removal can make a reader
 * fail.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/bridge.h"
#include "pg/commit/log.h"
#include "pg/commit/recovery.h"
#include "pg/commit/transaction.h"
#include "pg/commit/visibility.h"

struct DfVisibility
{
	DfJudge *judge;
	const char *scope;
	uint64 list_answers; /* of the store, at the last check */
	HTAB *later;		 /* the tags of later commits, or NULL */
	MemoryContext scratch;
};

DfVisibility *
df_visibility_begin(DfJudge *judge, bool ignores_own)
{
	DfVisibility *visibility = palloc0(sizeof(DfVisibility));

	visibility->judge = judge;
	visibility->scope = df_table_scope(judge->table);
	visibility->list_answers = judge->store->counts.list_answers;
	visibility->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe visibility", ALLOCSET_DEFAULT_SIZES);
	if (!ignores_own &&
		df_has_changed(visibility->scope, GetActiveSnapshot()->curcid))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"cannot read location \"%s\" in a transaction that has changed it",
				df_displayable(df_string(judge->table->location))),
			errdetail(
				"Changes to files take effect when the transaction commits."),
			errhint(
				"Commit first, or copy the rows to a temporary table before the change."));
	df_finish_commits(visibility->scope, true);
	return visibility;
}

/* The log has no sizes and times, so conditions on those might hold. */
static bool
may_be_wanted(DfJudge *judge, const DfObject *removed)
{
	DfObject object = {.key = removed->key, .etag = removed->etag, .size = 1};
	DfVerdictKind kind = df_judge_object(judge, &object).kind;
	int column = -1;

	while (kind == DF_VERDICT_PRUNED &&
		   (column = bms_next_member(judge->conditioned, column)) >= 0)
	{
		if (judge->table->metadata[column] == DF_METADATA_SIZE ||
			judge->table->metadata[column] == DF_METADATA_LAST_MODIFIED)
			return true;
	}
	return kind == DF_VERDICT_WANTED;
}

static void
check_removals(const DfVisibility *visibility, const DfChange *change)
{
	DfJudge *judge = visibility->judge;

	for (const DfStep *step = change->steps.first; step != NULL;
		 step = step->next)
	{
		for (int i = 0; i < step->nobjects; i++)
		{
			if (may_be_wanted(judge, &step->objects[i]))
				ereport(
					ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg(
						"could not serialize access due to concurrent delete"),
					errdetail("Another transaction has removed \"%s%s\".",
							  judge->store->url_prefix,
							  df_displayable(df_string(step->objects[i].key))),
					errhint("Run the transaction again."));
		}
	}
}

static void
note_later_commit(DfVisibility *visibility, const DfLogScan *log)
{
	bool known;

	if (visibility->later == NULL)
		visibility->later =
			hash_create("dynframe later commits", 16,
						&(HASHCTL){.keysize = DF_COMMIT_TAG_LEN,
								   .entrysize = DF_COMMIT_TAG_LEN,
								   .hcxt = visibility->judge->context},
						HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	(void) hash_search(visibility->later, df_commit_tag(&log->id), HASH_ENTER,
					   &known);
	if (known || !df_log_row_removes(log))
		return;

	for (const DfChange *change = df_log_row_changes(log); change != NULL;
		 change = df_next_change(change))
	{
		if (df_scopes_overlap(change->scope, visibility->scope))
			check_removals(visibility, change);
	}
}

void
df_visibility_check(DfVisibility *visibility)
{
	uint64 list_answers = visibility->judge->store->counts.list_answers;
	MemoryContext old;
	DfLogScan log;

	if (list_answers == visibility->list_answers)
		return;
	visibility->list_answers = list_answers;

	old = MemoryContextSwitchTo(visibility->scratch);
	log = df_log_begin(AccessShareLock);
	while (df_log_next(&log))
	{
		if (!df_log_row_is_visible(&log) &&
			df_log_row_overlaps(&log, visibility->scope))
			note_later_commit(visibility, &log);
	}
	df_log_end(&log);
	MemoryContextSwitchTo(old);
	MemoryContextReset(visibility->scratch);
}

bool
df_visibility_hides(const DfVisibility *visibility, const char *key)
{
	const char *tag;

	if (visibility->later == NULL)
		return false;
	tag = last_dir_separator(key);
	tag = tag != NULL ? tag + 1 : key;
	for (int dashes = 0; dashes < 2 && *tag != '\0'; tag++)
		dashes += *tag == '-';
	return strlen(tag) >= DF_COMMIT_TAG_LEN &&
		   hash_search(visibility->later, tag, HASH_FIND, NULL) != NULL;
}
