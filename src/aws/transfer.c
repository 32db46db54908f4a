/*-------------------------------------------------------------------------
 *
 * transfer.c
 *	  One libcurl handle, which serves one HTTP request after another.
 *
 * Redirects and content decoding stay off, as they are by default: a signature
 * is good for one host only, and ranges address an object's stored bytes.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/memory.h"

#define MAX_HEADER_BYTES (64 * DF_KB)
#define MAX_CONNECT_MS 10000

/* Services and gateways drop idle connections, and some do not say so. */
#define MAX_IDLE_SECONDS 20L

/* Large enough to need few reads, small enough to stay in the cache. */
#define MIN_RECEIVE_BUFFER (16 * DF_KB)
#define MAX_RECEIVE_BUFFER (128 * DF_KB)
#define SEND_BUFFER (128 * DF_KB)

/* Long enough for a burst of connections, yet a mended file soon counts. */
#define CA_CACHE_SECONDS 10L

/* libcurl would look for these in the environment, on the client's thread. */
static const char *http_proxy;
static const char *https_proxy;
static const char *no_proxy;

static const char *
first_variable(const char *name, const char *other_name)
{
	const char *value = getenv(name);

	if (value == NULL && other_name != NULL)
		value = getenv(other_name);
	return value != NULL ? value : "";
}

