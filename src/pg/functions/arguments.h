/*-------------------------------------------------------------------------
 *
 * arguments.h
 *	  Arguments that several SQL functions take.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_FUNCTIONS_ARGUMENTS_H
#define DF_PG_FUNCTIONS_ARGUMENTS_H

#include "foreign/foreign.h"
#include "utils/jsonb.h"

#include "pg/table.h"

/* The server of this name, on which the caller must have USAGE. */
extern ForeignServer *df_usable_server(const char *name);

/* The relation with this OID, on which the caller must have SELECT. */
extern Relation df_open_readable(Oid relid);

/* Likewise, a dynframe table. */
extern DfTable *df_readable_table(Oid relid);

/* A JSON object of options as a list of DefElem, not yet validated. */
extern List *df_options_from_jsonb(Jsonb *options);

#endif
