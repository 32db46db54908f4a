/*-------------------------------------------------------------------------
 *
 * percentiles.c
 *	  percentile_cont() and percentile_disc(), from the values that workers
 *	  collect.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/aggregate/percentiles.h"
#include "pg/compat.h"
#include "pg/types/types.h"

/* False if there is a NULL among them. */
static bool
list_fractions(const Const *constant, Datum **fractions, int *count)
{
	ArrayType *array;

	if (constant->consttype == FLOAT8OID)
	{
		*fractions = (Datum *) &constant->constvalue;
		*count = 1;
		return true;
	}
	array = DatumGetArrayTypeP(constant->constvalue);
	if (array_contains_nulls(array))
		return false;
	deconstruct_array(array, FLOAT8OID, sizeof(float8), FLOAT8PASSBYVAL,
					  TYPALIGN_DOUBLE, fractions, NULL, count);
	return true;
}

static bool
are_fractions(const Const *constant)
{
	Datum *fractions;
	int count;

	if (!IsA(constant, Const) || constant->constisnull ||
		!list_fractions(constant, &fractions, &count))
		return false;
	for (int i = 0; i < count; i++)
	{
		if (!(DatumGetFloat8(fractions[i]) >= 0 &&
			  DatumGetFloat8(fractions[i]) <= 1))
			return false;
	}
	return true;
}

bool
df_push_percentile(const Aggref *call, DfPushedAggregate *pushed)
{
	Oid typid = exprType((Node *) pushed->argument);

	pushed->fractions = linitial(call->aggdirectargs);
	return linitial_node(SortGroupClause, call->aggorder)->sortop ==
			   lookup_type_cache(typid, TYPECACHE_LT_OPR)->lt_opr &&
		   are_fractions(pushed->fractions);
}

static Datum
interpolate(const DfValueList *values, double fraction)
{
	double place = fraction * (double) (values->count - 1);
	int64 ranks[2] = {(int64) floor(place), (int64) ceil(place)};
	int64 keys[2];
	double low;
	double high;

	df_value_list_select(values, ranks, keys);
	low = df_rank_key_value(DF_TYPE_FLOAT64, keys[0]).real;
	high = df_rank_key_value(DF_TYPE_FLOAT64, keys[1]).real;
	return Float8GetDatum(ranks[0] == ranks[1] ?
							  low :
							  low + (place - floor(place)) * (high - low));
}

static Datum
pick(const DfType *type, const DfValueList *values, double fraction)
{
	int64 rank = Max((int64) ceil(fraction * (double) values->count), 1) - 1;
	int64 keys[2];

	df_value_list_select(values, (int64[]){rank, rank}, keys);
	return df_make_datum(type->id,
						 (DfScalar){df_rank_key_value(type->id, keys[0]),
									(uint32) type->scale, DF_VALUE});
}

static Datum
percentile(const DfPushedAggregate *pushed, const DfValueList *values,
		   double fraction)
{
	CHECK_FOR_INTERRUPTS();
	return pushed->form == DF_FINAL_PERCENTILE_CONT ?
			   interpolate(values, fraction) :
			   pick(&pushed->aggregate.type, values, fraction);
}

Datum
df_percentile_result(const DfPushedAggregate *pushed, const DfValueList *values)
{
	Oid type = exprType((Node *) pushed->argument);
	ArrayType *shape;
	Datum *items = NULL;
	int count = 0;
	int16 length;
	bool by_value;
	char alignment;

	if (pushed->fractions->consttype == FLOAT8OID)
		return percentile(pushed, values,
						  DatumGetFloat8(pushed->fractions->constvalue));

	shape = DatumGetArrayTypeP(pushed->fractions->constvalue);
	(void) list_fractions(pushed->fractions, &items, &count);
	for (int i = 0; i < count; i++)
		items[i] = percentile(pushed, values, DatumGetFloat8(items[i]));
	get_typlenbyvalalign(type, &length, &by_value, &alignment);
	return PointerGetDatum(construct_md_array(
		items, NULL, ARR_NDIM(shape), ARR_DIMS(shape), ARR_LBOUND(shape), type,
		length, by_value, alignment));
}
