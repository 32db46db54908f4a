/*-------------------------------------------------------------------------
 *
 * escape.c
 *	  The escapes in JSON strings.
 *
 *-------------------------------------------------------------------------
 */
#include "format/json/escape.h"

#include <utf8proc.h>

#define UNICODE_ESCAPE_BYTES ((size_t) 6)

/* The code of a "\uXXXX" at this offset, or -1. */
static inline int32_t
read_code_unit(DfString text, size_t offset)
{
	const char *escape = text.data + offset;
	int32_t code = 0;

	if (text.len - offset < UNICODE_ESCAPE_BYTES || escape[0] != '\\' ||
		escape[1] != 'u')
		return -1;
#pragma GCC unroll 4
	for (size_t i = 2; i < UNICODE_ESCAPE_BYTES; i++)
	{
		/* One more than each digit's value. */
		static const uint8_t digits[256] = {
			['0'] = 1, 2,  3,  4,  5,  6,		   7,  8,  9,  10, ['A'] = 11,
			12,		   13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
		int digit = digits[(uint8_t) escape[i]];

		if (digit == 0)
			return -1;
		code = code * 16 + digit - 1;
	}
	return code;
}

size_t
df_json_read_escape(DfString text, int32_t *code)
{
	static const uint8_t meanings[256] = {
		['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
		['f'] = '\f', ['n'] = '\n',	 ['r'] = '\r', ['t'] = '\t'};

	*code = text.len < 2 ? 0 : meanings[(uint8_t) text.data[1]];
	if (*code != 0)
		return 2;

	*code = read_code_unit(text, 0);
	if (*code >= 0xD800 && *code <= 0xDBFF)
	{
		int32_t low = read_code_unit(text, UNICODE_ESCAPE_BYTES);

		if (low >= 0xDC00 && low <= 0xDFFF)
		{
			*code = 0x10000 + ((*code - 0xD800) << 10) + (low - 0xDC00);
			return 2 * UNICODE_ESCAPE_BYTES;
		}
	}
	return *code < 0 ? 0 : UNICODE_ESCAPE_BYTES;
}

/*
 * Take a piece off the text: an escape, whose bytes go in "decoded" and whose
 * code in *code, or else all that precedes the next, with a code of -1.
 */
static inline DfString
take_piece(DfString *text, utf8proc_uint8_t decoded[4], int32_t *code)
{
	size_t len = text->data[0] == '\\' ? df_json_read_escape(*text, code) : 0;
	DfString piece = *text;

	if (len > 0)
		piece = (DfString){(const char *) decoded,
						   (size_t) utf8proc_encode_char(*code, decoded)};
	else
	{
		const char *escape = memchr(text->data + 1, '\\', text->len - 1);

		if (escape != NULL)
			piece.len = (size_t) (escape - text->data);
		len = piece.len;
		*code = -1;
	}
	df_string_advance(text, len);
	return piece;
}

bool
df_json_is_storable(DfString escaped, DfString *escape)
{
	utf8proc_uint8_t decoded[4];
	int32_t code;

	while (escaped.len > 0)
	{
		*escape = (DfString){escaped.data, UNICODE_ESCAPE_BYTES};
		take_piece(&escaped, decoded, &code);
		if (!df_json_code_is_storable(code))
			return false;
	}
	return true;
}

size_t
df_json_unescape(DfString escaped, char *out)
{
	size_t len = 0;
	int32_t code;

	while (escaped.len > 0)
	{
		DfString piece =
			take_piece(&escaped, (utf8proc_uint8_t *) out + len, &code);

		if (code < 0)
			memmove(out + len, piece.data, piece.len);
		len += piece.len;
	}
	return len;
}

bool
df_json_string_equal(DfString escaped, DfString plain)
{
	utf8proc_uint8_t decoded[4];
	int32_t code;

	while (escaped.len > 0)
	{
		DfString piece = take_piece(&escaped, decoded, &code);

		if (!df_string_starts_with(plain, piece))
			return false;
		df_string_advance(&plain, piece.len);
	}
	return plain.len == 0;
}
