/*-------------------------------------------------------------------------
 *
 * convert_reference.h
 *	  Compare the converters with the C library, and with each other.
 *
 * Shared by the unit test and the fuzz target.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_TEST_CONVERT_REFERENCE_H
#define DF_TEST_CONVERT_REFERENCE_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "batch/calendar.h"
#include "batch/convert.h"
#include "format/shape/misfits.h"

#define MAX_TEXT_BYTES 500

/*
 * Convert text that is followed by digits, which must not be taken for its own.
 */
static inline bool
convert_text(const DfType *type, DfString text, DfScalar *scalar)
{
	static char padded[MAX_TEXT_BYTES + DF_PADDING];
	static const DfSelection first_row = {.count = 1};
	uint8_t state = DF_RAW;
	DfArena arena = {0};
	DfError err;

	memset(padded, '7', sizeof(padded));
	memcpy(padded, text.data, text.len);
	*scalar = (DfScalar){{.text = padded}, (uint32_t) text.len, DF_RAW};
	df_convert(type,
			   &(DfVector){&scalar->value, &scalar->size, .states = &state},
			   &first_row, &arena, &err);
	df_arena_free(&arena);
	scalar->state = (DfState) state;
	return state == DF_VALUE;
}

static inline bool
is_same_integer(const char *text, DfScalar scalar)
{
	char *end;

	errno = 0;
	return strtoll(text, &end, 10) == scalar.value.integer && errno == 0 &&
		   end != text &&
		   (*end == '\0' || strcmp(end, ".0") == 0 || strcmp(end, ".00") == 0);
}

static inline bool
is_same_real(DfTypeId type, const char *text, DfScalar scalar)
{
	char *end;
	double real;

	errno = 0;
	real = type == DF_TYPE_FLOAT32 ? strtof(text, &end) : strtod(text, &end);
	return memcmp(&real, &scalar.value.real, sizeof(real)) == 0 && errno == 0 &&
		   end != text &&
		   (*end == '\0' || strcmp(end, ".0") == 0 || strcmp(end, ".00") == 0);
}

/* A decimal that keeps its scale is the same number, so the same double. */
static inline bool
is_same_decimal(const char *text, DfScalar scalar)
{
	char spelt[64];
	char *end;

	snprintf(spelt, sizeof(spelt), "%llde-%u", (long long) scalar.value.integer,
			 scalar.size);
	return strtold(text, &end) == strtold(spelt, NULL) && *end == '\0';
}

/* Whether the converter leaves the text alone, or agrees with the C library. */
static inline bool
agrees_with_library(DfTypeId id, DfString text, bool *converted)
{
	DfType type = {id, .precision = -1};
	char trimmed[MAX_TEXT_BYTES + 1];
	DfScalar scalar;

	*converted = convert_text(&type, text, &scalar);
	if (!*converted)
		return scalar.state == DF_RAW && scalar.size == text.len;

	text = df_string_trim(text);
	snprintf(trimmed, sizeof(trimmed), "%.*s", (int) text.len, text.data);
	if (strlen(trimmed) != text.len)
		return false;
	if (id == DF_TYPE_INT64)
		return is_same_integer(trimmed, scalar);
	return id == DF_TYPE_DECIMAL ? is_same_decimal(trimmed, scalar) :
								   is_same_real(id, trimmed, scalar);
}

#define COLUMN_ROWS 77

typedef struct Column
{
	DfValue values[COLUMN_ROWS];
	uint32_t sizes[COLUMN_ROWS];
	uint8_t states[COLUMN_ROWS];
	bool inferred;
} Column;

static inline Column
convert_at(DfSimdLevel level, const DfType *type, Column column,
		   const DfSelection *rows)
{
	DfVector vector = {column.values, column.sizes, .states = column.states};
	DfArena arena = {0};
	DfError err;

	df_simd_set_cap(level);
	if (column.inferred)
		df_mark_misfits(type, true, &vector, rows);
	df_convert(type, &vector, rows, &arena, &err);
	df_arena_free(&arena);
	return column;
}

/* Whether vector code gives what portable code does. */
static inline bool
levels_agree(const DfType *type, const Column *column, const DfSelection *rows)
{
	Column expected = convert_at(DF_SIMD_PORTABLE, type, *column, rows);
	bool same = true;

	for (DfSimdLevel level = DF_SIMD_AVX2; level <= DF_SIMD_AVX512; level++)
	{
		Column actual = convert_at(level, type, *column, rows);

		for (int row = 0; row < COLUMN_ROWS; row++)
		{
			same &=
				actual.states[row] == expected.states[row] &&
				actual.sizes[row] == expected.sizes[row] &&
				(actual.states[row] != DF_VALUE ||
				 actual.values[row].integer == expected.values[row].integer);
		}
	}
	return same;
}

#endif
