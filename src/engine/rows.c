/*-------------------------------------------------------------------------
 *
 * rows.c
 *	  Copy the surviving rows out of a batch.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/rows.h"

#include "batch/packed.h"

/* Returns the states of the rows, ORed together. */
static uint8_t
copy_entries(DfVector from, const DfSelection *selection, DfVector to)
{
	size_t count = (size_t) selection->count;
	uint8_t states = DF_VALUE;

	if (from.codes == NULL && df_selection_is_dense(selection))
	{
		memcpy(to.values, from.values, count * sizeof(DfValue));
		memcpy(to.sizes, from.sizes, count * sizeof(uint32_t));
		memcpy(to.states, from.states, count);
		return df_any_states(to.states, count);
	}
	for (size_t i = 0; i < count; i++)
	{
		uint32_t entry = df_vector_entry(&from, selection->rows[i]);

		to.values[i] = from.values[entry];
		to.sizes[i] = from.sizes[entry];
		states |= to.states[i] = from.states[entry];
	}
	return states;
}

/* Move the vector's text into the arena. */
static DF_ALWAYS_INLINE bool
copy_text(DfTypeId type, DfVector vector, int count, bool all_hold_text,
		  DfArena *arena)
{
	size_t size = 0;
	char *to;

	for (int i = 0; i < count; i++)
	{
		if (all_hold_text || df_holds_text(type, vector.states[i]))
			size += vector.sizes[i];
	}
	if ((to = df_arena_alloc(arena, size)) == NULL)
		return false;
	for (int i = 0; i < count; i++)
	{
		const char *from = vector.values[i].text;

		if (!all_hold_text && !df_holds_text(type, vector.states[i]))
			continue;
		vector.values[i].text = to;
		to = df_copy_padded(to, from, vector.sizes[i]);
	}
	return true;
}

/* Sets *unconverted if any entry is. */
static bool
copy_column(const DfRowsRequest *request, int column, DfVector *to,
			DfArena *arena, bool *unconverted)
{
	const DfSelection *selection = request->selection;
	DfTypeId type = request->spec->columns[column].type.id;
	uint8_t states;
	DfError err;

	if (!df_allocate_vector(to, (size_t) selection->count, arena))
		return false;
	states = copy_entries(*request->vectors[column], selection, *to);
	if (request->finishers != NULL && request->finishers[column] != NULL)
	{
		if (request->finishers[column](to, selection->count, request->decoder,
									   arena, &err) != DF_OK)
			return false;
		states = df_any_states(to->states, (size_t) selection->count);
	}
	*unconverted |= df_state_is_unconverted(states);

	if (type == DF_TYPE_TEXT && states == DF_VALUE)
		return copy_text(type, *to, selection->count, true, arena);
	if (type == DF_TYPE_TEXT || df_state_is_unconverted(states))
		return copy_text(type, *to, selection->count, false, arena);
	return true;
}

static bool
copy_columns(const DfRowsRequest *request, DfRows *rows, bool *unconverted)
{
	for (int i = 0; i < request->spec->ncolumns; i++)
	{
		if (request->vectors[i] != NULL &&
			!copy_column(request, i, &rows->columns[i], &rows->arena,
						 unconverted))
			return false;
	}
	return true;
}

static bool
find_origin(const DfRowsRequest *request, int row, DfArena *arena,
			DfOrigin *origin)
{
	request->decoder->ops->locate(request->decoder, row, &origin->line,
								  &origin->text);
	if (!request->spec->ignore_errors)
	{
		origin->text = (DfString){0};
		return true;
	}
	origin->text.data = df_arena_copy(arena, origin->text);
	return origin->text.data != NULL;
}

static bool
copy_origins(const DfRowsRequest *request, DfRows *rows)
{
	DfOrigin *origins =
		df_arena_alloc(&rows->arena, (size_t) rows->count * sizeof(DfOrigin));

	for (int i = 0; origins != NULL && i < rows->count; i++)
	{
		if (!find_origin(request, rows->positions[i], &rows->arena,
						 &origins[i]))
			return false;
	}
	rows->origins = origins;
	return origins != NULL;
}

