/*-------------------------------------------------------------------------
 *
 * judge.h
 *	  Decide what a folder or an object is to a table, and to a query.
 *
 * A verdict depends on nothing but the path and the object's metadata, so it is
 * the same however the path came to be listed.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_LISTING_JUDGE_H
#define DF_PG_LISTING_JUDGE_H

#include "pg/listing/listing.h"
#include "pg/listing/values.h"
#include "store/glob.h"
#include "store/ranges.h"

typedef enum DfVerdictKind
{
	DF_VERDICT_WANTED,
	DF_VERDICT_PRUNED,	/* by the query's conditions */
	DF_VERDICT_OUTSIDE, /* not in the location */

	/* Not data, from the least surprising to the most. */
	DF_VERDICT_HIDDEN,
	DF_VERDICT_EMPTY,
	DF_VERDICT_MARKER, /* only the listing can tell */
	DF_VERDICT_EXCLUDED,
	DF_VERDICT_NOT_INCLUDED,
	DF_VERDICT_UNMARKED, /* likewise only the listing */
	DF_VERDICT_MISFIT,	 /* not where the partitions are */
	DF_VERDICT_BAD_VALUE,
	DF_VERDICT_TABLE_LOG /* which alone knows what is data beside it */
} DfVerdictKind;

typedef struct DfVerdict
{
	DfVerdictKind kind;

	size_t len; /* if it is not data: how much of the path is to blame */
	int column; /* MISFIT and BAD_VALUE */

	/* The length of the partition's folder, or else of the location's. */
	size_t partition_len;
} DfVerdict;

typedef struct DfJudgedColumn
{
	DfValueReader *reader; /* once it has been needed */
	uint64 name_hash;

	/* What the options' condition allows; NULL if that is anything. */
	const DfRanges *allowed;

	/* For the last path: its value, or else perhaps bounds of it. */
	const DfObjectValue *value;
	const DfObjectValue *first;
	const DfObjectValue *last;
} DfJudgedColumn;

typedef struct DfJudge
{
	const DfTable *table;
	const DfStore *store;
	DfPruner *pruner;
	const DfCondition *condition;
	const DfGlobs *include;
	const DfGlobs *exclude;
	const struct DfGluePartitions *partitions; /* or NULL to go by the layout */
	MemoryContext context;
	DfArena *arena;

	DfJudgedColumn *columns;
	Bitmapset *conditioned; /* the columns that any condition mentions */
	Bitmapset *metadata;	/* those that describe an object */
	const DfRanges *keys;	/* that the condition allows; NULL for all */

	/* The last path, and the columns that it gives values or bounds. */
	DfPathMatch match;
	int ngiven;
	int *given;

	MemoryContext scratch;
	TupleTableSlot *slot;
} DfJudge;

extern DfJudge *df_judge_create(const DfTable *table, const DfStore *store,
								const DfListingOptions *options);

extern DfVerdict df_judge_folder(DfJudge *judge, DfString folder);
extern DfVerdict df_judge_object(DfJudge *judge, const DfObject *object);

/*
 * A value of the last path as text, whatever the session's settings; NULL for
 * NULL.
 */
extern char *df_judged_value_text(const DfJudge *judge, int column);

/* Why a path is not read, as a phrase such as "hidden name". */
extern char *df_verdict_reason(const DfJudge *judge, const DfVerdict *verdict);

#endif
