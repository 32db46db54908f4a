/*-------------------------------------------------------------------------
 *
 * objects.c
 *	  dynframe.objects(): all that is in a table's location, read or not.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/functions/arguments.h"
#include "pg/listing/judge.h"

enum
{
	COLUMN_KEY,
	COLUMN_SIZE,
	COLUMN_ETAG,
	COLUMN_LAST_MODIFIED,
	COLUMN_PARTITION,
	COLUMN_PARTITION_VALUES,
	COLUMN_SKIPPED_BECAUSE,
	NUM_COLUMNS
};

static JsonbValue
json_string(char *string)
{
	if (string == NULL)
		return (JsonbValue){.type = jbvNull};
	return (JsonbValue){.type = jbvString,
						.val.string = {(int) strlen(string), string}};
}

/* What the object's folders give to columns; NULL if they give nothing. */
static Jsonb *
folder_values(const DfListedObject *listed)
{
	const DfTable *table = listed->judge->table;
	JsonbParseState *state = NULL;

	for (int i = 0; i < listed->nconstants; i++)
	{
		int column = listed->constants[i].column;
		JsonbValue item;

		if (table->metadata[column] != DF_METADATA_NONE)
			continue;
		if (state == NULL)
			pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
		item = json_string(
			NameStr(TupleDescAttr(table->tupdesc, column)->attname));
		pushJsonbValue(&state, WJB_KEY, &item);
		item = json_string(df_judged_value_text(listed->judge, column));
		pushJsonbValue(&state, WJB_VALUE, &item);
	}
	if (state == NULL)
		return NULL;
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

static Datum
displayed_text(DfString string)
{
	return CStringGetTextDatum(df_displayable(string));
}

static void
put_object(ReturnSetInfo *result, const DfListedObject *listed)
{
	const DfObject *object = &listed->object;
	const DfVerdict *verdict = listed->verdict;
	Jsonb *folders = folder_values(listed);
	char *reason = df_verdict_reason(listed->judge, verdict);
	Datum values[NUM_COLUMNS] = {
		[COLUMN_KEY] = displayed_text(df_string(object->key)),
		[COLUMN_SIZE] = Int64GetDatum((int64) object->size),
		[COLUMN_ETAG] = displayed_text(df_string(object->etag)),
		[COLUMN_LAST_MODIFIED] =
			TimestampTzGetDatum(df_object_modified(object)),
		[COLUMN_PARTITION] =
			displayed_text((DfString){object->key, verdict->partition_len}),
		[COLUMN_PARTITION_VALUES] = PointerGetDatum(folders),
		[COLUMN_SKIPPED_BECAUSE] = reason ? CStringGetTextDatum(reason) : 0};
	bool nulls[NUM_COLUMNS] = {[COLUMN_PARTITION_VALUES] = folders == NULL,
							   [COLUMN_SKIPPED_BECAUSE] = reason == NULL};

	/* A _SUCCESS above the partitions does not make its folder one of them. */
	nulls[COLUMN_PARTITION] =
		(verdict->kind == DF_VERDICT_HIDDEN ||
		 verdict->kind == DF_VERDICT_EMPTY) &&
		(folders == NULL || listed->judge->match.column >= 0);
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(dynframe_objects);

Datum
dynframe_objects(PG_FUNCTION_ARGS)
{
	MemoryContext work = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe listing", ALLOCSET_DEFAULT_SIZES);
	MemoryContext row =
		AllocSetContextCreate(work, "dynframe object", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(work);
	DfTable *table = df_readable_table(PG_GETARG_OID(0));
	DfListing *listing =
		df_listing_begin(table, df_connect(table, GetUserId()),
						 &(DfListingOptions){.with_skipped = true});
	DfListedObject listed;

	InitMaterializedSRF(fcinfo, 0);
	MemoryContextSwitchTo(row);
	while (df_listing_wait_next(listing, &listed))
	{
		put_object((ReturnSetInfo *) fcinfo->resultinfo, &listed);
		MemoryContextReset(row);
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(work);
	return (Datum) 0;
}
