/*-------------------------------------------------------------------------
 *
 * paths.c
 *	  Glue's field paths, such as order.items[].price, as a tree.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/limits.h"
#include "pg/transforms/document.h"
#include "pg/transforms/paths.h"

static void
refuse_path(const DfFieldPath *path)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("invalid field path \"%s\"", path->text),
		errhint(
			"Join names with dots, and put backticks around a name that has a dot, bracket or backtick."));
}

/* Two backticks between backticks stand for one. */
static DfString
take_quoted_name(const DfFieldPath *path, char **text)
{
	char *name = *text;
	char *next = name + 1;
	size_t len = 0;

	for (; *next != '`' || next[1] == '`'; next += 1 + (*next == '`'))
	{
		if (*next == '\0')
			refuse_path(path);
		name[len++] = *next;
	}
	*text = next + 1;
	return (DfString){name, len};
}

static DfString
take_name(const DfFieldPath *path, char **text)
{
	DfString name = {*text, strcspn(*text, ".[]`")};

	if (**text == '`')
		return take_quoted_name(path, text);
	if (name.len == 0)
		refuse_path(path);
	*text += name.len;
	return name;
}

DfFieldPath
df_parse_field_path(DfString text)
{
	DfFieldPath path = {
		.text = pnstrdup(text.data, text.len),
		.names = palloc(Min(text.len + 1, DF_MAX_NESTING) * sizeof(DfString))};
	char *next = pstrdup(path.text);

	do
	{
		if (path.length == DF_MAX_NESTING)
			ereport(
				ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("field path has more than %d names", DF_MAX_NESTING));
		path.names[path.length++] = take_name(&path, &next);
		for (path.names_elements = false; strncmp(next, "[]", 2) == 0;
			 next += 2)
			path.names_elements = path.has_brackets = true;
		if (*next != '.' && *next != '\0')
			refuse_path(&path);
	} while (*next++ != '\0');
	return path;
}

static DfPathNode *
add_child(DfPathNode *parent, DfString name)
{
	int low = 0;
	int high = list_length(parent->children);
	DfPathNode *child;

	while (low < high)
	{
		int middle = (low + high) / 2;
		int order;

		child = list_nth(parent->children, middle);
		order = df_compare_keys(name, child->name);
		if (order == 0)
			return child;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	child = palloc0(sizeof(DfPathNode));
	child->name = name;
	parent->children = list_insert_nth(parent->children, low, child);
	return child;
}

DfPathNode *
df_add_path(DfPathNode *root, const DfFieldPath *path)
{
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < path->length; i++)
		root = add_child(root, path->names[i]);
	return root;
}
