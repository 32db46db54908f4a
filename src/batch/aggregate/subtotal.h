/*-------------------------------------------------------------------------
 *
 * subtotal.h
 *	  The running state of one aggregate in one group.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_SUBTOTAL_H
#define DF_BATCH_AGGREGATE_SUBTOTAL_H

#include <math.h>

#include "base/arena.h"
#include "base/error.h"
#include "batch/aggregate/value_list.h"
#include "batch/decimal.h"
#include "batch/formula.h"
#include "batch/order.h"

typedef enum DfFunction
{
	DF_COUNT_ROWS,
	DF_COUNT_VALUES,
	DF_SUM,		 /* counts the values too, so it serves for an average */
	DF_VARIANCE, /* of floats: a sum, and the squared deviations from the mean */
	DF_SUM_SQUARES,	  /* too; of integers, or decimals of one scale up to 9 */
	DF_SUM_DURATIONS, /* of microseconds, with their whole days apart */
	DF_MINIMUM,
	DF_MAXIMUM,			/* text is in byte order */
	DF_COLLECT,			/* the values, as df_rank_key() has them */
	DF_COLLECT_DISTINCT /* their ordinals, less some of the duplicates */
} DfFunction;

typedef struct DfAggregate
{
	DfFunction function;
	const DfFormula *argument; /* unless it counts rows */
	DfType type;			   /* the argument's */
} DfAggregate;

static inline bool
df_function_collects(DfFunction function)
{
	return function == DF_COLLECT || function == DF_COLLECT_DISTINCT;
}

/* The number whole + fraction / 10^scale, the two having the same sign. */
typedef struct DfExact
{
	DfInt128 whole;
	DfInt128 fraction;
	int scale;
} DfExact;

/* What a state amounts to. */
typedef struct DfSubtotal
{
	int64_t count; /* except for MINIMUM and MAXIMUM */

	DfExact sum; /* its scale is the greatest of its values' */
	DfExact sum_of_squares;
	int64_t days;			   /* SUM_DURATIONS; the rest is in "sum" */
	const DfValueList *values; /* both COLLECTs */
	double real;			   /* a SUM of floats */
	double squares;			   /* VARIANCE */
	DfScalar extreme; /* MINIMUM and MAXIMUM; DF_NULL if there is none */
} DfSubtotal;

/* Rows of a batch, and for each the state that it belongs to. */
typedef struct DfStateUpdate
{
	const DfSelection *rows;
	char *const *groups; /* parallel to rows->rows */
	size_t offset;		 /* of the state within a group */
	bool one_group;		 /* then only the first is given */
	const DfVector *vector;

	/* Plus the row, this orders the rows of a scan.  It is never zero. */
	uint64_t position;
} DfStateUpdate;

/* An integer that sorts as a value does, but with -0 before 0. */
static inline int64_t
df_rank_key(DfTypeId type, DfValue value)
{
	return df_ordinal(type, value) - (df_type_is_float(type) &&
									  signbit(value.real) &&
									  !isnan(value.real));
}

static inline DfValue
df_rank_key_value(DfTypeId type, int64_t key)
{
	if (df_type_is_float(type) && key < 0)
		key = -(key + 1) | INT64_MIN;
	return (DfValue){.integer = key};
}

/* A state is this many bytes, a multiple of eight, and starts as zeros. */
extern size_t df_state_size(const DfAggregate *aggregate);

/* Whether df_state_refuses() applies to this aggregate's values. */
extern bool df_state_is_choosy(const DfAggregate *aggregate);

/*
 * Whether it is a DF_VALUE whose effect only the backend gets exactly right.
 * Sums, and sums of squares, of 2^63 of the other floats are finite, and 2^47
 * of the other squares fit in 128 bits.
 */
static inline bool
df_state_refuses(const DfAggregate *aggregate, DfScalar scalar)
{
	DfTypeId type = aggregate->type.id;
	int64_t limit = INT64_C(1) << 40;

	if (scalar.state != DF_VALUE)
		return false;
	if (aggregate->function == DF_SUM_SQUARES)
		return scalar.value.integer <= -limit || scalar.value.integer >= limit;
	if (type == DF_TYPE_DECIMAL)
		return scalar.size > DF_MAX_DECIMAL_DIGITS;
	return !(fabs(scalar.value.real) <=
			 (type == DF_TYPE_FLOAT32 ? 1e18 : 1e140));
}

/* Text that a state keeps is copied to the arena. */
extern DfStatus df_states_update(const DfAggregate *aggregate,
								 const DfStateUpdate *update, DfArena *arena,
								 DfError *err);
extern DfStatus df_state_merge(const DfAggregate *aggregate, void *into,
							   const void *from, DfArena *arena, DfError *err);

/*
 * This sets only the fields that the aggregate has: clearing the rest is slow.
 */
extern void df_state_subtotal(const DfAggregate *aggregate, const void *state,
							  DfSubtotal *total);

#endif
