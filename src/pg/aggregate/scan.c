/*-------------------------------------------------------------------------
 *
 * scan.c
 *	  Plan a scan that returns subtotals.
 *
 * Where the workers cannot compute a grouping expression, such as md5(name),
 * they group by its columns.  That is finer than the query's own grouping, and
 * harmless, since the Agg node groups again.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "pg/aggregate/aggregate.h"
#include "pg/aggregate/functions.h"
#include "pg/aggregate/scan.h"
#include "pg/compat.h"
#include "pg/fdw/formulas.h"

/* Without statistics, three keys would be guessed to make every row a group. */
#define MIN_GUESSED_GROUP_ROWS 10

#define PULL_FLAGS \
	(PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS | \
	 PVC_INCLUDE_PLACEHOLDERS)

List *
df_pull_inputs(List *expressions, bool aggregates)
{
	List *inputs = NIL;
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) expressions, PULL_FLAGS))
	{
		if (IsA(lfirst(cell), Aggref) == aggregates)
			inputs = list_append_unique(inputs, lfirst(cell));
	}
	return inputs;
}

bool
df_is_computable(const DfTable *table, Node *expression)
{
	return contain_var_clause(expression) &&
		   df_make_formula(table, (Expr *) expression) != NULL;
}

/* What a scan must group by to give these expressions their values. */
static List *
choose_keys(const DfTable *table, List *expressions)
{
	List *keys = NIL;
	ListCell *cell;

	foreach (cell, expressions)
		keys = list_concat_unique(
			keys, df_is_computable(table, lfirst(cell)) ?
					  list_make1(lfirst(cell)) :
					  df_pull_inputs(list_make1(lfirst(cell)), false));
	return keys;
}

List *
df_subtotal_tlist(const RelOptInfo *rel, List *expressions, Bitmapset **places)
{
	List *keys = choose_keys(df_rel_table(rel), expressions);
	ListCell *cell;
	TupleDesc tupdesc = df_rel_table(rel)->tupdesc;
	List *tlist = NIL;

	for (int i = 0; i < tupdesc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(tupdesc, i);
		Expr *column =
			attribute->attisdropped ?
				(Expr *) makeBoolConst(false, true) :
				(Expr *) makeVar((int) rel->relid, attribute->attnum,
								 attribute->atttypid, attribute->atttypmod,
								 attribute->attcollation, 0);

		tlist = lappend(
			tlist, makeTargetEntry(column, attribute->attnum, NULL, false));
	}
	tlist = add_to_flat_tlist(tlist, keys);
	foreach (cell, keys)
		*places = bms_add_member(*places,
								 tlist_member(lfirst(cell), tlist)->resno - 1);
	return add_to_flat_tlist(tlist, df_pull_inputs(expressions, true));
}

bool
df_scan_is_exact(RelOptInfo *rel)
{
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
	{
		RestrictInfo *clause = lfirst(cell);
		DfClauseUse use = df_clause_use(df_rel_table(rel), rel, clause);

		if (clause->pseudoconstant || use == DF_CLAUSE_LOCAL ||
			use == DF_CLAUSE_HINT)
			return false;
	}
	return true;
}

bool
df_knows_group_count(PlannerInfo *root, RelOptInfo *rel, Var *column)
{
	EstimationInfo estimation = {0};

	if (df_column_is_per_object(df_rel_table(rel), column->varattno - 1))
		return true;
	(void) estimate_num_groups(root, list_make1(column), rel->rows, NULL,
							   &estimation);
	return !(estimation.flags & SELFLAG_USED_DEFAULT);
}

bool
df_is_likely_unique(PlannerInfo *root, RelOptInfo *rel, Node *key)
{
	Oid type = exprType(key);

	return IsA(key, Var) &&
		   (type == TIMESTAMPOID || type == TIMESTAMPTZOID ||
			type == FLOAT4OID || type == FLOAT8OID) &&
		   !df_knows_group_count(root, rel, (Var *) key);
}

static bool
can_group_by(PlannerInfo *root, RelOptInfo *rel, Node *key,
			 const PathTarget *target)
{
	return df_is_computable(df_rel_table(rel), key) &&
		   (list_member(target->exprs, key) ||
			df_knows_group_count(root, rel, (Var *) key));
}

/* By now there is no seeing into a sub-select. */
bool
df_may_be_volatile(List *expressions)
{
	return contain_volatile_functions((Node *) expressions) ||
		   contain_subplans((Node *) expressions);
}

Path *
df_create_subtotal_path(PlannerInfo *root, const DfJoinedScan *input,
						RelOptInfo *upper, PathTarget *target)
{
	RelOptInfo *rel = input->rel;
	List *keys = choose_keys(df_rel_table(rel), target->exprs);
	List *aggregates = df_pull_inputs(target->exprs, true);
	DfPushedAggregate pushed;
	EstimationInfo estimation = {0};
	double nsubtotals;
	DfScanCost cost;
	Path *path;
	ListCell *cell;

	if (list_length(keys) > DF_MAX_GROUP_KEYS || rel->max_attr == 0 ||
		rel->max_attr + list_length(keys) + list_length(aggregates) >
			MaxTupleAttributeNumber ||
		df_may_be_volatile(target->exprs))
		return NULL;
	foreach (cell, keys)
	{
		if (!can_group_by(root, rel, lfirst(cell), target))
			return NULL;
	}
	foreach (cell, aggregates)
	{
		if (!df_push_aggregate(df_rel_table(rel), lfirst(cell), &pushed))
			return NULL;
	}

	nsubtotals =
		estimate_num_groups(root, keys, input->rows, NULL, &estimation);
	if (estimation.flags & SELFLAG_USED_DEFAULT)
		nsubtotals = Min(nsubtotals,
						 clamp_row_est(input->rows / MIN_GUESSED_GROUP_ROWS));
	cost = df_estimate_scan(root, rel);
	upper->fdw_private = rel;
	path = df_create_upper_path(root, upper, target, nsubtotals,
								df_joined_scan_cost(input, &cost) +
									nsubtotals * DF_SUBTOTAL_COST *
										cpu_tuple_cost);
	((ForeignPath *) path)->fdw_outerpath = input->filters;
	return path;
}
