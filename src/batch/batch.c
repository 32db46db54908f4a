/*-------------------------------------------------------------------------
 *
 * batch.c
 *	  A batch of rows whose columns are decoded only when someone asks.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/batch.h"

/* False only if it is certain, and cheap to tell, that all are converted. */
static bool
may_be_unconverted(const DfVector *vector, const DfSelection *rows)
{
	if (vector->codes == NULL)
		return df_state_is_unconverted(df_states_of_rows(vector, rows));
	return vector->nentries > (uint32_t) rows->count ||
		   df_state_is_unconverted(
			   df_any_states(vector->states, vector->nentries));
}

void
df_batch_doubt_unconverted(DfBatch *batch, const DfVector *vector,
						   const DfSelection *rows)
{
	if (!may_be_unconverted(vector, rows))
		return;
	for (int i = 0; i < rows->count; i++)
	{
		uint32_t entry = df_vector_entry(vector, rows->rows[i]);

		if (df_state_is_unconverted(vector->states[entry]))
			df_batch_set_undecided(batch, rows->rows[i]);
	}
}
