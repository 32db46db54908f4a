/*-------------------------------------------------------------------------
 *
 * condition_plan.c
 *	  Recognize the parts of SQL conditions that the core can evaluate.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/compat.h"
#include "pg/fdw/condition_plan.h"
#include "pg/types/types.h"

/* A DISTINCT test becomes an OR, one level down. */
#define MAX_DEPTH (DF_MAX_CONDITION_DEPTH - 1)

static DfConditionPlan *
new_test(DfTestKind kind)
{
	DfConditionPlan *test = palloc0(sizeof(DfConditionPlan));

	test->kind = kind;
	return test;
}

/* A test of the column that an expression is, or else NULL. */
static DfConditionPlan *
test_of_column(const DfTable *table, DfTestKind kind, Expr *expression,
			   Expr *operand, bool negated)
{
	const Var *var = df_bare_column(expression);
	DfConditionPlan *test;

	if (var == NULL || contain_var_clause((Node *) operand) ||
		table->metadata[var->varattno - 1] == DF_METADATA_ROW_NUMBER ||
		(kind != DF_TEST_NULL && !df_workers_know_column(table, var)))
		return NULL;

	test = new_test(kind);
	test->negated = negated;
	test->column = var->varattno - 1;
	test->type = table->spec.columns[test->column].type.id;
	test->operand = operand;
	return test;
}

/* What a default comparison operator of the type accepts; 0 for any other. */
static DfComparison
comparison_of(Oid opno, Oid typid)
{
	static const DfComparison by_strategy[] = {
		[BTLessStrategyNumber] = DF_LESS,
		[BTLessEqualStrategyNumber] = DF_LESS_EQUAL,
		[BTEqualStrategyNumber] = DF_EQUAL,
		[BTGreaterEqualStrategyNumber] = DF_GREATER_EQUAL,
		[BTGreaterStrategyNumber] = DF_GREATER};
	Oid family = lookup_type_cache(typid, TYPECACHE_BTREE_OPFAMILY)->btree_opf;

	if (get_op_opfamily_strategy(get_negator(opno), family) ==
		BTEqualStrategyNumber)
		return DF_NOT_EQUAL;
	return by_strategy[get_op_opfamily_strategy(opno, family)];
}

static bool
collation_allows(Oid collation, bool ordering)
{
	return OidIsValid(collation) &&
		   (ordering ? df_collation_is_c(collation) :
					   get_collation_isdeterministic(collation));
}

DfComparison
df_core_comparison(Oid opno, Oid collation, DfTypeId type, Oid typid)
{
	DfComparison comparison = comparison_of(opno, typid);
	Oid left;
	Oid right;

	/* The families also hold types such as name, which the core lacks. */
	op_input_types(opno, &left, &right);
	if (df_core_type(left, -1).id >= DF_TYPE_JSON ||
		df_core_type(right, -1).id >= DF_TYPE_JSON)
		return 0;
	if (type == DF_TYPE_TEXT &&
		!collation_allows(collation,
						  comparison != DF_EQUAL && comparison != DF_NOT_EQUAL))
		return 0;
	return comparison;
}

static DfConditionPlan *
plan_comparison(const DfTable *table, DfTestKind kind, Oid opno, Oid collation,
				List *arguments, bool negated)
{
	bool swapped = df_bare_column(linitial(arguments)) == NULL;
	Expr *column = list_nth(arguments, swapped);
	DfConditionPlan *test = test_of_column(
		table, kind, column, list_nth(arguments, !swapped), negated);

	if (test == NULL)
		return NULL;
	test->comparison = df_core_comparison(opno, collation, test->type,
										  exprType((Node *) column));
	if (swapped && (test->comparison & DF_NOT_EQUAL) != DF_NOT_EQUAL &&
		(test->comparison & DF_NOT_EQUAL) != 0)
		test->comparison ^= DF_NOT_EQUAL;
	return test->comparison != 0 ? test : NULL;
}

static DfConditionPlan *
plan_match(const DfTable *table, Oid function, Oid collation, List *arguments,
		   bool negated)
{
	if ((function != F_TEXTLIKE && function != F_TEXTNLIKE &&
		 function != F_STARTS_WITH) ||
		!collation_allows(collation, false))
		return NULL;
	return test_of_column(
		table, function == F_STARTS_WITH ? DF_TEST_PREFIX : DF_TEST_LIKE,
		linitial(arguments), lsecond(arguments),
		negated != (function == F_TEXTNLIKE));
}

static DfConditionPlan *
plan_operator(const DfTable *table, const OpExpr *op, bool negated)
{
	DfConditionPlan *test;

	if (list_length(op->args) != 2)
		return NULL;
	test = plan_match(table, get_opcode(op->opno), op->inputcollid, op->args,
					  negated);
	return test != NULL ? test :
						  plan_comparison(table, DF_TEST_COMPARE, op->opno,
										  op->inputcollid, op->args, negated);
}

