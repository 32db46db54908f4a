/*-------------------------------------------------------------------------
 *
 * rows.h
 *	  The rows of a batch that a scan hands to the backend.
 *
 * They own their memory, so they outlive the text that they were decoded from.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_ROWS_H
#define DF_ENGINE_ROWS_H

#include "batch/aggregate/groups.h"
#include "batch/batch.h"
#include "format/decoder.h"
#include "format/shape/shape.h"
#include "store/store.h"

/* Where a record came from. */
typedef struct DfOrigin
{
	int64_t line;
	DfString text; /* kept only if errors are ignored */
} DfOrigin;

/* A record that is no row. */
typedef struct DfReject
{
	DfBadRecord record;
	DfOrigin origin;
} DfReject;

/* Lays rows out as their receiver would, to spare it that.  Threads share it. */
typedef struct DfPacker
{
	/* Given the output columns' vectors.  To decline, leave *packed NULL. */
	DfStatus (*pack)(const struct DfPacker *packer,
					 const DfVector *const *vectors, const DfSelection *rows,
					 DfArena *arena, void **packed, DfError *err);
} DfPacker;

/*
 * Spares the backend the input function of a DF_TYPE_JSON column.  Entries that
 * it makes DF_VALUE point to their datums, in the arena.
 */
typedef DfStatus (*DfFinisher)(DfVector *vector, int count,
							   const DfDecoder *decoder, DfArena *arena,
							   DfError *err);

typedef struct DfRows
{
	struct DfRows *next;
	DfArena arena; /* holds this struct too */

	int count;
	const uint16_t *positions; /* of each row in its batch */
	int64_t first_record;	   /* of the batch, counting the object's from 0 */
	int thinning; /* about one row in so many was kept: see DfQuery */

	/*
	 * For each column of the table: "count" entries without codes, or no arrays
	 * if the column is not needed or is among the object's constants.
	 */
	DfVector *columns;
	void *packed; /* if not NULL, it replaces those */

	/* Each of these is NULL unless some row needs it. */
	const uint8_t *undecided; /* see DfBatch */
	const DfOrigin *origins;  /* for rows that the backend may yet refuse */

	int nrejects;
	const DfReject *rejects;

	DfGroups *groups; /* subtotals of other rows, or NULL */
	DfShape *shape;	  /* of other rows, or NULL */

	/* Set by the scan, and valid until it is next asked for rows. */
	const DfObject *object;
	int nconstants;
	const DfConstant *constants;
} DfRows;

/* So many rows, with no columns yet; NULL on failure. */
extern DfRows *df_rows_new(int count);

/* What to copy out of a batch. */
typedef struct DfRowsRequest
{
	const DfReadSpec *spec;
	const DfVector *const *vectors; /* for each column; NULL to leave it out */
	const DfFinisher *finishers;	/* NULL, or for each column one or NULL */
	const DfSelection *selection;
	const uint8_t *undecided; /* or NULL */
	DfDecoder *decoder;
	const DfRecords *records;
} DfRowsRequest;

extern DfStatus df_rows_create(const DfRowsRequest *request, DfRows **rows,
							   DfError *err);

/* The same through a packer.  *rows stays NULL if it declines. */
extern DfStatus df_rows_pack(const DfPacker *packer,
							 const DfVector *const *vectors,
							 const DfSelection *selection, DfRows **rows,
							 DfError *err);

/* Give the groups to *rows, which is created if NULL, or else free them. */
extern DfStatus df_rows_add_groups(DfRows **rows, DfGroups *groups,
								   DfError *err);

extern size_t df_rows_bytes(const DfRows *rows);
extern void df_rows_free(DfRows *rows);

#endif
