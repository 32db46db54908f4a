/*-------------------------------------------------------------------------
 *
 * spelling.h
 *	  How folders spell values, and where that puts them among the keys.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_SPELLING_H
#define DF_STORE_SPELLING_H

#include "batch/calendar.h"
#include "store/ranges.h"

/* Digits, with an optional minus sign. */
extern bool df_is_spelt_as_integer(DfString text);

/*
 * Read a real date from the start of the text, as in 2024-01-05, 2024-1-5 or
 * 20240105, and return its length; 0 if there is none.
 */
extern size_t df_read_spelt_date(DfString text, DfDate *date);

/* Whether this can follow a date as its time of day, and perhaps an offset. */
extern bool df_is_spelt_as_clock(DfString text);

/*
 * Where folders with these values of the type may be: ranges of the part of
 * their keys that starts with the value.  Unless "year_only", a slash follows
 * the value.
 */
extern DfStatus df_spelt_ranges(const DfRanges *values, DfTypeId type,
								bool year_only, DfArena *arena, DfRanges *spelt,
								DfError *err);

#endif
