/*-------------------------------------------------------------------------
 *
 * heap_tuples.c
 *	  Have the workers form heap tuples.
 *
 * A load into a heap table is as slow as the backend's share of it, and forming
 * the tuple is a quarter of that.  So this does what heap_form_tuple() does,
 * for the core's types.  It runs on worker threads, and uses only PostgreSQL's
 * macros.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "pg/compat.h"
#include "pg/read/heap_tuples.h"
#include "pg/types/types.h"

/* Short text is copied in one piece of this size, into what comes next. */
#define TEXT_STRIDE 32

typedef struct Packer
{
	DfPacker base;
	Oid row_type;
	int ncolumns;
	const DfColumn *columns;
} Packer;

/* Padding must be zeros, or it would pass for a short varlena. */
static inline char *
align(char *data, size_t alignment)
{
	memset(data, 0, MAXIMUM_ALIGNOF);
	return (char *) TYPEALIGN(alignment, data);
}

static inline char *
put_number(char *data, const void *value, size_t size, size_t alignment)
{
	return (char *) memcpy(align(data, alignment), value, size) + size;
}

/* "bytes" is padded. */
static inline char *
put_varlena(char *data, const char *bytes, size_t size)
{
	if (size + VARHDRSZ_SHORT <= VARATT_SHORT_MAX)
	{
		SET_VARSIZE_SHORT(data, size + VARHDRSZ_SHORT);
		data += VARHDRSZ_SHORT;
	}
	else
	{
		data = align(data, ALIGNOF_INT);
		SET_VARSIZE(data, size + VARHDRSZ);
		data += VARHDRSZ;
	}
	if (size <= TEXT_STRIDE)
		memcpy(data, bytes, TEXT_STRIDE);
	else
		memcpy(data, bytes, size);
	return data + size;
}

static inline char *
put_numeric(char *data, DfScalar decimal)
{
	union
	{
		int32 header;
		char bytes[VARHDRSZ + TEXT_STRIDE];
	} numeric = {0};

	df_write_numeric(numeric.bytes, decimal.value.integer, decimal.size);
	return put_varlena(data, VARDATA(&numeric), VARSIZE(&numeric) - VARHDRSZ);
}

static inline char *
put_value(char *data, DfTypeId type, DfScalar scalar)
{
	DfValue value = scalar.value;

	switch (type)
	{
		case DF_TYPE_BOOL:
			*data = (char) value.integer;
			return data + 1;
		case DF_TYPE_INT16:
			return put_number(data, &(int16){(int16) value.integer}, 2,
							  ALIGNOF_SHORT);
		case DF_TYPE_INT32:
		case DF_TYPE_DATE:
			return put_number(data, &(int32){(int32) value.integer}, 4,
							  ALIGNOF_INT);
		case DF_TYPE_FLOAT32:
			return put_number(data, &(float4){(float4) value.real}, 4,
							  ALIGNOF_INT);
		case DF_TYPE_DECIMAL:
			return put_numeric(data, scalar);
		case DF_TYPE_TEXT:
			return put_varlena(data, value.text, scalar.size);
		default:
			return put_number(data, &value, 8, ALIGNOF_DOUBLE);
	}
}

static bool
is_varlena(DfTypeId type)
{
	return type == DF_TYPE_TEXT || type == DF_TYPE_DECIMAL;
}

