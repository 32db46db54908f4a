/*-------------------------------------------------------------------------
 *
 * assembly.h
 *	  Put a list, map, struct or variant back together from its leaves, as JSON.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_ASSEMBLY_H
#define DF_FORMAT_PARQUET_ASSEMBLY_H

#include "format/json/tape.h"
#include "format/parquet/schema.h"

typedef struct DfSlot
{
	const char *data; /* padded; NULL if the slot has no value */
	uint32_t len;
	uint16_t definition;
	uint16_t repetition;
} DfSlot;

/* The slots that one leaf has left in a row. */
typedef struct DfSlotCursor
{
	const DfSlot *next;
	const DfSlot *end;
} DfSlotCursor;

/* Zeroed, it is ready. */
typedef struct DfAssembler
{
	DfBuffer json; /* the result, which may not be valid UTF-8 */
	DfJsonTape tape;
} DfAssembler;

/*
 * "cursors" has one for each leaf of the node.  Unless the node is part of a
 * list or map, its value must use them up.
 */
extern DfStatus df_assemble(DfAssembler *assembler, const DfSchemaNode *node,
							DfSlotCursor *cursors, bool is_part, DfError *err);
extern void df_assembler_free(DfAssembler *assembler);

static inline DfString
df_slot_value(const DfSlot *slot)
{
	return (DfString){slot->data, slot->len};
}

#endif
