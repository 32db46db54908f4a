/*-------------------------------------------------------------------------
 *
 * test_utf8.c
 *	  UTF-8 validation against utf8proc, at every SIMD level.
 *
 *-------------------------------------------------------------------------
 */
#include <stdlib.h>
#include <utf8proc.h>

#include "base/cpu.h"
#include "base/text.h"
#include "check.h"

static size_t
reference_length(const uint8_t *bytes, size_t len)
{
	size_t done = 0;

	while (done < len)
	{
		utf8proc_int32_t code;
		utf8proc_ssize_t step = utf8proc_iterate(
			bytes + done, (utf8proc_ssize_t) (len - done), &code);

		if (step < 0 || code == 0)
			break;
		done += (size_t) step;
	}
	return done;
}

static bool
levels_agree(const uint8_t *bytes, size_t len)
{
	size_t expected = reference_length(bytes, len);

	for (int level = DF_SIMD_PORTABLE; level <= DF_SIMD_AVX512; level++)
	{
		df_simd_set_cap((DfSimdLevel) level);
		if (df_valid_text_length((DfString){(const char *) bytes, len}) !=
			expected)
			return false;
	}
	return true;
}

/* Each with up to two continuations, around the edge of a vector group. */
static void
test_every_pair_of_bytes(void)
{
	uint8_t bytes[540];

	for (size_t i = 0; i < 3 * 0x10000; i++)
	{
		size_t at = 259 + i % 13;

		memset(bytes, 'x', sizeof(bytes));
		bytes[at] = (uint8_t) i;
		bytes[at + 1] = (uint8_t) (i >> 8);
		memset(bytes + at + 2, 0x80, i >> 16);
		CHECK(levels_agree(bytes, sizeof(bytes)));
	}
}

static void
test_random_text(void)
{
	static const uint32_t limits[] = {0x80, 0x800, 0xD800, 0x110000};

	for (uint64_t i = 0; i < 20000; i++)
	{
		uint64_t seed = i;
		size_t len = 1 + next_random(&seed) % 1200;
		uint64_t rarity = UINT64_C(1) << next_random(&seed) % 9;
		uint8_t *bytes = malloc(len); /* unpadded, so overruns are caught */
		bool agree;

		for (size_t done = 0; done < len;)
		{
			uint32_t limit =
				limits[next_random(&seed) % rarity == 0 ? i % 4 : 0];
			uint8_t character[4];
			size_t size = (size_t) utf8proc_encode_char(
				(int32_t) (1 + next_random(&seed) % (limit - 1)), character);

			memcpy(bytes + done, character, DF_MIN(size, len - done));
			done += size;
		}
		if (i % 3 != 0)
			bytes[next_random(&seed) % len] = (uint8_t) next_random(&seed);
		agree = levels_agree(bytes, len);
		free(bytes);
		CHECK(agree);
	}
}

int
main(void)
{
	RUN(test_every_pair_of_bytes);
	RUN(test_random_text);
	return finish_tests();
}
