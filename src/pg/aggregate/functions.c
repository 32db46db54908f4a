/*-------------------------------------------------------------------------
 *
 * functions.c
 *	  The aggregate functions that the workers can compute parts of.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "pg/aggregate/functions.h"
#include "pg/aggregate/percentiles.h"
#include "pg/compat.h"
#include "pg/fdw/formulas.h"

static const struct
{
	Oid oid;
	DfFunction function;
	DfPartialForm form;
	bool is_average;
} functions[] = {
	{F_COUNT_, DF_COUNT_ROWS, DF_PARTIAL_COUNT, false},
	{F_COUNT_ANY, DF_COUNT_VALUES, DF_PARTIAL_COUNT, false},
	{F_SUM_INT2, DF_SUM, DF_PARTIAL_INT8_SUM, false},
	{F_SUM_INT4, DF_SUM, DF_PARTIAL_INT8_SUM, false},
	{F_SUM_INT8, DF_SUM, DF_PARTIAL_INT128_STATE, false},
	{F_SUM_NUMERIC, DF_SUM, DF_PARTIAL_NUMERIC_STATE, false},
	{F_SUM_FLOAT4, DF_SUM, DF_PARTIAL_FLOAT4_SUM, false},
	{F_SUM_FLOAT8, DF_SUM, DF_PARTIAL_FLOAT8_SUM, false},
	{F_AVG_INT2, DF_SUM, DF_PARTIAL_INT8_PAIR, true},
	{F_AVG_INT4, DF_SUM, DF_PARTIAL_INT8_PAIR, true},
	{F_AVG_INT8, DF_SUM, DF_PARTIAL_INT128_STATE, true},
	{F_AVG_NUMERIC, DF_SUM, DF_PARTIAL_NUMERIC_STATE, true},
	{F_BOOL_AND, DF_MINIMUM, DF_PARTIAL_EXTREME, false},
	{F_EVERY, DF_MINIMUM, DF_PARTIAL_EXTREME, false},
	{F_BOOL_OR, DF_MAXIMUM, DF_PARTIAL_EXTREME, false},
	{F_SUM_INTERVAL, DF_SUM_DURATIONS, DF_FINAL_DURATION, false},
	{F_AVG_INTERVAL, DF_SUM_DURATIONS, DF_FINAL_DURATION, true},
	{F_MIN_INTERVAL, DF_MINIMUM, DF_FINAL_DURATION, false},
	{F_MAX_INTERVAL, DF_MAXIMUM, DF_FINAL_DURATION, false},
	{F_PERCENTILE_CONT_FLOAT8_FLOAT8, DF_COLLECT, DF_FINAL_PERCENTILE_CONT,
	 false},
	{F_PERCENTILE_CONT__FLOAT8_FLOAT8, DF_COLLECT, DF_FINAL_PERCENTILE_CONT,
	 false},
	{F_PERCENTILE_DISC_FLOAT8_ANYELEMENT, DF_COLLECT, DF_FINAL_PERCENTILE_DISC,
	 false},
	{F_PERCENTILE_DISC__FLOAT8_ANYELEMENT, DF_COLLECT, DF_FINAL_PERCENTILE_DISC,
	 false},
};

/* These have one form of state, from which a plain function gives the result. */
static const struct
{
	Oid of_float4;
	Oid of_float8;
	PGFunction finish;
} float_statistics[] = {
	{F_AVG_FLOAT4, F_AVG_FLOAT8, float8_avg},
	{F_VARIANCE_FLOAT4, F_VARIANCE_FLOAT8, float8_var_samp},
	{F_VAR_SAMP_FLOAT4, F_VAR_SAMP_FLOAT8, float8_var_samp},
	{F_VAR_POP_FLOAT4, F_VAR_POP_FLOAT8, float8_var_pop},
	{F_STDDEV_FLOAT4, F_STDDEV_FLOAT8, float8_stddev_samp},
	{F_STDDEV_SAMP_FLOAT4, F_STDDEV_SAMP_FLOAT8, float8_stddev_samp},
	{F_STDDEV_POP_FLOAT4, F_STDDEV_POP_FLOAT8, float8_stddev_pop},
};

