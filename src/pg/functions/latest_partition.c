/*-------------------------------------------------------------------------
 *
 * latest_partition.c
 *	  dynframe.latest_partition(): the newest partition that has data.
 *
 * The planner, the pruner and the scan's filter each evaluate their own copy of
 *a condition.  They must all get the same answer, and only one should pay for
 *it, so answers are kept until the statement ends.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/functions/arguments.h"
#include "pg/listing/judge.h"
#include "store/layout.h"

typedef struct Answer
{
	Oid relid;
	Oid userid;
	char *value;
} Answer;

/* Within a function, a new statement is one that sees more of its changes. */
static struct
{
	MemoryContext context; /* NULL between transactions */
	TimestampTz statement_start;
	CommandId command;
	List *answers;
} cache;

static void
forget_answers(void *argument)
{
	cache.context = NULL;
	cache.answers = NIL;
}

static void
prepare_cache(void)
{
	CommandId command =
		ActiveSnapshotSet() ? GetActiveSnapshot()->curcid : InvalidCommandId;
	MemoryContext old;

	if (cache.context != NULL &&
		cache.statement_start == GetCurrentStatementStartTimestamp() &&
		cache.command == command)
		return;

	if (cache.context != NULL)
		MemoryContextDelete(cache.context);
	cache.context = AllocSetContextCreate(TopTransactionContext,
										  "dynframe latest partitions",
										  ALLOCSET_SMALL_SIZES);
	cache.statement_start = GetCurrentStatementStartTimestamp();
	cache.command = command;
	old = MemoryContextSwitchTo(cache.context);
	df_on_reset(forget_answers, NULL);
	MemoryContextSwitchTo(old);
}

/* Without "partition_by", go by the top folder of the first data object. */
static bool
discover_partition_column(DfTable *table, DfStore *store)
{
	DfListingOptions options = {.warned = &(bool){true}};
	size_t root = strlen(df_layout_root(table->layout));
	DfListedObject listed;
	DfString key;
	DfString folder;
	DfString name;
	DfString value;

	if (!df_listing_wait_next(df_listing_begin(table, store, &options),
							  &listed))
		return false;
	key = df_string(listed.object.key);
	if (root < key.len && key.data[root] == '/')
		root++;
	folder = df_path_part(key, Min(root, key.len));

	return root + folder.len < key.len &&
		   df_split_folder_name(folder, &name, &value) &&
		   df_declare_partition_column(table, pnstrdup(name.data, name.len));
}

static char *
find_latest(DfTable *table)
{
	DfListingOptions options;
	DfStore *store = df_connect(table, GetUserId());
	DfListedObject listed;
	char *value = NULL;
	int column;

	if (table->npartition_columns == 0 &&
		!discover_partition_column(table, store))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("foreign table \"%s\" has no partition column", table->name),
			errhint("Name it in the table option \"partition_by\"."));
	column = table->partition_columns[0];
	options = df_latest_first(table);

	if (df_listing_wait_next(df_listing_begin(table, store, &options), &listed))
		value = df_judged_value_text(listed.judge, column);
	if (value == NULL)
		ereport(
			ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			errmsg("foreign table \"%s\" has no partition with data",
				   table->name),
			errdetail(
				"No folder in location \"%s\" has both a valid value of column \"%s\" and a data object.",
				df_displayable(df_string(table->location)),
				NameStr(TupleDescAttr(table->tupdesc, column)->attname)));
	return value;
}

static const Answer *
add_answer(Oid relid)
{
	MemoryContext work = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe listing", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(work);
	char *value = find_latest(df_readable_table(relid));
	Answer *answer;

	prepare_cache();
	MemoryContextSwitchTo(cache.context);
	answer = palloc(sizeof(Answer));
	*answer = (Answer){relid, GetUserId(), pstrdup(value)};
	cache.answers = lappend(cache.answers, answer);

	MemoryContextSwitchTo(old);
	MemoryContextDelete(work);
	return answer;
}

PG_FUNCTION_INFO_V1(dynframe_latest_partition);

Datum
dynframe_latest_partition(PG_FUNCTION_ARGS)
{
	Oid relid = PG_GETARG_OID(0);
	ListCell *cell;

	prepare_cache();
	foreach (cell, cache.answers)
	{
		const Answer *answer = lfirst(cell);

		if (answer->relid == relid && answer->userid == GetUserId())
			PG_RETURN_TEXT_P(cstring_to_text(answer->value));
	}
	PG_RETURN_TEXT_P(cstring_to_text(add_answer(relid)->value));
}
