/*-------------------------------------------------------------------------
 *
 * sample.h
 *	  What the files that sample CSV and JSON objects share.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_INFER_SAMPLE_H
#define DF_PG_INFER_SAMPLE_H

#include "format/shape/survey.h"
#include "pg/infer/calls.h"
#include "pg/infer/findings.h"

/* Of text.  The least is enough for a block of bzip2. */
#define DF_SAMPLE_BYTES (4 * DF_MB)
#define DF_MIN_HEAD_BYTES DF_MB

typedef struct DfSampleHead
{
	const DfObject *object;
	size_t limit; /* of its bytes, and of its text */
	DfCall *call;
	DfBuffer *text;
	DfSample sample;
} DfSampleHead;

typedef struct DfSampling
{
	DfFindings *findings;
	DfReadSpec spec; /* the table's, with what has been found so far */
	List *heads;

	/* Of the last reading of all heads. */
	DfShape *shape;
	int header_votes;
	const DfObject *with_header; /* any that votes for one, or NULL */
	const DfObject *without_header;
	char delimiter; /* of the first that has one */
	uint32 nfields;
	uint64 header_hash;
	bool delimiters_differ;
	bool headers_differ;
} DfSampling;

/* Read all the heads by the spec as it now is, into a new shape. */
extern void df_survey_heads(DfSampling *sampling);

/* Add to the findings the heads' fields, and the options that they need. */
extern void df_sample_csv(DfSampling *sampling);
extern void df_sample_json(DfSampling *sampling);

#endif
