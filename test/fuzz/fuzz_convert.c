/*-------------------------------------------------------------------------
 *
 * fuzz_convert.c
 *	  Any text and pattern are safe, and numbers agree with the C library.
 *
 *-------------------------------------------------------------------------
 */
#include "../unit/convert_reference.h"

#include "base/cpu.h"
#include "batch/time_pattern.h"

/* The input is a pattern, a NUL, and text for it. */
static void
try_pattern(DfString input)
{
	DfArena arena = {0};
	const char *text = df_arena_copy(&arena, input);
	size_t start = DF_MIN(strlen(text) + 1, input.len);
	const DfTimePattern *pattern;
	DfParsedTime time;
	DfError err;

	if (df_time_pattern_compile(text, &arena, &pattern, &err) == DF_OK &&
		df_time_pattern_parse(
			pattern, (DfString){input.data + start, input.len - start}, &time))
	{
		char *out = malloc(df_time_pattern_max_length(pattern));

		df_time_pattern_format(pattern, &time, out);
		free(out);
	}
	df_arena_free(&arena);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	DfString input = {(const char *) data, DF_MIN(size, MAX_TEXT_BYTES)};

	df_simd_set_cap(size > 0 ? data[size - 1] % (DF_SIMD_AVX512 + 1) : 0);
	for (DfTypeId id = DF_TYPE_BOOL; id <= DF_TYPE_TEXT; id++)
	{
		DfType constrained = {id, .precision = 4, .scale = 2};
		DfScalar scalar;
		bool converted;

		convert_text(&constrained, input, &scalar);
		if ((id == DF_TYPE_INT64 || id == DF_TYPE_DECIMAL ||
			 id == DF_TYPE_FLOAT32 || id == DF_TYPE_FLOAT64) &&
			!agrees_with_library(id, input, &converted))
			abort();
	}
	try_pattern(input);
	return 0;
}
