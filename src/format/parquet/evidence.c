/*-------------------------------------------------------------------------
 *
 * evidence.c
 *	  Test conditions against statistics, Bloom filters and dictionaries.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/evidence.h"

#include <math.h>
#include <xxhash.h>

#include "batch/order.h"
#include "format/parquet/bits.h"

/* With more keys than this, a Bloom filter is all but sure to allow one. */
#define MAX_BLOOM_KEYS 1000

/* What is fetched of a Bloom filter whose length the footer does not give. */
#define USUAL_BLOOM_BYTES (DF_MB + 64)

#define BLOOM_BLOCK_BYTES 32

/* A bound is NULL if it is not known. */
typedef struct Bounds
{
	DfScalar min;
	DfScalar max;
} Bounds;

/* Whether the type's order is that of a signed number of its physical type. */
static bool
has_signed_order(const DfLeafType *type)
{
	return type->physical < DF_PHYSICAL_BYTE_ARRAY &&
		   type->physical != DF_PHYSICAL_INT96 &&
		   type->kind != DF_LEAF_UNSIGNED;
}

static bool
has_type_order(const DfParquetFile *file, const DfSchemaNode *leaf)
{
	const DfLeafType *type = &leaf->type;
	DfThriftList orders = file->metadata.column_orders;
	DfThriftHead order = {0};

	if (orders.count == 0)
		return has_signed_order(type);
	for (int i = 0; i <= leaf->first_leaf; i++)
	{
		if (!df_thrift_next(&orders, DF_THRIFT_STRUCT, &df_thrift_head_shape,
							&order))
			return false;
	}

	/* Arrow's first writer compared the bytes of decimals wrongly. */
	if (type->kind == DF_LEAF_DECIMAL && !has_signed_order(type) &&
		df_string_starts_with(file->metadata.created_by,
							  df_string("parquet-cpp version")))
		return false;
	return (order.member == DF_ORDER_OF_TYPE &&
			type->physical != DF_PHYSICAL_INT96) ||
		   (order.member == DF_ORDER_IEEE_754 && type->kind == DF_LEAF_REAL);
}

DfQuestion
df_question(const DfParquetFile *file, const DfProjectedColumn *column,
			const DfCondition *test)
{
	const DfSchemaNode *root = &file->schema.root;
	DfQuestion question = {test, column->node, &column->mapping,
						   .has_order = has_type_order(file, column->node)};

	/* Inside a struct, writers have left out the NULLs of the struct itself. */
	for (int i = 0; i < root->nchildren; i++)
		question.counts_nulls |= &root->children[i] == column->node;
	return question;
}

static bool
value_passes(const DfCondition *test, DfScalar value)
{
	return df_condition_may_hold(test, &(DfConstant){test->column, value}, 1);
}

static DfScalar
map_bound(const DfMapping *mapping, DfString bytes)
{
	DfScalar bound;

	/* Strings may be cut short, which leaves them bounds. */
	if (bytes.data == NULL ||
		(mapping->method != DF_MAP_STRING && mapping->from->width > 0 &&
		 bytes.len != mapping->from->width) ||
		!df_map_directly(mapping, bytes, &bound))
		return (DfScalar){.state = DF_NULL};
	return bound;
}

static Bounds
find_bounds(const DfQuestion *question, const DfStatistics *statistics)
{
	static const Bounds unknown = {{.state = DF_NULL}, {.state = DF_NULL}};
	const DfMapping *mapping = question->mapping;
	Bounds bounds = unknown;

	if (question->has_order && statistics->min_value.data != NULL)
		bounds = (Bounds){map_bound(mapping, statistics->min_value),
						  map_bound(mapping, statistics->max_value)};
	else if (has_signed_order(mapping->from))
		bounds = (Bounds){map_bound(mapping, statistics->min),
						  map_bound(mapping, statistics->max)};

	/* A writer that let NaN into one bound may have spoilt the other. */
	if (mapping->method == DF_MAP_REAL &&
		(isnan(bounds.min.value.real) || isnan(bounds.max.value.real)))
		return unknown;
	if (bounds.min.state == DF_VALUE && bounds.max.state == DF_VALUE &&
		df_scalar_compare(mapping->to.id, bounds.min, bounds.max) > 0)
		return unknown;
	return bounds;
}

