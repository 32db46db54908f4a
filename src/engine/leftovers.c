/*-------------------------------------------------------------------------
 *
 * leftovers.c
 *	  The fields of a record that no column of its table takes.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/leftovers.h"

#include "base/names.h"
#include "format/path.h"

/* A tape takes up to nine times the size of its text. */
#define MAX_KEPT_TAPE_TEXT DF_MB

/* What the columns make of a field's name. */
typedef struct Taker
{
	int column; /* or -1 */
	bool exact;
	bool shadowed; /* a column has its name */
} Taker;

/* The field of a record that a column reads as a whole, if there is one. */
static bool
field_of_column(const DfColumn *column, DfString *name)
{
	const DfPath *path = column->path;

	if (!column->stored ||
		(path != NULL &&
		 (path->nsteps != 1 || path->steps[0].kind != DF_STEP_FIELD)))
		return false;
	*name = path != NULL ? path->steps[0].names[0] : df_string(column->name);
	return true;
}

static Taker
find_taker(const DfReadSpec *spec, DfString field)
{
	Taker taker = {.column = -1};

	for (int i = 0; i < spec->ncolumns; i++)
	{
		DfString name;

		/* A dropped column has an empty name. */
		taker.shadowed |=
			field.len > 0 &&
			df_string_equal(df_string(spec->columns[i].name), field);
		if (!field_of_column(&spec->columns[i], &name))
			continue;
		if (!taker.exact && df_string_equal(name, field))
			taker = (Taker){i, true, taker.shadowed};
		else if (taker.column < 0 && df_names_match(name, field))
			taker.column = i;
	}
	return taker;
}

static DfStatus
visit_fields(DfLeftovers *leftovers, DfString record, DfError *err)
{
	if (leftovers->names == NULL)
	{
		DF_TRY(df_shape_create(&leftovers->names, err));
		leftovers->names->closed_depth = 1;
		leftovers->names->visits = &leftovers->visits;
	}
	leftovers->visits.len = leftovers->record.len = 0;
	df_buffer_append_string(&leftovers->record, record);
	DF_TRY(df_buffer_check(&leftovers->record, err));
	DF_TRY(df_shape_add_json_text(leftovers->names, leftovers->names->root,
								  df_buffer_string(&leftovers->record),
								  &leftovers->tape, err));

	for (int id = (int) DF_COUNT(&leftovers->takers, Taker);
		 id < df_shape_size(leftovers->names); id++)
	{
		Taker taker = find_taker(leftovers->spec,
								 df_shape_node(leftovers->names, id)->name);

		df_buffer_append(&leftovers->takers, &taker, sizeof(taker));
	}
	DF_TRY(df_buffer_check(&leftovers->takers, err));
	return df_buffer_check(&leftovers->visits, err);
}

static inline Taker
taker_of(const DfLeftovers *leftovers, int field)
{
	return DF_ITEMS(&leftovers->takers, Taker)[field];
}

/*
 * A column takes the field of exactly its name, else the last that is like it.
 */
static DfStatus
choose_fields(DfLeftovers *leftovers, DfError *err)
{
	const DfShapeVisit *visits = DF_ITEMS(&leftovers->visits, DfShapeVisit);
	size_t size = leftovers->spec->ncolumns * sizeof(int);
	int *taken;

	if (!df_buffer_reserve(&leftovers->taken, size))
		return df_no_memory(err);
	taken = memset(leftovers->taken.data, 0, size);
	for (size_t i = 1; i < DF_COUNT(&leftovers->visits, DfShapeVisit); i++)
	{
		Taker taker = taker_of(leftovers, visits[i].node_id);

		if (taker.column >= 0 &&
			(taken[taker.column] == 0 ||
			 !taker_of(leftovers, taken[taker.column]).exact))
			taken[taker.column] = visits[i].node_id;
	}
	return DF_OK;
}

