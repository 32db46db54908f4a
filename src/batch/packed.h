/*-------------------------------------------------------------------------
 *
 * packed.h
 *	  Columns as plain bytes, which can wait in little room or in a file.
 *
 * A pack is a count of up to DF_BATCH_ROWS rows, and then each column's
 * entries for them.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_PACKED_H
#define DF_BATCH_PACKED_H

#include "base/arena.h"
#include "base/buffer.h"
#include "batch/digits.h"
#include "batch/vector.h"

/* Each piece is one or more whole packs, and is padded. */
typedef struct DfPackedRows
{
	size_t npieces;
	const DfString *pieces;
	size_t nrows;
	size_t size; /* of all pieces */
} DfPackedRows;

/* Where a pack's next column is. */
typedef struct DfPack
{
	int count;
	const char *cursor;
} DfPack;

/* Enough for these rows, into however many packs they are divided. */
extern size_t df_room_for_packs(const DfTypeId *types, const DfVector *columns,
								int ncolumns, const DfSelection *rows);

/* Make a pack at "to", where there is such room and padding. */
extern DfString df_pack_rows(const DfTypeId *types, const DfVector *columns,
							 int ncolumns, const uint32_t *rows, int count,
							 char *to);

/* Take a pack off the front of a piece. */
extern DfPack df_take_pack(DfString *piece);

/*
 * Take the next column into a vector, from entry "first" on.  Its text stays in
 * the pack.  Returns whether all the entries are DF_VALUE.
 */
extern bool df_unpack_column(DfPack *pack, DfTypeId type,
							 const DfVector *vector, size_t first);

/* Give a vector arrays for so many entries.  False on failure. */
extern bool df_allocate_vector(DfVector *vector, size_t count, DfArena *arena);

/* Copy padded text to where there is room for DF_PADDING more bytes. */
static inline char *
df_copy_padded(char *to, const char *from, size_t len)
{
	if (len <= 32)
		memcpy(to, from, 32);
	else
		memcpy(to, from, len);
	return to + len;
}

static DF_ALWAYS_INLINE void
df_prefetch(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += 64)
		__builtin_prefetch((const char *) start + at);
}

/* As df_string_equal(), but quicker for short text.  Both are padded. */
static inline bool
df_padded_equal(DfString a, DfString b)
{
	typedef uint64_t ShortText __attribute__((vector_size(32)));
	static const int64_t masks[8] = {-1, -1, -1, -1};
	ShortText left;
	ShortText right;
	ShortText keep;
	ShortText differences;

	if (a.len != b.len)
		return false;
	if (a.len > sizeof(ShortText))
		return memcmp(a.data, b.data, a.len) == 0;

	/* Without a branch on the length, which would be mispredicted. */
	memcpy(&left, a.data, sizeof(left));
	memcpy(&right, b.data, sizeof(right));
	memcpy(&keep, (const char *) masks + sizeof(keep) - a.len, sizeof(keep));
	differences = (left ^ right) & keep;
	return (differences[0] | differences[1] | differences[2] |
			differences[3]) == 0;
}

#endif
