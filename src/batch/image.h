/*-------------------------------------------------------------------------
 *
 * image.h
 *	  Rows as strings of bytes that sort as the rows do.
 *
 * So the first row of a group is the least of its images, which an aggregate can
 * find like any other minimum.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_IMAGE_H
#define DF_BATCH_IMAGE_H

#include "batch/formula.h"

/* Immutable: threads share it. */
typedef struct DfImageLayout
{
	/*
	 * The parts begin with what the rows sort by.  The others only break ties,
	 * in no meaningful order, but can be read back.
	 */
	const DfSortKey *parts;
	int nsorted;
	int nparts;
} DfImageLayout;

/* One thread's working state for a layout. */
typedef struct DfImager DfImager;

/* Returns NULL on failure. */
extern DfImager *df_imager_create(const DfImageLayout *layout);
extern void df_imager_free(DfImager *imager);

/*
 * Set these rows of a vector without codes, until the next call.  A row that is
 * long, or has a part that is left to the backend, is DF_RAW.
 */
extern DfStatus df_imager_run(DfImager *imager, DfBatch *batch,
							  const DfSelection *rows, const DfVector *images,
							  DfError *err);

/* The parts that follow the sorted ones.  Text stays in the image. */
extern void df_image_read(const DfImageLayout *layout, DfString image,
						  DfScalar *values);

#endif
