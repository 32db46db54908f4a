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
 * DF_MISFIT.  Rewritten text goes in the arena.  So a row must not be converted
 * twice.  DF_TYPE_OTHER is left alone, spelling and all.
 *
 * For DF_TYPE_TEXT, DF_NESTED counts as DF_RAW.
 */
extern DfStatus df_convert(const DfType *type, DfVector *vector,
						   const DfSelection *rows, DfArena *arena,
						   DfError *err);

/*
 * The same for one DF_RAW scalar, except that nothing is rewritten: where this
 * returns false, the scalar is as it was.
 */
extern bool df_convert_scalar(const DfType *type, DfScalar *scalar);

/*
 * Give text the value and size that a cast in SQL would, where it is spelt
 * plainly.  That allows less than a file does.  The type has no modifier.
 */
extern bool df_cast_text(const DfType *type, DfString text, DfScalar *result);

/*
 * Ahead of df_convert(), convert any entries that vector code finds to be plain
 * numbers: a minus or none, no leading zero, and digits on both sides of any
 * separator.  Returns true if no DF_RAW entry is left.
 */
extern bool df_convert_plain_numbers(const DfType *type, DfVector *vector,
									 const DfSelection *rows);

#endif
