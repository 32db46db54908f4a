/*-------------------------------------------------------------------------
 *
 * partitions.h
 *	  The registered partitions of a table, which take the place of its layout.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_GLUE_PARTITIONS_H
#define DF_PG_GLUE_PARTITIONS_H

#include "pg/listing/judge.h"

typedef struct DfGluePartitions DfGluePartitions;

/* Whether a table, once connected to, has its partitions from the catalog. */
static inline bool
df_has_glue_partitions(const DfTable *table)
{
	return table->catalog != NULL && table->npartition_columns > 0;
}

/*
 * Give the judge those that its conditions may need, and return their folders,
 * as a list of strings.  Sets *pruned if there may be others.
 */
extern List *df_load_glue_partitions(DfJudge *judge, bool *pruned);

/* Like df_layout_match(). */
extern void df_match_glue_partition(const DfGluePartitions *partitions,
									DfString path, DfPathMatch *match);

#endif
