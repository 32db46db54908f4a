/*-------------------------------------------------------------------------
 *
 * test_parquet_bits.c
 *	  Compare Parquet's vector loops and run readers with plain references.
 *
 *-------------------------------------------------------------------------
 */
#include "base/cpu.h"
#include "check.h"
#include "format/parquet/bits.h"
#include "format/parquet/runs.h"

#define MAX_NUMBERS 300

static uint64_t seed = 1;

static uint32_t
packed_number(const char *packed, int width, size_t index)
{
	uint32_t number = 0;

	for (int i = 0; i < width; i++)
	{
		size_t bit = index * (size_t) width + (size_t) i;

		number |= (uint32_t) ((uint8_t) packed[bit / 8] >> bit % 8 & 1) << i;
	}
	return number;
}

static void
test_unpacking(void)
{
	char packed[(MAX_NUMBERS + 20) * 4 + DF_PADDING];
	uint32_t out[MAX_NUMBERS + DF_SPARE_NUMBERS];

	for (size_t i = 0; i < sizeof(packed); i++)
		packed[i] = (char) next_random(&seed);

	for (int round = 0; round < 33 * 20; round++)
	{
		int width = round % 33;
		size_t first = (size_t) round / 33;
		size_t count = next_random(&seed) % MAX_NUMBERS;
		uint32_t greatest = 0;

		df_unpack_bits(packed, width, first, count, out);
		for (size_t i = 0; i < count; i++)
		{
			CHECK(out[i] == packed_number(packed, width, first + i));
			greatest = DF_MAX(greatest, out[i]);
		}
		CHECK(df_greatest_number(out, count) == greatest);
	}
}

static void
test_spreading(void)
{
	uint32_t dense[MAX_NUMBERS + DF_SPARE_NUMBERS] = {0};
	uint32_t levels[MAX_NUMBERS + DF_SPARE_NUMBERS] = {0};
	uint32_t expected[MAX_NUMBERS];

	for (size_t count = 0; count < MAX_NUMBERS; count++)
	{
		size_t nvalues = 0;

		for (size_t i = 0; i < count; i++)
		{
			levels[i] = next_random(&seed) % 5 < count % 6 ? 2 : i % 2;
			expected[i] = levels[i] == 2 ? (uint32_t) next_random(&seed) : 7;
			if (levels[i] == 2)
				dense[nvalues++] = expected[i];
		}
		CHECK(df_count_number(levels, count, 2) == nvalues);
		df_spread_numbers(levels, count, 2, dense, 7);
		CHECK(memcmp(levels, expected, count * sizeof(uint32_t)) == 0);
	}
}

static void
test_shifting(void)
{
	for (size_t count = 1; count < 70; count++)
	{
		static const int64_t strays[] = {-101, 101, INT32_MIN, INT64_MIN,
										 INT64_MAX};
		int64_t stray = strays[count % DF_LENGTHOF(strays)];
		size_t width = count % 2 && stray == (int32_t) stray ? 4 : 8;
		char integers[70 * 8];
		int64_t expected[70];
		int64_t out[70];

		for (size_t i = 0; i < count; i++)
		{
			expected[i] = (int64_t) (next_random(&seed) % 201) - 100;
			memcpy(integers + i * width, &expected[i], width);
			expected[i] -= 7;
		}
		CHECK(df_shift_integers(integers, width, count, -100, 100, -7, out));
		CHECK(memcmp(out, expected, count * sizeof(int64_t)) == 0);

		memcpy(integers + next_random(&seed) % count * width, &stray, width);
		CHECK(!df_shift_integers(integers, width, count, -100, 100, -7, out));
	}
}

/* The specification packs 0 to 7 in three bits each, in both orders. */
static void
test_both_bit_orders(void)
{
	static const char hybrid[6 + DF_PADDING] = "\x03\x88\xC6\xFA\x04\x05";
	static const char deprecated[3 + DF_PADDING] = "\x05\x39\x77";
	static const uint32_t expected[] = {0, 1, 2, 3, 4, 5, 6, 7, 5, 5};
	uint32_t out[10 + DF_SPARE_NUMBERS];
	DfRunReader runs = df_runs((DfString){hybrid, 6}, 3);

	CHECK(df_runs_read(&runs, 3, out) && df_runs_read(&runs, 7, out + 3));
	CHECK(memcmp(out, expected, sizeof(expected)) == 0);
	CHECK(!df_runs_read(&runs, 1, out));

	runs = df_bare_run((DfString){deprecated, 3}, 3, true);
	memset(out, 0xFF, sizeof(out));
	CHECK(df_runs_read(&runs, 3, out) && df_runs_read(&runs, 5, out + 3));
	CHECK(memcmp(out, expected, 8 * sizeof(uint32_t)) == 0);
	CHECK(!df_runs_read(&runs, 1, out));
}

static void
test_run_that_claims_more_than_it_has(void)
{
	static const char input[3 + DF_PADDING] = "\x7F\x21\x43";
	uint32_t out[4 + DF_SPARE_NUMBERS];
	DfRunReader runs = df_runs((DfString){input, 3}, 4);

	CHECK(df_runs_read(&runs, 4, out) && out[0] == 1 && out[3] == 4);
	CHECK(!df_runs_read(&runs, 1, out));
}

int
main(void)
{
	for (DfSimdLevel level = DF_SIMD_PORTABLE; level <= DF_SIMD_AVX512; level++)
	{
		df_simd_set_cap(level);
		RUN(test_unpacking);
		RUN(test_spreading);
		RUN(test_shifting);
	}
	RUN(test_both_bit_orders);
	RUN(test_run_that_claims_more_than_it_has);
	return finish_tests();
}
