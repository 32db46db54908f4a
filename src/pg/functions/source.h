/*-------------------------------------------------------------------------
 *
 * source.h
 *	  Arguments that give rows: a table's name, a view's name, or a query.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FUNCTIONS_SOURCE_H
#define DF_PG_FUNCTIONS_SOURCE_H

#include "nodes/parsenodes.h"
#include "tcop/dest.h"

typedef struct DfSourceQuery
{
	/* Exactly one SELECT, which stays one when put between parentheses. */
	const char *sql;

	/* Analysed, not rewritten.  Its relations are locked. */
	Query *query;
	TupleDesc columns;

	Oid relid; /* if the argument was a name; else InvalidOid */
} DfSourceQuery;

/* Privileges are checked when the query is run. */
extern DfSourceQuery *df_parse_source(const char *argument);

/* Run it to its end, as the current user and with the active snapshot. */
extern void df_run_source(const DfSourceQuery *source, DestReceiver *receiver);

#endif
