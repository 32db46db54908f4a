/*-------------------------------------------------------------------------
 *
 * packed.c
 *	  Columns as plain bytes, which can wait in little room or in a file.
 *
 * A column is a set of flags, the arrays that the flags name, and
 * its text. Nothing is aligned.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/packed.h"

#define HAS_STATES 1
#define HAS_SIZES 2
#define HAS_VALUES 4
#define HAS_TEXT 8

#define MAX_ENTRY_BYTES (1 + sizeof(uint32_t) + sizeof(DfValue))

typedef struct __attribute__((packed)) Header
{
	uint64_t size : 48;
	uint64_t count : 16;
} Header;

DfPack
df_take_pack(DfString *piece)
{
	const Header *header = (const Header *) piece->data;

	df_string_advance(piece, header->size);
	return (DfPack){header->count, (const char *) (header + 1)};
}

static int
choose_flags(DfTypeId type, uint8_t states)
{
	int flags = states != DF_VALUE ? HAS_STATES : 0;

	if (type < DF_TYPE_TEXT)
		flags |= HAS_VALUES;
	if (type >= DF_TYPE_TEXT || df_state_is_unconverted(states))
		flags |= HAS_SIZES | HAS_TEXT;
	return type == DF_TYPE_DECIMAL ? flags | HAS_SIZES : flags;
}

static DF_ALWAYS_INLINE char *
gather(char *to, const void *array, size_t width, const uint32_t *entries,
	   int count)
{
	for (int i = 0; i < count; i++, to += width)
		memcpy(to, (const char *) array + entries[i] * width, width);
	return to;
}

static char *
pack_column(char *to, DfTypeId type, DfVector vector, const uint32_t *entries,
			int count)
{
	uint8_t states = 0;
	int flags;

	for (int i = 0; i < count; i++)
		states |= vector.states[entries[i]];
	flags = choose_flags(type, states);

	*to++ = (char) flags;
	if (flags & HAS_STATES)
		to = gather(to, vector.states, 1, entries, count);
	if (flags & HAS_SIZES)
		to = gather(to, vector.sizes, sizeof(uint32_t), entries, count);
	if (flags & HAS_VALUES)
		to = gather(to, vector.values, sizeof(DfValue), entries, count);
	for (int i = 0; (flags & HAS_TEXT) && i < count; i++)
	{
		uint32_t entry = entries[i];

		if (df_holds_text(type, vector.states[entry]))
			to = df_copy_padded(to, vector.values[entry].text,
								vector.sizes[entry]);
	}
	return to;
}

DfString
df_pack_rows(const DfTypeId *types, const DfVector *columns, int ncolumns,
			 const uint32_t *rows, int count, char *to)
{
	Header *header = (Header *) to;
	uint32_t codes[DF_BATCH_ROWS];

	to += sizeof(Header);
	for (int i = 0; i < ncolumns; i++)
	{
		if (columns[i].codes != NULL)
			(void) gather((char *) codes, columns[i].codes, sizeof(uint32_t),
						  rows, count);
		to = pack_column(to, types[i], columns[i],
						 columns[i].codes != NULL ? codes : rows, count);
	}
	*header = (Header){(size_t) (to - (char *) header), (uint16_t) count};
	return (DfString){(char *) header, header->size};
}

static size_t
count_text_bytes(DfTypeId type, DfVector vector, const DfSelection *rows)
{
	size_t size = 0;

	for (int i = 0; i < rows->count; i++)
	{
		uint32_t entry = df_vector_entry(&vector, rows->rows[i]);

		if (df_holds_text(type, vector.states[entry]))
			size += vector.sizes[entry];
	}
	return size;
}

size_t
df_room_for_packs(const DfTypeId *types, const DfVector *columns, int ncolumns,
				  const DfSelection *rows)
{
	size_t size = (size_t) rows->count *
				  (sizeof(Header) + (size_t) ncolumns * (1 + MAX_ENTRY_BYTES));

	for (int i = 0; i < ncolumns; i++)
	{
		if (choose_flags(types[i], df_states_of_rows(&columns[i], rows)) &
			HAS_TEXT)
			size += count_text_bytes(types[i], columns[i], rows);
	}
	return size;
}

static inline const char *
take(const char *from, void *array, size_t size)
{
	memcpy(array, from, size);
	return from + size;
}

bool
df_unpack_column(DfPack *pack, DfTypeId type, const DfVector *vector,
				 size_t first)
{
	int count = pack->count;
	const char *from = pack->cursor;
	int flags = (uint8_t) *from++;
	uint8_t *states = vector->states + first;
	uint32_t *sizes = vector->sizes + first;
	DfValue *values = vector->values + first;

	if (flags & HAS_STATES)
		from = take(from, states, (size_t) count);
	else
		memset(states, DF_VALUE, (size_t) count);
	if (flags & HAS_SIZES)
		from = take(from, sizes, (size_t) count * sizeof(uint32_t));
	if (flags & HAS_VALUES)
		from = take(from, values, (size_t) count * sizeof(DfValue));

	for (int i = 0; (flags & HAS_TEXT) && i < count; i++)
	{
		if (!df_holds_text(type, states[i]))
			continue;
		values[i].text = from;
		from += sizes[i];
	}
	pack->cursor = from;
	return !(flags & HAS_STATES);
}

bool
df_allocate_vector(DfVector *vector, size_t count, DfArena *arena)
{
	*vector =
		(DfVector){.values = df_arena_alloc(arena, count * MAX_ENTRY_BYTES)};
	if (vector->values == NULL)
		return false;
	vector->sizes = (uint32_t *) (vector->values + count);
	vector->states = (uint8_t *) (vector->sizes + count);
	return true;
}
