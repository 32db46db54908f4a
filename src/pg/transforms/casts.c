/*-------------------------------------------------------------------------
 *
 * casts.c
 *	  Glue's types, and casts of JSON values to them.
 *
 * A value is cast by way of its text, under the rules for reading a column.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/json.h"
#include "utils/numeric.h"

#include "batch/convert.h"
#include "pg/transforms/call.h"
#include "pg/transforms/casts.h"
#include "pg/types/types.h"

#define MAX_FAST_BYTES 64

typedef struct GlueType
{
	const char *name;
	Oid typid;	  /* InvalidOid for a container */
	uint32 shape; /* as df_json_shape() gives */
	int64 max;	  /* of an integer */
} GlueType;

static const GlueType glue_types[] = {
	{"string", .typid = TEXTOID},
	{"boolean", .typid = BOOLOID},
	{"byte", INT2OID, .max = PG_INT8_MAX},
	{"tinyint", INT2OID, .max = PG_INT8_MAX},
	{"short", INT2OID, .max = PG_INT16_MAX},
	{"smallint", INT2OID, .max = PG_INT16_MAX},
	{"int", INT4OID, .max = PG_INT32_MAX},
	{"integer", INT4OID, .max = PG_INT32_MAX},
	{"long", INT8OID, .max = PG_INT64_MAX},
	{"bigint", INT8OID, .max = PG_INT64_MAX},
	{"float", .typid = FLOAT4OID},
	{"double", .typid = FLOAT8OID},
	{"decimal", .typid = NUMERICOID},
	{"date", .typid = DATEOID},
	{"timestamp", .typid = TIMESTAMPTZOID},
	{"array", .shape = JB_FARRAY},
	{"struct", .shape = JB_FOBJECT},
	{"map", .shape = JB_FOBJECT},
};

struct DfCast
{
	const GlueType *type;
	const char *path;
	bool null_on_error;

	pg_tz *utc;
	DfType core;
	DfInput *input;
};

/* Whether the text after a type's name suits it; a decimal's sets *typmod. */
static bool
read_modifier(const GlueType *type, const char *text, int32 *typmod)
{
	char precision[4];
	char scale[4] = "0";
	int end = 0;

	if (*text == '\0')
		return true;

	/* What a container holds is not checked. */
	if (type->shape != 0)
		return text[0] == '<' && text[strlen(text) - 1] == '>';
	if (type->typid != NUMERICOID ||
		(sscanf(text, " ( %3[0-9] , %3[0-9] )%n", precision, scale, &end) < 2 &&
		 sscanf(text, " ( %3[0-9] )%n", precision, &end) < 1) ||
		text[end] != '\0')
		return false;
	*typmod =
		(pg_strtoint32(precision) << 16 | pg_strtoint32(scale)) + VARHDRSZ;
	return pg_strtoint32(precision) >= Max(pg_strtoint32(scale), 1);
}

static const GlueType *
find_type(const char *name, const char *path, int32 *typmod)
{
	for (size_t i = 0; i < lengthof(glue_types); i++)
	{
		size_t len = strlen(glue_types[i].name);

		if (pg_strncasecmp(name, glue_types[i].name, len) == 0 &&
			read_modifier(&glue_types[i], name + len, typmod))
			return &glue_types[i];
	}
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("unknown type \"%s\" for \"%s\"", name, path),
		errhint(
			"The types are string, boolean, byte, short, int, long, float, double, decimal, decimal(p,s), date, timestamp, array, struct and map."));
}

DfCast *
df_cast_create(DfString type_name, const char *path, bool null_on_error)
{
	DfCast *cast = palloc0(sizeof(DfCast));
	int32 typmod = -1;

	cast->type =
		find_type(pnstrdup(type_name.data, type_name.len), path, &typmod);
	cast->path = path;
	cast->null_on_error = null_on_error;
	if (OidIsValid(cast->type->typid))
	{
		cast->utc = pg_tzset("GMT");
		cast->core = df_core_type(cast->type->typid, typmod);
		cast->input = df_input_create(cast->type->typid, typmod, &cast->core);
	}
	return cast;
}

DfJson
df_cast_fail(const DfCast *cast, const char *message)
{
	if (!cast->null_on_error)
		df_raise_failure(&(DfInputFailure){ERRCODE_INVALID_TEXT_REPRESENTATION,
										   .message = (char *) message},
						 cast->path);
	return DF_JSON_NULL;
}

static DfJson
refuse(const DfCast *cast, const DfJson *value)
{
	if (cast->null_on_error)
		return DF_JSON_NULL;
	return df_cast_fail(cast, psprintf("invalid value for type %s: \"%s\"",
									   cast->type->name,
									   df_shown_text(df_json_text(value))));
}

/* The core needs padding, which jsonb does not have. */
static bool
convert_in_core(const DfType *type, DfString text, DfScalar *scalar)
{
	char padded[MAX_FAST_BYTES + DF_PADDING];

	if (text.len > MAX_FAST_BYTES)
		return false;
	*scalar = (DfScalar){{.text = memcpy(padded, text.data, text.len)},
						 (uint32) text.len,
						 DF_RAW};
	return df_convert_scalar(type, scalar);
}

