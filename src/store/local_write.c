/*-------------------------------------------------------------------------
 *
 * local_write.c
 *	  Uploads and deletions in the local file system.
 *
 * An upload is a hidden file, whose path is its id, in the deepest folder that
 * exists on the way to its key.  So nothing else is made until it is completed,
 * and the rename stays within one file system.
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

#include "base/hash.h"
#include "store/local.h"

/* As COPY TO makes them, whatever the server's umask. */
#define FILE_MODE 0644
#define FOLDER_MODE 0755

/* Folders that a concurrent deletion finds empty may go again. */
#define MAX_TRIES 10

typedef struct Path
{
	char text[PATH_MAX];
} Path;

static DfStatus
make_path(Path *path, const char *key, DfError *err)
{
	bool fits = snprintf(path->text, PATH_MAX, "/%s", key) < PATH_MAX;

	for (const char *name = key; fits && *name != '\0';
		 name += strspn(name, "/"))
	{
		size_t len = strcspn(name, "/");

		fits = len <= NAME_MAX;
		name += len;
	}
	errno = ENAMETOOLONG;
	return fits ? DF_OK : df_local_error("write", path->text, err);
}

/* Go to the parent, where the root is "".  False if there is none. */
static bool
go_up(Path *path)
{
	char *slash = strrchr(path->text, '/');

	if (slash != NULL)
		*slash = '\0';
	return slash != NULL;
}

static const char *
folder_name(const Path *folder)
{
	return folder->text[0] != '\0' ? folder->text : "/";
}

/* "folder" exists, and "path" is in it or below. */
static DfStatus
check_allowed(DfStore *store, const Path *folder, const Path *path,
			  DfError *err)
{
	char canonical[2 * PATH_MAX];

	if (((DfLocalStore *) store)->nallowed == 0)
		return DF_OK;
	if (realpath(folder_name(folder), canonical) == NULL)
		return df_local_error("resolve", folder_name(folder), err);
	(void) snprintf(canonical + (canonical[1] != '\0' ? strlen(canonical) : 0),
					PATH_MAX, "%s", path->text + strlen(folder->text));
	return df_local_check_allowed((DfLocalStore *) store, path->text, canonical,
								  err);
}

/* Find the deepest folder on the way to a path that exists. */
static DfStatus
find_folder(DfStore *store, const Path *path, Path *folder, DfError *err)
{
	struct stat info;

	*folder = *path;
	while (go_up(folder) && lstat(folder_name(folder), &info) != 0)
	{
		if (errno != ENOENT)
			return df_local_error("open folder", folder_name(folder), err);
	}
	return check_allowed(store, folder, path, err);
}

static DfStatus
sync_folder(DfStore *store, const Path *folder, DfError *err)
{
	DfStatus status = DF_OK;
	int fd;

	if (!store->syncs)
		return DF_OK;
	fd = open(folder_name(folder), O_RDONLY | O_CLOEXEC | O_DIRECTORY);
	if (fd < 0 ? errno != ENOENT : fsync(fd) != 0 && errno != EINVAL)
		status = df_local_error("fsync folder", folder_name(folder), err);
	if (fd >= 0)
		close(fd);
	return status;
}

static DfStatus
hidden_path(Path *hidden, const Path *folder, const char *key, DfError *err)
{
	char text[PATH_MAX + 32];

	(void) snprintf(text, sizeof(text), "%s/.dynframe-%016" PRIx64,
					folder->text, df_hash_bytes(df_string(key), 0));
	return make_path(hidden, text + 1, err);
}

static DfStatus
begin_file(DfStore *store, DfBeginRequest *request, DfError *err)
{
	Path path;
	Path folder;
	Path hidden;
	int fd = -1;

	DF_TRY(make_path(&path, request->key, err));
	for (int tries = 1; fd < 0; tries++)
	{
		DF_TRY(find_folder(store, &path, &folder, err));
		DF_TRY(hidden_path(&hidden, &folder, request->key, err));
		fd = open(hidden.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				  FILE_MODE);
		if (fd < 0 && (errno != ENOENT || tries == MAX_TRIES))
			return df_local_error("create a file in", folder_name(&folder),
								  err);
	}
	(void) fchmod(fd, FILE_MODE);
	close(fd);

	DF_TRY(sync_folder(store, &folder, err));
	request->id = df_arena_copy(&request->arena, df_string(hidden.text));
	return request->id != NULL ? DF_OK : df_no_memory(err);
}

static bool
write_all(int fd, DfString data, uint64_t offset)
{
	while (data.len > 0)
	{
		ssize_t count = pwrite(fd, data.data, data.len, (off_t) offset);

		if (count < 0)
			return false;
		df_string_advance(&data, (size_t) count);
		offset += (uint64_t) count;
	}
	return true;
}

