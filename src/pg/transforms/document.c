/*-------------------------------------------------------------------------
 *
 * document.c
 *	  Read, edit and write jsonb without taking apart what does not change.
 *
 * The layout is that on disk, which utils/jsonb.h describes.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/limits.h"
#include "pg/transforms/document.h"

DfJson
df_json_root(const Jsonb *document)
{
	DfJson root = {JENTRY_ISCONTAINER, VARSIZE(document) - VARHDRSZ,
				   .data = (const char *) &document->root};

	if (!JsonContainerIsScalar(&document->root))
		return root;
	df_json_open(&root, 0);
	return root.members[0].value;
}

static inline bool
is_aligned_type(JEntry type)
{
	return type == JENTRY_ISNUMERIC || type == JENTRY_ISCONTAINER;
}

/* The value of an entry whose data begins at *offset; move that past it. */
static inline DfJson
take_value(JEntry entry, const char *base, uint32 *offset)
{
	JEntry type = entry & JENTRY_TYPEMASK;
	uint32 start = is_aligned_type(type) ? INTALIGN(*offset) : *offset;

	JBE_ADVANCE_OFFSET(*offset, entry);
	return (DfJson){type, *offset - start, .data = base + start};
}

void
df_json_open(DfJson *value, int depth)
{
	const JsonbContainer *container = (const JsonbContainer *) value->data;
	uint32 count = JsonContainerSize(container);
	uint32 nkeys = JsonContainerIsObject(container) ? count : 0;
	const char *base = (const char *) &container->children[nkeys + count];
	DfMember *members;
	uint32 offset = 0;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	if (depth >= DF_MAX_NESTING)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("JSON is nested more than %d levels deep", DF_MAX_NESTING));

	members = palloc_extended(count * sizeof(DfMember), MCXT_ALLOC_HUGE);
	for (uint32 i = 0; i < nkeys; i++)
	{
		DfJson key = take_value(container->children[i], base, &offset);

		members[i].key = (DfString){key.data, key.size};
		members[i].rank = 0;
	}
	for (uint32 i = 0; i < count; i++)
		members[i].value =
			take_value(container->children[nkeys + i], base, &offset);

	value->open_as = df_json_shape(value);
	value->members = members;
	value->size = count;
}

bool
df_json_find(const DfJson *object, DfString key, DfJson *value)
{
	JsonbValue found;

	if (getKeyJsonValueFromContainer((JsonbContainer *) object->data, key.data,
									 (int) key.len, &found) == NULL)
		return false;

	if (found.type == jbvString)
		*value = df_json_string(
			(DfString){found.val.string.val, found.val.string.len});
	else if (found.type == jbvNumeric)
		*value = df_json_numeric(NumericGetDatum(found.val.numeric));
	else if (found.type == jbvBool)
		*value = (DfJson){.type = found.val.boolean ? JENTRY_ISBOOL_TRUE :
													  JENTRY_ISBOOL_FALSE};
	else if (found.type == jbvBinary)
		*value = (DfJson){JENTRY_ISCONTAINER, found.val.binary.len,
						  .data = (const char *) found.val.binary.data};
	else
		*value = DF_JSON_NULL;
	return true;
}

/* No fewer bytes than a value takes, with its alignment. */
static Size
measure(const DfJson *value)
{
	Size size = ALIGNOF_INT;

	if (value->open_as == 0)
		return value->size + (is_aligned_type(value->type) ? size : 0);

	check_stack_depth();
	size += sizeof(uint32) + (Size) value->size * sizeof(JEntry);
	for (uint32 i = 0; i < value->size; i++)
	{
		size += measure(&value->members[i].value);
		if (value->open_as == JB_FOBJECT)
			size += sizeof(JEntry) + value->members[i].key.len;
	}
	return size;
}

static inline char *
write_bytes(char *out, const char *data, size_t len)
{
	return len > 0 ? mempcpy(out, data, len) : out;
}

static char *write_container(char *out, const DfJson *value);

