/*-------------------------------------------------------------------------
 *
 * variant.h
 *	  Write values in the Variant binary encoding as JSON.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_VARIANT_H
#define DF_FORMAT_PARQUET_VARIANT_H

#include "base/buffer.h"

/* Both strings are padded.  Whether text is UTF-8 is not checked. */
extern DfStatus df_append_variant(DfBuffer *json, DfString metadata,
								  DfString value, DfError *err);

/* Refuse to go on with a nested value that has grown too large. */
extern DfStatus df_check_nested_size(const DfBuffer *json, DfError *err);

#endif
