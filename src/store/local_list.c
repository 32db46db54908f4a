/*-------------------------------------------------------------------------
 *
 * local_list.c
 *	  List local folders as S3 lists keys.
 *
 * With a slash after the name of each subfolder, visiting sorted names depth
 * first yields keys in byte order.  A page's token is simply the last key that
 * it visited.  So that each request need not read and sort a large folder
 * again, its names are parked in the store, and reused while it is unchanged.
 *
 * Only regular files are objects.  Symbolic links are followed, except those
 * that lead nowhere or back to a folder that we are in.
 *
 *-------------------------------------------------------------------------
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/local.h"
#include "store/page.h"

/* Old folders must make way.  Threads that meet in one each have a copy. */
#define MAX_PARKED 16

/* End a page after entering this many folders, to keep its task short. */
#define MAX_ENTERED 1000

typedef struct Entry
{
	const char *name;
	bool is_link;
} Entry;

typedef struct DfLocalFolder
{
	struct DfLocalFolder *next;
	const char *path;
	char etag[DF_LOCAL_ETAG_SIZE]; /* from before it was read */
	DfBuffer entries;			   /* of Entry, sorted */
	DfArena arena;
} Folder;

typedef struct Lister
{
	DfLocalStore *store;
	DfListRequest *request;
	DfError *err;
	DfPage page;
	int room; /* for objects and folders */
	int entered;
	bool truncated;
	char path[PATH_MAX];	  /* what is being looked at */
	char last_key[PATH_MAX];  /* the last that was visited */
	char canonical[PATH_MAX]; /* where the last link led */
	char above[PATH_MAX];	  /* scratch, kept out of the recursion's frames */
} Lister;

static DfStatus list_folder(Lister *lister, size_t len, const char *stem,
							const char *after);

void
df_local_free_folders(Folder *folders)
{
	while (folders != NULL)
	{
		Folder *next = folders->next;

		df_buffer_free(&folders->entries);
		df_arena_free(&folders->arena);
		df_free(folders);
		folders = next;
	}
}

static void
park_folder(DfLocalStore *store, Folder *folder)
{
	Folder *surplus;

	pthread_mutex_lock(&store->lock);
	folder->next = store->parked;
	store->parked = folder;
	for (int i = 1; i < MAX_PARKED && folder->next != NULL; i++)
		folder = folder->next;
	surplus = folder->next;
	folder->next = NULL;
	pthread_mutex_unlock(&store->lock);

	df_local_free_folders(surplus);
}

static Folder *
unpark_folder(DfLocalStore *store, const char *path, const char *etag)
{
	Folder **link = &store->parked;
	Folder *folder;

	pthread_mutex_lock(&store->lock);
	while (*link != NULL && (strcmp((*link)->path, path) != 0 ||
							 strcmp((*link)->etag, etag) != 0))
		link = &(*link)->next;
	folder = *link;
	if (folder != NULL)
	{
		*link = folder->next;
		folder->next = NULL;
	}
	pthread_mutex_unlock(&store->lock);
	return folder;
}

/* Put "name" after the first "len" bytes of the path. */
static DfStatus
set_path(Lister *lister, size_t len, const char *name)
{
	size_t size = strlen(name) + 1;

	if (len + size > sizeof(lister->path))
	{
		lister->path[len] = '\0';
		errno = ENAMETOOLONG;
		return df_local_error("list below", lister->path, lister->err);
	}
	memcpy(lister->path + len, name, size);
	return DF_OK;
}

/* What has gone, or was never there, is simply not listed. */
static DfStatus
fail_unless_absent(Lister *lister, const char *action)
{
	return df_local_is_absent() ?
			   DF_OK :
			   df_local_error(action, lister->path, lister->err);
}

