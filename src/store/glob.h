/*-------------------------------------------------------------------------
 *
 * glob.h
 *	  The globs of the options include and exclude.
 *
 * A glob with a slash before its end starts at the top of the path; any other
 * starts at any name in it.  One that matches a folder matches all below it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_GLOB_H
#define DF_STORE_GLOB_H

#include "base/arena.h"
#include "base/error.h"

typedef struct DfGlobs DfGlobs;

/* Parse the comma-separated globs of the option with this name. */
extern DfStatus df_globs_parse(const char *option, const char *text,
							   DfArena *arena, const DfGlobs **globs,
							   DfError *err);

typedef enum DfGlobMatch
{
	DF_GLOB_NO,
	DF_GLOB_BELOW, /* not this folder, but perhaps something in it */
	DF_GLOB_YES
} DfGlobMatch;

/*
 * A folder's path is empty or ends in a slash.  "scratch" has room for
 * path.len + 1 flags.  The time is that of path.len times the globs' length.
 */
extern DfGlobMatch df_globs_match(const DfGlobs *globs, DfString path,
								  bool *scratch);

#endif
