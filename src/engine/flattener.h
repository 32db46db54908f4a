/*-------------------------------------------------------------------------
 *
 * flattener.h
 *	  Split nested records into the rows of a root table and one for each array.
 *
 * The caller starts a record, adds its values at nodes of the shape, and now
 * and then takes the cells that have gathered in the tables.  It may do so
 * within a record, whose cells can be ten times the size of its text.
 * DF_TOO_LARGE names the path to blame; the hint is the caller's to give.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_ENGINE_FLATTENER_H
#define DF_ENGINE_FLATTENER_H

#include "engine/cells.h"
#include "format/shape/shape.h"

typedef struct DfFlatTable
{
	const DfShapeNode *array; /* whose elements are its rows; NULL for root */
	int64_t nkeys;			  /* the arrays so far */
	int64_t nrows;
	DfBuffer cells;
	size_t last_row; /* where that starts in "cells"; it may yet get more */

	/* Private. */
	int ncolumns;
	int32_t next_index;
} DfFlatTable;

typedef struct DfFlatNode
{
	int table; /* where its values go */
	int child; /* where its arrays' elements go; 0 for nowhere yet */
	DfKinds kinds;
	uint8_t cell_kinds; /* a bit for each DfCellKind that it has given */

	/* Private. */
	bool kept;
	uint64_t last_visit;
} DfFlatNode;

typedef struct DfFlattener
{
	DfShape *shape;
	int max_columns;
	size_t cell_bytes; /* added since the caller last zeroed this */

	/* A table comes after its parent. */
	int ntables;
	DfFlatTable tables[DF_MAX_FLAT_TABLES];

	/* Private. */
	DfBuffer nodes; /* of DfFlatNode, by id */
	DfBuffer visits;
	size_t next_visit;
	uint64_t nvisits;
	DfBuffer text;
	DfJsonTape tape;
} DfFlattener;

extern DfStatus df_flattener_create(int max_columns, DfFlattener **flattener,
									DfError *err);
extern void df_flattener_free(DfFlattener *flattener);

/* As df_shape_field() and df_shape_element(), which must not be used. */
extern DfStatus df_flattener_field(DfFlattener *flattener, DfShapeNode *parent,
								   DfString name, DfShapeNode **field,
								   DfError *err);
extern DfStatus df_flattener_element(DfFlattener *flattener, DfShapeNode *array,
									 DfShapeNode **element, DfError *err);

/* Make every JSON value at a node a DF_CELL_JSON, whatever its kind. */
extern void df_flattener_keep(DfFlattener *flattener, DfShapeNode *node);

extern DfStatus df_flatten_record(DfFlattener *flattener, DfError *err);

/*
 * Start on one JSON value in UTF-8, which need not be padded.  Then go on, until
 * it is "done"; each step ends once "cell_bytes" has reached "enough".
 */
extern DfStatus df_flatten_json(DfFlattener *flattener, DfShapeNode *node,
								DfString text, DfError *err);
extern DfStatus df_flatten_more(DfFlattener *flattener, size_t enough,
								bool *done, DfError *err);

/* For other values: start an array, start its next element, add a scalar. */
extern DfStatus df_flatten_array(DfFlattener *flattener, DfShapeNode *array,
								 DfError *err);
extern DfStatus df_flatten_element(DfFlattener *flattener,
								   const DfShapeNode *element, DfError *err);
extern DfStatus df_flatten_opaque(DfFlattener *flattener,
								  const DfShapeNode *node, DfString bytes,
								  DfError *err);

/* Fail because a table would have more than "max_columns". */
extern DfStatus df_refuse_wide_table(const DfFlattener *flattener, int table,
									 DfError *err);

/* Valid until a node is added. */
static inline DfFlatNode *
df_flat_node(const DfFlattener *flattener, const DfShapeNode *node)
{
	return DF_ITEMS(&flattener->nodes, DfFlatNode) + node->id;
}

static inline bool
df_flat_node_gave(const DfFlatNode *node, DfCellKind kind)
{
	return (node->cell_kinds >> kind & 1) != 0;
}

#endif
