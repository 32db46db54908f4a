/*-------------------------------------------------------------------------
 *
 * convert.h
 *	  Fast conversion of text to the common types.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_CONVERT_H
#define DF_BATCH_CONVERT_H

#include "base/arena.h"
#include "base/error.h"
#include "batch/vector.h"

/*
 * Convert, in place, the DF_RAW entries of these rows of a vector without
 * codes.  An entry becomes DF_VALUE only if it is certain what the backend
 * would make of it.  Otherwise it stays DF_RAW, with the column's pattern or
 * decimal separator already undone (the backend knows neither), or becomes
 * DF_MISFIT.  Rewritten text goes in the arena.
 *
 * For DF_TYPE_TEXT and DF_TYPE_JSON, DF_NESTED counts as DF_RAW.
 */
extern DfStatus df_convert(const DfType *type, DfVector *vector,
						   const DfSelection *rows, DfArena *arena,
						   DfError *err);

#endif
