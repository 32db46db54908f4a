/*-------------------------------------------------------------------------
 *
 * judge.c
 *	  Decide what a folder or an object is to a table, and to a query.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/names.h"
#include "pg/bridge.h"
#include "pg/glue/partitions.h"
#include "pg/listing/judge.h"
#include "pg/listing/pruner.h"
#include "pg/options.h"

static Bitmapset *
add_condition_columns(Bitmapset *columns, const DfCondition *condition)
{
	check_stack_depth();
	if (df_condition_is_opaque(condition))
		return columns;
	if (condition->kind != DF_COND_AND && condition->kind != DF_COND_OR)
		return bms_add_member(columns, condition->column);
	for (int i = 0; i < condition->nchildren; i++)
		columns = add_condition_columns(columns, condition->children[i]);
	return columns;
}

/*
 * The condition's ranges for a column, worked out when a path first gives it.
 */
static void
prepare_column(DfJudge *judge, int column)
{
	DfJudgedColumn *judged = &judge->columns[column];
	MemoryContext caller = MemoryContextSwitchTo(judge->context);

	judged->reader = df_value_reader_create(judge->table, column);
	if (judge->condition != NULL && bms_is_member(column, judge->conditioned))
	{
		DfRanges *ranges = palloc(sizeof(DfRanges));
		const char *prefix =
			judge->table->metadata[column] == DF_METADATA_KEY &&
					!df_has_glue_partitions(judge->table) ?
				df_layout_root(judge->table->layout) :
				"";
		DfError err;

		df_check(df_condition_ranges(judge->condition, column,
									 df_string(prefix), judge->arena, ranges,
									 &err),
				 &err);
		judged->allowed = ranges;
	}
	MemoryContextSwitchTo(caller);
}

static void
prepare_metadata(DfJudge *judge, int column)
{
	const DfRanges *allowed;

	judge->metadata = bms_add_member(judge->metadata, column);
	prepare_column(judge, column);
	allowed = judge->columns[column].allowed;
	if (judge->table->metadata[column] == DF_METADATA_KEY && allowed != NULL &&
		judge->table->spec.columns[column].type.id == DF_TYPE_TEXT &&
		!df_ranges_are_unbounded(allowed))
		judge->keys = allowed;
}

DfJudge *
df_judge_create(const DfTable *table, const DfStore *store,
				const DfListingOptions *options)
{
	DfJudge *judge = palloc0(sizeof(DfJudge));
	int ncolumns = table->spec.ncolumns;

	judge->table = table;
	judge->store = store;
	judge->pruner = options->pruner;
	judge->condition = options->condition;
	judge->context = CurrentMemoryContext;
	judge->arena = df_context_arena();
	judge->include = df_compile_globs("include", table->include, judge->arena);
	judge->exclude = df_compile_globs("exclude", table->exclude, judge->arena);
	judge->columns = palloc0(ncolumns * sizeof(DfJudgedColumn));
	judge->given = palloc(ncolumns * sizeof(int));
	judge->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "dynframe path", ALLOCSET_SMALL_SIZES);

	if (judge->pruner != NULL)
	{
		judge->conditioned = bms_copy(df_pruner_columns(judge->pruner));
		judge->slot = MakeSingleTupleTableSlot(
			CreateTupleDescCopy(table->tupdesc), &TTSOpsVirtual);
		ExecStoreAllNullTuple(judge->slot);
	}
	if (judge->condition != NULL)
		judge->conditioned =
			add_condition_columns(judge->conditioned, judge->condition);

	for (int i = 0; i < table->npartition_columns; i++)
		prepare_column(judge, table->partition_columns[i]);
	for (int i = 0; i < ncolumns; i++)
	{
		if (table->spec.columns[i].stored)
			judge->columns[i].name_hash =
				df_name_hash(df_string(table->spec.columns[i].name));
		else if (table->metadata[i] != DF_METADATA_NONE &&
				 table->metadata[i] != DF_METADATA_ROW_NUMBER)
			prepare_metadata(judge, i);
	}
	return judge;
}

