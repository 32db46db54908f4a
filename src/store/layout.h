/*-------------------------------------------------------------------------
 *
 * layout.h
 *	  Where a table's objects are, and what their folders mean.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_LAYOUT_H
#define DF_STORE_LAYOUT_H

#include "base/arena.h"
#include "base/error.h"

typedef struct DfLayout DfLayout;

/*
 * "path" is a location without its bucket or leading slash, perhaps with
 * placeholders such as {d:yyyy/MM/dd}.  "partition_by" is that option, or NULL.
 */
extern DfStatus df_layout_parse(const char *path, const char *partition_by,
								DfArena *arena, const DfLayout **layout,
								DfError *err);

/* The part of the path before any placeholder. */
extern const char *df_layout_root(const DfLayout *layout);

/* The columns that placeholders and partition_by name, in path order. */
extern int df_layout_ncolumns(const DfLayout *layout);
extern const char *df_layout_column(const DfLayout *layout, int index);

#endif
