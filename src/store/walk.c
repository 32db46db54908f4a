/*-------------------------------------------------------------------------
 *
 * walk.c
 *	  Find the objects under some folders, in few requests and round trips.
 *
 * Only the first tasks have requests out, as many as fit a window that widens
 * as the caller takes results.  That bounds the memory, and a caller that stops
 * early has paid for little.
 *
 *-------------------------------------------------------------------------
 */
#include "base/memory.h"
#include "store/walk_internal.h"

/* What tasks take up of the window. */
#define OBJECT_WEIGHT 4
#define FOLDER_WEIGHT 256 /* a first page, which is usually short */
#define PAGE_WEIGHT 1024  /* one that is likely to be full */

#define MIN_WINDOW (16 * (size_t) FOLDER_WEIGHT)
#define MAX_WINDOW (64 * (size_t) FOLDER_WEIGHT)

/* Keeps the folders of different pages from seeming to be neighbours. */
#define POSITION_GAP 10000

static bool
enters_any(DfWalkGuide *guide, DfString folder)
{
	return true;
}

static DfFolderPlan
plan_flat(DfWalkGuide *guide, DfString folder)
{
	return (DfFolderPlan){.prefix = folder, .flat = true};
}

static bool
seek_nowhere(DfWalkGuide *guide, DfString folder, DfString *key)
{
	return true;
}

DfWalkGuide
df_plain_guide(void)
{
	return (DfWalkGuide){enters_any, plan_flat, seek_nowhere};
}

DfWalk *
df_walk_create(DfStore *store, DfWalkGuide *guide)
{
	DfWalk *walk = df_alloc_zero(sizeof(DfWalk));

	if (walk == NULL)
		return NULL;
	walk->store = store;
	walk->guide = guide;
	walk->window = MIN_WINDOW;

	/* A first guess, which the first page outweighs. */
	df_walk_note_density(walk, 1, 8);
	return walk;
}

void
df_walk_free(DfWalk *walk)
{
	while (walk->tasks != NULL)
		df_walk_remove(&walk->tasks);
	df_walk_free_task(walk->returned);
	df_cursor_free(walk->probe);
	df_free(walk);
}

DfStatus
df_walk_add(DfWalk *walk, const DfWalkFolder *folder, bool shallow,
			DfError *err)
{
	DfWalkTask **link = &walk->tasks;

	while (*link != NULL)
		link = &(*link)->next;
	DF_TRY(df_walk_insert_folder(link, DF_TASK_LIST, folder, err));
	(*link)->shallow = shallow;
	return DF_OK;
}

static DfStatus
start_task(DfWalk *walk, DfWalkTask *task, DfError *err)
{
	DfFolderPlan plan = walk->guide->plan(walk->guide, task->folder.path);
	bool flat = plan.flat && !task->shallow;

	if (flat && plan.prefix.len == task->folder.path.len)
		DF_TRY(df_walk_start_run(walk, task, err));
	if (task->cursor != NULL)
		return DF_OK;
	DF_TRY(df_cursor_create(walk, plan.prefix, flat, &task->cursor, err));
	df_cursor_skip_to(task->cursor, plan.from);
	return DF_OK;
}

static bool
is_seen(const DfWalkCursor *cursor, const char *key)
{
	return df_string_compare(df_string(key), df_buffer_string(&cursor->seen)) <=
		   0;
}

/* Put a page's objects and folders at *link in key order, and move past. */
static DfStatus
unpack_page(DfWalk *walk, DfWalkTask ***link, DfError *err)
{
	const DfWalkTask *task = **link;
	const DfListRequest *page = &task->cursor->request;
	DfWalkTaskKind kind = task->shallow ? DF_TASK_FOLDER : DF_TASK_LIST;
	int taken = 0;

	while (taken < page->nobjects &&
		   is_seen(task->cursor, page->objects[taken].key))
		taken++;
	walk->positions += POSITION_GAP;

	for (int i = 0; i <= page->nfolders; i++)
	{
		DfWalkFolder folder = {.position = ++walk->positions,
							   .is_last = i == page->nfolders - 1 &&
										  page->next_token == NULL};
		int end = page->nobjects;

		if (i < page->nfolders)
		{
			folder.path = df_string(page->folders[i]);
			if (is_seen(task->cursor, page->folders[i]) ||
				!walk->guide->enters(walk->guide, folder.path))
				continue;
			end = df_objects_before(page->objects, page->nobjects, folder.path);
		}
		if (end > taken)
		{
			DF_TRY(df_walk_insert_objects(*link, page->objects + taken,
										  end - taken, err));
			*link = &(**link)->next;
			taken = end;
		}
		if (i < page->nfolders)
		{
			DF_TRY(df_walk_insert_folder(*link, kind, &folder, err));
			*link = &(**link)->next;
		}
	}
	return DF_OK;
}

