/*-------------------------------------------------------------------------
 *
 * page.c
 *	  Collect the answer to a list request.
 *
 *-------------------------------------------------------------------------
 */
#include "store/page.h"

static void *
keep(DfPage *page, DfString bytes)
{
	void *copy = df_arena_copy(&page->request->arena, bytes);

	page->failed |= copy == NULL;
	return copy;
}

int
df_page_capacity(const DfListRequest *request)
{
	return request->max_keys > 0 ? DF_MIN(request->max_keys, DF_FULL_PAGE) :
								   DF_FULL_PAGE;
}

void
df_page_add_object(DfPage *page, const DfObject *object)
{
	DfObject copy = *object;

	copy.key = keep(page, df_string(object->key));
	copy.etag = keep(page, df_string(object->etag));
	df_buffer_append(&page->objects, &copy, sizeof(copy));
}

void
df_page_add_folder(DfPage *page, const char *folder)
{
	const char *copy = keep(page, df_string(folder));

	df_buffer_append(&page->folders, &copy, sizeof(copy));
}

DfStatus
df_page_publish(DfPage *page, const char *next_token, DfError *err)
{
	DfListRequest *request = page->request;
	const char *token = next_token ? keep(page, df_string(next_token)) : NULL;

	request->objects = keep(page, df_buffer_string(&page->objects));
	request->folders = keep(page, df_buffer_string(&page->folders));
	if (page->failed || page->objects.failed || page->folders.failed)
		return df_no_memory(err);

	request->nobjects = (int) DF_COUNT(&page->objects, DfObject);
	request->nfolders = (int) DF_COUNT(&page->folders, const char *);
	request->next_token = token;
	return DF_OK;
}

void
df_page_free(DfPage *page)
{
	df_buffer_free(&page->objects);
	df_buffer_free(&page->folders);
}
