/*-------------------------------------------------------------------------
 *
 * direct.c
 *	  Pass batches from a scan to a sink without making tuples.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/instrument.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "pg/fdw/execute.h"
#include "pg/fdw/fdw.h"
#include "pg/settings.h"
#include "pg/write/columns.h"
#include "pg/write/direct.h"

#define ALWAYS_NULL (-1)

typedef struct Source
{
	int column; /* of the scan's table, or ALWAYS_NULL */
	bool must_be_set;
} Source;

/* Workers read the second group, and may outlast the sink. */
typedef struct Bypass
{
	DfRowsTaker base;
	ModifyTableState *node;
	DfSink *sink;

	DfPacker packer;
	DfSharing sharing;
	DfVector nulls;
	Source sources[FLEXIBLE_ARRAY_MEMBER]; /* for each of the sink's columns */
} Bypass;

/* This runs on a worker.  Rows that the backend must look at are left to it. */
static DfStatus
share_rows(const DfPacker *packer, const DfVector *const *vectors,
		   const DfSelection *rows, DfArena *arena, void **packed, DfError *err)
{
	const Bypass *bypass = DF_CONTAINER_OF(Bypass, packer, packer);
	int ncolumns = bypass->sharing.nfields + bypass->sharing.nfolder_fields;
	DfVector *columns = df_arena_alloc(arena, ncolumns * sizeof(DfVector));
	DfShare *first = NULL;

	if (columns == NULL)
		return df_no_memory(err);
	for (int i = 0; i < ncolumns; i++)
	{
		Source source = bypass->sources[i];
		uint8 states;

		columns[i] = source.column == ALWAYS_NULL ? bypass->nulls :
													*vectors[source.column];
		states = df_states_of_rows(&columns[i], rows);
		if (df_state_is_unconverted(states) ||
			(source.must_be_set && states != DF_VALUE))
			return DF_OK;
	}
	DF_TRY(df_share_rows(&bypass->sharing, columns, rows, arena, &first, err));
	*packed = first;
	return DF_OK;
}

static void
take_rows(DfRowsTaker *taker, DfRows **rows)
{
	Bypass *bypass = (Bypass *) taker;
	ModifyTableState *node = bypass->node;
	Instrumentation *instrument = outerPlanState(node)->instrument;
	int count = (*rows)->count;

	if ((*rows)->packed == NULL)
		return;
	df_sink_put_rows(bypass->sink, rows);

	if (node->canSetTag)
		node->ps.state->es_processed += count;
	if (instrument != NULL)
		InstrUpdateTupleCount(instrument, count);
}

static bool
rows_go_unseen(const ModifyTableState *node, const ResultRelInfo *target)
{
	const ModifyTable *plan = (ModifyTable *) node->ps.plan;
	Relation relation = target->ri_RelationDesc;
	TupleDesc tupdesc = RelationGetDescr(relation);

	for (int i = 0; i < tupdesc->natts; i++)
	{
		if (TupleDescAttr(tupdesc, i)->attgenerated != '\0')
			return false;
	}
	return plan->returningLists == NIL && plan->withCheckOptionLists == NIL &&
		   target->ri_TrigDesc == NULL && !relation->rd_rel->relispartition &&
		   (tupdesc->constr == NULL || tupdesc->constr->num_check == 0);
}

/* Text and folder names take floats already spelt. */
static bool
takes_values_of(const DfSinkColumns *columns, int index, DfTypeId type)
{
	bool is_binary = columns->spec.format == DF_FORMAT_PARQUET &&
					 index < columns->spec.nfields;

	if (df_type_is_float(type) ? !is_binary : type > DF_TYPE_TEXT)
		return false;
	return columns->columns[index].field->type.id == type;
}

static Bypass *
create_bypass(ModifyTableState *node, DfSink *sink, int ncolumns)
{
	Bypass *bypass =
		palloc(offsetof(Bypass, sources) + ncolumns * sizeof(Source));
	size_t size = ncolumns * sizeof(DfTypeId);

	*bypass = (Bypass){.base = {take_rows, &bypass->packer},
					   .node = node,
					   .sink = sink,
					   .packer = {share_rows},
					   .sharing = df_sink_sharing(sink),
					   .nulls = {.values = palloc(sizeof(DfValue)),
								 .sizes = palloc(sizeof(uint32)),
								 .states = palloc(sizeof(uint8))}};
	bypass->sharing.types = memcpy(palloc(size), bypass->sharing.types, size);
	df_make_constant(&bypass->nulls, (DfScalar){.state = DF_NULL},
					 df_new_dictionary_id());
	return bypass;
}

void
df_bypass_tuples(ModifyTableState *node, ResultRelInfo *target, DfSink *sink)
{
	const DfSinkColumns *columns = df_sink_columns(sink);
	TupleDesc tupdesc = RelationGetDescr(target->ri_RelationDesc);
	PlanState *outer = outerPlanState(node);
	DfScanState *scan;
	Bypass *bypass;

	if (!df_enable_pushdown || outer == NULL || !rows_go_unseen(node, target) ||
		(scan = df_bare_scan(outer)) == NULL)
		return;

	bypass = create_bypass(node, sink, columns->count);
	for (int i = 0; i < columns->count; i++)
	{
		int index = columns->columns[i].index;
		const Var *var = df_bare_column(
			get_tle_by_resno(outer->plan->targetlist, (AttrNumber) (index + 1))
				->expr);
		int column = var != NULL ? var->varattno - 1 : ALWAYS_NULL;

		if (var != NULL &&
			(scan->table->metadata[column] == DF_METADATA_ROW_NUMBER ||
			 !takes_values_of(columns, i,
							  scan->table->spec.columns[column].type.id)))
			return;
		bypass->sources[i] =
			(Source){column, TupleDescAttr(tupdesc, index)->attnotnull};
	}
	scan->taker = &bypass->base;
}
