/*-------------------------------------------------------------------------
 *
 * group_keys.h
 *	  The keys of a batch's rows, in the form in which groups have them.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_AGGREGATE_GROUP_KEYS_H
#define DF_BATCH_AGGREGATE_GROUP_KEYS_H

#include <endian.h>

#include "batch/formula.h"
#include "batch/packed.h"

/*
 * A key's value in sixteen bytes.  The last one is a tag, so that short text
 * lies at the front, in order.
 */
typedef struct DfKeyCell
{
	DfValue low;
	uint64_t high;
} DfKeyCell;

#define DF_KEY_TAG_SHIFT 56

enum
{
	DF_KEY_NULL,
	DF_KEY_NUMBER,	   /* the scale of a decimal is in "high" */
	DF_KEY_LONG_TEXT,  /* "low" points to it; the length is in "high" */
	DF_KEY_INLINE_TEXT /* plus the length */
};

/* Both arrays are by row, and defined for the rows that were encoded. */
typedef struct DfGroupKeys
{
	int nkeys;
	const DfFormula *const *formulas;
	uint64_t hashes[DF_BATCH_ROWS];
	DfKeyCell cells[]; /* "nkeys" for each row */
} DfGroupKeys;

/* For df_free(); NULL if there is no memory. */
extern DfGroupKeys *df_group_keys_create(const DfFormula *const *formulas,
										 int nkeys);

/* Given the vector of each key, whose long text is not copied. */
extern void df_group_keys_encode(DfGroupKeys *keys,
								 const DfVector *const *vectors,
								 const DfSelection *rows);

/* Short text stays in the cell. */
extern DfScalar df_key_cell_scalar(const DfKeyCell *cell);

static inline unsigned
df_key_cell_tag(DfKeyCell cell)
{
	return (unsigned) (le64toh(cell.high) >> DF_KEY_TAG_SHIFT);
}

static inline DfString
df_key_cell_long_text(DfKeyCell cell)
{
	return (DfString){cell.low.text, (uint32_t) le64toh(cell.high)};
}

static inline bool
df_key_cells_equal(DfKeyCell a, DfKeyCell b)
{
	return a.high == b.high && (a.low.integer == b.low.integer ||
								(df_key_cell_tag(a) == DF_KEY_LONG_TEXT &&
								 df_padded_equal(df_key_cell_long_text(a),
												 df_key_cell_long_text(b))));
}

#endif
