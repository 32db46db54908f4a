/*-------------------------------------------------------------------------
 *
 * glob.c
 *	  The globs of the options include and exclude.
 *
 * fnmatch() knows neither ** nor braces, and follows the process locale.
 *
 * Braces are expanded when parsing.  Matching keeps the set of places in the
 * path that the glob so far can reach, so nothing is ever tried twice.
 *
 *-------------------------------------------------------------------------
 */
#include "store/glob.h"

#include <utf8proc.h>

#include "base/limits.h"

/* A list of globs without braces. */
struct DfGlobs
{
	const DfGlobs *next;
	DfString text;
	bool anchored;
};

typedef struct Parser
{
	const char *option;
	DfArena *arena;
	DfError *err;
	const DfGlobs *globs;
	size_t bytes; /* of all texts that have been expanded */
} Parser;

/* The length of the character or [class] at "at"; 0 if it is cut off. */
static size_t
atom_length(DfString glob, size_t at)
{
	size_t end = at + 1;

	if (glob.data[at] == '\\')
		return end < glob.len ? 2 : 0;
	if (glob.data[at] != '[')
		return 1;

	if (end < glob.len && (glob.data[end] == '!' || glob.data[end] == '^'))
		end++;
	for (end++; end < glob.len; end++)
	{
		if (glob.data[end] == ']')
			return end + 1 - at;
	}
	return 0;
}

/* Where the next of "stops" is, outside braces; glob.len if there is none. */
static size_t
find_outside_braces(DfString glob, size_t at, const char *stops)
{
	for (int depth = 0; at < glob.len; at += atom_length(glob, at))
	{
		if (depth == 0 && strchr(stops, glob.data[at]) != NULL)
			break;
		if (glob.data[at] == '{')
			depth++;
		else if (glob.data[at] == '}' && depth > 0)
			depth--;
	}
	return at;
}

static DfStatus
bad_glob(Parser *parser, DfString glob, const char *problem)
{
	df_error_set(parser->err, DF_BAD_OPTION,
				 "invalid glob in option \"%s\": \"%.*s%s\"", parser->option,
				 DF_SHOWN(glob));
	df_error_detail(parser->err, "%s", problem);
	return DF_BAD_OPTION;
}

static DfStatus
add_glob(Parser *parser, DfString text)
{
	DfGlobs *glob = df_arena_alloc(parser->arena, sizeof(DfGlobs));

	if (glob == NULL)
		return df_no_memory(parser->err);
	glob->anchored = text.len > 1 && memchr(text.data, '/', text.len - 1);
	if (text.len > 0 && text.data[0] == '/')
		text = (DfString){text.data + 1, text.len - 1};
	if (text.len == 0)
		return bad_glob(parser, text, "A glob must not be empty.");
	glob->text = text;
	glob->next = parser->globs;
	parser->globs = glob;
	return DF_OK;
}

/* Add a glob for each choice of the first braces, and so on for the others. */
static DfStatus
expand(Parser *parser, DfString glob)
{
	size_t open = find_outside_braces(glob, 0, "{");
	size_t close;

	parser->bytes += glob.len + 1;
	if (parser->bytes > DF_MAX_GLOB_BYTES)
		return df_fail(
			parser->err, DF_TOO_LARGE,
			"the globs of option \"%s\" expand to more than %d bytes",
			parser->option, DF_MAX_GLOB_BYTES);
	if (open == glob.len)
		return add_glob(parser, glob);
	close = find_outside_braces(glob, open + 1, "}");
	if (close == glob.len)
		return bad_glob(parser, glob, "A brace is not closed.");

	for (size_t start = open + 1; start <= close;)
	{
		size_t len = find_outside_braces(glob, start, ",}") - start;
		size_t after = glob.len - close - 1;
		char *choice = df_arena_alloc(parser->arena, open + len + after);

		if (choice == NULL)
			return df_no_memory(parser->err);
		memcpy(choice, glob.data, open);
		memcpy(choice + open, glob.data + start, len);
		memcpy(choice + open + len, glob.data + close + 1, after);
		DF_TRY(expand(parser, (DfString){choice, open + len + after}));
		start += len + 1;
	}
	return DF_OK;
}

