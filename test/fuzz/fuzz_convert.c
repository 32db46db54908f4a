/*-------------------------------------------------------------------------
 *
 * fuzz_convert.c
 *	  Any text as any type: the same at every SIMD level, and numbers agree
 *	  with the C library.
 *
 * The input is two bytes that constrain the type, then a value on each line.
 *
 *-------------------------------------------------------------------------
 */
#include "../unit/convert_reference.h"

#include "batch/zone.h"
#include "fuzz.h"

/* One hour east of UTC, but two in the summer of 2024. */
static const DfZonePeriod periods[] = {
	{765162000, 3600}, {783306000, 7200}, {INT64_MAX, 3600}};
static const DfZone zone = {DF_LENGTHOF(periods), periods};

static DfType
choose_type(DfTypeId id, const uint8_t *bits)
{
	DfType type = {id, .precision = bits[0] % 32 - 1,
				   .scale = bits[1] % (DF_MAX_DECIMAL_DIGITS + 1)};

	if (type.precision == 0 && (id == DF_TYPE_DECIMAL || id == DF_TYPE_TEXT))
		type.precision = -1;
	if (id == DF_TYPE_TIMESTAMP || id == DF_TYPE_TIMESTAMPTZ)
		type.precision = bits[0] % 8 - 1;
	type.decimal_separator = bits[0] & 64 ? ',' : 0;
	type.zone = bits[0] & 32 ? &zone : NULL;
	return type;
}

static void
check_against_library(DfString text)
{
	static const DfTypeId ids[] = {DF_TYPE_INT64, DF_TYPE_DECIMAL,
								   DF_TYPE_FLOAT32, DF_TYPE_FLOAT64};
	bool converted;

	text.len = DF_MIN(text.len, MAX_TEXT_BYTES);
	for (size_t i = 0; i < DF_LENGTHOF(ids); i++)
		require(agrees_with_library(ids[i], text, &converted));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static DfSelection rows;
	Column column = {0};
	DfString text;
	char *padded;

	if (size < 2)
		return 0;
	padded = memset(malloc(size + DF_PADDING), '7', size + DF_PADDING);
	text = (DfString){memcpy(padded, data + 2, size - 2), size - 2};

	df_simd_set_cap(data[1] % (DF_SIMD_AVX512 + 1));
	rows.count = 0;
	for (int row = 0; row < COLUMN_ROWS && text.len > 0; row++)
	{
		DfString line = take_line(&text);

		column.values[row].text = line.data;
		column.sizes[row] = (uint32_t) line.len;
		column.states[row] = line.len > 0 ? DF_RAW : DF_NULL;
		if (line.len > 0 || data[0] & 128)
			rows.rows[rows.count++] = (uint16_t) row;
		check_against_library(line);
	}
	for (DfTypeId id = DF_TYPE_BOOL; id <= DF_TYPE_TEXT; id++)
	{
		DfType type = choose_type(id, data);

		column.inferred =
			data[1] & 128 &&
			df_may_have_misfits(&(DfColumn){.type = type, .inferred = true});
		require(levels_agree(&type, &column, &rows));
	}
	free(padded);
	return 0;
}