/* Returns the end.  The document starts at an aligned address. */
static inline char *
write_value(char *out, const DfJson *value)
{
	while (is_aligned_type(value->type) && (uintptr_t) out % ALIGNOF_INT != 0)
		*out++ = '\0';
	return value->open_as != 0 ? write_container(out, value) :
								 write_bytes(out, value->data, value->size);
}

static char *
write_container(char *out, const DfJson *value)
{
	JsonbContainer *container = (JsonbContainer *) out;
	uint32 nkeys = value->open_as == JB_FOBJECT ? value->size : 0;
	char *base = (char *) &container->children[nkeys + value->size];

	check_stack_depth();
	container->header = value->size | value->open_as;
	out = base;
	for (uint32 i = 0; i < nkeys + value->size; i++)
	{
		char *start = out;
		JEntry type = JENTRY_ISSTRING;

		if (i < nkeys)
			out = write_bytes(out, value->members[i].key.data,
							  value->members[i].key.len);
		else
		{
			type = value->members[i - nkeys].value.type;
			out = write_value(out, &value->members[i - nkeys].value);
		}
		container->children[i] =
			type | (JEntry) (i % JB_OFFSET_STRIDE == 0 ?
								 JENTRY_HAS_OFF | (out - base) :
								 out - start);
	}
	return out;
}

void
df_check_json_size(Size size)
{
	if (size > JENTRY_OFFLENMASK)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("result exceeds the maximum size of jsonb, %d bytes",
					   JENTRY_OFFLENMASK));
}

Jsonb *
df_json_write(const DfJson *value)
{
	DfMember only = {.value = *value};
	DfJson scalar = {JENTRY_ISCONTAINER, 1, .open_as = JB_FARRAY | JB_FSCALAR,
					 .members = &only};
	const DfJson *root = value->type == JENTRY_ISCONTAINER ? value : &scalar;
	Size size = measure(root);
	Jsonb *document;
	char *end;

	df_check_json_size(size);
	document = palloc(VARHDRSZ + size);
	end = write_value((char *) &document->root, root);
	SET_VARSIZE(document, end - (char *) document);
	return document;
}

DfString
df_json_text(const DfJson *value)
{
	Jsonb *document;

	if (value->type == JENTRY_ISSTRING)
		return (DfString){value->data, value->size};
	if (value->type == JENTRY_ISNUMERIC)
		return df_string(DatumGetCString(
			DirectFunctionCall1(numeric_out, PointerGetDatum(value->data))));
	document = df_json_write(value);
	return df_string(
		JsonbToCString(NULL, &document->root, (int) VARSIZE(document)));
}

static inline int
compare_members(const DfMember *a, const DfMember *b)
{
	int order = df_compare_keys(a->key, b->key);

	return order != 0 ? order : DF_COMPARE(a->rank, b->rank);
}

#define ST_SORT sort_members
#define ST_ELEMENT_TYPE DfMember
#define ST_COMPARE compare_members
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static int
compare_key_with_member(const void *key, const void *member)
{
	return df_compare_keys(*(const DfString *) key,
						   ((const DfMember *) member)->key);
}

/*
 * New keys cannot collide with each other: each tells its old key and number.
 */
static void
rename_duplicates(DfMember *members, uint32 count)
{
	Size size = count * sizeof(DfMember);
	DfMember *before =
		memcpy(palloc_extended(size, MCXT_ALLOC_HUGE), members, size);
	int number = 1;

	for (uint32 i = 1; i < count; i++)
	{
		DfString key = before[i].key;

		if (!df_string_equal(key, before[i - 1].key))
		{
			number = 1;
			continue;
		}
		do
			members[i].key = df_string(
				psprintf("%.*s_%d", (int) key.len, key.data, ++number));
		while (bsearch(&members[i].key, before, count, sizeof(DfMember),
					   compare_key_with_member) != NULL);
	}
}

void
df_sort_members(DfJson *object)
{
	sort_members(object->members, object->size);
	for (uint32 i = 1; i < object->size; i++)
	{
		if (df_string_equal(object->members[i].key, object->members[i - 1].key))
		{
			rename_duplicates(object->members, object->size);
			sort_members(object->members, object->size);
			return;
		}
	}
}