static DfStatus
write_part(DfStore *store, DfPartRequest *request, DfError *err)
{
	int fd = open(request->id, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	DfStatus status = DF_OK;

	if (fd < 0)
		return df_local_error("open file", request->id, err);
	if (!write_all(fd, request->data, request->offset) ||
		(store->syncs && fdatasync(fd) != 0))
		status = df_local_error("write file", request->id, err);
	if (close(fd) != 0 && status == DF_OK)
		status = df_local_error("write file", request->id, err);
	request->etag[0] = '\0';
	if (status == DF_OK)
		store->counts.bytes_written += request->data.len;
	return status;
}

/* Make the folders that a path lacks. */
static DfStatus
make_folders(DfStore *store, const Path *path, Path *folder, DfError *err)
{
	const char *slash;

	DF_TRY(find_folder(store, path, folder, err));
	while ((slash = strchr(path->text + strlen(folder->text) + 1, '/')) != NULL)
	{
		Path child = *path;

		child.text[slash - path->text] = '\0';
		if (mkdir(child.text, FOLDER_MODE) == 0)
			(void) chmod(child.text, FOLDER_MODE);
		else if (errno != EEXIST && errno != ENOENT)
			return df_local_error("create folder", child.text, err);
		DF_TRY(sync_folder(store, folder, err));
		*folder = child;
	}
	return DF_OK;
}

static DfStatus
complete_file(DfStore *store, const DfCompleteRequest *request, DfError *err)
{
	const DfUpload *upload = request->upload;
	Path path;
	Path folder;

	DF_TRY(make_path(&path, upload->key, err));
	for (int tries = 1;; tries++)
	{
		if (access(upload->id, F_OK) != 0 && errno == ENOENT)
			return df_fail(
				err, DF_NOT_FOUND,
				"could not complete \"%.1024s\": the upload no longer exists",
				path.text);
		DF_TRY(make_folders(store, &path, &folder, err));
		if (rename(upload->id, path.text) == 0)
			return sync_folder(store, &folder, err);
		if (errno != ENOENT || tries == MAX_TRIES)
			return df_local_error("rename a file to", path.text, err);
	}
}

static DfStatus
remove_file(const char *path, DfError *err)
{
	return unlink(path) == 0 || df_local_is_absent() ?
			   DF_OK :
			   df_local_error("remove file", path, err);
}

static DfStatus
abort_file(DfStore *store, const DfAbortRequest *request, DfError *err)
{
	const DfUpload *upload = request->upload;
	Path folder;
	Path hidden;

	if (upload->id != NULL)
		return remove_file(upload->id, err);

	/* It may have been begun in any folder on the way. */
	if (make_path(&folder, upload->key, err) == DF_OK)
	{
		while (go_up(&folder))
		{
			if (hidden_path(&hidden, &folder, upload->key, err) == DF_OK)
				(void) unlink(hidden.text);
		}
	}
	return err->status = DF_OK;
}

static bool
share_folder(const char *a, const char *b)
{
	const char *slash = strrchr(a, '/');
	size_t len = slash != NULL ? (size_t) (slash + 1 - a) : 0;

	return strncmp(a, b, len) == 0 && strchr(b + len, '/') == NULL;
}

static DfStatus
delete_files(DfStore *store, const DfDeleteRequest *request, DfError *err)
{
	for (int i = 0; i < request->nkeys; i++)
	{
		Path path;
		Path folder;

		DF_TRY(make_path(&path, request->keys[i], err));
		DF_TRY(find_folder(store, &path, &folder, err));

		/* Refuse, as S3 does, even if there is no such file. */
		if (access(folder_name(&folder), W_OK) != 0 && errno != ENOENT)
			return df_local_error("remove files from", folder_name(&folder),
								  err);
		DF_TRY(remove_file(path.text, err));
		if (i + 1 < request->nkeys &&
			share_folder(request->keys[i], request->keys[i + 1]))
			continue;

		DF_TRY(sync_folder(store, &folder, err));
		while (strlen(folder.text) > request->root_len + 1 &&
			   rmdir(folder.text) == 0)
			(void) go_up(&folder);
	}
	return DF_OK;
}

#define DEFINE_REQUEST(name, Request, work) \
	static void run_##name(DfTask *task) \
	{ \
		DfRequest *base = DF_CONTAINER_OF(DfRequest, task, task); \
		base->store->counts.write_requests++; \
		(void) work(base->store, (void *) base, &base->error); \
		base->done(base); \
	} \
	void df_local_##name(DfStore *store, struct Request *request) \
	{ \
		df_local_submit(store, &request->base, run_##name); \
	}

DEFINE_REQUEST(begin, DfBeginRequest, begin_file)
DEFINE_REQUEST(part, DfPartRequest, write_part)
DEFINE_REQUEST(complete, DfCompleteRequest, complete_file)
DEFINE_REQUEST(abort, DfAbortRequest, abort_file)
DEFINE_REQUEST(delete, DfDeleteRequest, delete_files)
