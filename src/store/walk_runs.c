/*-------------------------------------------------------------------------
 *
 * walk_runs.c
 *	  List many small sibling folders with one request.
 *
 * A run is one flat page from the start of its first folder.  The folders that
 * the page covers get their objects from it, and the others are left to list as
 * before, so a wrong guess of how many fit costs little.
 *
 * A listing cannot be told where to end, so a page goes on past its run.  That
 * is why a few folders among many get a request each: those go out together,
 * and list nothing else.
 *
 *-------------------------------------------------------------------------
 */
#include "store/layout.h"
#include "store/walk_internal.h"

#define MIN_RUN_LENGTH 32

/* A little less than a page, so that most runs fit. */
#define RUN_OBJECTS 900

/* The sibling folders from a task on. */
typedef struct Run
{
	int length;
	const DfWalkFolder *lowest; /* in key order, which the tasks need not be */
	const DfWalkFolder *highest;
	DfWalkTask *next; /* the one that would have been taken next */
} Run;

void
df_walk_note_density(DfWalk *walk, int nfolders, int nobjects)
{
	while (walk->recent_objects > RUN_OBJECTS / 2)
	{
		walk->recent_folders /= 2;
		walk->recent_objects /= 2;
	}
	walk->recent_folders += (size_t) nfolders;
	walk->recent_objects += (size_t) DF_MAX(nobjects, nfolders);
}

static DfWalkTask *
skip_objects(DfWalkTask *task)
{
	while (task != NULL && task->kind == DF_TASK_OBJECTS)
		task = task->next;
	return task;
}

/* Take folders as long as most of those among them are wanted too. */
static Run
measure_run(DfWalkTask *task, int limit)
{
	Run run = {.lowest = &task->folder, .highest = &task->folder};

	for (; task != NULL; task = skip_objects(task->next))
	{
		const DfWalkFolder *folder = &task->folder;
		uint64_t low = DF_MIN(run.lowest->position, folder->position);
		uint64_t high = DF_MAX(run.highest->position, folder->position);

		if (task->kind != DF_TASK_LIST || task->cursor != NULL ||
			task->shallow || low == 0 ||
			high - low > (uint64_t) run.length * 3 / 2 + 2)
			break;
		if (run.length == limit)
		{
			run.next = task;
			break;
		}
		run.length++;
		run.lowest = low == folder->position ? folder : run.lowest;
		run.highest = high == folder->position ? folder : run.highest;
	}
	return run;
}

static bool
is_worth_a_run(DfWalkTask *task)
{
	Run run = measure_run(task, MIN_RUN_LENGTH);
	bool is_whole =
		run.highest->position - run.lowest->position < (uint64_t) run.length;

	return task->continues_run || run.length == MIN_RUN_LENGTH ||
		   (is_whole && run.highest->is_last);
}

DfStatus
df_walk_start_run(DfWalk *walk, DfWalkTask *task, DfError *err)
{
	Run run;
	DfString prefix;

	if (!is_worth_a_run(task))
		return DF_OK;
	run = measure_run(task, (int) (RUN_OBJECTS * walk->recent_folders /
								   DF_MAX(walk->recent_objects, 1)));
	if (run.length < 2)
		return DF_OK;
	if (run.next != NULL)
		run.next->continues_run = true;

	prefix = df_common_prefix(run.lowest->path, run.highest->path);
	DF_TRY(df_cursor_create(walk, prefix, true, &task->cursor, err));
	df_cursor_skip_to(task->cursor, run.lowest->path);
	task->cursor->run_length = run.length;
	for (int i = 1; i < run.length; i++)
	{
		task = skip_objects(task->next);
		task->kind = DF_TASK_IN_RUN;
	}
	return DF_OK;
}

/* How much of a run its page has covered. */
typedef struct Coverage
{
	int nfolders; /* that are complete */
	int nobjects;
} Coverage;

/* Give a folder of a run its part of the page, and move *link past it. */
static DfStatus
share_page(DfWalk *walk, const DfListRequest *page, DfWalkTask ***link,
		   Coverage *coverage, DfError *err)
{
	DfWalkTask *task = **link;
	DfString folder = task->folder.path;
	int first = df_objects_before(page->objects, page->nobjects, folder);
	int end = first;

	while (end < page->nobjects &&
		   df_string_starts_with(df_string(page->objects[end].key), folder))
		end++;
	coverage->nobjects = DF_MAX(coverage->nobjects, end);

	if (end > first)
	{
		DF_TRY(df_walk_insert_objects(*link, page->objects + first, end - first,
									  err));
		*link = &(**link)->next;
	}
	if (end < page->nobjects || page->next_token == NULL)
	{
		coverage->nfolders++;
		df_walk_remove(*link);
		return DF_OK;
	}

	task->kind = DF_TASK_LIST;
	task->continues_run = true;
	*link = &task->next;
	if (end == first)
		return DF_OK;
	DF_TRY(df_cursor_create(walk, folder, true, &task->cursor, err));
	df_cursor_start_after(task->cursor, df_string(page->objects[end - 1].key));
	return DF_OK;
}

DfStatus
df_walk_finish_run(DfWalk *walk, DfWalkTask **link, DfError *err)
{
	DfWalkCursor *cursor = (*link)->cursor;
	Coverage coverage = {0};
	DfStatus status = DF_OK;

	(*link)->cursor = NULL;
	for (int i = 0; i < cursor->run_length && status == DF_OK; i++)
	{
		while ((*link)->kind == DF_TASK_OBJECTS)
			link = &(*link)->next;
		status = share_page(walk, &cursor->request, &link, &coverage, err);
	}
	df_cursor_free(cursor);

	/* A run that completes nothing must not be tried again as it was. */
	if (coverage.nfolders == 0)
		walk->recent_folders = 0;
	df_walk_note_density(walk, coverage.nfolders, coverage.nobjects);
	return status;
}
