/*-------------------------------------------------------------------------
 *
 * contest.c
 *	  Drop the rows that ORDER BY ... LIMIT would.
 *
 * Each row gets a rank: a number that is lower only if the row comes earlier.
 * Unequal keys may share a rank, which only keeps more rows.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/contest.h"

#include "base/memory.h"
#include "batch/digits.h"
#include "batch/order.h"

/* The rank of a row that only the backend can place: it stays, uncounted. */
#define UNRANKED INT64_MIN

struct DfContest
{
	const DfRanking *ranking;
	DfCalculator *calculator;
	int64_t ranks[DF_BATCH_ROWS]; /* parallel to the rows */
	int64_t best[];				  /* a heap, with the worst first */
};

DfContest *
df_contest_create(const DfRanking *ranking)
{
	DfContest *contest = df_alloc(sizeof(DfContest) +
								  (size_t) ranking->nwinners * sizeof(int64_t));

	if (contest == NULL)
		return NULL;
	contest->ranking = ranking;
	for (int i = 0; i < ranking->nwinners; i++)
		contest->best[i] = INT64_MAX;
	contest->calculator = df_calculator_create(ranking->key.formula);
	if (contest->calculator != NULL)
		return contest;
	df_free(contest);
	return NULL;
}

void
df_contest_free(DfContest *contest)
{
	if (contest != NULL)
		df_calculator_free(contest->calculator);
	df_free(contest);
}

static inline int64_t
text_ordinal(DfString text)
{
	uint64_t head = __builtin_bswap64(df_load_word(text.data));

	if (text.len < 8)
		head &= ~(UINT64_MAX >> 8 * text.len);
	return (int64_t) (head ^ UINT64_C(1) << 63);
}

static inline int64_t
rank_of(const DfSortKey *order, DfTypeId type, DfScalar key)
{
	int64_t rank;

	if (DF_UNLIKELY(key.state != DF_VALUE))
		return key.state != DF_NULL ? UNRANKED :
			   order->nulls_first	? UNRANKED + 1 :
									  INT64_MAX;
	rank = type == DF_TYPE_TEXT ? text_ordinal(df_scalar_text(key)) :
								  df_ordinal(type, key.value);
	rank ^= -(int64_t) order->descending;
	return rank + (rank == UNRANKED);
}

/* Keep the rows that the worst of the best so far does not beat. */
static void
rank_rows(DfContest *contest, const DfBatch *batch, DfVector keys,
		  DfSelection *rows)
{
	const DfSortKey order = contest->ranking->key;
	const DfTypeId type = order.formula->type.id;
	const int64_t worst = contest->best[0];
	int kept = 0;

	for (int i = 0, count = rows->count; i < count; i++)
	{
		uint16_t row = rows->rows[i];
		int64_t rank = rank_of(
			&order, type, df_vector_scalar(&keys, df_vector_entry(&keys, row)));

		if (DF_LIKELY(rank > worst && !batch->undecided[row]))
			continue;
		contest->ranks[kept] = batch->undecided[row] ? UNRANKED : rank;
		rows->rows[kept++] = row;
	}
	rows->count = kept;
}

static void
replace_worst(DfContest *contest, int64_t rank)
{
	int64_t *best = contest->best;
	int count = contest->ranking->nwinners;
	int place = 0;

	for (int child = 1; child < count; child = 2 * place + 1)
	{
		child += child + 1 < count && best[child + 1] > best[child];
		if (best[child] <= rank)
			break;
		best[place] = best[child];
		place = child;
	}
	best[place] = rank;
}

DfStatus
df_contest_apply(DfContest *contest, DfBatch *batch, DfSelection *rows,
				 DfError *err)
{
	const int64_t *ranks = contest->ranks;
	const DfVector *keys;
	int kept = 0;

	DF_TRY(df_calculate(contest->calculator, batch, rows, &keys, err));
	rank_rows(contest, batch, *keys, rows);

	/* Many rows get this far only if later ones tend to be better. */
	for (int i = rows->count - 1; i >= 0; i--)
	{
		if (ranks[i] < contest->best[0] && ranks[i] != UNRANKED)
			replace_worst(contest, ranks[i]);
	}
	for (int i = 0; i < rows->count; i++)
	{
		rows->rows[kept] = rows->rows[i];
		kept += ranks[i] <= contest->best[0];
	}
	rows->count = kept;
	return DF_OK;
}
