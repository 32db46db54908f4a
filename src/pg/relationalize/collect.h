/*-------------------------------------------------------------------------
 *
 * collect.h
 *	  Run a source once, and keep its records.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_RELATIONALIZE_COLLECT_H
#define DF_PG_RELATIONALIZE_COLLECT_H

#include "pg/functions/source.h"
#include "pg/relationalize/records.h"

/* SPI must be connected.  For the last two arguments, see DfRecordSource. */
extern DfFlatRecords *df_collect_records(const DfSourceQuery *source,
										 List *kept_paths, int max_depth);

#endif
