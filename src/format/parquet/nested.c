/*-------------------------------------------------------------------------
 *
 * nested.c
 *	  Read a column that is a list, map, struct or variant, or is inside a list.
 *
 * The first request for a batch reads its slots of every leaf into a track.
 * Only the rows that are asked for are then searched and assembled.
 *
 *-------------------------------------------------------------------------
 */
#include "base/limits.h"
#include "base/names.h"
#include "base/text.h"
#include "batch/convert.h"
#include "format/json/escape.h"
#include "format/parquet/column.h"
#include "format/parquet/scalar.h"

typedef struct Track
{
	DfLeafReader reader;
	DfBuffer slots;
	DfBuffer row_starts; /* uint32_t: one for each row, then the end */
} Track;

static DfStatus
add_track(DfNestedColumn *nested, int leaf, DfColumnContext *context,
		  DfError *err)
{
	const DfProjection *projection = context->projection;

	if (DF_COUNT(&nested->tracks, Track) == (size_t) nested->ntracks)
		df_buffer_append(&nested->tracks, &(Track){0}, sizeof(Track));
	DF_TRY(df_buffer_check(&nested->tracks, err));

	df_leaf_begin(&DF_ITEMS(&nested->tracks, Track)[nested->ntracks++].reader,
				  projection->schema->leaves[leaf],
				  &context->inputs[projection->input_of_leaf[leaf]],
				  &context->codecs);
	return DF_OK;
}

DfStatus
df_nested_begin(DfNestedColumn *nested, const DfProjectedColumn *column,
				const DfType *type, DfColumnContext *context, DfError *err)
{
	nested->column = column;
	nested->type = type;
	nested->first_row = -1;
	nested->ntracks = 0;

	for (int i = 0; i < column->node->nleaves; i++)
		DF_TRY(add_track(nested, column->node->first_leaf + i, context, err));

	/* Innermost first, so that each lookup moves a prefix of the tracks. */
	for (int i = column->nlookups - 1; i >= 0; i--)
	{
		const DfSchemaNode *collection = column->lookups[i].collection;

		if (collection->kind == DF_NODE_MAP)
			DF_TRY(add_track(nested, collection->first_leaf, context, err));
	}
	return df_scratch(&nested->cursors, (size_t) nested->ntracks,
					  sizeof(DfSlotCursor)) != NULL ?
			   DF_OK :
			   df_no_memory(err);
}

void
df_nested_free(DfNestedColumn *nested)
{
	for (size_t i = 0; i < DF_COUNT(&nested->tracks, Track); i++)
	{
		Track *track = &DF_ITEMS(&nested->tracks, Track)[i];

		df_leaf_free(&track->reader);
		df_buffer_free(&track->slots);
		df_buffer_free(&track->row_starts);
	}
	df_buffer_free(&nested->tracks);
	df_buffer_free(&nested->cursors);
}

static DfStatus
too_large(DfError *err)
{
	return df_fail(err, DF_TOO_LARGE,
				   "nested values of %d rows take more than %zu MB",
				   DF_BATCH_ROWS, DF_MAX_PAGE_BYTES / DF_MB);
}

/* Only a dictionary outlives the next read, so copy any other values. */
static bool
keep_values(DfSlots *slots, DfArena *arena)
{
	DfLeafValues *values = &slots->values;
	DfString *strings;

	if (slots->codes != NULL || slots->nvalues == 0)
		return true;
	if (values->strings == NULL)
	{
		values->fixed = df_arena_copy(
			arena, (DfString){values->fixed, slots->nvalues * values->width});
		return values->fixed != NULL;
	}

	strings = df_arena_alloc(arena, slots->nvalues * sizeof(DfString));
	for (size_t i = 0; strings != NULL && i < slots->nvalues; i++)
	{
		strings[i].len = values->strings[i].len;
		strings[i].data = df_arena_copy(arena, values->strings[i]);
		if (strings[i].data == NULL || arena->size > DF_MAX_PAGE_BYTES)
			return false;
	}
	values->strings = strings;
	return strings != NULL;
}

