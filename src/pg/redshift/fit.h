/*-------------------------------------------------------------------------
 *
 * fit.h
 *	  Put rows in the form that their remote columns read, and see that they fit.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_FIT_H
#define DF_PG_REDSHIFT_FIT_H

#include "executor/tuptable.h"

#include "pg/redshift/options.h"
#include "pg/redshift/types.h"

typedef struct DfFitter DfFitter;

/* "types" is what df_remote_column_types() gave. */
extern DfFitter *df_fitter_create(const DfRemote *remote,
								  const DfRedshiftTable *table,
								  const DfRemoteType *types);

/* The type of fitted rows: no dropped columns and no domains. */
extern TupleDesc df_fitted_type(const DfFitter *fitter);

/*
 * A value that the server would change without a word is an error; one that it
 * refuses is left to it.  The result uses the row and the current context.
 */
extern TupleTableSlot *df_fit(DfFitter *fitter, TupleTableSlot *row);

#endif