/* For names this short, memmem() spends longer preparing than searching. */
static bool
has_quoted(DfString object, DfString name)
{
	const char *end = object.data + object.len;

	for (const char *at = object.data;
		 (at = memchr(at + 1, name.data[0], (size_t) (end - at - 1))) != NULL;)
	{
		if (at[-1] == '"' && (size_t) (end - at) > name.len &&
			at[name.len] == '"' && memcmp(at, name.data, name.len) == 0)
			return true;
	}
	return false;
}

/* False only if no column can take or shadow a field.  Cheaper than parsing. */
static bool
may_meet_columns(const DfReadSpec *spec, DfString object)
{
	for (int i = 0; i < spec->ncolumns; i++)
	{
		const DfColumn *column = &spec->columns[i];

		if (column->name[0] != '\0' && !column->for_leftovers &&
			(column->stored || memchr(object.data, '\\', object.len) != NULL ||
			 has_quoted(object, df_string(column->name))))
			return true;
	}
	return false;
}

/* Of fields with one name, the last counts. */
static void
add_shadowed(DfBuffer *shadowed, DfShadowedField field)
{
	DfShadowedField *fields = DF_ITEMS(shadowed, DfShadowedField);

	for (size_t i = 0; i < DF_COUNT(shadowed, DfShadowedField); i++)
	{
		if (df_string_equal(fields[i].name, field.name))
		{
			fields[i] = field;
			return;
		}
	}
	df_buffer_append(shadowed, &field, sizeof(field));
}

DfStatus
df_find_leftovers(DfLeftovers *leftovers, DfString record,
				  const DfConstant *constants, int nconstants, DfString *result,
				  DfError *err)
{
	const DfJsonTape *tape = &leftovers->tape;
	DfBuffer *object = &leftovers->result;
	int *taken;

	*result = record;
	leftovers->shadowed.len = 0;
	if (record.data[0] != '{' || !may_meet_columns(leftovers->spec, record))
		return DF_OK;
	DF_TRY(visit_fields(leftovers, record, err));
	DF_TRY(choose_fields(leftovers, err));

	taken = DF_ITEMS(&leftovers->taken, int);
	for (int i = 0; i < nconstants; i++)
		taken[constants[i].column] = 0;
	object->len = 0;
	for (size_t i = 1; i < DF_COUNT(&leftovers->visits, DfShapeVisit); i++)
	{
		DfShapeVisit visit = DF_ITEMS(&leftovers->visits, DfShapeVisit)[i];
		Taker taker = taker_of(leftovers, visit.node_id);

		if (taker.column >= 0 && taken[taker.column] == visit.node_id)
			continue;
		if (taker.shadowed)
		{
			add_shadowed(
				&leftovers->shadowed,
				(DfShadowedField){
					df_shape_node(leftovers->names, visit.node_id)->name,
					df_json_span(tape, visit.token,
								 df_json_skip(tape, visit.token))});
			continue;
		}
		df_buffer_append_char(object, object->len == 0 ? '{' : ',');
		df_buffer_append_string(object,
								df_json_span(tape, visit.token - 2,
											 df_json_skip(tape, visit.token)));
	}
	if (object->len > 0)
		df_buffer_append_char(object, '}');
	*result = df_buffer_string(object);
	if (record.len > MAX_KEPT_TAPE_TEXT)
		df_json_tape_free(&leftovers->tape);
	DF_TRY(df_buffer_check(&leftovers->shadowed, err));
	return df_buffer_check(object, err);
}

void
df_leftovers_free(DfLeftovers *leftovers)
{
	df_shape_free(leftovers->names);
	df_buffer_free(&leftovers->shadowed);
	df_buffer_free(&leftovers->takers);
	df_buffer_free(&leftovers->visits);
	df_buffer_free(&leftovers->taken);
	df_buffer_free(&leftovers->record);
	df_buffer_free(&leftovers->result);
	df_json_tape_free(&leftovers->tape);
}
