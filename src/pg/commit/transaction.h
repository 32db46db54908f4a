/*-------------------------------------------------------------------------
 *
 * transaction.h
 *	  Keep a transaction's changes, and publish them once it has committed.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_COMMIT_TRANSACTION_H
#define DF_PG_COMMIT_TRANSACTION_H

#include "pg/commit/change.h"
#include "pg/write/sink.h"

typedef struct DfPendingChange
{
	DfChange *change;
	const char *tag; /* for the names of its files */

	/*
	 * If the change is rolled back, this goes first, and its reset callbacks
	 * can still add steps.
	 */
	MemoryContext work_context;
	struct DfJudge *judge; /* of new files, if they are to be registered */

	/* Of an INSERT, whose uploads become steps only after its triggers. */
	DfSink *sink;

	/* The DfSteps of earlier changes whose uploads this one removes again. */
	List *withdrawn;

	SubTransactionId subtransaction;
	CommandId command;
	struct DfPendingChange *earlier;
} DfPendingChange;

/* Begin a change to a table, which must be writable, with a role's rights. */
extern DfPendingChange *df_begin_change(const DfTable *table, Oid userid);
extern void df_end_change(DfPendingChange *pending);

/*
 * A sink, in the work context, whose files the change is to publish.  Finishing
 * returns them as df_sink_finish() does.
 */
extern DfSink *df_begin_files(DfPendingChange *pending, const DfTable *table);
extern List *df_finish_files(DfPendingChange *pending, DfSink *sink);

/*
 * For files that are needed only during a statement: publish them at once, and
 * remove them again.  If an error comes between, the rollback removes them.
 */
extern void df_publish_scratch(DfPendingChange *pending);
extern void df_remove_scratch(DfPendingChange *pending);

/* Whether a command before this one has changed anything in a scope. */
extern bool df_has_changed(const char *scope, CommandId command);

/* Whether such a command is an INSERT that has rows, but has not yet ended. */
extern bool df_is_inserting(const char *scope, CommandId command);

/* Or NULL.  The others are its "earlier" ones. */
extern const DfPendingChange *df_latest_change(void);

/*
 * Abort the uploads of an earlier commit's change, if this transaction commits.
 * The change must be connected, and last until then.
 */
extern void df_abort_at_commit(DfChange *change);

/* Say that some could not be aborted.  This changes the text. */
extern void df_warn_of_uploads(char *reason);

extern void df_require_writable(const DfTable *table);

#endif
