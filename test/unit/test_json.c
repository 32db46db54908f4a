/*-------------------------------------------------------------------------
 *
 * test_json.c
 *	  Compare the JSON reader with yajl, at every level and many chunk sizes.
 *
 *-------------------------------------------------------------------------
 */
#include "check.h"
#include "format/json/tape.h"
#include "json_transcript.h"

typedef struct Generator
{
	uint64_t seed;
	bool line_ends; /* may come between any two tokens */
	DfBuffer text;
} Generator;

#define PICK(generator, choices) \
	((choices)[below((generator), DF_LENGTHOF(choices))])

static size_t
below(Generator *generator, size_t bound)
{
	return next_random(&generator->seed) % bound;
}

static void
put(Generator *generator, const char *text)
{
	df_buffer_append_string(&generator->text, df_string(text));
}

static void
put_token(Generator *generator, const char *token)
{
	static const char *const spaces[] = {" ", "\t  ", "\r", "\n", "\r\n    "};

	put(generator, token);
	if (below(generator, 4) == 0)
		put(generator, spaces[below(generator, generator->line_ends ? 5 : 3)]);
}

static void
put_string(Generator *generator)
{
	static const char *const pieces[] = {"x",
										 "some words ",
										 "\\\"",
										 "\\\\",
										 "\\\\\\\\\\\"",
										 "\\n",
										 "\\/\\b\\f\\r\\t",
										 "}{",
										 "],:[",
										 "é",
										 "日本",
										 "\\u00e9\\u20AC",
										 "\\ud83d\\uDE00",
										 "u0000",
										 "1.2.3"};
	static const char *const unstorable[] = {"\\u0000", "\\ud800", "\\udc00",
											 "\xE9"};

	put(generator, "\"");
	for (size_t i = below(generator, 7); i > 0; i--)
		put(generator, below(generator, 200) == 0 ?
						   PICK(generator, unstorable) :
						   PICK(generator, pieces));
	put_token(generator, "\"");
}

static void put_value(Generator *generator, int depth);

static void
put_container(Generator *generator, bool object, size_t count, int depth)
{
	static const char *const names[] = {"\"a\"",
										"\"a\"",
										"\"A\"",
										"\" a\"",
										"\"\\u0061\"",
										"\"tag\"",
										"\"Tag\"",
										"\"TAG\"",
										"\"o\"",
										"\"o\"",
										"\"O\"",
										"\"l\"",
										"\"l\"",
										"\"\\u006c\"",
										"\"\"",
										"\"o.a\"",
										"\"\\\"\"",
										"\"a_name_of_more_than_16_bytes\"",
										"\"a_name_of_MORE_than_16_bytes\"",
										"\"a_name_of_less_than_16_bytes\""};

	put_token(generator, object ? "{" : "[");
	for (size_t i = 0; i < count; i++)
	{
		if (i > 0)
			put_token(generator, ",");
		if (object)
		{
			put_token(generator, PICK(generator, names));
			put_token(generator, ":");
		}
		put_value(generator, depth - 1);
	}
	put_token(generator, object ? "}" : "]");
}

static void
put_value(Generator *generator, int depth)
{
	static const char *const scalars[] = {"0",
										  "-0",
										  "7",
										  "-12.50",
										  "0.001",
										  "1e5",
										  "-1.5E-07",
										  "true",
										  "false",
										  "null",
										  "4611686018427387905.0123456789"};
	size_t choice = below(generator, depth > 0 ? 6 : 2);

	if (choice == 0)
		put_token(generator, PICK(generator, scalars));
	else if (choice == 1)
		put_string(generator);
	else
		put_container(generator, choice % 2 == 0, below(generator, 6), depth);
}

/* Lines, one document, or documents that run together. */
static void
generate(Generator *generator)
{
	static const char *const separators[] = {"", " ", "\n", "\r\n\n"};
	size_t count = 1 + below(generator, 5);

	generator->text.len = 0;
	generator->line_ends = below(generator, 3) > 0;
	put(generator, PICK(generator, separators));
	for (size_t i = 0; i < count; i++)
	{
		put_container(generator, below(generator, 2), below(generator, 6), 4);
		put(generator, PICK(generator, separators));
	}
}

/* Cut the text off or change a byte, somewhere after "start". */
static void
damage(Generator *generator, size_t start, const char *bytes)
{
	DfBuffer *text = &generator->text;
	size_t offset = start + below(generator, text->len - start);

	if (below(generator, 3) == 0)
		text->len = offset;
	else
		text->data[offset] = bytes[below(generator, strlen(bytes) + 1)];
}

static bool
random_texts_agree(uint64_t seed, bool damaged)
{
	Generator generator = {.seed = seed};
	bool same = true;

	for (int i = 0; same && i < 1500; i++)
	{
		DfReadSpec spec = choose_spec((unsigned) below(&generator, 32));

		generate(&generator);
		if (damaged)
			damage(&generator, 0, "\"\\{}[],:\n\t\f x0.-e\xFF");
		same = agrees_with_reference(&spec, df_buffer_string(&generator.text),
									 1 + below(&generator, 200));
		if (!same)
			printf("# text %d: %s\n", i, df_buffer_cstring(&generator.text));
	}
	df_buffer_free(&generator.text);
	return same;
}

static void
test_valid_texts(void)
{
	CHECK(random_texts_agree(1, false));
}

static void
test_damaged_texts(void)
{
	CHECK(random_texts_agree(2, true));
}

