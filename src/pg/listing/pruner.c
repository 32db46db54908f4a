/*-------------------------------------------------------------------------
 *
 * pruner.c
 *	  Judge SQL conditions by the columns that a path has given so far.
 *
 * The executor evaluates them, so collations, casts and functions mean just
 *what they do for rows.  A part that needs a column not yet known counts as
 *true, which is safe under AND and OR.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "pg/listing/pruner.h"

typedef struct Test
{
	/* AND and OR */
	bool is_or;
	List *children;

	/* Anything else */
	Bitmapset *columns;
	ExprState *qual;
} Test;

struct DfPruner
{
	Test *test;
	Bitmapset *columns;
	ExprContext *econtext;
};

/* Gather the columns, and say whether something else of a row is used. */
static bool
gather_columns(Node *node, void *context)
{
	Bitmapset **columns = context;

	if (node == NULL)
		return false;
	if (!IsA(node, Var))
		return expression_tree_walker(node, gather_columns, context);
	if (((Var *) node)->varattno <= 0)
		return true;
	*columns = bms_add_member(*columns, ((Var *) node)->varattno - 1);
	return false;
}

static Test *prepare_test(DfPruner *pruner, Expr *clause, PlanState *parent);

static Test *
prepare_tests(DfPruner *pruner, List *clauses, bool is_or, PlanState *parent)
{
	Test *test = palloc0(sizeof(Test));
	ListCell *cell;

	check_stack_depth();
	test->is_or = is_or;
	foreach (cell, clauses)
		test->children =
			lappend(test->children, prepare_test(pruner, lfirst(cell), parent));
	return test;
}

static Test *
prepare_test(DfPruner *pruner, Expr *clause, PlanState *parent)
{
	Bitmapset *columns = NULL;
	Test *test;

	if (is_andclause(clause) || is_orclause(clause))
		return prepare_tests(pruner, ((BoolExpr *) clause)->args,
							 is_orclause(clause), parent);

	/* What no path can decide is an AND of nothing. */
	test = palloc0(sizeof(Test));
	if (gather_columns((Node *) clause, &columns))
		return test;
	test->columns = columns;
	test->qual = ExecInitQual(list_make1(clause), parent);
	pruner->columns = bms_add_members(pruner->columns, columns);
	return test;
}

DfPruner *
df_pruner_create(const DfTable *table, List *clauses, PlanState *parent)
{
	DfPruner *pruner = palloc0(sizeof(DfPruner));

	pruner->test = prepare_tests(pruner, clauses, false, parent);
	pruner->econtext = parent != NULL ? CreateExprContext(parent->state) :
										CreateStandaloneExprContext();
	return pruner;
}

const Bitmapset *
df_pruner_columns(const DfPruner *pruner)
{
	return pruner->columns;
}

static bool
may_pass(const Test *test, ExprContext *econtext, const Bitmapset *known)
{
	ListCell *cell;

	if (test->qual != NULL)
		return !bms_is_subset(test->columns, known) ||
			   ExecQual(test->qual, econtext);

	check_stack_depth();
	foreach (cell, test->children)
	{
		if (may_pass(lfirst(cell), econtext, known) == test->is_or)
			return test->is_or;
	}
	return !test->is_or;
}

bool
df_pruner_allows(DfPruner *pruner, TupleTableSlot *slot, const Bitmapset *known)
{
	ResetExprContext(pruner->econtext);
	pruner->econtext->ecxt_scantuple = slot;
	return may_pass(pruner->test, pruner->econtext, known);
}
