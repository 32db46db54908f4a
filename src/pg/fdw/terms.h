/*-------------------------------------------------------------------------
 *
 * terms.h
 *	  SQL conditions, analyzed but not yet given their values.
 *
 * A boolean expression is true, false or NULL.  A term asks whether it is one
 * of a set of these, which lets NOT and IS NOT TRUE sink to the leaves.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FDW_TERMS_H
#define DF_PG_FDW_TERMS_H

#include "nodes/execnodes.h"

#include "pg/fdw/operands.h"

/* Bits, for sets of outcomes. */
#define DF_IS_TRUE 1
#define DF_IS_FALSE 2
#define DF_IS_NULL 4

typedef enum DfTermKind
{
	DF_TERM_AND,
	DF_TERM_OR,
	DF_TERM_UNKNOWN,	/* not for the core */
	DF_TERM_CONSTANT,	/* a boolean that involves no column */
	DF_TERM_IS_NULL,	/* column IS NULL */
	DF_TERM_COMPARE,	/* column < other, and so on */
	DF_TERM_DISTINCT,	/* column IS DISTINCT FROM other */
	DF_TERM_ANY,		/* column = ANY (other) */
	DF_TERM_LIKE,		/* column LIKE other */
	DF_TERM_STARTS_WITH /* starts_with(column, other) */
} DfTermKind;

typedef struct DfTerm
{
	DfTermKind kind;
	List *children; /* AND and OR */

	/* Leaves */
	int wanted; /* the outcomes for which the term holds */
	DfOperands operands;
	ExprState *other; /* left for whoever runs the term */
} DfTerm;

/* The term that holds where a clause is true. */
extern DfTerm *df_analyze_clause(const DfTable *table, Expr *clause);

#endif