/* How values within the bounds can compare with a constant. */
static DfComparison
possible_outcomes(DfTypeId type, const Bounds *bounds, DfScalar constant)
{
	int low = bounds->min.state == DF_NULL ?
				  -1 :
				  df_scalar_compare(type, bounds->min, constant);
	int high = bounds->max.state == DF_NULL ?
				   1 :
				   df_scalar_compare(type, bounds->max, constant);

	return (DfComparison) ((low < 0 ? DF_LESS : 0) |
						   (low <= 0 && high >= 0 ? DF_EQUAL : 0) |
						   (high > 0 ? DF_GREATER : 0));
}

/* Whether a string within the bounds can start as a pattern does. */
static bool
may_be_like(Bounds bounds, DfScalar pattern)
{
	DfScalar prefix = pattern;

	for (prefix.size = 0; prefix.size < pattern.size; prefix.size++)
	{
		if (strchr("%_\\", pattern.value.text[prefix.size]) != NULL)
			break;
	}
	bounds.min.size = DF_MIN(bounds.min.size, prefix.size);
	return possible_outcomes(DF_TYPE_TEXT, &bounds, prefix) & DF_EQUAL;
}

static bool
bounds_allow(const DfCondition *test, const Bounds *bounds)
{
	if (bounds->min.state == DF_VALUE && bounds->max.state == DF_VALUE &&
		df_scalar_compare(test->type, bounds->min, bounds->max) == 0)
		return value_passes(test, bounds->min);

	if (test->kind == DF_COND_COMPARE)
		return possible_outcomes(test->type, bounds, test->constants[0]) &
			   test->comparison;
	if (test->negated)
		return true;
	if (test->kind == DF_COND_LIKE)
		return may_be_like(*bounds, test->constants[0]);

	for (int i = 0; i < test->nconstants; i++)
	{
		if (possible_outcomes(test->type, bounds, test->constants[i]) &
			DF_EQUAL)
			return true;
	}
	return false;
}

bool
df_statistics_allow(const DfQuestion *question, const DfStatistics *statistics,
					int64_t nrows)
{
	const DfCondition *test = question->test;
	int64_t nulls = question->counts_nulls ? statistics->null_count : DF_ABSENT;
	Bounds bounds;

	if (question->leaf->definition == 0)
		nulls = 0;
	if (test->kind == DF_COND_IS_NULL)
		return nulls != (test->negated ? nrows : 0);
	if (nulls == nrows)
		return false;

	/* Bounds leave NaN out, but to PostgreSQL it is the greatest value. */
	if (question->mapping->method == DF_MAP_REAL &&
		question->leaf->type.kind == DF_LEAF_REAL &&
		statistics->nan_count != 0 &&
		value_passes(test, (DfScalar){.value.real = NAN, .state = DF_VALUE}))
		return true;

	bounds = find_bounds(question, statistics);
	return bounds_allow(test, &bounds);
}

static bool
asks_for_equality(const DfCondition *test)
{
	return test->kind == DF_COND_COMPARE ?
			   test->comparison == DF_EQUAL :
			   test->kind == DF_COND_IN && !test->negated;
}

DfExtent
df_bloom_filter_extent(const DfQuestion *question, const DfParquetFile *file,
					   const DfColumnChunk *chunk)
{
	int64_t offset = chunk->meta_data.bloom_filter_offset;
	int64_t len = chunk->meta_data.bloom_filter_length;

	if (offset < 0 || !asks_for_equality(question->test) ||
		question->test->nconstants > MAX_BLOOM_KEYS)
		return (DfExtent){0};
	if (len == DF_ABSENT)
		len = DF_MIN((int64_t) USUAL_BLOOM_BYTES,
					 (int64_t) file->data_end - offset);
	return df_checked_extent(file, offset, len);
}