/* Only = ANY, and its negation <> ALL. */
static DfConditionPlan *
plan_array_operator(const DfTable *table, const ScalarArrayOpExpr *op,
					bool negated)
{
	DfConditionPlan *test;

	if (df_bare_column(linitial(op->args)) == NULL)
		return NULL;
	test = plan_comparison(table, DF_TEST_IN, op->opno, op->inputcollid,
						   op->args, negated == op->useOr);
	return test != NULL &&
				   test->comparison == (op->useOr ? DF_EQUAL : DF_NOT_EQUAL) ?
			   test :
			   NULL;
}

static DfConditionPlan *
plan_truth(const DfTable *table, DfTestKind kind, Expr *column, bool truth,
		   bool negated)
{
	DfConditionPlan *test = test_of_column(
		table, kind, column, (Expr *) makeBoolConst(truth, false), negated);

	if (test != NULL)
		test->comparison = DF_EQUAL;
	return test;
}

static DfConditionPlan *
plan_boolean_test(const DfTable *table, const BooleanTest *test, bool negated)
{
	BoolTestType type = test->booltesttype;

	if (type == IS_UNKNOWN || type == IS_NOT_UNKNOWN)
		return test_of_column(table, DF_TEST_NULL, test->arg, NULL,
							  negated != (type == IS_NOT_UNKNOWN));
	return plan_truth(table, DF_TEST_DISTINCT, test->arg,
					  type == IS_TRUE || type == IS_NOT_TRUE,
					  negated != (type == IS_TRUE || type == IS_FALSE));
}

static DfConditionPlan *
plan_leaf(const DfTable *table, Expr *clause, bool negated)
{
	const OpExpr *op = (OpExpr *) clause;
	const FuncExpr *call = (FuncExpr *) clause;
	const NullTest *null = (NullTest *) clause;

	switch (nodeTag(clause))
	{
		case T_Var:
			return plan_truth(table, DF_TEST_COMPARE, clause, true, negated);
		case T_BooleanTest:
			return plan_boolean_test(table, (BooleanTest *) clause, negated);
		case T_NullTest:
			return null->argisrow ?
					   NULL :
					   test_of_column(table, DF_TEST_NULL, null->arg, NULL,
									  negated !=
										  (null->nulltesttype == IS_NOT_NULL));
		case T_OpExpr:
			return plan_operator(table, op, negated);
		case T_DistinctExpr:
			return plan_comparison(table, DF_TEST_DISTINCT, op->opno,
								   op->inputcollid, op->args, negated);
		case T_ScalarArrayOpExpr:
			return plan_array_operator(table, (ScalarArrayOpExpr *) clause,
									   negated);
		case T_FuncExpr:
			return plan_match(table, call->funcid, call->inputcollid,
							  call->args, negated);
		default:
			return NULL;
	}
}

static DfConditionPlan *
plan_clause(const DfTable *table, Expr *clause, bool negated, int depth)
{
	DfConditionPlan *test;
	ListCell *cell;

	for (; is_notclause(clause); clause = get_notclausearg(clause))
		negated = !negated;

	if (IsA(clause, BoolExpr) && depth < MAX_DEPTH)
	{
		test = new_test(is_andclause(clause) != negated ? DF_TEST_AND :
														  DF_TEST_OR);
		foreach (cell, ((BoolExpr *) clause)->args)
			test->children =
				lappend(test->children,
						plan_clause(table, lfirst(cell), negated, depth + 1));
	}
	else if (!contain_var_clause((Node *) clause))
	{
		test = new_test(DF_TEST_CONSTANT);
		test->negated = negated;
		test->operand = clause;
	}
	else
		test = plan_leaf(table, clause, negated);

	return test != NULL ? test : new_test(DF_TEST_UNKNOWN);
}

static bool
is_complete(const DfConditionPlan *test)
{
	ListCell *cell;

	foreach (cell, test->children)
	{
		if (!is_complete(lfirst(cell)))
			return false;
	}
	return test->kind != DF_TEST_UNKNOWN;
}

bool
df_clause_is_pushable(const DfTable *table, Expr *clause)
{
	return is_complete(plan_clause(table, clause, false, 1));
}

static void
prepare_operands(DfConditionPlan *test, PlanState *parent)
{
	ListCell *cell;

	test->operand_state = ExecInitExpr(test->operand, parent);
	foreach (cell, test->children)
		prepare_operands(lfirst(cell), parent);
}

DfConditionPlan *
df_prepare_condition(const DfTable *table, List *clauses, PlanState *parent)
{
	DfConditionPlan *test =
		plan_clause(table, make_ands_explicit(clauses), false, 0);

	prepare_operands(test, parent);
	return test;
}
