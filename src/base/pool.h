/*-------------------------------------------------------------------------
 *
 * pool.h
 *	  The session's worker threads, and how they wake the backend.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_POOL_H
#define DF_BASE_POOL_H

#include <pthread.h>

#include "base/error.h"

#define DF_MAX_THREADS 64

/* Embedded in whatever the work is about; zero it before its first use. */
typedef struct DfTask
{
	void (*run)(struct DfTask *task);
	struct DfTask *next;
	bool queued;
} DfTask;

/* Start a thread that takes no signals: those belong to the backend. */
extern DfStatus df_thread_start(pthread_t *thread, void *(*main)(void *),
								void *argument, DfError *err);

/* Have this many workers take tasks.  Only the backend's thread may call. */
extern DfStatus df_pool_resize(int nthreads, DfError *err);

/*
 * Queue a task that is not already queued.  Tasks start in order and should
 * take milliseconds: longer work submits itself again.  The pool does not
 * touch a task once "run" has been called.
 */
extern void df_pool_submit(DfTask *task);

/*
 * On return the task is neither queued nor running.  The caller must not hold
 * a lock that the task takes.
 */
extern void df_pool_cancel(DfTask *task);

/* Trim memory to the limit now, and to little some seconds after the last call. */
extern void df_pool_trim_memory(void);

/* Join the workers.  Queued tasks stay queued, and can still be cancelled. */
extern void df_pool_shutdown(void);

/*
 * The backend sleeps until this descriptor is readable, then clears it and
 * looks at what it was waiting for.  It exists once the pool has been sized.
 */
extern int df_wakeup_descriptor(void);
extern void df_wakeup_signal(void);
extern void df_wakeup_clear(void);

#endif
