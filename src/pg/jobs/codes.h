/*-------------------------------------------------------------------------
 *
 * codes.h
 *	  Sets of 64-bit codes, which stand for keys.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_JOBS_CODES_H
#define DF_PG_JOBS_CODES_H

#include "lib/stringinfo.h"

#include "base/common.h"

typedef struct DfCodeRange
{
	int64 first;
	int64 last;
} DfCodeRange;

typedef struct DfCodes
{
	DfCodeRange *ranges;
	size_t count;
	size_t capacity;
	bool is_sorted; /* and no ranges overlap */
} DfCodes;

extern DfCodes *df_codes_create(void);
extern void df_codes_add(DfCodes *codes, int64 code);

/* The range of the code just added.  The caller may lengthen it until the next. */
static inline DfCodeRange *
df_codes_latest(DfCodes *codes)
{
	return &codes->ranges[codes->count - 1];
}

/* True if some code was added twice; any *repeated is then one such. */
extern bool df_codes_sort(DfCodes *codes, int64 *repeated);

/* The set must be sorted. */
extern bool df_codes_contain(const DfCodes *codes, int64 code);

/* Append the stored form of up to "count" ranges, from the one at "start". */
extern void df_codes_encode(const DfCodes *codes, size_t start, size_t count,
							StringInfo bytes);

/* Add the codes of one stored form. */
extern void df_codes_decode(DfCodes *codes, DfString bytes);

#endif
