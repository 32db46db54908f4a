/*-------------------------------------------------------------------------
 *
 * heap_tuples.h
 *	  Have the workers form heap tuples.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_READ_HEAP_TUPLES_H
#define DF_PG_READ_HEAP_TUPLES_H

#include "access/htup.h"

#include "engine/rows.h"
#include "pg/table.h"

/*
 * A packer whose result is an array of HeapTupleData, with every column of the
 * table; or NULL if the table has columns that only the backend can fill.
 */
extern const DfPacker *df_heap_tuple_packer(const DfTable *table);

#endif
