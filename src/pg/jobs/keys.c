/*-------------------------------------------------------------------------
 *
 * keys.c
 *	  A job's bookmark keys: their order, their codes, and marks among them.
 *
 * One integer key is its own code.  Any other code is the XXH64 of each key in
 * turn, seeded with the result so far, from zero.  What is hashed is UTF-8 for
 * text, eight big-endian bytes for integers, dates and timestamps, and else the
 * type's binary form.  Padding and trailing zeros are left out, since they
 * change when a column is widened.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_operator.h"
#include "common/jsonapi.h"
#include "mb/pg_wchar.h"
#include "port/pg_bswap.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/hash.h"
#include "pg/bridge.h"
#include "pg/compat.h"
#include "pg/jobs/keys.h"
#include "pg/types/input.h"

/* More would cost a source's planner more than they save its scan. */
#define MAX_SKIPPED_RANGES 200

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_time(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static bool
is_text(Oid type)
{
	return type == TEXTOID || type == VARCHAROID;
}

static const TypeCacheEntry *
operators_of(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR |
									   TYPECACHE_EQ_OPR);
}

static void
prepare_column(DfJobKey *column, Form_pg_attribute attribute)
{
	Oid send;
	bool is_varlena;

	column->type = getBaseType(attribute->atttypid);
	column->length = attribute->attlen;
	column->by_value = attribute->attbyval;
	if (!OidIsValid(operators_of(column->type)->lt_opr))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("bookmark key \"%s\" has type %s, which has no order",
					   column->name, format_type_be(column->type)));

	column->order.ssup_cxt = CurrentMemoryContext;
	column->order.ssup_collation = attribute->attcollation;
	PrepareSortSupportFromOrderingOp(operators_of(column->type)->lt_opr,
									 &column->order);
	getTypeBinaryOutputInfo(column->type, &send, &is_varlena);
	fmgr_info(send, &column->send);
}

static void
find_column(DfJobKey *column, Relation source, const char *name)
{
	TupleDesc desc = RelationGetDescr(source);

	column->name = name;
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		if (attribute->attisdropped)
			continue;
		if (strcmp(NameStr(attribute->attname), name) == 0)
		{
			column->may_be_null = df_column_may_be_null(source, i);
			prepare_column(column, attribute);
			return;
		}
		column->position++;
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("bookmark key \"%s\" is not a column of \"%s\"", name,
				   RelationGetRelationName(source)));
}

static bool
has_primary_key(const DfJobKeys *keys, Relation source)
{
	Oid relid = RelationGetRelid(source);
	Oid constraint;
	Bitmapset *missing = get_primary_key_attnos(relid, false, &constraint);

	/* It does not hold across tables that merely inherit. */
	if (missing == NULL ||
		(source->rd_rel->relhassubclass &&
		 source->rd_rel->relkind != RELKIND_PARTITIONED_TABLE))
		return false;
	for (int i = 0; i < keys->count; i++)
		missing =
			bms_del_member(missing, get_attnum(relid, keys->columns[i].name) -
										FirstLowInvalidHeapAttributeNumber);
	return bms_is_empty(missing);
}

DfJobKeys *
df_job_keys_create(Relation source, ArrayType *names)
{
	DfJobKeys *keys = palloc0(sizeof(DfJobKeys));
	Datum *elements;

	deconstruct_array(names, NAMEOID, NAMEDATALEN, false, TYPALIGN_CHAR,
					  &elements, NULL, &keys->count);
	if (ARR_NDIM(names) != 1 || ARR_LBOUND(names)[0] != 1 ||
		keys->count > INDEX_MAX_KEYS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("bookmark_keys must be a list of 1 to %d columns",
					   INDEX_MAX_KEYS));

	for (int i = 0; i < keys->count; i++)
	{
		DfJobKey *column = &keys->columns[i];

		find_column(column, source, NameStr(*DatumGetName(elements[i])));
		keys->ncolumns_needed =
			Max(keys->ncolumns_needed, column->position + 1);
	}
	keys->scratch = AllocSetContextCreate(CurrentMemoryContext, "dynframe key",
										  ALLOCSET_SMALL_SIZES);
	keys->has_primary_key = has_primary_key(keys, source);
	keys->is_integer = keys->count == 1 && is_integer(keys->columns[0].type);
	return keys;
}

void
df_describe_key(const DfJobKey *column, StringInfo text)
{
	Oid type = is_text(column->type) ? TEXTOID : column->type;
	Oid collation = column->order.ssup_collation;

	appendStringInfoString(text, column->name);
	if (!is_integer(type))
		appendStringInfo(text, " %s", format_type_be_qualified(type));
	if (collation != get_typcollation(type))
		appendStringInfo(text, " COLLATE %s", get_collation_name(collation));
}

