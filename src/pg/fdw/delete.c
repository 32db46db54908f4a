/*-------------------------------------------------------------------------
 *
 * delete.c
 *	  DELETE and TRUNCATE, which remove whole objects.
 *
 * They go by the listing that a scan would use, so they remove only what the
 * table would read.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "pg/bridge.h"
#include "pg/commit/log.h"
#include "pg/commit/own.h"
#include "pg/compat.h"
#include "pg/fdw/conditions.h"
#include "pg/fdw/fdw.h"
#include "pg/fdw/plan.h"
#include "pg/glue/register.h"
#include "pg/listing/judge.h"
#include "pg/settings.h"

/* Those that this transaction has not removed already. */
static List *
list_objects(const DfTable *table, DfChange *change,
			 const DfListingOptions *options, const DfOwnChanges *own)
{
	DfListing *listing = df_listing_begin(table, change->steps.store, options);
	DfListedObject listed;
	List *objects = NIL;

	while (df_listing_wait_next(listing, &listed))
	{
		DfObject *object;

		if (df_is_removed(own, &listed.object))
			continue;
		object = palloc0(sizeof(DfObject));
		object->key = MemoryContextStrdup(change->context, listed.object.key);
		object->etag = MemoryContextStrdup(change->context, listed.object.etag);
		objects = lappend(objects, object);
		if (change->registration != NULL)
			df_registration_note(change->registration, listed.judge,
								 object->key, listed.verdict);
	}
	return objects;
}

/*
 * Find out now, while it can still be an error, by deleting an unused key in
 * each folder: rights may differ from one to the next.
 */
static void
check_may_remove(const DfChange *change, List *objects)
{
	DfChange probing = {.steps.store = change->steps.store,
						.steps.root_len = PATH_MAX,
						.context = CurrentMemoryContext};
	List *probes = NIL;
	ListCell *cell;
	DfError err;

	foreach (cell, objects)
	{
		const char *key = ((DfObject *) lfirst(cell))->key;
		const char *slash = strrchr(key, '/');
		DfObject *probe = palloc0(sizeof(DfObject));

		probe->key = psprintf("%.*s.dynframe-probe",
							  slash != NULL ? (int) (slash + 1 - key) : 0, key);
		if (probes == NIL ||
			strcmp(((DfObject *) llast(probes))->key, probe->key) != 0)
			probes = lappend(probes, probe);
	}
	df_change_add_removals(&probing, DF_STEP_DELETE_ALL, probes);
	if (df_run_changes(&probing, DF_STEP_DELETE_ALL, &err) != DF_OK)
	{
		CHECK_FOR_INTERRUPTS();
		df_raise(&err, NULL);
	}
}

/* The store is never asked about these, so it cannot refuse. */
static void
check_may_withdraw(const DfChange *removal, const DfChange *insertion)
{
	if (!has_privs_of_role(removal->userid, insertion->userid))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"cannot remove what role \"%s\" has written in this transaction",
				insertion->role),
			errhint("Commit first."));
}

/* What this transaction has uploaded is in no listing yet. */
static void
withdraw_uploads(DfPendingChange *pending, List *uploads, DfJudge *judge)
{
	MemoryContext old = MemoryContextSwitchTo(pending->change->context);
	ListCell *cell;

	foreach (cell, uploads)
	{
		const DfOwnUpload *upload = lfirst(cell);
		DfVerdict verdict;

		if (upload->writer->command == pending->command)
			continue;
		verdict = df_judge_object(judge, &upload->object);
		if (verdict.kind != DF_VERDICT_WANTED)
			continue;
		check_may_withdraw(pending->change, upload->writer->change);
		pending->withdrawn = lappend(pending->withdrawn, upload->step);
		if (pending->change->registration != NULL)
			df_registration_note(pending->change->registration, judge,
								 upload->object.key, &verdict);
	}
	MemoryContextSwitchTo(old);
}

/* Its rows are in no upload yet, so they would outlast the removal. */
static void
require_no_insertion(const DfTable *table, const char *scope)
{
	if (df_is_inserting(scope, GetActiveSnapshot()->curcid))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg(
				"cannot remove objects of foreign table \"%s\" during an insert into its location",
				table->name),
			errhint("Do it in a statement before or after the insert."));
}

/*
 * Of two overwrites, the second must replace what the first has written.  But a
 * statement that may also copy the rows elsewhere must remove no more than its
 * scans see.
 */
static Snapshot
removal_snapshot(const ForeignScanState *node)
{
	if (node != NULL && (IsolationUsesXactSnapshot() ||
						 node->ss.ps.state->es_plannedstmt->hasModifyingCTE))
		return GetActiveSnapshot();
	return GetLatestSnapshot();
}

