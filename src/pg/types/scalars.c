/*-------------------------------------------------------------------------
 *
 * scalars.c
 *	  Read the types that have no parts.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "batch/convert.h"
#include "batch/time_pattern.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/types/type_reader.h"
#include "pg/types/types.h"

bool
df_call_type_input(DfTypeReader *reader, char *text, Datum *datum,
				   DfInputFailure *failure)
{
	ErrorData *error;

	df_call_input(&reader->input, text, reader->ioparam, reader->typmod, datum,
				  &error);
	return error == NULL || df_refuse_for(failure, error);
}

bool
df_refuse_misfit(const DfType *type, Oid typid, DfInputFailure *failure)
{
	if (!df_is_temporal(typid))
		return df_refuse(failure, ERRCODE_INVALID_TEXT_REPRESENTATION,
						 "number has a \".\", but decimal_separator is \"%c\"",
						 type->decimal_separator);
	return df_refuse(
		failure, ERRCODE_INVALID_DATETIME_FORMAT,
		"value does not fit the %s \"%s\"",
		typid == DATEOID ? "date_format" : "timestamp_format",
		df_displayable(df_string(df_time_pattern_text(type->time_pattern))));
}

static bool
convert_in_core(const DfType *type, DfString text, Datum *datum)
{
	DfScalar scalar = {{.text = text.data}, (uint32) text.len, DF_RAW};

	if (type->id >= DF_TYPE_JSON || !df_convert_scalar(type, &scalar))
		return false;
	*datum = df_make_datum(type->id, scalar);
	return true;
}

static bool
read_plain(DfTypeReader *reader, DfPiece piece, Datum *datum,
		   DfInputFailure *failure)
{
	return convert_in_core(&reader->core, piece.text, datum) ||
		   df_call_type_input(reader, df_piece_cstring(piece), datum, failure);
}

static bool
read_fractional(DfTypeReader *reader, DfPiece piece, Datum *datum,
				DfInputFailure *failure)
{
	DfType type = reader->core;
	char *text;
	char *separator;

	/* JSON's numbers and PostgreSQL's literals have one spelling. */
	if (piece.kind != DF_PIECE_FIELD || type.decimal_separator == 0)
		type.decimal_separator = '.';
	if (convert_in_core(&type, piece.text, datum))
		return true;

	text = df_piece_cstring(piece);
	separator = strchr(text, type.decimal_separator);
	if (type.decimal_separator != '.' && strchr(text, '.') != NULL)
		return df_refuse_misfit(&type, reader->typid, failure);
	if (separator != NULL)
		*separator = '.';

	/*
	 * money would drop a comma, which only its own output, $1,234.00, may have.
	 */
	if (strchr(text, ',') == NULL || piece.kind > DF_PIECE_STRING ||
		(reader->typid == MONEYOID && strchr(text, ',') < separator))
		return df_call_type_input(reader, text, datum, failure);
	failure->hint =
		"If the comma is a decimal separator, set the option \"decimal_separator\" to \",\". If CSV has separators of thousands, set \"thousands_separator\".";
	return df_refuse(failure, ERRCODE_INVALID_TEXT_REPRESENTATION,
					 "invalid input syntax for type %s",
					 format_type_be(reader->typid));
}

static bool
read_temporal(DfTypeReader *reader, DfPiece piece, Datum *datum,
			  DfInputFailure *failure)
{
	/* The pattern is in UTF-8. */
	if (reader->core.time_pattern != NULL)
		return convert_in_core(&reader->core,
							   df_string(df_to_utf8(df_piece_cstring(piece))),
							   datum) ||
			   df_refuse_misfit(&reader->core, reader->typid, failure);
	return convert_in_core(&reader->core, piece.text, datum) ||
		   df_read_temporal(reader, df_piece_cstring(piece), datum, failure);
}

/* PostgreSQL takes a bare number for seconds, but pandas and Arrow do not. */
static bool
read_interval(DfTypeReader *reader, DfPiece piece, Datum *datum,
			  DfInputFailure *failure)
{
	char *text = df_piece_cstring(piece);
	char *end;
	double number = strtod(text, &end);

	if (number == 0 || !isfinite(number) || end[strspn(end, " ")] != '\0' ||
		(reader->typmod >= 0 &&
		 INTERVAL_RANGE(reader->typmod) != INTERVAL_FULL_RANGE))
		return df_call_type_input(reader, text, datum, failure);
	failure->hint =
		"If it is of seconds, declare the column as interval second. Otherwise read it as bigint, and multiply that by its unit.";
	return df_refuse(failure, ERRCODE_INVALID_DATETIME_FORMAT,
					 "interval has no unit");
}

/*
 * search_path is put aside only here, because the functions that a domain's
 * constraints call may well need it.
 */
static bool
read_object_name(DfTypeReader *reader, DfPiece piece, Datum *datum,
				 DfInputFailure *failure)
{
	int level = NewGUCNestLevel();
	bool found;

	df_pin_setting("search_path", "pg_catalog, pg_temp");
	found = read_plain(reader, piece, datum, failure);
	df_input_end(level);
	return found;
}

void
df_init_scalar_reader(DfTypeReader *reader)
{
	switch (reader->typid)
	{
		case NUMERICOID:
		case FLOAT4OID:
		case FLOAT8OID:
		case MONEYOID:
			reader->read = read_fractional;
			reader->input_suffices = reader->typid != MONEYOID;
			break;
		case INTERVALOID:
			reader->read = read_interval;
			break;
		case REGCLASSOID:
		case REGCOLLATIONOID:
		case REGCONFIGOID:
		case REGDICTIONARYOID:
		case REGOPERATOROID:
		case REGOPEROID:
		case REGPROCEDUREOID:
		case REGPROCOID:
		case REGTYPEOID:
			reader->read = read_object_name;
			reader->runs_user_code = true; /* the parser holds as much */
			break;
		default:
			reader->input_suffices = !df_is_temporal(reader->typid);
			reader->read = reader->input_suffices ? read_plain : read_temporal;
			break;
	}
}
