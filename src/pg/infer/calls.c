/*-------------------------------------------------------------------------
 *
 * calls.c
 *	  Single requests to a store, which the backend starts and then awaits.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/infer/calls.h"

struct DfCall
{
	union
	{
		DfRequest base;
		DfListRequest list;
		DfGetRequest get;
	};
	DfStore *store;
	atomic_bool done;
};

static void
call_done(DfRequest *request)
{
	DF_CONTAINER_OF(DfCall, base, request)->done = true;
	df_wakeup_signal();
}

static void
release_get(void *argument)
{
	DfCall *call = argument;

	call->store->ops->release(call->store, &call->base);
}

static void
release_list(void *argument)
{
	release_get(argument);
	df_arena_free(&((DfCall *) argument)->list.arena);
}

DfCall *
df_start_list(DfStore *store, DfListRequest request)
{
	DfCall *call = palloc0(sizeof(DfCall));

	call->store = store;
	call->list = request;
	call->base.done = call_done;
	df_on_reset(release_list, call);
	store->ops->list(store, &call->list);
	return call;
}

DfCall *
df_start_get(DfStore *store, const DfObject *object, uint64 offset, size_t len)
{
	DfCall *call = palloc0(sizeof(DfCall));

	call->store = store;
	call->get = (DfGetRequest){.base.done = call_done,
							   .object = object,
							   .offset = offset,
							   .len = len,
							   .into = palloc(len + DF_PADDING)};
	df_on_reset(release_get, call);
	store->ops->get(store, &call->get);
	return call;
}

static DfStatus
await(DfCall *call)
{
	while (!call->done)
		df_wait();
	return call->base.error.status;
}

const DfListRequest *
df_await_list(DfCall *call)
{
	df_check(await(call), &call->base.error);
	return &call->list;
}

DfString
df_await_get(DfCall *call)
{
	df_check_object(await(call), &call->base.error, call->store,
					call->get.object);
	return (DfString){call->get.into, call->get.len};
}

void
df_check_object(DfStatus status, const DfError *err, const DfStore *store,
				const DfObject *object)
{
	if (status != DF_OK)
		df_raise(err, df_key_url(store, df_string(object->key)));
}