/* The specification's split block filter. */
static bool
bloom_filter_has(DfString bits, DfString value)
{
	static const uint32_t salts[] = {0x47b6137b, 0x44974d91, 0x8824ad5b,
									 0xa2b7289d, 0x705495c7, 0x2df1424b,
									 0x9efc4947, 0x5c6bfb31};
	uint64_t hash = XXH64(value.data, value.len, 0);
	uint64_t index = (hash >> 32) * (bits.len / BLOOM_BLOCK_BYTES) >> 32;
	const char *block = bits.data + index * BLOOM_BLOCK_BYTES;

	for (size_t i = 0; i < DF_LENGTHOF(salts); i++)
	{
		uint32_t bit = (uint32_t) hash * salts[i] >> 27;

		if ((df_load32(block + i * sizeof(uint32_t)) >> bit & 1) == 0)
			return false;
	}
	return true;
}

bool
df_bloom_filter_allows(const DfQuestion *question, DfString bytes)
{
	const DfCondition *test = question->test;
	DfBloomFilterHeader header;
	DfString bits;

	/* Each of the three unions has only one member so far. */
	if (!df_thrift_read(&bytes, &df_bloom_filter_header_shape, &header) ||
		header.algorithm.member != 1 || header.hash.member != 1 ||
		header.compression.member != 1 || header.num_bytes <= 0 ||
		header.num_bytes % BLOOM_BLOCK_BYTES != 0 ||
		!df_take_bytes(&bytes, (uint64_t) header.num_bytes, &bits))
		return true;

	for (int i = 0; i < test->nconstants; i++)
	{
		int64_t room;
		DfString value;

		if (!df_map_back(question->mapping, test->constants[i], &room,
						 &value) ||
			bloom_filter_has(bits, value))
			return true;
	}
	return false;
}

/* A writer goes on without the dictionary once that grows too large. */
static bool
dictionary_is_complete(const DfColumnMetaData *meta)
{
	DfThriftList uses = meta->encoding_stats;
	DfThriftList encodings = meta->encodings;
	DfPageEncodingStats use;
	int64_t encoding;
	bool coded = false;

	while (df_thrift_next(&uses, DF_THRIFT_STRUCT,
						  &df_page_encoding_stats_shape, &use))
	{
		if (use.page_type == DF_DICTIONARY_PAGE)
			continue;
		if (!df_is_dictionary_encoding(use.encoding))
			return false;
		coded = true;
	}
	if (meta->encoding_stats.count > 0)
		return coded && uses.count == 0;

	/* This list also has the encodings of the levels. */
	while (df_thrift_next(&encodings, DF_THRIFT_I32, NULL, &encoding))
	{
		if (df_is_dictionary_encoding(encoding))
			coded = true;
		else if (encoding != DF_ENCODING_RLE &&
				 encoding != DF_ENCODING_BIT_PACKED)
			return false;
	}
	return coded && encodings.count == 0;
}

DfExtent
df_dictionary_extent(const DfQuestion *question, const DfColumnChunk *chunk)
{
	const DfCondition *test = question->test;
	DfExtent all = df_chunk_extent(chunk);
	uint64_t len = (uint64_t) chunk->meta_data.data_page_offset - all.offset;

	/* Other tests are seldom selective, unless bounds have shown it already. */
	if ((!asks_for_equality(test) &&
		 (test->kind != DF_COND_LIKE || test->negated)) ||
		len > all.len || !dictionary_is_complete(&chunk->meta_data))
		return (DfExtent){0};
	return (DfExtent){all.offset, len};
}

bool
df_dictionary_allows(const DfQuestion *question, const DfColumnChunk *chunk,
					 DfString page)
{
	DfChunkPages pages = {.codec = chunk->meta_data.codec, .head = page};
	DfLeafReader reader = {0};
	DfCodecs codecs = {0};
	DfError ignored;
	bool allowed;

	df_leaf_begin(&reader, question->leaf, &pages, &codecs);
	allowed = df_leaf_open_dictionary(&reader, &ignored) != DF_OK;
	for (uint32_t i = 0; !allowed && i < reader.dictionary_size; i++)
	{
		DfScalar entry;

		allowed =
			!df_map_directly(question->mapping,
							 df_leaf_value(&reader.dictionary, i), &entry) ||
			value_passes(question->test, entry);
	}
	df_leaf_free(&reader);
	df_codecs_free(&codecs);
	return allowed;
}
