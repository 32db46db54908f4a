#include "postgres.h"

#include "pg/redshift/carrier.h"

DfCarrier *
df_stage_begin(DfRemote *remote, const char *target, TupleDesc tupdesc,
			   const ForeignServer *server, Oid userid)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot stage a load for Redshift"));
}
