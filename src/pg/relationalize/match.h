/*-------------------------------------------------------------------------
 *
 * match.h
 *	  Find each output column among a table's, or a name to add it under.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_RELATIONALIZE_MATCH_H
#define DF_PG_RELATIONALIZE_MATCH_H

#include "pg/relationalize/tables.h"

typedef enum DfColumnChange
{
	DF_COLUMN_AS_IS,
	DF_COLUMN_RELABEL, /* it needs only a new comment */
	DF_COLUMN_ADD,
	DF_COLUMN_WIDEN,
	DF_COLUMN_REUSE /* it has no values, so it takes a new type and comment */
} DfColumnChange;

typedef struct DfColumnMatch
{
	DfOutputColumn *column;
	DfColumnChange change;
	const char *name; /* NULL if the column is not needed */
	DfSqlType type;	  /* unless it stays as it is */
} DfColumnMatch;

/*
 * A DfColumnMatch for each column of the table, in order.  Its "relid" is
 * invalid if it does not exist yet.  If "is_emptied", its rows are gone.  If
 * "ignores_case", new names differ in more than case.
 */
extern DfColumnMatch *df_match_columns(const DfOutputTable *table,
									   bool is_emptied, bool ignores_case);

#endif