DfStatus
df_globs_parse(const char *option, const char *text, DfArena *arena,
			   const DfGlobs **globs, DfError *err)
{
	Parser parser = {.option = option, .arena = arena, .err = err};
	DfString list = {df_arena_copy(arena, df_string(text)), strlen(text)};

	if (list.data == NULL)
		return df_no_memory(err);
	for (size_t at = 0; at < list.len; at += atom_length(list, at))
	{
		if (atom_length(list, at) == 0)
			return bad_glob(&parser, list,
							list.data[at] == '[' ? "A bracket is not closed." :
												   "It ends in a backslash.");
	}
	for (size_t start = 0; start <= list.len;)
	{
		size_t end = find_outside_braces(list, start, ",");
		DfString glob =
			df_string_trim((DfString){list.data + start, end - start});

		/* Give back a space that turns out to have been escaped. */
		for (size_t at = 0; at < glob.len; at += atom_length(glob, at))
			glob.len += atom_length(glob, at) == 0;
		DF_TRY(expand(&parser, glob));
		start = end + 1;
	}
	*globs = parser.globs;
	return DF_OK;
}

/* The character at *at, which moves past it.  An invalid byte is one too. */
static int32_t
take_character(DfString text, size_t *at)
{
	utf8proc_int32_t code;
	utf8proc_ssize_t len =
		utf8proc_iterate((const utf8proc_uint8_t *) text.data + *at,
						 (utf8proc_ssize_t) (text.len - *at), &code);

	*at += (size_t) DF_MAX(len, 1);
	return code;
}

/* "atom" is "?" or a class with its brackets. */
static bool
class_has(DfString atom, int32_t code)
{
	DfString members = {atom.data, atom.len - 1};
	bool negated = atom.len == 1 || atom.data[1] == '!' || atom.data[1] == '^';

	for (size_t at = 1 + negated; at < members.len;)
	{
		int32_t low = take_character(members, &at);
		int32_t high = low;

		if (at + 1 < members.len && members.data[at] == '-')
		{
			at++;
			high = take_character(members, &at);
		}
		if (code >= low && code <= high)
			return !negated;
	}
	return negated;
}

/* Move each place past one character that the atom matches. */
static void
step_over_atom(DfString atom, DfString path, bool *reached)
{
	bool is_class = atom.data[0] == '?' || atom.data[0] == '[';

	reached[path.len] = false;
	for (size_t at = path.len; at-- > 0;)
	{
		size_t end = at;

		if (!reached[at])
			continue;
		reached[at] = false;
		if (!is_class)
			reached[at + 1] |= path.data[at] == atom.data[atom.len - 1];
		else if (path.data[at] != '/' &&
				 class_has(atom, take_character(path, &end)))
			reached[end] = true;
	}
}

/* Step over the stars at glob.data[at], and return what they take of it. */
static size_t
step_over_stars(DfString glob, size_t at, DfString path, bool *reached)
{
	size_t end = at;
	bool crosses;
	bool whole_folders;
	bool going = false;

	while (end < glob.len && glob.data[end] == '*')
		end++;
	crosses = end - at > 1;

	/* Between slashes, two stars may also stand for no folder at all. */
	whole_folders = crosses && end < glob.len && glob.data[end] == '/' &&
					(at == 0 || glob.data[at - 1] == '/');

	for (size_t i = 0; i <= path.len; i++)
	{
		bool after_slash = i > 0 && path.data[i - 1] == '/';
		bool starts_character = i == path.len || (path.data[i] & 0xC0) != 0x80;

		going = reached[i] || (going && (crosses || !after_slash));
		reached[i] |= going && (whole_folders ? after_slash : starts_character);
	}
	return end - at + whole_folders;
}

static DfGlobMatch
match_one(const DfGlobs *glob, DfString path, bool *reached)
{
	bool is_folder = path.len == 0 || path.data[path.len - 1] == '/';
	bool passed_end = false;

	reached[0] = true;
	for (size_t i = 0; i < path.len; i++)
		reached[i + 1] = !glob->anchored && path.data[i] == '/';

	for (size_t at = 0; at < glob->text.len;)
	{
		DfString atom = {glob->text.data + at, atom_length(glob->text, at)};

		passed_end |= reached[path.len];
		if (atom.data[0] == '*')
			atom.len = step_over_stars(glob->text, at, path, reached);
		else
			step_over_atom(atom, path, reached);
		at += atom.len;
	}

	for (size_t i = 0; i <= path.len; i++)
	{
		if (reached[i] && (i == path.len || i == 0 || path.data[i] == '/' ||
						   path.data[i - 1] == '/'))
			return DF_GLOB_YES;
	}
	return is_folder && passed_end ? DF_GLOB_BELOW : DF_GLOB_NO;
}

DfGlobMatch
df_globs_match(const DfGlobs *globs, DfString path, bool *scratch)
{
	DfGlobMatch best = DF_GLOB_NO;

	for (; globs != NULL && best != DF_GLOB_YES; globs = globs->next)
	{
		DfGlobMatch match = match_one(globs, path, scratch);

		best = DF_MAX(best, match);
	}
	return best;
}
