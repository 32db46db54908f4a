/*-------------------------------------------------------------------------
 *
 * fuzz_layout.c
 *	  A folder speaks for all below it, under any layout and glob.
 *
 * The input is four lines: location, partition_by, globs and a path.
 *
 *-------------------------------------------------------------------------
 */
#include <stdlib.h>

#include "base/memory.h"
#include "store/glob.h"
#include "store/layout.h"
#include "store/spelling.h"

static void
require(bool condition)
{
	if (!condition)
		abort();
}

/* What pruning relies on: the whole path agrees with each folder above it. */
static void
check_folder(const DfLayout *layout, DfString folder, DfString path,
			 const DfPathMatch *whole)
{
	DfPathMatch match;
	DfString rest = {path.data + folder.len, path.len - folder.len};

	df_layout_match(layout, folder, &match);
	require(match.len <= folder.len && match.layout_len <= folder.len);
	if (whole->fit != DF_PATH_INSIDE)
		return;
	require(match.fit == DF_PATH_INSIDE || match.fit == DF_PATH_ABOVE);
	require(df_string_starts_with(rest, match.stem));
	for (int i = 0; i < df_layout_ncolumns(layout); i++)
	{
		require(whole->values[i].text.data != NULL);
		require(match.values[i].text.data == NULL ||
				df_string_equal(match.values[i].text, whole->values[i].text));
	}
}

static void
check_layout(const DfLayout *layout, DfString path)
{
	DfPathMatch whole;

	df_layout_match(layout, path, &whole);
	require(whole.len <= path.len && whole.layout_len <= path.len);
	if (whole.fit == DF_PATH_INSIDE)
		require(df_layout_below_root(layout, path).len <= path.len);
	for (size_t len = 0; len < path.len; len += df_path_part(path, len).len + 1)
		check_folder(layout, (DfString){path.data, len}, path, &whole);
}

static void
check_globs(const DfGlobs *globs, DfString path)
{
	bool *scratch = malloc(path.len + 1);
	DfGlobMatch whole = df_globs_match(globs, path, scratch);

	for (size_t len = 0; len < path.len; len += df_path_part(path, len).len + 1)
	{
		DfGlobMatch match =
			df_globs_match(globs, (DfString){path.data, len}, scratch);

		require(match == DF_GLOB_BELOW || match == whole);
	}
	free(scratch);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	DfArena arena = {0};
	char *text = df_arena_copy(&arena, (DfString){(const char *) data, size});
	const char *lines[4];
	const DfLayout *layout;
	const DfGlobs *globs;
	DfDate date;
	DfError err;

	for (size_t i = 0; i < DF_LENGTHOF(lines); i++)
		lines[i] = text != NULL ? strsep(&text, "\n") : "";

	if (df_layout_parse(lines[0], *lines[1] ? lines[1] : NULL, &arena, &layout,
						&err) == DF_OK)
		check_layout(layout, df_string(lines[3]));
	if (df_globs_parse("include", lines[2], &arena, &globs, &err) == DF_OK)
		check_globs(globs, df_string(lines[3]));
	require(df_read_spelt_date(df_string(lines[3]), &date) <= strlen(lines[3]));

	df_arena_free(&arena);
	require(df_memory_used() == 0);
	return 0;
}
