/*-------------------------------------------------------------------------
 *
 * transfer.h
 *	  One libcurl handle, which serves one HTTP request after another.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_AWS_TRANSFER_H
#define DF_AWS_TRANSFER_H

#include <curl/curl.h>

#include "aws/http.h"

typedef struct DfHttpTransfer
{
	/* For the client's loop. */
	LIST_ENTRY(DfHttpTransfer) link;
	DfHttpCall *call; /* NULL once cancelled */
	int64_t deadline_ms;

	CURL *curl;
	struct curl_slist *header_list;
	DfHttpRequest request;
	DfHttpReply reply;
	size_t sent; /* of a body that is lent */
	bool heard;	 /* set whenever something arrives or leaves */
	char problem[CURL_ERROR_SIZE];
} DfHttpTransfer;

/* Once, from the backend's thread, before anything else.  False on failure. */
extern bool df_transfer_init_library(void);

/* The callbacks get the transfer as their last argument.  NULL on failure. */
extern DfHttpTransfer *df_transfer_create(curl_write_callback receive,
										  curl_read_callback send);
extern void df_transfer_destroy(DfHttpTransfer *transfer);

/* Empty the request and the reply. */
extern void df_transfer_reset(DfHttpTransfer *transfer);

/*
 * Have the handle send the request.  False if memory is lacking.  A request
 * that broke off should "reconnect": whatever killed its connection may have
 * killed all the idle ones, which shows only as each is used.
 */
extern bool df_transfer_configure(DfHttpTransfer *transfer, bool reconnect);

/* Complete the reply, given libcurl's verdict. */
extern void df_transfer_conclude(DfHttpTransfer *transfer, CURLcode code);

#endif
