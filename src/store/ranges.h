/*-------------------------------------------------------------------------
 *
 * ranges.h
 *	  Sets of byte strings, as sorted ranges.
 *
 * They hold both keys and the values that a condition allows a column, which
 * are encoded as strings that sort as the values do.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_RANGES_H
#define DF_STORE_RANGES_H

#include "base/arena.h"
#include "base/buffer.h"
#include "batch/condition.h"

typedef struct DfRange
{
	DfString low;
	DfString high; /* exclusive; "data" is NULL if there is no end */
} DfRange;

typedef struct DfRanges
{
	size_t count;
	const DfRange *ranges; /* ascending, and apart */
	bool has_null;
} DfRanges;

/* Zero it and set the arena.  A lack of memory is reported at the end. */
typedef struct DfRangeBuilder
{
	DfArena *arena;
	DfBuffer ranges; /* of DfRange */
	bool has_null;
} DfRangeBuilder;

/* These copy their strings.  Ranges may come in any order, and overlap. */
extern void df_ranges_add(DfRangeBuilder *builder, DfString low, DfString high);
extern void df_ranges_add_prefix(DfRangeBuilder *builder, DfString prefix);

/* Frees the builder's own memory, even if it fails. */
extern DfStatus df_ranges_finish(DfRangeBuilder *builder, DfRanges *ranges,
								 DfError *err);

/* Whether the set has every string, NULL aside. */
extern bool df_ranges_are_unbounded(const DfRanges *ranges);

/* The first range that ends after "from", or NULL. */
extern const DfRange *df_ranges_seek(const DfRanges *ranges, DfString from);

/* Whether any string from "first" to "last", inclusive, is in the set. */
extern bool df_ranges_overlap(const DfRanges *ranges, DfString first,
							  DfString last);

/* The ranges that have strings with this prefix. */
extern DfRanges df_ranges_under(const DfRanges *ranges, DfString prefix);

/*
 * The values that a column may have in a row that satisfies the condition, and
 * perhaps others.  All its values start with "prefix", which may be empty.
 */
extern DfStatus df_condition_ranges(const DfCondition *condition, int column,
									DfString prefix, DfArena *arena,
									DfRanges *ranges, DfError *err);

#define DF_ENCODED_INTEGER_SIZE 8

/*
 * A value as it is in ranges; false if its type has no such form.  "room" must
 * outlive the result.
 */
extern bool df_encode_value(DfTypeId type, DfScalar scalar,
							char room[DF_ENCODED_INTEGER_SIZE],
							DfString *encoded);

/* The ends, inclusive, of a range of a type that is held as an integer. */
extern void df_decode_range(const DfRange *range, int64_t *first,
							int64_t *last);

#endif
