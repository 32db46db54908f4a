/*-------------------------------------------------------------------------
 *
 * condition.h
 *	  A condition on rows, in the form that the core can evaluate.
 *
 * Negation is pushed down to the leaves, so all that matters of any node is
 * whether it is true.  Constants have the representation of their column's
 * type, whatever type they had in SQL, but may lie outside its range.  A
 * condition is immutable: threads share it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_CONDITION_H
#define DF_BATCH_CONDITION_H

#include "batch/keyset.h"

/* ANDs and ORs within one another, which bounds a worker's recursion. */
#define DF_MAX_CONDITION_DEPTH 32

typedef enum DfConditionKind
{
	DF_COND_AND,	 /* of no children: true */
	DF_COND_OR,		 /* of no children: false */
	DF_COND_UNKNOWN, /* only the backend can tell, or else "keys" */
	DF_COND_IS_NULL,
	DF_COND_COMPARE, /* the column with one constant */
	DF_COND_IN,		 /* the column equals one of the constants */
	DF_COND_LIKE	 /* one constant: a pattern, with backslash escapes */
} DfConditionKind;

/* Each is the set of outcomes that it accepts.  Text is in byte order. */
typedef enum DfComparison
{
	DF_LESS = 1,
	DF_EQUAL = 2,
	DF_GREATER = 4,
	DF_LESS_EQUAL = DF_LESS | DF_EQUAL,
	DF_NOT_EQUAL = DF_LESS | DF_GREATER,
	DF_GREATER_EQUAL = DF_GREATER | DF_EQUAL
} DfComparison;

/* A row's columns are, or are not, among the keys of a join. */
typedef struct DfKeyTest
{
	const DfKeySet *set;
	int ncolumns;
	int columns[DF_MAX_KEY_COLUMNS];
	bool negated; /* also true of a row with a NULL in them */

	/* A join follows, so rows may pass wrongly, and none is undecided. */
	bool is_hint;

	/* A weaker condition of the other kinds, for skipping by statistics. */
	const struct DfCondition *implied;

	_Atomic uint64_t *removed; /* counts rows */
} DfKeyTest;

typedef struct DfCondition
{
	DfConditionKind kind;

	/* AND and OR */
	int nchildren;
	const struct DfCondition **children;

	/* Leaves.  NULL in the column satisfies only IS NULL. */
	int column;
	const struct DfFormula *formula; /* if not NULL, it replaces the column */
	DfTypeId type;
	bool negated;			 /* IS NULL, IN and LIKE */
	DfComparison comparison; /* COMPARE */
	int nconstants;
	const DfScalar *constants; /* all DF_VALUE */
	const DfKeySet *set;	   /* IN: the same constants, for looking up */

	const DfKeyTest *keys; /* UNKNOWN; or NULL */
} DfCondition;

static inline bool
df_condition_is_branch(const DfCondition *condition)
{
	return condition->kind == DF_COND_AND || condition->kind == DF_COND_OR;
}

/* Whether a leaf says nothing of the values that any one column may have. */
static inline bool
df_condition_is_opaque(const DfCondition *condition)
{
	return condition->kind == DF_COND_UNKNOWN || condition->formula != NULL;
}

/* The outcome that a negative, zero or positive order stands for. */
static inline DfComparison
df_comparison_outcome(int order)
{
	return (DfComparison) (1 << ((order >= 0) + (order > 0)));
}

/*
 * Whether the condition can be true of a row that has these values, whatever
 * its other columns hold.  Cheap enough to ask for every folder and object.
 */
extern bool df_condition_may_hold(const DfCondition *condition,
								  const DfConstant *constants, int nconstants);

#endif
