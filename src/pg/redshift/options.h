/*-------------------------------------------------------------------------
 *
 * options.h
 *	  The options of the dynframe_redshift wrapper.
 *
 * Strings are in the server's encoding.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_REDSHIFT_OPTIONS_H
#define DF_PG_REDSHIFT_OPTIONS_H

#include "foreign/foreign.h"
#include "utils/relcache.h"

typedef struct DfMergeOrder
{
	AttrNumber attnum;
	bool ascending;
} DfMergeOrder;

/* A foreign table.  Options that are not given are NULL or NIL. */
typedef struct DfRedshiftTable
{
	TupleDesc tupdesc;
	ForeignServer *server;

	const char *schema_name;
	const char *table_name;
	const char **column_names; /* by attribute, from 0; NULL if dropped */

	bool create_table;
	bool add_columns;
	const char *diststyle;
	List *distkey; /* these three hold attribute numbers */
	List *sortkey;
	List *merge_keys;
	List *merge_order; /* of DfMergeOrder */
	const char *preactions;
	const char *postactions;
} DfRedshiftTable;

/* The relation must stay open while this is used. */
extern DfRedshiftTable *df_redshift_table(Relation relation);

/* A Boolean option in a list of DefElem. */
extern bool df_redshift_flag(List *options, const char *name, bool otherwise);

extern bool df_is_libpq_option(const char *name);

#endif
