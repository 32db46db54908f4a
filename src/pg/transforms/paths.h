/*-------------------------------------------------------------------------
 *
 * paths.h
 *	  Glue's field paths, such as order.items[].price, as a tree.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TRANSFORMS_PATHS_H
#define DF_PG_TRANSFORMS_PATHS_H

#include "nodes/pg_list.h"

#include "base/common.h"

typedef struct DfFieldPath
{
	char *text;
	int length;
	DfString *names;
	bool has_brackets;	 /* [] follows some name */
	bool names_elements; /* [] follows the last name */
} DfFieldPath;

/* Paths that start alike share their nodes.  A zeroed node is an empty tree. */
typedef struct DfPathNode
{
	DfString name;
	List *children; /* in jsonb's order of keys */
	void *payload;	/* the caller's, where a path ends */
} DfPathNode;

extern DfFieldPath df_parse_field_path(DfString text);

/* The node where a path ends, which is added if need be. */
extern DfPathNode *df_add_path(DfPathNode *root, const DfFieldPath *path);

#endif
