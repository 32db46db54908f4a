/*-------------------------------------------------------------------------
 *
 * containers.c
 *	  Read arrays, composite types and ranges, from literals or from JSON.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"

#include "base/names.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/types/type_reader.h"

typedef struct Shape
{
	int ndims;
	int dims[MAXDIM];
	int lower_bounds[MAXDIM];
} Shape;

static bool
malformed(const DfTypeReader *reader, const char *detail,
		  DfInputFailure *failure)
{
	failure->detail = (char *) detail;
	return df_refuse(failure, ERRCODE_INVALID_TEXT_REPRESENTATION,
					 "invalid input syntax for type %s",
					 format_type_be(reader->typid));
}

static bool
split_json(const DfTypeReader *reader, DfPiece piece, DfPieces *pieces,
		   DfInputFailure *failure)
{
	return df_split_json(piece.text, pieces) ||
		   malformed(reader, "The value is not valid JSON.", failure);
}

static char *
skip_spaces(char *text)
{
	while (df_is_space(*text))
		text++;
	return text;
}

/* Arrays */

static bool read_array(DfTypeReader *reader, DfPiece piece, Datum *datum,
					   DfInputFailure *failure);

/* Replace JSON arrays by their elements, as one more dimension. */
static bool
add_dimension(const DfTypeReader *reader, DfPieces *pieces, Shape *shape,
			  DfInputFailure *failure)
{
	DfPieces elements = {0};
	int length = 0;

	if (shape->ndims == MAXDIM)
		return malformed(reader, "Arrays are nested too deeply.", failure);
	for (int i = 0; i < pieces->count; i++)
	{
		bool is_array = pieces->items[i].kind == DF_PIECE_ARRAY;

		if (is_array &&
			!split_json(reader, pieces->items[i], &elements, failure))
			return false;
		if (i == 0)
			length = elements.count;
		if (!is_array || elements.count != (int64) length * (i + 1))
		{
			failure->hint = "Use the type jsonb for arrays of any shape.";
			return malformed(reader,
							 "Arrays within an array must all have one length.",
							 failure);
		}
	}
	shape->lower_bounds[shape->ndims] = 1;
	shape->dims[shape->ndims++] = length;
	*pieces = elements;
	return true;
}

static bool
split_json_array(const DfTypeReader *reader, DfPiece piece, DfPieces *pieces,
				 Shape *shape, DfInputFailure *failure)
{
	const DfTypeReader *element = reader->children[0];
	bool holds_arrays =
		element->core.id == DF_TYPE_JSON || element->read == read_array;

	*pieces = (DfPieces){&piece, 1, 1};
	do
	{
		if (!add_dimension(reader, pieces, shape, failure))
			return false;
	} while (!holds_arrays && pieces->count > 0 &&
			 pieces->items[0].kind == DF_PIECE_ARRAY);
	return true;
}

/* Let PostgreSQL read the literal as an array of text. */
static bool
split_array_literal(DfTypeReader *reader, DfPiece piece, DfPieces *pieces,
					Shape *shape, DfInputFailure *failure)
{
	ErrorData *error;
	ArrayType *array;
	ArrayIterator iterator;
	Datum datum;
	bool isnull;

	df_call_input(&reader->text_array_input, df_piece_cstring(piece),
				  CSTRINGOID, -1, &datum, &error);
	if (error != NULL)
		return df_refuse_for(failure, error);

	array = DatumGetArrayTypeP(datum);
	shape->ndims = ARR_NDIM(array);
	memcpy(shape->dims, ARR_DIMS(array), shape->ndims * sizeof(int));
	memcpy(shape->lower_bounds, ARR_LBOUND(array), shape->ndims * sizeof(int));

	/* The elements stay where they are, in a copy that is padded. */
	array = repalloc(array, VARSIZE(array) + DF_PADDING);
	iterator = array_create_iterator(array, 0, NULL);
	while (array_iterate(iterator, &datum, &isnull))
		df_add_piece(
			pieces,
			(DfPiece){isnull ? DF_PIECE_NULL : DF_PIECE_LITERAL,
					  .text = df_string(isnull ? "" : DatumGetCString(datum))});
	return true;
}

