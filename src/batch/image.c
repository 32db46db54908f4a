/*-------------------------------------------------------------------------
 *
 * image.c
 *	  Rows as strings of bytes that sort as the rows do.
 *
 * Each part is a tag, and unless that stands for NULL, either a big-endian
 * number or text with a NUL after it.  A descending part has those inverted.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/image.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "batch/digits.h"
#include "batch/order.h"
#include "batch/packed.h"

/* This bounds a batch's images even if its rows share a long text. */
#define MAX_IMAGE_BYTES (4 * DF_KB)

#define NUMBER_BYTES 8
#define SIGN_BIT (UINT64_C(1) << 63)

enum
{
	TAG_NULL_FIRST,
	TAG_VALUE, /* plus a decimal's scale */
	TAG_NULL_LAST = UINT8_MAX
};

typedef struct Part
{
	DfCalculator *calculator;
	DfVector vector;
	DfTypeId type;	  /* a float that is to be read back counts as its bits */
	uint64_t inverse; /* all ones if it descends */
	uint8_t null_tag;
} Part;

struct DfImager
{
	DfBuffer images;
	int nparts;
	Part parts[];
};

DfImager *
df_imager_create(const DfImageLayout *layout)
{
	DfImager *imager = df_alloc_zero(sizeof(DfImager) +
									 (size_t) layout->nparts * sizeof(Part));

	for (int i = 0; imager != NULL && i < layout->nparts; i++)
	{
		const DfSortKey *key = &layout->parts[i];
		DfTypeId type = key->formula->type.id;
		Part *part = &imager->parts[imager->nparts++];

		part->type = i >= layout->nsorted && df_type_is_float(type) ?
						 DF_TYPE_INT64 :
						 type;
		part->inverse = key->descending ? UINT64_MAX : 0;
		part->null_tag = key->nulls_first ? TAG_NULL_FIRST : TAG_NULL_LAST;
		if ((part->calculator = df_calculator_create(key->formula)) == NULL)
		{
			df_imager_free(imager);
			return NULL;
		}
	}
	return imager;
}

void
df_imager_free(DfImager *imager)
{
	if (imager == NULL)
		return;
	for (int i = 0; i < imager->nparts; i++)
		df_calculator_free(imager->parts[i].calculator);
	df_buffer_free(&imager->images);
	df_free(imager);
}

static inline char *
put_text(char *to, DfString text, const Part *part)
{
	char *end = df_copy_padded(to, text.data, text.len);

	*end++ = '\0';
	for (; part->inverse != 0 && to < end; to++)
		*to = (char) ~*to;
	return end;
}

static inline char *
put_number(char *to, DfValue value, const Part *part)
{
	uint64_t bytes = htobe64((uint64_t) df_ordinal(part->type, value) ^
							 SIGN_BIT ^ part->inverse);

	memcpy(to, &bytes, NUMBER_BYTES);
	return to + NUMBER_BYTES;
}

/* Returns the image's end, or NULL to leave the row to the backend. */
static inline char *
put_row(char *to, const Part *parts, int nparts, int row)
{
	const char *limit = to + MAX_IMAGE_BYTES;

	for (const Part *part = parts; part < parts + nparts; part++)
	{
		DfScalar scalar = df_vector_scalar(&part->vector,
										   df_vector_entry(&part->vector, row));
		bool is_text = part->type == DF_TYPE_TEXT;

		if (scalar.state == DF_NULL && to < limit)
			*to++ = (char) part->null_tag;
		else if (scalar.state != DF_VALUE ||
				 limit - to <
					 (is_text ? (ptrdiff_t) scalar.size + 2 : NUMBER_BYTES + 1))
			return NULL;
		else
		{
			*to++ = (char) (TAG_VALUE +
							(part->type == DF_TYPE_DECIMAL ? scalar.size : 0));
			to = is_text ? put_text(to, df_scalar_text(scalar), part) :
						   put_number(to, scalar.value, part);
		}
	}
	return to;
}

DfStatus
df_imager_run(DfImager *imager, DfBatch *batch, const DfSelection *rows,
			  const DfVector *images, DfError *err)
{
	DfBuffer *buffer = &imager->images;
	const char *next;

	for (int i = 0; i < imager->nparts; i++)
	{
		const DfVector *vector;

		DF_TRY(df_calculate(imager->parts[i].calculator, batch, rows, &vector,
							err));
		imager->parts[i].vector = *vector;
	}

	buffer->len = 0;
	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->rows[i];
		char *start;
		char *end;

		if (!df_buffer_reserve(buffer, MAX_IMAGE_BYTES))
			return df_no_memory(err);
		start = buffer->data + buffer->len;
		end = put_row(start, imager->parts, imager->nparts, row);
		images->states[row] = end != NULL ? DF_VALUE : DF_RAW;
		images->sizes[row] = end != NULL ? (uint32_t) (end - start) : 0;
		buffer->len += images->sizes[row];
	}

	/* Only now has the buffer stopped moving. */
	next = buffer->data;
	for (int i = 0; i < rows->count; next += images->sizes[rows->rows[i++]])
		images->values[rows->rows[i]].text = next;
	return DF_OK;
}

/* A descending part can be skipped, but not read. */
static inline DfScalar
take_part(DfString *image, const DfSortKey *key)
{
	uint8_t tag = (uint8_t) image->data[0];
	DfScalar scalar = {.state = DF_VALUE};

	df_string_advance(image, 1);
	if (tag == TAG_NULL_FIRST || tag == TAG_NULL_LAST)
		return (DfScalar){.state = DF_NULL};
	if (key->formula->type.id == DF_TYPE_TEXT)
	{
		const char *end =
			memchr(image->data, key->descending ? UINT8_MAX : 0, image->len);

		scalar.value.text = image->data;
		scalar.size = (uint32_t) (end - image->data);
		df_string_advance(image, scalar.size + 1);
		return scalar;
	}
	scalar.value.integer =
		(int64_t) (__builtin_bswap64(df_load_word(image->data)) ^ SIGN_BIT);
	scalar.size = tag - TAG_VALUE;
	df_string_advance(image, NUMBER_BYTES);
	return scalar;
}

void
df_image_read(const DfImageLayout *layout, DfString image, DfScalar *values)
{
	for (int i = 0; i < layout->nsorted; i++)
		(void) take_part(&image, &layout->parts[i]);
	for (int i = layout->nsorted; i < layout->nparts; i++)
		*values++ = take_part(&image, &layout->parts[i]);
}
