/*-------------------------------------------------------------------------
 *
 * appends.c
 *	  Aggregate each member of a partitioned table or a UNION ALL by itself.
 *
 * 	Finalize HashAggregate
 * 	  ->  Append
 * 			->  Foreign Scan			returns subtotals
 * 			->  Partial HashAggregate	for a member of any other kind
 * 				  ->  Seq Scan
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/scan.h"
#include "pg/compat.h"
#include "pg/fdw/fdw.h"

static bool
has_parameter(Node *node, void *context)
{
	return node != NULL &&
		   (IsA(node, Param) ||
			expression_tree_walker(node, has_parameter, context));
}

/* Unlike an Append of rows, one of subtotals skips no partition as it runs. */
static bool
may_prune_as_it_runs(const PlannerInfo *root)
{
	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		const RelOptInfo *rel = root->simple_rel_array[i];
		Node *clauses;

		if (rel == NULL || rel->part_scheme == NULL)
			continue;
		clauses = (Node *) extract_actual_clauses(rel->baserestrictinfo, false);
		if (has_parameter(clauses, NULL) || contain_mutable_functions(clauses))
			return true;
	}
	return false;
}

static PathTarget *
translate_target(PlannerInfo *root, PathTarget *target, RelOptInfo *member,
				 RelOptInfo *parent)
{
	target = copy_pathtarget(target);
	target->exprs =
		df_translate_for_member(root, target->exprs, member, parent);
	return set_pathtarget_cost_width(root, target);
}

/* NULL unless the member is a dynframe table that can return subtotals. */
static Path *
scan_subtotals(PlannerInfo *root, RelOptInfo *member, RelOptInfo *upper,
			   PathTarget *target)
{
	DfJoinedScan scan = {.rel = member, .rows = member->rows, .read_share = 1};

	if (!df_is_own_routine(member->fdwroutine) || member->fdw_private == NULL ||
		!df_scan_is_exact(member))
		return NULL;
	df_share_server(upper, member);
	return df_create_subtotal_path(root, &scan, upper, target);
}

Path *
df_append_subtotals(PlannerInfo *root, RelOptInfo *parent, PathTarget *target)
{
	Path *top = parent->cheapest_total_path;
	Path *append =
		IsA(top, ProjectionPath) ? ((ProjectionPath *) top)->subpath : top;
	List *clause = df_group_clause(root);
	RelOptInfo *upper =
		fetch_upper_rel(root, UPPERREL_PARTIAL_GROUP_AGG, parent->relids);
	/* Keys that are all redundant still make no group of no rows. */
	AggStrategy strategy = clause != NIL				   ? AGG_HASHED :
						   root->parse->groupClause != NIL ? AGG_SORTED :
															 AGG_PLAIN;
	List *members = NIL;
	bool any_pushed = false;
	ListCell *cell;

	if (!IsA(append, AppendPath) || !grouping_is_hashable(clause) ||
		root->placeholder_list != NIL || df_may_be_volatile(target->exprs) ||
		may_prune_as_it_runs(root))
		return NULL;
	foreach (cell, ((AppendPath *) append)->subpaths)
	{
		Path *rows = lfirst(cell);
		RelOptInfo *member = rows->parent;
		RelOptInfo *grouped =
			fetch_upper_rel(root, UPPERREL_PARTIAL_GROUP_AGG, member->relids);
		PathTarget *partial = translate_target(root, target, member, parent);
		Path *path = scan_subtotals(root, member, grouped, partial);

		any_pushed |= path != NULL;
		if (path == NULL)
		{
			rows = (Path *) create_projection_path(
				root, member, rows,
				translate_target(root, top->pathtarget, member, parent));
			path = (Path *) df_make_agg_path(root, grouped, rows, partial,
											 strategy, AGGSPLIT_INITIAL_SERIAL,
											 clause, NULL);
		}
		members = lappend(members, path);
	}
	if (!any_pushed)
		return NULL;

	upper->reltarget = target;
	return (Path *) create_append_path(root, upper, members, NIL, NIL, NULL, 0,
									   false, -1);
}
