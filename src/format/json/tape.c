/*-------------------------------------------------------------------------
 *
 * tape.c
 *	  Check the order of JSON tokens, and pair their brackets.
 *
 * The tokens' first characters form a short text of their own, which is
 * checked 64 tokens at a time.  Only brackets are visited one by one, to learn
 * what each token lies in.  After that, every rule of the grammar is about
 * neighbours, and so is a shift of a mask.
 *
 *-------------------------------------------------------------------------
 */
#include "format/json/tape.h"

#include "base/limits.h"
#include "format/json/blocks.h"

/* An entry of the stack is an opening bracket's token, above these bits. */
#define IN_OBJECT 1
#define IN_ARRAY 2
#define ENTRY_SHIFT 2

/* So that a token fits an entry.  No value of PostgreSQL's is longer. */
#define MAX_TEXT_BYTES (UINT32_MAX >> ENTRY_SHIFT)

typedef struct Checker
{
	DfJsonTape *tape;
	uint32_t *closes;
	int depth;
	uint32_t stack[DF_MAX_NESTING + 2];
} Checker;

/* A group of 64 tokens. */
typedef struct Group
{
	uint64_t open_objects;
	uint64_t close_objects;
	uint64_t opens;
	uint64_t closes;
	uint64_t colons;
	uint64_t commas;
	uint64_t strings;

	/* What is innermost just after each token. */
	uint64_t in_object;
	uint64_t in_array;
} Group;

/* What the last token of the previous group was. */
typedef struct Carries
{
	uint64_t in_object;
	uint64_t in_array;
	uint64_t open;
	uint64_t before_name;
	uint64_t name;
	uint64_t value_end;
} Carries;

static DF_ALWAYS_INLINE Group
classify_group(DfSimdLevel level, const char *kinds, uint64_t present)
{
	Group group = {.open_objects = match(level, kinds, '{'),
				   .close_objects = match(level, kinds, '}'),
				   .colons = match(level, kinds, ':'),
				   .commas = match(level, kinds, ','),
				   .strings = match(level, kinds, '"')};

	group.opens = (group.open_objects | match(level, kinds, '[')) & present;
	group.closes = (group.close_objects | match(level, kinds, ']')) & present;
	return group;
}

/*
 * Pair the brackets of a group, and fill in what its tokens lie in.  Returns
 * the bit of a bracket that takes the depth out of range, or 0.
 *
 * Whether a bracket opens or closes is hard to predict, so each does the stores
 * of both.  The needless one is overwritten before it is read.
 */
static DF_ALWAYS_INLINE uint64_t
pair_brackets(DfSimdLevel level, Checker *checker, uint32_t first, Group *group)
{
	uint32_t *stack = checker->stack;
	uint32_t *closes = checker->closes;
	const char *kinds = checker->tape->kinds;
	size_t depth = (size_t) checker->depth;
	uint32_t innermost = stack[depth];
	uint64_t object_edges = (innermost & IN_OBJECT) != 0;
	uint64_t array_edges = (innermost & IN_ARRAY) != 0;
	uint64_t brackets = group->opens | group->closes;

	for (; brackets != 0; brackets &= brackets - 1)
	{
		int bit = __builtin_ctzll(brackets);
		uint32_t token = first + (uint32_t) bit;
		uint32_t kind = (uint8_t) kinds[token];

		/* Bit 1 tells opening from closing, and bit 5 curly from square. */
		size_t new_depth = depth + (kind & 2) - 1;
		uint64_t change;

		if (DF_UNLIKELY(new_depth > DF_MAX_NESTING))
			break;
		closes[innermost >> ENTRY_SHIFT] = token;
		stack[depth + 1] = (token << ENTRY_SHIFT) + IN_ARRAY - (kind >> 5 & 1);
		depth = new_depth;

		change = innermost ^ stack[depth];
		innermost = stack[depth];
		object_edges ^= (change & 1) << bit;
		array_edges ^= (change >> 1 & 1) << bit;
	}

	checker->depth = (int) depth;
	group->in_object = prefix_xor(level, object_edges);
	group->in_array = prefix_xor(level, array_edges);
	return brackets & (0 - brackets);
}

