/*-------------------------------------------------------------------------
 *
 * columns.c
 *	  Decide which field of a CSV object each column reads.
 *
 *-------------------------------------------------------------------------
 */
#include <stdlib.h>

#include "base/memory.h"
#include "base/names.h"
#include "base/text.h"
#include "format/csv/layout.h"
#include "format/path.h"

/* Each whole record repeats the header, which must not make a batch huge. */
#define MAX_BATCH_KEY_BYTES (16 * DF_MB)

typedef struct Name
{
	uint64_t hash;
	DfString text;
	int field;
	bool claimed; /* by a column of exactly this name */
	bool renamed; /* a column reads it by its distinct_key() */
} Name;

/* A header's names, sorted so that those which match are together. */
typedef struct Names
{
	Name *sorted;
	uint32_t count;
} Names;

/* The names that answer to a column: the first, and how many. */
typedef struct Match
{
	Name *name;
	int count;
} Match;

static bool
is_whole_record(const DfColumn *column)
{
	return column->path != NULL && column->path->nsteps == 0;
}

static bool
reads_one_field(const DfCsvLayout *layout, int column)
{
	return layout->stored[column] &&
		   !is_whole_record(&layout->spec->columns[column]);
}

int
df_csv_count_field_columns(const DfCsvLayout *layout)
{
	int count = 0;

	for (int i = 0; i < layout->spec->ncolumns; i++)
		count += reads_one_field(layout, i);
	return count;
}

static int
compare_names(const void *left, const void *right)
{
	const Name *a = left;
	const Name *b = right;
	int order;

	if (a->hash != b->hash)
		return a->hash < b->hash ? -1 : 1;
	order = df_string_compare(df_string_trim(a->text), df_string_trim(b->text));
	return order != 0 ? order : a->field - b->field;
}

static DfStatus
sort_names(const DfString *texts, uint32_t count, Names *names, DfError *err)
{
	*names = (Names){df_alloc(count * sizeof(Name)), count};
	if (names->sorted == NULL)
		return df_no_memory(err);
	for (uint32_t i = 0; i < count; i++)
		names->sorted[i] = (Name){
			.hash = df_name_hash(texts[i]), .text = texts[i], .field = (int) i};
	qsort(names->sorted, count, sizeof(Name), compare_names);
	return DF_OK;
}