static DfStatus
add_entry(Folder *folder, DIR *dir, const struct dirent *found, DfError *err)
{
	size_t len = strlen(found->d_name);
	bool is_folder = found->d_type == DT_DIR;
	Entry entry = {.is_link = found->d_type == DT_LNK};
	struct stat info;
	char *name;

	/* Should these fail, so will the later look at what seems a file. */
	if (found->d_type == DT_UNKNOWN &&
		fstatat(dirfd(dir), found->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0)
	{
		is_folder = S_ISDIR(info.st_mode);
		entry.is_link = S_ISLNK(info.st_mode);
	}
	if (entry.is_link && fstatat(dirfd(dir), found->d_name, &info, 0) == 0)
		is_folder = S_ISDIR(info.st_mode);

	name = df_arena_copy(&folder->arena,
						 (DfString){found->d_name, len + is_folder});
	if (name == NULL)
		return df_no_memory(err);
	if (is_folder)
		name[len] = '/';
	entry.name = name;
	df_buffer_append(&folder->entries, &entry, sizeof(entry));
	return df_buffer_check(&folder->entries, err);
}

static DfStatus
read_entries(Lister *lister, Folder *folder, DIR *dir)
{
	for (;;)
	{
		const struct dirent *found;

		errno = 0;
		found = readdir(dir);
		if (found == NULL)
			return errno == 0 ? DF_OK :
								fail_unless_absent(lister, "read folder");
		if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
			DF_TRY(add_entry(folder, dir, found, lister->err));
	}
}

static int
compare_entries(const void *a, const void *b)
{
	return strcmp(((const Entry *) a)->name, ((const Entry *) b)->name);
}

static DfStatus
read_folder(Lister *lister, Folder *folder)
{
	DfStatus status;
	DIR *dir;

	folder->path = df_arena_copy(&folder->arena, df_string(lister->path));
	if (folder->path == NULL)
		return df_no_memory(lister->err);

	dir = opendir(lister->path);
	if (dir == NULL)
		return fail_unless_absent(lister, "open folder");
	status = read_entries(lister, folder, dir);
	closedir(dir);

	if (folder->entries.len > 0)
		qsort(folder->entries.data, DF_COUNT(&folder->entries, Entry),
			  sizeof(Entry), compare_entries);
	return status;
}

/* Is the link's target, or does it hold, a folder on the way to the link? */
static bool
leads_back(Lister *lister, size_t len)
{
	size_t target_len = strlen(lister->canonical);
	bool found = target_len == 1;

	for (size_t i = 1; i < len && !found; i++)
	{
		if (lister->path[i] != '/')
			continue;
		lister->path[i] = '\0';
		found = realpath(lister->path, lister->above) != NULL &&
				strncmp(lister->above, lister->canonical, target_len) == 0 &&
				(lister->above[target_len] == '/' ||
				 lister->above[target_len] == '\0');
		lister->path[i] = '/';
	}
	return found;
}

static void
note_visit(Lister *lister)
{
	memcpy(lister->last_key, lister->path + 1, strlen(lister->path));
}

static DfStatus
visit_file(Lister *lister)
{
	char etag[DF_LOCAL_ETAG_SIZE];
	DfObject object = {.key = lister->path + 1, .etag = etag};
	struct stat info;

	if (stat(lister->path, &info) != 0)
		return fail_unless_absent(lister, "stat file");
	if (!S_ISREG(info.st_mode))
		return DF_OK;

	df_local_etag(&info, etag);
	object.size = (uint64_t) info.st_size;
	object.modified = (int64_t) ((uint64_t) info.st_mtim.tv_sec * 1000000 +
								 (uint64_t) info.st_mtim.tv_nsec / 1000);
	df_page_add_object(&lister->page, &object);
	lister->room--;
	note_visit(lister);
	return DF_OK;
}

/* If "after" is given, the listing starts within this entry, a folder. */
static DfStatus
visit_entry(Lister *lister, size_t len, const Entry *entry, const char *after)
{
	bool is_folder =
		df_string_ends_with(df_string(entry->name), df_string("/"));
	bool rolled_up = is_folder && lister->request->by_folder;

	DF_TRY(set_path(lister, len, entry->name));
	if (entry->is_link)
	{
		if (realpath(lister->path, lister->canonical) == NULL)
			return fail_unless_absent(lister, "follow link");
		if (is_folder && leads_back(lister, len))
			return DF_OK;

		/* A folder that is only named is checked if it is ever listed. */
		if (!rolled_up)
			DF_TRY(df_local_check_allowed(lister->store, lister->path,
										  lister->canonical, lister->err));
	}
	if (!is_folder)
		return visit_file(lister);

	if (after == NULL)
	{
		note_visit(lister);
		lister->entered++;
	}
	if (!rolled_up)
		return list_folder(lister, strlen(lister->path), "", after);

	df_page_add_folder(&lister->page, lister->path + 1);
	lister->room--;
	return DF_OK;
}

/* How many entries have names that are not greater than "name"? */
static size_t
count_up_to(const Folder *folder, const char *name)
{
	size_t low = 0;
	size_t high = DF_COUNT(&folder->entries, Entry);

	while (low < high)
	{
		size_t middle = low + (high - low) / 2;

		if (strcmp(DF_ITEMS(&folder->entries, Entry)[middle].name, name) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static DfStatus
visit_entries(Lister *lister, size_t len, const Folder *folder, DfString stem,
			  const char *after)
{
	const Entry *entries = DF_ITEMS(&folder->entries, Entry);
	size_t count = DF_COUNT(&folder->entries, Entry);
	size_t first = count_up_to(folder, stem.data);
	size_t next;

	if (first > 0 && strcmp(entries[first - 1].name, stem.data) == 0)
		first--;
	next = after != NULL ? DF_MAX(count_up_to(folder, after), first) : first;

	if (next > first && !lister->request->by_folder)
	{
		DfString name = df_string(entries[next - 1].name);

		if (df_string_starts_with(name, stem) &&
			df_string_ends_with(name, df_string("/")) &&
			df_string_starts_with(df_string(after), name))
			DF_TRY(
				visit_entry(lister, len, &entries[next - 1], after + name.len));
	}
	for (; next < count && !lister->truncated &&
		   df_string_starts_with(df_string(entries[next].name), stem);
		 next++)
	{
		if (lister->room == 0 || lister->entered == MAX_ENTERED)
			lister->truncated = true;
		else
			DF_TRY(visit_entry(lister, len, &entries[next], NULL));
	}
	return DF_OK;
}

/*
 * List the names that start with the stem, in the folder that is the path's
 * first "len" bytes.  "after" is relative to it, or NULL for its beginning.
 */
static DfStatus
list_folder(Lister *lister, size_t len, const char *stem, const char *after)
{
	char etag[DF_LOCAL_ETAG_SIZE];
	DfStatus status = DF_OK;
	struct stat info;
	Folder *folder;

	lister->path[len] = '\0';
	if (stat(lister->path, &info) != 0)
		return fail_unless_absent(lister, "open folder");
	df_local_etag(&info, etag);

	folder = unpark_folder(lister->store, lister->path, etag);
	if (folder == NULL)
	{
		folder = df_alloc_zero(sizeof(Folder));
		if (folder == NULL)
			return df_no_memory(lister->err);
		memcpy(folder->etag, etag, sizeof(etag));
		status = read_folder(lister, folder);
	}
	if (status == DF_OK)
		status = visit_entries(lister, len, folder, df_string(stem), after);

	if (status == DF_OK && DF_COUNT(&folder->entries, Entry) > DF_FULL_PAGE)
		park_folder(lister->store, folder);
	else
		df_local_free_folders(folder);
	return status;
}

/* Links on the way to the prefix's folder, "len" bytes, must be checked too. */
static DfStatus
check_prefix(Lister *lister, size_t len)
{
	char first = lister->path[len];
	DfBuffer canonical = {0};
	const char *found;
	DfStatus status;

	lister->path[len] = '\0';
	found = realpath(lister->path, lister->canonical);
	lister->path[len] = first;
	if (found == NULL)
		return fail_unless_absent(lister, "open folder");

	df_buffer_printf(&canonical, "%s/%s", found[1] != '\0' ? found : "",
					 lister->path + len);
	status = df_buffer_cstring(&canonical) == NULL ?
				 df_no_memory(lister->err) :
				 df_local_check_allowed(lister->store, lister->path,
										canonical.data, lister->err);
	df_buffer_free(&canonical);
	return status;
}

static DfStatus
list_prefix(Lister *lister)
{
	const DfListRequest *request = lister->request;
	const char *after = request->token ? request->token : request->start_after;
	size_t len;
	int order;

	DF_TRY(set_path(lister, 1, request->prefix));
	len = (size_t) (strrchr(lister->path, '/') - lister->path) + 1;
	if (lister->store->nallowed > 0)
		DF_TRY(check_prefix(lister, len));

	order = after != NULL ? strncmp(after, request->prefix, len - 1) : -1;
	if (order > 0)
		return DF_OK;
	return list_folder(lister, len, request->prefix + len - 1,
					   order == 0 ? after + len - 1 : NULL);
}

DfStatus
df_local_list(DfLocalStore *store, DfListRequest *request, DfError *err)
{
	Lister lister = {.store = store,
					 .request = request,
					 .err = err,
					 .page = {.request = request},
					 .room = df_page_capacity(request),
					 .path = "/"};
	DfStatus status = list_prefix(&lister);

	if (status == DF_OK)
		status = df_page_publish(
			&lister.page, lister.truncated ? lister.last_key : NULL, err);
	df_page_free(&lister.page);
	return status;
}
