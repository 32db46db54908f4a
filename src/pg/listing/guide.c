/*-------------------------------------------------------------------------
 *
 * guide.c
 *	  Tell the walk where a query's objects can be.
 *
 * A folder's first page is listed plainly, since most have no second.  Only
 * then do we know how it spells a column's name, and skip over the keys with
 * that spelling whose values the condition rules out.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "pg/bridge.h"
#include "pg/connect.h"
#include "pg/listing/guide.h"
#include "store/spelling.h"

static void
warn_of_skipping(DfGuide *guide, DfString path, const DfVerdict *verdict)
{
	*guide->warned = true;
	ereport(
		WARNING,
		(errcode(ERRCODE_WARNING),
		 errmsg("skipping \"%s\": %s",
				df_displayable_url(guide->judge->store, path),
				df_verdict_reason(guide->judge, verdict)),
		 errhint(
			 "The column skipped_because of dynframe.objects() shows all that is skipped. The option \"exclude\" skips it silently.")));
}

static void
refuse_table_log(const DfGuide *guide, DfString log)
{
	ereport(
		ERROR,
		(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		 errmsg("cannot read a Delta Lake or Hudi table"),
		 errdetail("Its log \"%s\" may have removed some of the files.",
				   df_displayable_url(guide->judge->store, log)),
		 errhint(
			 "To read every file all the same, name the log in the option \"exclude\".")));
}

bool
df_guide_accepts(DfGuide *guide, DfString path, const DfVerdict *verdict)
{
	guide->pruned |= verdict->kind == DF_VERDICT_PRUNED;
	if (verdict->kind <= DF_VERDICT_OUTSIDE)
		return verdict->kind == DF_VERDICT_WANTED;

	path.len = verdict->len;
	if (verdict->kind == DF_VERDICT_TABLE_LOG)
		refuse_table_log(guide, path);
	if (verdict->kind >= DF_VERDICT_MISFIT && !*guide->warned)
		warn_of_skipping(guide, path, verdict);
	if (verdict->kind > guide->skipped.kind)
	{
		MemoryContext caller = MemoryContextSwitchTo(guide->judge->context);

		guide->skipped = *verdict;
		guide->skipped_path = df_displayable_url(guide->judge->store, path);
		MemoryContextSwitchTo(caller);
	}
	return false;
}

void
df_guide_check_found(const DfGuide *guide)
{
	const DfTable *table = guide->judge->table;

	if (guide->found_data || guide->pruned || table->allow_empty)
		return;
	ereport(
		ERROR,
		(errcode(ERRCODE_UNDEFINED_FILE),
		 errmsg("no data objects in location \"%s\"",
				df_displayable(df_string(table->location))),
		 guide->skipped_path != NULL ?
			 errdetail("Found \"%s\", which is skipped: %s.",
					   guide->skipped_path,
					   df_verdict_reason(guide->judge, &guide->skipped)) :
			 errdetail("Nothing was found there."),
		 strchr(table->location, '*') != NULL ?
			 errhint(
				 "A location has no wildcards. Use a placeholder such as {name}, or the option \"include\".") :
			 errhint(
				 "Check the table's options, or set \"allow_empty\" to true if that is expected.")));
}

static bool
enters(DfWalkGuide *base, DfString folder)
{
	DfGuide *guide = (DfGuide *) base;
	DfVerdict verdict = df_judge_folder(guide->judge, folder);

	if (guide->enters_all)
		return verdict.kind != DF_VERDICT_OUTSIDE;
	return df_guide_accepts(guide, folder, &verdict);
}

/* Whether a condition may rule out folders below the one last judged. */
static bool
may_prune_below(const DfGuide *guide)
{
	const DfJudge *judge = guide->judge;

	for (int i = -1; (i = bms_next_member(judge->conditioned, i)) >= 0;)
	{
		const DfJudgedColumn *column = &judge->columns[i];

		if (column->value != NULL ||
			judge->table->metadata[i] != DF_METADATA_NONE)
			continue;

		/*
		 * A column has a reader once folders are known to name it.  Any might,
		 * until we have seen the whole path of an object; but it is unlikely
		 * if the table declares others.
		 */
		if (column->reader != NULL ||
			df_column_is_per_object(judge->table, i) ||
			(!guide->found_data && judge->table->npartition_columns == 0))
			return true;
	}
	return false;
}

static void
set_string(StringInfo buffer, DfString first, DfString second)
{
	resetStringInfo(buffer);
	appendBinaryStringInfo(buffer, first.data, (int) first.len);
	appendBinaryStringInfo(buffer, second.data, (int) second.len);
}

static DfString
string_of(StringInfo buffer)
{
	return (DfString){buffer->data, buffer->len};
}

/* Whether all keys that start with the prefix are in the range. */
static bool
range_covers(const DfRange *range, DfString prefix)
{
	return df_string_compare(range->low, prefix) <= 0 &&
		   (range->high.data == NULL ||
			!df_string_starts_with(range->high, prefix));
}

