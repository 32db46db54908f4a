/*-------------------------------------------------------------------------
 *
 * compat.h
 *	  Differences between PostgreSQL 15 and later versions.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_COMPAT_H
#define DF_PG_COMPAT_H

#if PG_VERSION_NUM < 150001
#error "dynframe needs PostgreSQL 15.1 or later"
#endif

#include "catalog/pg_class.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/pathnode.h"
#include "utils/acl.h"
#include "utils/pg_locale.h"
#include "utils/rel.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

static inline AclResult
df_server_aclcheck(Oid serverid, Oid userid)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(ForeignServerRelationId, serverid, userid,
						   ACL_USAGE);
#else
	return pg_foreign_server_aclcheck(serverid, userid, ACL_USAGE);
#endif
}

static inline bool
df_owns_relation(Oid relid, Oid userid)
{
#if PG_VERSION_NUM >= 160000
	return object_ownercheck(RelationRelationId, relid, userid);
#else
	return pg_class_ownercheck(relid, userid);
#endif
}

/* Whose rights a scan has: a view's owner's, or else the current user's. */
static inline Oid
df_scan_user(const ForeignScanState *node)
{
	const ForeignScan *plan = (const ForeignScan *) node->ss.ps.plan;
#if PG_VERSION_NUM >= 160000
	Oid userid = plan->checkAsUser;
#else
	Oid userid =
		exec_rt_fetch(plan->scan.scanrelid, node->ss.ps.state)->checkAsUser;
#endif

	return OidIsValid(userid) ? userid : GetUserId();
}

/* Likewise for a relation that is written to. */
static inline Oid
df_target_user(ResultRelInfo *target, EState *estate)
{
#if PG_VERSION_NUM >= 160000
	return ExecGetResultRelCheckAsUser(target, estate);
#else
	const ResultRelInfo *named =
		target->ri_RangeTableIndex != 0 ? target : target->ri_RootResultRelInfo;
	Oid userid = exec_rt_fetch(named->ri_RangeTableIndex, estate)->checkAsUser;

	return OidIsValid(userid) ? userid : GetUserId();
#endif
}

/* From 18 on, a NOT NULL constraint may be NOT VALID. */
static inline bool
df_column_may_be_null(Relation relation, int index)
{
#if PG_VERSION_NUM >= 180000
	return TupleDescCompactAttr(RelationGetDescr(relation), index)
			   ->attnullability != ATTNULLABLE_VALID;
#else
	return !TupleDescAttr(RelationGetDescr(relation), index)->attnotnull;
#endif
}

static inline bool
df_column_is_virtual(Form_pg_attribute attribute)
{
#if PG_VERSION_NUM >= 180000
	return attribute->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL;
#else
	return false;
#endif
}

/* From 18 on, a descriptor has a second copy of some of each column's fields. */
static inline void
df_attribute_changed(TupleDesc tupdesc, int index)
{
#if PG_VERSION_NUM >= 180000
	populate_compact_attribute(tupdesc, index);
#endif
}

/* What iconv calls one of PostgreSQL's encodings, or NULL. */
static inline const char *
df_iconv_name(int encoding)
{
#if PG_VERSION_NUM >= 170000
	return pg_enc2gettext_tbl[encoding];
#else
	const pg_enc2gettext *entry = pg_enc2gettext_tbl;

	while (entry->name != NULL && (int) entry->encoding != encoding)
		entry++;
	return entry->name;
#endif
}

static inline bool
df_pathkey_is_descending(const PathKey *key)
{
#if PG_VERSION_NUM >= 180000
	return key->pk_cmptype == COMPARE_GT;
#else
	return key->pk_strategy == BTGreaterStrategyNumber;
#endif
}

/* Whether text sorts by its bytes under this collation. */
static inline bool
df_collation_is_c(Oid collation)
{
#if PG_VERSION_NUM >= 180000
	return OidIsValid(collation) &&
		   pg_newlocale_from_collation(collation)->collate_is_c;
#else
	return lc_collate_is_c(collation);
#endif
}

/* Whether only ASCII letters have a case in a valid collation. */
static inline bool
df_ctype_is_c(Oid collation)
{
#if PG_VERSION_NUM >= 180000
	return pg_newlocale_from_collation(collation)->ctype_is_c;
#else
	return lc_ctype_is_c(collation);
#endif
}

/* GROUP BY without the items that the planner has found redundant. */
static inline List *
df_group_clause(const PlannerInfo *root)
{
#if PG_VERSION_NUM >= 160000
	return root->processed_groupClause;
#else
	return root->parse->groupClause;
#endif
}

