/*-------------------------------------------------------------------------
 *
 * tokens.c
 *	  Find the tokens of JSON text, and check each by itself.
 *
 * Masks vouch for nearly everything: strings without escapes, and plain decimal
 * numbers.  Only what is left is looked at a byte at a time.
 *
 *-------------------------------------------------------------------------
 */
#include "format/json/escape.h"
#include "format/json/blocks.h"
#include "format/json/tape.h"

/* The tape grows by the most that this much text could need. */
#define SLICE_BYTES (8 * DF_KB)

/* Few blocks have more. */
#define USUAL_TOKENS 32

#define NO_FAULT SIZE_MAX

/* What the masks leave open in a block. */
typedef struct Doubts
{
	size_t block;
	uint64_t scalars;
	uint64_t escaped;  /* the characters after backslashes */
	uint64_t controls; /* within strings */
} Doubts;

typedef struct Tokenizer
{
	DfJsonTape *tape;
	bool whole;

	size_t start; /* of the slice */
	size_t end;
	size_t scalars_end; /* of the last scalar that was checked */
	size_t escapes_end; /* likewise; a surrogate pair is one escape */
	size_t fault;		/* an offset within the first bad token */

	DfJsonStrings strings;
	uint64_t scalar_carry;

	/* Settling these later keeps calls out of the loop over blocks. */
	Doubts *doubts;
	size_t ndoubts;
} Tokenizer;

static inline bool
ends_scalar(char c)
{
	static const bool ends[256] = {
		[' '] = true, ['\t'] = true, ['\n'] = true, ['\r'] = true,
		['"'] = true, [','] = true,	 [':'] = true,	['['] = true,
		[']'] = true, ['{'] = true,	 ['}'] = true};

	return ends[(uint8_t) c];
}

/* Advance past one or more digits. */
static bool
take_digits(const char **next, const char *end)
{
	const char *start = *next;

	while (*next < end && df_is_digit(**next))
		++*next;
	return *next > start;
}

static bool
take_either(const char **next, const char *end, char a, char b)
{
	if (*next == end || (**next != a && **next != b))
		return false;
	++*next;
	return true;
}

static bool
is_number(const char *next, const char *end)
{
	take_either(&next, end, '-', '-');
	if (!take_either(&next, end, '0', '0') && !take_digits(&next, end))
		return false;
	if (take_either(&next, end, '.', '.') && !take_digits(&next, end))
		return false;
	if (take_either(&next, end, 'e', 'E'))
	{
		take_either(&next, end, '+', '-');
		if (!take_digits(&next, end))
			return false;
	}
	return next == end;
}

/*
 * The length of the literal that the padded text starts with, or 0.  Which one
 * it is cannot be predicted, so this does not branch on that.
 */
static inline size_t
literal_length(const char *text)
{
	bool four = (memcmp(text, "true", 4) == 0) | (memcmp(text, "null", 4) == 0);
	bool five = (text[0] == 'f') & (memcmp(text + 1, "alse", 4) == 0);

	return (size_t) four * 4 + (size_t) five * 5;
}

/* Check the scalar of which this offset is a part. */
static void
check_scalar(Tokenizer *tokenizer, size_t offset)
{
	DfString text = tokenizer->tape->text;
	size_t start = offset;
	size_t end = offset + 1;

	if (offset < tokenizer->scalars_end)
		return;
	while (start > 0 && !ends_scalar(text.data[start - 1]))
		start--;
	while (end < text.len && !ends_scalar(text.data[end]))
		end++;
	tokenizer->scalars_end = end;

	if ((end < text.len || tokenizer->whole) &&
		literal_length(text.data + start) != end - start &&
		!is_number(text.data + start, text.data + end))
		tokenizer->fault = DF_MIN(tokenizer->fault, start);
}

/*
 * Check the escapes of a block, given the characters after their backslashes.
 */
static void
check_escapes(Tokenizer *tokenizer, size_t block, uint64_t escaped)
{
	DfJsonTape *tape = tokenizer->tape;

	for (; escaped != 0; escaped &= escaped - 1)
	{
		size_t offset = block + (size_t) __builtin_ctzll(escaped) - 1;
		DfString rest = {tape->text.data + offset, tape->text.len - offset};
		int32_t code;
		size_t len;

		if (offset < tokenizer->escapes_end)
			continue;
		len = df_json_read_escape(rest, &code);
		if (len == 0 && (tokenizer->whole || rest.len >= strlen("\\u0000")))
			tokenizer->fault = DF_MIN(tokenizer->fault, offset);
		tape->has_unstorable |= !df_json_code_is_storable(code);
		tokenizer->escapes_end = offset + len;
	}
}

