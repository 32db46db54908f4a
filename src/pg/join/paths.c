/*-------------------------------------------------------------------------
 *
 * paths.c
 *	  Offer the planner joins that filter a scan by their keys.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"

#include "pg/compat.h"
#include "pg/fdw/fdw.h"
#include "pg/fdw/plan.h"
#include "pg/join/nodes.h"
#include "pg/settings.h"

/*
 * A filter that removes nothing costs next to nothing, while one that the
 * estimates fail to foresee may save most of the work.  So always expect some.
 */
#define MAX_SELECTIVITY 0.5

/* The join being considered.  The table to filter is on its outer side. */
typedef struct Candidate
{
	PlannerInfo *root;
	RelOptInfo *rel;
	RelOptInfo *outer;
	RelOptInfo *inner;
	JoinType type;
	JoinPathExtraData *extra;
	double selectivity; /* of the outer rows */
} Candidate;

static set_join_pathlist_hook_type previous_hook;

bool
df_find_joined_scan(RelOptInfo *rel, DfJoinedScan *scan)
{
	/* A table together with its children has our routine, and no more. */
	if (!df_is_own_routine(rel->fdwroutine) || rel->fdw_private == NULL ||
		IS_DUMMY_REL(rel))
		return false;
	if (rel->reloptkind == RELOPT_BASEREL)
		*scan = (DfJoinedScan){.rel = rel, .rows = rel->rows, .read_share = 1};
	else if (rel->reloptkind == RELOPT_JOINREL)
		*scan = *(DfJoinedScan *) rel->fdw_private;
	else
		return false;
	scan->target = rel->reltarget;
	return true;
}

/* Which argument of a join clause is from these outer relations; -1 if none. */
static int
outer_side(const Candidate *join, RestrictInfo *clause, Relids outer)
{
	if (!clause->can_join || (IS_OUTER_JOIN(join->type) &&
							  RINFO_IS_PUSHED_DOWN(clause, join->rel->relids)))
		return -1;
	if (bms_is_subset(clause->left_relids, outer) &&
		bms_is_subset(clause->right_relids, join->inner->relids))
		return 0;
	if (bms_is_subset(clause->right_relids, outer) &&
		bms_is_subset(clause->left_relids, join->inner->relids))
		return 1;
	return -1;
}

/* The join's equalities with columns of a table. */
static DfKeySpec
find_keys(const Candidate *join, RelOptInfo *rel)
{
	DfKeySpec spec = {.table = df_rel_table(rel),
					  .source = join->inner->cheapest_total_path};
	ListCell *cell;

	foreach (cell, join->extra->restrictlist)
	{
		RestrictInfo *clause = lfirst(cell);
		int side = outer_side(join, clause, rel->relids);
		DfOperands *key = palloc(sizeof(DfOperands));

		if (side >= 0 && list_length(spec.keys) < DF_MAX_KEY_COLUMNS &&
			df_match_key(spec.table, (OpExpr *) clause->clause, side, key))
			spec.keys = lappend(spec.keys, key);
	}
	return spec;
}

/* The share of a table that is still read, once keys narrow its listing. */
static double
read_share(const Candidate *join, const DfKeySpec *spec)
{
	ListCell *cell;

	foreach (cell, spec->keys)
	{
		if (join->type != JOIN_ANTI &&
			df_column_is_per_object(spec->table,
									((DfOperands *) lfirst(cell))->column))
			return join->selectivity;
	}
	return 1;
}

/* Whether the join's rows are just some of the table's, each at most once. */
static bool
only_filters(const Candidate *join, const RelOptInfo *rel)
{
	ListCell *cell;

	if (join->type != JOIN_SEMI && join->type != JOIN_ANTI &&
		(join->type != JOIN_INNER || !join->extra->inner_unique))
		return false;
	foreach (cell, join->rel->reltarget->exprs)
	{
		const Var *var = lfirst(cell);

		if (!IsA(var, Var) || (Index) var->varno != rel->relid)
			return false;
	}
	return true;
}

void
df_share_server(RelOptInfo *rel, const RelOptInfo *table)
{
	rel->fdwroutine = table->fdwroutine;
	rel->serverid = table->serverid;
	rel->userid = table->userid;
	rel->useridiscurrent = table->useridiscurrent;
}

/* Let the join's relation be planned further as the table's own would be. */
static void
remember_joined_scan(RelOptInfo *rel, const DfJoinedScan *scan)
{
	const DfJoinedScan *other = rel->fdw_private;

	if (other != NULL &&
		other->filters->total_cost <= scan->filters->total_cost)
		return;
	rel->fdw_private = memcpy(palloc(sizeof(*scan)), scan, sizeof(*scan));
	df_share_server(rel, scan->rel);
}

