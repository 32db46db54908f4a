/*-------------------------------------------------------------------------
 *
 * real.h
 *	  Write floating-point numbers as text, without the locale.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_REAL_H
#define DF_BASE_REAL_H

#include "base/buffer.h"

/*
 * The fewest digits that read back as the same number, spelt just as
 * PostgreSQL's float8out() and float4out() spell them.
 */
extern void df_append_double(DfBuffer *buffer, double number);
extern void df_append_float(DfBuffer *buffer, float number);

#endif