static void
give_value(DfJudge *judge, int column, const DfObjectValue *value)
{
	judge->columns[column].value = value;
	judge->given[judge->ngiven++] = column;
}

static void
forget_values(DfJudge *judge)
{
	while (judge->ngiven > 0)
	{
		DfJudgedColumn *column = &judge->columns[judge->given[--judge->ngiven]];

		column->value = column->first = column->last = NULL;
	}
}

/* Give a column a folder's value, or find fault with the folder. */
static bool
take_folder(DfJudge *judge, int column, const DfPathValue *folder,
			DfVerdict *verdict)
{
	const DfObjectValue *value =
		df_read_folder(judge->columns[column].reader, folder);

	if (value != NULL)
		give_value(judge, column, value);
	else
		*verdict =
			(DfVerdict){DF_VERDICT_BAD_VALUE, folder->end, column, folder->end};
	return value != NULL;
}

static bool
take_declared_folders(DfJudge *judge, DfVerdict *verdict)
{
	for (int i = 0; i < judge->table->npartition_columns; i++)
	{
		const DfPathValue *folder = &judge->match.values[i];
		int column = judge->table->partition_columns[i];
		DfJudgedColumn *judged = &judge->columns[column];

		if (folder->text.data != NULL)
		{
			if (!take_folder(judge, column, folder, verdict))
				return false;
		}
		else if (folder->period != DF_UNIT_NONE)
		{
			df_read_period(judged->reader, folder, &judged->first,
						   &judged->last);
			give_value(judge, column, NULL);
		}
	}
	return true;
}

/* The undeclared column that a folder's name stands for, or -1. */
static int
find_named_column(const DfJudge *judge, DfString spelt)
{
	const DfReadSpec *spec = &judge->table->spec;
	char *plain = palloc(spelt.len);
	DfString name = {plain, df_unescape_folder(spelt, plain)};
	uint64 hash = df_name_hash(name);
	int found = -1;

	for (int i = 0; i < spec->ncolumns; i++)
	{
		const DfColumn *column = &spec->columns[i];

		if (judge->columns[i].name_hash != hash || !column->stored ||
			column->path != NULL)
			continue;
		if (df_string_equal(name, df_string(column->name)))
			return i;
		if (found < 0 && df_names_match(name, df_string(column->name)))
			found = i;
	}
	return found;
}

/* Of the name=value folders for one column, the outermost counts. */
static void
take_named_folders(DfJudge *judge, DfString path, DfVerdict *verdict)
{
	for (size_t start = 0; start < path.len;)
	{
		DfString part = df_path_part(path, start);
		DfPathValue folder = {.end = start + part.len + 1};
		DfString name;
		int column;

		start = folder.end;
		if (start > path.len ||
			!df_split_folder_name(part, &name, &folder.text))
			continue;
		if (judge->table->npartition_columns == 0)
			verdict->partition_len = Max(verdict->partition_len, folder.end);

		column = find_named_column(judge, name);
		if (column < 0 || judge->columns[column].value != NULL)
			continue;
		if (judge->columns[column].reader == NULL)
			prepare_column(judge, column);
		if (!take_folder(judge, column, &folder, verdict))
			return;
	}
}

/* The length of the deepest folder within the first "len" bytes. */
static size_t
folder_length(DfString path, size_t len)
{
	while (len > 0 && path.data[len - 1] != '/')
		len--;
	return len;
}

/* Read a path's values, and say what the layout and they make of it. */
static DfVerdict
read_path(DfJudge *judge, DfString path)
{
	const DfPathMatch *match = &judge->match;
	DfVerdict verdict = {.kind = DF_VERDICT_WANTED};

	forget_values(judge);
	if (judge->partitions != NULL)
		df_match_glue_partition(judge->partitions, path, &judge->match);
	else
		df_layout_match(judge->table->layout, path, &judge->match);
	if (match->fit == DF_PATH_OUTSIDE)
		return (DfVerdict){.kind = DF_VERDICT_OUTSIDE};

	verdict.partition_len = folder_length(
		path, match->fit == DF_PATH_MISFIT ? match->len : match->layout_len);
	if (match->fit == DF_PATH_HIDDEN || match->fit == DF_PATH_MISFIT)
		path.len = match->len;
	if (take_declared_folders(judge, &verdict) && judge->table->catalog == NULL)
		take_named_folders(judge, path, &verdict);

	if (match->fit == DF_PATH_HIDDEN)
	{
		verdict.kind = DF_VERDICT_HIDDEN;
		verdict.len = match->len;
	}
	else if (match->fit == DF_PATH_MISFIT && verdict.kind == DF_VERDICT_WANTED)
	{
		verdict.kind = DF_VERDICT_MISFIT;
		verdict.len = match->len;
		verdict.column = judge->table->partition_columns[match->column];
	}
	return verdict;
}