/* Replace the join with a scan, if one can do all of it. */
static bool
add_scan_path(const Candidate *join)
{
	DfJoinedScan scan;
	DfKeySpec spec;
	DfScanCost cost;
	Path *path;

	if (!df_find_joined_scan(join->outer, &scan) ||
		!only_filters(join, scan.rel))
		return false;
	spec = find_keys(join, scan.rel);
	if (spec.keys == NIL ||
		list_length(spec.keys) < list_length(join->extra->restrictlist))
		return false;

	scan.filters = df_create_key_path(join->type == JOIN_ANTI ? DF_KEYS_ANTI :
																DF_KEYS_SEMI,
									  &spec, scan.filters);
	scan.rows = join->rel->rows;
	scan.read_share *= read_share(join, &spec);
	remember_joined_scan(join->rel, &scan);

	cost = df_estimate_scan(join->root, scan.rel);
	path = df_create_scan_path(
		join->root, scan.rel, scan.filters->total_cost + cost.startup,
		df_joined_scan_cost(&scan, &cost) +
			cost.backend * Min(scan.rows / scan.rel->rows, MAX_SELECTIVITY),
		NIL, NIL);
	path->rows = scan.rows;
	((ForeignPath *) path)->fdw_outerpath = scan.filters;

	/* This gives the join's relation a path, and leaves no node in the plan. */
	add_path(join->rel, (Path *) create_projection_path(
							join->root, join->rel, path, join->rel->reltarget));
	return true;
}

static size_t
path_size(const Path *path)
{
	switch (nodeTag(path))
	{
		case T_ForeignPath:
			return sizeof(ForeignPath);
		case T_CustomPath:
			return sizeof(CustomPath);
		case T_HashPath:
			return sizeof(HashPath);
		case T_MergePath:
			return sizeof(MergePath);
		case T_NestPath:
			return sizeof(NestPath);
		case T_MaterialPath:
			return sizeof(MaterialPath);
		case T_ProjectionPath:
			return sizeof(ProjectionPath);
		default:
			elog(ERROR, "unexpected path type: %d", (int) nodeTag(path));
	}
}

Path *
df_copy_path(const Path *path)
{
	size_t size = path_size(path);
	Path *copy = memcpy(palloc(size), path, size);

	if (IsA(copy, CustomPath))
		((CustomPath *) copy)->custom_paths =
			list_copy(((CustomPath *) copy)->custom_paths);
	return copy;
}

/*
 * Where a path has the input whose rows it passes on as they come, so that
 * removing one of them early removes just what it would have become.
 */
static Path **
streamed_input(Path *path)
{
	if (IsA(path, ProjectionPath))
		return &((ProjectionPath *) path)->subpath;
	if (IsA(path, HashPath) &&
		df_join_streams_outer(((JoinPath *) path)->jointype))
		return &((JoinPath *) path)->outerjoinpath;
	return NULL;
}

/* The table whose scan feeds a path in that way, or NULL. */
static RelOptInfo *
streamed_table(Path *path)
{
	DfJoinedScan scan;

	while (streamed_input(path) != NULL)
		path = *streamed_input(path);
	return IsA(path, ForeignPath) &&
				   path->parent->reloptkind == RELOPT_BASEREL &&
				   df_find_joined_scan(path->parent, &scan) ?
			   scan.rel :
			   NULL;
}

/*
 * A copy of such a path whose scan borrows a collector's keys.  "wait" is added
 * to its startup cost, which tells the hash join to read the keys first.
 */
static Path *
add_borrower(const Candidate *join, const Path *original, const DfKeySpec *spec,
			 Cost wait)
{
	Path *path = df_copy_path(original);
	Path **input = streamed_input(path);
	Cost below; /* the part of the run cost that is not for each row */
	Cost run = path->total_cost - path->startup_cost;

	if (input != NULL)
	{
		run -= (*input)->total_cost - (*input)->startup_cost;
		*input = add_borrower(join, *input, spec, wait);
		below = (*input)->total_cost - (*input)->startup_cost;
	}
	else
	{
		ForeignPath *scan = (ForeignPath *) path;

		below = Min(df_estimate_scan(join->root, path->parent).workers, run);
		run -= below;
		below *= read_share(join, spec);
		scan->fdw_outerpath =
			df_create_key_path(DF_KEYS_BORROWED, spec, scan->fdw_outerpath);
	}
	path->rows = clamp_row_est(path->rows * join->selectivity);
	path->pathkeys = NIL;
	path->startup_cost += wait;
	path->total_cost = path->startup_cost + below + run * join->selectivity;
	return path;
}