static bool
copy_undecided(const DfRowsRequest *request, DfRows *rows)
{
	uint8_t *undecided = df_arena_alloc(&rows->arena, (size_t) rows->count);

	for (int i = 0; undecided != NULL && i < rows->count; i++)
		undecided[i] = request->undecided[rows->positions[i]];
	rows->undecided = undecided;
	return undecided != NULL;
}

static bool
copy_rejects(const DfRowsRequest *request, DfRows *rows)
{
	const DfBuffer *bad = &request->records->bad;
	size_t count = DF_COUNT(bad, DfBadRecord);
	DfReject *rejects = df_arena_alloc(&rows->arena, count * sizeof(DfReject));

	for (size_t i = 0; rejects != NULL && i < count; i++)
	{
		DfBadRecord *record = &rejects[i].record;

		*record = DF_ITEMS(bad, DfBadRecord)[i];
		record->message =
			df_arena_copy(&rows->arena, df_string(record->message));
		if (record->message == NULL ||
			!find_origin(request, record->row, &rows->arena,
						 &rejects[i].origin))
			return false;
	}
	rows->nrejects = (int) count;
	rows->rejects = rejects;
	return rejects != NULL;
}

static bool
fill_rows(const DfRowsRequest *request, DfRows *rows)
{
	size_t positions_size = (size_t) rows->count * sizeof(uint16_t);
	uint16_t *positions = df_arena_alloc(&rows->arena, positions_size);
	bool doubtful = request->undecided != NULL;

	rows->columns = df_arena_alloc_zero(
		&rows->arena, (size_t) request->spec->ncolumns * sizeof(DfVector));
	if (positions == NULL || rows->columns == NULL)
		return false;
	rows->positions =
		memcpy(positions, request->selection->rows, positions_size);

	return copy_columns(request, rows, &doubtful) &&
		   (request->undecided == NULL || copy_undecided(request, rows)) &&
		   (!doubtful || copy_origins(request, rows)) &&
		   copy_rejects(request, rows);
}

DfRows *
df_rows_new(int count)
{
	DfArena arena = {0};
	DfRows *rows = df_arena_alloc(&arena, sizeof(DfRows));

	if (rows != NULL)
		*rows = (DfRows){.arena = arena, .count = count, .thinning = 1};
	return rows;
}

DfStatus
df_rows_create(const DfRowsRequest *request, DfRows **rows, DfError *err)
{
	DfRows *result = df_rows_new(request->selection->count);

	if (result == NULL)
		return df_no_memory(err);
	if (!fill_rows(request, result))
	{
		df_rows_free(result);
		return df_no_memory(err);
	}
	*rows = result;
	return DF_OK;
}

DfStatus
df_rows_pack(const DfPacker *packer, const DfVector *const *vectors,
			 const DfSelection *selection, DfRows **rows, DfError *err)
{
	DfRows *result = df_rows_new(selection->count);
	DfStatus status;

	if (result == NULL)
		return df_no_memory(err);
	status = packer->pack(packer, vectors, selection, &result->arena,
						  &result->packed, err);
	if (status == DF_OK && result->packed != NULL)
		*rows = result;
	else
		df_rows_free(result);
	return status;
}

DfStatus
df_rows_add_groups(DfRows **rows, DfGroups *groups, DfError *err)
{
	if (groups == NULL)
		return DF_OK;
	if (*rows == NULL && (*rows = df_rows_new(0)) == NULL)
	{
		df_groups_free(groups);
		return df_no_memory(err);
	}
	(*rows)->groups = groups;
	return DF_OK;
}

size_t
df_rows_bytes(const DfRows *rows)
{
	return rows->arena.size +
		   (rows->shape != NULL ? rows->shape->arena.size : 0) +
		   (rows->groups != NULL ? df_groups_bytes(rows->groups) : 0);
}

void
df_rows_free(DfRows *rows)
{
	DfArena arena = rows->arena;

	df_groups_free(rows->groups);
	df_shape_free(rows->shape);
	df_arena_free(&arena);
}
