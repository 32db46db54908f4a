/*-------------------------------------------------------------------------
 *
 * shape.h
 *	  The field paths of some records, with the kinds of value seen at each.
 *
 * One thread at a time may change a shape; any number may read one.  Threads
 * each fill their own, and these are merged.  Fields keep the order in which
 * they were first seen, so merging in the order of the records gives the same
 * shape however the work was divided.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_SHAPE_SHAPE_H
#define DF_FORMAT_SHAPE_SHAPE_H

#include "base/arena.h"
#include "base/limits.h"
#include "batch/time_pattern.h"
#include "format/json/tape.h"
#include "format/shape/kind.h"

typedef struct DfShapeNode
{
	DfString name; /* of a field: UTF-8, unescaped, terminated and padded */
	int id;		   /* from 0, for the root; greater than its parent's */
	int depth;	   /* 0 for the root */

	/* Set this to count objects and arrays here without looking into them. */
	bool closed;

	struct DfShapeNode *parent;
	struct DfShapeNode *element; /* of the arrays here; NULL if all are empty */
	struct DfShapeNode *fields;	 /* the first, of the objects here */
	struct DfShapeNode *next;	 /* the parent's next field */
	int nfields;

	size_t longest_integer; /* as it was written */
	DfDigits digits;		/* of the other JSON numbers */
	DfKinds spelt_kinds; /* of the JSON strings here: numbers, or else text */

	/* The DF_KIND_NUMBERs that may be thousands, as 1.200 in German CSV. */
	int64_t nmaybe_grouped;

	/* Of a CSV field whose name does not identify it, from 1; else 0. */
	int position;

	/* A record may have both this field and one that differs only in case. */
	bool has_namesake;

	/* Private. */
	struct DfShapeNode *last_field;
	struct DfShapeNode *likely_first; /* field, going by the last object */
	struct DfShapeNode *likely_next;
	struct DfShapeNode *same_bucket;

	int64_t counts[DF_NKINDS];
} DfShapeNode;

/* A JSON value that has been counted.  A record may have tens of millions. */
typedef struct DfShapeVisit
{
	uint32_t token;
	uint32_t kind : 8;
	uint32_t node_id : 24;
} DfShapeVisit;

_Static_assert(DF_NKINDS < 1 << 8 && DF_MAX_SHAPE_PATHS < 1 << 24,
			   "a visit must hold any kind and node");

typedef struct DfShape
{
	DfShapeNode *root;
	DfBuffer nodes; /* of DfShapeNode *, by id */

	/* If not 0, nodes of this depth start out closed. */
	int closed_depth;

	/* If not NULL, how dates and timestamps are spelt. */
	const DfTimePattern *date_pattern;
	const DfTimePattern *timestamp_pattern;

	const char *limit_hint; /* for DF_TOO_LARGE; or NULL */

	bool untyped; /* some values were CSV fields: see df_infer_type() */

	/* If not NULL, gets a DfShapeVisit for each value, in the text's order. */
	DfBuffer *visits;

	/* Private. */
	DfArena arena;
	size_t name_bytes;
	DfBuffer buckets;
	DfBuffer unescaped;
} DfShape;

extern DfStatus df_shape_create(DfShape **shape, DfError *err);
extern void df_shape_free(DfShape *shape);

/* An empty shape with the depth, patterns and hint of another. */
extern DfStatus df_shape_create_like(const DfShape *model, DfShape **shape,
									 DfError *err);

/*
 * A node's field, or its arrays' element, which is added if it is new.  Past
 * the DF_MAX_SHAPE limits these fail with DF_TOO_LARGE, naming
 * the path to blame.
 */
extern DfStatus df_shape_field(DfShape *shape, DfShapeNode *parent,
							   DfString name, DfShapeNode **field,
							   DfError *err);
extern DfStatus df_shape_element(DfShape *shape, DfShapeNode *parent,
								 DfShapeNode **element, DfError *err);

/* The same by a key of JSON, still escaped. */
extern DfStatus df_shape_json_field(DfShape *shape, DfShapeNode *parent,
									DfString name, DfShapeNode **field,
									DfError *err);

/*
 * Count one JSON value, and all that is in it, at a node.  The text is padded,
 * and the tape is scratch.
 */
extern DfStatus df_shape_add_json_text(DfShape *shape, DfShapeNode *node,
									   DfString text, DfJsonTape *tape,
									   DfError *err);

/* Count padded text, whose spelling alone suggests this kind, at a node. */
extern void df_shape_add_text(const DfShape *shape, DfShapeNode *node,
							  DfString text, DfKind kind);

/* Add the paths and counts of another shape; what is closed there is here. */
extern DfStatus df_shape_merge(DfShape *shape, const DfShape *other,
							   DfError *err);

/* The same for one node, without what is below it. */
extern void df_shape_add_counts(DfShapeNode *node, const DfShapeNode *other);

/* How many values were seen at a node, and of which kinds. */
extern int64_t df_shape_count(const DfShapeNode *node);
extern DfKinds df_shape_kinds(const DfShapeNode *node);

/* Append a node's path: items[*].sku, ['a.b'].c, or $ for the root. */
extern void df_shape_append_path(DfBuffer *buffer, const DfShapeNode *node);

static inline int
df_shape_size(const DfShape *shape)
{
	return (int) DF_COUNT(&shape->nodes, DfShapeNode *);
}

static inline DfShapeNode *
df_shape_node(const DfShape *shape, int id)
{
	return DF_ITEMS(&shape->nodes, DfShapeNode *)[id];
}

static inline bool
df_shape_is_element(const DfShapeNode *node)
{
	return node->parent != NULL && node->parent->element == node;
}

#endif