void
df_refuse_null_key(const DfJobKey *column)
{
	ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("bookmark key \"%s\" is null in a row of the source",
				   column->name),
			errhint("Give the row a value, or use a view that leaves it out."));
}

void *
df_find_span(DfJobKeys *keys, List *spans, const DfMark *row)
{
	ListCell *cell;

	foreach (cell, spans)
	{
		DfKeySpan *span = lfirst(cell);

		if (df_compare_to_mark(keys, row, &span->above) > 0 &&
			df_compare_to_mark(keys, row, &span->up_to) <= 0)
			return span;
	}
	return NULL;
}

static int64
to_integer(const DfJobKey *column, Datum value)
{
	return column->length == sizeof(int64) ? DatumGetInt64(value) :
		   column->length == sizeof(int32) ? DatumGetInt32(value) :
											 DatumGetInt16(value);
}

/* Any text in it would otherwise be in the client's encoding. */
static const bytea *
binary_form(DfJobKey *column, Datum value)
{
	int client_encoding = pg_get_client_encoding();
	const bytea *volatile bytes = NULL;

	(void) SetClientEncoding(GetDatabaseEncoding());
	PG_TRY();
	{
		bytes = SendFunctionCall(&column->send, value);
	}
	PG_FINALLY();
	{
		(void) SetClientEncoding(client_encoding);
	}
	PG_END_TRY();
	return bytes;
}

static uint64
hash_value(DfJobKey *column, Datum value, uint64 seed)
{
	const struct varlena *bytes;

	if (is_integer(column->type) || is_time(column->type))
	{
		uint64 number = pg_hton64((uint64) to_integer(column, value));

		return XXH64(&number, sizeof(number), seed);
	}
	if (column->type == BPCHAROID)
		value = DirectFunctionCall1(rtrim1, value);
	else if (column->type == NUMERICOID)
		value = DirectFunctionCall1(numeric_trim_scale, value);

	if (is_text(column->type) || column->type == BPCHAROID)
	{
		const char *utf8 = df_to_utf8(TextDatumGetCString(value));

		return XXH64(utf8, strlen(utf8), seed);
	}
	bytes = binary_form(column, value);
	return XXH64(VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ, seed);
}

int64
df_key_code(DfJobKeys *keys, const DfMark *row)
{
	uint64 hash = 0;
	MemoryContext old;

	if (keys->is_integer)
		return to_integer(&keys->columns[0], row->values[0]);

	old = MemoryContextSwitchTo(keys->scratch);
	for (int i = 0; i < keys->count; i++)
		hash = hash_value(&keys->columns[i], row->values[i], hash);
	MemoryContextSwitchTo(old);
	MemoryContextReset(keys->scratch);
	return (int64) hash;
}

/* As text that no setting makes mean something else. */
static char *
spell_value(const DfJobKey *column, Datum value)
{
	int settings = df_input_begin(pg_tzset("UTC"));
	Oid output;
	bool is_varlena;
	char *text;

	getTypeOutputInfo(column->type, &output, &is_varlena);
	text = is_time(column->type) ?
			   JsonEncodeDateTime(NULL, value, column->type, NULL) :
			   OidOutputFunctionCall(output, value);
	df_input_end(settings);
	return text;
}

static Datum
read_value(const DfJobKey *column, const JsonbValue *field)
{
	int settings = df_input_begin(pg_tzset("UTC"));
	char *text = field->type == jbvString ?
					 pnstrdup(field->val.string.val, field->val.string.len) :
					 DatumGetCString(DirectFunctionCall1(
						 numeric_out, NumericGetDatum(field->val.numeric)));
	Oid input;
	Oid parameter;
	Datum value;

	getTypeInputInfo(column->type, &input, &parameter);
	value = OidInputFunctionCall(input, text, parameter, -1);
	df_input_end(settings);
	return value;
}

/* Any role can restore a job of its own, from any dump. */
static void
require_valid(bool satisfied)
{
	if (!satisfied)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("a job's stored bookmark is invalid"),
				errhint("Call dynframe.set_bookmark()."));
}

DfMark
df_mark_from_jsonb(const DfJobKeys *keys, Jsonb *bookmark)
{
	DfMark mark = {0};

	require_valid(bookmark == NULL || JB_ROOT_IS_OBJECT(bookmark));
	for (; bookmark != NULL && mark.count < keys->count; mark.count++)
	{
		const DfJobKey *column = &keys->columns[mark.count];
		const JsonbValue *field = getKeyJsonValueFromContainer(
			&bookmark->root, column->name, (int) strlen(column->name), NULL);

		if (field == NULL)
			break;
		require_valid(field->type == jbvString || field->type == jbvNumeric);
		mark.values[mark.count] = read_value(column, field);
	}
	return mark;
}

