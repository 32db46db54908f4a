/*-------------------------------------------------------------------------
 *
 * jsonb.h
 *	  Have the workers build jsonb.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_READ_JSONB_H
#define DF_PG_READ_JSONB_H

#include "engine/rows.h"

/* A DfFinisher for a column of type jsonb, in a database that is in UTF-8. */
extern DfStatus df_finish_jsonb(DfVector *vector, int count,
								const DfDecoder *decoder, DfArena *arena,
								DfError *err);

#endif