/* Both of the track's buffers have room.  Neither loop branches on a level. */
static void
add_slots(Track *track, const DfSlots *slots)
{
	const DfSlots from = *slots;
	uint32_t defined = track->reader.leaf->definition;
	uint32_t first = (uint32_t) DF_COUNT(&track->slots, DfSlot);
	DfSlot *out = DF_ITEMS(&track->slots, DfSlot) + first;
	uint32_t *starts = DF_ITEMS(&track->row_starts, uint32_t);
	size_t nrows = DF_COUNT(&track->row_starts, uint32_t);
	uint16_t with_values[DF_BATCH_ROWS];
	size_t nvalues = 0;

	for (uint32_t i = 0; i < from.count; i++)
	{
		uint32_t level = from.definitions ? from.definitions[i] : defined;
		uint32_t repetition = from.repetitions ? from.repetitions[i] : 0;

		out[i] = (DfSlot){NULL, 0, (uint16_t) level, (uint16_t) repetition};
		with_values[nvalues] = (uint16_t) i;
		nvalues += level == defined;
		starts[nrows] = first + i;
		nrows += repetition == 0;
	}
	for (size_t i = 0; i < nvalues; i++)
	{
		DfString value =
			df_leaf_value(&from.values, from.codes ? from.codes[i] : i);

		out[with_values[i]].data = value.data;
		out[with_values[i]].len = (uint32_t) value.len;
	}
	starts[nrows] = first + (uint32_t) from.count;
	track->slots.len += from.count * sizeof(DfSlot);
	track->row_starts.len = nrows * sizeof(uint32_t);
}

/* *budget is what the tracks of the batch may still take, in bytes. */
static DfStatus
read_track(Track *track, const DfColumnContext *context, size_t *budget,
		   DfArena *arena, DfError *err)
{
	DfSlots slots;

	track->slots.len = 0;
	if (df_scratch(&track->row_starts, (size_t) context->nrows + 1,
				   sizeof(uint32_t)) == NULL)
		return df_no_memory(err);

	DF_TRY(df_leaf_skip_to(&track->reader, context->first_row, err));
	for (;;)
	{
		DF_TRY(df_leaf_read(&track->reader, context->first_row + context->nrows,
							&slots, err));
		if (slots.count == 0)
			return DF_OK;
		if (__builtin_sub_overflow(*budget, slots.count * sizeof(DfSlot),
								   budget))
			return too_large(err);
		if (!keep_values(&slots, arena) ||
			!df_buffer_reserve(&track->slots, slots.count * sizeof(DfSlot)))
			return arena->size > DF_MAX_PAGE_BYTES ? too_large(err) :
													 df_no_memory(err);
		add_slots(track, &slots);
	}
}

/* Move a cursor to a collection's next element.  False if it has no more. */
static bool
next_element(DfSlotCursor *cursor, const DfSchemaNode *collection)
{
	do
		cursor->next++;
	while (cursor->next < cursor->end &&
		   cursor->next->repetition > collection->repetition);
	return cursor->next < cursor->end &&
		   cursor->next->repetition == collection->repetition;
}

/* The position of a key in a map, or -1.  Of equal keys, the last counts. */
static int
find_key(DfSlotCursor *keys, const DfLookup *lookup, DfBuffer *text)
{
	const DfLeafType *type = &lookup->collection->children[0].type;
	int exact = -1;
	int loose = -1;
	int position = 0;

	do
	{
		DfString key = df_slot_value(keys->next);

		if (key.data != NULL && type->kind != DF_LEAF_STRING &&
			type->kind != DF_LEAF_BINARY)
		{
			text->len = 0;
			df_append_leaf_text(text, type, key);
			key = df_buffer_string(text);
		}
		if (key.data != NULL && df_string_equal(key, lookup->key))
			exact = position;
		else if (key.data != NULL && exact < 0 &&
				 df_names_match(key, lookup->key))
			loose = position;
		position++;
	} while (next_element(keys, lookup->collection));
	return exact >= 0 ? exact : loose;
}

/* Put the cursors at the column's value in a row.  False if it has none. */
static bool
seek_value(const DfNestedColumn *nested, int row, DfBuffer *scratch)
{
	const DfProjectedColumn *column = nested->column;
	DfSlotCursor *cursors = DF_ITEMS(&nested->cursors, DfSlotCursor);
	int ncursors = nested->ntracks;

	for (int i = 0; i < ncursors; i++)
	{
		const Track *track = &DF_ITEMS(&nested->tracks, Track)[i];
		const uint32_t *starts = DF_ITEMS(&track->row_starts, uint32_t);
		const DfSlot *slots = DF_ITEMS(&track->slots, DfSlot);

		cursors[i] =
			(DfSlotCursor){slots + starts[row], slots + starts[row + 1]};
	}
	for (int i = 0; i < column->nlookups; i++)
	{
		const DfLookup *lookup = &column->lookups[i];
		int position = lookup->index;

		if (lookup->collection->kind == DF_NODE_MAP &&
			(position = find_key(&cursors[--ncursors], lookup, scratch)) < 0)
			return false;
		for (; position > 0; position--)
		{
			for (int k = 0; k < ncursors; k++)
			{
				if (!next_element(&cursors[k], lookup->collection))
					return false;
			}
		}
	}
	return cursors->next->definition >= column->node->definition;
}

