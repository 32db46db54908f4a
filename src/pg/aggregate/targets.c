/*-------------------------------------------------------------------------
 *
 * targets.c
 *	  Make the targets of a scan that aggregates, and of the Agg above it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/functions.h"
#include "pg/aggregate/scan.h"
#include "pg/aggregate/targets.h"
#include "pg/compat.h"

/* Add the columns that are outside all aggregates and grouping expressions. */
static bool
add_ungrouped_columns(Node *node, void *target)
{
	if (node == NULL || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
		list_member(((PathTarget *) target)->exprs, node))
		return false;
	if (!IsA(node, Var) && !IsA(node, PlaceHolderVar))
		return expression_tree_walker(node, add_ungrouped_columns, target);
	add_column_to_pathtarget(target, (Expr *) node, 0);
	return false;
}

PathTarget *
df_with_partial_aggregates(PlannerInfo *root, PathTarget *finished)
{
	PathTarget *target = copy_pathtarget(finished);
	ListCell *cell;

	foreach (cell, target->exprs)
	{
		if (!IsA(lfirst(cell), Aggref))
			continue;
		lfirst(cell) = copyObject(lfirst(cell));
		mark_partial_aggref(lfirst(cell), AGGSPLIT_INITIAL_SERIAL);
	}
	return set_pathtarget_cost_width(root, target);
}

/* Add what the query groups by, and return the other expressions. */
static List *
add_grouping_keys(PlannerInfo *root, const PathTarget *from, PathTarget *to)
{
	List *rest = NIL;
	ListCell *cell;

	foreach (cell, from->exprs)
	{
		Index reference =
			get_pathtarget_sortgroupref(from, foreach_current_index(cell));

		if (reference != 0 &&
			get_sortgroupref_clause_noerr(reference, df_group_clause(root)))
			add_column_to_pathtarget(to, lfirst(cell), reference);
		else
			rest = lappend(rest, lfirst(cell));
	}
	return rest;
}

PathTarget *
df_make_finished_target(PlannerInfo *root, PathTarget *grouped, Node *having)
{
	PathTarget *target = create_empty_pathtarget();
	List *rest = lcons(having, add_grouping_keys(root, grouped, target));

	(void) add_ungrouped_columns((Node *) rest, target);
	add_new_columns_to_pathtarget(target, df_pull_inputs(rest, true));
	return set_pathtarget_cost_width(root, target);
}

bool
df_has_ungrouped_columns(PlannerInfo *root, PathTarget *grouped, Node *having)
{
	PathTarget *target = create_empty_pathtarget();
	List *rest = lcons(having, add_grouping_keys(root, grouped, target));
	int nkeys = list_length(target->exprs);

	(void) add_ungrouped_columns((Node *) rest, target);
	return list_length(target->exprs) > nkeys;
}

PathTarget *
df_make_partial_target(PlannerInfo *root, PathTarget *grouped, Node *having)
{
	return df_with_partial_aggregates(
		root, df_make_finished_target(root, grouped, having));
}

/* Whether values of a key that the clause calls equal are also identical. */
static bool
equals_only_itself(const DfTable *table, Node *key,
				   const SortGroupClause *clause)
{
	Oid type = getBaseType(exprType(key));

	if (!df_is_computable(table, key) ||
		clause->eqop != lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr)
		return false;
	if (type == TEXTOID || type == VARCHAROID || type == BPCHAROID)
		return OidIsValid(exprCollation(key)) &&
			   get_collation_isdeterministic(exprCollation(key));
	if (type == NUMERICOID)
		return IsA(key, Var) && ((Var *) key)->vartypmod >= 0;
	return type == BOOLOID || type == INT2OID || type == INT4OID ||
		   type == INT8OID || type == DATEOID || type == TIMESTAMPOID ||
		   type == TIMESTAMPTZOID || type == UUIDOID;
}

bool
df_has_grouping_function(Node *node, void *context)
{
	return node != NULL &&
		   (IsA(node, GroupingFunc) ||
			expression_tree_walker(node, df_has_grouping_function, context));
}

PathTarget *
df_make_bare_target(PlannerInfo *root, const Path *scan, List *clause,
					List *outputs)
{
	PathTarget *target = create_empty_pathtarget();
	const DfTable *table;
	ListCell *cell;

	if (!IsA(scan, ForeignPath) ||
		df_has_grouping_function((Node *) outputs, NULL))
		return NULL;
	table = df_rel_table(df_aggregated_rel(scan->parent));
	foreach (cell, scan->pathtarget->exprs)
	{
		Index reference = get_pathtarget_sortgroupref(
			scan->pathtarget, foreach_current_index(cell));
		SortGroupClause *item =
			get_sortgroupref_clause_noerr(reference, clause);
		DfPushedAggregate pushed;

		if (IsA(lfirst(cell), Aggref))
		{
			if (!df_push_aggregate(table, lfirst(cell), &pushed) ||
				!df_has_final_form(&pushed))
				return NULL;
			continue;
		}
		if (item == NULL || !equals_only_itself(table, lfirst(cell), item))
			return NULL;
		add_column_to_pathtarget(target, lfirst(cell), reference);
	}
	add_new_columns_to_pathtarget(target, df_pull_inputs(outputs, true));
	return set_pathtarget_cost_width(root, target);
}

/* The keys come from below the Agg, where no set has nulled them yet. */
PathTarget *
df_make_grouping_sets_target(PlannerInfo *root, const PathTarget *input,
							 List *aggregates)
{
	PathTarget *target = create_empty_pathtarget();

	(void) add_grouping_keys(root, input, target);
	add_new_columns_to_pathtarget(target, aggregates);
	return df_with_partial_aggregates(root, target);
}
