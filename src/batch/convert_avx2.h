/*-------------------------------------------------------------------------
 *
 * convert_avx2.h
 *	  Convert numbers of up to 16 bytes, each in one vector register.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_CONVERT_AVX2_H
#define DF_BATCH_CONVERT_AVX2_H

#include "base/cpu.h"
#include "batch/vector.h"

/* A first pass for df_convert().  True if it has left nothing to do. */
extern bool df_convert_numbers_avx2(const DfType *type, DfVector *vector,
									const DfSelection *rows);

#endif
