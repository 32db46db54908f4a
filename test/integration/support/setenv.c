/*-------------------------------------------------------------------------
 *
 * setenv.c
 *	  Change one backend's environment, so that tests can share a cluster.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "fmgr.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(test_setenv);

Datum
test_setenv(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(setenv(PG_GETARG_CSTRING(0), PG_GETARG_CSTRING(1), true));
}
