/*-------------------------------------------------------------------------
 *
 * hash.h
 *	  Hashing for tables in memory.  The values must not be stored.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_HASH_H
#define DF_BASE_HASH_H

#include <endian.h>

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

/* Quicker for short text, which must be padded. */
static inline uint64_t
df_hash_padded(DfString text, uint64_t seed)
{
	uint64_t word;

	if (text.len - 1 >= sizeof(word))
		return df_hash_bytes(text, seed);
	memcpy(&word, text.data, sizeof(word));
	return df_hash_integer(htole64(word) << (64 - 8 * text.len),
						   seed + text.len);
}

#endif
