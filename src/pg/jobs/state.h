/*-------------------------------------------------------------------------
 *
 * state.h
 *	  Query the tables in which jobs are kept.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_JOBS_STATE_H
#define DF_PG_JOBS_STATE_H

#include "access/tupdesc.h"
#include "catalog/pg_type.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

typedef struct DfParameter
{
	Oid type; /* InvalidOid ends a list */
	Datum value;
	bool isnull;
} DfParameter;

#define DF_PARAMETERS(...) ((const DfParameter[]){__VA_ARGS__, {0}})

static inline DfParameter
df_bigint(int64 value)
{
	return (DfParameter){INT8OID, Int64GetDatum(value), false};
}

static inline DfParameter
df_boolean(bool value)
{
	return (DfParameter){BOOLOID, BoolGetDatum(value), false};
}

static inline DfParameter
df_time(TimestampTz value)
{
	return (DfParameter){TIMESTAMPTZOID, TimestampTzGetDatum(value), false};
}

/* These take a null pointer for NULL. */
static inline DfParameter
df_by_reference(Oid type, const void *value)
{
	return (DfParameter){type, PointerGetDatum(value), value == NULL};
}

static inline DfParameter
df_jsonb(const Jsonb *value)
{
	return df_by_reference(JSONBOID, value);
}

static inline DfParameter
df_text(const char *value)
{
	return df_by_reference(TEXTOID, value ? cstring_to_text(value) : NULL);
}

static inline Jsonb *
df_jsonb_or_null(NullableDatum field)
{
	return field.isnull ? NULL : DatumGetJsonbP(field.value);
}

static inline char *
df_jsonb_text(Jsonb *value)
{
	return JsonbToCString(NULL, &value->root, 0);
}

typedef struct DfStateQuery
{
	const char *sql;
	const DfParameter *parameters; /* or NULL */

	/* Or NULL.  The query sees these rows as the relation "input". */
	Tuplestorestate *input;
	TupleDesc input_desc;

	/* Or NULL.  Rows go here instead of being returned. */
	Tuplestorestate *output;
} DfStateQuery;

/*
 * Run SQL as the extension's owner, whatever the session's settings, and return
 * its last statement's rows as arrays of NullableDatum.  It must not evaluate
 * anything that a user has written.
 */
extern List *df_state_query(const DfStateQuery *query);

/* The same, for its first row or NULL. */
extern NullableDatum *df_state_row(const char *sql,
								   const DfParameter *parameters);

#endif
