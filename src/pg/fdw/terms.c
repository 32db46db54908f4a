/*-------------------------------------------------------------------------
 *
 * terms.c
 *	  Recognize the SQL conditions that the core can evaluate.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/fdw/terms.h"

#define ANY_OUTCOME (DF_IS_TRUE | DF_IS_FALSE | DF_IS_NULL)

/* A leaf may become an OR, and the caller puts an AND or two on top. */
#define MAX_TERM_DEPTH (DF_MAX_CONDITION_DEPTH - 4)

typedef struct Analysis
{
	const DfTable *table;
	int depth;
} Analysis;

static DfTerm *analyze(Analysis *analysis, Expr *expr, int wanted);

static DfTerm *
make_term(DfTermKind kind, int wanted, const DfOperands *operands)
{
	DfTerm *term = palloc0(sizeof(DfTerm));

	term->kind = kind;
	term->wanted = wanted;
	if (operands != NULL)
		term->operands = *operands;
	return term;
}

/* The outcomes of x for which NOT x has one of these. */
static int
negate(int wanted)
{
	return (wanted & DF_IS_NULL) | (wanted & DF_IS_TRUE ? DF_IS_FALSE : 0) |
		   (wanted & DF_IS_FALSE ? DF_IS_TRUE : 0);
}

static bool
is_constant(Expr *expr)
{
	return !contain_var_clause((Node *) expr);
}

static DfTerm *
analyze_branch(Analysis *analysis, BoolExpr *branch, int wanted)
{
	bool wants_true = (wanted & DF_IS_TRUE) != 0;
	bool wants_false = (wanted & DF_IS_FALSE) != 0;
	DfTerm *term;
	ListCell *cell;

	if (branch->boolop == NOT_EXPR)
		return analyze(analysis, linitial(branch->args), negate(wanted));

	/* "Is NULL" and "is not NULL" do not distribute over AND and OR. */
	if (wants_true == wants_false)
		return NULL;
	term = make_term((branch->boolop == AND_EXPR) == wants_true ? DF_TERM_AND :
																  DF_TERM_OR,
					 0, NULL);
	foreach (cell, branch->args)
		term->children =
			lappend(term->children, analyze(analysis, lfirst(cell), wanted));
	return term;
}

static DfTerm *
analyze_boolean_test(Analysis *analysis, BooleanTest *test, int wanted)
{
	static const int accepted_by[] = {
		[IS_TRUE] = DF_IS_TRUE,	   [IS_NOT_TRUE] = DF_IS_FALSE | DF_IS_NULL,
		[IS_FALSE] = DF_IS_FALSE,  [IS_NOT_FALSE] = DF_IS_TRUE | DF_IS_NULL,
		[IS_UNKNOWN] = DF_IS_NULL, [IS_NOT_UNKNOWN] = DF_IS_TRUE | DF_IS_FALSE};
	int accepted = accepted_by[test->booltesttype];

	return analyze(analysis, test->arg,
				   (wanted & DF_IS_TRUE ? accepted : 0) |
					   (wanted & DF_IS_FALSE ? ANY_OUTCOME & ~accepted : 0));
}

static DfTerm *
analyze_null_test(Analysis *analysis, NullTest *test, int wanted)
{
	DfOperands operands;

	if (test->argisrow ||
		!df_match_subject(analysis->table, test->arg, &operands))
		return NULL;

	/* A domain may refuse NULL, which only the backend would notice. */
	if (operands.formula == NULL &&
		DomainHasConstraints(
			TupleDescAttr(analysis->table->tupdesc, operands.column)->atttypid))
		return NULL;
	return make_term(DF_TERM_IS_NULL,
					 test->nulltesttype == IS_NULL ? wanted : negate(wanted),
					 &operands);
}

/* A boolean column or formula, such as a comparison of two columns. */
static DfTerm *
analyze_boolean(Analysis *analysis, Expr *expr, int wanted)
{
	DfOperands operands;

	if (!df_match_subject(analysis->table, expr, &operands) ||
		operands.type != DF_TYPE_BOOL)
		return NULL;
	operands.comparison = DF_EQUAL;
	operands.other = (Expr *) makeBoolConst(true, false);
	operands.other_type = BOOLOID;
	return make_term(DF_TERM_COMPARE, wanted, &operands);
}

static Expr *
lower_case(Expr *text, Oid collation)
{
	return (Expr *) makeFuncExpr(F_LOWER_TEXT, TEXTOID, list_make1(text),
								 collation, collation, COERCE_EXPLICIT_CALL);
}

