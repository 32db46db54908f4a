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

typedef struct Insertion
{
	DfPendingChange *pending;
	DfSink *sink;
} Insertion;

int
df_allowed_commands(Relation relation)
{
	return df_option_bool(GetForeignTable(RelationGetRelid(relation))->options,
						  "writable") ?
			   (1 << CMD_INSERT) | (1 << CMD_DELETE) :
			   0;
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
	sink = df_begin_files(pending, table);
	MemoryContextSwitchTo(old);
	return sink;
}

void
df_begin_insert(ModifyTableState *node, ResultRelInfo *target)
{
	Relation relation = target->ri_RelationDesc;
	Insertion *insertion = palloc(sizeof(Insertion));

	insertion->pending =
		df_begin_change(df_table_from_relation(relation),
						df_target_user(target, node->ps.state));
	df_finish_commits(insertion->pending->change->scope, false);
	insertion->sink = begin_sink(relation, insertion->pending);
	target->ri_FdwState = insertion;
}

void
df_begin_modify(ModifyTableState *node, ResultRelInfo *target, List *private,
				int subplan_index, int eflags)
{
	if (node->operation != CMD_INSERT || (eflags & EXEC_FLAG_EXPLAIN_ONLY))
		return;
	df_begin_insert(node, target);
	df_bypass_tuples(node, target, ((Insertion *) target->ri_FdwState)->sink);
}

/* The executor leaves these to the wrapper, and the planner trusts them. */
void
df_check_constraints(EState *estate, ResultRelInfo *target,
					 TupleTableSlot *slot)
{
	Relation relation = target->ri_RelationDesc;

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
	Insertion *insertion = target->ri_FdwState;

	df_check_constraints(estate, target, slot);
	df_sink_put(insertion->sink, slot);
	insertion->pending->has_rows = true;
	return slot;
}

void
df_end_insert(EState *estate, ResultRelInfo *target)
{
	Insertion *insertion = target->ri_FdwState;

	if (insertion == NULL)
		return;
	(void) df_finish_files(insertion->pending, insertion->sink);
	df_end_change(insertion->pending);
	target->ri_FdwState = NULL;
}
