/*-------------------------------------------------------------------------
 *
 * tables.h
 *	  The tables and columns that some records need, wherever they are to go.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_RELATIONALIZE_TABLES_H
#define DF_PG_RELATIONALIZE_TABLES_H

#include "access/attnum.h"

#include "pg/relationalize/records.h"

/* A path has one column for each family of values that it has. */
#define DF_FAMILY_NULL "null" /* nothing else has been seen */
#define DF_FAMILY_BOOLEAN "boolean"
#define DF_FAMILY_NUMBER "number"
#define DF_FAMILY_STRING "string"
#define DF_FAMILY_ARRAY "array"
#define DF_FAMILY_JSON "json"

/* Every child table starts with these two. */
#define DF_ID_COLUMN "id"
#define DF_INDEX_COLUMN "index"

typedef struct DfOutputColumn
{
	const DfShapeNode *node;
	DfCellKind cell_kind;
	DfSqlType type;

	const char *path;	/* such as $.items[*].sku */
	const char *family; /* or for any other SQL type, its name */
	const char *name;	/* as Glue would have it, of any length */
	const char *suffix; /* for the name, if the path has other columns */
	bool is_mixed;		/* it has, in these records */

	bool is_decimal; /* the target needs a type with room for its digits */

	/* Set by the target.  It may leave out a DF_FAMILY_NULL, with 0. */
	AttrNumber attnum;
} DfOutputColumn;

typedef struct DfOutputTable
{
	const DfFlattener *flattener;
	int number; /* there */
	int64 nrows;
	List *columns; /* of DfOutputColumn, without "id" and "index" */

	/* These are NULL or 0 for the root. */
	struct DfOutputTable *parent;
	DfOutputColumn *key; /* in the parent */
	int64 nkeys;

	/* Set by the target. */
	const char *name; /* while it is finding or making the relation */
	Oid relid;
	bool is_new;
	int64 first_key;
} DfOutputTable;

/* A list of DfOutputTable: the root first, and each after its parent. */
extern List *df_output_tables(const DfFlatRecords *records,
							  const char *separator);

/* Refuse more columns than a table can have, naming the path to blame. */
extern void df_check_table_width(const DfOutputTable *table, int ncolumns);

/* One of the families above, or the type's name. */
extern const char *df_type_family(Oid typid);

/* The narrowest type that holds two types of one family with nothing lost. */
extern DfSqlType df_family_supertype(DfSqlType a, DfSqlType b);

#endif