static bool
read_array(DfTypeReader *reader, DfPiece piece, Datum *datum,
		   DfInputFailure *failure)
{
	const TypeCacheEntry *element = reader->cache;
	DfPieces pieces = {0};
	Shape shape = {0};
	Datum *values;
	bool *nulls;

	if (piece.kind == DF_PIECE_OBJECT)
		return malformed(reader, "A JSON object is not an array.", failure);
	if (piece.kind != DF_PIECE_ARRAY &&
		(reader->input_suffices || reader->delimiter != ','))
		return df_call_type_input(reader, df_piece_cstring(piece), datum,
								  failure);
	if (piece.kind == DF_PIECE_ARRAY ?
			!split_json_array(reader, piece, &pieces, &shape, failure) :
			!split_array_literal(reader, piece, &pieces, &shape, failure))
		return false;

	values = palloc(pieces.count * (sizeof(Datum) + sizeof(bool)));
	nulls = (bool *) (values + pieces.count);
	for (int i = 0; i < pieces.count; i++)
	{
		if (!df_read_piece(reader->children[0], pieces.items[i], &values[i],
						   &nulls[i], failure))
			return false;
	}
	*datum = PointerGetDatum(construct_md_array(
		values, nulls, shape.ndims, shape.dims, shape.lower_bounds,
		element->type_id, element->typlen, element->typbyval,
		element->typalign));
	return true;
}

/* Composite types */

/* The field with this name, else the first that matches it loosely, or -1. */
static int
find_field(const DfTypeReader *reader, DfString name, int guess, bool *exact)
{
	int natts = reader->tupdesc->natts;

	*exact = true;
	for (int i = 0; i < natts; i++)
	{
		int field = (guess + i) % natts;

		if (reader->children[field] != NULL &&
			df_string_equal(name, reader->names[field]))
			return field;
	}
	*exact = false;
	for (int field = 0; field < natts; field++)
	{
		if (reader->children[field] != NULL &&
			df_names_match(name, reader->names[field]))
			return field;
	}
	return -1;
}

/* A field that no member names stays NULL. */
static bool
match_members(const DfTypeReader *reader, DfPiece piece, DfPiece *fields,
			  DfInputFailure *failure)
{
	bool *named_exactly = palloc0(reader->tupdesc->natts * sizeof(bool));
	DfPieces members = {0};
	int field = -1;

	if (!split_json(reader, piece, &members, failure))
		return false;
	for (int i = 0; i < members.count; i++)
	{
		DfString name;
		bool exact;

		if (!df_unquote_json(members.items[i].key, &name))
			continue;
		if (GetDatabaseEncoding() != PG_UTF8)
			name = df_string(df_to_utf8(pnstrdup(name.data, name.len)));
		field = find_field(reader, name, field + 1, &exact);
		if (field >= 0 && (exact || !named_exactly[field]))
		{
			fields[field] = members.items[i];
			named_exactly[field] = exact;
		}
	}
	return true;
}

static bool
split_record_literal(const DfTypeReader *reader, DfPiece piece, DfPiece *fields,
					 DfInputFailure *failure)
{
	char *text = skip_spaces(df_piece_cstring(piece));
	DfPieces pieces = {0};
	int count = 0;

	if (*text != '(' || !df_split_literal(&text, ")", &pieces) ||
		*skip_spaces(text + 1) != '\0')
		return malformed(reader, NULL, failure);
	for (int field = 0; field < reader->tupdesc->natts; field++)
	{
		if (reader->children[field] != NULL && count++ < pieces.count)
			fields[field] = pieces.items[count - 1];
	}

	/* "()" is one null field, or none. */
	if (pieces.count == Max(count, 1) &&
		(count > 0 || pieces.items[0].kind == DF_PIECE_NULL))
		return true;
	return malformed(
		reader, count > pieces.count ? "Too few columns." : "Too many columns.",
		failure);
}

static bool
read_composite(DfTypeReader *reader, DfPiece piece, Datum *datum,
			   DfInputFailure *failure)
{
	int natts = reader->tupdesc->natts;
	DfPiece *fields =
		palloc0(natts * (sizeof(DfPiece) + sizeof(Datum) + sizeof(bool)));
	Datum *values = (Datum *) (fields + natts);
	bool *nulls = (bool *) (values + natts);

	if (piece.kind == DF_PIECE_ARRAY)
		return malformed(reader, "A JSON array has no fields.", failure);
	if (piece.kind == DF_PIECE_OBJECT ?
			!match_members(reader, piece, fields, failure) :
			!split_record_literal(reader, piece, fields, failure))
		return false;

	for (int i = 0; i < natts; i++)
	{
		nulls[i] = true;
		if (reader->children[i] != NULL &&
			!df_read_piece(reader->children[i], fields[i], &values[i],
						   &nulls[i], failure))
			return false;
	}
	*datum = HeapTupleGetDatum(heap_form_tuple(reader->tupdesc, values, nulls));
	return true;
}

/* Ranges */

static bool
read_bound(DfTypeReader *reader, DfPiece piece, RangeBound *bound,
		   DfInputFailure *failure)
{
	bool isnull;

	bound->infinite = piece.kind == DF_PIECE_NULL;
	return bound->infinite || df_read_piece(reader->children[0], piece,
											&bound->val, &isnull, failure);
}

