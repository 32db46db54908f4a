/*-------------------------------------------------------------------------
 *
 * tape.h
 *	  Check JSON text, and index it so that it can be walked without checks.
 *
 * A token is a bracket, colon or comma, a string, or a scalar (a number or
 * literal), and is known by its number.  A container's first element or name is
 * the token after its bracket, and a name's value is two tokens after it.
 *
 * A zeroed DfJsonTape is ready, and can be used for one text after another.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_JSON_TAPE_H
#define DF_FORMAT_JSON_TAPE_H

#include "base/buffer.h"

/* The objects and arrays that are open at some point of a text. */
typedef struct DfJsonNesting
{
	int depth;		  /* at most 32 */
	uint32_t objects; /* bit d: the one entered from depth d is an object */
} DfJsonNesting;

typedef enum DfJsonFault
{
	DF_JSON_NO_FAULT,
	DF_JSON_SYNTAX,
	DF_JSON_TOO_DEEP /* past DF_MAX_NESTING */
} DfJsonFault;

typedef struct DfJsonTape
{
	DfString text;

	/* By token.  After the last come the length of the text, and a NUL. */
	const uint32_t *offsets;
	const char *kinds;		/* its first character */
	const uint32_t *closes; /* of an opening bracket; if none, "ntokens" */
	uint32_t ntokens;

	/*
	 * The tokens before this one are whole and in a proper order, though the
	 * text may end before their values do.  Any fault lies in this one.
	 */
	uint32_t nvalid;
	DfJsonFault fault;

	bool has_escapes;
	bool has_unstorable; /* false if df_json_is_storable for every string */

	DfBuffer offset_buffer;
	DfBuffer kind_buffer;
	DfBuffer close_buffer;
} DfJsonTape;

/*
 * Index any number of values, up to the first fault.  The text must be padded.
 * Whether it is UTF-8 is not checked.
 *
 * Unless "whole", it is cut from a longer text, perhaps within a token.  If
 * anything encloses it, then it starts just after a value.
 */
extern DfStatus df_json_scan(DfJsonTape *tape, DfString text, bool whole,
							 DfJsonNesting enclosing, DfError *err);
extern void df_json_tape_free(DfJsonTape *tape);

/*
 * Whether a text is one whole and valid value of the tape's.  The search begins
 * at *token, which is set to that value.
 */
extern bool df_json_find_value(const DfJsonTape *tape, DfString text,
							   uint32_t *token);

/* The first half of df_json_scan, which checks each token by itself. */
extern DfStatus df_json_tokenize(DfJsonTape *tape, DfString text, bool whole,
								 DfError *err);

static inline bool
df_json_is_space(char c)
{
	return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Square and curly brackets differ in one bit. */
static inline bool
df_json_is_open(char kind)
{
	return (kind | 0x20) == '{';
}

static inline bool
df_json_is_close(char kind)
{
	return (kind | 0x20) == '}';
}

/* The offset of the first byte from "offset" on that is not white space. */
static inline size_t
df_json_skip_space(DfString text, size_t offset)
{
	while (offset < text.len && df_json_is_space(text.data[offset]))
		offset++;
	return offset;
}

static inline DfString
df_json_trim_end(DfString text)
{
	while (text.len > 0 && df_json_is_space(text.data[text.len - 1]))
		text.len--;
	return text;
}

/* The token after a value, which is valid if this is at most "nvalid". */
static inline uint32_t
df_json_skip(const DfJsonTape *tape, uint32_t value)
{
	return (df_json_is_open(tape->kinds[value]) ? tape->closes[value] : value) +
		   1;
}

/*
 * The next element of an array, or the next name of an object, after one of
 * its values; else its closing bracket.
 */
static inline uint32_t
df_json_next(const DfJsonTape *tape, uint32_t value)
{
	uint32_t next = df_json_skip(tape, value);

	return next + (tape->kinds[next] == ',');
}

/* The text from one token up to another, with any white space before that. */
static inline DfString
df_json_span(const DfJsonTape *tape, uint32_t first, uint32_t end)
{
	return (DfString){tape->text.data + tape->offsets[first],
					  tape->offsets[end] - tape->offsets[first]};
}

/* The text of a valid value or name. */
static inline DfString
df_json_text(const DfJsonTape *tape, uint32_t value)
{
	return df_json_trim_end(
		df_json_span(tape, value, df_json_skip(tape, value)));
}

/* What lies between the quotes of a string's text, still escaped. */
static inline DfString
df_json_unquote(DfString string)
{
	return (DfString){string.data + 1, string.len - 2};
}

#endif
