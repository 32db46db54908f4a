/*-------------------------------------------------------------------------
 *
 * transaction.c
 *	  Keep a transaction's changes, and publish them once it has committed.
 *
 * Until then a change is only unfinished uploads and a list of objects to
 * remove.  The transaction commits with a row that says so, and from there on
 * the work only ever goes forward.  Nothing is deleted because a row is absent:
 * on a restored or cloned cluster, that would be good data.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/memutils.h"

#include "pg/bridge.h"
#include "pg/commit/log.h"
#include "pg/commit/transaction.h"
#include "pg/glue/register.h"
#include "pg/options.h"

/* A change of an earlier commit. */
typedef struct GivenUp
{
	DfChange *change;
	SubTransactionId subtransaction;
	struct GivenUp *earlier;
} GivenUp;

/* All of this is in TopTransactionContext. */
static struct
{
	DfPendingChange *latest;
	const pg_uuid_t *id;
	int nbegun;
	GivenUp *given_up; /* the latest */

	/* From just before the commit: the changes that do anything. */
	DfChange *logged;
	DfLogMark mark;
} transaction;

/* Converting a message for the client must not fail either. */
static const char *
only_ascii(char *text)
{
	for (char *c = text; *c != '\0'; c++)
	{
		if (IS_HIGHBIT_SET(*c))
			*c = '?';
	}
	return text;
}

void
df_warn_of_uploads(char *reason)
{
	ereport(WARNING,
			errmsg("could not abort all unfinished uploads: %s",
				   only_ascii(reason)),
			errdetail("They are not part of any table, but take up space."));
}

static void
abort_uploads(const DfChange *changes)
{
	DfError err;

	if (df_run_changes(changes, DF_STEP_ABORT, &err) != DF_OK)
		df_warn_of_uploads(err.message);
}

static void
delete_scratch(const DfChange *changes)
{
	DfError err;

	if (df_run_changes(changes, DF_STEP_DELETE, &err) != DF_OK)
		ereport(WARNING, errmsg("could not remove all temporary files: %s",
								only_ascii(err.message)));
}

static void
chain_change(DfChange **chain, DfChange *change)
{
	change->steps.next = (DfStepList *) *chain;
	*chain = change;
}

static void
abort_instead(const DfChange *change)
{
	for (DfStep *step = change->steps.first; step != NULL; step = step->next)
	{
		if (step->kind == DF_STEP_COMPLETE)
			step->kind = DF_STEP_ABORT;
	}
}

/*
 * Subtransactions that began during this one, and only those, have greater ids.
 */
static void
roll_back(SubTransactionId subtransaction)
{
	DfChange *discarded = NULL;

	while (transaction.given_up != NULL &&
		   transaction.given_up->subtransaction >= subtransaction)
		transaction.given_up = transaction.given_up->earlier;

	while (transaction.latest != NULL &&
		   transaction.latest->subtransaction >= subtransaction)
	{
		DfPendingChange *pending = transaction.latest;

		transaction.latest = pending->earlier;
		df_end_change(pending);
		abort_instead(pending->change);
		chain_change(&discarded, pending->change);
	}

	abort_uploads(discarded);
	delete_scratch(discarded);
	while (discarded != NULL)
	{
		MemoryContext context = discarded->context;

		discarded = df_next_change(discarded);
		MemoryContextDelete(context);
	}
}

static void
log_changes(void)
{
	LOCKTAG lock;
	ListCell *cell;

	for (DfPendingChange *pending = transaction.latest; pending != NULL;
		 pending = pending->earlier)
	{
		foreach (cell, pending->withdrawn)
			((DfStep *) lfirst(cell))->kind = DF_STEP_ABORT;
		if (pending->change->steps.first != NULL ||
			pending->change->registration != NULL)
			chain_change(&transaction.logged, pending->change);
	}
	if (transaction.logged == NULL)
		return;

	/* The lock outlasts the publishing, so scans wait rather than repeat it. */
	lock = df_commit_lock(transaction.id);
	(void) LockAcquire(&lock, ExclusiveLock, false, false);
	transaction.mark = df_log_insert(transaction.id, transaction.logged);

	/* What has been published must not turn out to have been rolled back. */
	ForceSyncCommit();
}

