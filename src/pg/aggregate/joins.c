/*-------------------------------------------------------------------------
 *
 * joins.c
 *	  Aggregate a table's rows before they are joined.
 *
 * Rows that are identical in every column that the joins look at meet the same
 * fate there, so one subtotal can stand for them all.  The joins drop or repeat
 * it as they would each of its rows:
 *
 * 	Finalize HashAggregate				by zones.borough
 * 	  ->  Hash Join						passes the partial aggregates on
 * 			->  Foreign Scan on trips	subtotals by trips.zone
 * 			->  Hash
 *
 * The joins are those that the planner chose for single rows, with their key
 * filters.  Only the paths between the scan and the top are copied.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/scan.h"
#include "pg/compat.h"

static bool
is_join(const Path *path)
{
	return IsA(path, HashPath) || IsA(path, MergePath) || IsA(path, NestPath);
}

/*
 * The side of a join that has the table.  NULL if the join may null that side,
 * only tests it for a match, or could treat identical rows differently.
 */
static Path **
preserved_side(JoinPath *join, const RelOptInfo *rel)
{
	JoinType type = join->jointype;

	if (df_may_be_volatile(
			extract_actual_clauses(join->joinrestrictinfo, false)))
		return NULL;
	if (bms_is_subset(rel->relids, join->outerjoinpath->parent->relids))
		return df_join_streams_outer(type) ? &join->outerjoinpath : NULL;
	return type == JOIN_INNER || type == JOIN_RIGHT ? &join->innerjoinpath :
													  NULL;
}

/* Where a path has the input that leads to a table, if subtotals can pass. */
static Path **
input_toward(Path *path, const RelOptInfo *rel)
{
	if (path->param_info != NULL)
		return NULL;
	if (is_join(path))
		return preserved_side((JoinPath *) path, rel);
	if (IsA(path, ProjectionPath))
		return &((ProjectionPath *) path)->subpath;
	if (IsA(path, MaterialPath))
		return &((MaterialPath *) path)->subpath;
	return df_collector_input(path);
}

/*
 * The table's scan, or NULL if subtotals cannot take its place.  *filtered gets
 * the relids of the lowest join's input: the table, and any that its scan joins
 * by itself, through key filters.
 */
static ForeignPath *
find_scan(Path *path, const RelOptInfo *rel, Relids *filtered)
{
	Path **input;

	for (; (input = input_toward(path, rel)) != NULL; path = *input)
	{
		if (is_join(path))
			*filtered = (*input)->parent->relids;
	}
	return IsA(path, ForeignPath) && path->parent == rel &&
				   path->pathkeys == NIL ?
			   (ForeignPath *) path :
			   NULL;
}

/* The columns that the joins above the scan look at. */
static List *
find_join_columns(const RelOptInfo *rel, Relids filtered)
{
	/* Relation 0 stands for the query's output. */
	Relids others = bms_add_member(bms_copy(filtered), 0);
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, rel->reltarget->exprs)
	{
		Var *column = lfirst_node(Var, cell);

		if (!bms_is_subset(rel->attr_needed[column->varattno - rel->min_attr],
						   others))
			columns = lappend(columns, column);
	}
	return columns;
}

static bool
is_column_of(const Node *node, const RelOptInfo *rel)
{
	return IsA(node, Var) && (Index) ((const Var *) node)->varno == rel->relid;
}

/* Add what the scan must return for a key or an aggregate, if it can. */
static bool
add_scan_output(PlannerInfo *root, RelOptInfo *rel, Node *expression,
				PathTarget *target)
{
	const DfTable *table = df_rel_table(rel);
	ListCell *cell;

	if (bms_is_subset(pull_varnos(root, expression), rel->relids) &&
		(IsA(expression, Aggref) || df_is_computable(table, expression)) &&
		!df_may_fail(expression))
	{
		add_new_column_to_pathtarget(target, (Expr *) expression);
		return true;
	}
	if (IsA(expression, Aggref))
		return false;

	/* This key is computed after the joins. */
	foreach (cell, df_pull_inputs(list_make1(expression), false))
	{
		Node *column = lfirst(cell);

		if (!is_column_of(column, rel) || list_member(target->exprs, column))
			continue;
		if (!df_can_group_by_operand(root, rel, column))
			return false;
		add_column_to_pathtarget(target, (Expr *) column, 0);
	}
	return true;
}

static PathTarget *
make_scan_target(PlannerInfo *root, RelOptInfo *rel, List *join_columns,
				 const PathTarget *partial)
{
	PathTarget *target = create_empty_pathtarget();
	ListCell *cell;

	foreach (cell, join_columns)
	{
		if (df_is_likely_unique(root, rel, lfirst(cell)))
			return NULL;
		add_column_to_pathtarget(target, lfirst(cell), 0);
	}
	foreach (cell, partial->exprs)
	{
		if (!add_scan_output(root, rel, lfirst(cell), target))
			return NULL;
	}
	return set_pathtarget_cost_width(root, target);
}