/* Have the next page follow this one.  Pages may be empty. */
static void
turn_page(DfWalkCursor *cursor)
{
	const DfListRequest *page = &cursor->request;

	if (page->nobjects > 0 &&
		!is_seen(cursor, page->objects[page->nobjects - 1].key))
		df_cursor_start_after(cursor,
							  df_string(page->objects[page->nobjects - 1].key));
	if (page->nfolders > 0 &&
		!is_seen(cursor, page->folders[page->nfolders - 1]))
		df_cursor_start_after(cursor,
							  df_string(page->folders[page->nfolders - 1]));
	cursor->token.len = 0;
	df_buffer_append_string(&cursor->token, df_string(page->next_token));
}

/*
 * Pages of one listing come one after the other.  So if a long flat one is all
 * that is left to do, finish the subfolder that it is in, and find the others,
 * to list those side by side.
 */
static DfStatus
split_listing(DfWalk *walk, DfWalkTask **link, DfString subfolder, DfError *err)
{
	DfWalkCursor *cursor = (*link)->cursor;
	DfWalkFolder folder = {.path = subfolder};

	DF_TRY(df_walk_insert_folder(link, DF_TASK_LIST, &folder, err));
	DF_TRY(df_cursor_create(walk, subfolder, true, &(*link)->cursor, err));
	df_cursor_start_after((*link)->cursor, df_buffer_string(&cursor->seen));
	cursor->flat = false;
	cursor->token.len = cursor->start_after.len = 0;
	df_buffer_append_string(&cursor->start_after,
							df_buffer_string(&cursor->seen));
	return DF_OK;
}

/* Decide how the flat listing at *link goes on after a page. */
static DfStatus
continue_flat(DfWalk *walk, DfWalkTask **link, DfError *err)
{
	DfWalkTask *task = *link;
	DfWalkCursor *cursor = task->cursor;
	DfString last = df_buffer_string(&cursor->seen);
	DfString subfolder = {0};

	for (size_t end = cursor->prefix.len; end < last.len; end++)
	{
		DfString folder = {last.data, end + 1};

		if (last.data[end] != '/')
			continue;
		if (!walk->guide->enters(walk->guide, folder))
		{
			df_cursor_skip_folder(cursor, folder);
			return DF_OK;
		}
		if (subfolder.data == NULL)
			subfolder = folder;
	}
	if (subfolder.data != NULL && task->next == NULL && cursor->npages > 1)
		return split_listing(walk, link, subfolder, err);
	return DF_OK;
}

/* Deal with the answer to the task at *link. */
static DfStatus
take_page(DfWalk *walk, DfWalkTask **link, DfError *err)
{
	DfWalkTask *task = *link;
	DfWalkCursor *cursor = task->cursor;
	const DfListRequest *page = &cursor->request;
	DfString next;

	DF_TRY(df_cursor_receive(cursor, err));
	if (cursor->run_length > 0)
		return df_walk_finish_run(walk, link, err);
	if (page->nfolders == 0 && cursor->npages == 1 &&
		task->folder.position != 0)
		df_walk_note_density(walk, 1, page->nobjects);
	DF_TRY(unpack_page(walk, &link, err));
	if (page->next_token == NULL)
	{
		df_walk_remove(link);
		return DF_OK;
	}

	turn_page(cursor);
	df_arena_free(&cursor->request.arena);
	DF_TRY(df_buffer_check(&cursor->seen, err));
	if (cursor->flat)
		return continue_flat(walk, link, err);

	next = df_buffer_string(&cursor->seen);
	if (next.len == 0)
		return DF_OK;
	if (walk->guide->seek(walk->guide, task->folder.path, &next))
		df_cursor_skip_to(cursor, next);
	else
		df_walk_remove(link);
	return DF_OK;
}

