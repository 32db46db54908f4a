/*-------------------------------------------------------------------------
 *
 * order.h
 *	  How values compare: as in PostgreSQL, with text in byte order.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_ORDER_H
#define DF_BATCH_ORDER_H

#include "batch/vector.h"

/* Whether df_ordinal() applies. */
static inline bool
df_type_has_ordinals(DfTypeId type)
{
	return type < DF_TYPE_TEXT && type != DF_TYPE_DECIMAL;
}

/*
 * From a float's bits.  Both zeros are one value, and so are all NaNs, which
 * come last.
 */
static inline int64_t
df_float_ordinal(int64_t bits)
{
	const int64_t infinity = INT64_C(0x7FF) << 52;
	int64_t magnitude = bits & INT64_MAX;
	int64_t ordinal = bits < 0 ? -magnitude : magnitude;

	return magnitude > infinity ? INT64_MAX : ordinal;
}

/* An integer that sorts as the value does. */
static inline int64_t
df_ordinal(DfTypeId type, DfValue value)
{
	return df_type_is_float(type) ? df_float_ordinal(value.integer) :
									value.integer;
}

/* A value that has this ordinal. */
static inline DfValue
df_ordinal_value(DfTypeId type, int64_t ordinal)
{
	if (df_type_is_float(type) && ordinal < 0)
		ordinal = -ordinal | INT64_MIN;
	return (DfValue){.integer = ordinal};
}

/* The one form that equal decimals share. */
static inline DfScalar
df_decimal_trim(DfScalar decimal)
{
	while (decimal.size > 0 && decimal.value.integer % 10 == 0)
	{
		decimal.value.integer /= 10;
		decimal.size--;
	}
	return decimal;
}

/* A decimal's digits at another scale, rounded down. */
extern __int128 df_decimal_floor(DfScalar decimal, uint32_t scale, bool *exact);

/* Negative, zero or positive.  Both are DF_VALUE. */
extern int df_scalar_compare(DfTypeId type, DfScalar a, DfScalar b);

#endif