static DfTerm *
analyze_pattern(Analysis *analysis, Oid function, Oid collation, List *args,
				int wanted)
{
	DfOperands operands;

	/* This is how PostgreSQL does ILIKE in UTF-8. */
	if (function == F_TEXTICLIKE || function == F_TEXTICNLIKE)
	{
		function = function == F_TEXTICLIKE ? F_TEXTLIKE : F_TEXTNLIKE;
		args = list_make2(lower_case(linitial(args), collation),
						  lower_case(lsecond(args), collation));
	}
	if (function != F_TEXTLIKE && function != F_TEXTNLIKE &&
		function != F_STARTS_WITH)
		return NULL;
	if (!df_match_subject(analysis->table, linitial(args), &operands) ||
		operands.type != DF_TYPE_TEXT || !OidIsValid(collation) ||
		!get_collation_isdeterministic(collation) ||
		!is_constant(lsecond(args)))
		return NULL;
	operands.other = lsecond(args);
	operands.other_type = TEXTOID;
	return make_term(
		function == F_STARTS_WITH ? DF_TERM_STARTS_WITH : DF_TERM_LIKE,
		function == F_TEXTNLIKE ? negate(wanted) : wanted, &operands);
}

static DfTerm *
analyze_operator(Analysis *analysis, DfTermKind kind, OpExpr *op, int wanted)
{
	DfOperands operands;
	DfTerm *term;

	for (int side = 0; side < 2; side++)
	{
		if (df_match_operands(analysis->table, op->opno, op->inputcollid,
							  op->args, side, &operands) &&
			is_constant(operands.other))
			return make_term(kind, wanted, &operands);
	}
	if (kind == DF_TERM_DISTINCT)
		return NULL;
	term = analyze_pattern(analysis, get_opcode(op->opno), op->inputcollid,
						   op->args, wanted);
	return term != NULL ? term : analyze_boolean(analysis, (Expr *) op, wanted);
}

static DfTerm *
analyze_call(Analysis *analysis, FuncExpr *call, int wanted)
{
	DfTerm *term = analyze_pattern(analysis, call->funcid, call->inputcollid,
								   call->args, wanted);

	return term != NULL ? term :
						  analyze_boolean(analysis, (Expr *) call, wanted);
}

static DfTerm *
analyze_array(Analysis *analysis, ScalarArrayOpExpr *op, int wanted)
{
	DfOperands operands;

	if (!df_match_operands(analysis->table, op->opno, op->inputcollid, op->args,
						   0, &operands) ||
		operands.comparison != (op->useOr ? DF_EQUAL : DF_NOT_EQUAL) ||
		!is_constant(operands.other))
		return NULL;
	return make_term(DF_TERM_ANY, op->useOr ? wanted : negate(wanted),
					 &operands);
}

/* NULL if the core cannot evaluate the expression. */
static DfTerm *
recognize(Analysis *analysis, Expr *expr, int wanted)
{
	if (is_constant(expr))
		return make_term(DF_TERM_CONSTANT, wanted,
						 &(DfOperands){.other = expr});

	switch (nodeTag(expr))
	{
		case T_BoolExpr:
			return analyze_branch(analysis, (BoolExpr *) expr, wanted);
		case T_BooleanTest:
			return analyze_boolean_test(analysis, (BooleanTest *) expr, wanted);
		case T_NullTest:
			return analyze_null_test(analysis, (NullTest *) expr, wanted);
		case T_OpExpr:
			return analyze_operator(analysis, DF_TERM_COMPARE, (OpExpr *) expr,
									wanted);
		case T_DistinctExpr:
			return analyze_operator(analysis, DF_TERM_DISTINCT, (OpExpr *) expr,
									wanted);
		case T_ScalarArrayOpExpr:
			return analyze_array(analysis, (ScalarArrayOpExpr *) expr, wanted);
		case T_FuncExpr:
			return analyze_call(analysis, (FuncExpr *) expr, wanted);
		default:
			return analyze_boolean(analysis, expr, wanted);
	}
}

static DfTerm *
analyze(Analysis *analysis, Expr *expr, int wanted)
{
	DfTerm *term = NULL;

	if (++analysis->depth <= MAX_TERM_DEPTH)
		term = recognize(analysis, expr, wanted);
	analysis->depth--;
	return term != NULL ? term : make_term(DF_TERM_UNKNOWN, 0, NULL);
}

DfTerm *
df_analyze_clause(const DfTable *table, Expr *clause)
{
	return analyze(&(Analysis){table, 0}, clause, DF_IS_TRUE);
}
