/*-------------------------------------------------------------------------
 *
 * layout.h
 *	  Where a table's objects are, and what their folders mean.
 *
 * A layout is the location followed by a name=value folder for each column of
 * partition_by.  Every key and folder is understood through df_layout_match(),
 * however it was listed, so that pruning cannot change what a path means.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_LAYOUT_H
#define DF_STORE_LAYOUT_H

#include "base/arena.h"
#include "base/limits.h"
#include "batch/time_pattern.h"

/* How Hive spells NULL in a folder's name. */
#define DF_NULL_FOLDER "__HIVE_DEFAULT_PARTITION__"

/* S3 has no longer keys, and refuses to list by longer ones. */
#define DF_MAX_KEY_BYTES 1024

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

/* The deepest folder that the root is or lies in. */
extern DfString df_layout_top_folder(const DfLayout *layout);

/*
 * The part of a path in the layout that globs see: what follows the root's
 * folder, which for an object that the root names is its name.
 */
extern DfString df_layout_below_root(const DfLayout *layout, DfString path);

/* The columns that placeholders and partition_by name, in path order. */
extern int df_layout_ncolumns(const DfLayout *layout);
extern const char *df_layout_column(const DfLayout *layout, int index);

typedef enum DfPathFit
{
	DF_PATH_INSIDE,	 /* it has every column's value */
	DF_PATH_ABOVE,	 /* a folder on the way to those that have */
	DF_PATH_OUTSIDE, /* not part of the location, as sales_old/ of sales */
	DF_PATH_HIDDEN,
	DF_PATH_MISFIT /* not what "column" should look like */
} DfPathFit;

typedef enum DfTimeUnit
{
	DF_UNIT_NONE,
	DF_UNIT_YEAR,
	DF_UNIT_MONTH,
	DF_UNIT_DAY,
	DF_UNIT_HOUR
} DfTimeUnit;

/* What a path says of one of the layout's columns. */
typedef struct DfPathValue
{
	DfString text; /* still escaped; "data" is NULL if not yet known */
	size_t end;	   /* of the path's part that it is in, with the slash */

	bool is_time;	/* a pattern has read the text */
	bool has_clock; /* and has more than a date in it */
	bool starts_with_year;
	DfParsedTime time;

	/* The folders of a pattern such as yyyy/MM/dd close in on its value. */
	DfTimeUnit period;
	int64_t period_start; /* as DfParsedTime.micros */
} DfPathValue;

/* How the names that start with a folder's "stem" go on. */
typedef enum DfLevelKind
{
	DF_LEVEL_OTHER,
	DF_LEVEL_NAMED, /* name=value/ */
	DF_LEVEL_VALUE, /* value/ */
	DF_LEVEL_YEAR,	/* with a value's year */
	DF_LEVEL_EXACT	/* not at all, or with a slash */
} DfLevelKind;

typedef struct DfPathMatch
{
	DfPathFit fit;

	size_t len; /* HIDDEN and MISFIT: up to the end of the name at fault */
	size_t layout_len; /* how much of the path has fitted the layout */

	/* ABOVE: whatever is in the layout follows the folder with this. */
	DfString stem;
	DfLevelKind level;

	int column; /* ABOVE and MISFIT: the next one, or -1 */
	DfPathValue values[DF_MAX_PARTITION_COLUMNS];
} DfPathMatch;

/* "path" is a key, or a folder: empty, or ending in a slash. */
extern void df_layout_match(const DfLayout *layout, DfString path,
							DfPathMatch *match);

/*
 * Up to the end of the first hidden name from "start" on; 0 if there is none.
 */
extern size_t df_hidden_length(DfString path, size_t start);

/* Split a folder's name at its first "=", if something comes before that. */
extern bool df_split_folder_name(DfString folder, DfString *name,
								 DfString *value);

/*
 * Undo Hive's %XX escapes into room for text.len bytes, and return the length.
 * No writer escapes a plain character, so such an escape is left as it is: that
 * way a value's plain beginning has only one spelling.
 */
extern size_t df_unescape_folder(DfString text, char *into);

static inline bool
df_is_plain_in_folder(char c)
{
	char lower = df_ascii_lower(c);

	return df_is_digit(c) || (lower >= 'a' && lower <= 'z') || c == '-' ||
		   c == '_';
}

/* Whether a folder's name, as it is spelt, is a column's. */
extern bool df_folder_names_column(DfString name, const char *column);

/* The part of a path from "start" up to the next slash, or to its end. */
static inline DfString
df_path_part(DfString path, size_t start)
{
	const char *slash = memchr(path.data + start, '/', path.len - start);

	return (DfString){path.data + start,
					  (slash ? (size_t) (slash - path.data) : path.len) -
						  start};
}

/* What two paths start with, in whole characters. */
extern DfString df_common_prefix(DfString a, DfString b);

/*
 * Whether text from a query may be listed as a prefix.  Local folders would
 * resolve "." and "..", and some servers refuse those and "//".
 */
extern bool df_is_plain_prefix(DfString prefix);

#endif