/* What the options include and exclude make of a path. */
static DfVerdictKind
apply_globs(const DfJudge *judge, DfString path)
{
	DfString below = path;
	bool *scratch;

	if (judge->include == NULL && judge->exclude == NULL)
		return DF_VERDICT_WANTED;
	if (judge->partitions != NULL)
		df_string_advance(&below, judge->match.layout_len);
	else
		below = df_layout_below_root(judge->table->layout, path);
	if (below.len == 0)
		return DF_VERDICT_WANTED;

	scratch = palloc((below.len + 1) * sizeof(bool));
	if (judge->exclude != NULL &&
		df_globs_match(judge->exclude, below, scratch) == DF_GLOB_YES)
		return DF_VERDICT_EXCLUDED;
	if (judge->include != NULL &&
		df_globs_match(judge->include, below, scratch) == DF_GLOB_NO)
		return DF_VERDICT_NOT_INCLUDED;
	return DF_VERDICT_WANTED;
}

/* Whether the condition allows some value within a column's bounds. */
static bool
is_in_ranges(const DfJudge *judge, int column)
{
	const DfJudgedColumn *judged = &judge->columns[column];
	const DfObjectValue *first = judged->value ? judged->value : judged->first;
	const DfObjectValue *last = judged->value ? judged->value : judged->last;
	DfTypeId type = judge->table->spec.columns[column].type.id;
	char room[2][DF_ENCODED_INTEGER_SIZE];
	DfString low;
	DfString high;

	if (judged->allowed == NULL || first == NULL || last == NULL)
		return true;
	if (first->isnull)
		return judged->allowed->has_null;
	return !df_encode_value(type, first->scalar, room[0], &low) ||
		   !df_encode_value(type, last->scalar, room[1], &high) ||
		   df_ranges_overlap(judged->allowed, low, high);
}

static bool
meets_conditions(DfJudge *judge, bool is_object)
{
	Bitmapset *known = NULL;

	for (int i = 0; i < judge->ngiven; i++)
	{
		int column = judge->given[i];
		const DfObjectValue *value = judge->columns[column].value;

		if (!is_in_ranges(judge, column))
			return false;
		if (judge->pruner == NULL || value == NULL)
			continue;
		known = bms_add_member(known, column);
		judge->slot->tts_values[column] = value->datum;
		judge->slot->tts_isnull[column] = value->isnull;
	}
	return judge->pruner == NULL ||
		   df_pruner_allows(judge->pruner, judge->slot, known, is_object);
}

/* Whether a hidden name is the log of a table whose files would be read. */
static bool
is_table_log(const DfJudge *judge, DfString hidden)
{
	DfString parent = {hidden.data, folder_length(hidden, hidden.len - 1)};
	DfString name = df_path_part(hidden, parent.len);

	return (df_string_equal(name, df_string("_delta_log")) ||
			df_string_equal(name, df_string(".hoodie"))) &&
		   apply_globs(judge, parent) == DF_VERDICT_WANTED &&
		   apply_globs(judge, hidden) != DF_VERDICT_EXCLUDED;
}