/* Narrow a plan to the keys that a condition on them allows. */
static void
plan_for_keys(DfGuide *guide, DfFolderPlan *plan)
{
	DfRanges under = df_ranges_under(guide->judge->keys, plan->prefix);
	DfString high;
	DfString shared;

	if (under.count > 0 && range_covers(&under.ranges[0], plan->prefix))
		return;
	guide->pruned = true;
	plan->flat = false;
	if (under.count == 0)
		return;

	plan->from = under.ranges[0].low;
	high = under.ranges[under.count - 1].high;
	if (high.data == NULL)
		return;

	/* All from "ab" up to "ac" starts with "ab", as does all up to "ab\0". */
	shared = df_common_prefix(plan->from, high);
	if (shared.len + 1 == high.len && shared.len < plan->from.len &&
		high.data[shared.len] - 1 == plan->from.data[shared.len])
		shared.len++;
	if (shared.len > plan->prefix.len && df_is_plain_prefix(shared))
		plan->prefix = shared;
}

static DfFolderPlan
plan_folder(DfWalkGuide *base, DfString folder)
{
	DfGuide *guide = (DfGuide *) base;
	const DfPathMatch *match = &guide->judge->match;
	DfFolderPlan plan = {0};

	df_judge_folder(guide->judge, folder);
	set_string(&guide->prefix, folder, match->stem);
	plan.prefix = string_of(&guide->prefix);
	plan.flat = match->level != DF_LEVEL_EXACT && !may_prune_below(guide);
	if (guide->judge->keys != NULL)
		plan_for_keys(guide, &plan);
	return plan;
}

/* Where folders of the match's next column may be; NULL for anywhere. */
static const DfRanges *
spelt_ranges(DfGuide *guide, const DfPathMatch *match)
{
	DfJudge *judge = guide->judge;
	int column = judge->table->partition_columns[match->column];
	DfRanges **spelt = &guide->spelt[match->column];

	if (*spelt == NULL && judge->columns[column].allowed != NULL)
	{
		DfRanges *ranges = MemoryContextAlloc(judge->context, sizeof(DfRanges));
		DfError err;

		df_check(df_spelt_ranges(judge->columns[column].allowed,
								 judge->table->spec.columns[column].type.id,
								 match->level == DF_LEVEL_YEAR, judge->arena,
								 ranges, &err),
				 &err);
		*spelt = ranges;
	}
	return *spelt;
}

/* Seek by the value that starts at "start" in the key, or after its name. */
static bool
seek_value(DfGuide *guide, const DfPathMatch *match, size_t start,
		   DfString *key)
{
	const DfRanges *spelt = spelt_ranges(guide, match);
	DfString value = {key->data + start, key->len - start};
	const DfRange *range;
	DfString name;

	if (spelt == NULL)
		return true;
	if (match->level == DF_LEVEL_NAMED &&
		(!df_split_folder_name(value, &name, &value) ||
		 !df_folder_names_column(
			 name,
			 df_layout_column(guide->judge->table->layout, match->column))))
		return true;

	range = df_ranges_seek(spelt, value);
	if (range != NULL && df_string_compare(range->low, value) <= 0)
		return true;
	guide->pruned = true;
	if (range != NULL)
		set_string(&guide->key, (DfString){key->data, key->len - value.len},
				   range->low);
	else if (match->level == DF_LEVEL_NAMED)
	{
		/* Other spellings of the name may follow: ">" comes after "=". */
		set_string(&guide->key, (DfString){key->data, start + name.len},
				   df_string(">"));
	}
	else
		return false;
	*key = string_of(&guide->key);
	return true;
}

static bool
seek(DfWalkGuide *base, DfString folder, DfString *key)
{
	DfGuide *guide = (DfGuide *) base;
	DfPathMatch *match = &guide->judge->match;
	const DfRange *range;

	df_layout_match(guide->judge->table->layout, folder, match);
	set_string(&guide->prefix, folder, match->stem);
	if (match->level == DF_LEVEL_EXACT)
	{
		/* Of all that starts with "sales", only "sales/" can be left. */
		appendStringInfoChar(&guide->prefix, '/');
		if (df_string_compare(*key, string_of(&guide->prefix)) < 0)
			*key = string_of(&guide->prefix);
		else if (!df_string_starts_with(*key, string_of(&guide->prefix)))
			return false;
	}
	else if (match->level != DF_LEVEL_OTHER &&
			 df_string_starts_with(*key, string_of(&guide->prefix)) &&
			 !seek_value(guide, match, guide->prefix.len, key))
		return false;

	if (guide->judge->keys == NULL)
		return true;
	range = df_ranges_seek(guide->judge->keys, *key);
	if (range == NULL || df_string_compare(range->low, *key) <= 0)
		return range != NULL;
	*key = range->low;
	return df_string_starts_with(*key, folder);
}

DfGuide *
df_guide_create(DfJudge *judge, const DfListingOptions *options)
{
	DfGuide *guide = palloc0(sizeof(DfGuide));

	guide->base = (DfWalkGuide){enters, plan_folder, seek};
	guide->judge = judge;
	guide->enters_all = options->with_skipped;
	guide->warned = options->warned ? options->warned : palloc0(sizeof(bool));
	initStringInfo(&guide->prefix);
	initStringInfo(&guide->key);
	return guide;
}
