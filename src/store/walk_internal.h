/*-------------------------------------------------------------------------
 *
 * walk_internal.h
 *	  The state that the files of the walk share.
 *
 * What remains of a walk is a list of tasks in the order of their results.  A
 * folder's task puts what each of its pages holds in front of itself, and goes
 * when it has no more pages.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_STORE_WALK_INTERNAL_H
#define DF_STORE_WALK_INTERNAL_H

#include "base/buffer.h"
#include "store/walk.h"

typedef enum DfWalkTaskKind
{
	DF_TASK_LIST,	 /* a folder to list */
	DF_TASK_IN_RUN,	 /* one that an earlier task's request may cover */
	DF_TASK_OBJECTS, /* to return */
	DF_TASK_FOLDER	 /* to return */
} DfWalkTaskKind;

/* A listing of one prefix, from page to page. */
typedef struct DfWalkCursor
{
	DfListRequest request;
	DfWalk *walk;
	bool sent; /* and not yet released */
	atomic_bool answered;

	bool flat;
	int npages;
	DfBuffer prefix;
	DfBuffer seen; /* all up to this key has been dealt with */

	/* Where the next page starts: at the token, if there is one. */
	DfBuffer token;
	DfBuffer start_after;

	int run_length; /* if it is for several folders */
} DfWalkCursor;

typedef struct DfWalkTask
{
	struct DfWalkTask *next;
	DfWalkTaskKind kind;

	DfWalkFolder folder;
	bool shallow;
	bool continues_run;
	DfWalkCursor *cursor; /* once it has been started */

	/* OBJECTS */
	DfObject *objects;
	int nobjects;
	int nreturned;
} DfWalkTask;

struct DfWalk
{
	DfStore *store;
	DfWalkGuide *guide;
	DfWalkTask *tasks;
	DfWalkTask *returned; /* the folder that the caller is looking at */
	DfWalkCursor *probe;  /* for df_walk_find() */

	size_t window;	  /* how far to run ahead, in the weights of tasks */
	size_t freed;	  /* weight returned since the tasks were last looked at */
	atomic_bool news; /* a request has been answered since then */

	uint64_t positions; /* the last that was given to a folder */

	/* Moving totals, for how many folders fill a flat page. */
	size_t recent_folders;
	size_t recent_objects;
};

/* Tasks and cursors: walk_task.c.  New tasks are put at *link. */
extern DfStatus df_walk_insert_folder(DfWalkTask **link, DfWalkTaskKind kind,
									  const DfWalkFolder *folder, DfError *err);
extern DfStatus df_walk_insert_objects(DfWalkTask **link,
									   const DfObject *objects, int count,
									   DfError *err);
extern void df_walk_free_task(DfWalkTask *task);
extern void df_walk_remove(DfWalkTask **link);

extern DfStatus df_cursor_create(DfWalk *walk, DfString prefix, bool flat,
								 DfWalkCursor **cursor, DfError *err);
extern void df_cursor_free(DfWalkCursor *cursor);

/* Have the next page start right after this key, which is then seen. */
extern void df_cursor_start_after(DfWalkCursor *cursor, DfString key);

/* Have the next page start at this key or a little before, if that gains. */
extern void df_cursor_skip_to(DfWalkCursor *cursor, DfString key);
extern void df_cursor_skip_folder(DfWalkCursor *cursor, DfString folder);

extern DfStatus df_cursor_send(DfWalkCursor *cursor, int max_keys,
							   DfError *err);

/* Take back a request that has been answered, and return how it went. */
extern DfStatus df_cursor_receive(DfWalkCursor *cursor, DfError *err);

/* How many of these objects have keys before "key"? */
extern int df_objects_before(const DfObject *objects, int count, DfString key);

/* Listing many small folders at once: walk_runs.c. */

/* Give the task a cursor for a run that it leads, if that is worth it. */
extern DfStatus df_walk_start_run(DfWalk *walk, DfWalkTask *task, DfError *err);

/* Share out the page of the run that *link leads. */
extern DfStatus df_walk_finish_run(DfWalk *walk, DfWalkTask **link,
								   DfError *err);

extern void df_walk_note_density(DfWalk *walk, int nfolders, int nobjects);

#endif