/* An error here would be a PANIC. */
static void
publish(void)
{
	DfError err;
	bool published;

	abort_uploads(transaction.logged);
	published = df_publish_changes(transaction.logged, &err) == DF_OK;
	df_log_release_mark(&transaction.mark, published);
	if (!published)
		ereport(
			WARNING,
			errmsg("the transaction is committed, but not yet published: %s",
				   only_ascii(err.message)),
			err.detail[0] != '\0' ? errdetail("%s", only_ascii(err.detail)) : 0,
			errhint(
				"The next use of the table finishes it. See the view dynframe.unpublished_commits."));
}

static void
abort_given_up(void)
{
	DfChange *changes = NULL;

	for (const GivenUp *given_up = transaction.given_up; given_up != NULL;
		 given_up = given_up->earlier)
		chain_change(&changes, given_up->change);
	abort_uploads(changes);
}

static void
on_transaction_event(XactEvent event, void *argument)
{
	if (transaction.id == NULL)
		return;

	switch (event)
	{
		case XACT_EVENT_PRE_COMMIT:
			log_changes();
			return;
		case XACT_EVENT_PRE_PREPARE:
			if (transaction.latest != NULL)
				ereport(
					ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg(
						"cannot PREPARE a transaction that has changed a dynframe table"));
			return;
		case XACT_EVENT_COMMIT:
			transaction.latest = NULL;
			if (transaction.logged != NULL)
				publish();
			abort_given_up();
			break;
		default:
			roll_back(TopSubTransactionId);
			break;
	}
	memset(&transaction, 0, sizeof(transaction));
}

static void
on_subtransaction_event(SubXactEvent event, SubTransactionId subtransaction,
						SubTransactionId parent, void *argument)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		roll_back(subtransaction);
}

/* The usual abort at exit comes when the threads are gone. */
static void
roll_back_at_exit(int code, Datum argument)
{
	if (transaction.latest != NULL || transaction.given_up != NULL)
		AbortOutOfAnyTransaction();
}

/* Only once the threads have started, so that we come before their end. */
static void
register_callbacks(void)
{
	static bool registered;

	if (registered)
		return;
	before_shmem_exit(roll_back_at_exit, (Datum) 0);
	RegisterXactCallback(on_transaction_event, NULL);
	RegisterSubXactCallback(on_subtransaction_event, NULL);
	registered = true;
}

void
df_require_writable(const DfTable *table)
{
	if (!table->writable)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("foreign table \"%s\" is not writable", table->name),
				errhint("Set its option \"writable\" to true."));
}

static pg_uuid_t *
make_commit_id(void)
{
	pg_uuid_t *id =
		MemoryContextAlloc(TopTransactionContext, sizeof(pg_uuid_t));

	if (!pg_strong_random(id->data, UUID_LEN))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR),
				errmsg("could not generate random values"));
	return id;
}

static void
take_part(void)
{
	register_callbacks();
	if (transaction.id == NULL)
		transaction.id = make_commit_id();
}

static void
begin_registration(DfChange *change, const DfTable *table, Oid userid)
{
	change->registration = df_registration_begin(table, userid);
	change->glue_database = change->registration->glue->config.database;
	change->glue_table = change->registration->glue->config.table;
}

DfPendingChange *
df_begin_change(const DfTable *table, Oid userid)
{
	MemoryContext old = CurrentMemoryContext;
	DfPendingChange *pending;

	df_require_writable(table);
	MemoryContextSwitchTo(AllocSetContextCreate(
		TopTransactionContext, "dynframe change", ALLOCSET_SMALL_SIZES));
	pending = palloc0(sizeof(DfPendingChange));
	pending->change = df_change_create(table, userid);
	df_change_connect(pending->change, table, userid);
	if (df_is_registered(table))
		begin_registration(pending->change, table, userid);
	take_part();

	pending->tag =
		psprintf("%s-%d", df_commit_tag(transaction.id), transaction.nbegun++);
	pending->work_context = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe write", ALLOCSET_DEFAULT_SIZES);
	pending->subtransaction = GetCurrentSubTransactionId();
	pending->command = GetCurrentCommandId(true);
	pending->earlier = transaction.latest;
	transaction.latest = pending;
	MemoryContextSwitchTo(old);
	return pending;
}

