/*-------------------------------------------------------------------------
 *
 * source.c
 *	  Choose the source for an object.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/source.h"

#include "base/names.h"

/* A text buffer larger than this has grown for an unusual record. */
#define MAX_KEPT_TEXT (4 * DF_MB)

static const struct
{
	const char *extension;
	DfFormat format;
} extensions[] = {
	{"csv", DF_FORMAT_CSV},	   {"tsv", DF_FORMAT_CSV},
	{"psv", DF_FORMAT_CSV},	   {"json", DF_FORMAT_JSON},
	{"jsonl", DF_FORMAT_JSON}, {"ndjson", DF_FORMAT_JSON},
};

/* The last of a name's extensions that is a format's: "a.csv.gz" is CSV. */
static DfFormat
format_by_name(const char *key)
{
	const char *slash = strrchr(key, '/');
	DfFormat format = DF_FORMAT_AUTO;

	for (const char *dot = strchr(slash != NULL ? slash : key, '.');
		 dot != NULL; dot = strchr(dot + 1, '.'))
	{
		DfString extension = {dot + 1, strcspn(dot + 1, ".")};

		for (size_t i = 0; i < DF_LENGTHOF(extensions); i++)
		{
			if (df_names_match(extension, df_string(extensions[i].extension)))
				format = extensions[i].format;
		}
	}
	return format;
}

DfStatus
df_source_open(const DfSourceContext *context, DfInput *input,
			   DfSource **source, DfError *err)
{
	DfFormat format = context->spec->format;

	if (format == DF_FORMAT_AUTO)
		format = format_by_name(context->object->key);
	return df_text_source_open(context, format, input, source, err);
}

void
df_workspace_end_piece(DfWorkspace *workspace)
{
	df_range_list_free(&workspace->ranges);
	if (workspace->text.capacity > MAX_KEPT_TEXT)
		df_buffer_free(&workspace->text);
}

void
df_workspace_free(DfWorkspace *workspace)
{
	for (int i = 0; i < DF_NFORMATS; i++)
	{
		if (workspace->decoders[i] != NULL)
			workspace->decoders[i]->ops->free(workspace->decoders[i]);
	}
	df_range_list_free(&workspace->ranges);
	df_buffer_free(&workspace->text);
}
