/*-------------------------------------------------------------------------
 *
 * input.c
 *	  Convert what the core has left as text, by the type's input function.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "pg/bridge.h"
#include "pg/types/type_reader.h"
#include "pg/types/types.h"

/* An input function may quote all of a value, however long. */
#define MAX_MESSAGE_BYTES (3 * DF_MAX_SHOWN_BYTES)

struct DfInput
{
	const DfType *type;
	DfTypeReader *reader;
};

typedef struct Conversion
{
	DfTypeReader *reader;
	DfScalar scalar;
	Datum *datum;
	bool *isnull;
} Conversion;

DfInput *
df_input_create(Oid typid, int32 typmod, const DfType *type)
{
	DfInput *input = palloc(sizeof(DfInput));
	DfType spelling = *type;

	/* The core has undone the spelling of the types that it knows. */
	if (type->id != DF_TYPE_OTHER)
	{
		df_set_time_patterns(&spelling, NULL, NULL);
		spelling.decimal_separator = 0;
	}

	input->type = type;
	input->reader = df_type_reader_create(typid, typmod, &spelling);
	return input;
}

static DfString
in_server_encoding(DfString utf8)
{
	const char *converted;

	if (GetDatabaseEncoding() == PG_UTF8)
		return utf8;
	converted = pg_any_to_server(utf8.data, (int) utf8.len, PG_UTF8);
	if (converted == utf8.data)
		return utf8;
	utf8 = df_string(converted);
	return (DfString){df_padded_scalar(utf8, DF_RAW).value.text, utf8.len};
}

static bool
convert(void *argument, DfInputFailure *failure)
{
	Conversion *conversion = argument;
	DfScalar scalar = conversion->scalar;
	DfPiece piece = {.kind = DF_PIECE_NULL};

	if (scalar.state != DF_NULL)
	{
		piece.kind = DF_PIECE_FIELD;
		piece.text =
			in_server_encoding((DfString){scalar.value.text, scalar.size});
		if (scalar.state == DF_NESTED)
			piece.kind =
				piece.text.data[0] == '{' ? DF_PIECE_OBJECT : DF_PIECE_ARRAY;
	}
	return df_read_piece(conversion->reader, piece, conversion->datum,
						 conversion->isnull, failure);
}

static char *
leading(const char *text, int max_bytes)
{
	return pnstrdup(text, pg_mbcliplen(text, (int) strlen(text), max_bytes));
}

static char *
clipped(char *text, int max_bytes)
{
	if (strlen(text) <= (size_t) max_bytes)
		return text;
	return psprintf("%s...", leading(text, max_bytes));
}

/* Add the value to a message that does not quote it, or only a part of it. */
static void
name_value(DfInputFailure *failure, char *value)
{
	char *message = clipped(failure->message, MAX_MESSAGE_BYTES);
	const char *joint = strstr(message, ": \"") != NULL ? " in" : ":";

	if (strstr(message,
			   psprintf("\"%s%s", leading(value, DF_MAX_SHOWN_BYTES),
						strlen(value) > DF_MAX_SHOWN_BYTES ? "" : "\"")) ==
		NULL)
		message = psprintf("%s%s \"%s\"", message, joint,
						   clipped(value, DF_MAX_SHOWN_BYTES));
	failure->message = message;
	if (failure->detail != NULL)
		failure->detail = clipped(failure->detail, MAX_MESSAGE_BYTES);
}

bool
df_input(DfInput *input, DfScalar scalar, Datum *datum, bool *isnull,
		 DfInputFailure *failure)
{
	Conversion conversion = {input->reader, scalar, datum, isnull};

	*failure = (DfInputFailure){0};
	if (scalar.state == DF_MISFIT)
		df_refuse_misfit(input->type, input->reader->typid, failure);
	else if (scalar.state == DF_GARBLED)
		*failure = (DfInputFailure){
			ERRCODE_CHARACTER_NOT_IN_REPERTOIRE,
			pstrdup("not valid UTF-8, or has a zero byte"),
			.hint = pstrdup("Read binary data into a column of type bytea.")};
	else if (df_guard(convert, &conversion, input->reader->runs_user_code,
					  failure))
		return true;

	/* More than is shown, so that no character that is shown is cut. */
	if (scalar.state != DF_NULL)
		name_value(failure, df_displayable((DfString){
								scalar.value.text,
								Min(scalar.size, MAX_MESSAGE_BYTES)}));
	return false;
}
