/*-------------------------------------------------------------------------
 *
 * write_spec.h
 *	  What to write to a table's objects, and how.
 *
 * Immutable while a writer runs: threads share it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_WRITE_SPEC_H
#define DF_FORMAT_WRITE_SPEC_H

#include "format/spec.h"

typedef enum DfCompression
{
	DF_COMPRESSION_DEFAULT, /* snappy for Parquet, otherwise none */
	DF_COMPRESSION_NONE,
	DF_COMPRESSION_GZIP,
	DF_COMPRESSION_ZSTD,
	DF_COMPRESSION_SNAPPY /* only for Parquet */
} DfCompression;

/*
 * The values of a scalar field are DF_VALUE if the core has a representation
 * for them, and otherwise DF_RAW text.  For CSV, JSON and folders that includes
 * all floats.  The other forms are always DF_RAW.
 */
typedef enum DfFieldForm
{
	DF_FORM_SCALAR,
	DF_FORM_BYTES, /* only for Parquet */
	DF_FORM_LIST,  /* these two are not for CSV: see batch/nested.h */
	DF_FORM_STRUCT
} DfFieldForm;

typedef struct DfField
{
	const char *name; /* UTF-8; NULL for a list's element or a whole record */
	DfFieldForm form;
	DfType type;
	int nchildren; /* 1 for a list */
	const struct DfField *children;

	const char *column; /* that it is, or is part of: for messages */
} DfField;

typedef struct DfWriteSpec
{
	DfFormat format;		   /* not DF_FORMAT_AUTO */
	DfCompression compression; /* not DF_COMPRESSION_DEFAULT */
	const char *encoding;	   /* as iconv names it; NULL for UTF-8 */

	int nfields;
	const DfField *fields;

	/* CSV */
	bool header;
	char delimiter;
	char quote;
	char escape;
	const char *null_marker; /* NULL if not given */
} DfWriteSpec;

#endif
