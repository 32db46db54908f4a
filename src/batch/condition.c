/*-------------------------------------------------------------------------
 *
 * condition.c
 *	  Judge a condition when only some columns are known.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/condition.h"

#include "batch/keyset.h"
#include "batch/like.h"
#include "batch/order.h"

/* NULL if the column could hold anything. */
static const DfScalar *
known_value(int column, const DfConstant *constants, int nconstants)
{
	for (int i = 0; i < nconstants; i++)
	{
		if (constants[i].column == column &&
			!df_state_is_unconverted(constants[i].scalar.state))
			return &constants[i].scalar;
	}
	return NULL;
}

static bool
leaf_holds(const DfCondition *leaf, const DfScalar *value)
{
	int order;

	if (leaf->kind == DF_COND_IS_NULL)
		return (value->state == DF_NULL) != leaf->negated;
	if (value->state == DF_NULL)
		return false;
	if (leaf->kind == DF_COND_IN)
		return df_keyset_contains(leaf->set, value) != leaf->negated;
	if (leaf->kind == DF_COND_LIKE)
		return df_like_match(df_scalar_text(leaf->constants[0]),
							 df_scalar_text(*value)) != leaf->negated;

	order = df_scalar_compare(leaf->type, *value, leaf->constants[0]);
	return (leaf->comparison & df_comparison_outcome(order)) != 0;
}

bool
df_condition_may_hold(const DfCondition *condition, const DfConstant *constants,
					  int nconstants)
{
	const DfScalar *value;

	if (df_condition_is_branch(condition))
	{
		bool deciding = condition->kind == DF_COND_OR;

		for (int i = 0; i < condition->nchildren; i++)
		{
			if (df_condition_may_hold(condition->children[i], constants,
									  nconstants) == deciding)
				return deciding;
		}
		return !deciding;
	}
	if (df_condition_is_opaque(condition))
		return true;

	value = known_value(condition->column, constants, nconstants);
	return value == NULL || leaf_holds(condition, value);
}
