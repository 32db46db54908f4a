/*-------------------------------------------------------------------------
 *
 * insert.c
 *	  INSERT and COPY FROM.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/rel.h"

#include "pg/bridge.h"
#include "pg/commit/recovery.h"
#include "pg/commit/transaction.h"
#include "pg/compat.h"
#include "pg/fdw/fdw.h"
#include "pg/options.h"
#include "pg/write/direct.h"
#include "store/layout.h"
#include "store/walk.h"

int
df_allowed_commands(Relation relation)
{
	return df_option_bool(GetForeignTable(RelationGetRelid(relation))->options,
						  "writable") ?
			   (1 << CMD_INSERT) | (1 << CMD_DELETE) :
			   0;
}

static void
stop_walk(void *walk)
{
	df_walk_free(walk);
}

/* Some stores would take files below an object's key, but never list them. */
static void
require_folder(const DfTable *table, DfStore *store)
{
	DfString root = df_string(df_layout_root(table->layout));
	DfPresence presence;
	DfWalk *walk;
	DfError err;

	if (root.len == df_layout_top_folder(table->layout).len ||
		root.len != strlen(table->path))
		return;

	walk = df_check_allocated(df_walk_create(store, NULL));
	df_on_reset(stop_walk, walk);
	for (;;)
	{
		df_check(df_walk_find(walk, root, &presence, &err), &err);
		if (presence != DF_ASKED)
			break;
		df_wait();
	}
	if (presence == DF_PRESENT)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot write to location \"%s\", which is an object",
					   df_displayable(df_string(table->location))),
				errhint("Writing adds files, so it needs a folder."));
}

static DfSink *
begin_sink(Relation relation, DfPendingChange *pending)
{
	MemoryContext old = MemoryContextSwitchTo(pending->work_context);
	const DfTable *table = df_table_from_relation(relation);
	DfSink *sink;

	if (table->spec.format == DF_FORMAT_AUTO)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot write to foreign table \"%s\", which has no format",
				   table->name),
			errhint(
				"Set its option \"format\" to \"parquet\", \"json\" or \"csv\"."));
	require_folder(table, pending->change->steps.store);
	sink = df_begin_files(pending, table);
	MemoryContextSwitchTo(old);
	return sink;
}

void
df_begin_insert(ModifyTableState *node, ResultRelInfo *target)
{
	Relation relation = target->ri_RelationDesc;
	DfPendingChange *pending =
		df_begin_change(df_table_from_relation(relation),
						df_target_user(target, node->ps.state));

	df_finish_commits(pending->change->scope, false);
	pending->sink = begin_sink(relation, pending);
	target->ri_FdwState = pending;
}

void
df_begin_modify(ModifyTableState *node, ResultRelInfo *target, List *private,
				int subplan_index, int eflags)
{
	if (node->operation != CMD_INSERT || (eflags & EXEC_FLAG_EXPLAIN_ONLY))
		return;
	df_begin_insert(node, target);
	df_bypass_tuples(node, target,
					 ((DfPendingChange *) target->ri_FdwState)->sink);
}

/* The executor leaves these to the wrapper, and the planner trusts them. */
void
df_check_constraints(EState *estate, ResultRelInfo *target,
					 TupleTableSlot *slot)
{
	Relation relation = target->ri_RelationDesc;

	/* A routed row's parent has policies of the kind that suits the command. */
	if (target->ri_WithCheckOptions != NIL)
	{
		ExecWithCheckOptions(WCO_RLS_INSERT_CHECK, target, slot, estate);
		ExecWithCheckOptions(WCO_RLS_UPDATE_CHECK, target, slot, estate);
	}
	if (RelationGetDescr(relation)->constr != NULL)
		ExecConstraints(target, slot, estate);
	if (relation->rd_rel->relispartition &&
		(target->ri_RootResultRelInfo == NULL || target->ri_TrigDesc != NULL))
		(void) ExecPartitionCheck(target, slot, estate, true);
}

TupleTableSlot *
df_insert_row(EState *estate, ResultRelInfo *target, TupleTableSlot *slot,
			  TupleTableSlot *plan_slot)
{
	DfPendingChange *pending = target->ri_FdwState;

	df_check_constraints(estate, target, slot);
	df_sink_put(pending->sink, slot);
	return slot;
}

void
df_end_insert(EState *estate, ResultRelInfo *target)
{
	DfPendingChange *pending = target->ri_FdwState;

	if (pending == NULL)
		return;
	(void) df_finish_files(pending, pending->sink);
	df_end_change(pending);
	target->ri_FdwState = NULL;
}
