/*-------------------------------------------------------------------------
 *
 * s3.h
 *	  What the files of the S3 store share.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_S3_H
#define DF_STORE_S3_H

#include "aws/s3_call.h"
#include "store/upload.h"

/* How a request's "pending" starts. */
typedef struct DfS3Pending
{
	DfS3Call call;
	DfRequest *request;
	DfBuffer text; /* that the operation keeps between attempts */
} DfS3Pending;

/*
 * Start a call for the request, with a zeroed "pending" of this size.  It
 * counts as a write unless it says otherwise.
 */
extern void df_s3_start(DfStore *store, DfRequest *request, size_t size,
						DfS3Call call);

/* An operation's "done" that ends the request. */
extern void df_s3_report_done(DfS3Call *call);

extern void df_s3_begin(DfStore *store, DfBeginRequest *request);
extern void df_s3_part(DfStore *store, DfPartRequest *request);
extern void df_s3_complete(DfStore *store, DfCompleteRequest *request);
extern void df_s3_abort(DfStore *store, DfAbortRequest *request);
extern void df_s3_delete(DfStore *store, DfDeleteRequest *request);

#endif