/* The column's path ends at a leaf, whose values keep their type. */
static DfStatus
load_leaves(DfNestedColumn *nested, DfColumnContext *context,
			const DfSelection *rows, DfVector *vector, DfArena *arena,
			DfError *err)
{
	const DfSlotCursor *cursor = DF_ITEMS(&nested->cursors, DfSlotCursor);
	DfBuffer *scratch = &context->assembler.json;
	size_t nrows = (size_t) context->nrows;
	DfString *strings = df_arena_alloc(arena, nrows * sizeof(DfString));
	uint32_t *indexes = df_arena_alloc(arena, nrows * sizeof(uint32_t));
	DfRowValues source = {{.strings = strings}, indexes, UINT32_MAX};

	if (strings == NULL || indexes == NULL)
		return df_no_memory(err);
	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->rows[i];

		indexes[row] = source.null_index;
		if (!seek_value(nested, row, scratch))
			continue;
		indexes[row] = (uint32_t) row;
		strings[row] = df_slot_value(cursor->next);
	}
	DF_TRY(df_buffer_check(scratch, err));
	return df_map_rows(&nested->column->mapping, &source, rows, vector, arena,
					   err);
}

/* A variant can also be a scalar, which is then treated as in a JSON file. */
static DfStatus
keep_json(DfString json, DfTypeId type, DfArena *arena, DfScalar *scalar,
		  DfError *err)
{
	char *copy;

	if (json.data[0] == 'n')
		return DF_OK;
	if (arena->size > DF_MAX_PAGE_BYTES)
		return too_large(err);
	if ((copy = df_arena_copy(arena, json)) == NULL)
		return df_no_memory(err);

	if (json.data[0] == '"' && type != DF_TYPE_JSON)
		json.len = df_json_unescape(df_json_unquote(json), copy);
	*scalar = (DfScalar){{.text = copy},
						 (uint32_t) json.len,
						 df_json_is_open(json.data[0]) ? DF_NESTED : DF_RAW};
	if (df_valid_text_length((DfString){copy, json.len}) < json.len)
		scalar->state = DF_GARBLED;
	return DF_OK;
}

static DfStatus
load_json(DfNestedColumn *nested, DfAssembler *assembler,
		  const DfSelection *rows, DfVector *vector, DfArena *arena,
		  DfError *err)
{
	const DfProjectedColumn *column = nested->column;

	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->rows[i];
		DfScalar scalar = {.state = DF_NULL};

		if (seek_value(nested, row, &assembler->json))
		{
			DF_TRY(df_assemble(assembler, column->node,
							   DF_ITEMS(&nested->cursors, DfSlotCursor),
							   column->nlookups > 0, err));
			DF_TRY(keep_json(df_buffer_string(&assembler->json),
							 nested->type->id, arena, &scalar, err));
		}
		vector->values[row] = scalar.value;
		vector->sizes[row] = scalar.size;
		vector->states[row] = (uint8_t) scalar.state;
	}
	DF_TRY(df_buffer_check(&assembler->json, err));
	return df_convert(nested->type, vector, rows, arena, err);
}

DfStatus
df_nested_load(DfNestedColumn *nested, DfColumnContext *context,
			   const DfSelection *rows, DfVector *vector, DfArena *arena,
			   DfError *err)
{
	if (nested->first_row != context->first_row)
	{
		size_t budget = DF_MAX_PAGE_BYTES;

		for (int i = 0; i < nested->ntracks; i++)
			DF_TRY(read_track(&DF_ITEMS(&nested->tracks, Track)[i], context,
							  &budget, arena, err));
		nested->first_row = context->first_row;
	}
	if (nested->column->node->kind == DF_NODE_LEAF)
		return load_leaves(nested, context, rows, vector, arena, err);
	return load_json(nested, &context->assembler, rows, vector, arena, err);
}
