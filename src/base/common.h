/*-------------------------------------------------------------------------
 *
 * common.h
 *	  Definitions that every file of the core uses.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BASE_COMMON_H
#define DF_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define DF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define DF_MAX(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1. */
#define DF_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define DF_LENGTHOF(array) (sizeof(array) / sizeof((array)[0]))
#define DF_CONTAINER_OF(type, member, pointer) \
	((type *) ((char *) (pointer) -offsetof(type, member)))

#define DF_LIKELY(x) __builtin_expect((x) != 0, 1)
#define DF_UNLIKELY(x) __builtin_expect((x) != 0, 0)
#define DF_ALWAYS_INLINE inline __attribute__((always_inline))
#define DF_PRINTF(format_index, first_argument) \
	__attribute__((format(printf, format_index, first_argument)))

#define DF_KB ((size_t) 1024)
#define DF_MB (1024 * DF_KB)

/*
 * Readable bytes that follow the end of every DfBuffer, arena allocation and
 * text value in a vector, so that wide loads need no bounds check.  Their
 * contents are unspecified.
 */
#define DF_PADDING 64

/* Borrowed bytes, not terminated. */
typedef struct DfString
{
	const char *data;
	size_t len;
} DfString;

static inline DfString
df_string(const char *terminated)
{
	return (DfString){terminated, strlen(terminated)};
}

static inline bool
df_string_equal(DfString a, DfString b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

/* Byte order, with a prefix before the longer string. */
static inline int
df_string_compare(DfString a, DfString b)
{
	size_t common = DF_MIN(a.len, b.len);
	int order = common > 0 ? memcmp(a.data, b.data, common) : 0;

	return order != 0 ? order : DF_COMPARE(a.len, b.len);
}

static inline bool
df_string_starts_with(DfString string, DfString prefix)
{
	return string.len >= prefix.len &&
		   df_string_equal((DfString){string.data, prefix.len}, prefix);
}

static inline bool
df_string_ends_with(DfString string, DfString suffix)
{
	return string.len >= suffix.len &&
		   df_string_equal(
			   (DfString){string.data + string.len - suffix.len, suffix.len},
			   suffix);
}

/* Drop the first "len" bytes.  An empty string may have no data. */
static inline void
df_string_advance(DfString *string, size_t len)
{
	if (len > 0)
		*string = (DfString){string->data + len, string->len - len};
}

/* <ctype.h> follows the process locale, which worker threads must not read. */
static inline bool
df_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool
df_is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline char
df_ascii_lower(char c)
{
	return (char) (c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

/* The value of a hexadecimal digit, or -1. */
static inline int
df_hex_value(char c)
{
	c = df_ascii_lower(c);
	if (df_is_digit(c))
		return c - '0';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static inline DfString
df_string_trim(DfString string)
{
	while (string.len > 0 && df_is_space(string.data[string.len - 1]))
		string.len--;
	while (string.len > 0 && df_is_space(string.data[0]))
	{
		string.data++;
		string.len--;
	}
	return string;
}

#endif
