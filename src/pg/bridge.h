/*-------------------------------------------------------------------------
 *
 * bridge.h
 *	  Where the core meets the backend: errors, memory, waiting.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_BRIDGE_H
#define DF_PG_BRIDGE_H

#include "base/arena.h"
#include "base/buffer.h"

extern int df_sqlstate(DfStatus status);

/* A sentence that says where something is.  "line" may be 0. */
extern char *df_describe_place(const char *object, int64 line);

/* Report an error of the core.  "object" is a URL for the context, or NULL. */
extern void df_raise(const DfError *err, const char *object)
	__attribute__((noreturn));

/* Raise the error that a core function has left in *err, if it failed. */
static inline void
df_check(DfStatus status, const DfError *err)
{
	if (status != DF_OK)
		df_raise(err, NULL);
}

/* Raise "out of memory" if an allocation of the core has failed. */
extern void *df_check_allocated(void *pointer);

/*
 * Call a function when the current memory context is reset or deleted, as it
 * is after an error too.  Functions run in reverse order of registration,
 * before the context's own memory goes but after its children's.
 */
extern void df_on_reset(MemoryContextCallbackFunction function, void *argument);

/* An arena that is freed with the current memory context. */
extern DfArena *df_context_arena(void);

/* Bytes from outside in the server's encoding, with \xNN for invalid ones. */
extern char *df_displayable(DfString bytes);

/* A string of the server's encoding in UTF-8. */
extern char *df_to_utf8(const char *string);

/* The reverse, as a copy. */
extern char *df_from_utf8(const char *string);
extern char *df_buffer_from_utf8(DfBuffer *buffer);

/* A buffer that is freed with the current memory context. */
extern DfBuffer *df_context_buffer(void);

typedef enum DfWaitEvent
{
	DF_WAIT_REQUEST,
	DF_WAIT_SCAN,
	DF_WAIT_WRITE,
	DF_WAIT_PUBLISH,
	DF_WAIT_REDSHIFT
} DfWaitEvent;

/* Give the events their names, unless they have them.  This can fail. */
extern void df_name_wait_events(void);

/* For pg_stat_activity.  This cannot fail. */
extern uint32 df_wait_event(DfWaitEvent event);

/*
 * Sleep until df_wakeup_signal() is called, taking interrupts.  It returns
 * within a second in any case, so that progress can be reported.
 */
extern void df_wait_for(DfWaitEvent event);

static inline void
df_wait(void)
{
	df_wait_for(DF_WAIT_REQUEST);
}

#endif
