/*-------------------------------------------------------------------------
 *
 * managed.h
 *	  For the functions that make foreign tables, and so manage remote ones.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_MANAGED_H
#define DF_PG_REDSHIFT_MANAGED_H

#include "foreign/foreign.h"

/* The server may be NULL. */
extern bool df_is_redshift_server(const ForeignServer *server);

/* For a foreign table that has just been made, to be filled. */
extern void df_require_no_remote_rows(Oid relid);

/* For a column of a foreign table whose type has just been changed. */
extern void df_retype_remote_column(Oid relid, AttrNumber attnum);

#endif