/* The tokens that cannot follow the one before them. */
static DF_ALWAYS_INLINE uint64_t
misplaced_tokens(const Group *group, Carries *carries)
{
	uint64_t in_object = df_json_after(group->in_object, &carries->in_object);
	uint64_t in_array = df_json_after(group->in_array, &carries->in_array);
	uint64_t after_open = df_json_after(group->opens, &carries->open);
	uint64_t name_due =
		df_json_after(group->open_objects | (group->commas & in_object),
					  &carries->before_name);
	uint64_t names = name_due & group->strings;
	uint64_t value_ends =
		~(group->opens | group->colons | group->commas | names);

	/* At the top level, one value follows another with nothing between. */
	uint64_t after_value =
		df_json_after(value_ends, &carries->value_end) & (in_object | in_array);

	return (name_due & ~(names | group->closes)) |
		   (df_json_after(names, &carries->name) ^ group->colons) |
		   (after_value & ~(group->commas | group->closes)) |
		   (group->commas & ~after_value) |
		   (group->closes & ~(after_value | after_open)) |
		   (group->closes & (group->close_objects ^ in_object));
}

static DF_ALWAYS_INLINE void
check_groups(DfSimdLevel level, Checker *checker)
{
	DfJsonTape *tape = checker->tape;
	uint32_t innermost = checker->stack[checker->depth];
	Carries carries = {.in_object = (innermost & IN_OBJECT) != 0,
					   .in_array = (innermost & IN_ARRAY) != 0,
					   .value_end = 1};

	for (uint32_t first = 0; first < tape->nvalid; first += BLOCK_BYTES)
	{
		uint64_t present = df_json_present(tape->nvalid - first);
		Group group = classify_group(level, tape->kinds + first, present);
		uint64_t out_of_range = pair_brackets(level, checker, first, &group);
		uint64_t misplaced = misplaced_tokens(&group, &carries) & present;

		if (DF_UNLIKELY((misplaced | out_of_range) != 0))
		{
			int bit = __builtin_ctzll(misplaced | out_of_range);

			tape->nvalid = first + (uint32_t) bit;
			tape->fault =
				(misplaced >> bit & 1) ? DF_JSON_SYNTAX : DF_JSON_TOO_DEEP;
			return;
		}
	}
}

DF_JSON_DISPATCH(check_order, check_groups, Checker)

DfStatus
df_json_scan(DfJsonTape *tape, DfString text, bool whole,
			 DfJsonNesting enclosing, DfError *err)
{
	Checker checker;

	if (text.len > MAX_TEXT_BYTES)
		return df_fail(err, DF_TOO_LARGE, "JSON text is too long");
	DF_TRY(df_json_tokenize(tape, text, whole, err));
	if (!df_buffer_reserve(&tape->close_buffer,
						   (tape->ntokens + 1) * sizeof(uint32_t)))
		return df_no_memory(err);

	checker.tape = tape;
	checker.closes = DF_ITEMS(&tape->close_buffer, uint32_t);
	checker.depth = enclosing.depth;

	/* What was opened before the text is paired with a spare token. */
	checker.stack[0] = tape->ntokens << ENTRY_SHIFT;
	for (int i = 0; i < enclosing.depth; i++)
		checker.stack[i + 1] =
			checker.stack[0] |
			((enclosing.objects >> i & 1) ? IN_OBJECT : IN_ARRAY);

	check_order(&checker);
	for (int i = 1; i <= checker.depth; i++)
		checker.closes[checker.stack[i] >> ENTRY_SHIFT] = tape->ntokens;
	tape->closes = checker.closes;
	return DF_OK;
}

bool
df_json_find_value(const DfJsonTape *tape, DfString text, uint32_t *token)
{
	size_t offset = (uintptr_t) text.data - (uintptr_t) tape->text.data;
	uint32_t at = *token;

	if (offset >= tape->text.len)
		return false;
	for (uint32_t end = tape->nvalid; at < end && tape->offsets[at] != offset;)
	{
		uint32_t middle = at + (end - at) / 2;

		if (tape->offsets[middle] > offset)
			end = middle;
		else
			at = DF_MAX(middle, at + 1);
	}
	*token = at;
	return at < tape->nvalid && tape->offsets[at] == offset &&
		   df_json_skip(tape, at) <= tape->nvalid &&
		   df_json_text(tape, at).len == text.len;
}

void
df_json_tape_free(DfJsonTape *tape)
{
	df_buffer_free(&tape->offset_buffer);
	df_buffer_free(&tape->kind_buffer);
	df_buffer_free(&tape->close_buffer);
}
