/*-------------------------------------------------------------------------
 *
 * reader.h
 *	  One pass over a table: list its objects, scan them, make tuples.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_READ_READER_H
#define DF_PG_READ_READER_H

#include "engine/scan.h"
#include "executor/tuptable.h"
#include "nodes/bitmapset.h"

#include "pg/listing/listing.h"
#include "pg/read/rejects.h"

/* Is offered each batch before it becomes tuples. */
typedef struct DfRowsTaker
{
	/* Sets *rows to NULL as soon as they are its own. */
	void (*offer)(struct DfRowsTaker *taker, DfRows **rows);
	const DfPacker *packer; /* or NULL; it must take all that this packs */
} DfRowsTaker;

/* Whether the backend has nothing to convert, check or report in these. */
extern bool df_rows_are_settled(const DfRows *rows, const DfTable *table);

typedef struct DfReaderOptions
{
	const DfTable *table;
	DfStore *store;
	DfRejects *rejects;

	/* Columns, counting from 0, that every tuple must have. */
	const Bitmapset *output;

	/* Those that the filter reads, which undecided tuples have as well. */
	const Bitmapset *tested;
	const DfCondition *filter; /* or NULL */
	const DfRanking *ranking;  /* or NULL; its columns are among the output */

	/* The slot is a heap tuple slot, and all of each row will be copied. */
	bool whole_tuples;
	DfRowsTaker *taker; /* or NULL; not with whole_tuples */

	/* Or NULL.  Its columns must be among the output. */
	const DfAggregation *aggregation;

	/* Or NULL.  Count the records in this, and return none: see DfQuery. */
	DfShape *survey;

	int sample_size; /* see DfQuery; not if errors are ignored */

	DfListingOptions listing;
	bool may_stop_early; /* see DfScanOptions */
	int object_stride;	 /* read only every so-manyth object; 0 for all */

	DfScanCounts *counts; /* added to when the pass stops; or NULL */
} DfReaderOptions;

typedef struct DfReader DfReader;

/*
 * The pass stops when the current memory context is reset.  Worker threads read
 * the table and the filter until then, so those must not be in a child of it.
 */
extern DfReader *df_reader_begin(const DfReaderOptions *options);

/*
 * Store the next row in a slot of the table's row type, valid until the next
 * call.  If *undecided, the caller must check it against the filter's clauses.
 */
extern bool df_reader_next(DfReader *reader, TupleTableSlot *slot,
						   bool *undecided);

/*
 * With an aggregation, df_reader_next() returns only the rows that the workers
 * could not aggregate, and returns false also when it comes to some groups.
 * This gives those, valid until reading goes on, or NULL at the real end.
 */
extern DfGroups *df_reader_groups(DfReader *reader);

typedef enum DfUpcoming
{
	DF_UPCOMING_ROWS,
	DF_UPCOMING_GROUPS, /* that have outgrown their memory */
	DF_UPCOMING_LAST_GROUPS,
	DF_UPCOMING_END
} DfUpcoming;

/*
 * Before the first row, drop any groups from the last call, and wait to see
 * what comes next.  Reading can go on from there, unless it is the last groups.
 */
extern DfUpcoming df_reader_peek(DfReader *reader, DfGroups **groups);

/* The values that the last row's object gives to columns, as its folders do. */
extern const DfConstant *df_reader_constants(const DfReader *reader,
											 int *count);

/* With a sample_size: about how many rows the last one stands for. */
extern int df_reader_thinning(const DfReader *reader);

/* All columns that are not dropped. */
extern Bitmapset *df_all_columns(const DfTable *table);

#endif