/* Read the range at *text, and move past it and the spaces around it. */
static bool
take_range(DfTypeReader *reader, char **text, RangeType **range,
		   DfInputFailure *failure)
{
	char *next = skip_spaces(*text);
	RangeBound lower = {.inclusive = *next == '[', .lower = true};
	RangeBound upper = {0};
	DfPieces bounds = {0};

	if (pg_strncasecmp(next, RANGE_EMPTY_LITERAL,
					   strlen(RANGE_EMPTY_LITERAL)) == 0)
	{
		*range = make_empty_range(reader->cache);
		*text = skip_spaces(next + strlen(RANGE_EMPTY_LITERAL));
		return true;
	}
	if ((*next != '[' && *next != '(') ||
		!df_split_literal(&next, ")]", &bounds) || bounds.count != 2)
		return malformed(reader, NULL, failure);

	upper.inclusive = *next == ']';
	if (!read_bound(reader, bounds.items[0], &lower, failure) ||
		!read_bound(reader, bounds.items[1], &upper, failure))
		return false;
	*range = df_make_range(reader->cache, &lower, &upper, false);
	*text = skip_spaces(next + 1);
	return true;
}

static bool
read_range(DfTypeReader *reader, DfPiece piece, Datum *datum,
		   DfInputFailure *failure)
{
	char *text = df_piece_cstring(piece);
	RangeType *range = NULL;

	if (!take_range(reader, &text, &range, failure))
		return false;
	*datum = RangeTypePGetDatum(range);
	return *text == '\0' || malformed(reader, NULL, failure);
}

static bool
read_multirange(DfTypeReader *reader, DfPiece piece, Datum *datum,
				DfInputFailure *failure)
{
	DfTypeReader *child = reader->children[0];
	char *text = skip_spaces(df_piece_cstring(piece));
	RangeType **ranges =
		palloc(piece.text.len / strlen("(,)") * sizeof(RangeType *));
	int count = 0;

	if (*text != '{')
		return malformed(reader, NULL, failure);
	for (text = skip_spaces(text + 1); count == 0 ? *text != '}' : *text == ',';
		 count++)
	{
		text += count > 0;
		if (!take_range(child, &text, &ranges[count], failure))
			return false;
	}
	if (*text != '}' || *skip_spaces(text + 1) != '\0')
		return malformed(reader, NULL, failure);
	*datum = PointerGetDatum(
		make_multirange(reader->typid, child->cache, count, ranges));
	return true;
}

/* Setting up */

static void
add_child(DfTypeReader *reader, int index, Oid typid, int32 typmod)
{
	reader->children[index] =
		df_type_reader_create(typid, typmod, &reader->core);
	reader->runs_user_code |= reader->children[index]->runs_user_code;
}

static void
add_only_child(DfTypeReader *reader, DfReadFunction read, Oid typid)
{
	reader->read = read;
	reader->children = palloc(sizeof(DfTypeReader *));
	add_child(reader, 0, typid, reader->typmod);
}

static void
init_array(DfTypeReader *reader)
{
	Oid element = get_element_type(reader->typid);
	int16 len;
	bool by_value;
	char align;
	Oid ioparam;
	Oid function;

	add_only_child(reader, read_array, element);
	reader->input_suffices = reader->children[0]->input_suffices;
	reader->cache = lookup_type_cache(element, 0);
	get_type_io_data(element, IOFunc_input, &len, &by_value, &align,
					 &reader->delimiter, &ioparam, &function);
	fmgr_info(F_ARRAY_IN, &reader->text_array_input);
}

static void
init_composite(DfTypeReader *reader)
{
	TupleDesc tupdesc = lookup_rowtype_tupdesc_copy(reader->typid, -1);

	reader->read = read_composite;
	reader->tupdesc = tupdesc;
	reader->children = palloc0(tupdesc->natts * sizeof(DfTypeReader *));
	reader->names = palloc0(tupdesc->natts * sizeof(DfString));
	for (int i = 0; i < tupdesc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(tupdesc, i);

		if (attribute->attisdropped)
			continue;
		add_child(reader, i, attribute->atttypid, attribute->atttypmod);
		reader->names[i] = df_string(df_to_utf8(NameStr(attribute->attname)));
	}
}

bool
df_init_container_reader(DfTypeReader *reader)
{
	switch (reader->input.fn_oid)
	{
		case F_ARRAY_IN:
			init_array(reader);
			return true;
		case F_RECORD_IN:
			init_composite(reader);
			return true;
		case F_RANGE_IN:
			reader->cache =
				lookup_type_cache(reader->typid, TYPECACHE_RANGE_INFO);
			add_only_child(reader, read_range,
						   get_range_subtype(reader->typid));

			/* It may have its own order or canonical form. */
			reader->runs_user_code |= reader->typid >= FirstNormalObjectId;
			return true;
		case F_MULTIRANGE_IN:
			add_only_child(reader, read_multirange,
						   get_multirange_range(reader->typid));
			return true;
		default:
			return false;
	}
}
