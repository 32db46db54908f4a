/*-------------------------------------------------------------------------
 *
 * jsonb.c
 *	  Have the workers build jsonb.
 *
 * jsonb_in() costs ten times as much as the rest of a scan, and on one core.
 * This writes the same bytes from a tape, for objects and arrays that are valid
 * and whose numbers the core can hold.  It runs on worker threads, and uses
 * only PostgreSQL's macros; utils/jsonb.h describes the format.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "port/pg_bswap.h"
#include "utils/jsonb.h"

#include "batch/packed.h"
#include "batch/parse_number.h"
#include "format/json/escape.h"
#include "format/json/tape.h"
#include "pg/compat.h"
#include "pg/read/jsonb.h"
#include "pg/types/types.h"

/* A token's entry, with the padding and the number or header that it may be. */
#define MAX_TOKEN_BYTES (sizeof(JEntry) + ALIGNOF_INT + DF_MAX_NUMERIC_BYTES)

/* The room for longer text would be large. */
#define MAX_TEXT_BYTES DF_MB

/* So many are sorted fastest by putting each in its place as it comes. */
#define FEW_FIELDS 24

/*
 * An element of an array is its token, counted from the container's.  A field
 * of an object has its key's length and first bytes above that, and so mostly
 * sorts as a number.
 */
typedef uint64 Member;

#define TOKEN_BITS 20
#define PREFIX_BYTES 3
#define LENGTH_SHIFT (TOKEN_BITS + 8 * PREFIX_BYTES)

StaticAssertDecl(MAX_TEXT_BYTES <= 1 << TOKEN_BITS, "no room for a token");

typedef struct Builder
{
	const DfJsonTape *tape;			 /* one of the next two */
	const DfJsonTape *decoders_tape; /* or NULL */
	DfJsonTape own_tape;
	uint32 next_token; /* on the decoder's */
	bool has_escapes;  /* in the value being built */

	DfBuffer output;
	DfBuffer members; /* of the containers that are being written */
	DfBuffer keys;	  /* those that had escapes */
} Builder;

/* Where a container has got to. */
typedef struct Container
{
	JEntry *entries;
	uint32 count;
	char *data;
	char *end;
} Container;

/* An object or array on the builder's tape. */
typedef struct Source
{
	const uint32 *offsets; /* from its opening bracket on */
	const char *keys;	   /* unescaped, each a byte past its token's offset */
} Source;

/* The key is padded. */
static inline Member
make_field(DfString key, uint32 value)
{
	uint64 prefix = df_load_word(key.data) &
					((UINT64_C(1) << 8 * Min(key.len, PREFIX_BYTES)) - 1);

	return (uint64) key.len << LENGTH_SHIFT |
		   pg_bswap64(prefix) >> (64 - LENGTH_SHIFT) | value;
}

static inline uint32
token_of(Member member)
{
	return member & ((1 << TOKEN_BITS) - 1);
}

static inline DfString
key_of(const Source *object, Member field)
{
	return (DfString){object->keys + object->offsets[token_of(field) - 2] + 1,
					  field >> LENGTH_SHIFT};
}

static inline int
compare_keys(Member a, Member b, const Source *object)
{
	if (a >> TOKEN_BITS != b >> TOKEN_BITS)
		return a < b ? -1 : 1;
	return df_string_compare(key_of(object, a), key_of(object, b));
}

#define ST_SORT sort_fields
#define ST_ELEMENT_TYPE Member
#define ST_COMPARE_ARG_TYPE const Source
#define ST_COMPARE(a, b, object) compare_keys(*(a), *(b), object)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static char *put_container(Builder *builder, uint32 open, Member *members,
						   char *to);

static inline char *
align(char *to)
{
	memset(to, 0, ALIGNOF_INT);
	return (char *) INTALIGN(to);
}

