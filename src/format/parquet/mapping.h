/*-------------------------------------------------------------------------
 *
 * mapping.h
 *	  Turn the values of a leaf into those of a table's column.
 *
 * Where the two types are alike, a value that is in range crosses directly.
 * Any other is written as text and converted as a CSV field would be, so it
 * gets the same result or the same error.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_PARQUET_MAPPING_H
#define DF_FORMAT_PARQUET_MAPPING_H

#include "batch/vector.h"
#include "format/parquet/values.h"

typedef enum DfMappingMethod
{
	DF_MAP_BY_TEXT,
	DF_MAP_INTEGER,
	DF_MAP_REAL,
	DF_MAP_STRING,
	DF_MAP_BYTEA
} DfMappingMethod;

typedef struct DfMapping
{
	const DfLeafType *from;
	DfType to;
	DfMappingMethod method;

	/*
	 * An integer n in this range becomes n / factor as a REAL, or else
	 * n * factor + offset if that is a multiple of the grain.
	 */
	int64_t lowest;
	int64_t highest;
	int64_t factor;
	int64_t offset;
	int64_t grain;
	uint32_t scale;
} DfMapping;

/* Which value each row has. */
typedef struct DfRowValues
{
	DfLeafValues values;
	const uint32_t *indexes; /* by row; NULL if it is the row's own number */
	uint32_t null_index;
} DfRowValues;

extern DfMapping df_mapping(const DfLeafType *from, const DfType *to);

/*
 * Define the converted entries of these rows.  Their text is in the values or
 * in the arena.
 */
extern DfStatus df_map_rows(const DfMapping *mapping, const DfRowValues *source,
							const DfSelection *rows, DfVector *vector,
							DfArena *arena, DfError *err);

/*
 * The same for the first rows, if they are NULLs or numbers that need at most a
 * shift.  False if not, and then their entries may have been overwritten.
 */
extern bool df_map_in_bulk(const DfMapping *mapping, const DfRowValues *source,
						   int nrows, DfVector *vector);

/*
 * Map one padded value if that is direct and keeps the order of all values.
 * Strings are not validated.
 */
extern bool df_map_directly(const DfMapping *mapping, DfString bytes,
							DfScalar *scalar);

/*
 * The reverse: the bytes of the only value that maps to this one, which are put
 * in *room if need be.  False if that is not known.
 */
extern bool df_map_back(const DfMapping *mapping, DfScalar scalar,
						int64_t *room, DfString *bytes);

#endif
