/*-------------------------------------------------------------------------
 *
 * columns.h
 *	  Which of a table's columns are written, where, and under what names.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_WRITE_COLUMNS_H
#define DF_PG_WRITE_COLUMNS_H

#include "pg/write/sink.h"
#include "pg/write/values.h"

typedef struct DfSinkColumn
{
	int index; /* in the table */
	const DfField *field;
	DfValueWriter *writer;
} DfSinkColumn;

/* The spec's fields come first, and then the folder fields. */
typedef struct DfSinkColumns
{
	DfWriteSpec spec;
	int count;
	DfSinkColumn *columns;
} DfSinkColumns;

/* A table whose options would not read back what is written is an error. */
extern void df_choose_sink_columns(const DfSinkOptions *options,
								   DfSinkColumns *result);

/* sink.c */
extern const DfSinkColumns *df_sink_columns(const DfSink *sink);
extern DfSharing df_sink_sharing(const DfSink *sink);

/* Take over rows that are packed by that, and set *rows to NULL. */
extern void df_sink_put_rows(DfSink *sink, DfRows **rows);

#endif
