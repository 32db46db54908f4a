/*-------------------------------------------------------------------------
 *
 * feed.c
 *	  The rows of a source that a job has not delivered, fixed for one run.
 *
 * They are copied into a tuplestore, since a snapshot holds neither on another
 * server nor for whatever a view or a policy calls.  But copying would add half
 * to the time of a large load from plain local tables.  Those are instead read
 * again for each pass, under one snapshot, and surveyed along the way.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "pg/compat.h"
#include "pg/functions/source.h"
#include "pg/jobs/feed.h"
#include "pg/types/guard.h"

/* So many are cheaper to copy than to look for twice. */
#define FEW_ROWS 10000

struct DfFeed
{
	DfFeedBounds *bounds;
	const DfSourceQuery *query;
	PlannedStmt *plan;
	Snapshot snapshot;
	List *relations;	   /* open, so that the command cannot truncate them */
	Tuplestorestate *copy; /* or NULL */

	DfFeedSurvey survey;
	MemoryContext survey_context;
	const DfFeedPass *surveyor; /* the pass that is making the survey */
	bool is_surveyed;

	/* Or NULL.  Integer keys past the bookmark, up to the highest so far. */
	DfCodeRange *run;
};

struct DfFeedPass
{
	DfFeed *feed;
	MemoryContext context;

	QueryDesc *query; /* NULL if it reads the copy */
	int pointer;
	TupleTableSlot *slot;
};

static void
begin_query(DfFeedPass *pass)
{
	DfFeed *feed = pass->feed;

	PushActiveSnapshot(feed->snapshot);
	pass->query =
		CreateQueryDesc(feed->plan, feed->query->sql, feed->snapshot,
						InvalidSnapshot, None_Receiver, NULL, NULL, 0);
	ExecutorStart(pass->query, 0);
	PopActiveSnapshot();
}

static void
restart_survey(DfFeed *feed, const DfFeedPass *surveyor)
{
	const DfFeedBounds *bounds = feed->bounds;

	MemoryContextReset(feed->survey_context);
	MemoryContextSwitchTo(feed->survey_context);
	feed->survey = (DfFeedSurvey){.is_ascending = true};
	if (bounds->keys->is_integer || bounds->needs_record)
		feed->survey.record = df_record_create(bounds->keys, &bounds->bookmark,
											   bounds->sketch_bits);
	feed->surveyor = surveyor;
	feed->run = NULL;
}

DfFeedPass *
df_feed_pass_begin(DfFeed *feed)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe pass", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	DfFeedPass *pass = palloc(sizeof(DfFeedPass));

	*pass = (DfFeedPass){.feed = feed, .context = context};
	if (feed->copy == NULL)
		begin_query(pass);
	else
	{
		pass->pointer =
			tuplestore_alloc_read_pointer(feed->copy, EXEC_FLAG_REWIND);
		pass->slot =
			MakeSingleTupleTableSlot(feed->query->columns, &TTSOpsMinimalTuple);
	}
	if (!feed->is_surveyed)
		restart_survey(feed, pass);
	MemoryContextSwitchTo(old);
	return pass;
}

static bool
is_new(DfFeedBounds *bounds, const DfMark *key)
{
	DfJobKeys *keys = bounds->keys;

	if (bounds->again != NULL)
	{
		int64 code = df_key_code(keys, key);

		return df_codes_contain(bounds->again, code) &&
			   !df_codes_contain(bounds->late, code);
	}
	if (df_compare_to_mark(keys, key, &bounds->bookmark) > 0)
		return true;
	if (df_compare_to_mark(keys, key, &bounds->floor) <= 0)
		return false;
	if (df_find_span(keys, bounds->sketched, key) != NULL)
		return df_codes_contain(bounds->late, df_key_code(keys, key));
	return !df_codes_contain(bounds->seen, df_key_code(keys, key));
}

static void
survey_key(DfFeed *feed, const DfMark *key)
{
	const DfFeedBounds *bounds = feed->bounds;
	DfJobKeys *keys = bounds->keys;
	DfFeedSurvey *survey = &feed->survey;
	bool is_highest = df_compare_to_mark(keys, key, &survey->highest) > 0;

	MemoryContextSwitchTo(feed->survey_context);
	if (is_highest)
		df_copy_mark(keys, key, &survey->highest);
	survey->is_ascending &= is_highest;
	if (survey->record != NULL)
		df_record_add(survey->record, key);
	survey->rows++;

	feed->run = NULL;
	if (keys->is_integer && is_highest && bounds->again == NULL &&
		df_compare_to_mark(keys, key, &bounds->bookmark) > 0)
		feed->run = df_codes_latest(survey->record->codes);
}

/* Serial keys mostly count up by one, which leaves nothing else to check. */
static bool
extend_run(DfFeed *feed, TupleTableSlot *row)
{
	int position = feed->bounds->keys->columns[0].position;
	bool is_null;
	Datum key = slot_getattr(row, position + 1, &is_null);

	if (is_null || feed->run->last == PG_INT64_MAX ||
		DatumGetInt64(key) != feed->run->last + 1)
		return false;
	feed->run->last++;
	feed->survey.highest.values[0] = key;
	feed->survey.rows++;
	return true;
}