/*
 * At least one byte of each scalar that is not plainly a number such as -10.25.
 * A scalar that the end of the block leaves in doubt is among them.
 */
static DF_ALWAYS_INLINE uint64_t
doubtful_scalars(DfSimdLevel level, const char *block, uint64_t scalars,
				 uint64_t starts)
{
	const uint64_t last = UINT64_C(1) << 63;
	uint64_t digits = df_json_between(level, block, '0', '9') & scalars;
	uint64_t zeros = match(level, block, '0') & scalars;
	uint64_t points = match(level, block, '.') & scalars;
	uint64_t signs = match(level, block, '-') & scalars;
	uint64_t others = scalars & ~(digits | points | signs);

	/* The carry runs through each fraction, and lands on what follows it. */
	uint64_t fractions = digits + (points << 1);

	return (others & ~(others << 1)) | (signs & ~starts) |
		   ((signs | points) & ~(digits >> 1)) |
		   (points & (fractions | ~(digits << 1))) |
		   (digits & ~fractions & last) |
		   (zeros & (starts | signs << 1) & (digits >> 1 | last));
}

static inline void
check_scalars(Tokenizer *tokenizer, size_t block, uint64_t doubtful)
{
	DfString text = tokenizer->tape->text;

	for (; doubtful != 0; doubtful &= doubtful - 1)
	{
		size_t offset = block + (size_t) __builtin_ctzll(doubtful);
		size_t end = offset + literal_length(text.data + offset);

		/* With no literal here, "end" is a byte of the scalar. */
		if (end >= text.len || !ends_scalar(text.data[end]) || offset == 0 ||
			!ends_scalar(text.data[offset - 1]))
			check_scalar(tokenizer, offset);
	}
}

static void
settle_doubts(Tokenizer *tokenizer)
{
	for (size_t i = 0; i < tokenizer->ndoubts; i++)
	{
		const Doubts *doubts = &tokenizer->doubts[i];

		check_scalars(tokenizer, doubts->block, doubts->scalars);
		check_escapes(tokenizer, doubts->block, doubts->escaped);
		if (doubts->controls != 0)
			tokenizer->fault = DF_MIN(
				tokenizer->fault,
				doubts->block + (size_t) __builtin_ctzll(doubts->controls));
	}
}

#ifdef DF_HAVE_X86_SIMD
static inline DF_TARGET_AVX512 void
gather_kinds_avx512(const char *block, uint64_t tokens, char *kinds)
{
	_mm512_storeu_si512(
		kinds, _mm512_maskz_compress_epi8(tokens, _mm512_loadu_si512(block)));
}
#endif

/*
 * Of the characters that backslashes escape, those that are not plainly part
 * of a valid escape for a character that text can hold.
 */
static DF_ALWAYS_INLINE uint64_t
doubtful_escapes(DfSimdLevel level, const char *block, uint64_t present,
				 uint64_t escaped)
{
	uint64_t unicode = match(level, block, 'u') & escaped;

	if (unicode != 0)
	{
		uint64_t zeros = match(level, block, '0');
		uint64_t hex = (df_json_between(level, block, '0', '9') |
						df_json_between(level, block, 'a', 'f') |
						df_json_between(level, block, 'A', 'F')) &
					   present;

		/* Every surrogate starts with a D. */
		unicode &= (hex & hex >> 1 & hex >> 2 & hex >> 3) >> 1;
		unicode &= ~(zeros & zeros >> 1 & zeros >> 2 & zeros >> 3) >> 1;
		unicode &= ~(match(level, block, 'd') | match(level, block, 'D')) >> 1;
	}
	return escaped &
		   ~(unicode | df_json_any_of(level, block, '"', '\\', '/', 'n'));
}

/* Return where the tokens of a block start. */
static DF_ALWAYS_INLINE uint64_t
tokenize_block(DfSimdLevel level, const char *block, uint64_t present,
			   DfJsonStrings *strings, uint64_t *scalar_carry, Doubts *doubts)
{
	uint64_t spaces = df_json_any_of(level, block, ' ', '\t', '\n', '\r');
	uint64_t punctuation = df_json_any_of(level, block, '{', '}', ':', ',') |
						   df_json_any_of(level, block, '[', ']', ']', ']');
	uint64_t outside;
	uint64_t scalars;
	uint64_t starts;

	df_json_find_strings(level, block, present, strings);
	outside = present & ~(strings->inside | strings->quotes);
	scalars = outside & ~(spaces | punctuation);
	starts = scalars & ~df_json_after(scalars, scalar_carry);

	doubts->scalars = doubtful_scalars(level, block, scalars, starts);
	doubts->controls =
		df_json_between(level, block, 0, 0x1F) & strings->inside & present;
	doubts->escaped =
		strings->escaped == 0 ?
			0 :
			doubtful_escapes(level, block, present, strings->escaped);

	return (punctuation & outside) | (strings->quotes & strings->inside) |
		   starts;
}

