/*-------------------------------------------------------------------------
 *
 * types.c
 *	  Between PostgreSQL's types and the core's.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "batch/convert.h"
#include "batch/zone.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/types/input.h"
#include "pg/types/types.h"

#define SECONDS_FROM_1970_TO_2000 \
	(DF_DAYS_FROM_1970_TO_2000 * DF_SECONDS_PER_DAY)

/* A zone given as a POSIX rule has transitions however far back one looks. */
#define ZONE_START_SECONDS (-5 * DF_ZONE_CYCLE_SECONDS)

typedef struct KnownZone
{
	struct KnownZone *next;
	pg_tz *timezone;
	const DfZone *zone;
} KnownZone;

static DfType
numeric_type(int32 typmod)
{
	DfType type = {DF_TYPE_DECIMAL, .precision = -1};

	if (typmod < VARHDRSZ)
		return type;

	/* A negative scale has high bits set, so it counts as too large. */
	type.precision = (typmod - VARHDRSZ) >> 16;
	type.scale = (typmod - VARHDRSZ) & 0xFFFF;
	if (type.scale > DF_MAX_DECIMAL_DIGITS)
		return (DfType){DF_TYPE_OTHER, .precision = -1};
	return type;
}

DfType
df_core_type(Oid typid, int32 typmod)
{
	switch (typid)
	{
		case BOOLOID:
			return (DfType){DF_TYPE_BOOL, .precision = -1};
		case INT2OID:
			return (DfType){DF_TYPE_INT16, .precision = -1};
		case INT4OID:
			return (DfType){DF_TYPE_INT32, .precision = -1};
		case INT8OID:
			return (DfType){DF_TYPE_INT64, .precision = -1};
		case NUMERICOID:
			return numeric_type(typmod);
		case FLOAT4OID:
			return (DfType){DF_TYPE_FLOAT32, .precision = -1};
		case FLOAT8OID:
			return (DfType){DF_TYPE_FLOAT64, .precision = -1};
		case DATEOID:
			return (DfType){DF_TYPE_DATE, .precision = -1};
		case TIMESTAMPOID:
			return (DfType){DF_TYPE_TIMESTAMP, .precision = typmod};
		case TIMESTAMPTZOID:
			return (DfType){DF_TYPE_TIMESTAMPTZ, .precision = typmod};
		case TEXTOID:
		case VARCHAROID:
			if (GetDatabaseEncoding() != PG_UTF8)
				return (DfType){DF_TYPE_OTHER, .precision = -1};
			return (DfType){DF_TYPE_TEXT, .precision = typmod < VARHDRSZ ?
														   -1 :
														   typmod - VARHDRSZ};
		default:
			typid = getBaseType(typid);
			return (DfType){typid == JSONOID || typid == JSONBOID ?
								DF_TYPE_JSON :
								DF_TYPE_OTHER,
							.precision = -1, .is_bytea = typid == BYTEAOID};
	}
}

void
df_set_time_patterns(DfType *type, const struct DfTimePattern *date_pattern,
					 const struct DfTimePattern *timestamp_pattern)
{
	type->date_pattern = date_pattern;
	type->timestamp_pattern = timestamp_pattern;
	if (type->id == DF_TYPE_DATE)
		type->time_pattern = date_pattern;
	else if (type->id == DF_TYPE_TIMESTAMP || type->id == DF_TYPE_TIMESTAMPTZ)
		type->time_pattern = timestamp_pattern;
}

pg_tz *
df_find_zone(const char *name, const char **remedy)
{
	const char *sign = strpbrk(name, "+-");
	pg_tz *zone = pg_tzset(name);

	/* As POSIX zones, +02:00 and UTC+2 would be two hours west of Greenwich. */
	if (sign != NULL && df_is_digit(sign[1]) && strchr(name, '/') == NULL)
	{
		*remedy = "The sign of a bare offset is ambiguous.  Use a name such "
				  "as Europe/Berlin, or Etc/GMT-2 for two hours east.";
		return NULL;
	}
	*remedy = "Use a name from pg_timezone_names.";
	return zone != NULL && pg_tz_acceptable(zone) ? zone : NULL;
}

/* The period that includes an instant, in seconds since 2000. */
static DfZonePeriod
period_at(pg_tz *timezone, int64 seconds)
{
	pg_time_t time = seconds + SECONDS_FROM_1970_TO_2000;
	pg_time_t boundary;
	long offset;
	long next_offset;
	int is_dst;
	int found = pg_next_dst_boundary(&time, &offset, &is_dst, &boundary,
									 &next_offset, &is_dst, timezone);

	if (found < 0)
		elog(ERROR, "could not find the transitions of time zone \"%s\"",
			 pg_get_timezone_name(timezone));
	return (DfZonePeriod){found && seconds < DF_ZONE_END_SECONDS ?
							  boundary - SECONDS_FROM_1970_TO_2000 :
							  INT64_MAX,
						  (int32) offset};
}

int
df_zone_offset(pg_tz *timezone, int64 seconds)
{
	return period_at(timezone, seconds).offset;
}