static TupleTableSlot *
next_of_query(DfFeedPass *pass)
{
	DfFeed *feed = pass->feed;
	bool surveys = feed->surveyor == pass && !feed->is_surveyed;
	TupleTableSlot *row;
	DfMark key;

	MemoryContextSwitchTo(pass->query->estate->es_query_cxt);
	do
	{
		row = ExecProcNode(pass->query->planstate);
		if (TupIsNull(row))
		{
			feed->is_surveyed |= surveys;
			return NULL;
		}
		if (surveys && feed->run != NULL && extend_run(feed, row))
			return row;
		df_mark_row(feed->bounds->keys, row, &key);
	} while (!is_new(feed->bounds, &key));

	if (surveys)
		survey_key(feed, &key);
	return row;
}

static TupleTableSlot *
next_of_copy(DfFeedPass *pass)
{
	Tuplestorestate *copy = pass->feed->copy;

	CHECK_FOR_INTERRUPTS();
	MemoryContextSwitchTo(pass->context);
	tuplestore_select_read_pointer(copy, pass->pointer);
	return tuplestore_gettupleslot(copy, true, false, pass->slot) ? pass->slot :
																	NULL;
}

TupleTableSlot *
df_feed_pass_next(DfFeedPass *pass)
{
	MemoryContext caller = CurrentMemoryContext;
	TupleTableSlot *row =
		pass->query != NULL ? next_of_query(pass) : next_of_copy(pass);

	MemoryContextSwitchTo(caller);
	return row;
}

void
df_feed_pass_end(DfFeedPass *pass)
{
	if (pass->query != NULL)
	{
		ExecutorFinish(pass->query);
		ExecutorEnd(pass->query);
		FreeQueryDesc(pass->query);
	}
	MemoryContextDelete(pass->context);
}

/* Not a parallel plan, since its rows are pulled one at a time. */
static void
plan_query(DfFeed *feed, Relation source)
{
	const DfFeedBounds *bounds = feed->bounds;

	feed->query = df_parse_source(psprintf(
		"SELECT * FROM %s WHERE %s", df_qualified_name(source),
		df_unseen_condition(bounds->keys, &bounds->floor, bounds->seen)));
	feed->plan = pg_plan_query(linitial(QueryRewrite(feed->query->query)),
							   feed->query->sql, 0, NULL);
}

/* Returns whether the snapshot alone decides what is read from them. */
static bool
open_relations(DfFeed *feed)
{
	bool are_plain = true;
	ListCell *cell;

	foreach (cell, feed->plan->relationOids)
	{
		Relation relation = relation_open(lfirst_oid(cell), AccessShareLock);
		char kind = relation->rd_rel->relkind;

		are_plain &=
			(kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE) &&
			!relation->rd_rel->relrowsecurity;
		feed->relations = lappend(feed->relations, relation);
	}
	return are_plain;
}

static void
try_to_copy(DfFeed *feed, int64 most_rows)
{
	Tuplestorestate *copy = tuplestore_begin_heap(false, false, work_mem);
	int settings = NewGUCNestLevel();
	DfFeedPass *pass;
	TupleTableSlot *row;

	/*
	 * Or else the next pass would start where this one gave up, out of order.
	 */
	df_pin_setting("synchronize_seqscans", "off");
	pass = df_feed_pass_begin(feed);
	while (feed->survey.rows < most_rows &&
		   (row = df_feed_pass_next(pass)) != NULL)
		tuplestore_puttupleslot(copy, row);
	df_feed_pass_end(pass);
	AtEOXact_GUC(true, settings);

	if (feed->is_surveyed)
		feed->copy = copy;
	else
		tuplestore_end(copy);
}

DfFeed *
df_feed_begin(Relation source, DfFeedBounds *bounds)
{
	DfFeed *feed = palloc0(sizeof(DfFeed));

	feed->bounds = bounds;
	feed->survey_context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe survey", ALLOCSET_DEFAULT_SIZES);

	/* A copy, since the transaction's own goes on to see later commands. */
	CommandCounterIncrement();
	PushCopiedSnapshot(GetTransactionSnapshot());
	feed->snapshot = RegisterSnapshot(GetActiveSnapshot());
	plan_query(feed, source);
	try_to_copy(feed, open_relations(feed) ? FEW_ROWS : PG_INT64_MAX);
	PopActiveSnapshot();
	return feed;
}

void
df_feed_end(DfFeed *feed)
{
	ListCell *cell;

	if (feed->copy != NULL)
		tuplestore_end(feed->copy);
	foreach (cell, feed->relations)
		relation_close(lfirst(cell), NoLock);
	UnregisterSnapshot(feed->snapshot);
}

double
df_feed_estimate_rows(const DfFeed *feed)
{
	return feed->is_surveyed ? (double) feed->survey.rows :
							   Max(feed->plan->planTree->plan_rows, FEW_ROWS);
}

DfFeedSurvey *
df_feed_survey(DfFeed *feed)
{
	if (!feed->is_surveyed)
	{
		DfFeedPass *pass = df_feed_pass_begin(feed);

		while (df_feed_pass_next(pass) != NULL)
			continue;
		df_feed_pass_end(pass);
	}
	return &feed->survey;
}
