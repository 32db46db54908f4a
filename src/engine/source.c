/*-------------------------------------------------------------------------
 *
 * source.c
 *	  Choose the source for an object.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/source.h"

#include "base/memory.h"
#include "base/names.h"

/* A larger text buffer has grown for an unusual record, as has its decoder. */
#define MAX_KEPT_TEXT (4 * DF_MB)

/* What is fetched of a large object to tell its format by. */
#define HEAD_BYTES (64 * DF_KB)

/* Stands in for the source of an object until its first bytes have arrived. */
typedef struct Sniffer
{
	DfSource base;
	const DfSourceContext *context;
	DfSource *source;
} Sniffer;

static const struct
{
	const char *extension;
	DfFormat format;
} extensions[] = {
	{"csv", DF_FORMAT_CSV},			{"tsv", DF_FORMAT_CSV},
	{"psv", DF_FORMAT_CSV},			{"json", DF_FORMAT_JSON},
	{"jsonl", DF_FORMAT_JSON},		{"ndjson", DF_FORMAT_JSON},
	{"parquet", DF_FORMAT_PARQUET}, {"parq", DF_FORMAT_PARQUET},
};

/* The last of a name's extensions that is a format's: "a.csv.gz" is CSV. */
DfFormat
df_format_by_name(const char *key)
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

/* The magic, and the byte that starts a page's header or the footer. */
bool
df_starts_as_parquet(DfString head)
{
	return df_string_starts_with(head, df_string("PAR1\x15"));
}

DfFormat
df_format_of_text(DfString text)
{
	text = df_string_trim(text);
	if (text.len == 0)
		return DF_FORMAT_AUTO;
	return text.data[0] == '{' || text.data[0] == '[' ? DF_FORMAT_JSON :
														DF_FORMAT_CSV;
}

bool
df_may_be_manifest(const DfReadSpec *spec, const char *key)
{
	return df_string_ends_with(df_string(key), df_string("manifest")) &&
		   spec->json_path == NULL &&
		   (spec->location_key == NULL || strcmp(key, spec->location_key) != 0);
}

bool
df_starts_as_manifest(DfString head)
{
	const char *expected = "{\"entries\":[{\"url\":\"s3://";

	for (size_t i = 0; i < head.len && *expected != '\0'; i++)
	{
		if (!df_is_space(head.data[i]) && head.data[i] != *expected++)
			return false;
	}
	return *expected == '\0';
}

static DfFormat
stated_format(const DfSourceContext *context)
{
	return context->spec->format != DF_FORMAT_AUTO ?
			   context->spec->format :
			   df_format_by_name(context->object->key);
}

static DfStatus
open_as(DfFormat format, const DfSourceContext *context, DfSourceInput *input,
		DfSource **source, DfError *err)
{
	if (format == DF_FORMAT_PARQUET)
		return df_parquet_source_open(context, input, source, err);
	return df_text_source_open(context, format, input, source, err);
}

static DfStatus
sniffer_advance(DfSource *base, DfSourceInput *input, DfWorkspace *workspace,
				DfTurn *turn, DfError *err)
{
	Sniffer *sniffer = (Sniffer *) base;
	const DfSourceContext *context = sniffer->context;
	DfFormat format;
	DfString head;

	if (sniffer->source != NULL)
		return sniffer->source->ops->advance(sniffer->source, input, workspace,
											 turn, err);

	head = (DfString){input->arrived.first->data,
					  input->arrived.first->request.len};
	turn->exhausted = df_may_be_manifest(context->spec, context->object->key) &&
					  df_starts_as_manifest(head);
	if (turn->exhausted)
		return DF_OK;

	format = stated_format(context);
	if (format == DF_FORMAT_AUTO && df_starts_as_parquet(head))
		format = DF_FORMAT_PARQUET;
	return open_as(format, context, input, &sniffer->source, err);
}

static DfStatus
sniffer_rewind(DfSource *base, int64_t record, DfSourceInput *input,
			   DfTurn *turn, DfError *err)
{
	DfSource *source = ((Sniffer *) base)->source;

	return source->ops->rewind(source, record, input, turn, err);
}

static DfStatus
sniffer_finish(DfSource *base, DfError *err)
{
	DfSource *source = ((Sniffer *) base)->source;

	return source != NULL ? source->ops->finish(source, err) : DF_OK;
}

static void
sniffer_close(DfSource *base)
{
	DfSource *source = ((Sniffer *) base)->source;

	if (source != NULL)
		source->ops->close(source);
	df_free(base);
}

static DfStatus
sniffer_open(const DfSourceContext *context, DfSourceInput *input,
			 DfSource **source, DfError *err)
{
	static const DfSourceOps ops = {sniffer_advance, sniffer_rewind,
									sniffer_finish, sniffer_close};
	Sniffer *sniffer = df_alloc(sizeof(Sniffer));
	uint64_t size = context->object->size;

	if (sniffer == NULL)
		return df_no_memory(err);
	*sniffer = (Sniffer){.base.ops = &ops, .context = context};

	df_input_want(input, 0, size <= DF_SMALL_OBJECT_BYTES ? size : HEAD_BYTES);
	input->needed = 1;
	*source = &sniffer->base;
	return DF_OK;
}

DfStatus
df_source_open(const DfSourceContext *context, DfSourceInput *input,
			   DfSource **source, DfError *err)
{
	DfFormat format = stated_format(context);

	if (format == DF_FORMAT_AUTO ||
		df_may_be_manifest(context->spec, context->object->key))
		return sniffer_open(context, input, source, err);
	return open_as(format, context, input, source, err);
}

void
df_workspace_end_piece(DfWorkspace *workspace)
{
	df_range_list_free(&workspace->ranges);
	df_arena_free(&workspace->arena);
	if (workspace->text.capacity > MAX_KEPT_TEXT)
		df_workspace_free(workspace);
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
	df_arena_free(&workspace->arena);
	df_buffer_free(&workspace->text);
	*workspace = (DfWorkspace){0};
}
