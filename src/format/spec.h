/*-------------------------------------------------------------------------
 *
 * spec.h
 *	  What to read from a table's objects, and how they are written.
 *
 * Immutable while a scan runs: threads share it.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_SPEC_H
#define DF_FORMAT_SPEC_H

#include "batch/vector.h"

typedef enum DfFormat
{
	DF_FORMAT_AUTO, /* for each object: by extension, else by its first bytes */
	DF_FORMAT_CSV,
	DF_FORMAT_JSON,
	DF_FORMAT_PARQUET
} DfFormat;

#define DF_NFORMATS (DF_FORMAT_PARQUET + 1)

typedef enum DfHeaderMode
{
	DF_HEADER_BY_NAME,
	DF_HEADER_SKIP,
	DF_HEADER_NONE
} DfHeaderMode;

typedef enum DfMissingColumns
{
	DF_MISSING_DEFAULT, /* an error for CSV, otherwise NULL */
	DF_MISSING_ERROR,
	DF_MISSING_NULL
} DfMissingColumns;

typedef struct DfColumn
{
	const char *name; /* UTF-8 */
	DfType type;

	/* Where the value is in a record; NULL for the field of this name. */
	const struct DfPath *path;

	bool not_null; /* or a domain: the backend must see its NULLs */
	bool required; /* it refuses NULL, so no object may lack it */
	bool stored;   /* not dropped, metadata or a declared partition column */
	bool wanted;   /* the scan may ask for its values */

	bool is_number;			  /* or a domain over one */
	char thousands_separator; /* of numbers in CSV, or 0 */

	/* Its type came from other values, and not from its owner. */
	bool inferred;
	bool inferred_from_folders;

	/* With the path "$": may be NULL where other columns take every field. */
	bool for_leftovers;
} DfColumn;

typedef struct DfReadSpec
{
	int ncolumns;
	DfColumn *columns;

	const char *location_key; /* the object that the location names, if any */
	DfFormat format;
	const char *encoding; /* as iconv names it; NULL for UTF-8 */
	DfMissingColumns missing_columns;
	bool ignore_errors;
	bool is_survey;	  /* whole records are only counted, in a shape */
	bool reuses_tape; /* JSON values are walked again: see DfDecoder */

	/* CSV */
	DfHeaderMode header;
	bool header_is_assumed; /* the option is not given */
	char delimiter;			/* 0 if not given */
	char quote;				/* 0 if no field is quoted */
	char escape;
	bool is_text;			  /* see DfCsvDialect */
	char thousands_separator; /* the table's, or 0 */
	const char *null_marker;  /* NULL if not given, which differs from "" */

	/* JSON: where the records are; NULL for the default. */
	const struct DfPath *json_path;
} DfReadSpec;

/* What to tell the owner of a column that an object lacks, and must not. */
static inline const char *
df_missing_column_hint(const DfColumn *column)
{
	return column->required ?
			   "The column is NOT NULL. Name the field in its option \"path\", or leave the object out with the option \"exclude\"." :
			   "Name the field in the column's option \"path\", or set the option \"missing_columns\" to \"null\".";
}

#endif
