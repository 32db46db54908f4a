/*-------------------------------------------------------------------------
 *
 * load.h
 *	  The second pass: spooled cells become the rows of the target's tables.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_RELATIONALIZE_LOAD_H
#define DF_PG_RELATIONALIZE_LOAD_H

#include "pg/relationalize/tables.h"

/* SPI must be connected.  Each table's "nrows" becomes what it has taken. */
extern void df_load_tables(const DfFlatRecords *records, List *tables);

#endif
