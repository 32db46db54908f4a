/*-------------------------------------------------------------------------
 *
 * s3_error.h
 *	  Understand why S3 refused a request, and put it into words.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_S3_ERROR_H
#define DF_AWS_S3_ERROR_H

#include "aws/s3_call.h"

/* An error document.  What it lacks is empty. */
typedef struct DfS3Refusal
{
	char code[64];
	char message[320];
	char region[DF_REGION_SIZE];
} DfS3Refusal;

/* The body may be anything at all. */
extern void df_s3_read_refusal(DfString body, DfS3Refusal *refusal);

/* Set the call's error.  DF_UNREACHABLE means that the cause may pass. */
extern DfStatus df_s3_fail_refused(DfS3Call *call, int http_status,
								   const DfS3Refusal *refusal);

/* Add to the error's detail where the call went, and how often. */
extern void df_s3_describe_attempts(DfS3Call *call);

#endif
