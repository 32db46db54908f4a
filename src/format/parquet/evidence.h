/*-------------------------------------------------------------------------
 *
 * evidence.h
 *	  What a file tells of a column's values without their being decoded.
 *
 * Each test takes one leaf of a condition, and answers false only if no row can
 * satisfy it.  Evidence that is malformed, or that some writer is known to get
 * wrong, counts as none.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_EVIDENCE_H
#define DF_FORMAT_PARQUET_EVIDENCE_H

#include "batch/condition.h"
#include "format/parquet/file.h"
#include "format/parquet/leaf.h"

/* A leaf of a condition, and the flat column that it is about. */
typedef struct DfQuestion
{
	const DfCondition *test;
	const DfSchemaNode *leaf;
	const DfMapping *mapping;
	bool has_order;	   /* min_value and max_value are in the type's order */
	bool counts_nulls; /* null_count can be believed */
} DfQuestion;

extern DfQuestion df_question(const DfParquetFile *file,
							  const DfProjectedColumn *column,
							  const DfCondition *test);

/* The statistics are those of "nrows" rows. */
extern bool df_statistics_allow(const DfQuestion *question,
								const DfStatistics *statistics, int64_t nrows);

/* Where the evidence is; empty if there is none that could help. */
extern DfExtent df_bloom_filter_extent(const DfQuestion *question,
									   const DfParquetFile *file,
									   const DfColumnChunk *chunk);
extern DfExtent df_dictionary_extent(const DfQuestion *question,
									 const DfColumnChunk *chunk);

extern bool df_bloom_filter_allows(const DfQuestion *question, DfString bytes);
extern bool df_dictionary_allows(const DfQuestion *question,
								 const DfColumnChunk *chunk, DfString page);

#endif
