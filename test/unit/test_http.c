/*-------------------------------------------------------------------------
 *
 * test_http.c
 *	  The HTTP client's queue and cancellation, against a server on loopback.
 *
 *-------------------------------------------------------------------------
 */
#include <arpa/inet.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "requests.h"

#define OBJECT_SIZE 40000

typedef struct Call
{
	DfHttpCall http;
	const char *method;
	const char *path;
	const char *body;
	DfBuffer received;
	DfHttpOutcome outcome;
	int place; /* among the calls that have finished */
} Call;

static char endpoint[64];
static atomic_int connections;
static int calls_finished;
static sem_t silence_began;

static void
send_reply(int fd, int status, DfString body)
{
	char head[128];
	int len = snprintf(head, sizeof(head),
					   "HTTP/1.1 %d X\r\nContent-Length: %zu\r\n\r\n", status,
					   body.len);

	send(fd, head, (size_t) len, MSG_NOSIGNAL | (body.len > 0 ? MSG_MORE : 0));
	send(fd, body.data, body.len, MSG_NOSIGNAL);
}

/* Requests are small enough to arrive in one piece. */
static void *
serve_connection(void *argument)
{
	static const char zeros[OBJECT_SIZE];
	int fd = (int) (intptr_t) argument;
	char request[4096];
	ssize_t len;

	for (int i = 0; (len = read(fd, request, sizeof(request) - 1)) > 0; i++)
	{
		request[len] = '\0';
		if (strstr(request, " /silent ") != NULL)
			sem_post(&silence_began);
		else if (strstr(request, " /echo ") != NULL)
			send_reply(fd, 200, df_string(request));
		else if (i % 4 == 3)
			send_reply(fd, 503, df_string(""));
		else
			send_reply(fd, 200, (DfString){zeros, sizeof(zeros)});
	}
	close(fd);
	return NULL;
}

static void
spawn(void *(*main)(void *), int fd)
{
	pthread_t thread;

	pthread_create(&thread, NULL, main, (void *) (intptr_t) fd);
	pthread_detach(thread);
}

static void *
accept_connections(void *listener)
{
	int fd;

	while ((fd = accept((int) (intptr_t) listener, NULL, NULL)) >= 0)
	{
		connections++;
		spawn(serve_connection, fd);
	}
	return NULL;
}

static bool
start_server(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET,
								  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(fd, (struct sockaddr *) &address, size) != 0 ||
		listen(fd, 1024) != 0 ||
		getsockname(fd, (struct sockaddr *) &address, &size) != 0)
		return false;
	sprintf(endpoint, "http://127.0.0.1:%d", ntohs(address.sin_port));
	spawn(accept_connections, fd);
	return true;
}

static bool
prepare(DfHttpCall *http, DfHttpRequest *request)
{
	const Call *call = (Call *) http;

	request->method = call->method;
	request->stall_timeout_ms = 600000;
	if (call->body != NULL)
		request->body = df_string(call->body);
	df_buffer_printf(&request->url, "%s%s", endpoint, call->path);
	return true;
}

static bool
receive(DfHttpCall *http, const DfHttpReply *reply, DfString bytes)
{
	df_buffer_append_string(&((Call *) http)->received, bytes);
	return true;
}

static void
finish(DfHttpCall *http, const DfHttpReply *reply)
{
	((Call *) http)->outcome = reply->outcome;
	((Call *) http)->place = ++calls_finished;
	sem_post(&request_done);
}

static void
submit(Call *call, const char *method, const char *path, const char *body)
{
	*call = (Call){
		.http = {.prepare = prepare, .receive = receive, .finish = finish},
		.method = method,
		.path = path,
		.body = body};
	df_http_submit(&call->http);
}

static bool
echoed(Call *call, const char *start, const char *end)
{
	DfString echo;
	bool same;

	df_http_cancel(&call->http);
	echo = df_buffer_string(&call->received);
	same = call->outcome == DF_HTTP_COMPLETE &&
		   df_string_starts_with(echo, df_string(start)) &&
		   df_string_ends_with(echo, df_string(end));
	df_buffer_free(&call->received);
	return same;
}

static void
test_calls_wait_in_order_for_one_connection(void)
{
	Call calls[20];

	df_http_set_max_requests(1);
	for (size_t i = 0; i < DF_LENGTHOF(calls); i++)
		submit(&calls[i], i % 2 ? "GET" : "PUT", "/echo",
			   i % 2 ? NULL : "text");
	for (size_t i = 0; i < DF_LENGTHOF(calls); i++)
		sem_wait(&request_done);
	for (size_t i = 0; i < DF_LENGTHOF(calls); i++)
	{
		CHECK(calls[i].place == (int) i + 1);
		CHECK(i % 2 ? echoed(&calls[i], "GET /echo HTTP/1.1", "\r\n\r\n") :
					  echoed(&calls[i], "PUT /echo HTTP/1.1", "\r\n\r\ntext"));
	}
	CHECK(connections == 1);
}

static void
test_cancelling_makes_room(void)
{
	Call silent;
	Call skipped;
	Call next;

	submit(&silent, "GET", "/silent", NULL);
	submit(&skipped, "GET", "/silent", NULL);
	submit(&next, "GET", "/echo", NULL);
	sem_wait(&silence_began);
	df_http_cancel(&skipped.http);
	df_http_cancel(&silent.http);
	sem_wait(&request_done);
	CHECK(echoed(&next, "GET", ""));
	CHECK(silent.place == 0 && skipped.place == 0);
}

static void
test_release(void)
{
	DfS3Config config = {.bucket = "b",
						 .endpoint = endpoint,
						 .path_style = true,
						 .max_attempts = 3,
						 .stall_timeout_ms = 600000};
	DfObject object = {.key = "k", .etag = "e", .size = OBJECT_SIZE};
	DfStore *store;
	DfError err;

	df_http_set_max_requests(4);
	CHECK(df_s3_store_open(&config, &store, &err) == DF_OK);
	CHECK(release_at_random(store, &object, df_http_shutdown));
	CHECK(store->counts.bytes_read > 0);
	store->ops->close(store);
	CHECK(df_memory_used() == 0);
}

int
main(void)
{
	DfError err;

	sem_init(&request_done, 0, 0);
	sem_init(&silence_began, 0, 0);
	setenv("no_proxy", "*", 1);
	if (!start_server() || df_http_start(&err) != DF_OK)
		return 1;

	RUN(test_calls_wait_in_order_for_one_connection);
	RUN(test_cancelling_makes_room);
	RUN(test_release);
	return finish_tests();
}
