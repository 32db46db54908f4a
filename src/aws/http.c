/*-------------------------------------------------------------------------
 *
 * http.c
 *	  The session's one HTTP client: its thread, queues and timers.
 *
 * Only the client's thread touches libcurl.  Cancelling a call merely parts it
 * from its transfer, which the thread then abandons in its own time.
 *
 * The thread waits in epoll and tells libcurl which sockets are ready, since
 * curl_multi_perform() would poll each transfer in every round.
 *
 *-------------------------------------------------------------------------
 */
#include "aws/http.h"

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "aws/transfer.h"
#include "base/cpu.h"
#include "base/pool.h"

#define NEVER INT64_MAX
#define MAX_EVENTS 64
#define MAX_LINGER_AT_EXIT_MS 3000

TAILQ_HEAD(DfHttpQueue, DfHttpCall);
LIST_HEAD(TransferList, DfHttpTransfer);

/* The lock guards this group, and what joins a call to a queue or transfer. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t callback_returned = PTHREAD_COND_INITIALIZER;
static struct DfHttpQueue waiting = TAILQ_HEAD_INITIALIZER(waiting);
static struct DfHttpQueue delayed = TAILQ_HEAD_INITIALIZER(delayed);
static struct DfHttpQueue held = TAILQ_HEAD_INITIALIZER(held);
static DfHttpCall *in_callback;
static int max_active = 64;
static bool may_sleep; /* the thread will not look again unless woken */
static int64_t stop_ms = NEVER; /* at the latest, once it is time to stop */

/* The backend's thread sets these up. */
static bool started;
static pthread_t thread;
static CURLM *multi;
static int epoll_fd = -1;
static int wakeup_fd = -1;

/* The client's thread has these to itself. */
static struct TransferList active;
static struct TransferList idle;
static int nactive;
static int max_connections;
static int64_t curl_due_ms = NEVER;

int64_t
df_http_clock(void)
{
	return df_clock_micros() / 1000;
}

static void
unlock_and_wake(void)
{
	bool needed = may_sleep;

	may_sleep = false;
	pthread_mutex_unlock(&lock);
	if (needed)
		(void) eventfd_write(wakeup_fd, 1);
}

static void
enqueue(struct DfHttpQueue *queue, DfHttpCall *call)
{
	TAILQ_INSERT_TAIL(queue, call, link);
	call->queue = queue;
}

/* Part a call from its queue or transfer. */
static void
detach(DfHttpCall *call)
{
	if (call->queue != NULL)
		TAILQ_REMOVE(call->queue, call, link);
	if (call->transfer != NULL)
		call->transfer->call = NULL;
	call->queue = NULL;
	call->transfer = NULL;
}

void
df_http_submit(DfHttpCall *call)
{
	pthread_mutex_lock(&lock);
	enqueue(&waiting, call);
	unlock_and_wake();
}

void
df_http_repeat(DfHttpCall *call, int delay_ms)
{
	pthread_mutex_lock(&lock);
	call->due_ms = df_http_clock() + delay_ms;
	enqueue(&delayed, call);
	unlock_and_wake();
}

static void
put_first(DfHttpCall *call)
{
	detach(call);
	TAILQ_INSERT_HEAD(&waiting, call, link);
	call->queue = &waiting;
}

void
df_http_resume_held(void)
{
	pthread_mutex_lock(&lock);
	while (!TAILQ_EMPTY(&held))
		put_first(TAILQ_LAST(&held, DfHttpQueue));
	unlock_and_wake();
}

void
df_http_cancel(DfHttpCall *call)
{
	bool was_active;

	pthread_mutex_lock(&lock);
	was_active = call->transfer != NULL;
	for (;;)
	{
		/* A callback may repeat the call while we wait. */
		detach(call);
		if (in_callback != call)
			break;
		pthread_cond_wait(&callback_returned, &lock);
	}
	if (was_active)
		unlock_and_wake();
	else
		pthread_mutex_unlock(&lock);
}

void
df_http_set_max_requests(int max_requests)
{
	pthread_mutex_lock(&lock);
	max_active = max_requests;
	unlock_and_wake();
}

