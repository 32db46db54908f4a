/*-------------------------------------------------------------------------
 *
 * carrier.h
 *	  The two ways in which rows reach a remote table.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_CARRIER_H
#define DF_PG_REDSHIFT_CARRIER_H

#include "executor/tuptable.h"

#include "pg/redshift/types.h"

typedef struct DfCarrier
{
	/* The current memory context is a short-lived one. */
	void (*put)(struct DfCarrier *carrier, TupleTableSlot *row);

	/* Returns how many rows the server says that it has loaded. */
	uint64 (*finish)(struct DfCarrier *carrier);
} DfCarrier;

/* "target" is SQL: a table, and its columns in parentheses. */
extern DfCarrier *df_stream_begin(DfRemote *remote, const char *target,
								  TupleDesc tupdesc, const DfRemoteType *types);

/* For Redshift: files under the server's "tempdir", and one COPY. */
extern DfCarrier *df_stage_begin(DfRemote *remote, const char *target,
								 TupleDesc tupdesc, const ForeignServer *server,
								 Oid userid);

#endif
