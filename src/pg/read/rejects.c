/*-------------------------------------------------------------------------
 *
 * rejects.c
 *	  Bad rows, and dynframe.rejected_rows().
 *
 * Ignored rows are kept in a tuplestore that outlives the transaction, so that
 * they can be looked at even after reject_limit has failed the statement.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/listing/frozen.h"
#include "pg/read/rejects.h"
#include "pg/stats.h"

/*
 * The columns of rejected_rows(), the role that read the row, and its number.
 */
enum
{
	KEPT_OBJECT,
	KEPT_LINE,
	KEPT_COLUMN,
	KEPT_REASON,
	KEPT_RAW,
	KEPT_ROLE,
	KEPT_RECORD,
	KEPT_NCOLUMNS
};

/* An object's records come in order, so this tells those met again. */
typedef struct Progress
{
	const char *key;
	int64 next_record;
} Progress;

struct DfRejects
{
	const DfTable *table;
	const DfStore *store;
	MemoryContext context;
	int64 count;
	HTAB *progress; /* by object; created at the first reject */
	bool may_keep;
};

static Tuplestorestate *kept_rows;
static TupleDesc kept_desc;

/* Scans that have rejected rows and whose statements are not over. */
static int nkeepers;

DfRejects *
df_rejects_create(const DfTable *table, const DfStore *store)
{
	DfRejects *rejects = palloc0(sizeof(DfRejects));

	rejects->table = table;
	rejects->store = store;
	rejects->context = CurrentMemoryContext;
	return rejects;
}

TupleDesc
df_reject_desc(void)
{
	static const char *const names[KEPT_NCOLUMNS] = {
		"object", "line", "column_name", "reason", "raw", "role", "record"};
	static const Oid types[KEPT_NCOLUMNS] = {TEXTOID, INT8OID, TEXTOID, TEXTOID,
											 TEXTOID, OIDOID,  INT8OID};
	TupleDesc desc = CreateTemplateTupleDesc(KEPT_NCOLUMNS);

	for (int i = 0; i < KEPT_NCOLUMNS; i++)
		TupleDescInitEntry(desc, (AttrNumber) (i + 1), names[i], types[i], -1,
						   0);
	return desc;
}

static void
forget_kept_rows(void)
{
	MemoryContext old = MemoryContextSwitchTo(TopMemoryContext);

	if (kept_rows != NULL)
		tuplestore_clear(kept_rows);
	else
	{
		kept_desc = df_reject_desc();
		kept_rows = tuplestore_begin_heap(false, true, work_mem);
	}
	MemoryContextSwitchTo(old);
}

static void
stop_keeping(void *argument)
{
	nkeepers--;
}

static uint32
hash_key(const void *key, Size size)
{
	const char *string = *(const char *const *) key;

	return hash_bytes((const unsigned char *) string, (int) strlen(string));
}

static int
compare_keys(const void *a, const void *b, Size size)
{
	return strcmp(*(const char *const *) a, *(const char *const *) b);
}

static void
start_keeping(DfRejects *rejects)
{
	Oid relid = rejects->table->relid;
	MemoryContext old = MemoryContextSwitchTo(rejects->context);

	if (nkeepers == 0)
		forget_kept_rows();
	df_on_reset(stop_keeping, NULL);
	nkeepers++;

	rejects->progress =
		hash_create("dynframe rejects", 16,
					&(HASHCTL){.keysize = sizeof(char *),
							   .entrysize = sizeof(Progress),
							   .hash = hash_key,
							   .match = compare_keys,
							   .hcxt = rejects->context},
					HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);

	/* A raw record shows what a view or a column's privileges would hide. */
	rejects->may_keep =
		!OidIsValid(relid) ||
		pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
	MemoryContextSwitchTo(old);
}

/* False if an earlier pass has met this row already. */
static bool
is_new(DfRejects *rejects, const DfBadRow *row)
{
	bool found;
	Progress *progress =
		hash_search(rejects->progress, &row->object->key, HASH_ENTER, &found);

	if (!found)
		progress->key = MemoryContextStrdup(rejects->context, row->object->key);
	else if (row->record < progress->next_record)
		return false;
	progress->next_record = row->record + 1;
	return true;
}