/* "node" has the conditions, or is NULL.  Returns the number of objects. */
static uint64
remove_objects(Relation relation, Oid userid, ForeignScanState *node)
{
	DfTable *table = df_table_from_relation(relation);
	DfPendingChange *pending = df_begin_change(table, userid);
	List *clauses =
		node != NULL ? ((ForeignScan *) node->ss.ps.plan)->fdw_exprs : NIL;
	DfListingOptions options = {.ignores_own_changes = true};
	DfConditionPlan *narrowing = NULL;
	MemoryContext old;
	DfOwnChanges own;
	List *objects;
	uint64 count;

	if (pending->change->registration != NULL)
		pending->change->registration->after_removal = true;
	if (clauses != NIL)
	{
		options.pruner = df_pruner_create(table, clauses, &node->ss.ps);
		narrowing = df_prepare_condition(table, clauses, &node->ss.ps);
	}

	require_no_insertion(table, pending->change->scope);
	df_lock_scope(pending->change->scope);
	PushActiveSnapshot(removal_snapshot(node));

	old = MemoryContextSwitchTo(pending->work_context);
	if (narrowing != NULL && df_enable_pushdown)
		options.condition =
			df_build_condition(narrowing, node->ss.ps.ps_ExprContext);
	own = df_own_changes(pending->change->scope);
	objects = list_objects(table, pending->change, &options, &own);
	df_change_add_removals(pending->change, DF_STEP_REMOVE, objects);
	check_may_remove(pending->change, objects);
	withdraw_uploads(
		pending, own.uploads,
		df_judge_create(table, pending->change->steps.store, &options));
	count = list_length(objects) + list_length(pending->withdrawn);
	MemoryContextSwitchTo(old);

	PopActiveSnapshot();
	df_end_change(pending);
	return count;
}

void
df_truncate(List *relations, DropBehavior behavior, bool restart_sequences)
{
	ListCell *cell;

	foreach (cell, relations)
		(void) remove_objects(lfirst(cell), GetUserId(), NULL);
}

/* The scan of a relation, if nothing but conditions without columns gate it. */
ForeignScan *
df_find_scan(Plan *plan, Index relid)
{
	ListCell *cell;

	if (plan == NULL ||
		(IsA(plan, ForeignScan) && ((Scan *) plan)->scanrelid == relid))
		return (ForeignScan *) plan;
	if (IsA(plan, Result) && plan->qual == NIL)
		return df_find_scan(outerPlan(plan), relid);
	if (!IsA(plan, Append))
		return NULL;

	foreach (cell, ((Append *) plan)->appendplans)
	{
		ForeignScan *scan = df_find_scan(lfirst(cell), relid);

		if (scan != NULL)
			return scan;
	}
	return NULL;
}

bool
df_plan_delete(PlannerInfo *root, ModifyTable *plan, Index relid,
			   int subplan_index)
{
	ForeignScan *scan = df_find_scan(outerPlan(plan), relid);
	RelOptInfo *rel;
	List *clauses = NIL;
	ListCell *cell;

	if (plan->operation != CMD_DELETE || plan->returningLists != NIL ||
		scan == NULL)
		return false;

	rel = find_base_rel(root, (int) relid);
	df_require_writable(df_rel_table(rel));
	foreach (cell, rel->baserestrictinfo)
	{
		RestrictInfo *clause = lfirst_node(RestrictInfo, cell);

		if (clause->pseudoconstant)
			continue;
		if (!df_listing_decides(df_rel_table(rel), rel, clause))
			return false;
		clauses = lappend(clauses, clause->clause);
	}

	scan->operation = CMD_DELETE;
	scan->resultRelation = relid;
	scan->fdw_exprs = clauses;
	scan->fdw_private = list_make1(makeBoolean(plan->canSetTag));
	scan->scan.plan.qual = NIL;
	return true;
}

static __attribute__((noreturn)) void
refuse_delete(const char *table)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot delete single rows from foreign table \"%s\"", table),
		errdetail(
			"DELETE removes whole objects, so it takes only conditions on partition columns and object metadata, and no joins, RETURNING or row triggers."),
		errhint(
			"For values from a query, write column = ANY (ARRAY(SELECT ...))."));
}

/* This is called only if df_plan_delete() has not taken the statement. */
List *
df_plan_modify(PlannerInfo *root, ModifyTable *plan, Index relid,
			   int subplan_index)
{
	Relation relation =
		table_open(planner_rt_fetch(relid, root)->relid, NoLock);
	const DfTable *table = df_table_from_relation(relation);

	table_close(relation, NoLock);
	df_require_writable(table);
	if (plan->operation == CMD_UPDATE)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot update foreign table \"%s\"", table->name),
			errhint(
				"DELETE whole partitions and INSERT their new rows, in one transaction."));
	if (plan->operation == CMD_DELETE &&
		!IS_DUMMY_REL(find_base_rel(root, (int) relid)))
		refuse_delete(table->name);
	return NIL;
}

/* The executor wants this to exist. */
TupleTableSlot *
df_delete_row(EState *estate, ResultRelInfo *target, TupleTableSlot *slot,
			  TupleTableSlot *plan_slot)
{
	refuse_delete(RelationGetRelationName(target->ri_RelationDesc));
}

void
df_begin_delete(ForeignScanState *node, int eflags)
{
	node->fdw_state = palloc0(sizeof(bool));
}

/* Not before this, since parameters may have no values until then. */
TupleTableSlot *
df_iterate_delete(ForeignScanState *node)
{
	EState *estate = node->ss.ps.state;
	bool *is_done = node->fdw_state;

	if (!*is_done)
	{
		MemoryContext old = MemoryContextSwitchTo(estate->es_query_cxt);
		uint64 count = remove_objects(node->ss.ss_currentRelation,
									  df_scan_user(node), node);

		if (boolVal(linitial(((ForeignScan *) node->ss.ps.plan)->fdw_private)))
			estate->es_processed += count;
		MemoryContextSwitchTo(old);
		*is_done = true;
	}
	return ExecClearTuple(node->ss.ss_ScanTupleSlot);
}

void
df_end_delete(ForeignScanState *node)
{
	pfree(node->fdw_state);
}
