/*-------------------------------------------------------------------------
 *
 * partition_filter.h
 *	  List the objects of a job's source that pass its partition filter.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_JOBS_PARTITION_FILTER_H
#define DF_PG_JOBS_PARTITION_FILTER_H

#include "pg/table.h"

typedef struct DfFilteredListing DfFilteredListing;

/* "filter" is one SQL condition, or NULL.  See df_listing_begin(). */
extern DfFilteredListing *df_filtered_listing_begin(Relation source,
													const DfTable *table,
													const char *filter);

/* Valid until the next call; NULL at the end. */
extern const DfObject *df_filtered_listing_next(DfFilteredListing *listing);

#endif