/* The transfer's call, or NULL.  It cannot go away until leave_callback(). */
static DfHttpCall *
enter_callback(DfHttpTransfer *transfer, bool is_last)
{
	DfHttpCall *call;

	pthread_mutex_lock(&lock);
	call = in_callback = transfer->call;
	if (call != NULL && is_last)
		detach(call);
	pthread_mutex_unlock(&lock);
	return call;
}

static void
leave_callback(void)
{
	pthread_mutex_lock(&lock);
	in_callback = NULL;
	pthread_mutex_unlock(&lock);
	pthread_cond_broadcast(&callback_returned);
}

static size_t
receive_body(char *data, size_t one, size_t len, void *argument)
{
	DfHttpTransfer *transfer = argument;
	DfHttpCall *call = enter_callback(transfer, false);
	bool wanted = call != NULL ? call->receive(call, &transfer->reply,
											   (DfString){data, len}) :
								 transfer->request.lingers;

	leave_callback();
	transfer->heard = true;
	return wanted ? len : 0;
}

static size_t
send_body(char *into, size_t one, size_t room, void *argument)
{
	DfHttpTransfer *transfer = argument;
	DfString body = transfer->request.body;
	size_t len = DF_MIN(room, body.len - transfer->sent);

	/* A cancelled call has taken its body back. */
	if (enter_callback(transfer, false) == NULL)
		len = CURL_READFUNC_ABORT;
	else
	{
		memcpy(into, body.data + transfer->sent, len);
		transfer->sent += len;
	}
	leave_callback();
	transfer->heard = true;
	return len;
}

static void
end_transfer(DfHttpTransfer *transfer, CURLcode code)
{
	DfHttpCall *call;

	df_transfer_conclude(transfer, code);
	call = enter_callback(transfer, true);
	if (call != NULL)
	{
		call->broke = transfer->reply.outcome == DF_HTTP_BROKEN;
		call->finish(call, &transfer->reply);
	}
	leave_callback();

	curl_multi_remove_handle(multi, transfer->curl);
	df_transfer_reset(transfer);
	LIST_REMOVE(transfer, link);
	LIST_INSERT_HEAD(&idle, transfer, link);
	nactive--;
}

static DfHttpTransfer *
activate_transfer(void)
{
	DfHttpTransfer *transfer = LIST_FIRST(&idle);

	if (transfer != NULL)
		LIST_REMOVE(transfer, link);
	else if ((transfer = df_transfer_create(receive_body, send_body)) == NULL)
		return NULL;
	LIST_INSERT_HEAD(&active, transfer, link);
	nactive++;
	transfer->heard = true;
	return transfer;
}

/*
 * Called with the lock, which it gives up meanwhile.  The call stays
 * "in_callback" throughout, so that one who cancels it finds it where it went.
 */
static bool
admit_call(DfHttpCall *call)
{
	DfHttpAdmission admission;

	detach(call);
	if (call->admit == NULL)
		return true;
	in_callback = call;
	pthread_mutex_unlock(&lock);
	admission = call->admit(call);
	pthread_mutex_lock(&lock);
	if (admission == DF_HTTP_GO)
		return true;

	if (admission == DF_HTTP_HOLD)
		enqueue(&held, call);
	in_callback = NULL;
	pthread_cond_broadcast(&callback_returned);
	return false;
}

/* Called with the lock, which it gives up meanwhile. */
static void
start_call(DfHttpCall *call)
{
	static const DfHttpReply no_memory = {.outcome = DF_HTTP_NO_MEMORY};
	DfHttpTransfer *transfer = activate_transfer();
	bool ready = false;

	call->transfer = transfer;
	if (transfer != NULL)
		transfer->call = call;
	in_callback = call;
	pthread_mutex_unlock(&lock);

	/* The request may point into the call, so stay until libcurl has a copy. */
	if (transfer == NULL)
		call->finish(call, &no_memory);
	else
		ready = call->prepare(call, &transfer->request) &&
				df_transfer_configure(transfer, call->broke);
	leave_callback();

	if (transfer != NULL &&
		(!ready || curl_multi_add_handle(multi, transfer->curl) != CURLM_OK))
		end_transfer(transfer, CURLE_OUT_OF_MEMORY);
	pthread_mutex_lock(&lock);
}

