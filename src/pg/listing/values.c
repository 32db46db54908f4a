/*-------------------------------------------------------------------------
 *
 * values.c
 *	  Turn what a path or a listing says of a column into a value.
 *
 * Everything goes through text, in a spelling that leaves the type's input
 * function nothing to guess, and so a column may have any type that reads it.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/hash.h"
#include "base/text.h"
#include "batch/convert.h"
#include "format/shape/misfits.h"
#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/listing/values.h"
#include "pg/types/types.h"
#include "store/spelling.h"

struct DfValueReader
{
	const DfTable *table;
	int column;
	DfType type;		/* with the default spelling */
	DfTypeId base_type; /* the same, but looking through a domain */
	DfInput *input;

	MemoryContext context; /* of the values, and of "folder" */
	DfObjectValue values[2];
	DfInputFailure failure;

	/* Neighbouring keys share folders, so remember the last. */
	DfString folder;
	const DfObjectValue *folder_value;
};

DfValueReader *
df_value_reader_create(const DfTable *table, int column)
{
	Form_pg_attribute attribute = TupleDescAttr(table->tupdesc, column);
	DfValueReader *reader = palloc0(sizeof(DfValueReader));

	reader->table = table;
	reader->column = column;
	reader->type = table->spec.columns[column].type;
	df_set_time_patterns(&reader->type, NULL, NULL);
	reader->type.decimal_separator = 0;
	reader->base_type = df_core_type(getBaseType(attribute->atttypid), -1).id;
	reader->input = df_input_create(attribute->atttypid, attribute->atttypmod,
									&reader->type);
	reader->context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe path value", ALLOCSET_SMALL_SIZES);
	return reader;
}

/* Forget the last value, and switch to the context of the next. */
static MemoryContext
begin_value(DfValueReader *reader)
{
	reader->folder.data = NULL;
	MemoryContextReset(reader->context);
	return MemoryContextSwitchTo(reader->context);
}

/* NULL text is SQL's NULL.  Returns NULL, with a failure, for a bad value. */
static const DfObjectValue *
convert(DfValueReader *reader, DfString text, DfObjectValue *value)
{
	DfScalar *scalar = &value->scalar;
	int token;
	bool is_valid;

	*value = (DfObjectValue){.scalar.state = DF_NULL};
	if (text.data != NULL)
	{
		char *padded = palloc0(text.len + DF_PADDING);

		scalar->value.text = memcpy(padded, text.data, text.len);
		scalar->size = (uint32) text.len;
		scalar->state = DF_RAW;
		value->changed =
			reader->table->spec.columns[reader->column].inferred_from_folders &&
			df_field_is_misfit(&reader->type, df_scalar_text(*scalar));
	}
	if (text.data != NULL && df_convert_scalar(&reader->type, scalar))
	{
		uint8 state = DF_VALUE;
		DfVector vector = {
			.values = &scalar->value, .sizes = &scalar->size, .states = &state};

		df_make_datums(reader->type.id, &vector, 1, &value->datum,
					   &value->isnull);
		return value;
	}

	token = df_input_begin(reader->table->timezone);
	is_valid = df_input(reader->input, *scalar, &value->datum, &value->isnull,
						&reader->failure);
	if (is_valid && !value->isnull && reader->type.id < DF_TYPE_JSON)
		*scalar = df_scalar_from_datum(
			value->datum,
			TupleDescAttr(reader->table->tupdesc, reader->column)->atttypid,
			reader->type.id);
	df_input_end(token);
	return is_valid ? value : NULL;
}

static char *
spell_date(DfDate date)
{
	return psprintf("%04d-%02d-%02d", date.year, date.month, date.day);
}

static DfString
spell_time(const DfParsedTime *time, bool has_clock)
{
	int64 days = df_floor_divide(time->micros, DF_MICROS_PER_DAY);
	int64 micros = time->micros - days * DF_MICROS_PER_DAY;
	int seconds = (int) (micros / DF_MICROS_PER_SECOND);
	int offset = abs(time->offset_seconds);
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfoString(&text, spell_date(df_date_from_days(days)));
	if (has_clock || time->has_offset)
		appendStringInfo(&text, " %02d:%02d:%02d", seconds / 3600,
						 seconds / 60 % 60, seconds % 60);
	if (has_clock && micros % DF_MICROS_PER_SECOND != 0)
		appendStringInfo(&text, ".%06d", (int) (micros % DF_MICROS_PER_SECOND));
	if (time->has_offset)
		appendStringInfo(&text, "%c%02d:%02d",
						 time->offset_seconds < 0 ? '-' : '+', offset / 3600,
						 offset / 60 % 60);
	return (DfString){text.data, text.len};
}

/* The first moment after the period that the folder names. */
static int64
period_end(const DfPathValue *folder)
{
	DfDate date = df_date_from_days(
		df_floor_divide(folder->period_start, DF_MICROS_PER_DAY));

	if (folder->period == DF_UNIT_HOUR)
		return folder->period_start + USECS_PER_HOUR;
	if (folder->period == DF_UNIT_DAY)
		return folder->period_start + USECS_PER_DAY;
	if (folder->period == DF_UNIT_YEAR || date.month == MONTHS_PER_YEAR)
		date = (DfDate){date.year + 1, 1, 1};
	else
		date.month++;
	return df_days_from_date(date) * DF_MICROS_PER_DAY;
}

