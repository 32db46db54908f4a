/*-------------------------------------------------------------------------
 *
 * s3_reply.h
 *	  Read what S3 says in reply to a list or get request.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_S3_REPLY_H
#define DF_STORE_S3_REPLY_H

#include "store/store.h"

/*
 * Answer a request from the body of a ListObjectsV2 reply.  On failure the
 * error's message is only the reason, and DF_UNREACHABLE means that the reply
 * is garbled, so that another might be better.
 */
extern DfStatus df_s3_read_listing(DfString body, DfListRequest *request,
								   DfError *err);

/*
 * Take the decimal number at *text and step past it.  False if there is none.
 */
extern bool df_s3_take_number(const char **text, uint64_t *number);

/* Read "bytes first-last/total".  A total of "*" leaves *total as it is. */
extern bool df_s3_read_content_range(const char *text, uint64_t *first,
									 uint64_t *last, uint64_t *total);

/* An ETag without its quotes, or a proxy's mark that it is weak. */
extern DfString df_s3_bare_etag(const char *text);

#endif
