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
#include "batch/vector.h"

/* Each piece is one or more whole packs, and is padded. */
typedef struct DfPackedRows
{
	size_t npieces;
	const DfString *pieces;
	size_t nrows;
	size_t size; /* of all pieces */
} DfPackedRows;

static inline void
df_begin_pack(DfBuffer *out, int count)
{
	df_buffer_append(out, &count, sizeof(count));
}

/* Append these rows of a vector without codes. */
extern void df_pack_column(DfBuffer *out, DfTypeId type, const DfVector *vector,
						   const uint16_t *rows, int count);

/* Start on the pack at *cursor, and return its count. */
static inline int
df_open_pack(const char **cursor)
{
	int count;

	memcpy(&count, *cursor, sizeof(count));
	*cursor += sizeof(count);
	return count;
}

/*
 * Take the next column into a vector, from entry "first" on.  Its text stays in
 * the pack.  Returns whether all the entries are DF_VALUE.
 */
extern bool df_unpack_column(const char **cursor, DfTypeId type, int count,
							 const DfVector *vector, size_t first);

/* Pass over the next column. */
extern void df_skip_column(const char **cursor);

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

#endif
