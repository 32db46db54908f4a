/*-------------------------------------------------------------------------
 *
 * http.h
 *	  The session's one HTTP client.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_HTTP_H
#define DF_AWS_HTTP_H

#include "base/error.h"

/*
 * Allow this many requests in flight, and keep no more connections than that.
 * Only the backend's thread may call.
 */
extern void df_http_set_max_requests(int max_requests);

/* Join the client's thread.  Pending requests can still be released. */
extern void df_http_shutdown(void);

#endif