/* NULL if the core cannot hold it. */
static char *
put_number(char *to, DfString text)
{
	static const DfType numeric = {DF_TYPE_DECIMAL, .precision = -1};
	DfNumber number;
	int64 value;
	uint32 scale;

	if (!df_parse_number(text, '.', &number) ||
		!df_number_to_decimal(&number, &numeric, &value, &scale))
		return NULL;
	to = align(to);
	df_write_numeric(to, value, scale);
	return to + VARSIZE(to);
}

/* Enter what has been written up to "end". */
static inline void
add_entry(Container *container, JEntry type, char *end)
{
	container->entries[container->count] =
		container->count % JB_OFFSET_STRIDE == 0 ?
			type | JENTRY_HAS_OFF | (JEntry) (end - container->data) :
			type | (JEntry) (end - container->end);
	container->count++;
	container->end = end;
}

/* "spare" is room for the members of what is nested. */
static inline bool
add_value(Builder *builder, Container *container, uint32 value, Member *spare)
{
	const DfJsonTape *tape = builder->tape;
	char kind = tape->kinds[value];
	char *end = container->end;
	JEntry type = JENTRY_ISSTRING;

	if (kind == '"')
	{
		DfString text = df_json_unquote(df_json_text(tape, value));

		end = builder->has_escapes ? end + df_json_unescape(text, end) :
									 df_copy_padded(end, text.data, text.len);
	}
	else if (df_json_is_open(kind))
	{
		type = JENTRY_ISCONTAINER;
		end = put_container(builder, value, spare, align(end));
	}
	else if (kind == '-' || df_is_digit(kind))
	{
		type = JENTRY_ISNUMERIC;
		end = put_number(end, df_json_text(tape, value));
	}
	else
		type = kind == 'n' ? JENTRY_ISNULL :
			   kind == 't' ? JENTRY_ISBOOL_TRUE :
							 JENTRY_ISBOOL_FALSE;

	if (end != NULL)
		add_entry(container, type, end);
	return end != NULL;
}

/* List an object's fields in jsonb's order, and return how many. */
static uint32
list_fields(Builder *builder, uint32 open, const Source *object,
			Member *members)
{
	const DfJsonTape *tape = builder->tape;
	uint32 count = 0;

	for (uint32 name = open + 1; tape->kinds[name] != '}';
		 name = df_json_next(tape, name + 2))
	{
		DfString key = df_json_unquote(df_json_text(tape, name));
		Member *place = &members[count++];
		Member field;

		if (builder->has_escapes)
		{
			char *plain = builder->keys.data + tape->offsets[name] + 1;

			key = (DfString){plain, df_json_unescape(key, plain)};
		}
		field = make_field(key, name + 2 - open);
		for (; count <= FEW_FIELDS && place > members &&
			   compare_keys(place[-1], field, object) > 0;
			 place--)
			*place = place[-1];
		*place = field;
	}

	if (count > FEW_FIELDS)
		sort_fields(members, count, object);
	return count;
}

/* That is rare, and the value that is dropped may be one that jsonb refuses. */
static bool
repeats_key(const Source *object, const Member *fields, uint32 count)
{
	for (uint32 i = 1; i < count; i++)
	{
		if (compare_keys(fields[i - 1], fields[i], object) == 0)
			return true;
	}
	return false;
}

static uint32
list_elements(const DfJsonTape *tape, uint32 open, Member *members)
{
	uint32 count = 0;

	for (uint32 value = open + 1; tape->kinds[value] != ']';
		 value = df_json_next(tape, value))
		members[count++] = value - open;
	return count;
}