static DF_ALWAYS_INLINE void
tokenize_blocks(DfSimdLevel level, Tokenizer *tokenizer)
{
	DfJsonTape *tape = tokenizer->tape;
	const char *text = tape->text.data;
	uint32_t *offsets = DF_ITEMS(&tape->offset_buffer, uint32_t);
	char *kinds = tape->kind_buffer.data;
	size_t ntokens = tape->ntokens;
	DfJsonStrings strings = tokenizer->strings;
	uint64_t scalar_carry = tokenizer->scalar_carry;
	Doubts *doubts = tokenizer->doubts;
	size_t end = tokenizer->end;

	for (size_t offset = tokenizer->start; offset < end; offset += BLOCK_BYTES)
	{
		uint64_t tokens =
			tokenize_block(level, text + offset, df_json_present(end - offset),
						   &strings, &scalar_carry, doubts);

		doubts->block = offset;
		doubts += (doubts->scalars | doubts->escaped | doubts->controls) != 0;
		if (strings.escaped != 0)
			tape->has_escapes = true;

		list_bits(level, tokens, USUAL_TOKENS, (uint32_t) offset,
				  offsets + ntokens);
#ifdef DF_HAVE_X86_SIMD
		if (level == DF_SIMD_AVX512)
			gather_kinds_avx512(text + offset, tokens, kinds + ntokens);
#endif
		ntokens += count_bits(tokens);
	}

	if (level != DF_SIMD_AVX512)
	{
#pragma GCC unroll 8
		for (size_t i = tape->ntokens; i < ntokens; i++)
			kinds[i] = text[offsets[i]];
	}

	tape->ntokens = (uint32_t) ntokens;
	tokenizer->strings = strings;
	tokenizer->scalar_carry = scalar_carry;
	tokenizer->ndoubts = (size_t) (doubts - tokenizer->doubts);
}

DF_JSON_DISPATCH(tokenize_slice, tokenize_blocks, Tokenizer)

static bool
reserve_tokens(DfJsonTape *tape, size_t count)
{
	tape->kind_buffer.len = tape->ntokens;
	tape->offset_buffer.len = tape->ntokens * sizeof(uint32_t);
	return df_buffer_reserve(&tape->kind_buffer, count) &&
		   df_buffer_reserve(&tape->offset_buffer, count * sizeof(uint32_t));
}

/* End the tape, with the bad token if there is one. */
static void
finish_tape(const Tokenizer *tokenizer)
{
	DfJsonTape *tape = tokenizer->tape;
	uint32_t *offsets = DF_ITEMS(&tape->offset_buffer, uint32_t);
	bool unclosed = tokenizer->whole && tokenizer->strings.inside >> 63;

	while (tape->ntokens > 0 && offsets[tape->ntokens - 1] > tokenizer->fault)
		tape->ntokens--;
	offsets[tape->ntokens] = (uint32_t) tape->text.len;
	tape->kind_buffer.data[tape->ntokens] = '\0';
	tape->offsets = offsets;
	tape->kinds = tape->kind_buffer.data;

	tape->fault = tokenizer->fault != NO_FAULT || unclosed ? DF_JSON_SYNTAX :
															 DF_JSON_NO_FAULT;
	tape->nvalid = tape->ntokens;
	if (tape->ntokens > 0 &&
		(tape->fault != DF_JSON_NO_FAULT || !tokenizer->whole))
		tape->nvalid--;
}

DfStatus
df_json_tokenize(DfJsonTape *tape, DfString text, bool whole, DfError *err)
{
	Doubts doubts[SLICE_BYTES / BLOCK_BYTES];
	Tokenizer tokenizer = {
		.tape = tape, .whole = whole, .fault = NO_FAULT, .doubts = doubts};

	tape->text = text;
	tape->ntokens = 0;
	tape->has_escapes = false;
	tape->has_unstorable = false;

	do
	{
		tokenizer.start = tokenizer.end;
		tokenizer.end = DF_MIN(text.len, tokenizer.start + SLICE_BYTES);
		if (!reserve_tokens(tape,
							tokenizer.end - tokenizer.start + BLOCK_BYTES))
			return df_no_memory(err);
		tokenize_slice(&tokenizer);
		settle_doubts(&tokenizer);
	} while (tokenizer.end < text.len && tokenizer.fault == NO_FAULT);

	finish_tape(&tokenizer);
	return DF_OK;
}
