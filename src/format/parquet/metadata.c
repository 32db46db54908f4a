/*-------------------------------------------------------------------------
 *
 * metadata.c
 *	  The field ids and types of parquet.thrift.
 *
 * A few fields that the specification requires are optional here, since
 * reading does not depend on them.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/metadata.h"

#define FIELD(owner, member, kind, need) \
	{ \
		DF_THRIFT_##kind, (need) == DF_REQUIRED, offsetof(owner, member), NULL \
	}
#define STRUCT(owner, member, shape, need) \
	{ \
		DF_THRIFT_STRUCT, (need) == DF_REQUIRED, offsetof(owner, member), \
			&(shape) \
	}
#define SHAPE(fields) \
	{ \
		DF_LENGTHOF(fields), (fields) \
	}

static const DfThriftField decimal_type_fields[] = {
	[1] = FIELD(DfDecimalType, scale, I32, DF_REQUIRED),
	[2] = FIELD(DfDecimalType, precision, I32, DF_REQUIRED),
};
static const DfThriftShape decimal_type_shape = SHAPE(decimal_type_fields);

static const DfThriftField time_type_fields[] = {
	[1] = FIELD(DfTimeType, is_adjusted_to_utc, BOOL, DF_REQUIRED),
	[2] = STRUCT(DfTimeType, unit, df_thrift_head_shape, DF_REQUIRED),
};
static const DfThriftShape time_type_shape = SHAPE(time_type_fields);

static const DfThriftField int_type_fields[] = {
	[1] = FIELD(DfIntType, bit_width, I8, DF_REQUIRED),
	[2] = FIELD(DfIntType, is_signed, BOOL, DF_REQUIRED),
};
static const DfThriftShape int_type_shape = SHAPE(int_type_fields);

static const DfThriftField logical_type_fields[] = {
	[DF_LOGICAL_DECIMAL] =
		STRUCT(DfLogicalType, decimal, decimal_type_shape, DF_OPTIONAL),
	[DF_LOGICAL_TIME] =
		STRUCT(DfLogicalType, time, time_type_shape, DF_OPTIONAL),
	[DF_LOGICAL_TIMESTAMP] =
		STRUCT(DfLogicalType, timestamp, time_type_shape, DF_OPTIONAL),
	[DF_LOGICAL_INTEGER] =
		STRUCT(DfLogicalType, integer, int_type_shape, DF_OPTIONAL),
};
static const DfThriftShape logical_type_shape = SHAPE(logical_type_fields);

static const DfThriftField schema_element_fields[] = {
	[1] = FIELD(DfSchemaElement, type, I32, DF_OPTIONAL),
	[2] = FIELD(DfSchemaElement, type_length, I32, DF_OPTIONAL),
	[3] = FIELD(DfSchemaElement, repetition_type, I32, DF_OPTIONAL),
	[4] = FIELD(DfSchemaElement, name, BINARY, DF_REQUIRED),
	[5] = FIELD(DfSchemaElement, num_children, I32, DF_OPTIONAL),
	[6] = FIELD(DfSchemaElement, converted_type, I32, DF_OPTIONAL),
	[7] = FIELD(DfSchemaElement, scale, I32, DF_OPTIONAL),
	[8] = FIELD(DfSchemaElement, precision, I32, DF_OPTIONAL),
	[10] =
		STRUCT(DfSchemaElement, logical_type, logical_type_shape, DF_OPTIONAL),
};
const DfThriftShape df_schema_element_shape = SHAPE(schema_element_fields);

static const DfThriftField statistics_fields[] = {
	[1] = FIELD(DfStatistics, max, BINARY, DF_OPTIONAL),
	[2] = FIELD(DfStatistics, min, BINARY, DF_OPTIONAL),
	[3] = FIELD(DfStatistics, null_count, I64, DF_OPTIONAL),
	[5] = FIELD(DfStatistics, max_value, BINARY, DF_OPTIONAL),
	[6] = FIELD(DfStatistics, min_value, BINARY, DF_OPTIONAL),
	[7] = FIELD(DfStatistics, is_max_value_exact, BOOL, DF_OPTIONAL),
	[8] = FIELD(DfStatistics, is_min_value_exact, BOOL, DF_OPTIONAL),
	[9] = FIELD(DfStatistics, nan_count, I64, DF_OPTIONAL),
};
static const DfThriftShape statistics_shape = SHAPE(statistics_fields);

static const DfThriftField page_encoding_stats_fields[] = {
	[1] = FIELD(DfPageEncodingStats, page_type, I32, DF_REQUIRED),
	[2] = FIELD(DfPageEncodingStats, encoding, I32, DF_REQUIRED),
	[3] = FIELD(DfPageEncodingStats, count, I32, DF_REQUIRED),
};
const DfThriftShape df_page_encoding_stats_shape =
	SHAPE(page_encoding_stats_fields);

static const DfThriftField column_meta_data_fields[] = {
	[1] = FIELD(DfColumnMetaData, type, I32, DF_REQUIRED),
	[2] = FIELD(DfColumnMetaData, encodings, LIST, DF_OPTIONAL),
	[3] = FIELD(DfColumnMetaData, path_in_schema, LIST, DF_OPTIONAL),
	[4] = FIELD(DfColumnMetaData, codec, I32, DF_REQUIRED),
	[5] = FIELD(DfColumnMetaData, num_values, I64, DF_REQUIRED),
	[6] = FIELD(DfColumnMetaData, total_uncompressed_size, I64, DF_REQUIRED),
	[7] = FIELD(DfColumnMetaData, total_compressed_size, I64, DF_REQUIRED),
	[9] = FIELD(DfColumnMetaData, data_page_offset, I64, DF_REQUIRED),
	[11] = FIELD(DfColumnMetaData, dictionary_page_offset, I64, DF_OPTIONAL),
	[12] = STRUCT(DfColumnMetaData, statistics, statistics_shape, DF_OPTIONAL),
	[13] = FIELD(DfColumnMetaData, encoding_stats, LIST, DF_OPTIONAL),
	[14] = FIELD(DfColumnMetaData, bloom_filter_offset, I64, DF_OPTIONAL),
	[15] = FIELD(DfColumnMetaData, bloom_filter_length, I32, DF_OPTIONAL),
};
static const DfThriftShape column_meta_data_shape =
	SHAPE(column_meta_data_fields);

static const DfThriftField column_chunk_fields[] = {
	[1] = FIELD(DfColumnChunk, file_path, BINARY, DF_OPTIONAL),
	[2] = FIELD(DfColumnChunk, file_offset, I64, DF_OPTIONAL),
	[3] = STRUCT(DfColumnChunk, meta_data, column_meta_data_shape, DF_OPTIONAL),
	[4] = FIELD(DfColumnChunk, offset_index_offset, I64, DF_OPTIONAL),
	[5] = FIELD(DfColumnChunk, offset_index_length, I32, DF_OPTIONAL),
	[6] = FIELD(DfColumnChunk, column_index_offset, I64, DF_OPTIONAL),
	[7] = FIELD(DfColumnChunk, column_index_length, I32, DF_OPTIONAL),
	[8] = STRUCT(DfColumnChunk, crypto_metadata, df_thrift_head_shape,
				 DF_OPTIONAL),
};
const DfThriftShape df_column_chunk_shape = SHAPE(column_chunk_fields);

static const DfThriftField row_group_fields[] = {
	[1] = FIELD(DfRowGroup, columns, LIST, DF_REQUIRED),
	[2] = FIELD(DfRowGroup, total_byte_size, I64, DF_OPTIONAL),
	[3] = FIELD(DfRowGroup, num_rows, I64, DF_REQUIRED),
};
const DfThriftShape df_row_group_shape = SHAPE(row_group_fields);

static const DfThriftField file_meta_data_fields[] = {
	[1] = FIELD(DfFileMetaData, version, I32, DF_OPTIONAL),
	[2] = FIELD(DfFileMetaData, schema, LIST, DF_REQUIRED),
	[3] = FIELD(DfFileMetaData, num_rows, I64, DF_REQUIRED),
	[4] = FIELD(DfFileMetaData, row_groups, LIST, DF_REQUIRED),
	[6] = FIELD(DfFileMetaData, created_by, BINARY, DF_OPTIONAL),
	[7] = FIELD(DfFileMetaData, column_orders, LIST, DF_OPTIONAL),
};
const DfThriftShape df_file_meta_data_shape = SHAPE(file_meta_data_fields);

static const DfThriftField data_page_header_fields[] = {
	[1] = FIELD(DfDataPageHeader, num_values, I32, DF_REQUIRED),
	[2] = FIELD(DfDataPageHeader, encoding, I32, DF_REQUIRED),
	[3] = FIELD(DfDataPageHeader, definition_level_encoding, I32, DF_REQUIRED),
	[4] = FIELD(DfDataPageHeader, repetition_level_encoding, I32, DF_REQUIRED),
};
static const DfThriftShape data_page_header_shape =
	SHAPE(data_page_header_fields);

static const DfThriftField dictionary_page_header_fields[] = {
	[1] = FIELD(DfDictionaryPageHeader, num_values, I32, DF_REQUIRED),
	[2] = FIELD(DfDictionaryPageHeader, encoding, I32, DF_REQUIRED),
};
static const DfThriftShape dictionary_page_header_shape =
	SHAPE(dictionary_page_header_fields);

static const DfThriftField data_page_header_v2_fields[] = {
	[1] = FIELD(DfDataPageHeaderV2, num_values, I32, DF_REQUIRED),
	[2] = FIELD(DfDataPageHeaderV2, num_nulls, I32, DF_REQUIRED),
	[3] = FIELD(DfDataPageHeaderV2, num_rows, I32, DF_REQUIRED),
	[4] = FIELD(DfDataPageHeaderV2, encoding, I32, DF_REQUIRED),
	[5] = FIELD(DfDataPageHeaderV2, definition_levels_byte_length, I32,
				DF_REQUIRED),
	[6] = FIELD(DfDataPageHeaderV2, repetition_levels_byte_length, I32,
				DF_REQUIRED),
	[7] = FIELD(DfDataPageHeaderV2, is_compressed, BOOL, DF_OPTIONAL),
};
static const DfThriftShape data_page_header_v2_shape =
	SHAPE(data_page_header_v2_fields);

static const DfThriftField page_header_fields[] = {
	[1] = FIELD(DfPageHeader, type, I32, DF_REQUIRED),
	[2] = FIELD(DfPageHeader, uncompressed_page_size, I32, DF_REQUIRED),
	[3] = FIELD(DfPageHeader, compressed_page_size, I32, DF_REQUIRED),
	[4] = FIELD(DfPageHeader, crc, I32, DF_OPTIONAL),
	[5] = STRUCT(DfPageHeader, data_page_header, data_page_header_shape,
				 DF_OPTIONAL),
	[7] = STRUCT(DfPageHeader, dictionary_page_header,
				 dictionary_page_header_shape, DF_OPTIONAL),
	[8] = STRUCT(DfPageHeader, data_page_header_v2, data_page_header_v2_shape,
				 DF_OPTIONAL),
};
const DfThriftShape df_page_header_shape = SHAPE(page_header_fields);

static const DfThriftField bloom_filter_header_fields[] = {
	[1] = FIELD(DfBloomFilterHeader, num_bytes, I32, DF_REQUIRED),
	[2] = STRUCT(DfBloomFilterHeader, algorithm, df_thrift_head_shape,
				 DF_REQUIRED),
	[3] = STRUCT(DfBloomFilterHeader, hash, df_thrift_head_shape, DF_REQUIRED),
	[4] = STRUCT(DfBloomFilterHeader, compression, df_thrift_head_shape,
				 DF_REQUIRED),
};
const DfThriftShape df_bloom_filter_header_shape =
	SHAPE(bloom_filter_header_fields);

static const DfThriftField page_location_fields[] = {
	[1] = FIELD(DfPageLocation, offset, I64, DF_REQUIRED),
	[2] = FIELD(DfPageLocation, compressed_page_size, I32, DF_REQUIRED),
	[3] = FIELD(DfPageLocation, first_row_index, I64, DF_REQUIRED),
};
const DfThriftShape df_page_location_shape = SHAPE(page_location_fields);

static const DfThriftField offset_index_fields[] = {
	[1] = FIELD(DfOffsetIndex, page_locations, LIST, DF_REQUIRED),
};
const DfThriftShape df_offset_index_shape = SHAPE(offset_index_fields);

static const DfThriftField column_index_fields[] = {
	[1] = FIELD(DfColumnIndex, null_pages, LIST, DF_REQUIRED),
	[2] = FIELD(DfColumnIndex, min_values, LIST, DF_REQUIRED),
	[3] = FIELD(DfColumnIndex, max_values, LIST, DF_REQUIRED),
	[4] = FIELD(DfColumnIndex, boundary_order, I32, DF_OPTIONAL),
	[5] = FIELD(DfColumnIndex, null_counts, LIST, DF_OPTIONAL),
};
const DfThriftShape df_column_index_shape = SHAPE(column_index_fields);