/* Without memory the upload is left behind, as it is by a crash. */
static void
abandon_upload(void *change, const DfUpload *upload)
{
	(void) df_change_add_upload(change, DF_STEP_ABORT, upload);
}

DfSink *
df_begin_files(DfPendingChange *pending, const DfTable *table)
{
	if (pending->change->registration != NULL)
		pending->judge = df_judge_create(table, pending->change->steps.store,
										 &(DfListingOptions){0});
	return df_sink_begin(&(DfSinkOptions){
		.table = table,
		.store = pending->change->steps.store,
		.tag = pending->tag,
		.format = table->spec.format,
		.compression = df_option_choice(table->options, "compression",
										DF_COMPRESSION_DEFAULT),
		.max_file_size = df_option_size(table->options, "max_file_size"),
		.abandoned = abandon_upload,
		.argument = pending->change});
}

/* This can fail, so the change must have all the uploads to abort. */
static void
note_partitions(const DfPendingChange *pending, List *files)
{
	ListCell *cell;

	foreach (cell, files)
	{
		DfObject object = {.key = ((DfWrittenFile *) lfirst(cell))->upload.key,
						   .etag = "",
						   .size = 1};
		DfVerdict verdict = df_judge_object(pending->judge, &object);

		if (verdict.kind == DF_VERDICT_WANTED)
			df_registration_note(pending->change->registration, pending->judge,
								 object.key, &verdict);
	}
	df_registration_check(pending->change->registration, ERROR);
}

List *
df_finish_files(DfPendingChange *pending, DfSink *sink)
{
	List *files = df_sink_finish(sink);
	ListCell *cell;

	foreach (cell, files)
	{
		const DfUpload *upload = &((DfWrittenFile *) lfirst(cell))->upload;

		if (!df_change_add_upload(pending->change, DF_STEP_COMPLETE, upload))
			(void) df_check_allocated(NULL);
	}
	if (pending->judge != NULL)
		note_partitions(pending, files);
	return files;
}

void
df_publish_scratch(DfPendingChange *pending)
{
	DfChange *change = pending->change;
	DfError err;

	/* New steps go to the front. */
	for (DfStep *step = change->steps.first; step != NULL; step = step->next)
	{
		if (!df_change_add_upload(change, DF_STEP_DELETE, &step->upload))
			(void) df_check_allocated(NULL);
	}
	if (df_run_changes(change, DF_STEP_COMPLETE, &err) != DF_OK)
	{
		CHECK_FOR_INTERRUPTS();
		df_raise(&err, NULL);
	}
}

void
df_remove_scratch(DfPendingChange *pending)
{
	delete_scratch(pending->change);
	CHECK_FOR_INTERRUPTS();
	pending->change->steps.first = NULL;
}

void
df_end_change(DfPendingChange *pending)
{
	MemoryContext context = pending->work_context;

	pending->work_context = NULL;
	pending->sink = NULL;
	if (context != NULL)
		MemoryContextDelete(context);
}

static bool
is_inserting(const DfPendingChange *pending)
{
	return pending->sink != NULL && df_sink_has_rows(pending->sink);
}

static bool
has_effect(const DfPendingChange *pending)
{
	return is_inserting(pending) || pending->change->steps.first != NULL ||
		   pending->withdrawn != NIL;
}

static bool
any_earlier_change(const char *scope, CommandId command,
				   bool (*matches)(const DfPendingChange *pending))
{
	for (const DfPendingChange *pending = transaction.latest; pending != NULL;
		 pending = pending->earlier)
	{
		if (pending->command < command && matches(pending) &&
			df_scopes_overlap(pending->change->scope, scope))
			return true;
	}
	return false;
}

bool
df_has_changed(const char *scope, CommandId command)
{
	return any_earlier_change(scope, command, has_effect);
}

bool
df_is_inserting(const char *scope, CommandId command)
{
	return any_earlier_change(scope, command, is_inserting);
}

const DfPendingChange *
df_latest_change(void)
{
	return transaction.latest;
}

void
df_abort_at_commit(DfChange *change)
{
	GivenUp *given_up = MemoryContextAlloc(change->context, sizeof(GivenUp));

	take_part();
	abort_instead(change);
	*given_up =
		(GivenUp){change, GetCurrentSubTransactionId(), transaction.given_up};
	transaction.given_up = given_up;
}
