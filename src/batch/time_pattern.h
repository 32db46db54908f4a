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
#include "batch/calendar.h"

typedef struct DfTimePattern DfTimePattern;

/* A pattern letter that is not supported is an error. */
extern DfStatus df_time_pattern_compile(const char *text, DfArena *arena,
										const DfTimePattern **pattern,
										DfError *err);

/* The pattern as it was written. */
extern const char *df_time_pattern_text(const DfTimePattern *pattern);

/*
 * False unless all the text fits the pattern and is a real date and time in the
 * years 1 to 9999.  What the pattern lacks is as in 1970-01-01 00:00:00.  The
 * text need not be padded.
 */
extern bool df_time_pattern_parse(const DfTimePattern *pattern, DfString text,
								  DfParsedTime *time);

/* The room that df_time_pattern_format() needs. */
extern size_t df_time_pattern_max_length(const DfTimePattern *pattern);

/* Spell a time that is not BC, and return the length.  No NUL is added. */
extern size_t df_time_pattern_format(const DfTimePattern *pattern,
									 const DfParsedTime *time, char *out);

#endif