/* Returns the end of what it wrote, or NULL to leave it all to the backend. */
static char *
put_container(Builder *builder, uint32 open, Member *members, char *to)
{
	const DfJsonTape *tape = builder->tape;
	Source source = {tape->offsets + open, builder->has_escapes ?
											   builder->keys.data :
											   tape->text.data};
	bool is_object = tape->kinds[open] == '{';
	uint32 count = is_object ? list_fields(builder, open, &source, members) :
							   list_elements(tape, open, members);
	JsonbContainer *header = (JsonbContainer *) to;
	Container container = {.entries = header->children};

	if (is_object && repeats_key(&source, members, count))
		return NULL;
	header->header = count | (is_object ? JB_FOBJECT : JB_FARRAY);
	container.data = container.end =
		(char *) (container.entries + (size_t) count * (is_object ? 2 : 1));

	for (uint32 i = 0; is_object && i < count; i++)
	{
		DfString key = key_of(&source, members[i]);

		add_entry(&container, JENTRY_ISSTRING,
				  df_copy_padded(container.end, key.data, key.len));
	}
	for (uint32 i = 0; i < count; i++)
	{
		if (!add_value(builder, &container, open + token_of(members[i]),
					   members + count))
			return NULL;
	}
	return container.end;
}

/* Put the text on a tape, if it is not on one.  If it is not fit, on none. */
static DfStatus
choose_tape(Builder *builder, DfString text, uint32 *open, DfError *err)
{
	const DfJsonTape *tape = builder->decoders_tape;

	if (tape != NULL && !tape->has_unstorable &&
		df_json_find_value(tape, text, &builder->next_token))
	{
		builder->tape = tape;
		*open = builder->next_token;
		builder->next_token = df_json_skip(tape, *open);
		return DF_OK;
	}

	tape = &builder->own_tape;
	DF_TRY(
		df_json_scan(&builder->own_tape, text, true, (DfJsonNesting){0}, err));
	builder->tape = tape->fault == DF_JSON_NO_FAULT && !tape->has_unstorable &&
							df_json_skip(tape, 0) == tape->ntokens ?
						tape :
						NULL;
	*open = 0;
	return DF_OK;
}

/* Leaves *datum NULL for text that is left to the backend. */
static DfStatus
build(Builder *builder, DfString text, DfArena *arena, const char **datum,
	  DfError *err)
{
	uint32 open;
	size_t ntokens;
	char *start;
	char *end;

	DF_TRY(choose_tape(builder, text, &open, err));
	if (builder->tape == NULL)
		return DF_OK;
	builder->has_escapes =
		builder->tape->has_escapes && memchr(text.data, '\\', text.len) != NULL;
	ntokens = df_json_skip(builder->tape, open) - open;
	if (!df_buffer_reserve(&builder->output,
						   text.len + ntokens * MAX_TOKEN_BYTES) ||
		!df_buffer_reserve(&builder->members, ntokens * sizeof(Member)) ||
		(builder->has_escapes &&
		 !df_buffer_reserve(&builder->keys, builder->tape->text.len)))
		return df_no_memory(err);

	start = builder->output.data;
	end = put_container(builder, open, DF_ITEMS(&builder->members, Member),
						start + VARHDRSZ);
	if (end == NULL)
		return DF_OK;
	SET_VARSIZE(start, end - start);
	*datum = df_arena_copy(arena, (DfString){start, (size_t) (end - start)});
	return *datum != NULL ? DF_OK : df_no_memory(err);
}

DfStatus
df_finish_jsonb(DfVector *vector, int count, const DfDecoder *decoder,
				DfArena *arena, DfError *err)
{
	Builder builder = {.decoders_tape = decoder->tape};
	DfStatus status = DF_OK;

	for (int i = 0; i < count && status == DF_OK; i++)
	{
		DfString text = df_vector_text(vector, i);
		const char *datum = NULL;

		if ((vector->states[i] == DF_NESTED || vector->states[i] == DF_RAW) &&
			text.len > 0 && text.len <= MAX_TEXT_BYTES &&
			df_json_is_open(text.data[0]))
			status = build(&builder, text, arena, &datum, err);
		if (datum != NULL)
			df_vector_set(vector, i, (DfScalar){{.text = datum}, 0, DF_VALUE});
	}
	df_json_tape_free(&builder.own_tape);
	df_buffer_free(&builder.output);
	df_buffer_free(&builder.members);
	df_buffer_free(&builder.keys);
	return status;
}
