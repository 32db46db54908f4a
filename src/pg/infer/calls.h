/*-------------------------------------------------------------------------
 *
 * calls.h
 *	  Single requests to a store, which the backend starts and then awaits.
 *
 * A call and its answer last until the memory context that was current at its
 * start is reset, which must be the store's or a child of that.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_INFER_CALLS_H
#define DF_PG_INFER_CALLS_H

#include "store/store.h"

typedef struct DfCall DfCall;

/* The strings of the request must last as long as the call. */
extern DfCall *df_start_list(DfStore *store, DfListRequest request);
extern DfCall *df_start_get(DfStore *store, const DfObject *object,
							uint64 offset, size_t len);

/* These raise the request's error.  The bytes are padded. */
extern const DfListRequest *df_await_list(DfCall *call);
extern DfString df_await_get(DfCall *call);

/* Raise the error that a core function has found in an object, if it has. */
extern void df_check_object(DfStatus status, const DfError *err,
							const DfStore *store, const DfObject *object);

#endif
