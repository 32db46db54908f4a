/*-------------------------------------------------------------------------
 *
 * order.c
 *	  How values compare.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/order.h"

__int128
df_decimal_floor(DfScalar decimal, uint32_t scale, bool *exact)
{
	__int128 digits = decimal.value.integer;

	*exact = true;
	for (uint32_t i = decimal.size; i < scale; i++)
		digits *= 10;
	for (uint32_t i = scale; i < decimal.size; i++)
	{
		*exact &= digits % 10 == 0;
		digits = digits / 10 - (digits % 10 < 0);
	}
	return digits;
}

int
df_scalar_compare(DfTypeId type, DfScalar a, DfScalar b)
{
	if (type == DF_TYPE_TEXT)
		return df_string_compare(df_scalar_text(a), df_scalar_text(b));
	if (type == DF_TYPE_DECIMAL)
	{
		uint32_t scale = DF_MAX(a.size, b.size);
		bool exact;
		__int128 left = df_decimal_floor(a, scale, &exact);
		__int128 right = df_decimal_floor(b, scale, &exact);

		return DF_COMPARE(left, right);
	}
	return DF_COMPARE(df_ordinal(type, a.value), df_ordinal(type, b.value));
}