/*
 * Pruning relies on the folders above a time, and on its first four digits.  A
 * pattern that has a field twice could contradict them.
 */
static bool
time_is_in_place(const DfPathValue *folder)
{
	int64 micros = folder->time.micros;
	DfDate date = df_date_from_days(df_floor_divide(micros, DF_MICROS_PER_DAY));

	if (folder->starts_with_year &&
		!df_string_starts_with(folder->text, (DfString){spell_date(date), 4}))
		return false;
	return folder->period == DF_UNIT_NONE ||
		   (micros >= folder->period_start && micros < period_end(folder));
}

/* Check a folder's spelling, and put its date in the ISO form. */
static bool
respell(DfTypeId type, DfString *text)
{
	DfDate date;
	size_t len;
	DfString clock;

	if (df_type_is_integer(type))
		return df_is_spelt_as_integer(*text);
	if (type < DF_TYPE_DATE || type > DF_TYPE_TIMESTAMPTZ)
		return true;

	len = df_read_spelt_date(*text, &date);
	clock = (DfString){text->data + len, text->len - len};
	if (len == 0 || (clock.len > 0 &&
					 (type == DF_TYPE_DATE || !df_is_spelt_as_clock(clock))))
		return false;
	*text = df_string(
		psprintf("%s%.*s", spell_date(date), (int) clock.len, clock.data));
	return true;
}

static const DfObjectValue *
read_folder(DfValueReader *reader, const DfPathValue *folder)
{
	DfObjectValue *value = &reader->values[0];
	char *plain;
	DfString text;

	if (folder->is_time)
		return time_is_in_place(folder) ?
				   convert(reader, spell_time(&folder->time, folder->has_clock),
						   value) :
				   NULL;
	if (df_string_equal(folder->text, df_string(DF_NULL_FOLDER)))
		return convert(reader, (DfString){0}, value);

	plain = palloc(folder->text.len + 1);
	text = (DfString){plain, df_unescape_folder(folder->text, plain)};
	if (df_valid_text_length(text) < text.len ||
		!respell(reader->base_type, &text))
		return NULL;
	return convert(reader, text, value);
}

const DfObjectValue *
df_read_folder(DfValueReader *reader, const DfPathValue *folder)
{
	MemoryContext caller;

	if (reader->folder.data != NULL &&
		df_string_equal(reader->folder, folder->text))
		return reader->folder_value;

	caller = begin_value(reader);
	reader->folder_value = read_folder(reader, folder);
	reader->folder.len = folder->text.len;
	reader->folder.data = pnstrdup(folder->text.data, folder->text.len);
	MemoryContextSwitchTo(caller);
	return reader->folder_value;
}

void
df_read_period(DfValueReader *reader, const DfPathValue *folder,
			   const DfObjectValue **first, const DfObjectValue **last)
{
	/* Where clocks change, a later reading can be an earlier moment. */
	int64 slack =
		reader->base_type == DF_TYPE_TIMESTAMPTZ && reader->type.zone != NULL ?
			USECS_PER_DAY :
			0;
	DfParsedTime start = {.micros = folder->period_start - slack};
	DfParsedTime end = {.micros = period_end(folder) - 1 + slack};
	MemoryContext caller = begin_value(reader);

	*first = convert(reader, spell_time(&start, folder->period == DF_UNIT_HOUR),
					 &reader->values[0]);
	*last = convert(reader, spell_time(&end, reader->base_type != DF_TYPE_DATE),
					&reader->values[1]);
	MemoryContextSwitchTo(caller);
}

TimestampTz
df_object_modified(const DfObject *object)
{
	return object->modified - DF_MICROS_FROM_1970_TO_2000;
}

static DfString
spell_metadata(DfMetadata metadata, const DfObject *object)
{
	uint64 number = object->size;

	if (metadata == DF_METADATA_KEY)
		return df_string(object->key);
	if (metadata == DF_METADATA_ETAG)
		return df_string(object->etag);
	if (metadata == DF_METADATA_LAST_MODIFIED)
	{
		DfParsedTime time = {.micros = df_object_modified(object),
							 .has_offset = true};

		return spell_time(&time, true);
	}

	/* Users store this hash, so it must never change. */
	if (metadata == DF_METADATA_KEY_HASH)
		number = XXH64(object->key, strlen(object->key), 0) & PG_INT64_MAX;
	return df_string(psprintf(UINT64_FORMAT, number));
}

const DfObjectValue *
df_read_metadata(DfValueReader *reader, const DfStore *store,
				 const DfObject *object)
{
	const DfTable *table = reader->table;
	Form_pg_attribute attribute = TupleDescAttr(table->tupdesc, reader->column);
	MemoryContext caller = begin_value(reader);
	DfString text = spell_metadata(table->metadata[reader->column], object);
	const DfObjectValue *value = NULL;

	if (df_valid_text_length(text) == text.len)
		value = convert(reader, text, &reader->values[0]);
	if (value == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				 errmsg("invalid value for column \"%s\" of type %s: \"%s\"",
						NameStr(attribute->attname),
						format_type_with_typemod(attribute->atttypid,
												 attribute->atttypmod),
						df_displayable(text)),
				 errdetail("The value is metadata of object \"%s\".",
						   df_displayable_url(store, df_string(object->key)))));
	MemoryContextSwitchTo(caller);
	return value;
}
