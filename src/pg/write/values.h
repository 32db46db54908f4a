/*-------------------------------------------------------------------------
 *
 * values.h
 *	  Turn datums into what the encoders take.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_WRITE_VALUES_H
#define DF_PG_WRITE_VALUES_H

#include "format/write_spec.h"

typedef struct DfValueWriter DfValueWriter;

/*
 * Describe a type in a field whose name and column are set, as the format will
 * have it.  "spelling" is the column's type in the core.
 */
extern DfValueWriter *df_value_writer_create(Oid typid, int32 typmod,
											 const DfType *spelling,
											 DfFormat format, DfField *field);

/* If so, df_write_value() must be called within df_output_begin(). */
extern bool df_value_needs_settings(const DfValueWriter *writer);

/* Put aside the session's settings until df_input_end(). */
extern int df_output_begin(void);

/*
 * The datum is not NULL.  Text is not padded, and is valid until the next call
 * or until the datum or the current memory context goes.
 */
extern DfScalar df_write_value(DfValueWriter *writer, Datum datum);

#endif
