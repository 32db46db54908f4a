/*-------------------------------------------------------------------------
 *
 * call.c
 *	  What the transforms share in handling their arguments.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "pg/bridge.h"
#include "pg/transforms/call.h"
#include "pg/types/types.h"

typedef struct Cache
{
	MemoryContext context;
	void *compiled; /* NULL if there is nothing yet, or compiling failed */
	DfString arguments[FLEXIBLE_ARRAY_MEMBER];
} Cache;

static bool
is_current(const Cache *cache, FunctionCallInfo fcinfo, int first, int count)
{
	if (cache->compiled == NULL)
		return false;
	for (int i = 0; i < count; i++)
	{
		if (!df_string_equal(cache->arguments[i],
							 df_text_string(PG_GETARG_TEXT_PP(first + i))))
			return false;
	}
	return true;
}

void *
df_compiled(FunctionCallInfo fcinfo, int first, int count,
			void *(*compile)(FunctionCallInfo fcinfo))
{
	FmgrInfo *function = fcinfo->flinfo;
	Cache *cache = function->fn_extra;
	MemoryContext old;

	if (cache == NULL)
	{
		cache = MemoryContextAllocZero(function->fn_mcxt,
									   offsetof(Cache, arguments) +
										   count * sizeof(DfString));
		cache->context = AllocSetContextCreate(
			function->fn_mcxt, "dynframe transform", ALLOCSET_SMALL_SIZES);
		function->fn_extra = cache;
	}
	if (is_current(cache, fcinfo, first, count))
		return cache->compiled;

	cache->compiled = NULL;
	MemoryContextReset(cache->context);
	old = MemoryContextSwitchTo(cache->context);
	for (int i = 0; i < count; i++)
		cache->arguments[i] = df_text_string(PG_GETARG_TEXT_P_COPY(first + i));
	cache->compiled = compile(fcinfo);
	MemoryContextSwitchTo(old);
	return cache->compiled;
}

bool
df_null_on_error(const text *on_error)
{
	if (df_string_equal(df_text_string(on_error), df_string("null")))
		return true;
	if (!df_string_equal(df_text_string(on_error), df_string("error")))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for on_error: \"%s\"",
					   text_to_cstring(on_error)),
				errhint("Valid values are \"error\" and \"null\"."));
	return false;
}

void
df_raise_failure(const DfInputFailure *failure, const char *path)
{
	/* The failure's own hint is about the options of a table. */
	ereport(
		ERROR, errcode(failure->sqlerrcode),
		path != NULL ?
			errmsg("cannot convert \"%s\": %s", path, failure->message) :
			errmsg_internal("%s", failure->message),
		failure->detail != NULL ? errdetail_internal("%s", failure->detail) : 0,
		errhint("Use on_error => 'null' to get null for such values."));
}

char *
df_shown_text(DfString text)
{
	int len = pg_mbcliplen(text.data, (int) text.len, DF_MAX_SHOWN_BYTES);

	return psprintf("%.*s%s", len, text.data,
					(size_t) len < text.len ? "..." : "");
}

bool
df_input_text(DfInput *input, DfString text, pg_tz *zone, Datum *datum,
			  DfInputFailure *failure)
{
	DfString utf8 = df_string(df_to_utf8(pnstrdup(text.data, text.len)));
	int token = df_input_begin(zone);
	bool isnull;
	bool converted = df_input(input, df_padded_scalar(utf8, DF_RAW), datum,
							  &isnull, failure);

	df_input_end(token);
	return converted;
}