static const DfZone *
tabulate_zone(pg_tz *timezone)
{
	DfZonePeriod period = period_at(timezone, ZONE_START_SECONDS);
	StringInfoData periods;
	DfZone *zone;

	if (period.end == INT64_MAX && period.offset == 0)
		return NULL;

	initStringInfo(&periods);
	for (;; period = period_at(timezone, period.end))
	{
		appendBinaryStringInfo(&periods, (const char *) &period,
							   sizeof(period));
		if (period.end == INT64_MAX)
			break;
	}

	zone = MemoryContextAlloc(TopMemoryContext, sizeof(DfZone) + periods.len);
	zone->nperiods = periods.len / sizeof(period);
	zone->periods = memcpy(zone + 1, periods.data, periods.len);
	pfree(periods.data);
	return zone;
}

/* The planner asks again and again, and a pg_tz too lasts for the session. */
const DfZone *
df_core_zone(pg_tz *timezone)
{
	static KnownZone *known_zones;
	KnownZone *known;

	for (known = known_zones; known != NULL; known = known->next)
	{
		if (known->timezone == timezone)
			return known->zone;
	}
	known = MemoryContextAlloc(TopMemoryContext, sizeof(KnownZone));
	*known = (KnownZone){known_zones, timezone, tabulate_zone(timezone)};
	known_zones = known;
	return known->zone;
}

DfScalar
df_padded_scalar(DfString text, DfState state)
{
	char *copy = palloc(text.len + DF_PADDING);

	memcpy(copy, text.data, text.len);
	copy[text.len] = '\0';
	return (DfScalar){{.text = copy}, (uint32) text.len, state};
}

static DfScalar
raw_scalar(Datum datum, Oid typid)
{
	int token = df_input_begin(pg_tzset("GMT"));
	Oid output;
	bool is_varlena;
	char *text;

	getTypeOutputInfo(typid, &output, &is_varlena);
	text = df_to_utf8(OidOutputFunctionCall(output, datum));
	df_input_end(token);
	return df_padded_scalar(df_string(text), DF_RAW);
}

static DfScalar
integer_scalar(int64 integer)
{
	return (DfScalar){{.integer = integer}, 0, DF_VALUE};
}

static DfScalar
real_scalar(double real)
{
	return (DfScalar){{.real = real}, 0, DF_VALUE};
}

static DfScalar
decimal_scalar(Datum datum)
{
	DfType bare = numeric_type(-1);
	DfScalar scalar = df_padded_scalar(
		df_string(DatumGetCString(DirectFunctionCall1(numeric_out, datum))),
		DF_RAW);

	df_convert_scalar(&bare, &scalar);
	return scalar;
}

static DfScalar
text_scalar(const text *value)
{
	return df_padded_scalar(
		(DfString){VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)}, DF_VALUE);
}

DfScalar
df_scalar_from_datum(Datum datum, Oid typid, DfTypeId type)
{
	switch (type)
	{
		case DF_TYPE_BOOL:
			return integer_scalar(DatumGetBool(datum));
		case DF_TYPE_INT16:
			return integer_scalar(DatumGetInt16(datum));
		case DF_TYPE_INT32:
			return integer_scalar(DatumGetInt32(datum));
		case DF_TYPE_INT64:
			return integer_scalar(DatumGetInt64(datum));
		case DF_TYPE_DECIMAL:
			return decimal_scalar(datum);
		case DF_TYPE_FLOAT32:
			return real_scalar(DatumGetFloat4(datum));
		case DF_TYPE_FLOAT64:
			return real_scalar(DatumGetFloat8(datum));
		case DF_TYPE_DATE:
			if (DATE_NOT_FINITE(DatumGetDateADT(datum)))
				break;
			return integer_scalar(DatumGetDateADT(datum));
		case DF_TYPE_TIMESTAMP:
		case DF_TYPE_TIMESTAMPTZ:
			if (TIMESTAMP_NOT_FINITE(DatumGetTimestamp(datum)))
				break;
			return integer_scalar(DatumGetTimestamp(datum));
		case DF_TYPE_TEXT:
			return text_scalar(DatumGetTextPP(datum));
		case DF_TYPE_JSON:
		case DF_TYPE_OTHER:
			break;
	}
	return raw_scalar(datum, typid);
}

Oid
df_inferred_type_id(DfInferredType type)
{
	static const Oid ids[] = {[DF_INFERRED_UNKNOWN] = TEXTOID,
							  [DF_INFERRED_BOOLEAN] = BOOLOID,
							  [DF_INFERRED_BIGINT] = INT8OID,
							  [DF_INFERRED_NUMERIC] = NUMERICOID,
							  [DF_INFERRED_COMMA_NUMERIC] = NUMERICOID,
							  [DF_INFERRED_DATE] = DATEOID,
							  [DF_INFERRED_TIMESTAMP] = TIMESTAMPOID,
							  [DF_INFERRED_TIMESTAMPTZ] = TIMESTAMPTZOID,
							  [DF_INFERRED_TEXT] = TEXTOID,
							  [DF_INFERRED_JSONB] = JSONBOID,
							  [DF_INFERRED_JSON] = JSONOID};

	return ids[type];
}