/* Arguments that the functions for making paths have gained. */
#if PG_VERSION_NUM >= 180000
#define DF_NO_DISABLED_NODES 0,
#else
#define DF_NO_DISABLED_NODES
#endif

#if PG_VERSION_NUM >= 170000
#define DF_NO_RESTRICTINFO NIL,
#else
#define DF_NO_RESTRICTINFO
#endif

static inline Path *
df_create_scan_path(PlannerInfo *root, RelOptInfo *rel, Cost startup_cost,
					Cost total_cost, List *pathkeys, List *private)
{
	return (Path *) create_foreignscan_path(
		root, rel, NULL, rel->rows, DF_NO_DISABLED_NODES startup_cost,
		total_cost, pathkeys, rel->lateral_relids, NULL,
		DF_NO_RESTRICTINFO private);
}

/* A path that returns nothing until it has done all its work. */
static inline Path *
df_create_upper_path(PlannerInfo *root, RelOptInfo *rel, PathTarget *target,
					 double rows, Cost cost)
{
	return (Path *) create_foreign_upper_path(
		root, rel, target, rows, DF_NO_DISABLED_NODES cost, cost, NIL, NULL,
		DF_NO_RESTRICTINFO NIL);
}

/* The same sets over another input. */
static inline Path *
df_copy_grouping_sets_path(PlannerInfo *root, const GroupingSetsPath *path,
						   Path *input, const AggClauseCosts *costs)
{
#if PG_VERSION_NUM >= 160000
	return (Path *) create_groupingsets_path(root, path->path.parent, input,
											 path->qual, path->aggstrategy,
											 path->rollups, costs);
#else
	return (Path *) create_groupingsets_path(
		root, path->path.parent, input, path->qual, path->aggstrategy,
		path->rollups, costs, path->path.rows);
#endif
}

/* Expressions on a parent's columns, on those of a member at any depth. */
static inline List *
df_translate_for_member(PlannerInfo *root, List *expressions,
						RelOptInfo *member, RelOptInfo *parent)
{
#if PG_VERSION_NUM >= 160000
	return (List *) adjust_appendrel_attrs_multilevel(
		root, (Node *) expressions, member, parent);
#else
	return (List *) adjust_appendrel_attrs_multilevel(
		root, (Node *) expressions, member->relids, parent->relids);
#endif
}

/* The tests that end a window's partition, among them those of this call. */
static inline List *
df_run_conditions(const WindowClause *window, WindowFunc *call)
{
#if PG_VERSION_NUM >= 170000
	List *conditions = NIL;
	ListCell *cell;

	foreach (cell, call->runCondition)
	{
		const WindowFuncRunCondition *test = lfirst(cell);

		conditions =
			lappend(conditions,
					make_opclause(test->opno, BOOLOID, false,
								  test->wfunc_left ? (Expr *) call : test->arg,
								  test->wfunc_left ? test->arg : (Expr *) call,
								  InvalidOid, test->inputcollid));
	}
	return conditions;
#else
	return window->runCondition;
#endif
}

/* Before 17, the waits of all extensions are called "Extension". */
static inline uint32
df_name_wait_event(const char *name)
{
#if PG_VERSION_NUM >= 170000
	return WaitEventExtensionNew(name);
#else
	return PG_WAIT_EXTENSION;
#endif
}

/* Before 16, input functions can only raise their errors. */
#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"

#define df_call_input(function, text, ioparam, typmod, result, error) \
	do \
	{ \
		ErrorSaveContext saved_ = {T_ErrorSaveContext, \
								   .details_wanted = true}; \
		InputFunctionCallSafe(function, text, ioparam, typmod, \
							  (Node *) &saved_, result); \
		*(error) = saved_.error_data; \
	} while (0)
#define df_make_range(range_type, lower, upper, empty) \
	make_range(range_type, lower, upper, empty, NULL)
#define df_decode_time(decoder, ...) \
	decoder(__VA_ARGS__, &(DateTimeErrorExtra){0})
#else
#define df_call_input(function, text, ioparam, typmod, result, error) \
	(*(result) = InputFunctionCall(function, text, ioparam, typmod), \
	 *(error) = NULL)
#define df_make_range make_range
#define df_decode_time(decoder, ...) decoder(__VA_ARGS__)
#endif

#if PG_VERSION_NUM >= 170000
#define df_json_lexer(...) makeJsonLexContextCstringLen(NULL, __VA_ARGS__)
#define df_can_start_subtransaction() true
#else
#define df_json_lexer makeJsonLexContextCstringLen
#define df_can_start_subtransaction() (!IsInParallelMode())
#endif

#endif
