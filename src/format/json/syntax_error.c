/*-------------------------------------------------------------------------
 *
 * syntax_error.c
 *	  Say what is wrong with malformed JSON.
 *
 * The scanner knows only where the fault is.  yajl reads the same text again to
 * put it into words.
 *
 *-------------------------------------------------------------------------
 */
#include "format/json/syntax_error.h"

#include "base/limits.h"
#include "base/text.h"
#include "format/json/parser_memory.h"

#define NEAR_BYTES 30

static bool
feed(yajl_handle parser, DfString text)
{
	return yajl_parse(parser, (const unsigned char *) text.data, text.len) ==
		   yajl_status_ok;
}

/* Bring the parser to just after a value, within these containers. */
static void
feed_nesting(yajl_handle parser, DfJsonNesting nesting)
{
	for (int i = 0; i < nesting.depth; i++)
		feed(parser, df_string((nesting.objects >> i & 1) ? "{\"\":" : "["));
	if (nesting.depth > 0)
		feed(parser, df_string("null "));
}

/* The middle of "lexical error: invalid char in json text.\n". */
static DfString
essence(const char *message)
{
	const char *colon = strstr(message, ": ");
	DfString words =
		df_json_trim_end(df_string(colon != NULL ? colon + 2 : message));

	words.len -= df_string_ends_with(words, df_string("."));
	return words;
}

static DfString
ask_yajl(const DfJsonSyntaxError *error, DfParserMemory *memory)
{
	yajl_handle parser = df_parser_create(memory, NULL, NULL);
	DfString text = error->text;
	size_t through = DF_MIN(error->offset + 1, text.len);

	yajl_config(parser, yajl_allow_multiple_values, 1);
	yajl_config(parser, yajl_dont_validate_strings, 1);
	feed_nesting(parser, error->enclosing);

	/*
	 * yajl is more lenient: it takes a top-level 01 for two numbers, and a form
	 * feed for a space.  It must not go on to a later fault, as it would after
	 * such a token, so only a string, in which it misses none, is fed whole.
	 */
	if (error->offset < text.len && text.data[error->offset] != '"')
		text.len = DF_MIN(text.len, through + NEAR_BYTES);

	if (feed(parser, text) &&
		(text.len < error->text.len ||
		 (error->before_comma ? feed(parser, df_string(",")) :
								yajl_complete_parse(parser) == yajl_status_ok)))
		return df_string("invalid token");
	return essence((const char *) yajl_get_error(parser, 0, NULL, 0));
}

/* The start of the bad token, up to the end of its line. */
static DfString
text_near(const DfJsonSyntaxError *error)
{
	DfString near = {error->text.data + error->offset,
					 DF_MIN(error->text.len - error->offset, NEAR_BYTES)};
	const char *newline = memchr(near.data, '\n', near.len);

	if (newline != NULL)
		near.len = (size_t) (newline - near.data);
	near.len = df_valid_text_length(near);
	return df_json_trim_end(near);
}

static DfStatus
report_syntax(const DfJsonSyntaxError *error, DfParserMemory *memory,
			  DfError *err)
{
	DfString near;
	DfString words;

	if (setjmp(memory->failure) != 0)
		return df_no_memory(err);

	near = text_near(error);
	words = ask_yajl(error, memory);
	if (near.len == 0)
		return df_fail(err, DF_BAD_DATA, "invalid JSON: %.*s%s",
					   DF_SHOWN(words));
	return df_fail(err, DF_BAD_DATA, "invalid JSON at \"%.*s%s\": %.*s%s",
				   DF_SHOWN(near), DF_SHOWN(words));
}

DfStatus
df_json_report(const DfJsonSyntaxError *error, DfError *err)
{
	DfParserMemory memory = {0};
	DfStatus status;

	if (error->fault == DF_JSON_TOO_DEEP)
		return df_fail(err, DF_TOO_LARGE,
					   "JSON is nested more than %d levels deep",
					   DF_MAX_NESTING);

	status = report_syntax(error, &memory, err);
	df_arena_free(&memory.arena);
	return status;
}