/* Everything but the conditions.  A quiet reason to skip hides a loud one. */
static DfVerdict
judge_path(DfJudge *judge, DfString path, bool is_empty)
{
	DfVerdict verdict = read_path(judge, path);
	DfVerdictKind quiet;

	if (verdict.kind == DF_VERDICT_HIDDEN &&
		is_table_log(judge, (DfString){path.data, verdict.len}))
		return (DfVerdict){DF_VERDICT_TABLE_LOG, verdict.len,
						   .partition_len = verdict.partition_len};
	if (verdict.kind == DF_VERDICT_OUTSIDE || verdict.kind == DF_VERDICT_HIDDEN)
		return verdict;
	quiet = is_empty ? DF_VERDICT_EMPTY : apply_globs(judge, path);
	if (quiet != DF_VERDICT_WANTED)
	{
		verdict.kind = quiet;
		verdict.len = path.len;
	}
	return verdict;
}

static MemoryContext
begin_judging(DfJudge *judge)
{
	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(judge->scratch);
	return MemoryContextSwitchTo(judge->scratch);
}

DfVerdict
df_judge_folder(DfJudge *judge, DfString folder)
{
	MemoryContext caller = begin_judging(judge);
	DfVerdict verdict = judge_path(judge, folder, false);

	if (verdict.kind == DF_VERDICT_WANTED &&
		((judge->keys != NULL &&
		  df_ranges_under(judge->keys, folder).count == 0) ||
		 !meets_conditions(judge, false)))
		verdict.kind = DF_VERDICT_PRUNED;
	MemoryContextSwitchTo(caller);
	return verdict;
}

DfVerdict
df_judge_object(DfJudge *judge, const DfObject *object)
{
	MemoryContext caller = begin_judging(judge);
	DfString key = df_string(object->key);
	DfVerdict verdict = judge_path(
		judge, key,
		object->size == 0 || df_string_ends_with(key, df_string("/")) ||
			df_string_ends_with(key, df_string("_$folder$")));

	if (verdict.kind == DF_VERDICT_WANTED)
	{
		for (int column = -1;
			 (column = bms_next_member(judge->metadata, column)) >= 0;)
			give_value(judge, column,
					   df_read_metadata(judge->columns[column].reader,
										judge->store, object));
		if (!meets_conditions(judge, true))
			verdict.kind = DF_VERDICT_PRUNED;
	}
	MemoryContextSwitchTo(caller);
	return verdict;
}

char *
df_judged_value_text(const DfJudge *judge, int column)
{
	const DfObjectValue *value = judge->columns[column].value;
	Oid output;
	bool is_varlena;
	int token;
	char *string;

	if (value->isnull)
		return NULL;
	getTypeOutputInfo(TupleDescAttr(judge->table->tupdesc, column)->atttypid,
					  &output, &is_varlena);
	token = df_input_begin(judge->table->timezone);
	string = OidOutputFunctionCall(output, value->datum);
	df_input_end(token);
	return string;
}

char *
df_verdict_reason(const DfJudge *judge, const DfVerdict *verdict)
{
	const DfTable *table = judge->table;
	Form_pg_attribute attribute;

	switch (verdict->kind)
	{
		case DF_VERDICT_HIDDEN:
			return "hidden name";
		case DF_VERDICT_TABLE_LOG:
			return "log of a Delta Lake or Hudi table";
		case DF_VERDICT_EMPTY:
			return "empty object or folder marker";
		case DF_VERDICT_MARKER:
			return "the partition's marker";
		case DF_VERDICT_EXCLUDED:
			return "matches option \"exclude\"";
		case DF_VERDICT_NOT_INCLUDED:
			return "does not match option \"include\"";
		case DF_VERDICT_UNMARKED:
			return psprintf("partition lacks marker \"%s\"",
							df_displayable(df_string(table->require_marker)));
		case DF_VERDICT_MISFIT:
			attribute = TupleDescAttr(table->tupdesc, verdict->column);
			return psprintf("not a partition of column \"%s\"",
							NameStr(attribute->attname));
		case DF_VERDICT_BAD_VALUE:
			attribute = TupleDescAttr(table->tupdesc, verdict->column);
			return psprintf("not a valid %s for column \"%s\"",
							format_type_with_typemod(attribute->atttypid,
													 attribute->atttypmod),
							NameStr(attribute->attname));
		default:
			return NULL;
	}
}
