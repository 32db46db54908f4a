/*-------------------------------------------------------------------------
 *
 * pruner.c
 *	  Judge SQL conditions by the columns that a path has given so far.
 *
 * The executor evaluates them, so collations, casts and functions mean just
 * what they do for rows.  A part that needs a column not yet known counts as
 * true, which is safe under AND and OR.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

#include "pg/listing/pruner.h"
#include "pg/types/guard.h"

/* A test that keeps failing is slow, and will soon fail for an object too. */
#define MAX_FAILURES 100

typedef struct Test
{
	/* AND and OR */
	bool is_or;
	List *children;

	/* Anything else */
	ExprState *qual;
	Bitmapset *columns;
	Bitmapset *parameters; /* PARAM_EXEC */
	bool can_fail;		   /* for some values of its columns */
	int nfailures;

	bool is_final; /* for a whole clause: the rows will not be checked again */
} Test;

struct DfPruner
{
	List *tests; /* one for each clause */
	Bitmapset *columns;
	ExprContext *econtext;
};

typedef struct Trial
{
	Test *test;
	ExprContext *econtext;
	bool passed;
} Trial;

/* Gather what a test uses, and say whether no path could decide it. */
static bool
gather_inputs(Node *node, void *context)
{
	Test *test = context;

	if (node == NULL)
		return false;
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC)
		test->parameters =
			bms_add_member(test->parameters, ((Param *) node)->paramid);
	if (!IsA(node, Var))
		return expression_tree_walker(node, gather_inputs, context);
	if (((Var *) node)->varattno <= 0)
		return true;
	test->columns = bms_add_member(test->columns, ((Var *) node)->varattno - 1);
	return false;
}

static Test *
prepare_test(Expr *clause, PlanState *parent)
{
	Test *test = palloc0(sizeof(Test));
	ListCell *cell;

	check_stack_depth();
	if (is_andclause(clause) || is_orclause(clause))
	{
		test->is_or = is_orclause(clause);
		foreach (cell, ((BoolExpr *) clause)->args)
		{
			Test *child = prepare_test(lfirst(cell), parent);

			test->children = lappend(test->children, child);
			test->columns = bms_add_members(test->columns, child->columns);
		}
	}
	else if (!gather_inputs((Node *) clause, test))
	{
		test->qual = ExecInitQual(list_make1(clause), parent);
		test->can_fail = contain_leaked_vars((Node *) clause) &&
						 !contain_subplans((Node *) clause);
	}

	/* What is left is an AND of nothing. */
	return test;
}

DfPruner *
df_pruner_create(const DfTable *table, List *clauses, PlanState *parent)
{
	DfPruner *pruner = palloc0(sizeof(DfPruner));
	ListCell *cell;

	foreach (cell, clauses)
	{
		Test *test = prepare_test(lfirst(cell), parent);

		test->is_final = true;
		for (int i = -1; (i = bms_next_member(test->columns, i)) >= 0;)
			test->is_final &= df_column_is_per_object(table, i);
		pruner->tests = lappend(pruner->tests, test);
		pruner->columns = bms_add_members(pruner->columns, test->columns);
	}
	pruner->econtext = parent != NULL ? CreateExprContext(parent->state) :
										CreateStandaloneExprContext();
	return pruner;
}

const Bitmapset *
df_pruner_columns(const DfPruner *pruner)
{
	return pruner->columns;
}

/* A sub-select must not start in a subtransaction that it would outlive. */
static bool
awaits_parameter(const Test *test, const ExprContext *econtext)
{
	for (int i = -1; (i = bms_next_member(test->parameters, i)) >= 0;)
	{
		if (econtext->ecxt_param_exec_vals[i].execPlan != NULL)
			return true;
	}
	return false;
}

static bool
run_trial(void *argument, DfInputFailure *failure)
{
	Trial *trial = argument;

	trial->passed = ExecQual(trial->test->qual, trial->econtext);
	return true;
}

/*
 * Given day=31/ in February, make_date() fails.  That must not fail the query
 * unless a row is there, so until then an error counts as true.
 */
static bool
may_pass_leaf(Test *test, ExprContext *econtext, bool is_final)
{
	Trial trial = {test, econtext, true};
	DfInputFailure failure = {0};

	if (is_final || !test->can_fail || awaits_parameter(test, econtext))
		return ExecQual(test->qual, econtext);
	if (test->nfailures < MAX_FAILURES &&
		!df_guard(run_trial, &trial, true, &failure))
		test->nfailures++;
	return trial.passed;
}

static bool
may_pass(Test *test, ExprContext *econtext, const Bitmapset *known,
		 bool is_final)
{
	ListCell *cell;

	if (test->qual != NULL)
		return !bms_is_subset(test->columns, known) ||
			   may_pass_leaf(test, econtext, is_final);

	check_stack_depth();
	foreach (cell, test->children)
	{
		if (may_pass(lfirst(cell), econtext, known, is_final) == test->is_or)
			return test->is_or;
	}
	return !test->is_or;
}

bool
df_pruner_allows(DfPruner *pruner, TupleTableSlot *slot, const Bitmapset *known,
				 bool is_object)
{
	ListCell *cell;

	ResetExprContext(pruner->econtext);
	pruner->econtext->ecxt_scantuple = slot;
	foreach (cell, pruner->tests)
	{
		Test *test = lfirst(cell);

		if (!may_pass(test, pruner->econtext, known,
					  is_object && test->is_final))
			return false;
	}
	return true;
}