/* The position of the first name that is not before "probe". */
static uint32_t
seek_name(const Names *names, const Name *probe)
{
	uint32_t low = 0;
	uint32_t high = names->count;

	while (low < high)
	{
		uint32_t middle = low + (high - low) / 2;

		if (compare_names(&names->sorted[middle], probe) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Count no further than two. */
static Match
match_text(const Names *names, DfString text, bool exactly)
{
	Name probe = {.hash = df_name_hash(text), .text = df_string("")};
	Match match = {0};

	for (uint32_t i = seek_name(names, &probe);
		 i < names->count && names->sorted[i].hash == probe.hash &&
		 match.count < 2;
		 i++)
	{
		Name *name = &names->sorted[i];

		if (name->renamed)
			continue;
		if (exactly ? df_string_equal(name->text, text) :
					  !name->claimed && df_names_match(name->text, text))
		{
			if (match.count++ == 0)
				match.name = name;
		}
	}
	return match;
}

static const char *
field_name(const DfColumn *column)
{
	return column->path != NULL ? column->path->text : column->name;
}

static Match
match_position(const Names *names, int field)
{
	for (uint32_t i = 0; i < names->count; i++)
	{
		if (names->sorted[i].field == field)
			return (Match){&names->sorted[i], 1};
	}
	return (Match){0};
}

static bool
is_one_step(const DfPath *path, DfPathStepKind kind)
{
	return path != NULL && path->nsteps == 1 && path->steps[0].kind == kind;
}

/* A path names a field as it is written, or by its only step: ['a b']. */
static Match
match_name(const Names *names, const DfColumn *column, bool exactly)
{
	Match match = match_text(names, df_string(field_name(column)), exactly);

	if (match.count > 0 || !is_one_step(column->path, DF_STEP_FIELD))
		return match;
	return match_text(names, column->path->steps[0].names[0], exactly);
}

/* Failing that, a path such as [2] is the field's place. */
static Match
match_column(const Names *names, const DfColumn *column, bool exactly)
{
	Match match = match_name(names, column, exactly);

	if (match.count > 0 || !is_one_step(column->path, DF_STEP_INDEX))
		return match;
	return match_position(names, column->path->steps[0].index);
}

DfStatus
df_csv_count_named(const DfCsvLayout *layout, const DfString *texts,
				   uint32_t ntexts, int *count, DfError *err)
{
	Names names;

	DF_TRY(sort_names(texts, ntexts, &names, err));
	*count = 0;
	for (int i = 0; i < layout->spec->ncolumns; i++)
		*count +=
			reads_one_field(layout, i) &&
			match_column(&names, &layout->spec->columns[i], false).count > 0;
	df_free(names.sorted);
	return DF_OK;
}

/* Give a field to each column that has none yet, and whose name matches. */
static DfStatus
bind_matches(DfCsvLayout *layout, const Names *names, bool exactly,
			 DfError *err)
{
	for (int i = 0; i < layout->spec->ncolumns; i++)
	{
		const DfColumn *column = &layout->spec->columns[i];
		Match match;

		if (!reads_one_field(layout, i) || layout->fields[i] != DF_CSV_ABSENT)
			continue;
		match = match_column(names, column, exactly);
		if (match.count > 1)
		{
			df_error_set(err, DF_BAD_DATA,
						 "header has more than one field named \"%s\"",
						 field_name(column));
			df_error_hint(
				err,
				"Set the option \"header\" to \"skip\" to match columns by position.");
			return DF_BAD_DATA;
		}
		if (match.count == 1)
		{
			layout->fields[i] = match.name->field;
			match.name->claimed = exactly;
		}
	}
	return DF_OK;
}

static DfStatus
check_absent_columns(const DfCsvLayout *layout, bool by_name, DfError *err)
{
	for (int i = 0; i < layout->spec->ncolumns; i++)
	{
		const DfColumn *column = &layout->spec->columns[i];

		if (!reads_one_field(layout, i) || layout->fields[i] != DF_CSV_ABSENT ||
			(layout->spec->missing_columns == DF_MISSING_NULL &&
			 !column->required))
			continue;
		if (!by_name)
			return df_fail(
				err, DF_NO_COLUMN,
				"rows have too few fields for NOT NULL column \"%s\"",
				column->name);
		df_error_set(err, DF_NO_COLUMN, "header has no field named \"%s\"",
					 field_name(column));
		df_error_hint(err, "%s", df_missing_column_hint(column));
		return DF_NO_COLUMN;
	}
	return DF_OK;
}

static void
bind_by_position(DfCsvLayout *layout)
{
	int nfields = (int) layout->nfields - layout->trailing_delimiter;
	int field = 0;

	for (int i = 0; i < layout->spec->ncolumns && field < nfields; i++)
	{
		if (reads_one_field(layout, i))
			layout->fields[i] = field++;
	}
}

/* False if no name of the header matches this one. */
static bool
may_have_name(const Names *names, DfString text)
{
	Name probe = {.hash = df_name_hash(text), .text = df_string("")};
	uint32_t at = seek_name(names, &probe);

	return at < names->count && names->sorted[at].hash == probe.hash;
}

/* False if the name at this position is empty, or an earlier field has it. */
static bool
is_own_key(const Names *names, uint32_t at)
{
	const Name *name = &names->sorted[at];
	DfString text = df_string_trim(name->text);

	return text.len > 0 &&
		   (at == 0 || !df_string_equal(text, df_string_trim(name[-1].text)));
}

/*
 * The key of the name at this position.  So that no value is lost, a repeated
 * or empty name takes the field's number, and then differs from all the others.
 */
static DfString
distinct_key(const Names *names, uint32_t at, DfBuffer *scratch)
{
	const Name *name = &names->sorted[at];
	DfString text = df_string_trim(name->text);

	if (is_own_key(names, at))
		return text;

	scratch->len = 0;
	df_buffer_append_string(scratch, text);
	df_buffer_printf(scratch, "%c%d", text.len > 0 ? '_' : 'c',
					 name->field + 1);
	while (!scratch->failed && may_have_name(names, df_buffer_string(scratch)))
		df_buffer_append_char(scratch, '_');
	return df_buffer_string(scratch);
}

/* The keys that had to be made up.  Each one's "field" is its place in "names". */
static DfStatus
sort_made_up_keys(const Names *names, Names *keys, DfArena *arena, DfError *err)
{
	DfBuffer scratch = {0};
	bool ok;

	*keys = (Names){df_arena_alloc(arena, names->count * sizeof(Name)), 0};
	ok = keys->sorted != NULL;
	for (uint32_t i = 0; ok && i < names->count; i++)
	{
		DfString key;

		if (is_own_key(names, i))
			continue;
		key = distinct_key(names, i, &scratch);
		keys->sorted[keys->count++] =
			(Name){.hash = df_name_hash(key),
				   .text = {df_arena_copy(arena, key), key.len},
				   .field = (int) i};
		ok = !scratch.failed && keys->sorted[keys->count - 1].text.data != NULL;
	}
	df_buffer_free(&scratch);
	if (!ok)
		return df_no_memory(err);
	qsort(keys->sorted, keys->count, sizeof(Name), compare_names);
	return DF_OK;
}

/* A field that a column reads as a_2 no longer makes the name a ambiguous. */
static DfStatus
bind_made_up_keys(DfCsvLayout *layout, const Names *names, DfError *err)
{
	DfArena arena = {0};
	Names keys;
	DfStatus status = sort_made_up_keys(names, &keys, &arena, err);

	for (int i = 0; status == DF_OK && i < layout->spec->ncolumns; i++)
	{
		Match match;

		if (!reads_one_field(layout, i))
			continue;
		match = match_name(&keys, &layout->spec->columns[i], true);
		if (match.count == 0)
			match = match_name(&keys, &layout->spec->columns[i], false);
		if (match.count > 0)
		{
			layout->fields[i] = names->sorted[match.name->field].field;
			names->sorted[match.name->field].renamed = true;
		}
	}
	df_arena_free(&arena);
	return status;
}

static DfStatus
bind_by_name(DfCsvLayout *layout, const Names *names, DfError *err)
{
	DF_TRY(bind_made_up_keys(layout, names, err));
	DF_TRY(bind_matches(layout, names, true, err));
	return bind_matches(layout, names, false, err);
}

/* Names that match are neighbours. */
static void
compare_neighbours(const Names *names, uint32_t at, DfCsvKey *key)
{
	DfString text = df_string_trim(names->sorted[at].text);

	for (uint32_t i = at > 0 ? at - 1 : 0; i <= at + 1 && i < names->count; i++)
	{
		DfString other = df_string_trim(names->sorted[i].text);

		key->by_position |= i != at && df_string_equal(text, other);
		key->has_namesake |= i != at && df_names_match(text, other);
	}
}

/*
 * Without a header, "names" is empty.  Keys that are to name columns are
 * "folded" to lower case, so that they are the same in every object.
 */
static DfStatus
make_keys(DfCsvLayout *layout, const Names *names, bool folded, DfError *err)
{
	DfBuffer scratch = {0};
	DfBuffer json = {0};
	size_t key_bytes = 1;
	bool ok;

	layout->keys =
		df_arena_alloc(&layout->arena, layout->nfields * sizeof(DfCsvKey));
	ok = layout->keys != NULL;
	for (uint32_t i = 0; ok && i < layout->nfields; i++)
	{
		DfCsvKey *key;
		DfString name;

		if (names->count > 0)
		{
			bool unnamed = df_string_trim(names->sorted[i].text).len == 0;

			key = &layout->keys[names->sorted[i].field];
			*key = (DfCsvKey){.unnamed = unnamed, .by_position = unnamed};
			compare_neighbours(names, i, key);
			name = distinct_key(names, i, &scratch);
			if (folded && !unnamed && !key->has_namesake)
				name = df_lower_name(name, &scratch);
		}
		else
		{
			key = &layout->keys[i];
			*key = (DfCsvKey){.unnamed = layout->trailing_delimiter &&
										 i + 1 == layout->nfields,
							  .by_position = true};
			scratch.len = 0;
			df_buffer_printf(&scratch, "c%u", i + 1);
			name = df_buffer_string(&scratch);
		}
		key->name = (DfString){df_arena_copy(&layout->arena, name), name.len};

		json.len = 0;
		df_append_json_string(&json, name);
		df_buffer_append_char(&json, ':');
		key->json = (DfString){
			df_arena_copy(&layout->arena, df_buffer_string(&json)), json.len};
		ok = key->name.data != NULL && key->json.data != NULL && !json.failed &&
			 !scratch.failed;
		key_bytes += json.len;
	}
	if (!layout->spec->is_survey)
		layout->batch_rows = (uint32_t) DF_MIN(
			MAX_BATCH_KEY_BYTES / key_bytes + 1, DF_BATCH_ROWS);
	df_buffer_free(&scratch);
	df_buffer_free(&json);
	return ok ? DF_OK : df_no_memory(err);
}

DfStatus
df_csv_bind_columns(DfCsvLayout *layout, const DfString *texts, DfError *err)
{
	const DfReadSpec *spec = layout->spec;
	Names names = {0};
	bool wants_keys = false;
	bool folds_keys = false;
	DfStatus status = DF_OK;

	layout->batch_rows = DF_BATCH_ROWS;
	layout->fields =
		df_arena_alloc(&layout->arena, (size_t) spec->ncolumns * sizeof(int));
	if (layout->fields == NULL)
		return df_no_memory(err);
	for (int i = 0; i < spec->ncolumns; i++)
	{
		bool whole = is_whole_record(&spec->columns[i]);

		layout->fields[i] = whole ? DF_CSV_WHOLE_RECORD : DF_CSV_ABSENT;
		wants_keys |= whole && spec->columns[i].wanted;
		folds_keys |= spec->columns[i].for_leftovers;
	}

	if (texts == NULL)
		bind_by_position(layout);
	else
	{
		DF_TRY(sort_names(texts, layout->nfields, &names, err));
		status = bind_by_name(layout, &names, err);
	}
	if (status == DF_OK)
		status = check_absent_columns(layout, texts != NULL, err);
	if (status == DF_OK && wants_keys)
		status = make_keys(layout, &names, folds_keys, err);
	df_free(names.sorted);
	return status;
}

DfStatus
df_csv_shape_field(const DfCsvLayout *layout, uint32_t field, DfShape *shape,
				   DfShapeNode **node, DfError *err)
{
	const DfCsvKey *key = &layout->keys[field];

	DF_TRY(df_shape_field(shape, shape->root, key->name, node, err));
	(*node)->position = key->by_position ? (int) field + 1 : 0;
	(*node)->has_namesake = key->has_namesake;
	shape->untyped = true;
	return DF_OK;
}
