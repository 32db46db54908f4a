/*-------------------------------------------------------------------------
 *
 * state.c
 *	  Query the tables in which jobs are kept.
 *
 * A role that could write them could make another's job skip or repeat its
 * input, so they are granted to nobody.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "executor/tstoreReceiver.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/jobs/state.h"
#include "pg/types/guard.h"

static Oid
state_owner(void)
{
	Oid relid =
		get_relname_relid("job_state", get_namespace_oid("dynframe", false));
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "could not find table \"dynframe.job_state\"");
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

static ParamListInfo
bind_parameters(const DfParameter *parameters)
{
	int count = 0;
	ParamListInfo list;

	while (parameters != NULL && OidIsValid(parameters[count].type))
		count++;
	list = makeParamList(count);
	for (int i = 0; i < count; i++)
		list->params[i] = (ParamExternData){.value = parameters[i].value,
											.isnull = parameters[i].isnull,
											.pflags = PARAM_FLAG_CONST,
											.ptype = parameters[i].type};
	return list;
}

static void
register_input(const DfStateQuery *query)
{
	EphemeralNamedRelation relation =
		palloc(sizeof(EphemeralNamedRelationData));

	relation->md = (EphemeralNamedRelationMetadataData){
		.name = "input",
		.tupdesc = query->input_desc,
		.enrtype = ENR_NAMED_TUPLESTORE,
		.enrtuples = (double) tuplestore_tuple_count(query->input)};
	relation->reldata = query->input;
	SPI_register_relation(relation);
}

static NullableDatum *
copy_row(HeapTuple tuple, TupleDesc desc)
{
	NullableDatum *row = palloc(desc->natts * sizeof(NullableDatum));

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);
		Datum value = SPI_getbinval(tuple, desc, i + 1, &row[i].isnull);

		if (row[i].isnull)
			row[i].value = 0;
		else if (column->attlen == -1)
			row[i].value = PointerGetDatum(PG_DETOAST_DATUM_COPY(value));
		else
			row[i].value = datumCopy(value, column->attbyval, column->attlen);
	}
	return row;
}

static List *
execute(const DfStateQuery *query)
{
	MemoryContext caller = CurrentMemoryContext;
	SPIExecuteOptions options = {0};
	List *rows = NIL;
	int result;

	SPI_connect();
	options.params = bind_parameters(query->parameters);
	if (query->input != NULL)
		register_input(query);
	if (query->output != NULL)
	{
		options.dest = CreateDestReceiver(DestTuplestore);
		SetTuplestoreDestReceiverParams(options.dest, query->output, caller,
										false, NULL, NULL);
	}
	result = SPI_execute_extended(query->sql, &options);
	if (result < 0)
		elog(ERROR, "could not query jobs: %s", SPI_result_code_string(result));

	MemoryContextSwitchTo(caller);
	for (uint64 i = 0; SPI_tuptable != NULL && i < SPI_tuptable->numvals; i++)
		rows = lappend(rows,
					   copy_row(SPI_tuptable->vals[i], SPI_tuptable->tupdesc));
	SPI_finish();
	return rows;
}

/* If it fails, the abort restores the user and the settings. */
List *
df_state_query(const DfStateQuery *query)
{
	int settings = df_input_begin(pg_tzset("UTC"));
	Oid caller;
	int security;
	List *rows;

	df_pin_setting("search_path", "pg_catalog, pg_temp");

	/* Statistics lag behind a ledger that a single run can fill. */
	df_pin_setting("enable_seqscan", "off");
	df_pin_setting("enable_indexscan", "on");
	df_pin_setting("jit", "off");

	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(state_owner(),
						   security | SECURITY_LOCAL_USERID_CHANGE);
	rows = execute(query);
	SetUserIdAndSecContext(caller, security);
	df_input_end(settings);
	return rows;
}

NullableDatum *
df_state_row(const char *sql, const DfParameter *parameters)
{
	List *rows =
		df_state_query(&(DfStateQuery){.sql = sql, .parameters = parameters});

	return rows != NIL ? linitial(rows) : NULL;
}