/* Returns the tuple's length. */
static uint32
form_tuple(const Packer *packer, const DfVector *const *vectors, int row,
		   bool has_nulls, HeapTupleHeader header)
{
	size_t offset = MAXALIGN(SizeofHeapTupleHeader +
							 (has_nulls ? BITMAPLEN(packer->ncolumns) : 0));
	char *data = (char *) header + offset;
	uint16 infomask = has_nulls ? HEAP_HASNULL : 0;
	uint32 length;

	memset(header, 0, MAXALIGN(SizeofHeapTupleHeader));
	if (has_nulls)
		memset(header, 0, offset);

	for (int i = 0; i < packer->ncolumns; i++)
	{
		DfTypeId type = packer->columns[i].type.id;
		DfScalar scalar =
			df_vector_scalar(vectors[i], df_vector_entry(vectors[i], row));

		if (scalar.state == DF_NULL)
			continue;
		if (has_nulls)
			header->t_bits[i / 8] |= 1 << i % 8;
		infomask |= is_varlena(type) ? HEAP_HASVARWIDTH : 0;
		data = put_value(data, type, scalar);
	}

	length = (uint32) (data - (char *) header);
	HeapTupleHeaderSetDatumLength(header, length);
	HeapTupleHeaderSetTypeId(header, packer->row_type);
	HeapTupleHeaderSetTypMod(header, -1);
	HeapTupleHeaderSetNatts(header, packer->ncolumns);
	ItemPointerSetInvalid(&header->t_ctid);
	header->t_infomask = infomask;
	header->t_hoff = (uint8) offset;
	return length;
}

/*
 * Note in "states" which each row has, and return the room that all need, or 0
 * if some value is unconverted.
 */
static size_t
measure(const Packer *packer, const DfVector *const *vectors,
		const DfSelection *rows, uint8 *states)
{
	size_t size =
		TEXT_STRIDE +
		(size_t) rows->count *
			(MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(packer->ncolumns)) +
			 MAXIMUM_ALIGNOF);
	uint8 seen = 0;

	memset(states, 0, (size_t) rows->count);
	for (int i = 0; i < packer->ncolumns; i++)
	{
		const DfVector vector = *vectors[i];
		DfTypeId type = packer->columns[i].type.id;

		size += (size_t) rows->count * (type == DF_TYPE_DECIMAL ?
											DF_MAX_NUMERIC_BYTES :
											2 * sizeof(int64));
		for (int k = 0; k < rows->count; k++)
		{
			uint32 entry = df_vector_entry(&vector, rows->rows[k]);

			states[k] |= vector.states[entry];
			seen |= vector.states[entry];
			if (type == DF_TYPE_TEXT && vector.states[entry] == DF_VALUE)
				size += vector.sizes[entry];
		}
	}
	return df_state_is_unconverted(seen) || !AllocSizeIsValid(size) ? 0 : size;
}

static DfStatus
pack(const DfPacker *base, const DfVector *const *vectors,
	 const DfSelection *rows, DfArena *arena, void **packed, DfError *err)
{
	const Packer *packer = (const Packer *) base;
	uint8 states[DF_BATCH_ROWS];
	size_t size = measure(packer, vectors, rows, states);
	HeapTupleData *tuples;
	char *next;

	if (size == 0)
		return DF_OK;
	*packed = tuples = df_arena_alloc(
		arena, (size_t) rows->count * sizeof(HeapTupleData) + size);
	if (tuples == NULL)
		return df_no_memory(err);

	next = (char *) (tuples + rows->count);
	for (int k = 0; k < rows->count; k++)
	{
		HeapTuple tuple = &tuples[k];

		*tuple = (HeapTupleData){.t_data = (HeapTupleHeader) next};
		ItemPointerSetInvalid(&tuple->t_self);
		tuple->t_len = form_tuple(packer, vectors, rows->rows[k],
								  states[k] == DF_NULL, tuple->t_data);
		next += MAXALIGN(tuple->t_len);
	}
	return DF_OK;
}

const DfPacker *
df_heap_tuple_packer(const DfTable *table)
{
	Packer *packer;

	for (int i = 0; i < table->spec.ncolumns; i++)
	{
		DfTypeId type = table->spec.columns[i].type.id;

		if (type > DF_TYPE_TEXT ||
			table->metadata[i] == DF_METADATA_ROW_NUMBER ||
			(is_varlena(type) &&
			 TupleDescAttr(table->tupdesc, i)->attstorage == TYPSTORAGE_PLAIN))
			return NULL;
	}

	packer = palloc(sizeof(Packer));
	*packer = (Packer){.base.pack = pack,
					   .row_type = table->tupdesc->tdtypeid,
					   .ncolumns = table->spec.ncolumns,
					   .columns = table->spec.columns};
	return &packer->base;
}
