/*-------------------------------------------------------------------------
 *
 * collect.c
 *	  Run a source once, and keep its records.
 *
 * The source is an ordinary query, so privileges, row-level security and pushdown
 * are those of any other.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "foreign/fdwapi.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/pquery.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "format/path.h"
#include "pg/compat.h"
#include "pg/fdw/execute.h"
#include "pg/fdw/fdw.h"
#include "pg/relationalize/collect.h"

typedef struct Receiver
{
	DestReceiver base;
	DfFlatRecords *records;
	MemoryContext row_context;
} Receiver;

/* Whether a column comes, through any views, from one with the path "$". */
static bool
comes_from_record(const TargetEntry *column)
{
	Relation relation;
	bool result = false;

	if (!OidIsValid(column->resorigtbl) || column->resorigcol <= 0)
		return false;
	check_stack_depth();
	relation = relation_open(column->resorigtbl, AccessShareLock);
	if (relation->rd_rel->relkind == RELKIND_VIEW)
		result = comes_from_record(list_nth(
			get_view_query(relation)->targetList, column->resorigcol - 1));
	else if (relation->rd_rel->relkind == RELKIND_FOREIGN_TABLE &&
			 df_is_own_routine(GetFdwRoutineForRelation(relation, false)))
	{
		const DfTable *table = df_table_from_relation(relation);
		const DfPath *path = table->spec.columns[column->resorigcol - 1].path;

		result = path != NULL && path->nsteps == 0;
	}
	relation_close(relation, NoLock);
	return result;
}

static int
find_record_column(const DfSourceQuery *source)
{
	for (int i = 0; i < source->columns->natts; i++)
	{
		Oid typid = getBaseType(TupleDescAttr(source->columns, i)->atttypid);

		if (typid != JSONOID && typid != JSONBOID && !type_is_rowtype(typid))
			continue;
		if (source->columns->natts == 1 ||
			comes_from_record(list_nth(source->query->targetList, i)))
			return i;
	}
	return -1;
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	Receiver *receiver = (Receiver *) self;
	MemoryContext old = MemoryContextSwitchTo(receiver->row_context);

	df_flat_records_add(receiver->records, slot);
	MemoryContextSwitchTo(old);
	MemoryContextReset(receiver->row_context);
	return true;
}

DfFlatRecords *
df_collect_records(const DfSourceQuery *source, List *kept_paths, int max_depth)
{
	DfRecordSource input = {.tupdesc = source->columns,
							.record_column = find_record_column(source),
							.kept_paths = kept_paths,
							.max_depth = max_depth};
	Receiver receiver = {.base = *None_Receiver};
	Portal portal = SPI_cursor_parse_open(
		NULL, source->sql,
		&(SPIParseOpenOptions){.cursorOptions = CURSOR_OPT_NO_SCROLL});

	if (portal->queryDesc != NULL)
		input.json_text = df_leave_json_as_text(portal->queryDesc->planstate);
	receiver.base.receiveSlot = receive_row;
	receiver.records = df_flat_records_create(&input);
	receiver.row_context = AllocSetContextCreate(CurrentMemoryContext,
												 "dynframe relationalize row",
												 ALLOCSET_DEFAULT_SIZES);
	PortalRunFetch(portal, FETCH_FORWARD, FETCH_ALL, &receiver.base);

	SPI_cursor_close(portal);
	df_spool_write(receiver.records->spool, receiver.records->flattener);
	return receiver.records;
}
