/*-------------------------------------------------------------------------
 *
 * guide.h
 *	  Tell the walk where a query's objects can be.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_LISTING_GUIDE_H
#define DF_PG_LISTING_GUIDE_H

#include "lib/stringinfo.h"

#include "pg/listing/judge.h"
#include "store/walk.h"

typedef struct DfGuide
{
	DfWalkGuide base;
	DfJudge *judge;
	bool enters_all; /* even folders that hold no data */
	bool *warned;

	/* What has been met so far. */
	bool found_data;
	bool pruned;		/* a condition has ruled something out */
	DfVerdict skipped;	/* the most surprising reason to skip a path */
	char *skipped_path; /* or NULL */

	/* For each declared column, where its folders may be, once known. */
	DfRanges *spelt[DF_MAX_PARTITION_COLUMNS];
	StringInfoData prefix;
	StringInfoData key;
} DfGuide;

extern DfGuide *df_guide_create(DfJudge *judge,
								const DfListingOptions *options);

/* Take note of a verdict, warn if it is due, and say whether it is WANTED. */
extern bool df_guide_accepts(DfGuide *guide, DfString path,
							 const DfVerdict *verdict);

/* After the walk: raise an error if the location has no data, and should. */
extern void df_guide_check_found(const DfGuide *guide);

#endif
