/*-------------------------------------------------------------------------
 *
 * scan.h
 *	  Read objects on the worker threads, and return their rows in order.
 *
 * Only the backend's thread calls these functions, and none of them sleeps for
 * long: it waits for df_wakeup_signal() instead.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_SCAN_H
#define DF_ENGINE_SCAN_H

#include "engine/sieve.h"

typedef struct DfScanOptions
{
	DfQuery query; /* what it points to must outlive the scan */
	DfStore *store;
	int nthreads;
	int max_requests;
	size_t chunk_size;

	/*
	 * The caller may stop early, so read ahead only in proportion to what it
	 * has taken.
	 */
	bool may_stop_early;
} DfScanOptions;

typedef struct DfScanCounts
{
	uint64_t objects;	   /* of which something was fetched */
	uint64_t object_bytes; /* the whole size of those */
	uint64_t records;
	uint64_t skipped_row_groups;
} DfScanCounts;

static inline void
df_scan_counts_add(DfScanCounts *sum, const DfScanCounts *counts)
{
	sum->objects += counts->objects;
	sum->object_bytes += counts->object_bytes;
	sum->records += counts->records;
	sum->skipped_row_groups += counts->skipped_row_groups;
}

typedef struct DfScanProgress
{
	uint64_t records; /* decoded so far */

	/* Of the objects whose rows have all been taken. */
	uint64_t finished_objects;
	uint64_t finished_bytes;
	uint64_t finished_records;
} DfScanProgress;

typedef enum DfScanStep
{
	DF_SCAN_ROWS,
	DF_SCAN_WAIT, /* for a wake-up, or for objects if it wants them */
	DF_SCAN_END,
	DF_SCAN_FAILED
} DfScanStep;

typedef struct DfScanResult
{
	DfRows *rows;			/* ROWS: the caller frees them */
	const DfError *error;	/* FAILED */
	const DfObject *object; /* FAILED: where, or NULL */
} DfScanResult;

typedef struct DfScan DfScan;

extern DfStatus df_scan_create(const DfScanOptions *options, DfScan **scan,
							   DfError *err);

/* Stop the work and free the scan; returns what it did. */
extern DfScanCounts df_scan_free(DfScan *scan);

extern DfScanProgress df_scan_progress(DfScan *scan);

/* Objects are copied, and read in the order in which they are added. */
extern bool df_scan_wants_objects(const DfScan *scan);
extern DfStatus df_scan_add_object(DfScan *scan, const DfObject *object,
								   const DfConstant *constants, int nconstants,
								   DfError *err);
extern void df_scan_end_objects(DfScan *scan);

/* An error comes after all the rows that precede it. */
extern DfScanStep df_scan_next(DfScan *scan, DfScanResult *result);

#endif
