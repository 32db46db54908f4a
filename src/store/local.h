/*-------------------------------------------------------------------------
 *
 * local.h
 *	  What the files of the local store share.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_LOCAL_H
#define DF_STORE_LOCAL_H

#include <sys/stat.h>

#include "store/upload.h"

#define DF_LOCAL_ETAG_SIZE 64

typedef struct DfLocalStore
{
	DfStore base;
	DfArena arena;
	DfString *allowed; /* without trailing slashes */
	int nallowed;

	pthread_mutex_t lock;
	struct DfLocalFolder *parked; /* large folders that were lately read */
} DfLocalStore;

/* Refuse "path" unless "canonical", to which it leads, is allowed. */
extern DfStatus df_local_check_allowed(const DfLocalStore *store,
									   const char *path, const char *canonical,
									   DfError *err);

/* Report errno as "could not <action> <path>". */
extern DfStatus df_local_error(const char *action, const char *path,
							   DfError *err);

/* Does errno mean that there is nothing at a path? */
extern bool df_local_is_absent(void);

extern void df_local_etag(const struct stat *info,
						  char etag[DF_LOCAL_ETAG_SIZE]);

/* Have a worker run the task of a request. */
extern void df_local_submit(DfStore *store, DfRequest *request,
							void (*run)(DfTask *));

extern void df_local_begin(DfStore *store, DfBeginRequest *request);
extern void df_local_part(DfStore *store, DfPartRequest *request);
extern void df_local_complete(DfStore *store, DfCompleteRequest *request);
extern void df_local_abort(DfStore *store, DfAbortRequest *request);
extern void df_local_delete(DfStore *store, DfDeleteRequest *request);

extern DfStatus df_local_list(DfLocalStore *store, DfListRequest *request,
							  DfError *err);
extern void df_local_free_folders(struct DfLocalFolder *folders);

#endif
