/*-------------------------------------------------------------------------
 *
 * rollup.c
 *	  Compute an aggregate from finished results for parts of its group.
 *
 * An Agg node either combines partial states or takes in rows, so one that has
 * to take in rows can only add up counts and sums as it would any numbers.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_func.h"
#include "parser/parser.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/aggregate/aggregate.h"

static Expr *
cast_to(Oid type, Expr *value)
{
	return (Expr *) coerce_to_target_type(
		NULL, (Node *) value, exprType((Node *) value), type, -1,
		COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
}

static Expr *
zero_of(Oid type)
{
	return cast_to(type, (Expr *) makeConst(INT4OID, -1, InvalidOid, 4,
											Int32GetDatum(0), false, true));
}

static Expr *
apply(Oid function, Expr *left, Expr *right)
{
	return (Expr *) makeFuncExpr(function, get_func_rettype(function),
								 list_make2(left, right), InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CALL);
}

/* A copy of a call, with another aggregate function and argument. */
static Aggref *
change_call(const Aggref *model, Oid function, Expr *argument)
{
	Aggref *call = copyObject((Aggref *) model);

	call->aggfnoid = function;
	call->aggtype = get_func_rettype(function);
	call->aggtranstype = GetSysCacheOid1(
		AGGFNOID, Anum_pg_aggregate_aggtranstype, ObjectIdGetDatum(function));
	call->aggstar = false;
	call->aggargtypes = list_make1_oid(exprType((Node *) argument));
	call->args = list_make1(makeTargetEntry(argument, 1, NULL, false));
	return call;
}

static Oid
sum_function(const Expr *argument)
{
	Oid type = getBaseType(exprType((const Node *) argument));

	return LookupFuncName(SystemFuncName("sum"), 1, &type, false);
}

static Aggref *
add_part(const Aggref *call, List **parts)
{
	Aggref *part = copyObject((Aggref *) call);

	part->aggno = part->aggtransno = list_length(*parts);
	*parts = lappend(*parts, part);
	return part;
}

/* Add a call to the parts, and apply a function to its results. */
static Expr *
merge_parts(Oid function, const Aggref *call, List **parts)
{
	Aggref *part = add_part(call, parts);
	Aggref *whole = change_call(part, function, (Expr *) part);

	whole->aggfilter = NULL;
	return (Expr *) whole;
}

static Expr *
add_parts(const Aggref *call, Oid type, List **parts)
{
	return cast_to(type, merge_parts(sum_function((Expr *) call), call, parts));
}

static Expr *
roll_up_count(const Aggref *call, List **parts)
{
	CoalesceExpr *count = makeNode(CoalesceExpr);

	count->coalescetype = INT8OID;
	count->args = list_make2(add_parts(call, INT8OID, parts), zero_of(INT8OID));
	count->location = -1;
	return (Expr *) count;
}

static Expr *
roll_up_average(const Aggref *call, List **parts)
{
	Oid type = call->aggtype;
	Expr *argument = linitial_node(TargetEntry, call->args)->expr;
	Expr *addend = type == FLOAT8OID ? cast_to(type, argument) : argument;
	Expr *sum =
		add_parts(change_call(call, sum_function(addend), addend), type, parts);
	Expr *count =
		add_parts(change_call(call, F_COUNT_ANY, argument), type, parts);

	if (type == NUMERICOID)
		return apply(F_NUMERIC_DIV, sum, count);

	/* An average starts from 0, not -0. */
	return apply(F_FLOAT8DIV, apply(F_FLOAT8PL, sum, zero_of(type)), count);
}

Expr *
df_roll_up(const Aggref *call, List **parts)
{
	static const char *const extremes[] = {"min", "max", "bool_and", "bool_or",
										   "every"};
	const char *name = get_func_name(call->aggfnoid);

	if (get_func_namespace(call->aggfnoid) != PG_CATALOG_NAMESPACE)
		return NULL;
	if (strcmp(name, "count") == 0)
		return roll_up_count(call, parts);
	if (strcmp(name, "sum") == 0)
		return add_parts(call, call->aggtype, parts);
	if (strcmp(name, "avg") == 0 &&
		(call->aggtype == NUMERICOID || call->aggtype == FLOAT8OID))
		return roll_up_average(call, parts);
	for (size_t i = 0; i < lengthof(extremes); i++)
	{
		if (strcmp(name, extremes[i]) == 0)
			return merge_parts(call->aggfnoid, call, parts);
	}
	return NULL;
}

Expr *
df_any_row_passes(const Aggref *call, List **parts)
{
	Aggref *any =
		change_call(call, F_BOOL_OR, (Expr *) makeBoolConst(true, false));

	any->aggcollid = any->inputcollid = InvalidOid;
	return (Expr *) add_part(any, parts);
}
