/*-------------------------------------------------------------------------
 *
 * casts.h
 *	  Glue's types, and casts of JSON values to them.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TRANSFORMS_CASTS_H
#define DF_PG_TRANSFORMS_CASTS_H

#include "pg/transforms/document.h"

typedef struct DfCast DfCast;

/* To a type such as long or decimal(10,2), for the values at a path. */
extern DfCast *df_cast_create(DfString type_name, const char *path,
							  bool null_on_error);

/* Null stays null. */
extern DfJson df_cast(const DfCast *cast, const DfJson *value);

/* A value that cannot be had: null, or an error with this message. */
extern DfJson df_cast_fail(const DfCast *cast, const char *message);

/* Whether JSON has the type, so that a value can be of it without a cast. */
extern bool df_cast_is_native(const DfCast *cast);

/* The value if it is of that type already, or else null. */
extern DfJson df_project(const DfCast *cast, const DfJson *value);

/* Glue's name for the type of a value that is not null. */
extern const char *df_glue_type_name(const DfJson *value);

#endif
