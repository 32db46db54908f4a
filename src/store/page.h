/*-------------------------------------------------------------------------
 *
 * page.h
 *	  Collect the answer to a list request.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_PAGE_H
#define DF_STORE_PAGE_H

#include "base/buffer.h"
#include "store/store.h"

/* Zero it, then set "request".  A lack of memory is reported at the end. */
typedef struct DfPage
{
	DfListRequest *request;
	DfBuffer objects; /* of DfObject */
	DfBuffer folders; /* of const char * */
	bool failed;
} DfPage;

/* How many objects and folders the request may be answered with. */
extern int df_page_capacity(const DfListRequest *request);

/* These copy their strings into the request's arena. */
extern void df_page_add_object(DfPage *page, const DfObject *object);
extern void df_page_add_folder(DfPage *page, const char *folder);

/* Fill in the request's answer.  "next_token" may be NULL. */
extern DfStatus df_page_publish(DfPage *page, const char *next_token,
								DfError *err);

extern void df_page_free(DfPage *page);

#endif