static bool
convert(const DfCast *cast, DfString text, Datum *datum)
{
	DfInputFailure failure;
	DfScalar scalar;

	if (convert_in_core(&cast->core, text, &scalar))
	{
		*datum = df_make_datum(cast->core.id, scalar);
		return true;
	}
	if (df_input_text(cast->input, text, cast->utc, datum, &failure))
		return true;
	if (!cast->null_on_error)
		df_raise_failure(&failure, cast->path);
	return false;
}

/* 4.0 is an integer, but 4.5 is never made one. */
static bool
read_integer(const DfJson *value, int64 max, int64 *integer)
{
	static const DfType bigint = {DF_TYPE_INT64, .precision = -1};
	DfString text = df_string_trim(df_json_text(value));
	size_t len = text.len;
	DfScalar scalar;

	while (len > 0 && text.data[len - 1] == '0')
		len--;
	if (len > 0 && text.data[len - 1] == '.')
		text.len = len - 1;
	if (text.len > 1 && text.data[0] == '+' && df_is_digit(text.data[1]))
		text = (DfString){text.data + 1, text.len - 1};
	if (!convert_in_core(&bigint, text, &scalar))
		return false;
	*integer = scalar.value.integer;
	return *integer <= max && *integer >= -max - 1;
}

static DfJson
integer_json(int64 integer)
{
	return df_json_numeric(df_make_datum(
		DF_TYPE_DECIMAL, (DfScalar){{.integer = integer}, 0, DF_VALUE}));
}

/* As in to_jsonb(), what JSON has no number for is a string. */
static DfJson
numeric_json(Datum numeric)
{
	DfJson number = df_json_numeric(numeric);

	if (numeric_is_nan(DatumGetNumeric(numeric)) ||
		numeric_is_inf(DatumGetNumeric(numeric)))
		return df_json_string(df_json_text(&number));
	return number;
}

static DfJson
float_json(Oid typid, Datum datum)
{
	static const DfType decimal = {DF_TYPE_DECIMAL, .precision = -1};
	char text[DOUBLE_SHORTEST_DECIMAL_LEN];
	DfScalar scalar;

	if (typid == FLOAT4OID)
		float_to_shortest_decimal_buf(DatumGetFloat4(datum), text);
	else
		double_to_shortest_decimal_buf(DatumGetFloat8(datum), text);
	if (convert_in_core(&decimal, df_string(text), &scalar))
		return df_json_numeric(df_make_datum(DF_TYPE_DECIMAL, scalar));
	return numeric_json(DirectFunctionCall3(numeric_in, CStringGetDatum(text),
											ObjectIdGetDatum(InvalidOid),
											Int32GetDatum(-1)));
}

static DfJson
datum_json(Oid typid, Datum datum)
{
	switch (typid)
	{
		case BOOLOID:
			return (DfJson){.type = DatumGetBool(datum) ? JENTRY_ISBOOL_TRUE :
														  JENTRY_ISBOOL_FALSE};
		case NUMERICOID:
			return numeric_json(datum);
		case FLOAT4OID:
		case FLOAT8OID:
			return float_json(typid, datum);
		default:
			return df_json_string(
				df_string(JsonEncodeDateTime(NULL, datum, typid, &(int){0})));
	}
}

static bool
is_boolean(const DfJson *value)
{
	return value->type == JENTRY_ISBOOL_TRUE ||
		   value->type == JENTRY_ISBOOL_FALSE;
}

DfJson
df_cast(const DfCast *cast, const DfJson *value)
{
	const GlueType *type = cast->type;
	int64 integer;
	Datum datum;

	if (value->type == JENTRY_ISNULL ||
		(type->typid == BOOLOID && is_boolean(value)))
		return *value;
	if (type->typid == TEXTOID)
		return df_json_string(df_json_text(value));
	if (type->shape != 0 || value->type == JENTRY_ISCONTAINER)
		return type->shape == df_json_shape(value) ? *value :
													 refuse(cast, value);

	if (type->max == 0)
		return convert(cast, df_json_text(value), &datum) ?
				   datum_json(type->typid, datum) :
				   DF_JSON_NULL;
	if (is_boolean(value))
		return integer_json(value->type == JENTRY_ISBOOL_TRUE);
	return read_integer(value, type->max, &integer) ? integer_json(integer) :
													  refuse(cast, value);
}

bool
df_cast_is_native(const DfCast *cast)
{
	return cast->type->typid != DATEOID && cast->type->typid != TIMESTAMPTZOID;
}

static bool
has_type(const GlueType *type, const DfJson *value)
{
	int64 integer;

	if (type->shape != 0)
		return type->shape == df_json_shape(value);
	if (type->typid == TEXTOID)
		return value->type == JENTRY_ISSTRING;
	if (type->typid == BOOLOID)
		return is_boolean(value);
	return value->type == JENTRY_ISNUMERIC &&
		   (type->max == 0 || read_integer(value, type->max, &integer));
}

DfJson
df_project(const DfCast *cast, const DfJson *value)
{
	return has_type(cast->type, value) ? *value : DF_JSON_NULL;
}

const char *
df_glue_type_name(const DfJson *value)
{
	DfString text;

	switch (value->type)
	{
		case JENTRY_ISSTRING:
			return "string";
		case JENTRY_ISNUMERIC:
			text = df_json_text(value);
			return memchr(text.data, '.', text.len) != NULL ? "double" : "long";
		case JENTRY_ISCONTAINER:
			return df_json_shape(value) == JB_FARRAY ? "array" : "struct";
		default:
			return "boolean";
	}
}
