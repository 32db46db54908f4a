/*-------------------------------------------------------------------------
 *
 * time_pattern.h
 *	  Dates and times spelt by a Spark (dd/MM/yyyy) or strftime (%d) pattern.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_TIME_PATTERN_H
#define DF_BATCH_TIME_PATTERN_H

#include "base/arena.h"
#include "base/error.h"

typedef struct DfTimePattern DfTimePattern;

typedef struct DfParsedTime
{
	int64_t micros; /* since 2000, as the clock shows it */
	bool has_offset;
	int offset_seconds; /* east of UTC */
} DfParsedTime;

/* A pattern letter that is not supported is an error. */
extern DfStatus df_time_pattern_compile(const char *text, DfArena *arena,
										const DfTimePattern **pattern,
										DfError *err);

/* The pattern as it was written. */
extern const char *df_time_pattern_text(const DfTimePattern *pattern);

/* False unless all the text fits the pattern and is a real date and time. */
extern bool df_time_pattern_parse(const DfTimePattern *pattern, DfString text,
								  DfParsedTime *time);

#endif
