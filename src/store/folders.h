/*-------------------------------------------------------------------------
 *
 * folders.h
 *	  Name the folder in which rows with some partition values belong.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_FOLDERS_H
#define DF_STORE_FOLDERS_H

#include "base/buffer.h"
#include "format/write_spec.h"
#include "store/layout.h"

/*
 * Put the folder's path, which is empty or ends in a slash, in an empty buffer.
 * There is a field and a value for each of the layout's columns.  A value that
 * would not read back from the folder is an error.
 */
extern DfStatus df_name_folder(const DfLayout *layout, const DfField *fields,
							   const DfScalar *values, DfBuffer *path,
							   DfError *err);

#endif
