/*-------------------------------------------------------------------------
 *
 * like.h
 *	  SQL's LIKE on UTF-8 text, comparing bytes.
 *
 * A pattern has backslash escapes, and does not end in the middle of one.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_LIKE_H
#define DF_BATCH_LIKE_H

#include "base/common.h"

typedef enum DfLikeShape
{
	DF_LIKE_PREFIX,	   /* abc% */
	DF_LIKE_SUFFIX,	   /* %abc */
	DF_LIKE_SUBSTRING, /* %abc% */
	DF_LIKE_GENERAL
} DfLikeShape;

/*
 * Classify a pattern and find its longest literal part, which every match
 * contains.  That is written to "room", which is as long as the pattern.
 */
extern DfLikeShape df_like_analyze(DfString pattern, char *room,
								   DfString *literal);

/* Takes at most the product of the two lengths. */
extern bool df_like_match(DfString pattern, DfString text);

/* The text must be padded. */
extern bool df_text_contains(DfString text, DfString part);

#endif
