/*-------------------------------------------------------------------------
 *
 * leftovers.h
 *	  The fields of a record that no column of its table takes or is named for.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_LEFTOVERS_H
#define DF_ENGINE_LEFTOVERS_H

#include "format/shape/shape.h"
#include "format/spec.h"

/* Set "spec", which must stay alive, and zero the rest. */
typedef struct DfLeftovers
{
	const DfReadSpec *spec;

	DfShape *names;	 /* of the fields seen so far */
	DfBuffer takers; /* for each of those */
	DfBuffer visits;
	DfBuffer taken; /* for each column: the field that it takes */
	DfBuffer record;
	DfBuffer result;
	DfJsonTape tape;
} DfLeftovers;

/*
 * A JSON object of those fields, or empty text if there are none; any other
 * value is left over as a whole.  The result lasts until the next call.
 */
extern DfStatus df_find_leftovers(DfLeftovers *leftovers, DfString record,
								  DfString *result, DfError *err);

extern void df_leftovers_free(DfLeftovers *leftovers);

#endif
