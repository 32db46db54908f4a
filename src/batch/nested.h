/*-------------------------------------------------------------------------
 *
 * nested.h
 *	  How lists and structs travel to a writer.
 *
 * The text of such a value is its elements or fields, one after another, each
 * as df_append_item() has put it. An element that is DF_NESTED is a further
 * dimension of the same list.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_NESTED_H
#define DF_BATCH_NESTED_H

#include "base/buffer.h"
#include "batch/vector.h"

static inline void
df_append_item(DfBuffer *items, DfTypeId type, DfScalar item)
{
	df_buffer_append_char(items, (char) item.state);
	if (item.state == DF_NULL)
		return;
	df_buffer_append(items, &item.size, sizeof(item.size));
	if (df_holds_text(type, item.state))
		df_buffer_append(items, item.value.text, item.size);
	else
		df_buffer_append(items, &item.value, sizeof(item.value));
}

/* Start an item that is made of those appended until df_close_item(). */
static inline size_t
df_open_item(DfBuffer *items, DfState state)
{
	df_append_item(items, DF_TYPE_OTHER, (DfScalar){.state = state});
	return items->len;
}

static inline void
df_close_item(DfBuffer *items, size_t start)
{
	uint32_t size = (uint32_t) (items->len - start);

	if (!items->failed)
		memcpy(items->data + start - sizeof(size), &size, sizeof(size));
}

static inline DfScalar
df_take_item(DfString *items, DfTypeId type)
{
	DfScalar item = {.state = (DfState) items->data[0]};

	df_string_advance(items, 1);
	if (item.state == DF_NULL)
		return item;
	memcpy(&item.size, items->data, sizeof(item.size));
	df_string_advance(items, sizeof(item.size));
	if (df_holds_text(type, item.state))
	{
		item.value.text = items->data;
		df_string_advance(items, item.size);
	}
	else
	{
		memcpy(&item.value, items->data, sizeof(item.value));
		df_string_advance(items, sizeof(item.value));
	}
	return item;
}

#endif
