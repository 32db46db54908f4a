/*-------------------------------------------------------------------------
 *
 * frozen.h
 *	  A table whose objects were chosen beforehand: a job's new_rows.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_LISTING_FROZEN_H
#define DF_PG_LISTING_FROZEN_H

#include "executor/tuptable.h"
#include "utils/tuplestore.h"

#include "store/store.h"

typedef struct DfFrozenTable
{
	Oid relid;
	Oid source;				  /* under which its reading is counted */
	Tuplestorestate *objects; /* of df_object_desc() */
	int64 bytes;

	/* What its scans have found. */
	int64 records;			  /* the most that any one has read */
	Tuplestorestate *rejects; /* of df_reject_desc(), perhaps repeated */
} DfFrozenTable;

/* A session has at most one.  NULL ends it. */
extern void df_freeze_table(DfFrozenTable *table);

/* NULL for any other table.  Do not keep it beyond a scan's last row. */
extern DfFrozenTable *df_frozen_table(Oid relid);

/* key bytea, etag bytea, size bigint, modified timestamptz */
extern TupleDesc df_object_desc(void);
extern void df_put_object(Tuplestorestate *objects, TupleDesc desc,
						  const DfObject *object);

typedef struct DfObjectCursor DfObjectCursor;

extern DfObjectCursor *df_object_cursor(Tuplestorestate *objects);

/* Valid until the next call; NULL at the end. */
extern const DfObject *df_next_object(DfObjectCursor *cursor);

#endif
