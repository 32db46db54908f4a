/*-------------------------------------------------------------------------
 *
 * records.h
 *	  Find the records of a chunk, checked and ready to be walked.
 *
 * Zero a DfJsonRecords before its first chunk, and free its tape after the
 * last.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_JSON_RECORDS_H
#define DF_FORMAT_JSON_RECORDS_H

#include "format/json/splitter.h"
#include "format/json/syntax_error.h"

typedef enum DfJsonFind
{
	DF_JSON_RECORD,	  /* see "record" */
	DF_JSON_BAD_LINE, /* see "error", whose text is the line */
	DF_JSON_BROKEN,	  /* see "error"; every later call finds the same */
	DF_JSON_END
} DfJsonFind;

typedef struct DfJsonRecords
{
	/* What was found last, valid until the next call. */
	DfJsonTape tape;
	uint32_t record;
	DfJsonSyntaxError error;

	/* Of the chunk so far. */
	bool saw_value;		/* at the top level, and not in a bad line */
	bool route_matched; /* a record, or an empty list where they would be */

	/* The rest is private. */
	DfJsonRoute route;
	DfString chunk;
	DfJsonChunkState state; /* with the place at "token" */
	uint32_t token;			/* the first that is not done with */
	uint32_t limit;			/* the tokens before this one may be walked */
	bool whole;				/* nothing on the tape goes on past its end */
	size_t window;			/* how much text to scan next */
	const char *resume;		/* scan from here, in place of using the tape */
	const char *suspect;	/* lines before this must each stand alone */
} DfJsonRecords;

extern void df_json_records_begin(DfJsonRecords *records,
								  const DfJsonRoute *route,
								  const DfChunk *chunk);

/* Have all of the chunk just begun on the tape, unless it has faults. */
static inline void
df_json_records_scan_at_once(DfJsonRecords *records)
{
	records->window = records->chunk.len;
}

extern DfStatus df_json_records_next(DfJsonRecords *records, DfJsonFind *found,
									 DfError *err);

#endif
