/*-------------------------------------------------------------------------
 *
 * client.h
 *	  Open the Glue Catalog of a server, for a role.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_GLUE_CLIENT_H
#define DF_PG_GLUE_CLIENT_H

#include "foreign/foreign.h"

#include "aws/glue.h"

/*
 * The names are UTF-8, and "table" may be NULL.  The client is closed when the
 * current memory context is reset.  Its wait takes interrupts.
 */
extern DfGlue *df_connect_glue(const ForeignServer *server, Oid userid,
							   const char *database, const char *table);

/* To the table that the options name. */
extern DfGlue *df_connect_glue_table(const ForeignServer *server, Oid userid,
									 List *options);

#endif
