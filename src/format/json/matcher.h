/*-------------------------------------------------------------------------
 *
 * matcher.h
 *	  Find the values of a table's columns in JSON records.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_JSON_MATCHER_H
#define DF_FORMAT_JSON_MATCHER_H

#include "format/json/route.h"
#include "format/spec.h"

/* One thread's working state for a spec, which must outlive it. */
typedef struct DfJsonMatcher DfJsonMatcher;

/*
 * A value's text and the white space after it, as offsets from some base.
 * Zeroed, there is no value.
 */
typedef struct DfJsonSpan
{
	uint32_t start;
	uint32_t end;
} DfJsonSpan;

/*
 * Where among a record's spans a wanted column's value is: the first of two
 * that has one.  Span 0 is the record itself.
 */
typedef struct DfJsonSlots
{
	int by_path;
	int by_flat_name;
} DfJsonSlots;

extern DfStatus df_json_matcher_create(const DfReadSpec *spec,
									   DfJsonMatcher **matcher, DfError *err);
extern void df_json_matcher_free(DfJsonMatcher *matcher);

/* How many spans a record has. */
extern int df_json_span_count(const DfJsonMatcher *matcher);
extern DfJsonSlots df_json_slots(const DfJsonMatcher *matcher, int column);

/* Whether any column could be in a record that starts with this character. */
extern bool df_json_fits_table(const DfJsonMatcher *matcher, char kind);

/* Fill in a record's zeroed spans.  "base" precedes the tape's text. */
extern DfStatus df_json_match(DfJsonMatcher *matcher, const DfJsonTape *tape,
							  uint32_t record, const char *base,
							  DfJsonSpan *spans, DfError *err);

/*
 * While it surveys, the matcher looks for every stored column, wanted or not,
 * and remembers which it has seen since this call.
 */
extern void df_json_set_survey(DfJsonMatcher *matcher, bool survey);
extern bool df_json_saw_column(const DfJsonMatcher *matcher, int column);

#endif
