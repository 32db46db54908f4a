/*-------------------------------------------------------------------------
 *
 * types.h
 *	  Between PostgreSQL's types and the core's.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TYPES_TYPES_H
#define DF_PG_TYPES_TYPES_H

#include "nodes/pg_list.h"
#include "pgtime.h"

#include "base/arena.h"
#include "batch/vector.h"
#include "format/shape/kind.h"

/*
 * How the core represents a type, with the default spelling.  Domains are
 * DF_TYPE_OTHER (or JSON), so that their constraints are checked, and so is
 * text in a database whose encoding is not UTF-8.
 */
extern DfType df_core_type(Oid typid, int32 typmod);

/* Give a type a column's "date_format" and "timestamp_format", or NULLs. */
extern void df_set_time_patterns(DfType *type,
								 const struct DfTimePattern *date_pattern,
								 const struct DfTimePattern *timestamp_pattern);

/* The zone with this name; or NULL, and a sentence that says what to do. */
extern pg_tz *df_find_zone(const char *name, const char **remedy);

/* Seconds east of UTC at an instant, which is in seconds since 2000. */
extern int df_zone_offset(pg_tz *timezone, int64 seconds);

/* A time zone in the form that the core can use; NULL for UTC. */
extern const struct DfZone *df_core_zone(pg_tz *timezone);

/* A palloc'd copy of text, terminated and padded. */
extern DfScalar df_padded_scalar(DfString text, DfState state);

/*
 * A non-null datum as the core has it: DF_VALUE if it can, otherwise DF_RAW
 * text that reads back as the same value.  Text is padded and palloc'd.
 * "type" is what df_core_type() makes of "typid", or of its base type.
 */
extern DfScalar df_scalar_from_datum(Datum datum, Oid typid, DfTypeId type);

/* Set the value and size of a decimal; false if the core has no such value. */
extern bool df_read_numeric(Datum datum, DfScalar *scalar);

/*
 * The datums for the DF_VALUE entries among the first "count" of a vector
 * without codes, and the null flags of all.  Unconverted entries are left to
 * df_input().  What is passed by reference is palloc'd, in bulk.
 */
extern void df_make_datums(DfTypeId type, const DfVector *vector, int count,
						   Datum *datums, bool *nulls);

/* The same for one DF_VALUE. */
extern Datum df_make_datum(DfTypeId type, DfScalar scalar);

/* The same for a scalar that may also be DF_NULL. */
static inline NullableDatum
df_make_nullable_datum(DfTypeId type, DfScalar scalar)
{
	bool isnull = scalar.state == DF_NULL;

	return (NullableDatum){isnull ? 0 : df_make_datum(type, scalar), isnull};
}

extern Oid df_inferred_type_id(DfInferredType type);

/* Write a decimal as a numeric.  Worker threads may call this. */
#define DF_MAX_NUMERIC_BYTES 20
extern void df_write_numeric(char *room, int64 value, uint32 scale);

#endif
