/*-------------------------------------------------------------------------
 *
 * table.h
 *	  A foreign table's definition, parsed for use.
 *
 * Column i of the core is attribute i + 1, dropped ones included.  Everything
 * here lives as long as the memory context that was current when it was read.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TABLE_H
#define DF_PG_TABLE_H

#include "access/tupdesc.h"
#include "foreign/foreign.h"
#include "nodes/primnodes.h"
#include "pgtime.h"
#include "utils/relcache.h"

#include "format/spec.h"
#include "store/store.h"

typedef enum DfMetadata
{
	DF_METADATA_NONE,
	DF_METADATA_KEY,
	DF_METADATA_KEY_HASH,
	DF_METADATA_SIZE,
	DF_METADATA_ETAG,
	DF_METADATA_LAST_MODIFIED,
	DF_METADATA_ROW_NUMBER
} DfMetadata;

/* The choice of the option "inferred" that names no type. */
#define DF_INFERRED_FROM_FOLDERS (-1)

typedef struct DfTable
{
	Oid relid; /* InvalidOid if it exists only for one call */
	const char *name;
	TupleDesc tupdesc;
	ForeignServer *server;

	/* Which objects.  Strings are UTF-8; options not given are NULL. */
	const char *location; /* as written */
	const char *bucket;	  /* NULL if local */
	const char *path;	  /* the rest, without a leading slash */
	const char *include;
	const char *exclude;
	const char *require_marker;
	bool allow_empty;
	bool writable;
	List *options; /* as given, for those that only writing needs */
	struct DfGlueSource *catalog; /* if it has no location of its own */

	/*
	 * The columns that "partition_by" or placeholders in the location declare,
	 * in path order.  Every object that is read has a value for each.
	 */
	int npartition_columns;
	int *partition_columns;
	const struct DfLayout *layout;

	/* How to read them. */
	DfReadSpec spec;
	DfMetadata *metadata; /* for each column */
	pg_tz *timezone;
	int64 reject_limit; /* 0 for none */

	/*
	 * Columns of type json or jsonb whose values are to be json; see
	 * json_text.c.
	 */
	Bitmapset *json_text;
} DfTable;

extern void df_refuse_virtual_columns(Relation relation);

/* Neither of these touches the store. */
extern DfTable *df_table_from_relation(Relation relation);
extern DfTable *df_table_from_options(ForeignServer *server, const char *name,
									  TupleDesc tupdesc, List *options);

/* A table without columns, fit only to connect to.  "location" is UTF-8. */
extern DfTable *df_table_from_location(ForeignServer *server,
									   const char *location);

/* Take the location and format from these options, where the table has none. */
extern void df_complete_table(DfTable *table, List *options);

/* As if "partition_by" were this name.  False if there is no such column. */
extern bool df_declare_partition_column(DfTable *table, const char *name);

/* Whether the column has one value for all rows of any one object. */
extern bool df_column_is_per_object(const DfTable *table, int column);

/* The Var for a column counting from 0, which must not be dropped. */
extern Expr *df_column_var(const DfTable *table, Index varno, int column);

/* The column that an expression is, perhaps relabeled; or NULL. */
extern const Var *df_bare_column(const Expr *expression);

#endif
