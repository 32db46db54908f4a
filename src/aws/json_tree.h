/*-------------------------------------------------------------------------
 *
 * json_tree.h
 *	  A service's JSON, as a tree.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_JSON_TREE_H
#define DF_AWS_JSON_TREE_H

#include "base/arena.h"
#include "base/buffer.h"

typedef enum DfTreeKind
{
	DF_TREE_LITERAL, /* a number, true, false or null */
	DF_TREE_STRING,
	DF_TREE_ARRAY,
	DF_TREE_OBJECT
} DfTreeKind;

typedef struct DfTree
{
	DfTreeKind kind;
	const char *name; /* within an object */
	const char *text; /* of a literal or string */
	struct DfTree *first;
	struct DfTree *next;
} DfTree;

/* Fails with DF_BAD_DATA or DF_NO_MEMORY. */
extern DfStatus df_tree_parse(DfString json, DfArena *arena, DfTree **tree);

/*
 * These follow a path of names such as "Table.Name", in a tree that may be
 * NULL.  What is absent has the text "", and no first child.
 */
extern const DfTree *df_tree_find(const DfTree *tree, const char *path);
extern const char *df_tree_text(const DfTree *tree, const char *path);
extern const DfTree *df_tree_first(const DfTree *tree, const char *path);

/* The text of the member with this very name, dots and all; or NULL. */
extern const char *df_tree_member(const DfTree *object, const char *name);

extern void df_tree_write(const DfTree *tree, DfBuffer *json);

/* Append the chosen members of an object, if any, each followed by a comma. */
extern void df_tree_write_members(const DfTree *object,
								  bool (*chosen)(const char *name),
								  DfBuffer *json);

/* Append "name":"text". */
extern void df_write_member(DfBuffer *json, const char *name, const char *text);

/* Append a comma, unless an array or object has just begun. */
extern void df_write_comma(DfBuffer *json);

#endif
