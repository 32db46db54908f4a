/*-------------------------------------------------------------------------
 *
 * direct.h
 *	  Pass batches from a scan to a sink without making tuples.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_WRITE_DIRECT_H
#define DF_PG_WRITE_DIRECT_H

#include "nodes/execnodes.h"

#include "pg/write/sink.h"

/*
 * If an INSERT only copies columns of a dynframe scan, and nothing else would
 * see the rows, have the scan give the sink what batches it can.  The other
 * rows still come as tuples, in their places.  Call it before the first row.
 */
extern void df_bypass_tuples(ModifyTableState *node, ResultRelInfo *target,
							 DfSink *sink);

#endif