static size_t
weight_of(const DfWalkTask *task)
{
	const DfWalkCursor *cursor = task->cursor;

	if (task->kind == DF_TASK_OBJECTS)
		return (size_t) (task->nobjects - task->nreturned) * OBJECT_WEIGHT;
	if (task->kind != DF_TASK_LIST)
		return task->kind == DF_TASK_FOLDER;
	return cursor->run_length > 0 || cursor->npages > 0 ? PAGE_WEIGHT :
														  FOLDER_WEIGHT;
}

/* Take the answers and send the requests of the tasks in the window. */
static DfStatus
advance(DfWalk *walk, DfError *err)
{
	size_t weight = 0;

	walk->freed = 0;
	for (DfWalkTask **link = &walk->tasks;
		 *link != NULL && weight < walk->window;)
	{
		DfWalkTask *task = *link;

		if (task->kind == DF_TASK_LIST)
		{
			if (task->cursor == NULL)
				DF_TRY(start_task(walk, task, err));
			if (!task->cursor->sent)
				DF_TRY(df_cursor_send(task->cursor, 0, err));
			else if (atomic_load(&task->cursor->answered))
			{
				DF_TRY(take_page(walk, link, err));
				continue;
			}
		}
		weight += weight_of(task);
		link = &task->next;
	}
	return DF_OK;
}

static void
widen_window(DfWalk *walk, size_t weight)
{
	/* Even a window of full pages should be a small part of the limit. */
	size_t affordable = df_memory_limit() / (2 * DF_MB) * FOLDER_WEIGHT;

	walk->freed += weight;
	walk->window = DF_MIN(walk->window + weight,
						  DF_MAX(DF_MIN(affordable, MAX_WINDOW), MIN_WINDOW));
}

DfStatus
df_walk_next(DfWalk *walk, DfWalkResult *result, DfError *err)
{
	DfWalkTask *task = walk->tasks;

	df_walk_free_task(walk->returned);
	walk->returned = NULL;
	if (task != NULL && task->kind == DF_TASK_OBJECTS &&
		task->nreturned == task->nobjects)
		df_walk_remove(&walk->tasks);

	if (walk->freed >= FOLDER_WEIGHT ||
		(walk->tasks != NULL && walk->tasks->kind == DF_TASK_LIST))
		DF_TRY(advance(walk, err));

	/* A guide that waits for something may have used up our wake-up. */
	while (atomic_exchange(&walk->news, false))
		DF_TRY(advance(walk, err));

	task = walk->tasks;
	if (task == NULL)
		result->step = DF_WALK_END;
	else if (task->kind == DF_TASK_OBJECTS)
	{
		result->step = DF_WALK_OBJECT;
		result->object = &task->objects[task->nreturned++];
		widen_window(walk, task->nreturned == task->nobjects ? FOLDER_WEIGHT :
															   OBJECT_WEIGHT);
	}
	else if (task->kind == DF_TASK_FOLDER)
	{
		result->step = DF_WALK_FOLDER;
		result->folder = task->folder;
		walk->tasks = task->next;
		walk->returned = task;
	}
	else
		result->step = DF_WALK_WAIT;
	return DF_OK;
}

static bool
has_key(const DfObject *objects, int count, DfString key)
{
	int place = df_objects_before(objects, count, key);

	return place < count && df_string_equal(df_string(objects[place].key), key);
}

DfStatus
df_walk_find(DfWalk *walk, DfString key, DfPresence *presence, DfError *err)
{
	const DfWalkTask *task = walk->tasks;
	const DfListRequest *page;

	*presence = DF_ASKED;
	if (walk->probe == NULL)
	{
		if (task != NULL && has_key(task->objects, task->nobjects, key))
		{
			*presence = DF_PRESENT;
			return DF_OK;
		}
		DF_TRY(df_cursor_create(walk, key, false, &walk->probe, err));
		return df_cursor_send(walk->probe, 1, err);
	}
	if (!atomic_load(&walk->probe->answered))
		return DF_OK;

	DF_TRY(df_cursor_receive(walk->probe, err));
	page = &walk->probe->request;
	if (page->nobjects + page->nfolders == 0 && page->next_token != NULL)
	{
		turn_page(walk->probe);
		return df_cursor_send(walk->probe, 1, err);
	}
	*presence =
		has_key(page->objects, page->nobjects, key) ? DF_PRESENT : DF_ABSENT;
	df_cursor_free(walk->probe);
	walk->probe = NULL;
	return DF_OK;
}
