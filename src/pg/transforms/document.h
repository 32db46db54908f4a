/*-------------------------------------------------------------------------
 *
 * document.h
 *	  Read, edit and write jsonb without taking apart what does not change.
 *
 * A value points into the jsonb that it came from.  Opening an object or array
 * makes its members editable; all that stays closed is later copied as bytes.
 * PostgreSQL's own builder would visit and sort every member at every depth.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_PG_TRANSFORMS_DOCUMENT_H
#define DF_PG_TRANSFORMS_DOCUMENT_H

#include "utils/jsonb.h"

#include "base/common.h"
#include "pg/compat.h"

typedef struct DfMember DfMember;

typedef struct DfJson
{
	JEntry type; /* JENTRY_ISSTRING and so on */
	uint32 size; /* bytes of data, or the number of members if open */
	const char *data;

	/* If open: JB_FOBJECT or JB_FARRAY, and the members in jsonb's order. */
	uint32 open_as;
	DfMember *members;
} DfJson;

struct DfMember
{
	DfString key; /* unused in an array */
	DfJson value;
	int rank; /* for df_sort_members() */
};

#define DF_JSON_NULL ((DfJson){.type = JENTRY_ISNULL})

static inline DfJson
df_json_string(DfString text)
{
	return (DfJson){JENTRY_ISSTRING, (uint32) text.len, .data = text.data};
}

static inline DfJson
df_json_numeric(Datum numeric)
{
	return (DfJson){JENTRY_ISNUMERIC, VARSIZE_ANY(DatumGetPointer(numeric)),
					.data = DatumGetPointer(numeric)};
}

static inline DfJson
df_json_object(DfMember *members, uint32 count)
{
	return (DfJson){JENTRY_ISCONTAINER, count, .open_as = JB_FOBJECT,
					.members = members};
}

/* JB_FOBJECT, JB_FARRAY, or 0 for a scalar. */
static inline uint32
df_json_shape(const DfJson *value)
{
	if (value->type != JENTRY_ISCONTAINER || value->open_as != 0)
		return value->open_as;
	return ((const JsonbContainer *) value->data)->header &
		   (JB_FOBJECT | JB_FARRAY);
}

/* The order of keys in jsonb. */
static inline int
df_compare_keys(DfString a, DfString b)
{
	return a.len != b.len ? (a.len > b.len ? 1 : -1) :
							memcmp(a.data, b.data, a.len);
}

extern DfJson df_json_root(const Jsonb *document);
extern Jsonb *df_json_write(const DfJson *value);

/* Refuse a result that will take this many bytes, if jsonb cannot. */
extern void df_check_json_size(Size size);

/* Open a closed object or array that lies "depth" levels below the root. */
extern void df_json_open(DfJson *value, int depth);

/* Look for a key in a closed object. */
extern bool df_json_find(const DfJson *object, DfString key, DfJson *value);

/* A string's own text, or any other value as JSON. */
extern DfString df_json_text(const DfJson *value);

/*
 * Put an open object's members in order.  Of those with one key, the lowest
 * rank keeps it, and the others get the first free ones of key_2, key_3, ...
 */
extern void df_sort_members(DfJson *object);

#endif
