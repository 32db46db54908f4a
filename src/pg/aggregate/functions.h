/*-------------------------------------------------------------------------
 *
 * functions.h
 *	  The aggregate functions that the workers can compute parts of.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_AGGREGATE_FUNCTIONS_H
#define DF_PG_AGGREGATE_FUNCTIONS_H

#include "fmgr.h"
#include "nodes/primnodes.h"

#include "batch/aggregate/subtotal.h"
#include "pg/table.h"

/* The form in which a function's combining step takes a partial result. */
typedef enum DfPartialForm
{
	DF_PARTIAL_COUNT,
	DF_PARTIAL_INT8_SUM,
	DF_PARTIAL_INT8_PAIR,	  /* count and sum */
	DF_PARTIAL_INT128_STATE,  /* int8_avg_ or numeric_poly_serialize()'s */
	DF_PARTIAL_NUMERIC_STATE, /* numeric_avg_ or numeric_serialize()'s */
	DF_PARTIAL_FLOAT4_SUM,
	DF_PARTIAL_FLOAT8_SUM,
	DF_PARTIAL_FLOAT8_TRIPLE, /* count, sum and sum of squares */
	DF_PARTIAL_EXTREME,

	/* These have none: only a finished result can be made. */
	DF_FINAL_DURATION,
	DF_FINAL_DISTINCT_COUNT,
	DF_FINAL_PERCENTILE_CONT,
	DF_FINAL_PERCENTILE_DISC
} DfPartialForm;

typedef struct DfPushedAggregate
{
	DfAggregate aggregate;
	DfPartialForm form;
	bool is_average;
	PGFunction finish;		/* for DF_PARTIAL_FLOAT8_TRIPLE */
	Expr *argument;			/* NULL for count(*) */
	const Const *fractions; /* of a percentile: one, or an array */
} DfPushedAggregate;

/* Whether a result can be made without the Agg node. */
static inline bool
df_has_final_form(const DfPushedAggregate *pushed)
{
	return pushed->aggregate.function != DF_SUM_SQUARES;
}

static inline bool
df_has_partial_form(const DfPushedAggregate *pushed)
{
	return pushed->form < DF_FINAL_DURATION;
}

/*
 * False unless the call gives exactly PostgreSQL's result that way.  Every Var
 * in it must be of the table.
 */
extern bool df_push_aggregate(const DfTable *table, const Aggref *call,
							  DfPushedAggregate *pushed);

#endif
