/*-------------------------------------------------------------------------
 *
 * runs.c
 *	  Parquet's two ways to pack integers: runs, and differences.
 *
 *-------------------------------------------------------------------------
 */
#include "format/parquet/runs.h"

#include "format/parquet/bits.h"
#include "format/parquet/thrift.h"

/* The differences that are unpacked at a time. */
#define DELTA_STRIDE 256

DfRunReader
df_bare_run(DfString input, int width, bool high_bit_first)
{
	return (DfRunReader){.width = width,
						 .left = input.len * 8 / (size_t) width,
						 .packed = input.data,
						 .high_bit_first = high_bit_first};
}

static inline bool
next_run(DfRunReader *reader)
{
	size_t width = (size_t) reader->width;
	uint64_t header;
	DfString bytes;

	if (!df_take_varint(&reader->input, &header) || header > UINT32_MAX)
		return false;

	if (header % 2 == 0)
	{
		if (!df_take_bytes(&reader->input, (width + 7) / 8, &bytes))
			return false;
		reader->left = header / 2;
		reader->packed = NULL;
		reader->repeated = df_load32(bytes.data) &
						   (uint32_t) ((UINT64_C(1) << bytes.len * 8) - 1);
		return true;
	}

	reader->left = header / 2 * 8;
	reader->packed = reader->input.data;
	reader->taken = 0;
	if (!df_take_bytes(&reader->input, header / 2 * width, &bytes))
	{
		/* Some writers leave out the padding of the last group. */
		*reader = df_bare_run(reader->input, reader->width, false);
	}
	return true;
}

static void
unpack_high_bit_first(const DfRunReader *reader, size_t count, uint32_t *out)
{
	size_t bit = reader->taken * (size_t) reader->width;

	for (size_t i = 0; i < count; i++, bit += (size_t) reader->width)
	{
		uint64_t word = __builtin_bswap64(df_load64(reader->packed + bit / 8));

		out[i] = (uint32_t) (word << bit % 8 >> (64 - reader->width));
	}
}

bool
df_runs_read(DfRunReader *reader, size_t count, uint32_t *out)
{
	while (count > 0)
	{
		size_t part;

		if (reader->left == 0 && !next_run(reader))
			return false;
		part = DF_MIN(count, reader->left);

		if (reader->packed == NULL)
			df_fill_numbers(reader->repeated, part, out);
		else if (reader->high_bit_first)
			unpack_high_bit_first(reader, part, out);
		else
			df_unpack_bits(reader->packed, reader->width, reader->taken, part,
						   out);
		reader->taken += part;
		reader->left -= part;
		out += part;
		count -= part;
	}
	return true;
}

bool
df_runs_skip_repeated(DfRunReader *reader, size_t count, uint32_t number)
{
	DfRunReader ahead = *reader;

	if ((ahead.left == 0 && !next_run(&ahead)) || ahead.packed != NULL ||
		ahead.repeated != number || ahead.left < count)
		return false;
	ahead.left -= count;
	*reader = ahead;
	return true;
}

bool
df_delta_begin(DfDeltaReader *reader, DfString input)
{
	uint64_t block_size;
	int64_t first;

	*reader = (DfDeltaReader){0};
	if (!df_take_varint(&input, &block_size) ||
		!df_take_varint(&input, &reader->miniblocks) ||
		!df_take_varint(&input, &reader->left) ||
		!df_take_zigzag(&input, &first) || block_size == 0 ||
		block_size > INT32_MAX || reader->miniblocks == 0 ||
		reader->miniblocks > block_size ||
		block_size % (reader->miniblocks * 8) != 0)
		return false;

	reader->input = input;
	reader->miniblock_size = block_size / reader->miniblocks;
	reader->taken = reader->miniblock_size;
	reader->last = (uint64_t) first;
	return true;
}

static bool
next_miniblock(DfDeltaReader *reader)
{
	DfString width;
	uint64_t len;

	if (reader->widths.len == 0 &&
		(!df_take_zigzag(&reader->input, &reader->min_delta) ||
		 !df_take_bytes(&reader->input, reader->miniblocks, &reader->widths)))
		return false;
	if (!df_take_bytes(&reader->widths, 1, &width))
		return false;
	reader->width = (uint8_t) width.data[0];
	reader->taken = 0;

	/* As with runs, padding at the very end may be missing. */
	len = reader->miniblock_size / 8 * (uint64_t) reader->width;
	return reader->width <= 64 &&
		   df_take_bytes(&reader->input, DF_MIN(len, reader->input.len),
						 &reader->packed) &&
		   DF_MIN(reader->left, reader->miniblock_size) *
				   (uint64_t) reader->width <=
			   reader->packed.len * 8;
}

static void
add_narrow_deltas(DfDeltaReader *reader, size_t count, uint64_t *out)
{
	uint32_t deltas[DELTA_STRIDE + DF_SPARE_NUMBERS];
	uint64_t min_delta = (uint64_t) reader->min_delta;
	uint64_t last = reader->last;

	df_unpack_bits(reader->packed.data, reader->width, reader->taken, count,
				   deltas);
	for (size_t i = 0; i < count; i++)
		out[i] = last += min_delta + deltas[i];
	reader->last = last;
}

static void
add_wide_deltas(DfDeltaReader *reader, size_t count, uint64_t *out)
{
	size_t width = (size_t) reader->width;
	uint64_t mask = UINT64_MAX >> (64 - width);
	size_t bit = reader->taken * width;

	for (size_t i = 0; i < count; i++, bit += width)
	{
		__uint128_t word;

		memcpy(&word, reader->packed.data + bit / 8, sizeof(word));
		reader->last += (uint64_t) reader->min_delta +
						((uint64_t) (word >> bit % 8) & mask);
		out[i] = reader->last;
	}
}

bool
df_delta_read(DfDeltaReader *reader, size_t count, uint64_t *out)
{
	if (count > reader->left)
		return false;
	if (count > 0 && !reader->started)
	{
		reader->started = true;
		reader->left--;
		*out++ = reader->last;
		count--;
	}
	while (count > 0)
	{
		size_t part = DF_MIN(count, DELTA_STRIDE);

		if (reader->taken == reader->miniblock_size && !next_miniblock(reader))
			return false;
		part = DF_MIN(part, reader->miniblock_size - reader->taken);

		if (reader->width <= 32)
			add_narrow_deltas(reader, part, out);
		else
			add_wide_deltas(reader, part, out);
		reader->taken += part;
		reader->left -= part;
		out += part;
		count -= part;
	}
	return true;
}

bool
df_delta_rest(DfDeltaReader reader, DfString *rest)
{
	/* The header holds the first number. */
	reader.left -= reader.left > 0;
	while (reader.left > 0)
	{
		if (!next_miniblock(&reader))
			return false;
		reader.left -= DF_MIN(reader.left, reader.miniblock_size);
	}
	*rest = reader.input;
	return true;
}
