/*-------------------------------------------------------------------------
 *
 * http.h
 *	  The session's one HTTP client.
 *
 * One thread makes all requests, and runs their callbacks, which must be quick.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_HTTP_H
#define DF_AWS_HTTP_H

#include <sys/queue.h>

#include "base/buffer.h"

/* What to send.  The client owns the buffers, and hands them out empty. */
typedef struct DfHttpRequest
{
	const char *method;
	DfBuffer url;	  /* sent as it is */
	DfBuffer headers; /* "name:value", each followed by a NUL */
	DfString body;
	bool lends_body; /* it lasts as long as the call, so needs no copy */
	bool direct;	 /* never through a proxy */
	bool lingers;	 /* once it is sent, cancelling does not hang up on it */
	const char *ca_file;
	int stall_timeout_ms;
	size_t expected_bytes; /* a guess at the reply's size */
} DfHttpRequest;

typedef enum DfHttpOutcome
{
	DF_HTTP_COMPLETE,
	DF_HTTP_BROKEN, /* cut off, stalled, or declined by "receive" */
	DF_HTTP_NO_CONNECTION,
	DF_HTTP_UNTRUSTED, /* the server's certificate was not accepted */
	DF_HTTP_NO_MEMORY
} DfHttpOutcome;

typedef struct DfHttpReply
{
	int status; /* 0 if none came */
	DfBuffer headers;

	/* Known at the end. */
	DfHttpOutcome outcome;
	const char *problem; /* in words, unless complete */
} DfHttpReply;

typedef enum DfHttpAdmission
{
	DF_HTTP_GO,
	DF_HTTP_HOLD, /* ask again after df_http_resume_held() */
	DF_HTTP_DROP  /* the call is over, without "finish" */
} DfHttpAdmission;

/* Zero it, set the callbacks, and keep it alive until it is cancelled. */
typedef struct DfHttpCall
{
	/* May the call have its turn?  NULL means that it always may. */
	DfHttpAdmission (*admit)(struct DfHttpCall *call);

	/* The call's turn has come.  Returns false if memory is lacking. */
	bool (*prepare)(struct DfHttpCall *call, DfHttpRequest *request);

	/* More of the body.  Returns false to break off. */
	bool (*receive)(struct DfHttpCall *call, const DfHttpReply *reply,
					DfString bytes);

	/* The last callback, which may submit the call again. */
	void (*finish)(struct DfHttpCall *call, const DfHttpReply *reply);

	/* The client's own. */
	TAILQ_ENTRY(DfHttpCall) link;
	struct DfHttpQueue *queue;
	struct DfHttpTransfer *transfer;
	int64_t due_ms;
	bool broke; /* its last transfer did */
} DfHttpCall;

/*
 * Allow this many requests in flight, and keep no more connections than that.
 * Only the backend's thread may call.
 */
extern void df_http_set_max_requests(int max_requests);

/* Start the thread unless it runs.  Only the backend's thread may call. */
extern DfStatus df_http_start(DfError *err);

/*
 * Join the client's thread, after a short wait for any requests that linger.
 * Pending requests can still be released.
 */
extern void df_http_shutdown(void);

/* Calls start in the order in which they were submitted. */
extern void df_http_submit(DfHttpCall *call);

/* From a callback: submit the call after a delay, ahead of those that wait. */
extern void df_http_repeat(DfHttpCall *call, int delay_ms);

/* From a callback: let the calls that are held be next, in their order. */
extern void df_http_resume_held(void);

/*
 * On return no callback of the call is running, or will run.  This waits for
 * nothing but such a callback, so it must not be called from one.
 */
extern void df_http_cancel(DfHttpCall *call);

/* The value of a reply's header, or NULL.  "name" is in lower case. */
extern const char *df_http_header(const DfHttpReply *reply, const char *name);

/* The server's time, in seconds since 1970; 0 unless the reply states it. */
extern int64_t df_http_date(const DfHttpReply *reply);

/* Milliseconds on a clock that never jumps. */
extern int64_t df_http_clock(void);

#endif
