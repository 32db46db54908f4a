/*-------------------------------------------------------------------------
 *
 * pruner.h
 *	  Judge SQL conditions by the columns that a path has given so far.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_LISTING_PRUNER_H
#define DF_PG_LISTING_PRUNER_H

#include "pg/listing/listing.h"

/* The columns, counted from zero, that the clauses mention. */
extern const Bitmapset *df_pruner_columns(const DfPruner *pruner);

/*
 * Whether a row can satisfy the clauses if its "known" columns are as in the
 * slot, a virtual one of the table's type.
 */
extern bool df_pruner_allows(DfPruner *pruner, TupleTableSlot *slot,
							 const Bitmapset *known, bool is_object);

#endif
