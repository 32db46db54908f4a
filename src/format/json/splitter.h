/*-------------------------------------------------------------------------
 *
 * splitter.h
 *	  Cut a JSON object into chunks that can be read by themselves.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_JSON_SPLITTER_H
#define DF_FORMAT_JSON_SPLITTER_H

#include "format/json/route.h"
#include "format/text_format.h"

typedef enum DfJsonLayout
{
	DF_JSON_UNDECIDED,
	DF_JSON_LINES,	 /* a malformed line is a bad record */
	DF_JSON_DOCUMENT /* any syntax error ends the reading */
} DfJsonLayout;

/* Zero it and set the route; there is nothing to free. */
typedef struct DfJsonSplitter
{
	DfJsonRoute route;
	DfJsonLayout layout;
	DfJsonPlace place; /* at the start of the unconsumed text */
	int64_t lines_consumed;
} DfJsonSplitter;

/* What DfChunk.state stands for. */
typedef struct DfJsonChunkState
{
	DfJsonLayout layout;
	DfJsonPlace place; /* below the top level, a comma comes next */
	bool last;
} DfJsonChunkState;

/* As DfTextFormat.split. */
extern DfStatus df_json_split(DfJsonSplitter *splitter, DfString text,
							  bool last, DfChunk *chunk, size_t *consumed,
							  DfError *err);

extern DfJsonChunkState df_json_chunk_state(const DfChunk *chunk);

#endif
