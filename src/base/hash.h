/*-------------------------------------------------------------------------
 *
 * hash.h
 *	  Hashing for tables in memory.  The values must not be stored.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_HASH_H
#define DF_BASE_HASH_H

#include "base/common.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t
df_hash_bytes(DfString bytes, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes.data, bytes.len, seed);
}

/* The high bits are the best mixed. */
static inline uint64_t
df_hash_integer(uint64_t number, uint64_t seed)
{
	__uint128_t product =
		(__uint128_t) (number ^ seed ^ UINT64_C(0xA0761D6478BD642F)) *
		UINT64_C(0x9E3779B97F4A7C15);
	uint64_t folded = (uint64_t) product ^ (uint64_t) (product >> 64);

	return (folded ^ (folded >> 32)) * UINT64_C(0xE7037ED1A0B428DB);
}

#endif
