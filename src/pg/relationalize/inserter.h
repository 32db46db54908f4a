/*-------------------------------------------------------------------------
 *
 * inserter.h
 *	  Put rows in a relation, with the effects of one INSERT.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_RELATIONALIZE_INSERTER_H
#define DF_PG_RELATIONALIZE_INSERTER_H

#include "executor/tuptable.h"

typedef struct DfInserter DfInserter;

/*
 * The rows have the attributes in "attnums"; the others get their defaults.
 * The relation is locked, SPI is connected, and "memory" is in kilobytes.
 */
extern DfInserter *df_inserter_begin(Oid relid, List *attnums, int memory);

/* The relation's, but with the base type of each domain. */
extern TupleDesc df_inserter_row_type(const DfInserter *inserter);

/*
 * Start a row, whose values the caller then sets in the slot; they are NULL
 * until then.  What they point to must last until the next flush.
 */
extern TupleTableSlot *df_inserter_next_row(DfInserter *inserter);
extern void df_inserter_flush(DfInserter *inserter);

/*
 * After a flush.  Returns the number of rows inserted, which triggers may have
 * lessened.
 */
extern int64 df_inserter_end(DfInserter *inserter);

#endif