/* Those of floats have been recognized before. */
static bool
is_exact_variance(const char *name)
{
	static const char *const names[] = {"variance",	   "var_samp",
										"var_pop",	   "stddev",
										"stddev_samp", "stddev_pop"};

	for (size_t i = 0; i < lengthof(names); i++)
	{
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return false;
}

static bool
identify_function(const Aggref *call, DfPushedAggregate *pushed)
{
	Oid oid = call->aggfnoid;
	const char *name;

	for (size_t i = 0; i < lengthof(functions); i++)
	{
		if (functions[i].oid != oid)
			continue;
		pushed->aggregate.function = functions[i].function;
		pushed->form = functions[i].form;
		pushed->is_average = functions[i].is_average;
		return true;
	}
	for (size_t i = 0; i < lengthof(float_statistics); i++)
	{
		if (float_statistics[i].of_float4 != oid &&
			float_statistics[i].of_float8 != oid)
			continue;
		pushed->finish = float_statistics[i].finish;
		pushed->aggregate.function =
			pushed->finish == float8_avg ? DF_SUM : DF_VARIANCE;
		pushed->form = DF_PARTIAL_FLOAT8_TRIPLE;
		return true;
	}

	if (get_func_namespace(oid) != PG_CATALOG_NAMESPACE)
		return false;
	name = get_func_name(oid);
	if (is_exact_variance(name))
	{
		Oid type = linitial_oid(call->aggargtypes);

		pushed->aggregate.function = DF_SUM_SQUARES;
		pushed->form = type == INT2OID || type == INT4OID ?
						   DF_PARTIAL_INT128_STATE :
						   DF_PARTIAL_NUMERIC_STATE;
		return true;
	}
	pushed->aggregate.function =
		strcmp(name, "min") == 0 ? DF_MINIMUM : DF_MAXIMUM;
	pushed->form = DF_PARTIAL_EXTREME;
	return strcmp(name, "min") == 0 || strcmp(name, "max") == 0;
}

/* Every function here ignores NULL, so a FILTER can be part of the argument. */
static Expr *
filtered_argument(const Aggref *call)
{
	Expr *argument = call->args != NIL ?
						 linitial_node(TargetEntry, call->args)->expr :
						 (Expr *) makeBoolConst(true, false);
	CaseWhen *when;
	CaseExpr *choice;

	if (call->aggfilter == NULL)
		return argument;
	when = makeNode(CaseWhen);
	when->expr = call->aggfilter;
	when->result = argument;
	choice = makeNode(CaseExpr);
	choice->casetype = exprType((Node *) argument);
	choice->casecollid = exprCollation((Node *) argument);
	choice->args = list_make1(when);
	choice->defresult = (Expr *) makeNullConst(
		choice->casetype, exprTypmod((Node *) argument), choice->casecollid);
	return (Expr *) choice;
}

static bool
can_collect(const DfType *type)
{
	return df_type_has_ordinals(type->id) ||
		   (type->id == DF_TYPE_DECIMAL && type->precision >= 0);
}

static const DfFormula *
make_argument(const DfTable *table, const DfPushedAggregate *pushed)
{
	if (pushed->form == DF_FINAL_DURATION)
		return df_make_duration_formula(table, pushed->argument);
	if (pushed->aggregate.function == DF_SUM)
		return df_make_addend_formula(table, pushed->argument);
	return df_make_formula(table, pushed->argument);
}

bool
df_push_aggregate(const DfTable *table, const Aggref *call,
				  DfPushedAggregate *pushed)
{
	DfAggregate *aggregate = &pushed->aggregate;

	*pushed = (DfPushedAggregate){0};
	if ((call->aggdistinct != NIL && call->aggfnoid != F_COUNT_ANY) ||
		!identify_function(call, pushed) ||
		(call->aggorder != NIL && aggregate->function != DF_COLLECT))
		return false;
	if (aggregate->function == DF_COUNT_ROWS && call->aggfilter == NULL)
		return true;
	if (aggregate->function == DF_COUNT_ROWS)
		aggregate->function = DF_COUNT_VALUES;

	pushed->argument = filtered_argument(call);
	aggregate->argument = make_argument(table, pushed);
	if (aggregate->argument == NULL)
		return false;
	aggregate->type = aggregate->argument->type;

	if (call->aggdistinct != NIL)
	{
		aggregate->function = DF_COLLECT_DISTINCT;
		pushed->form = DF_FINAL_DISTINCT_COUNT;
	}
	if (df_function_collects(aggregate->function) &&
		!can_collect(&aggregate->type))
		return false;
	if (aggregate->function == DF_COLLECT)
		return df_push_percentile(call, pushed);
	if (aggregate->function == DF_SUM_SQUARES)
		return aggregate->type.id != DF_TYPE_DECIMAL ||
			   (aggregate->type.precision >= 0 &&
				2 * aggregate->type.scale <= DF_MAX_DECIMAL_DIGITS);
	return pushed->form != DF_PARTIAL_EXTREME ||
		   aggregate->type.id != DF_TYPE_TEXT ||
		   df_collation_is_c(call->inputcollid);
}
