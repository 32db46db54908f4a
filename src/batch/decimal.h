/*-------------------------------------------------------------------------
 *
 * decimal.h
 *	  Decimal results whose digits follow rules of PostgreSQL's own.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_DECIMAL_H
#define DF_BATCH_DECIMAL_H

#include "batch/vector.h"

/*
 * The nearest with 15 significant digits, less the zeros at its end.  False if
 * the float is very large or very small.
 */
extern bool df_decimal_of_double(double real, DfScalar *decimal);

#endif
