/*-------------------------------------------------------------------------
 *
 * plan.c
 *	  Turn a path into a plan, dividing its clauses among those who check them.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/scan.h"
#include "pg/fdw/conditions.h"
#include "pg/fdw/fdw.h"
#include "pg/fdw/plan.h"
#include "pg/join/join.h"
#include "pg/read/reader.h"
#include "pg/settings.h"

/* The items of a ForeignScan's fdw_private. */
enum
{
	PRIVATE_USES, /* a DfClauseUse for each of fdw_exprs, but a ranking's */
	PRIVATE_OUTPUT,
	PRIVATE_TESTED,
	PRIVATE_KEYS, /* their places, and those of the alternatives */
	PRIVATE_ORDER,
	PRIVATE_MAY_STOP_EARLY,
	PRIVATE_RANKING /* whose groups and keys are the last of fdw_exprs */
};

/* The columns that an expression needs, counting from 0. */
static Bitmapset *
columns_of(const DfTable *table, Index varno, void *expression)
{
	Bitmapset *attributes = NULL;
	Bitmapset *columns = NULL;
	int member = -1;

	pull_varattnos(expression, varno, &attributes);
	while ((member = bms_next_member(attributes, member)) >= 0)
	{
		int attno = member + FirstLowInvalidHeapAttributeNumber;

		if (attno == InvalidAttrNumber)
			return df_all_columns(table);
		if (attno > 0)
			columns = bms_add_member(columns, attno - 1);
	}
	return columns;
}

/* Whether an expression needs more than the values of the table's columns. */
static bool
needs_executor(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varattno <= 0 ||
			   ((Var *) node)->varno != *(int *) context;
	if (IsA(node, PlaceHolderVar) || IsA(node, SubPlan) ||
		IsA(node, AlternativeSubPlan) || IsA(node, CurrentOfExpr))
		return true;
	return expression_tree_walker(node, needs_executor, context);
}

static bool
may_run_early(RelOptInfo *rel, RestrictInfo *clause)
{
	return restriction_is_securely_promotable(clause, rel) &&
		   !contain_volatile_functions((Node *) clause);
}

bool
df_listing_decides(const DfTable *table, RelOptInfo *rel, RestrictInfo *clause)
{
	int varno = (int) rel->relid;
	Bitmapset *columns = columns_of(table, rel->relid, clause->clause);
	int column = -1;
	bool per_object = columns != NULL;

	while ((column = bms_next_member(columns, column)) >= 0)
		per_object &= df_column_is_per_object(table, column);
	return per_object && may_run_early(rel, clause) &&
		   !needs_executor((Node *) clause->clause, &varno);
}

DfClauseUse
df_clause_use(const DfTable *table, RelOptInfo *rel, RestrictInfo *clause)
{
	int varno = (int) rel->relid;

	if (!df_enable_pushdown || !may_run_early(rel, clause))
		return DF_CLAUSE_LOCAL;
	if (bms_equal(clause->clause_relids, rel->relids) &&
		df_is_pushable_not_in(table, clause->clause))
		return DF_CLAUSE_KEYS;
	if (needs_executor((Node *) clause->clause, &varno))
		return DF_CLAUSE_LOCAL;
	if (df_listing_decides(table, rel, clause))
		return DF_CLAUSE_LISTING;

	return df_clause_is_pushable(table, clause->clause) ? DF_CLAUSE_FILTER :
														  DF_CLAUSE_HINT;
}

/* Whether the query may be content with the scan's first rows. */
static bool
may_stop_early(const PlannerInfo *root, const ForeignPath *path)
{
	const Query *query = root->parse;

	return root->tuple_fraction > 0 && !query->hasAggs &&
		   query->groupClause == NIL && !IS_UPPER_REL(path->path.parent) &&
		   (root->sort_pathkeys == NIL || path->path.pathkeys != NIL);
}

static List *
to_list(const Bitmapset *set)
{
	List *list = NIL;
	int member = -1;

	while ((member = bms_next_member(set, member)) >= 0)
		list = lappend_int(list, member);
	return list;
}

static Bitmapset *
to_set(const List *list)
{
	Bitmapset *set = NULL;
	ListCell *cell;

	foreach (cell, list)
		set = bms_add_member(set, lfirst_int(cell));
	return set;
}

bool
df_can_keep_first_rows(PlannerInfo *root, RelOptInfo *rel)
{
	Bitmapset *output =
		columns_of(df_rel_table(rel), rel->relid, rel->reltarget->exprs);

	return df_scan_is_exact(rel) &&
		   df_plan_ranking(root, rel, output).groups != NIL;
}

