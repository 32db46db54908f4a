/*-------------------------------------------------------------------------
 *
 * key_test.h
 *	  Keep the rows that have a join's keys, or those that do not.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_KEY_TEST_H
#define DF_BATCH_KEY_TEST_H

#include "batch/batch.h"
#include "batch/predicate.h"

/* One thread's working state for a DfKeyTest. */
typedef struct DfKeyTester DfKeyTester;

/* These work as their counterparts for a DfPredicate do. */
extern DfKeyTester *df_key_tester_create(const DfKeyTest *test, DfArena *arena);
extern void df_key_tester_free(DfKeyTester *tester);
extern DfStatus df_key_tester_apply(DfKeyTester *tester, DfBatch *batch,
									DfSelection *rows, DfDoubts *doubts,
									DfError *err);

#endif
