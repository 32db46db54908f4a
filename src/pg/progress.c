/*-------------------------------------------------------------------------
 *
 * progress.c
 *	  Show other sessions how far a scan or write has come.
 *
 * Each backend has a few slots in a segment of dynamic shared memory, which the
 * first to need it creates.  Only the segment's handle is in the main shared
 * memory, which keeps room for such small things, so no preloading is needed.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/dsm.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "pg/bridge.h"
#include "pg/progress.h"
#include "pg/stats.h"

/* What a backend does beyond so many things at once is not shown. */
#define SLOTS_PER_BACKEND 8

typedef struct Activity
{
	int pid; /* 0 if there is none */
	Oid database;
	Oid userid;
	Oid relid;
	bool writes;
	TimestampTz started;
	DfAmounts done;
	DfAmounts total;
} Activity;

/* Only its backend writes to a slot. */
typedef struct Slot
{
	slock_t lock;
	Activity activity;
} Slot;

struct DfProgress
{
	Slot *slot; /* NULL if it is not shown */
	Activity activity;
};

static const DfAmounts unknown = {DF_UNKNOWN, DF_UNKNOWN, DF_UNKNOWN};

static Slot *slots; /* NULL while not attached */

static int
count_slots(void)
{
	return MaxBackends * SLOTS_PER_BACKEND;
}

static Slot *
own_slot(int index)
{
	return &slots[(MyProc - ProcGlobal->allProcs) * SLOTS_PER_BACKEND + index];
}

static void
publish(Slot *slot, const Activity *activity)
{
	SpinLockAcquire(&slot->lock);
	slot->activity = *activity;
	SpinLockRelease(&slot->lock);
}

static void
detach(dsm_segment *segment, Datum argument)
{
	for (int i = 0; i < SLOTS_PER_BACKEND; i++)
		publish(own_slot(i), &(Activity){0});
	slots = NULL;
}

static dsm_segment *
create_segment(void)
{
	dsm_segment *segment = dsm_create(count_slots() * sizeof(Slot), 0);
	Slot *all = dsm_segment_address(segment);

	for (int i = 0; i < count_slots(); i++)
	{
		SpinLockInit(&all[i].lock);
		all[i].activity.pid = 0;
	}
	dsm_pin_segment(segment);
	return segment;
}

static void
attach(void)
{
	dsm_handle *handle;
	dsm_segment *segment;
	bool found;

	if (slots != NULL)
		return;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	handle = ShmemInitStruct("dynframe progress", sizeof(dsm_handle), &found);
	if (!found)
		*handle = DSM_HANDLE_INVALID;
	segment =
		*handle != DSM_HANDLE_INVALID ? dsm_attach(*handle) : create_segment();
	if (segment == NULL)
		elog(ERROR, "could not attach to the segment for progress");
	*handle = dsm_segment_handle(segment);
	LWLockRelease(AddinShmemInitLock);

	on_dsm_detach(segment, detach, (Datum) 0);
	dsm_pin_mapping(segment);
	slots = dsm_segment_address(segment);
}

void
df_progress_end(DfProgress *progress)
{
	if (progress->slot != NULL && slots != NULL)
		publish(progress->slot, &(Activity){0});
	progress->slot = NULL;
}

static void
end_on_reset(void *progress)
{
	df_progress_end(progress);
}

DfProgress *
df_progress_begin(const DfTable *table, bool writes)
{
	DfProgress *progress = palloc0(sizeof(DfProgress));

	attach();
	df_on_reset(end_on_reset, progress);
	progress->activity = (Activity){.pid = MyProcPid,
									.database = MyDatabaseId,
									.userid = GetSessionUserId(),
									.relid = df_table_stats(table)->relid,
									.writes = writes,
									.started = GetCurrentTimestamp()};
	for (int i = 0; i < SLOTS_PER_BACKEND && progress->slot == NULL; i++)
	{
		if (own_slot(i)->activity.pid == 0)
			progress->slot = own_slot(i);
	}
	df_progress_report(progress, &(DfAmounts){0}, NULL);
	return progress;
}

void
df_progress_report(DfProgress *progress, const DfAmounts *done,
				   const DfAmounts *total)
{
	progress->activity.done = *done;
	progress->activity.total = total != NULL ? *total : unknown;
	if (progress->slot != NULL)
		publish(progress->slot, &progress->activity);
}

/* As pg_stat_activity decides whose queries a role may see. */
static bool
may_see(const Activity *activity)
{
	return activity->pid != 0 && activity->database == MyDatabaseId &&
		   (has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) ||
			has_privs_of_role(GetUserId(), activity->userid));
}

static void
put_activity(ReturnSetInfo *result, const Activity *activity)
{
	int64 amounts[] = {activity->done.objects, activity->total.objects,
					   activity->done.bytes,   activity->total.bytes,
					   activity->done.rows,	   activity->total.rows};
	Datum values[4 + lengthof(amounts)] = {
		Int32GetDatum(activity->pid), ObjectIdGetDatum(activity->relid),
		CStringGetTextDatum(activity->writes ? "write" : "read"),
		TimestampTzGetDatum(activity->started)};
	bool nulls[lengthof(values)] = {false, !OidIsValid(activity->relid)};

	for (size_t i = 0; i < lengthof(amounts); i++)
	{
		values[4 + i] = Int64GetDatum(amounts[i]);
		nulls[4 + i] = amounts[i] == DF_UNKNOWN;
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(dynframe_progress);

Datum
dynframe_progress(PG_FUNCTION_ARGS)
{
	InitMaterializedSRF(fcinfo, 0);
	attach();
	for (int i = 0; i < count_slots(); i++)
	{
		Activity activity;

		SpinLockAcquire(&slots[i].lock);
		activity = slots[i].activity;
		SpinLockRelease(&slots[i].lock);
		if (may_see(&activity))
			put_activity((ReturnSetInfo *) fcinfo->resultinfo, &activity);
	}
	return (Datum) 0;
}
