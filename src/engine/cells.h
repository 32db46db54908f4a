/*-------------------------------------------------------------------------
 *
 * cells.h
 *	  The rows of a flattened table, as a run of bytes.
 *
 * The columns of a table are not known until its last row has been seen, so a
 * row is a DF_CELL_ROW and then a cell for each value that is not null, tagged
 * with the value's node in the shape.  Cells are not aligned.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_CELLS_H
#define DF_ENGINE_CELLS_H

#include "base/buffer.h"
#include "base/limits.h"

typedef enum DfCellKind
{
	/* Text in UTF-8. */
	DF_CELL_NUMBER,
	DF_CELL_STRING, /* unescaped */
	DF_CELL_BOOLEAN,
	DF_CELL_STRUCT, /* an object without fields, which nothing else shows */
	DF_CELL_JSON,	/* a value that is not opened */

	DF_CELL_OPAQUE, /* bytes that only the caller understands */
	DF_CELL_ARRAY,	/* an int64_t: the array's key, counting from 0 */
	DF_CELL_ROW,	/* a DfRowStart; empty in the root table */
	DF_NCELL_KINDS
} DfCellKind;

typedef struct __attribute__((packed)) DfRowStart
{
	int64_t key;
	int32_t index;
} DfRowStart;

/* A node and a kind as one number: what decides a cell's column. */
#define DF_CELL_TAG(node, kind) ((uint32_t) (node) *DF_NCELL_KINDS + (kind))

/* A header is the tag above the length; a long cell's length follows it. */
#define DF_CELL_LENGTH_BITS 12
#define DF_CELL_LONG ((1 << DF_CELL_LENGTH_BITS) - 1)
#define DF_MAX_CELL_HEADER_BYTES (2 * sizeof(uint32_t))

_Static_assert(DF_CELL_TAG(DF_MAX_SHAPE_PATHS + 1, 0) <= UINT32_MAX >>
				   DF_CELL_LENGTH_BITS,
			   "every tag must fit in a header");

typedef struct DfCell
{
	uint32_t tag;
	uint32_t len;
	char *data;
} DfCell;

/* Returns where the cell's contents go. */
static inline char *
df_write_cell_header(char *out, uint32_t tag, size_t len)
{
	uint32_t words[2] = {tag << DF_CELL_LENGTH_BITS |
							 (uint32_t) DF_MIN(len, DF_CELL_LONG),
						 (uint32_t) len};

	memcpy(out, words, sizeof(words));
	return out + (len < DF_CELL_LONG ? sizeof(uint32_t) : sizeof(words));
}

/* Read the cell at *next, and step over it. */
static inline DfCell
df_read_cell(char **next)
{
	DfCell cell = {.data = *next + sizeof(uint32_t)};
	uint32_t header;

	memcpy(&header, *next, sizeof(header));
	cell.tag = header >> DF_CELL_LENGTH_BITS;
	cell.len = header & DF_CELL_LONG;
	if (DF_UNLIKELY(cell.len == DF_CELL_LONG))
	{
		memcpy(&cell.len, cell.data, sizeof(cell.len));
		cell.data += sizeof(cell.len);
	}
	*next = cell.data + cell.len;
	return cell;
}

static inline DfCellKind
df_cell_kind(DfCell cell)
{
	return (DfCellKind) (cell.tag % DF_NCELL_KINDS);
}

#endif
