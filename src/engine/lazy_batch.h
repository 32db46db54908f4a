/*-------------------------------------------------------------------------
 *
 * lazy_batch.h
 *	  The DfBatch over a decoder: loads and converts columns on demand.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_LAZY_BATCH_H
#define DF_ENGINE_LAZY_BATCH_H

#include "batch/batch.h"
#include "format/decoder.h"

/* One thread's, reused for every batch of a scan. */
typedef struct DfLazyBatch
{
	DfBatch base;
	const DfReadSpec *spec;
	DfDecoder *decoder;
	DfRecords records;

	/* Private */
	struct DfLazyColumn *columns;
	uint64_t serial; /* of the batch, to tell stale columns by */
	int ngood;
} DfLazyBatch;

/* The batch must be zeroed, and is to be freed even after a failure. */
extern DfStatus df_lazy_batch_init(DfLazyBatch *batch, const DfReadSpec *spec,
								   DfError *err);
extern void df_lazy_batch_free(DfLazyBatch *batch);

/*
 * Take the following batches from this decoder.  The constants, which must stay
 * alive meanwhile, stand in for their columns; "constants_id" is a
 * dictionary_id for them.
 */
extern void df_lazy_batch_begin(DfLazyBatch *batch, DfDecoder *decoder,
								const DfConstant *constants, int nconstants,
								uint64_t constants_id);

/* Move on, and select the good rows.  At the end, base.nrows is 0. */
extern DfStatus df_lazy_batch_next(DfLazyBatch *batch, DfSelection *rows,
								   DfError *err);

extern bool df_lazy_batch_is_constant(const DfLazyBatch *batch, int column);

#endif