/* Called with the lock.  Returns when the next of the others is due. */
static int64_t
promote_delayed_calls(int64_t now)
{
	int64_t next_due = NEVER;

	for (DfHttpCall *call = TAILQ_FIRST(&delayed), *next; call; call = next)
	{
		next = TAILQ_NEXT(call, link);
		if (call->due_ms > now)
			next_due = DF_MIN(next_due, call->due_ms);
		else
			put_first(call);
	}
	return next_due;
}

/* Called with the lock, which it gives up meanwhile. */
static void
end_hopeless_transfers(int64_t now)
{
	for (DfHttpTransfer *transfer = LIST_FIRST(&active), *next; transfer;
		 transfer = next)
	{
		next = LIST_NEXT(transfer, link);
		if ((transfer->call != NULL || transfer->request.lingers) &&
			(transfer->heard || transfer->deadline_ms > now))
			continue;
		pthread_mutex_unlock(&lock);
		end_transfer(transfer, CURLE_OPERATION_TIMEDOUT);
		pthread_mutex_lock(&lock);
	}
}

/* Returns when the first transfer would count as stalled. */
static int64_t
renew_deadlines(int64_t now)
{
	int64_t first = NEVER;
	DfHttpTransfer *transfer;

	LIST_FOREACH(transfer, &active, link)
	{
		if (transfer->heard)
			transfer->deadline_ms = now + transfer->request.stall_timeout_ms;
		transfer->heard = false;
		first = DF_MIN(first, transfer->deadline_ms);
	}
	return first;
}

static bool
any_lingers(void)
{
	DfHttpTransfer *transfer;

	LIST_FOREACH(transfer, &active, link)
	{
		if (transfer->request.lingers)
			return true;
	}
	return false;
}

/*
 * End and start what should be.  Returns false when it is time to stop, else
 * sets when to come back.  Whatever changes meanwhile makes that at once.
 */
static bool
schedule(int64_t polled_ms, int64_t *due_ms)
{
	int64_t next_repeat;
	int64_t next_stall;
	int64_t last_ms;

	pthread_mutex_lock(&lock);
	may_sleep = true;
	last_ms = stop_ms;
	if (max_connections != max_active)
	{
		max_connections = max_active;
		curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long) max_connections);
		curl_multi_setopt(multi, CURLMOPT_MAX_TOTAL_CONNECTIONS,
						  (long) max_connections);
	}
	end_hopeless_transfers(polled_ms);
	next_repeat = promote_delayed_calls(df_http_clock());
	while (last_ms == NEVER && nactive < max_connections &&
		   !TAILQ_EMPTY(&waiting))
	{
		DfHttpCall *call = TAILQ_FIRST(&waiting);

		if (admit_call(call))
			start_call(call);
	}
	pthread_mutex_unlock(&lock);

	next_stall = renew_deadlines(df_http_clock());
	*due_ms =
		DF_MIN(DF_MIN(next_repeat, next_stall), DF_MIN(curl_due_ms, last_ms));
	return last_ms == NEVER || (any_lingers() && df_http_clock() < last_ms);
}

static int
watch_socket(CURL *curl, curl_socket_t fd, int what, void *argument,
			 void *socket_argument)
{
	struct epoll_event event = {.events = (what & CURL_POLL_IN ? EPOLLIN : 0) |
										  (what & CURL_POLL_OUT ? EPOLLOUT : 0),
								.data.fd = fd};

	/* A socket that cannot be watched ends as one that stalls. */
	if (what == CURL_POLL_REMOVE)
		(void) epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fd, NULL);
	else if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event) != 0)
		(void) epoll_ctl(epoll_fd, EPOLL_CTL_MOD, fd, &event);
	return 0;
}

