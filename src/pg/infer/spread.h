/*-------------------------------------------------------------------------
 *
 * spread.h
 *	  Choose objects from all over a location, without listing all of it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_INFER_SPREAD_H
#define DF_PG_INFER_SPREAD_H

#include "pg/table.h"

#define DF_SAMPLED_OBJECTS 16

/* Lists of DfObject, in key order. */
typedef struct DfSpread
{
	List *seen;
	bool seen_all; /* the table has no others */
	List *chosen;
} DfSpread;

/* Raises an error if the table has no data and should have. */
extern DfSpread df_spread_objects(const DfTable *table, DfStore *store);

extern DfObject *df_copy_object(const DfObject *object);

#endif
