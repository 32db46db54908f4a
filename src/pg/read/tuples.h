/*-------------------------------------------------------------------------
 *
 * tuples.h
 *	  Turn the core's rows into tuples.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_READ_TUPLES_H
#define DF_PG_READ_TUPLES_H

#include "executor/tuptable.h"

#include "pg/read/rejects.h"

typedef struct DfTuples DfTuples;

/* Columns that are not "used" are always NULL. */
extern DfTuples *df_tuples_create(const DfTable *table, const bool *used,
								  DfRejects *rejects);

/* The rows must stay alive until the next are loaded. */
extern void df_tuples_load(DfTuples *tuples, const DfRows *rows);

/*
 * Store the next good row in a slot of the table's row type, and deal with the
 * bad ones before it.  False if none is left.
 */
extern bool df_tuples_next(DfTuples *tuples, TupleTableSlot *slot,
						   bool *undecided);

#endif
