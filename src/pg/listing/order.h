/*-------------------------------------------------------------------------
 *
 * order.h
 *	  Walk a table's partitions in the order of their values.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_LISTING_ORDER_H
#define DF_PG_LISTING_ORDER_H

#include "pg/listing/guide.h"

typedef struct DfOrderedWalk DfOrderedWalk;

/* The walk must be empty; it is started from "root", unless that is NULL. */
extern DfOrderedWalk *df_ordered_walk_begin(DfWalk *walk, DfGuide *guide,
											const DfWalkFolder *root,
											const DfListingOptions *options);

/* Give it a folder or an object that is known without walking. */
extern void df_ordered_walk_add_folder(DfOrderedWalk *ordered,
									   const DfWalkFolder *folder);
extern void df_ordered_walk_add(DfOrderedWalk *ordered, const DfObject *object);

/* As df_walk_next(), but errors are raised, and folders are never returned. */
extern DfWalkResult df_ordered_walk_next(DfOrderedWalk *ordered);

#endif
