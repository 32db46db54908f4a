/*-------------------------------------------------------------------------
 *
 * test_local_store.c
 *	  The local store, compared with a sorted list of keys.
 *
 *-------------------------------------------------------------------------
 */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "requests.h"

#define MAX_KEYS 3000

/* The working directory as a key, with a slash after it. */
static char root[PATH_MAX / 2];
static DfStore *store;

/* The reference: keys below the root, and folders with a slash after them. */
static char keys[MAX_KEYS][32];
static size_t nkeys;

static void
write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	fputs(text, file);
	fclose(file);
}

static const char *
rooted(DfArena *arena, const char *key)
{
	char *path = df_arena_alloc(arena, sizeof(root) + strlen(key));

	strcpy(stpcpy(path, root), key);
	return path;
}

/* Append a page's objects and folders, merged, each followed by a space. */
static void
print_page(const DfListRequest *page, DfBuffer *out)
{
	for (int i = 0, j = 0; i < page->nobjects || j < page->nfolders;)
	{
		bool object_first =
			j == page->nfolders ||
			(i < page->nobjects &&
			 strcmp(page->objects[i].key, page->folders[j]) < 0);
		const char *key =
			object_first ? page->objects[i++].key : page->folders[j++];

		df_buffer_printf(out, "%s ", key + strlen(root));
	}
}

/* Do all pages of a listing hold this?  NULL expects it to be denied. */
static bool
lists(DfStore *from, DfListRequest asked, const char *expected)
{
	DfArena arena = {0};
	DfBuffer got = {0};
	DfStatus status;
	bool same;

	asked.prefix = rooted(&arena, asked.prefix);
	if (asked.start_after != NULL)
		asked.start_after = rooted(&arena, asked.start_after);
	do
	{
		DfListRequest page = asked;

		status = list_page(from, &page);
		print_page(&page, &got);
		if (page.nobjects + page.nfolders > (asked.max_keys ?: DF_FULL_PAGE))
			status = DF_TOO_LARGE;
		asked.token = page.next_token == NULL ?
						  NULL :
						  df_arena_copy(&arena, df_string(page.next_token));
		df_arena_free(&page.arena);
	} while (status == DF_OK && asked.token != NULL);

	same = expected == NULL ? status == DF_DENIED :
							  status == DF_OK && strcmp(df_buffer_cstring(&got),
														expected) == 0;
	df_buffer_free(&got);
	df_arena_free(&arena);
	return same;
}

