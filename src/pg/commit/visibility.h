/*-------------------------------------------------------------------------
 *
 * visibility.h
 *	  Make a listing show the commits that the active snapshot sees, and no others.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_COMMIT_VISIBILITY_H
#define DF_PG_COMMIT_VISIBILITY_H

#include "pg/listing/judge.h"

typedef struct DfVisibility DfVisibility;

/*
 * Call this before the first request.  Unless "ignores_own", it is an error if
 * an earlier statement of this transaction has changed the location.
 */
extern DfVisibility *df_visibility_begin(DfJudge *judge, bool ignores_own);

/*
 * Call this before relying on what has been listed.  It is an error if a later
 * commit removes something that the judge wants.  Uses the judge.
 */
extern void df_visibility_check(DfVisibility *visibility);

/* Whether an object is of a later commit. */
extern bool df_visibility_hides(const DfVisibility *visibility,
								const char *key);

#endif
