/*-------------------------------------------------------------------------
 *
 * condition_plan.h
 *	  A condition whose operands have yet to be evaluated.
 *
 * condition_plan.c makes one from SQL, and condition_build.c turns it into the
 * core's DfCondition.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_CONDITION_PLAN_H
#define DF_PG_FDW_CONDITION_PLAN_H

#include "pg/fdw/conditions.h"

typedef enum DfTestKind
{
	DF_TEST_AND,
	DF_TEST_OR,
	DF_TEST_UNKNOWN,
	DF_TEST_CONSTANT, /* the operand is true; there is no column */
	DF_TEST_NULL,
	DF_TEST_COMPARE,
	DF_TEST_DISTINCT,
	DF_TEST_IN, /* the operand is an array */
	DF_TEST_LIKE,
	DF_TEST_PREFIX
} DfTestKind;

struct DfConditionPlan
{
	DfTestKind kind;
	List *children;

	bool negated; /* true where the test is false, but not where it is NULL */
	int column;
	DfTypeId type;
	DfComparison comparison; /* with the column on the left */
	Expr *operand;
	ExprState *operand_state;
};

#endif
