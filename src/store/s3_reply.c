/*-------------------------------------------------------------------------
 *
 * s3_reply.c
 *	  Read what S3 says in reply to a list or get request.
 *
 * Pruning relies on keys coming in order, and a page that is wrongly taken for
 * the last would lose rows silently, so a listing is checked rather than
 * trusted.
 *
 *-------------------------------------------------------------------------
 */
#include "store/s3_reply.h"

#include "aws/xml.h"
#include "store/page.h"

#define ROOT "/ListBucketResult"
#define NO_SIZE UINT64_MAX

/* A listing as it was sent: whether it is encoded may be said last. */
typedef struct Listing
{
	DfArena arena;
	DfBuffer objects; /* of DfObject */
	DfBuffer folders; /* likewise, with only a key */
	DfObject current;
	const char *token;
	const char *is_truncated;
	bool is_encoded;
	bool garbled;
	bool failed;
} Listing;

static const DfObject blank_object = {.etag = "", .size = NO_SIZE};

bool
df_s3_take_number(const char **text, uint64_t *number)
{
	const char *start = *text;

	/* Eighteen digits cannot overflow, even if signed. */
	for (*number = 0; df_is_digit(**text) && *text - start < 18; (*text)++)
		*number = *number * 10 + (uint64_t) (**text - '0');
	return *text > start && !df_is_digit(**text);
}

static bool
take_text(const char **text, const char *expected)
{
	size_t len = strlen(expected);

	if (strncmp(*text, expected, len) != 0)
		return false;
	*text += len;
	return true;
}

bool
df_s3_read_content_range(const char *text, uint64_t *first, uint64_t *last,
						 uint64_t *total)
{
	return take_text(&text, "bytes ") && df_s3_take_number(&text, first) &&
		   take_text(&text, "-") && df_s3_take_number(&text, last) &&
		   take_text(&text, "/") &&
		   (take_text(&text, "*") || df_s3_take_number(&text, total)) &&
		   *text == '\0' && *first <= *last;
}

DfString
df_s3_bare_etag(const char *text)
{
	DfString etag;

	(void) take_text(&text, "W/");
	etag = df_string(text);
	if (etag.len >= 2 && text[0] == '"' && text[etag.len - 1] == '"')
		return (DfString){text + 1, etag.len - 2};
	return etag;
}

static const char *
keep(Listing *listing, DfString text)
{
	const char *copy = df_arena_copy(&listing->arena, text);

	listing->failed |= copy == NULL;
	return copy;
}

static void
end_entry(Listing *listing, DfBuffer *entries)
{
	listing->garbled |= listing->current.key == NULL;
	df_buffer_append(entries, &listing->current, sizeof(DfObject));
	listing->current = blank_object;
}

static void
visit_contents(Listing *listing, const char *path, const char *text)
{
	DfObject *object = &listing->current;

	if (strcmp(path, "/Key") == 0)
		object->key = keep(listing, df_string(text));
	else if (strcmp(path, "/ETag") == 0)
		object->etag = keep(listing, df_s3_bare_etag(text));
	else if (strcmp(path, "/Size") == 0)
		listing->garbled |=
			!df_s3_take_number(&text, &object->size) || *text != '\0';
	else if (strcmp(path, "/LastModified") == 0)
		listing->garbled |= !df_xml_read_time(text, &object->modified);
	else if (*path == '\0')
	{
		listing->garbled |= object->size == NO_SIZE;
		end_entry(listing, &listing->objects);
	}
}

static void
visit_listing(void *argument, const char *path, const char *text)
{
	Listing *listing = argument;

	if (!take_text(&path, ROOT))
		return;
	if (take_text(&path, "/Contents"))
		visit_contents(listing, path, text);
	else if (strcmp(path, "/CommonPrefixes/Prefix") == 0)
	{
		listing->current.key = keep(listing, df_string(text));
		end_entry(listing, &listing->folders);
	}
	else if (strcmp(path, "/IsTruncated") == 0)
		listing->is_truncated = keep(listing, df_string(text));
	else if (strcmp(path, "/NextContinuationToken") == 0)
		listing->token = keep(listing, df_string(text));
	else if (strcmp(path, "/EncodingType") == 0)
		listing->is_encoded = strcmp(text, "url") == 0;
}

