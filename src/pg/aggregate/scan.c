/*-------------------------------------------------------------------------
 *
 * scan.c
 *	  Plan a scan that returns subtotals.
 *
 * Where the workers cannot compute a grouping expression, such as md5(name),
 * they group by its operands.  That is finer than the query's own grouping, and
 * harmless, since the Agg node groups again.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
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

bool
df_may_have_few_values(const DfTable *table, Node *operand)
{
	const DfFormula *formula = df_make_formula(table, (Expr *) operand);
	DfOperation operation = formula->operation;
	DfTypeId type = formula->type.id;

	return type == DF_TYPE_BOOL || type == DF_TYPE_INT16 ||
		   type == DF_TYPE_DATE ||
		   (type == DF_TYPE_TEXT && formula->type.text_form != DF_TEXT_UUID) ||
		   operation == DF_OP_MODULO ||
		   (operation >= DF_OP_ROUND && operation <= DF_OP_CEILING) ||
		   (operation >= DF_OP_TRUNCATE_TIME &&
			operation <= DF_OP_EXTRACT_TIME && formula->unit != DF_PART_EPOCH);
}

/* The operands of a node that evaluates them all for every row; else NIL. */
static List *
eager_operands(Node *node)
{
	if (IsA(node, FuncExpr))
		return ((FuncExpr *) node)->args;
	if (IsA(node, OpExpr))
		return ((OpExpr *) node)->args;
	if (IsA(node, CoerceViaIO))
		return list_make1(((CoerceViaIO *) node)->arg);
	return NIL;
}

/* What a scan must group by to give these expressions their values. */
static List *
choose_keys(const DfTable *table, List *expressions, bool are_operands)
{
	List *keys = NIL;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, expressions)
	{
		Node *node = lfirst(cell);
		List *operands = eager_operands(node);

		if (df_is_computable(table, node) &&
			(!are_operands || df_may_have_few_values(table, node)))
			keys = list_append_unique(keys, node);
		else
			keys = list_concat_unique(
				keys, operands != NIL ?
						  choose_keys(table, operands, true) :
						  df_pull_inputs(list_make1(node), false));
	}
	return keys;
}

List *
df_subtotal_tlist(const RelOptInfo *rel, List *expressions, Bitmapset **places)
{
	List *keys = choose_keys(df_rel_table(rel), expressions, false);
	ListCell *cell;
	TupleDesc tupdesc = df_rel_table(rel)->tupdesc;
	List *tlist = NIL;

	for (int i = 0; i < tupdesc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(tupdesc, i);
		Expr *column = attribute->attisdropped ?
						   (Expr *) makeBoolConst(false, true) :
						   df_column_var(df_rel_table(rel), rel->relid, i);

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

static bool
knows_group_count(PlannerInfo *root, RelOptInfo *rel, Var *column)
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
		   !knows_group_count(root, rel, (Var *) key);
}

bool
df_can_group_by_operand(PlannerInfo *root, RelOptInfo *rel, Node *operand)
{
	return df_is_computable(df_rel_table(rel), operand) &&
		   (df_may_have_few_values(df_rel_table(rel), operand) ||
			knows_group_count(root, rel, castNode(Var, operand)));
}

/* By now there is no seeing into a sub-select. */
bool
df_may_be_volatile(List *expressions)
{
	return contain_volatile_functions((Node *) expressions) ||
		   contain_subplans((Node *) expressions);
}

static double
estimate_subtotals(PlannerInfo *root, List *keys, double rows)
{
	EstimationInfo estimation = {0};
	double count = estimate_num_groups(root, keys, rows, NULL, &estimation);

	if (estimation.flags & SELFLAG_USED_DEFAULT)
		return Min(count, clamp_row_est(rows / MIN_GUESSED_GROUP_ROWS));
	return count;
}

Path *
df_create_alternating_path(PlannerInfo *root, const DfJoinedScan *input,
						   RelOptInfo *upper, PathTarget *target,
						   List *alternatives)
{
	RelOptInfo *rel = input->rel;
	List *keys = choose_keys(df_rel_table(rel), target->exprs, false);
	List *aggregates = df_pull_inputs(target->exprs, true);
	DfPushedAggregate pushed;
	double nsubtotals = 0;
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
		if (list_member(target->exprs, lfirst(cell)) ?
				!df_is_computable(df_rel_table(rel), lfirst(cell)) :
				!df_can_group_by_operand(root, rel, lfirst(cell)))
			return NULL;
	}
	foreach (cell, aggregates)
	{
		const Aggref *call = lfirst(cell);

		if (!df_push_aggregate(df_rel_table(rel), call, &pushed) ||
			(call->aggsplit != AGGSPLIT_SIMPLE &&
			 !df_has_partial_form(&pushed)))
			return NULL;
	}

	if (alternatives == NIL)
		nsubtotals = estimate_subtotals(root, keys, input->rows);
	foreach (cell, alternatives)
		nsubtotals += estimate_subtotals(
			root, lappend(list_difference(keys, alternatives), lfirst(cell)),
			input->rows);
	cost = df_estimate_scan(root, rel);
	upper->fdw_private = rel;
	path = df_create_upper_path(root, upper, target, nsubtotals,
								df_joined_scan_cost(input, &cost) +
									nsubtotals * DF_SUBTOTAL_COST *
										cpu_tuple_cost);
	((ForeignPath *) path)->fdw_outerpath = input->filters;
	((ForeignPath *) path)->fdw_private = alternatives;
	return path;
}
