/*-------------------------------------------------------------------------
 *
 * leftovers.h
 *	  The fields of a record that no column of its table takes.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_LEFTOVERS_H
#define DF_ENGINE_LEFTOVERS_H

#include "format/shape/shape.h"
#include "format/spec.h"

/* A field that no column takes, though one has its name. */
typedef struct DfShadowedField
{
	DfString name; /* terminated */
	DfString json;
} DfShadowedField;

/* Set "spec", which must stay alive, and zero the rest. */
typedef struct DfLeftovers
{
	const DfReadSpec *spec;
	DfBuffer shadowed; /* of DfShadowedField, in the last record */

	DfShape *names;	 /* of the fields seen so far */
	DfBuffer takers; /* for each of those */
	DfBuffer visits;
	DfBuffer taken; /* for each column: its field's id, or 0 */
	DfBuffer record;
	DfBuffer result;
	DfJsonTape tape;
} DfLeftovers;

/*
 * A JSON object of those fields that are not shadowed, or empty text if there
 * are none; any other value is left over as a whole.  The columns among the
 * "constants" take no field.  The results last until the next call.
 */
extern DfStatus df_find_leftovers(DfLeftovers *leftovers, DfString record,
								  const DfConstant *constants, int nconstants,
								  DfString *result, DfError *err);

extern void df_leftovers_free(DfLeftovers *leftovers);

#endif
