/*-------------------------------------------------------------------------
 *
 * spell.h
 *	  Fast conversion of the common types to text.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_SPELL_H
#define DF_BATCH_SPELL_H

#include "base/buffer.h"
#include "batch/vector.h"

/* The room that df_spell_value() needs. */
#define DF_MAX_SPELT_BYTES 48

/*
 * Spell what is in DfValue.integer as PostgreSQL would in ISO style and UTC,
 * but with "true" and "false".  Returns the end of the text.
 */
extern char *df_spell_value(DfTypeId type, DfValue value, uint32_t size,
							char *out);

/*
 * Append a date or timestamp in a pattern, on the clock of the type's zone.
 * False if reading that text would not give the value back.
 */
extern bool df_spell_in_pattern(const DfType *type,
								const struct DfTimePattern *pattern,
								int64_t value, DfBuffer *out);

/* Any scalar that is not NULL as text, which may be in "room". */
static inline DfString
df_spell_scalar(DfTypeId type, DfScalar scalar, char room[DF_MAX_SPELT_BYTES])
{
	if (df_holds_text(type, scalar.state))
		return df_scalar_text(scalar);
	return (DfString){
		room, (size_t) (df_spell_value(type, scalar.value, scalar.size, room) -
						room)};
}

#endif