/* Undo URL encoding in place, where "+" is a space.  False at a NUL byte. */
static bool
decode_key(char *key)
{
	for (const char *in = key; *in != '\0'; in++)
	{
		if (*in == '%' && df_hex_value(in[1]) >= 0 && df_hex_value(in[2]) >= 0)
		{
			*key = (char) (df_hex_value(in[1]) * 16 + df_hex_value(in[2]));
			in += 2;
		}
		else
			*key = (char) (*in == '+' ? ' ' : *in);
		if (*key++ == '\0')
			return false;
	}
	*key = '\0';
	return true;
}

static DfStatus
add_entries(const Listing *listing, const DfBuffer *entries, DfPage *page,
			DfError *err)
{
	const DfListRequest *request = page->request;
	bool are_folders = entries == &listing->folders;

	for (size_t i = 0; i < DF_COUNT(entries, DfObject); i++)
	{
		const DfObject *entry = &DF_ITEMS(entries, DfObject)[i];
		DfString key;

		if (listing->is_encoded && !decode_key((char *) entry->key))
			return df_fail(err, DF_UNSUPPORTED,
						   "a key has a NUL byte after \"%.200s\"", entry->key);
		key = df_string(entry->key);
		if (!df_string_starts_with(key, df_string(request->prefix)) ||
			(are_folders && (!request->by_folder ||
							 !df_string_ends_with(key, df_string("/")) ||
							 key.len == strlen(request->prefix))))
			return df_fail(err, DF_IO_ERROR,
						   "the server listed \"%.200s\", which was not asked "
						   "for",
						   entry->key);
		if (i > 0 && strcmp(entry[-1].key, entry->key) >= 0)
			return df_fail(err, DF_UNSUPPORTED,
						   "the server does not list keys in order");

		/* Servers differ on a folder within which start_after lies. */
		if (request->start_after != NULL &&
			strcmp(entry->key, request->start_after) <= 0)
			continue;
		if (are_folders)
			df_page_add_folder(page, entry->key);
		else
			df_page_add_object(page, entry);
	}
	return DF_OK;
}

static DfStatus
read_listing(DfString body, Listing *listing, DfPage *page, DfError *err)
{
	DfStatus status = df_xml_read(body, visit_listing, listing);
	const char *truncated = listing->is_truncated ? listing->is_truncated : "";
	const char *last_token = page->request->token;

	if (status == DF_NO_MEMORY || listing->failed || listing->objects.failed ||
		listing->folders.failed)
		return df_no_memory(err);
	if (status != DF_OK || listing->garbled ||
		(strcmp(truncated, "true") != 0 && strcmp(truncated, "false") != 0))
		return df_fail(err, DF_UNREACHABLE, "the reply is not a valid listing");

	if (strcmp(truncated, "false") == 0)
		listing->token = NULL;
	else if (listing->token == NULL || listing->token[0] == '\0' ||
			 (last_token != NULL && strcmp(listing->token, last_token) == 0))
		return df_fail(err, DF_IO_ERROR,
					   "the listing is truncated, but has no new continuation "
					   "token");

	DF_TRY(add_entries(listing, &listing->objects, page, err));
	DF_TRY(add_entries(listing, &listing->folders, page, err));
	return df_page_publish(page, listing->token, err);
}

DfStatus
df_s3_read_listing(DfString body, DfListRequest *request, DfError *err)
{
	Listing listing = {.current = blank_object};
	DfPage page = {.request = request};
	DfStatus status = read_listing(body, &listing, &page, err);

	df_page_free(&page);
	df_buffer_free(&listing.objects);
	df_buffer_free(&listing.folders);
	df_arena_free(&listing.arena);
	return status;
}
