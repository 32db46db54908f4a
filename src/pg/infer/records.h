/*-------------------------------------------------------------------------
 *
 * records.h
 *	  Look at a table's whole records, whatever columns it declares.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_INFER_RECORDS_H
#define DF_PG_INFER_RECORDS_H

#include "format/shape/shape.h"
#include "pg/table.h"

/*
 * Fields that no column declares are shown only to those who could declare it,
 * or call dynframe.read().
 */
extern bool df_may_see_records(Oid relid);

/*
 * The table with one more column, the last, which is the whole record.  It has
 * the table's own date_format and the like.  Other columns may be missing.
 */
extern DfTable *df_record_table(const DfTable *table);

static inline const DfType *
df_table_spelling(const DfTable *record_table)
{
	return &record_table->spec.columns[record_table->spec.ncolumns - 1].type;
}

/* An empty shape, freed with the current memory context.  No table: NULL. */
extern DfShape *df_context_shape(const DfTable *record_table, int closed_depth,
								 const char *limit_hint);

/* Count every record, on the worker threads. */
extern void df_survey_table(const DfTable *record_table, DfStore *store,
							DfShape *shape);

#endif
