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

void
df_begin_pack(DfBuffer *out, int count)
{
	df_buffer_append(out, &(Header){.count = (uint16_t) count}, sizeof(Header));
}

DfStatus
df_end_pack(DfBuffer *out, DfError *err)
{
	DF_TRY(df_buffer_check(out, err));
	DF_ITEMS(out, Header)->size = out->len;
	return DF_OK;
}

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
gather(char *to, const void *array, size_t width, const uint16_t *rows,
	   int count)
{
	for (int i = 0; i < count; i++, to += width)
		memcpy(to, (const char *) array + rows[i] * width, width);
	return to;
}

static void
pack_text(DfBuffer *out, DfTypeId type, DfVector vector, const uint16_t *rows,
		  int count)
{
	size_t size = 0;
	char *to;

	for (int i = 0; i < count; i++)
	{
		if (df_holds_text(type, vector.states[rows[i]]))
			size += vector.sizes[rows[i]];
	}
	if (!df_buffer_reserve(out, size))
		return;
	to = out->data + out->len;
	for (int i = 0; i < count; i++)
	{
		int row = rows[i];

		if (df_holds_text(type, vector.states[row]))
			to = df_copy_padded(to, vector.values[row].text, vector.sizes[row]);
	}
	out->len += size;
}

void
df_pack_column(DfBuffer *out, DfTypeId type, const DfVector *vector,
			   const uint16_t *rows, int count)
{
	uint8_t states = 0;
	int flags;
	char *to;

	if (!df_buffer_reserve(out, 1 + (size_t) count * MAX_ENTRY_BYTES))
		return;
	for (int i = 0; i < count; i++)
		states |= vector->states[rows[i]];
	flags = choose_flags(type, states);

	to = out->data + out->len;
	*to++ = (char) flags;
	if (flags & HAS_STATES)
		to = gather(to, vector->states, 1, rows, count);
	if (flags & HAS_SIZES)
		to = gather(to, vector->sizes, sizeof(uint32_t), rows, count);
	if (flags & HAS_VALUES)
		to = gather(to, vector->values, sizeof(DfValue), rows, count);
	out->len = (size_t) (to - out->data);
	if (flags & HAS_TEXT)
		pack_text(out, type, *vector, rows, count);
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
