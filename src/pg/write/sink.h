/*-------------------------------------------------------------------------
 *
 * sink.h
 *	  Write tuples to a table's location, as files that are not yet published.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_WRITE_SINK_H
#define DF_PG_WRITE_SINK_H

#include "engine/writer.h"
#include "executor/tuptable.h"
#include "nodes/pg_list.h"

#include "pg/table.h"

typedef struct DfSinkOptions
{
	const DfTable *table;
	DfStore *store;
	const char
		*tag; /* unique, for files named part-TIME-TAG; NULL for a random one */

	DfFormat format; /* not DF_FORMAT_AUTO */
	DfCompression compression;
	uint64 max_file_size; /* 0 for the default */

	/*
	 * If the sink stops before df_sink_finish() has returned, this is called
	 * for each upload that it may have begun, from a reset callback: it must
	 * not raise an error.  The upload is valid only during the call.
	 */
	void (*abandoned)(void *argument, const DfUpload *upload);
	void *argument;
} DfSinkOptions;

typedef struct DfSink DfSink;

/*
 * The sink stops when the current memory context is reset.  Worker threads read
 * the table and use the store until then, so those must not be in a child of
 * it.  A table that cannot be written is an error.  No request is made until
 * there are rows.
 */
extern DfSink *df_sink_begin(const DfSinkOptions *options);

/*
 * The slot has the table's row type.  A value that cannot be written is an
 * error here, or in a later call.
 */
extern void df_sink_put(DfSink *sink, TupleTableSlot *slot);
extern bool df_sink_has_rows(const DfSink *sink);

/*
 * Wait for the uploads, which are then the caller's to complete or abort.
 * Returns a list of DfWrittenFile, which last as long as the sink.
 */
extern List *df_sink_finish(DfSink *sink);

#endif