Jsonb *
df_mark_to_jsonb(const DfJobKeys *keys, const DfMark *mark)
{
	StringInfoData json;

	if (mark->count == 0)
		return NULL;
	initStringInfo(&json);
	for (int i = 0; i < mark->count; i++)
	{
		const DfJobKey *column = &keys->columns[i];
		char *text = spell_value(column, mark->values[i]);

		appendStringInfoChar(&json, i == 0 ? '{' : ',');
		escape_json(&json, column->name);
		appendStringInfoChar(&json, ':');
		if ((is_integer(column->type) || column->type == NUMERICOID) &&
			IsValidJsonNumber(text, (int) strlen(text)))
			appendStringInfoString(&json, text);
		else
			escape_json(&json, text);
	}
	appendStringInfoChar(&json, '}');
	return DatumGetJsonbP(
		DirectFunctionCall1(jsonb_in, CStringGetDatum(json.data)));
}

/* With the operator by which the keys are sorted, whatever search_path is. */
static char *
comparison(const DfJobKey *column, Oid operator_id, Datum value)
{
	HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(operator_id));
	Form_pg_operator form;
	char *sql;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator %u", operator_id);
	form = (Form_pg_operator) GETSTRUCT(tuple);
	sql = psprintf("%s OPERATOR(%s.%s) %s::%s", quote_identifier(column->name),
				   quote_identifier(get_namespace_name(form->oprnamespace)),
				   NameStr(form->oprname),
				   quote_literal_cstr(spell_value(column, value)),
				   format_type_extended(column->type, -1,
										FORMAT_TYPE_TYPEMOD_GIVEN |
											FORMAT_TYPE_FORCE_QUALIFY));
	ReleaseSysCache(tuple);
	return sql;
}

static char *
or_null(const DfJobKey *column, char *condition)
{
	if (!column->may_be_null)
		return condition;
	return psprintf("%s OR %s IS NULL", condition,
					quote_identifier(column->name));
}

/* Not a row comparison, which wrappers do not send to their servers. */
static char *
above_mark(const DfJobKeys *keys, const DfMark *mark)
{
	char *sql = NULL;

	for (int i = mark->count - 1; i >= 0; i--)
	{
		const DfJobKey *column = &keys->columns[i];
		const TypeCacheEntry *type = operators_of(column->type);
		char *greater =
			or_null(column, comparison(column, type->gt_opr, mark->values[i]));

		sql = sql == NULL ?
				  greater :
				  psprintf("%s OR %s AND (%s)", greater,
						   comparison(column, type->eq_opr, mark->values[i]),
						   sql);
	}
	return sql != NULL ? sql : "true";
}

static bool
is_longer(const DfCodeRange *range, uint64 length)
{
	return (uint64) range->last - (uint64) range->first >= length;
}

/* A length that few enough of the ranges exceed. */
static uint64
skipped_length(const DfCodes *seen)
{
	for (uint64 length = 1;; length *= 2)
	{
		size_t count = 0;

		for (size_t i = 0; i < seen->count; i++)
			count += is_longer(&seen->ranges[i], length);
		if (count <= MAX_SKIPPED_RANGES)
			return length;
	}
}

/* Ask only for the gaps between the longest runs of keys already delivered. */
static char *
between_ranges(const DfJobKey *column, const DfMark *floor, const DfCodes *seen)
{
	const TypeCacheEntry *type = operators_of(column->type);
	uint64 length = skipped_length(seen);
	char *lower = floor->count > 0 ?
					  comparison(column, type->gt_opr, floor->values[0]) :
					  "true";
	StringInfoData sql;

	initStringInfo(&sql);
	for (size_t i = 0; i < seen->count; i++)
	{
		const DfCodeRange *range = &seen->ranges[i];

		if (!is_longer(range, length) ||
			(floor->count > 0 &&
			 range->last <= to_integer(column, floor->values[0])))
			continue;
		appendStringInfo(
			&sql, "%s AND %s OR ", lower,
			comparison(column, type->lt_opr, Int64GetDatum(range->first)));
		lower = comparison(column, type->gt_opr, Int64GetDatum(range->last));
	}
	appendStringInfoString(&sql, lower);
	return or_null(column, sql.data);
}

char *
df_unseen_condition(const DfJobKeys *keys, const DfMark *floor,
					const DfCodes *seen)
{
	return keys->is_integer ? between_ranges(&keys->columns[0], floor, seen) :
							  above_mark(keys, floor);
}
