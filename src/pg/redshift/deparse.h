/*-------------------------------------------------------------------------
 *
 * deparse.h
 *	  Conditions that a warehouse answers exactly as PostgreSQL would.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_DEPARSE_H
#define DF_PG_REDSHIFT_DEPARSE_H

#include "nodes/execnodes.h"

#include "pg/redshift/options.h"
#include "pg/redshift/remote.h"

/* For a clause on a single table. */
extern bool df_can_ship(Expr *clause);

/*
 * A WHERE clause from such clauses, with their values as they are now; empty
 * if there are none.
 */
extern char *df_deparse_where(const DfRemote *remote,
							  const DfRedshiftTable *table, List *clauses,
							  PlanState *node);

#endif
