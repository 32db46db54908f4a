/*-------------------------------------------------------------------------
 *
 * small_file.h
 *	  Read a file of settings or a token.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_SMALL_FILE_H
#define DF_AWS_SMALL_FILE_H

#include "base/buffer.h"

/* Appends the contents, with a NUL after them.  The caller frees "text". */
extern DfStatus df_read_small_file(const char *path, DfBuffer *text,
								   DfError *err);

#endif