static int
compare_keys(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool
lists_as_reference(DfListRequest asked)
{
	size_t prefix_len = strlen(asked.prefix);
	DfBuffer expected = {0};
	bool same;

	for (size_t i = 0; i < nkeys; i++)
	{
		const char *slash;

		if (strncmp(keys[i], asked.prefix, prefix_len) != 0 ||
			(asked.start_after && strcmp(keys[i], asked.start_after) <= 0))
			continue;
		slash = strchr(keys[i] + prefix_len, '/');
		if (df_string_ends_with(df_string(keys[i]), df_string("/")) ?
				asked.by_folder && slash != NULL && slash[1] == '\0' :
				!asked.by_folder || slash == NULL)
			df_buffer_printf(&expected, "%s ", keys[i]);
	}
	same = lists(store, asked, df_buffer_cstring(&expected));
	df_buffer_free(&expected);
	return same;
}

/* The names have bytes on both sides of "/". */
static void
make_tree(const char *folder, int depth, uint64_t *seed)
{
	static const char *const names[] = {"a",  "a-b", "a.b",		 "a0",
										"ab", "b",	 "\xC3\xA9", "Z"};

	mkdir(folder, 0700);
	snprintf(keys[nkeys++], sizeof(keys[0]), "%s", folder);
	for (size_t i = 0; i < DF_LENGTHOF(names); i++)
	{
		uint64_t kind = depth == 0 ? 1 + i % 2 : next_random(seed) % 3;
		char path[sizeof(keys[0])];

		snprintf(path, sizeof(path), "%s%s%s", folder, names[i],
				 kind == 2 ? "/" : "");
		if (kind == 1)
			write_file(strcpy(keys[nkeys++], path), "x");
		else if (kind == 2 && depth < 3)
			make_tree(path, depth + 1, seed);
	}
}

/* The start of some key. */
static const char *
random_stem(char *stem, uint64_t *seed)
{
	strcpy(stem, keys[next_random(seed) % nkeys]);
	stem[1 + next_random(seed) % strlen(stem)] = '\0';
	return stem;
}

static void
test_random_listings(void)
{
	uint64_t seed = 7;

	make_tree("tree/", 0, &seed);
	qsort(keys, nkeys, sizeof(keys[0]), compare_keys);
	CHECK(nkeys > 100);
	for (int i = 0; i < 1000; i++)
	{
		char prefix[sizeof(keys[0])];
		char after[sizeof(keys[0])];

		CHECK(lists_as_reference((DfListRequest){
			.prefix = random_stem(prefix, &seed),
			.start_after = i % 3 ? random_stem(after, &seed) : NULL,
			.by_folder = i % 2,
			.max_keys = (int) (next_random(&seed) % 4 * 3)}));
	}
}

/* The first pages meet only empty folders. */
static void
test_large_folder(void)
{
	mkdir("large", 0700);
	for (nkeys = 0; nkeys < MAX_KEYS; nkeys++)
	{
		sprintf(keys[nkeys], "large/%04zu%s", nkeys, nkeys < 1500 ? "/" : "");
		if (nkeys < 1500)
			mkdir(keys[nkeys], 0700);
		else
			write_file(keys[nkeys], "");
	}
	CHECK(lists_as_reference((DfListRequest){.prefix = "large/"}));
	CHECK(lists_as_reference(
		(DfListRequest){.prefix = "large/", .by_folder = true}));
	CHECK(
		lists_as_reference((DfListRequest){.prefix = "large", .max_keys = 7}));
}

static void
test_links_and_special_files(void)
{
	CHECK(system("mkdir -p odd/a odd/b && touch odd/a/f && mkfifo odd/pipe &&"
				 "cd odd && ln -s a/f file && ln -s nothing dangling &&"
				 "ln -s self self && ln -s .. a/up && ln -s ../.. a/higher &&"
				 "ln -s ../a b/a && ln -s ../b a/b") == 0);
	CHECK(lists(store, (DfListRequest){.prefix = "odd/"},
				"odd/a/f odd/b/a/f odd/file "));
	CHECK(lists(store, (DfListRequest){.prefix = "odd/b/a/", .by_folder = true},
				"odd/b/a/f "));
	CHECK(lists(store, (DfListRequest){.prefix = "missing/a/"}, ""));
	CHECK(lists(store, (DfListRequest){.prefix = "odd/file/"}, ""));
}

static void
test_allowed_locations(void)
{
	char allowed[PATH_MAX];
	DfArena arena = {0};
	DfObject outside = {rooted(&arena, "in/leak/file"), "", 1, 0};
	DfStore *guarded;
	DfError err;
	char byte;

	CHECK(system("mkdir -p in/ok in/leak in/door in_not && cd in &&"
				 "touch f ../in_not/f && ln -s ../f ok/file &&"
				 "ln -s ../../in_not/f leak/file &&"
				 "ln -s ../../in_not door/folder") == 0);
	snprintf(allowed, sizeof(allowed), "/%sin/", root);
	CHECK(df_local_store_open((const char *[]){allowed}, 1, &guarded, &err) ==
		  DF_OK);

	CHECK(lists(guarded, (DfListRequest){.prefix = "in/ok"}, "in/ok/file "));
	CHECK(lists(guarded, (DfListRequest){.prefix = "in/leak/"}, NULL));
	CHECK(lists(guarded, (DfListRequest){.prefix = "in/door/"}, NULL));
	CHECK(lists(guarded, (DfListRequest){.prefix = "in/door/folder/"}, NULL));
	CHECK(lists(guarded, (DfListRequest){.prefix = "in/../in_not/"}, NULL));
	CHECK(lists(guarded, (DfListRequest){.prefix = "in_not/"}, NULL));
	CHECK(get_range(guarded, &outside, 0, 1, &byte) == DF_DENIED);
	guarded->ops->close(guarded);
	df_arena_free(&arena);
}

/* Write a file, and list it. */
static const DfObject *
make_object(DfListRequest *page, const char *name, const char *text)
{
	write_file(name, text);
	page->prefix = rooted(&page->arena, name);
	return list_page(store, page) == DF_OK ? page->objects : NULL;
}

static void
test_get_is_pinned(void)
{
	DfListRequest page = {0};
	const DfObject *object = make_object(&page, "pinned", "0123456789");
	char got[4] = "";

	CHECK(object->size == 10);
	CHECK(get_range(store, object, 7, 3, got) == DF_OK);
	CHECK(strcmp(got, "789") == 0);

	write_file("other", "9876543210");
	rename("other", "pinned");
	CHECK(get_range(store, object, 0, 3, got) == DF_CHANGED);
	unlink("pinned");
	CHECK(get_range(store, object, 0, 3, got) == DF_CHANGED);
	mkfifo("pinned", 0600);
	CHECK(get_range(store, object, 0, 3, got) == DF_CHANGED);
	df_arena_free(&page.arena);
}

static void
test_release(void)
{
	DfListRequest page = {0};

	CHECK(release_at_random(store, make_object(&page, "released", "text"),
							df_pool_shutdown));
	df_arena_free(&page.arena);
}

static void
test_close_frees_everything(void)
{
	store->ops->close(store);
	CHECK(df_memory_used() == 0);
}

static int
remove_entry(const char *path, const struct stat *info, int kind,
			 struct FTW *place)
{
	return remove(path);
}

int
main(void)
{
	char folder[] = "/tmp/dynframe-test-XXXXXX";
	DfError err;

	sem_init(&request_done, 0, 0);
	if (mkdtemp(folder) == NULL || chdir(folder) != 0 ||
		getcwd(root, sizeof(root)) == NULL ||
		df_pool_resize(2, &err) != DF_OK ||
		df_local_store_open(NULL, 0, &store, &err) != DF_OK)
		return 1;
	memmove(root, root + 1, strlen(root));
	strcat(root, "/");

	RUN(test_random_listings);
	RUN(test_large_folder);
	RUN(test_links_and_special_files);
	RUN(test_allowed_locations);
	RUN(test_get_is_pinned);
	RUN(test_release);
	RUN(test_close_frees_everything);

	nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return finish_tests();
}
