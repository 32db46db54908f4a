/*-------------------------------------------------------------------------
 *
 * guard.h
 *	  Shield a conversion from the session's settings, and catch its errors.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TYPES_GUARD_H
#define DF_PG_TYPES_GUARD_H

#include "pg/types/input.h"

typedef bool (*DfAttempt)(void *argument, DfInputFailure *failure);

/*
 * Run an attempt, and turn an error that blames the value into false.  Unless
 * "runs_user_code", the attempt must hold nothing but memory when it raises.
 * *failure must be zeroed; a hint that the attempt leaves there is kept.
 */
extern bool df_guard(DfAttempt attempt, void *argument, bool runs_user_code,
					 DfInputFailure *failure);

/* These fill in *failure, and return false. */
extern bool df_refuse(DfInputFailure *failure, int sqlerrcode,
					  const char *format, ...) pg_attribute_printf(3, 4);
extern bool df_refuse_for(DfInputFailure *failure, const ErrorData *error);

/* Change a setting until df_input_end() is called for the innermost level. */
extern void df_pin_setting(const char *name, const char *value);

#endif