/* These cross the windows and batches within a chunk. */
static void
test_long_texts(void)
{
	Generator generator = {.seed = 3, .line_ends = true};

	for (unsigned bits = 0; bits < 32; bits += 3)
	{
		DfReadSpec spec = choose_spec(bits);

		generator.text.len = 0;
		put_container(&generator, bits % 2, DF_BATCH_ROWS + 100, 2);
		CHECK(agrees_with_reference(&spec, df_buffer_string(&generator.text),
									(size_t) 20000 << bits % 5));
	}
	df_buffer_free(&generator.text);
}

static void
test_bad_lines_cost_only_themselves(void)
{
	Generator generator = {.seed = 4};

	for (int i = 0; i < 300; i++)
	{
		DfReadSpec spec = choose_spec(0);
		DfBuffer expected = {0};
		int nlines = i % 100 == 0 ? 3000 : 12;

		generator.text.len = 0;
		for (int line = 1; line <= nlines; line++)
		{
			Reference ref = {
				.spec = &spec, .first_line = line, .out = &expected};
			size_t start = generator.text.len;

			/* One of the first two lines must show that they are lines. */
			put_container(&generator, true, below(&generator, 5), 2);
			if (below(&generator, 3) == 0 && line != 1 + i % 2)
				damage(&generator, start + 1, "\"\\{[,: x");
			if (!write_reference(&ref, (DfString){generator.text.data + start,
												  generator.text.len - start}))
				df_buffer_printf(&expected, "\n%d bad", line);
			put(&generator, "\n");
		}
		CHECK(reads_as(&spec, df_buffer_string(&generator.text),
					   i % 100 == 0 ? 100000 : 1 + below(&generator, 300),
					   expected));
	}
	df_buffer_free(&generator.text);
}

static bool
scanner_agrees(DfJsonTape *tape, DfString text)
{
	Reference ref = {0};
	bool valid = parse_reference(&ref, text);
	char *copy = padded_copy(text);
	bool same = true;
	DfError err;

	for (int level = DF_SIMD_PORTABLE; level <= DF_SIMD_AVX512; level++)
	{
		uint32_t token = 0;

		df_simd_set_cap((DfSimdLevel) level);
		same &= df_json_scan(tape, (DfString){copy, text.len}, true,
							 (DfJsonNesting){0}, &err) == DF_OK;
		while (token < tape->nvalid)
			token = df_json_skip(tape, token);
		same &= valid ==
				(tape->fault == DF_JSON_NO_FAULT && token == tape->ntokens);
	}
	if (!same)
		printf("# text: %.*s\n", (int) text.len, text.data);
	df_arena_free(&ref.arena);
	free(copy);
	return same;
}

/*
 * Every sequence of up to "longest" characters of an alphabet, after a prefix
 * that makes it cross the end of a block.
 */
static bool
all_sequences_agree(const char *prefix, const char *alphabet, size_t longest,
					const char *suffix)
{
	size_t base = strlen(alphabet);
	size_t count = 1;
	DfJsonTape tape = {0};
	DfBuffer text = {0};
	bool same = true;

	for (size_t len = 0; len <= longest; len++, count *= base)
	{
		for (size_t number = 0; same && number < count; number++)
		{
			text.len = 0;
			df_buffer_printf(&text, "%s", prefix);
			for (size_t i = 0, rest = number; i < len; i++, rest /= base)
				df_buffer_append_char(&text, alphabet[rest % base]);
			df_buffer_printf(&text, "%s", suffix);
			same = scanner_agrees(&tape, df_buffer_string(&text));
		}
	}
	df_json_tape_free(&tape);
	df_buffer_free(&text);
	return same;
}

static void
test_all_short_numbers_and_strings(void)
{
	char prefix[70];

	for (int indent = 57; indent <= 63; indent++)
	{
		(void) snprintf(prefix, sizeof(prefix), "%*s[", indent, "");
		CHECK(all_sequences_agree(prefix, "01.-e", 5, "]"));
		CHECK(all_sequences_agree(prefix, "\\\"n", 6, "]"));
		(void) snprintf(prefix, sizeof(prefix), "%*s\"\\u", indent - 1, "");
		CHECK(all_sequences_agree(prefix, "0Fdg\"", 4, "\""));
	}
}

static void
test_all_short_orders_of_tokens(void)
{
	char prefix[70];

	CHECK(all_sequences_agree("", "{}[],:1", 5, ""));
	for (size_t len = 59; len <= 63; len++)
	{
		/* The scanner takes 64 tokens at a time. */
		strcpy(prefix, len % 2 == 0 ? "" : "1");
		while (strlen(prefix) < len)
			strcat(prefix, "[]");
		strcat(prefix, "{\"\"");
		CHECK(all_sequences_agree(prefix, "{}[],:1", 3, "\"\":1}"));
		CHECK(all_sequences_agree(prefix, "{}[],:1", 3, "}"));
	}
}

static void
test_nesting_limit(void)
{
	DfJsonTape tape = {0};
	DfBuffer text = {0};

	for (int depth = DF_MAX_NESTING; depth <= DF_MAX_NESTING + 1; depth++)
	{
		text.len = 0;
		for (int i = 0; i < 2 * depth; i++)
			df_buffer_append_char(&text, i < depth ? '[' : ']');
		CHECK(scanner_agrees(&tape, df_buffer_string(&text)));
		CHECK(tape.fault ==
			  (depth > DF_MAX_NESTING ? DF_JSON_TOO_DEEP : DF_JSON_NO_FAULT));
	}
	df_json_tape_free(&tape);
	df_buffer_free(&text);
}

int
main(void)
{
	RUN(test_valid_texts);
	RUN(test_damaged_texts);
	RUN(test_long_texts);
	RUN(test_bad_lines_cost_only_themselves);
	RUN(test_all_short_numbers_and_strings);
	RUN(test_all_short_orders_of_tokens);
	RUN(test_nesting_limit);
	return finish_tests();
}