static List *
find_hash_clauses(const Candidate *join)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach (cell, join->extra->restrictlist)
	{
		RestrictInfo *clause = lfirst(cell);

		if (OidIsValid(clause->hashjoinoperator) &&
			outer_side(join, clause, join->outer->relids) >= 0 &&
			OidIsValid(get_commutator(clause->hashjoinoperator)))
			clauses = lappend(clauses, clause);
	}
	return clauses;
}

/* The planner's way to make the outer side unique, over a filtered input. */
static Path *
make_unique(const Candidate *join, Path *input)
{
	UniquePath *unique = makeNode(UniquePath);
	Cost own_cost;

	*unique = *create_unique_path(join->root, join->outer,
								  join->outer->cheapest_total_path,
								  join->extra->sjinfo);
	own_cost = unique->path.total_cost - unique->subpath->total_cost;
	unique->subpath = input;
	unique->path.pathkeys = NIL;
	unique->path.rows = Min(unique->path.rows, input->rows);
	unique->path.startup_cost = unique->path.total_cost =
		input->total_cost + own_cost * join->selectivity;
	return &unique->path;
}

static void
add_hash_path(const Candidate *join, Path *outer, List *clauses)
{
	RelOptInfo *rel = streamed_table(outer);
	JoinType type = join->type == JOIN_UNIQUE_OUTER ? JOIN_INNER : join->type;
	JoinCostWorkspace workspace;
	DfKeySpec spec;
	Path *inner;
	Path *path;
	QualCost check;
	Cost wait;

	if (rel == NULL || outer->param_info != NULL)
		return;
	spec = find_keys(join, rel);
	if (spec.keys == NIL)
		return;

	spec.link = makeInteger(-1);
	inner = df_create_key_path(DF_KEYS_COLLECTOR, &spec, NULL);
	wait = inner->total_cost;
	outer = add_borrower(join, outer, &spec, wait);
	if (join->type == JOIN_UNIQUE_OUTER)
		outer = make_unique(join, outer);
	initial_cost_hashjoin(join->root, &workspace, type, clauses, outer, inner,
						  join->extra, false);
	path = (Path *) create_hashjoin_path(
		join->root, join->rel, type, &workspace, join->extra, outer, inner,
		false, join->extra->restrictlist, NULL, clauses);

	/*
	 * Without statistics the planner fears long buckets of other keys, and
	 * would rather sort both sides.  But the rows that reach this join have a
	 * match.
	 */
	cost_qual_eval(&check, join->extra->restrictlist, join->root);
	path->total_cost = Min(path->total_cost,
						   path->startup_cost + workspace.run_cost +
							   path->rows * (cpu_tuple_cost + check.per_tuple));

	/* Both sides have counted the reading of the keys. */
	path->startup_cost -= wait;
	path->total_cost -= wait;
	add_path(join->rel, path);
}

/* Whether an outer row without a match may be dropped before the join. */
static bool
can_drop_unmatched(const Candidate *join)
{
	/*
	 * What is made unique is kept over a rescan, so the keys must not change.
	 */
	if (join->type == JOIN_UNIQUE_OUTER)
		return join->root->parent_root == NULL && !join->root->hasRecursion;
	return join->type != JOIN_LEFT && join->type != JOIN_FULL &&
		   join->type != JOIN_ANTI && join->type != JOIN_UNIQUE_INNER;
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer,
			   RelOptInfo *inner, JoinType type, JoinPathExtraData *extra)
{
	double selectivity = Min(rel->rows / Max(outer->rows, 1), MAX_SELECTIVITY);
	Candidate join = {root, rel, outer, inner, type, extra, selectivity};
	List *clauses;
	ListCell *cell;

	if (previous_hook != NULL)
		previous_hook(root, rel, outer, inner, type, extra);
	if (!df_enable_pushdown || rel->reloptkind != RELOPT_JOINREL ||
		!bms_is_empty(outer->lateral_relids) ||
		!bms_is_empty(rel->lateral_relids) ||
		inner->cheapest_total_path->param_info != NULL)
		return;
	if (add_scan_path(&join) || !can_drop_unmatched(&join))
		return;

	clauses = find_hash_clauses(&join);
	foreach (cell, clauses != NIL ? outer->pathlist : NIL)
		add_hash_path(&join, lfirst(cell), clauses);
}

void
df_install_join_hook(void)
{
	previous_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = add_join_paths;
}