bool
df_transfer_init_library(void)
{
	http_proxy = first_variable("http_proxy", NULL);
	https_proxy = first_variable("https_proxy", "HTTPS_PROXY");
	no_proxy = first_variable("no_proxy", "NO_PROXY");
	return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

static curl_socket_t
open_socket(void *argument, curlsocktype purpose, struct curl_sockaddr *address)
{
	return socket(address->family, address->socktype | SOCK_CLOEXEC,
				  address->protocol);
}

/* Headers are kept as a lower-case name and a value, each followed by a NUL. */
static void
keep_header(DfBuffer *headers, DfString line)
{
	const char *colon = memchr(line.data, ':', line.len);
	DfString value;

	if (colon == NULL || memchr(line.data, '\0', line.len) != NULL ||
		!df_buffer_reserve(headers, line.len + 1))
		return;

	for (const char *c = line.data; c < colon; c++)
		headers->data[headers->len++] = df_ascii_lower(*c);
	value = (DfString){colon + 1, line.len - (size_t) (colon + 1 - line.data)};
	df_buffer_append_char(headers, '\0');
	df_buffer_append_string(headers, df_string_trim(value));
	df_buffer_append_char(headers, '\0');
}

static size_t
receive_header(char *data, size_t one, size_t len, void *argument)
{
	DfHttpTransfer *transfer = argument;
	DfHttpReply *reply = &transfer->reply;
	DfString line = {data, len};

	transfer->heard = true;
	if (df_string_starts_with(line, df_string("HTTP/")))
	{
		long status = 0;

		/* What came before belongs to an interim reply. */
		curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
		reply->status = (int) status;
		reply->headers.len = 0;
	}
	else
		keep_header(&reply->headers, line);

	return reply->headers.failed || reply->headers.len > MAX_HEADER_BYTES ? 0 :
																			len;
}

const char *
df_http_header(const DfHttpReply *reply, const char *name)
{
	for (size_t at = 0; at < reply->headers.len;)
	{
		const char *found = reply->headers.data + at;
		const char *value = found + strlen(found) + 1;

		if (strcmp(found, name) == 0)
			return value;
		at += (size_t) (value - found) + strlen(value) + 1;
	}
	return NULL;
}

int64_t
df_http_date(const DfHttpReply *reply)
{
	const char *date = df_http_header(reply, "date");
	time_t seconds = date != NULL ? curl_getdate(date, NULL) : 0;

	return DF_MAX(seconds, 0);
}

/* libcurl starts again by itself if a connection that it reused was dead. */
static int
rewind_body(void *argument, curl_off_t offset, int origin)
{
	((DfHttpTransfer *) argument)->sent = (size_t) offset;
	return CURL_SEEKFUNC_OK;
}

#if CURL_AT_LEAST_VERSION(7, 87, 0)
/* Some versions forget to rewind if the next connection is a reused one too. */
static int
begin_request(void *transfer, char *ip, char *own_ip, int port, int own_port)
{
	(void) rewind_body(transfer, 0, SEEK_SET);
	return CURL_PREREQFUNC_OK;
}
#endif

#define SET(option, value) \
	(curl_easy_setopt(transfer->curl, CURLOPT_##option, value) == CURLE_OK)

static bool
set_lasting_options(DfHttpTransfer *transfer, curl_write_callback receive,
					curl_read_callback send)
{
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* The first means: do not wait for a name lookup that nobody needs. */
	if (!SET(QUICK_EXIT, 1L) || !SET(CA_CACHE_TIMEOUT, CA_CACHE_SECONDS) ||
		!SET(PROTOCOLS_STR, "http,https") ||
		!SET(PREREQFUNCTION, begin_request) || !SET(PREREQDATA, transfer))
		return false;
#else
	if (!SET(PROTOCOLS, (long) (CURLPROTO_HTTP | CURLPROTO_HTTPS)))
		return false;
#endif
	return SET(PRIVATE, transfer) && SET(ERRORBUFFER, transfer->problem) &&
		   SET(NOSIGNAL, 1L) && SET(PATH_AS_IS, 1L) && SET(TCP_KEEPALIVE, 1L) &&
		   SET(HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1) &&
		   SET(MAXAGE_CONN, MAX_IDLE_SECONDS) && SET(USERAGENT, "dynframe") &&
		   SET(NOPROXY, no_proxy) && SET(SUPPRESS_CONNECT_HEADERS, 1L) &&
		   SET(OPENSOCKETFUNCTION, open_socket) &&
		   SET(HEADERFUNCTION, receive_header) && SET(HEADERDATA, transfer) &&
		   SET(WRITEFUNCTION, receive) && SET(WRITEDATA, transfer) &&
		   SET(READFUNCTION, send) && SET(READDATA, transfer) &&
		   SET(SEEKFUNCTION, rewind_body) && SET(SEEKDATA, transfer) &&
		   SET(UPLOAD_BUFFERSIZE, (long) SEND_BUFFER);
}

DfHttpTransfer *
df_transfer_create(curl_write_callback receive, curl_read_callback send)
{
	DfHttpTransfer *transfer = df_alloc_zero(sizeof(DfHttpTransfer));

	if (transfer == NULL)
		return NULL;
	transfer->curl = curl_easy_init();
	if (transfer->curl != NULL && set_lasting_options(transfer, receive, send))
		return transfer;
	df_transfer_destroy(transfer);
	return NULL;
}

void
df_transfer_destroy(DfHttpTransfer *transfer)
{
	curl_easy_cleanup(transfer->curl);
	df_transfer_reset(transfer);
	df_free(transfer);
}

void
df_transfer_reset(DfHttpTransfer *transfer)
{
	curl_slist_free_all(transfer->header_list);
	df_buffer_free(&transfer->request.url);
	df_buffer_free(&transfer->request.headers);
	df_buffer_free(&transfer->reply.headers);
	transfer->header_list = NULL;
	transfer->sent = 0;
	transfer->request = (DfHttpRequest){0};
	transfer->reply = (DfHttpReply){0};
	transfer->problem[0] = '\0';
}

static bool
set_headers(DfHttpTransfer *transfer)
{
	DfBuffer *lines = &transfer->request.headers;

	/* Waiting for leave to send the body would cost a round trip. */
	if (transfer->request.lends_body)
		df_buffer_append(lines, "Expect:", sizeof("Expect:"));
	if (lines->failed)
		return false;
	for (size_t at = 0; at < lines->len; at += strlen(lines->data + at) + 1)
	{
		struct curl_slist *longer =
			curl_slist_append(transfer->header_list, lines->data + at);

		if (longer == NULL)
			return false;
		transfer->header_list = longer;
	}
	return SET(HTTPHEADER, transfer->header_list);
}

static bool
set_method_and_body(DfHttpTransfer *transfer)
{
	const DfHttpRequest *request = &transfer->request;

	if (!SET(CUSTOMREQUEST, request->method) ||
		!SET(UPLOAD, (long) request->lends_body))
		return false;
	if (request->lends_body)
		return SET(INFILESIZE_LARGE, (curl_off_t) request->body.len);
	if (request->body.data == NULL)
		return SET(HTTPGET, 1L);
	return SET(POSTFIELDSIZE_LARGE, (curl_off_t) request->body.len) &&
		   SET(COPYPOSTFIELDS, request->body.data);
}

/*
 * Parsing the system's bundle of certificates takes longer than many a query.
 * From its folder, only the one that is needed is read.  A file on its own is
 * parsed once and cached, which a file beside a folder would not be.
 */
static bool
set_trust(DfHttpTransfer *transfer)
{
	const curl_version_info_data *defaults = curl_version_info(CURLVERSION_NOW);
	const char *file = transfer->request.ca_file;
	const char *folder = file == NULL ? defaults->capath : NULL;

	if (file == NULL && folder == NULL)
		file = defaults->cainfo;
	return SET(CAINFO, file) && SET(CAPATH, folder);
}

bool
df_transfer_configure(DfHttpTransfer *transfer, bool reconnect)
{
	DfHttpRequest *request = &transfer->request;
	const char *url = df_buffer_cstring(&request->url);
	size_t buffer_size = DF_MIN(request->expected_bytes + MIN_RECEIVE_BUFFER,
								MAX_RECEIVE_BUFFER);
	bool secure;
	const char *proxy;

	if (url == NULL)
		return false;
	secure = df_string_starts_with(df_string(url), df_string("https:"));
	proxy = secure ? https_proxy : http_proxy;

	return SET(URL, url) && SET(PROXY, request->direct ? "" : proxy) &&
		   SET(BUFFERSIZE, (long) buffer_size) &&
		   SET(FRESH_CONNECT, (long) reconnect) &&
		   SET(CONNECTTIMEOUT_MS, (long) MAX_CONNECT_MS) &&
		   set_headers(transfer) && set_method_and_body(transfer) &&
		   (!secure || set_trust(transfer));
}

static DfHttpOutcome
classify(const DfHttpTransfer *transfer, CURLcode code)
{
	long bytes_sent = 0;

	if (transfer->reply.headers.failed)
		return DF_HTTP_NO_MEMORY;
	switch (code)
	{
		case CURLE_OK:
			return DF_HTTP_COMPLETE;
		case CURLE_OUT_OF_MEMORY:
			return DF_HTTP_NO_MEMORY;
		case CURLE_PEER_FAILED_VERIFICATION:
		case CURLE_SSL_CACERT_BADFILE:
			return DF_HTTP_UNTRUSTED;
		default:
			curl_easy_getinfo(transfer->curl, CURLINFO_REQUEST_SIZE,
							  &bytes_sent);
			return bytes_sent > 0 ? DF_HTTP_BROKEN : DF_HTTP_NO_CONNECTION;
	}
}

void
df_transfer_conclude(DfHttpTransfer *transfer, CURLcode code)
{
	DfHttpReply *reply = &transfer->reply;

	reply->outcome = classify(transfer, code);
	if (code == CURLE_OPERATION_TIMEDOUT && transfer->problem[0] == '\0')
		(void) snprintf(transfer->problem, sizeof(transfer->problem),
						"Timed out after receiving nothing for %d ms",
						transfer->request.stall_timeout_ms);
	reply->problem = transfer->problem[0] != '\0' ? transfer->problem :
													curl_easy_strerror(code);
}