static void
keep_row(const DfBadRow *row, const char *url, const DfFrozenTable *frozen)
{
	Datum values[KEPT_NCOLUMNS] = {
		[KEPT_OBJECT] = CStringGetTextDatum(df_displayable(df_string(url))),
		[KEPT_LINE] = Int64GetDatum(llabs(row->origin.line)),
		[KEPT_COLUMN] = CStringGetTextDatum(row->column ? row->column : ""),
		[KEPT_REASON] = CStringGetTextDatum(row->failure.message),
		[KEPT_RAW] = CStringGetTextDatum(df_displayable(row->origin.text)),
		[KEPT_ROLE] = ObjectIdGetDatum(GetUserId()),
		[KEPT_RECORD] = Int64GetDatum(row->record)};
	bool nulls[KEPT_NCOLUMNS] = {[KEPT_COLUMN] = row->column == NULL};

	tuplestore_putvalues(kept_rows, kept_desc, values, nulls);
	if (frozen != NULL)
		tuplestore_putvalues(frozen->rejects, kept_desc, values, nulls);
}

static __attribute__((noreturn)) void
raise_bad_row(const DfBadRow *row, const char *url)
{
	const DfInputFailure *failure = &row->failure;

	ereport(ERROR, errcode(failure->sqlerrcode),
			row->column != NULL ? errmsg("invalid value for column \"%s\": %s",
										 row->column, failure->message) :
								  errmsg("%s", failure->message),
			errdetail("%s%s%s", df_describe_place(url, row->origin.line),
					  failure->detail != NULL ? " " : "",
					  failure->detail != NULL ? failure->detail : ""),
			failure->hint != NULL ?
				errhint("%s", failure->hint) :
				errhint("Set the table option \"on_error\" to \"ignore\" to "
						"skip such rows."));
}

void
df_reject_row(DfRejects *rejects, const DfBadRow *row)
{
	const DfTable *table = rejects->table;
	char *url = df_key_url(rejects->store, df_string(row->object->key));

	if (!table->spec.ignore_errors)
		raise_bad_row(row, url);

	if (rejects->progress == NULL)
		start_keeping(rejects);
	if (!is_new(rejects, row))
		return;
	if (rejects->may_keep)
		keep_row(row, url, df_frozen_table(table->relid));
	df_table_stats(table)->rows_rejected++;

	if (++rejects->count > table->reject_limit && table->reject_limit > 0)
		ereport(ERROR, errcode(row->failure.sqlerrcode),
				errmsg("\"%s\" has more bad rows than its reject_limit of %lld",
					   table->name, (long long) table->reject_limit),
				errdetail("%s The last one: %s.",
						  df_describe_place(url, row->origin.line),
						  row->failure.message),
				errhint("See dynframe.rejected_rows()."));
}

int64
df_rejects_count(const DfRejects *rejects)
{
	return rejects->count;
}

void
df_rejects_report(const DfRejects *rejects)
{
	if (rejects->count > 0)
		ereport(NOTICE,
				errmsg_plural("%lld bad row of \"%s\" was ignored",
							  "%lld bad rows of \"%s\" were ignored",
							  rejects->count, (long long) rejects->count,
							  rejects->table->name),
				errhint("See dynframe.rejected_rows()."));
}

PG_FUNCTION_INFO_V1(dynframe_rejected_rows);

Datum
dynframe_rejected_rows(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	TupleTableSlot *slot;

	InitMaterializedSRF(fcinfo, 0);
	if (kept_rows == NULL)
		return (Datum) 0;

	slot = MakeSingleTupleTableSlot(kept_desc, &TTSOpsMinimalTuple);
	tuplestore_rescan(kept_rows);
	while (tuplestore_gettupleslot(kept_rows, true, false, slot))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slot);
		if (has_privs_of_role(GetUserId(),
							  DatumGetObjectId(slot->tts_values[KEPT_ROLE])))
			tuplestore_putvalues(result->setResult, result->setDesc,
								 slot->tts_values, slot->tts_isnull);
	}
	ExecDropSingleTupleTableSlot(slot);
	return (Datum) 0;
}