static int
set_curl_timer(CURLM *unused, long delay_ms, void *argument)
{
	curl_due_ms = delay_ms < 0 ? NEVER : df_http_clock() + delay_ms;
	return 0;
}

static void
drive_curl(curl_socket_t fd, uint32_t events)
{
	const CURLMsg *message;
	int count;

	curl_multi_socket_action(
		multi, fd,
		(events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
			(events & EPOLLOUT ? CURL_CSELECT_OUT : 0),
		&count);

	while ((message = curl_multi_info_read(multi, &count)) != NULL)
	{
		char *transfer = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		end_transfer((DfHttpTransfer *) transfer, message->data.result);
	}
}

/* Returns a time up to which all that had arrived has been seen. */
static int64_t
wait_and_serve(int64_t due_ms)
{
	struct epoll_event events[MAX_EVENTS];
	int64_t now = df_http_clock();
	int count = epoll_wait(epoll_fd, events, MAX_EVENTS,
						   (int) DF_MIN(DF_MAX(due_ms - now, 0), INT_MAX));

	pthread_mutex_lock(&lock);
	may_sleep = false;
	pthread_mutex_unlock(&lock);

	for (int i = 0; i < count; i++)
	{
		eventfd_t ignored;

		if (events[i].data.fd == wakeup_fd)
			(void) eventfd_read(wakeup_fd, &ignored);
		else
			drive_curl(events[i].data.fd, events[i].events);
	}
	if (curl_due_ms <= df_http_clock())
	{
		curl_due_ms = NEVER;
		drive_curl(CURL_SOCKET_TIMEOUT, 0);
	}
	return now;
}

static void
destroy_transfers(struct TransferList *list)
{
	for (DfHttpTransfer *transfer = LIST_FIRST(list), *next; transfer;
		 transfer = next)
	{
		next = LIST_NEXT(transfer, link);
		pthread_mutex_lock(&lock);
		if (transfer->call != NULL)
			detach(transfer->call);
		pthread_mutex_unlock(&lock);
		curl_multi_remove_handle(multi, transfer->curl);
		df_transfer_destroy(transfer);
	}
	LIST_INIT(list);
}

static void *
client_main(void *argument)
{
	int64_t polled_ms = 0;
	int64_t due_ms;

	while (schedule(polled_ms, &due_ms))
		polled_ms = wait_and_serve(due_ms);

	destroy_transfers(&active);
	destroy_transfers(&idle);
	nactive = 0;
	max_connections = 0;
	return NULL;
}

static void
close_client(void)
{
	curl_multi_cleanup(multi);
	if (epoll_fd >= 0)
		close(epoll_fd);
	multi = NULL;
	epoll_fd = -1;
}

static DfStatus
open_client(DfError *err)
{
	static bool library_ready;
	struct epoll_event event = {.events = EPOLLIN};
	char text[128];

	/* This one is never closed: any thread may be about to write to it. */
	if (wakeup_fd < 0)
		wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	event.data.fd = wakeup_fd;
	if (wakeup_fd < 0 || (epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
		epoll_ctl(epoll_fd, EPOLL_CTL_ADD, wakeup_fd, &event) != 0)
		return df_fail(err, DF_IO_ERROR, "could not start the HTTP client: %s",
					   strerror_r(errno, text, sizeof(text)));

	library_ready = library_ready || df_transfer_init_library();
	if (!library_ready || (multi = curl_multi_init()) == NULL)
		return df_fail(err, DF_IO_ERROR, "could not initialize libcurl");
	curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
	curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_curl_timer);

	stop_ms = NEVER;
	return df_thread_start(&thread, client_main, NULL, err);
}

DfStatus
df_http_start(DfError *err)
{
	DfStatus status = started ? DF_OK : open_client(err);

	started = status == DF_OK;
	if (!started)
		close_client();
	return status;
}

void
df_http_shutdown(void)
{
	if (!started)
		return;
	pthread_mutex_lock(&lock);
	stop_ms = df_http_clock() + MAX_LINGER_AT_EXIT_MS;
	unlock_and_wake();
	pthread_join(thread, NULL);
	close_client();
	started = false;
}