/* Subtotals with this target in place of a scan's rows, or NULL. */
static Path *
replace_scan(PlannerInfo *root, const ForeignPath *original, PathTarget *target)
{
	RelOptInfo *rel = original->path.parent;
	RelOptInfo *upper =
		fetch_upper_rel(root, UPPERREL_PARTIAL_GROUP_AGG, rel->relids);
	DfJoinedScan input = {.rel = rel,
						  .filters = original->fdw_outerpath,
						  .rows = original->path.rows};
	Path *path = df_create_subtotal_path(root, &input, upper, target);
	Cost saving;

	if (path == NULL)
		return NULL;
	saving = (input.rows - path->rows * DF_SUBTOTAL_COST) * cpu_tuple_cost;
	if (saving <= 0)
		return NULL;
	df_share_server(upper, rel);

	/* The startup cost is what makes a hash join collect its keys first. */
	path->startup_cost = original->path.startup_cost;
	path->total_cost =
		Max(original->path.total_cost - saving, path->startup_cost);
	return path;
}

/* A path's target, with what the scan now returns in place of its columns. */
static PathTarget *
make_carrying_target(PlannerInfo *root, const PathTarget *original,
					 const Path *scan)
{
	const RelOptInfo *rel = df_aggregated_rel(scan->parent);
	PathTarget *target = create_empty_pathtarget();
	List *returned = scan->pathtarget->exprs;
	ListCell *cell;

	foreach (cell, original->exprs)
	{
		if (!is_column_of(lfirst(cell), rel) ||
			list_member(returned, lfirst(cell)))
			add_column_to_pathtarget(target, lfirst(cell), 0);
	}
	foreach (cell, returned)
	{
		if (!IsA(lfirst(cell), Var))
			add_column_to_pathtarget(target, lfirst(cell), 0);
	}
	return set_pathtarget_cost_width(root, target);
}

/* A copy of a path, over a scan of subtotals. */
static Path *
carry_subtotals(PlannerInfo *root, const Path *original, Path *scan)
{
	Path *path;
	Path **input;
	const Path *before;

	if (IsA(original, ForeignPath))
		return scan;
	path = df_copy_path(original);
	input = input_toward(path, df_aggregated_rel(scan->parent));
	before = *input;
	*input = carry_subtotals(root, before, scan);

	/* What is no join or projection returns its input's tuples as they are. */
	path->pathtarget = is_join(path) || IsA(path, ProjectionPath) ?
						   make_carrying_target(root, path->pathtarget, scan) :
						   (*input)->pathtarget;
	path->rows = clamp_row_est(path->rows * (*input)->rows / before->rows);

	/* The joins get cheaper too, but the plan needs no help from that to win. */
	path->total_cost =
		Max(path->total_cost - (before->total_cost - (*input)->total_cost),
			path->startup_cost);
	return path;
}

/* Whether anything in the query could tell a subtotal from its rows. */
static bool
needs_single_rows(PlannerInfo *root, RelOptInfo *rel, const PathTarget *target)
{
	return root->placeholder_list != NIL || root->hasLateralRTEs ||
		   root->rowMarks != NIL || !df_scan_is_exact(rel) ||
		   contain_volatile_functions((Node *) root->parse) ||
		   df_may_be_volatile(target->exprs) ||
		   df_may_be_volatile(extract_actual_clauses(rel->joininfo, false));
}

Path *
df_join_subtotals(PlannerInfo *root, RelOptInfo *join, RelOptInfo *rel,
				  PathTarget *target)
{
	Path *top = join->cheapest_total_path;
	Relids filtered = join->relids;
	const ForeignPath *original;
	List *join_columns;
	PathTarget *scan_target;
	Path *scan;

	/* Skip the projection for single rows: ours takes its place. */
	if (IsA(top, ProjectionPath))
		top = ((ProjectionPath *) top)->subpath;
	if (needs_single_rows(root, rel, target) ||
		(original = find_scan(top, rel, &filtered)) == NULL)
		return NULL;

	/* Without keys, a scan of no rows might still return a subtotal. */
	if ((join_columns = find_join_columns(rel, filtered)) == NIL)
		return NULL;
	scan_target = make_scan_target(root, rel, join_columns, target);
	if (scan_target == NULL ||
		(scan = replace_scan(root, original, scan_target)) == NULL)
		return NULL;

	return (Path *) create_projection_path(
		root, join, carry_subtotals(root, top, scan), target);
}