/* A scan of a base relation that has what these expressions need. */
static ForeignScan *
make_scan(PlannerInfo *root, RelOptInfo *rel, ForeignPath *path, List *tlist,
		  List *clauses, List *expressions, List *keys, List *scan_tlist,
		  Plan *key_filters)
{
	const DfTable *table = df_rel_table(rel);
	List *local = NIL;
	List *known = NIL;
	List *uses = NIL;
	List *filter = NIL;
	List *private;
	Bitmapset *output;
	DfRankingPlan ranking = {0};
	ListCell *cell;

	foreach (cell, clauses)
	{
		RestrictInfo *clause = lfirst_node(RestrictInfo, cell);
		DfClauseUse use;

		if (clause->pseudoconstant)
			continue;
		use = df_clause_use(table, rel, clause);

		/* Keys that overflow disturb the order; DELETE must see all clauses. */
		if (use == DF_CLAUSE_KEYS &&
			(path->path.pathkeys != NIL ||
			 bms_is_member((int) rel->relid, root->all_result_relids)))
			use = DF_CLAUSE_LOCAL;
		if (use == DF_CLAUSE_KEYS)
			key_filters = df_plan_not_in(table, clause->clause, key_filters);
		if (use == DF_CLAUSE_LOCAL || use == DF_CLAUSE_HINT)
			local = lappend(local, clause->clause);
		if (use == DF_CLAUSE_FILTER)
			filter = lappend(filter, clause->clause);
		if (use != DF_CLAUSE_LOCAL && use != DF_CLAUSE_KEYS)
		{
			known = lappend(known, clause->clause);
			uses = lappend_int(uses, use);
		}
	}

	output = columns_of(table, rel->relid, list_make2(expressions, local));
	private = list_make5(uses, to_list(output),
						 to_list(columns_of(table, rel->relid, filter)), keys,
						 scan_tlist == NIL ? path->fdw_private : NIL);
	private = lappend(private, makeBoolean(may_stop_early(root, path)));

	if (df_enable_pushdown && local == NIL && key_filters == NULL &&
		path->path.pathkeys == NIL && scan_tlist == NIL)
		ranking = df_plan_ranking(root, rel, output);
	known = list_concat(list_concat(known, ranking.groups), ranking.keys);
	private = lappend(private, lcons_int(ranking.nwinners, ranking.directions));

	/* EvalPlanQual sees a copy of the same row: it has nothing to recheck. */
	return make_foreignscan(tlist, local, rel->relid, known, private,
							scan_tlist, NIL, key_filters);
}

ForeignScan *
df_get_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path,
			List *tlist, List *clauses, Plan *outer_plan)
{
	List *target = path->path.pathtarget->exprs;
	Bitmapset *keys = NULL;
	List *alternatives = NIL;
	List *scan_tlist;
	ListCell *cell;

	/* The tlist may name every column, to save a projection. */
	if (!IS_UPPER_REL(rel))
		return make_scan(root, rel, path, tlist, clauses, rel->reltarget->exprs,
						 list_make2(NIL, NIL), NIL, outer_plan);

	rel = df_aggregated_rel(rel);
	scan_tlist = df_subtotal_tlist(rel, target, &keys);
	foreach (cell, path->fdw_private)
		alternatives = lappend_int(
			alternatives, tlist_member(lfirst(cell), scan_tlist)->resno - 1);
	return make_scan(root, rel, path, tlist, rel->baserestrictinfo, target,
					 list_make2(to_list(keys), alternatives), scan_tlist,
					 outer_plan);
}

/*
 * Where a clause has an expression that the scan also groups by, the planner
 * has put a reference to that key.  But keys are computed only after the
 * clauses.
 */
static Node *
expand_keys(Node *node, void *scan_tlist)
{
	Expr *key;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, expand_keys, scan_tlist);
	key = list_nth_node(TargetEntry, scan_tlist, ((Var *) node)->varattno - 1)
			  ->expr;
	return IsA(key, Var) ? node : (Node *) key;
}

static void
divide_clauses(DfScanPlan *plan, List *uses)
{
	List *of_rows = NIL;
	int nrechecked = 0;
	ListCell *cell;
	ListCell *use;

	forboth (cell, plan->clauses, use, uses)
	{
		if (lfirst_int(use) == DF_CLAUSE_LISTING)
			plan->listing_clauses =
				lappend(plan->listing_clauses, lfirst(cell));
		else
			of_rows = lappend(of_rows, lfirst(cell));
		if (lfirst_int(use) == DF_CLAUSE_FILTER)
		{
			plan->filter_clauses = lappend(plan->filter_clauses, lfirst(cell));
			nrechecked = list_length(of_rows);
		}
	}
	plan->recheck_clauses = list_truncate(of_rows, nrechecked);
}

static DfRankingPlan
unpack_ranking(const List *numbers, List *expressions)
{
	List *directions = list_copy_tail(numbers, 1);
	int ngroups = list_length(expressions) - list_length(directions);
	List *keys = list_copy_tail(expressions, ngroups);

	return (DfRankingPlan){linitial_int(numbers),
						   list_truncate(expressions, ngroups), keys,
						   directions};
}

DfScanPlan
df_unpack_plan(const ForeignScan *scan)
{
	const List *private = scan->fdw_private;
	const List *keys = list_nth(private, PRIVATE_KEYS);
	const List *order = list_nth(private, PRIVATE_ORDER);
	List *uses = list_nth(private, PRIVATE_USES);
	DfScanPlan plan = {
		.clauses = list_truncate(list_copy(scan->fdw_exprs), list_length(uses)),
		.output = to_set(list_nth(private, PRIVATE_OUTPUT)),
		.tested = to_set(list_nth(private, PRIVATE_TESTED)),
		.keys = to_set(linitial(keys)),
		.alternatives = to_set(lsecond(keys)),
		.order = palloc(list_length(order) * sizeof(DfPartitionOrder)),
		.may_stop_early = boolVal(list_nth(private, PRIVATE_MAY_STOP_EARLY)),
		.ranking =
			unpack_ranking(list_nth(private, PRIVATE_RANKING),
						   list_copy_tail(scan->fdw_exprs, list_length(uses)))};
	ListCell *cell;

	if (scan->fdw_scan_tlist != NIL)
		plan.clauses =
			(List *) expand_keys((Node *) plan.clauses, scan->fdw_scan_tlist);
	divide_clauses(&plan, uses);
	foreach (cell, order)
		plan.order[plan.norder++] = (DfPartitionOrder){
			.descending = lfirst_int(cell) & DF_ORDER_DESCENDING,
			.nulls_first = lfirst_int(cell) & DF_ORDER_NULLS_FIRST};
	return plan;
}
