/*-------------------------------------------------------------------------
 *
 * test_glob.c
 *	  Globs, by example and against fnmatch().
 *
 *-------------------------------------------------------------------------
 */
#include <fnmatch.h>

#include "check.h"
#include "store/glob.h"

static DfError err;

/* A DfGlobMatch, or -1 if the globs are refused. */
static int
match(const char *text, const char *path)
{
	DfArena arena = {0};
	const DfGlobs *globs;
	bool scratch[256];
	int result = -1;

	if (df_globs_parse("include", text, &arena, &globs, &err) == DF_OK)
		result = (int) df_globs_match(globs, df_string(path), scratch);
	df_arena_free(&arena);
	return result;
}

static void
examples(void)
{
	static const struct
	{
		const char *globs;
		const char *path;
		DfGlobMatch expected;
	} cases[] = {{"*.csv", "d=1/a.csv", DF_GLOB_YES},
				 {"*.csv", "d=1/a.csv.gz", DF_GLOB_NO},
				 {"*.csv", "d=1/", DF_GLOB_BELOW},
				 {"/*.csv", "d=1/a.csv", DF_GLOB_NO},
				 {"/*.csv", "d=1/", DF_GLOB_NO},
				 {"tmp", "a/tmp/b", DF_GLOB_YES},
				 {"tmp", "a/tmp2/b", DF_GLOB_NO},
				 {"tmp/", "a/tmp", DF_GLOB_NO},
				 {"tmp/", "a/tmp/", DF_GLOB_YES},
				 {"a/*.csv", "x/a/b.csv", DF_GLOB_NO},
				 {"a/*.csv", "a/", DF_GLOB_BELOW},
				 {"a/**.csv", "a/b/c.csv", DF_GLOB_YES},
				 {"a/**/c", "a/c", DF_GLOB_YES},
				 {"a/**/c", "a/b/b/c", DF_GLOB_YES},
				 {"a/**/c", "a/bc", DF_GLOB_NO},
				 {"a/**/c", "a/b/", DF_GLOB_BELOW},
				 {"x, *.{csv,js{on,onl}} ", "a.jsonl", DF_GLOB_YES},
				 {"a{,b}", "a", DF_GLOB_YES},
				 {"a\\,b\\ ", "a,b ", DF_GLOB_YES},
				 {"[,{]", "{", DF_GLOB_YES},
				 {"K?ln", "Köln", DF_GLOB_YES},
				 {"K*??ln", "Köln", DF_GLOB_NO},
				 {"[ä-ü]", "ö", DF_GLOB_YES}};

	for (size_t i = 0; i < DF_LENGTHOF(cases); i++)
	{
		if (match(cases[i].globs, cases[i].path) != (int) cases[i].expected)
			printf("# %s on %s\n", cases[i].globs, cases[i].path);
		CHECK(match(cases[i].globs, cases[i].path) == (int) cases[i].expected);
	}
}

static void
bad_globs(void)
{
	static const char *const texts[] = {"a,,b", "[a", "{a,b", "a\\", "/", "[]"};
	char exponential[256] = "";

	for (size_t i = 0; i < DF_LENGTHOF(texts); i++)
		CHECK(match(texts[i], "a") == -1 && err.status == DF_BAD_OPTION);
	for (int i = 0; i < 40; i++)
		memcpy(exponential + 5 * (size_t) i, "{a,b}", 5);
	CHECK(match(exponential, "a") == -1 && err.status == DF_TOO_LARGE);
}

static void
as_fnmatch(void)
{
	static const char *const atoms[] = {"a",	"b",	"a*",	 "?",  "[ab]",
										"[!a]", "[]a]", "[a-c]", "/a", "\\*"};
	uint64_t seed = 1;
	int nmatched = 0;

	for (int round = 0; round < 50000; round++)
	{
		char glob[64] = "/";
		char path[16] = "a";
		char *end = glob + 1;
		bool expected;

		for (uint64_t n = 1 + next_random(&seed) % 4; n > 0; n--)
			end = stpcpy(end, atoms[next_random(&seed) % DF_LENGTHOF(atoms)]);
		for (uint64_t n = next_random(&seed) % 6; n > 0; n--)
			path[strlen(path)] = "aabc/]*"[next_random(&seed) % 7];

		expected = fnmatch(glob + 1, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
		CHECK((match(glob, path) == DF_GLOB_YES) == expected);
		nmatched += expected;
	}
	CHECK(nmatched > 1000);
}

int
main(void)
{
	RUN(examples);
	RUN(bad_globs);
	RUN(as_fnmatch);
	return finish_tests();
}
