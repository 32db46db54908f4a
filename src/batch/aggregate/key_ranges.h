/*-------------------------------------------------------------------------
 *
 * key_ranges.h
 *	  Number the combinations of keys that have few possible values.
 *
 * Each key is one digit of that number.  An integer's digit is its distance
 * from the start of a range, which grows to hold what is met.  A text's is its
 * code.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_KEY_RANGES_H
#define DF_BATCH_AGGREGATE_KEY_RANGES_H

#include "batch/aggregate/groups.h"

typedef struct DfKeyRange
{
	int64_t lowest;
	uint32_t length;
} DfKeyRange;

/* Zeroed, all ranges are empty. */
typedef struct DfKeyRanges
{
	bool are_too_wide; /* for good */
	uint64_t version;  /* changes whenever a range does */
	DfKeyRange of_key[DF_MAX_GROUP_KEYS];
} DfKeyRanges;

/* Whether equal values of a type are equal as integers. */
static inline bool
df_type_has_ranges(const DfType *type)
{
	return type->id < DF_TYPE_FLOAT32 &&
		   (type->id != DF_TYPE_DECIMAL || type->precision >= 0);
}

/*
 * Set numbers[row] for these rows, and return how many numbers there can be.  0
 * if that would be more than "most", or a key has neither a range nor codes.
 */
extern size_t df_number_by_ranges(DfKeyRanges *ranges,
								  const DfAggregation *aggregation,
								  const DfVector *const *keys,
								  const DfSelection *rows, size_t most,
								  uint32_t *numbers);

#endif
