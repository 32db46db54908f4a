/*-------------------------------------------------------------------------
 *
 * pool.c
 *	  The session's worker threads, and how they wake the backend.
 *
 *-------------------------------------------------------------------------
 */
#include "base/pool.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/memory.h"
#include "base/slabs.h"

/* Enough for the deepest nesting that base/limits.h allows. */
#define STACK_SIZE (4 * DF_MB)

/* The next statement would have to fault the same pages in again. */
#define SECONDS_BEFORE_TRIM 10
#define KEPT_WHEN_IDLE (16 * DF_MB)

typedef struct Worker
{
	pthread_t thread;
	DfTask *running;
	bool retiring;
} Worker;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_cond_t task_finished = PTHREAD_COND_INITIALIZER;
static DfTask *queue_head;
static DfTask **queue_tail = &queue_head;
static Worker workers[DF_MAX_THREADS];
static int nworkers;
static int wakeup_fd = -1;
static time_t trim_time; /* or 0 */

static DfStatus
resource_error(DfError *err, const char *what, int code)
{
	char text[128];

	return df_fail(err, DF_NO_MEMORY, "could not create %s: %s", what,
				   strerror_r(code, text, sizeof(text)));
}

DfStatus
df_thread_start(pthread_t *thread, void *(*main)(void *), void *argument,
				DfError *err)
{
	pthread_attr_t attributes;
	sigset_t all;
	sigset_t saved;
	int code;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	code = pthread_create(thread, &attributes, main, argument);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attributes);

	return code == 0 ? DF_OK : resource_error(err, "a thread", code);
}

static void
unlink_task(DfTask *task)
{
	DfTask **link = &queue_head;

	while (*link != task)
		link = &(*link)->next;
	*link = task->next;
	if (*link == NULL)
		queue_tail = link;
	task->queued = false;
}

/* Called with the lock, which it gives up meanwhile. */
static void
idle(void)
{
	struct timespec due = {.tv_sec = trim_time};

	if (trim_time == 0)
		pthread_cond_wait(&work_arrived, &lock);
	else if (pthread_cond_timedwait(&work_arrived, &lock, &due) == ETIMEDOUT &&
			 trim_time == due.tv_sec)
	{
		trim_time = 0;
		pthread_mutex_unlock(&lock);
		df_slabs_shrink(KEPT_WHEN_IDLE);
		pthread_mutex_lock(&lock);
	}
}

static void *
worker_main(void *argument)
{
	Worker *self = argument;

	pthread_mutex_lock(&lock);
	while (!self->retiring)
	{
		DfTask *task = queue_head;

		if (task == NULL)
		{
			idle();
			continue;
		}
		unlink_task(task);
		self->running = task;
		pthread_mutex_unlock(&lock);

		task->run(task);

		pthread_mutex_lock(&lock);
		self->running = NULL;
		pthread_cond_broadcast(&task_finished);
	}
	/* We may have taken a signal that was meant for a worker that stays. */
	pthread_cond_signal(&work_arrived);
	pthread_mutex_unlock(&lock);
	return NULL;
}

static void
retire_workers(int keep)
{
	while (nworkers > keep)
	{
		Worker *worker = &workers[--nworkers];

		pthread_mutex_lock(&lock);
		worker->retiring = true;
		pthread_cond_broadcast(&work_arrived);
		pthread_mutex_unlock(&lock);
		pthread_join(worker->thread, NULL);
	}
}

DfStatus
df_pool_resize(int nthreads, DfError *err)
{
	if (wakeup_fd < 0 &&
		(wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		return resource_error(err, "an event descriptor", errno);

	retire_workers(nthreads);
	for (; nworkers < nthreads; nworkers++)
	{
		Worker *worker = &workers[nworkers];

		worker->retiring = false;
		DF_TRY(df_thread_start(&worker->thread, worker_main, worker, err));
	}
	return DF_OK;
}

void
df_pool_submit(DfTask *task)
{
	pthread_mutex_lock(&lock);
	task->next = NULL;
	task->queued = true;
	*queue_tail = task;
	queue_tail = &task->next;
	pthread_mutex_unlock(&lock);
	pthread_cond_signal(&work_arrived);
}

static bool
is_running(const DfTask *task)
{
	for (int i = 0; i < DF_MAX_THREADS; i++)
	{
		if (workers[i].running == task)
			return true;
	}
	return false;
}

void
df_pool_cancel(DfTask *task)
{
	pthread_mutex_lock(&lock);
	for (;;)
	{
		/* A running task may submit itself again while we wait. */
		if (task->queued)
			unlink_task(task);
		if (!is_running(task))
			break;
		pthread_cond_wait(&task_finished, &lock);
	}
	pthread_mutex_unlock(&lock);
}

void
df_pool_trim_memory(void)
{
	df_slabs_shrink(df_memory_limit());
	pthread_mutex_lock(&lock);
	trim_time = time(NULL) + SECONDS_BEFORE_TRIM;
	pthread_mutex_unlock(&lock);
	pthread_cond_signal(&work_arrived);
}

void
df_pool_shutdown(void)
{
	retire_workers(0);
}

int
df_wakeup_descriptor(void)
{
	return wakeup_fd;
}

void
df_wakeup_signal(void)
{
	(void) eventfd_write(wakeup_fd, 1);
}

void
df_wakeup_clear(void)
{
	eventfd_t count;

	(void) eventfd_read(wakeup_fd, &count);
}
