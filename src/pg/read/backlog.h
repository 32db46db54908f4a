/*-------------------------------------------------------------------------
 *
 * backlog.h
 *	  The objects that a pass has yet to read.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_READ_BACKLOG_H
#define DF_PG_READ_BACKLOG_H

#include "pg/listing/listing.h"
#include "pg/progress.h"

typedef struct DfBacklog DfBacklog;

/* Has every "stride"th object of the listing, or all if that is 0. */
extern DfBacklog *df_backlog_create(const DfTable *table, DfListing *listing,
									int stride);

/* As df_listing_next(), but without the judge and the verdict. */
extern DfListingStep df_backlog_next(DfBacklog *backlog,
									 DfListedObject *listed);

/* Let the listing run ahead, if the pass is a long one.  Never sleeps. */
extern void df_backlog_look_ahead(DfBacklog *backlog);

/* All of its objects and their bytes; NULL until the listing has ended. */
extern const DfAmounts *df_backlog_total(const DfBacklog *backlog);

#endif
