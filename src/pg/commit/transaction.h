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

typedef struct DfPendingChange
{
	DfChange *change;
	const char *tag; /* for the names of its files */

	/*
	 * If the change is rolled back, this goes first, and its reset callbacks can
	 * still add steps.
	 */
	MemoryContext work_context;

	/* The DfSteps of earlier changes whose uploads this one removes again. */
	List *withdrawn;

	SubTransactionId subtransaction;
	CommandId command;
	struct DfPendingChange *earlier;
} DfPendingChange;

/* Begin a change to a table, which must be writable, with a role's rights. */
extern DfPendingChange *df_begin_change(const DfTable *table, Oid userid);
extern void df_end_change(DfPendingChange *pending);

/* Whether a command before this one has changed anything in a scope. */
extern bool df_has_changed(const char *scope, CommandId command);

extern void df_require_writable(const DfTable *table);

#endif
