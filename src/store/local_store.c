/*-------------------------------------------------------------------------
 *
 * local_store.c
 *	  The local file system as a store, whose requests are tasks of the pool.
 *
 *-------------------------------------------------------------------------
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/local.h"

/* Small enough to be still in the processor's cache when it is parsed. */
#define RANGE_SIZE (1 * DF_MB)

DfStatus
df_local_error(const char *action, const char *path, DfError *err)
{
	int code = errno;
	char text[128];

	df_error_set(err, code == EACCES ? DF_DENIED : DF_IO_ERROR,
				 "could not %s \"%.1024s\": %s", action, path,
				 strerror_r(code, text, sizeof(text)));
	if (code == EACCES)
		df_error_hint(err,
					  "Local files are opened by the operating system user "
					  "that runs the PostgreSQL server.");
	return err->status;
}

bool
df_local_is_absent(void)
{
	return errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
}

DfStatus
df_local_check_allowed(const DfLocalStore *store, const char *path,
					   const char *canonical, DfError *err)
{
	if (store->nallowed == 0)
		return DF_OK;

	for (int i = 0; i < store->nallowed; i++)
	{
		DfString allowed = store->allowed[i];

		if (df_string_starts_with(df_string(canonical), allowed) &&
			(canonical[allowed.len] == '/' || canonical[allowed.len] == '\0'))
			return DF_OK;
	}
	df_error_set(err, DF_DENIED,
				 "path \"%s\" leads outside the allowed locations", path);
	df_error_hint(err, "See the server option \"allowed_locations\".");
	return DF_DENIED;
}

/* The device number is left out, since it may change at a reboot. */
void
df_local_etag(const struct stat *info, char etag[DF_LOCAL_ETAG_SIZE])
{
	(void) snprintf(etag, DF_LOCAL_ETAG_SIZE,
					"%" PRIx64 "-%" PRIx64 "-%" PRIx64 ".%" PRIx32,
					(uint64_t) info->st_ino, (uint64_t) info->st_size,
					(uint64_t) info->st_mtim.tv_sec,
					(uint32_t) info->st_mtim.tv_nsec);
}

static DfStatus
changed_error(const char *path, DfError *err)
{
	df_error_set(err, DF_CHANGED,
				 "file \"%s\" was changed or removed while being read", path);
	df_error_hint(err, "Run the statement again.");
	return DF_CHANGED;
}

static DfStatus
check_unchanged(int fd, const char *path, const DfObject *object, DfError *err)
{
	struct stat info;
	char etag[DF_LOCAL_ETAG_SIZE];

	if (fstat(fd, &info) != 0)
		return df_local_error("stat file", path, err);
	df_local_etag(&info, etag);
	return strcmp(etag, object->etag) == 0 ? DF_OK : changed_error(path, err);
}

static DfStatus
read_range(int fd, const char *path, DfGetRequest *request, DfError *err)
{
	DF_TRY(check_unchanged(fd, path, request->object, err));
	for (size_t done = 0; done < request->len;)
	{
		ssize_t count = pread(fd, request->into + done, request->len - done,
							  (off_t) (request->offset + done));

		if (count < 0)
			return df_local_error("read file", path, err);
		if (count == 0)
			return changed_error(path, err);
		done += (size_t) count;
	}
	return check_unchanged(fd, path, request->object, err);
}

static DfStatus
open_error(const char *path, DfError *err)
{
	return df_local_is_absent() ? changed_error(path, err) :
								  df_local_error("open file", path, err);
}

static DfStatus
read_file(DfLocalStore *store, DfGetRequest *request, DfError *err)
{
	char path[PATH_MAX + 1];
	char canonical[PATH_MAX];
	DfStatus status;
	int fd;

	(void) snprintf(path, sizeof(path), "/%s", request->object->key);
	if (store->nallowed > 0)
	{
		if (realpath(path, canonical) == NULL)
			return open_error(path, err);
		DF_TRY(df_local_check_allowed(store, path, canonical, err));
	}

	/* Do not hang if a pipe has taken the file's place. */
	fd = open(store->nallowed > 0 ? canonical : path,
			  O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return open_error(path, err);
	status = read_range(fd, path, request, err);
	close(fd);
	return status;
}

static void
run_get(DfTask *task)
{
	DfRequest *base = DF_CONTAINER_OF(DfRequest, task, task);
	DfGetRequest *request = (DfGetRequest *) base;
	DfStore *store = base->store;

	store->counts.get_requests++;
	if (read_file((DfLocalStore *) store, request, &base->error) == DF_OK)
		store->counts.bytes_read += request->len;
	base->done(base);
}

static void
run_list(DfTask *task)
{
	DfRequest *base = DF_CONTAINER_OF(DfRequest, task, task);

	base->store->counts.list_requests++;
	(void) df_local_list((DfLocalStore *) base->store, (DfListRequest *) base,
						 &base->error);
	base->store->counts.list_answers++;
	base->done(base);
}

void
df_local_submit(DfStore *store, DfRequest *request, void (*run)(DfTask *))
{
	request->error.status = DF_OK;
	request->store = store;
	request->task.run = run;
	df_pool_submit(&request->task);
}

static void
local_list(DfStore *store, DfListRequest *request)
{
	df_local_submit(store, &request->base, run_list);
}

static void
local_get(DfStore *store, DfGetRequest *request)
{
	df_local_submit(store, &request->base, run_get);
}

static void
local_release(DfStore *store, DfRequest *request)
{
	df_pool_cancel(&request->task);
}

static void
local_close(DfStore *base)
{
	DfLocalStore *store = (DfLocalStore *) base;

	df_local_free_folders(store->parked);
	pthread_mutex_destroy(&store->lock);
	df_arena_free(&store->arena);
	df_free(store);
}

static bool
copy_allowed(DfLocalStore *store, const char *const *allowed, int nallowed)
{
	store->allowed =
		df_arena_alloc(&store->arena, (size_t) nallowed * sizeof(DfString));
	if (store->allowed == NULL)
		return false;

	for (; store->nallowed < nallowed; store->nallowed++)
	{
		DfString path = df_string(allowed[store->nallowed]);

		while (df_string_ends_with(path, df_string("/")))
			path.len--;
		path.data = df_arena_copy(&store->arena, path);
		if (path.data == NULL)
			return false;
		store->allowed[store->nallowed] = path;
	}
	return true;
}

DfStatus
df_local_store_open(const char *const *allowed, int nallowed, DfStore **result,
					DfError *err)
{
	static const DfStoreOps ops = {
		local_list,		 local_get,			df_local_begin,
		df_local_part,	 df_local_complete, df_local_abort,
		df_local_delete, local_release,		local_close};
	DfLocalStore *store = df_alloc_zero(sizeof(DfLocalStore));

	if (store == NULL)
		return df_no_memory(err);
	store->base.ops = &ops;
	store->base.url_prefix = "/";
	store->base.range_size = RANGE_SIZE;
	store->base.syncs = true;
	pthread_mutex_init(&store->lock, NULL);

	if (!copy_allowed(store, allowed, nallowed))
	{
		local_close(&store->base);
		return df_no_memory(err);
	}
	*result = &store->base;
	return DF_OK;
}
