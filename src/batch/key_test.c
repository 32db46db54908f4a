/*-------------------------------------------------------------------------
 *
 * key_test.c
 *	  Keep the rows that have a join's keys, or those that do not.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/key_test.h"

#include <stdatomic.h>

struct DfKeyTester
{
	const DfKeyTest *test;
	DfPredicate *one_column; /* makes use of dictionaries */

	DfSelection matches; /* rows that have a key of the set, or may have */
	DfDoubts unconverted;
	uint8_t marks[DF_BATCH_ROWS];
};

DfKeyTester *
df_key_tester_create(const DfKeyTest *test, DfArena *arena)
{
	DfKeyTester *tester = df_arena_alloc(arena, sizeof(DfKeyTester));

	if (tester == NULL)
		return NULL;
	tester->test = test;
	tester->one_column = df_predicate_create(
		&(DfCondition){.kind = DF_COND_IN, .set = test->set}, arena);
	return tester->one_column != NULL ? tester : NULL;
}

void
df_key_tester_free(DfKeyTester *tester)
{
	df_predicate_free(tester->one_column);
}

/* Narrow the selection to the rows that may match. */
static DfStatus
find_matches(DfKeyTester *tester, DfBatch *batch, DfSelection *rows,
			 DfError *err)
{
	const DfKeyTest *test = tester->test;
	const DfVector *vectors[DF_MAX_KEY_COLUMNS] = {NULL};

	tester->unconverted.any = false;
	for (int i = 0; i < test->ncolumns; i++)
		DF_TRY(batch->column(batch, test->columns[i], rows, &vectors[i], err));
	if (test->ncolumns == 1)
		return df_predicate_apply(tester->one_column, vectors[0], rows,
								  &tester->unconverted, err);

	df_keyset_probe(test->set, vectors, rows, tester->marks);
	for (int i = 0; i < test->ncolumns; i++)
		df_doubt_unconverted(&tester->unconverted, vectors[i], rows);
	for (int i = 0; tester->unconverted.any && i < rows->count; i++)
		tester->marks[rows->rows[i]] |= tester->unconverted.rows[rows->rows[i]];
	df_drop_rows(rows, tester->marks, 0);
	return DF_OK;
}

DfStatus
df_key_tester_apply(DfKeyTester *tester, DfBatch *batch, DfSelection *rows,
					DfDoubts *doubts, DfError *err)
{
	const DfKeyTest *test = tester->test;
	const DfDoubts *unconverted = &tester->unconverted;
	DfSelection *matches = test->negated ? &tester->matches : rows;
	bool lossy = df_keyset_is_lossy(test->set);
	int before = rows->count;

	if (test->negated)
		df_copy_selection(matches, rows);
	DF_TRY(find_matches(tester, batch, matches, err));

	if (test->negated)
		memset(tester->marks, 0, sizeof(tester->marks));
	else if (test->is_hint || (!lossy && !unconverted->any))
		matches = NULL;
	for (int i = 0; matches != NULL && i < matches->count; i++)
	{
		int row = matches->rows[i];

		if (lossy || (unconverted->any && unconverted->rows[row]))
			df_doubt(doubts, row);
		else
			tester->marks[row] = 1;
	}
	if (test->negated)
		df_drop_rows(rows, tester->marks, 1);

	atomic_fetch_add_explicit(test->removed, (uint64_t) (before - rows->count),
							  memory_order_relaxed);
	return DF_OK;
}
