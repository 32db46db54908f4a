/*-------------------------------------------------------------------------
 *
 * outputs.c
 *	  Cut a writer's files into parts, and upload those.
 *
 *-------------------------------------------------------------------------
 */
#include "engine/write/outputs.h"

#include <unistd.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "format/encoder.h"

/* How long a stop may wait for the ids of uploads, and in what steps. */
#define PATIENCE_MICROS 300000
#define NAP_MICROS 500

/* A part, or else the beginning of an upload. */
typedef struct DfSending
{
	union
	{
		DfRequest base;
		DfBeginRequest begin;
		DfPartRequest part;
	} request;
	struct DfSending *next;
	DfOutputs *outputs;
	DfOutput *output;
	char *bytes; /* of a part */
	bool sent;
	atomic_bool answered;
} DfSending;

static DfOutput *
output_at(const DfOutputs *outputs, size_t index)
{
	return DF_ITEMS(&outputs->all, DfOutput *)[index];
}

/* A table must not write what it would not read. */
static DfStatus
check_globs(const DfWriterOptions *options, DfString key, DfError *err)
{
	DfString below = df_layout_below_root(options->layout, key);
	bool scratch[DF_MAX_KEY_BYTES + 1];
	const char *option = NULL;

	if (key.len > DF_MAX_KEY_BYTES)
		return df_fail(err, DF_TOO_LARGE, "key \"%.*s%s\" is too long",
					   DF_SHOWN(key));
	if (options->include != NULL &&
		df_globs_match(options->include, below, scratch) != DF_GLOB_YES)
		option = "include";
	if (options->exclude != NULL &&
		df_globs_match(options->exclude, below, scratch) == DF_GLOB_YES)
		option = "exclude";
	if (option == NULL)
		return DF_OK;
	df_error_set(err, DF_UNWRITABLE, "cannot write \"%s%s\"",
				 options->store->url_prefix, key.data);
	df_error_detail(err, "The option \"%s\" would hide it from the table.",
					option);
	return DF_UNWRITABLE;
}

DfStatus
df_output_open(DfOutputs *outputs, const char *folder, DfOutput **result,
			   DfError *err)
{
	DfOutput *output = df_arena_alloc_zero(&outputs->arena, sizeof(DfOutput));
	DfBuffer name = {0};
	const char *key = NULL;

	df_buffer_printf(&name, "%s%s-%07zu", folder, outputs->options->name,
					 DF_COUNT(&outputs->all, DfOutput *));
	df_append_extension(&name, outputs->options->spec);
	if (!name.failed)
		key = df_arena_copy(&outputs->arena, df_buffer_string(&name));
	df_buffer_free(&name);
	if (output == NULL || key == NULL)
		return df_no_memory(err);
	DF_TRY(check_globs(outputs->options, df_string(key), err));

	output->file.upload.key = key;
	output->file.folder_len = strlen(folder);
	df_buffer_append(&outputs->all, &output, sizeof(DfOutput *));
	*result = output;
	return df_buffer_check(&outputs->all, err);
}

static void
take_answer(DfRequest *request)
{
	DfSending *sending = (DfSending *) request;

	sending->answered = true;
	sending->outputs->wake(sending->outputs);
}

static DfSending *
add_sending(DfOutputs *outputs, DfOutput *output)
{
	DfSending *sending = df_alloc_zero(sizeof(DfSending));

	if (sending == NULL)
		return NULL;
	sending->request.base.done = take_answer;
	sending->outputs = outputs;
	sending->output = output;
	sending->next = outputs->requests;
	outputs->requests = sending;
	outputs->nrequests++;
	return sending;
}

static DfStatus
begin_upload(DfOutputs *outputs, DfOutput *output, DfError *err)
{
	DfSending *sending = add_sending(outputs, output);

	if (sending == NULL)
		return df_no_memory(err);
	sending->request.begin.key = output->file.upload.key;
	sending->sent = true;
	df_upload_begin(outputs->options->store, &sending->request.begin);
	return DF_OK;
}

/* Make a part of the tail and some more bytes.  It is sent when it can be. */
static DfStatus
cut_part(DfOutputs *outputs, DfOutput *output, DfString more, DfError *err)
{
	DfUpload *upload = &output->file.upload;
	size_t held = output->tail.size;
	const char *no_etag = NULL;
	DfSending *sending;
	DfPartRequest *part;

	if (upload->nparts++ == 0)
		DF_TRY(begin_upload(outputs, output, err));
	df_buffer_append(&output->etags, &no_etag, sizeof(no_etag));
	upload->etags = DF_ITEMS(&output->etags, const char *);
	if (output->etags.failed ||
		(sending = add_sending(outputs, output)) == NULL ||
		(sending->bytes = df_alloc(held + more.len)) == NULL)
		return df_no_memory(err);

	part = &sending->request.part;
	part->key = upload->key;
	part->number = upload->nparts;
	part->offset = (uint64_t) (upload->nparts - 1) * DF_MIN_PART_BYTES;
	part->data = (DfString){sending->bytes, held + more.len};
	outputs->part_memory += part->data.len;
	outputs->tail_memory -= output->tail.memory;

	memcpy(sending->bytes + held, more.data, more.len);
	return df_spool_drain(&output->tail, outputs->spill, sending->bytes, err);
}

DfStatus
df_output_append(DfOutputs *outputs, DfOutput *output, DfString bytes,
				 DfError *err)
{
	output->file.upload.size += bytes.len;
	while (output->tail.size + bytes.len >= DF_MIN_PART_BYTES)
	{
		DfString more = {bytes.data, DF_MIN_PART_BYTES - output->tail.size};

		DF_TRY(cut_part(outputs, output, more, err));
		df_string_advance(&bytes, more.len);
	}
	outputs->tail_memory -= output->tail.memory;
	if (bytes.len > 0 && !df_spool_append(&output->tail, bytes))
		return df_no_memory(err);
	outputs->tail_memory += output->tail.memory;
	return DF_OK;
}

DfStatus
df_output_close(DfOutputs *outputs, DfOutput *output, DfError *err)
{
	df_buffer_free(&output->notes);
	return output->tail.size > 0 ?
			   cut_part(outputs, output, df_string(""), err) :
			   DF_OK;
}

/* Keep the answer, if there is one, and free the sending. */
static DfStatus
remove_sending(DfOutputs *outputs, DfSending **link, DfError *err)
{
	DfSending *sending = *link;
	DfUpload *upload = &sending->output->file.upload;
	DfStatus status;

	if (sending->sent)
		outputs->options->store->ops->release(outputs->options->store,
											  &sending->request.base);
	status = sending->answered ? sending->request.base.error.status : DF_OK;
	if (status != DF_OK)
		*err = sending->request.base.error;
	else if (sending->answered)
	{
		const DfPartRequest *part = &sending->request.part;
		const char **answer = sending->bytes != NULL ?
								  &upload->etags[part->number - 1] :
								  &upload->id;

		*answer = df_arena_copy(
			&outputs->arena,
			df_string(sending->bytes ? part->etag : sending->request.begin.id));
		if (*answer == NULL)
			status = df_no_memory(err);
	}

	if (sending->bytes != NULL)
		outputs->part_memory -= sending->request.part.data.len;
	else if (sending->sent)
		df_arena_free(&sending->request.begin.arena);
	outputs->nrequests--;
	*link = sending->next;
	df_free(sending->bytes);
	df_free(sending);
	return status;
}

DfStatus
df_outputs_advance(DfOutputs *outputs, DfError *err)
{
	for (DfSending **link = &outputs->requests; *link != NULL;)
	{
		if ((*link)->answered)
			DF_TRY(remove_sending(outputs, link, err));
		else
			link = &(*link)->next;
	}
	for (DfSending *sending = outputs->requests; sending;
		 sending = sending->next)
	{
		if (sending->sent || sending->output->file.upload.id == NULL)
			continue;
		sending->request.part.id = sending->output->file.upload.id;
		sending->sent = true;
		df_upload_part(outputs->options->store, &sending->request.part);
	}
	return DF_OK;
}

DfStatus
df_outputs_spill_tails(DfOutputs *outputs, DfError *err)
{
	for (size_t i = 0; i < DF_COUNT(&outputs->all, DfOutput *); i++)
		DF_TRY(
			df_spool_spill(&output_at(outputs, i)->tail, outputs->spill, err));
	outputs->tail_memory = 0;
	return df_spill_flush(outputs->spill, err);
}

/*
 * An upload whose id never came must be searched for, to be aborted.  But the
 * search could overtake the request that begins it.
 */
static void
drop_requests(DfOutputs *outputs)
{
	int64_t deadline = df_clock_micros() + PATIENCE_MICROS;
	DfError ignored;

	for (DfSending **link = &outputs->requests; *link != NULL;)
	{
		if ((*link)->bytes != NULL || !(*link)->sent)
			(void) remove_sending(outputs, link, &ignored);
		else
			link = &(*link)->next;
	}
	while (outputs->requests != NULL)
	{
		if (outputs->requests->answered || df_clock_micros() > deadline)
			(void) remove_sending(outputs, &outputs->requests, &ignored);
		else
			(void) usleep(NAP_MICROS);
	}
}

void
df_outputs_stop(DfOutputs *outputs)
{
	size_t nbegun = 0;

	drop_requests(outputs);
	for (size_t i = 0; i < DF_COUNT(&outputs->all, DfOutput *); i++)
	{
		DfOutput *output = output_at(outputs, i);

		df_buffer_free(&output->notes);
		df_spool_free(&output->tail);
		if (output->file.upload.nparts > 0)
			DF_ITEMS(&outputs->all, DfOutput *)[nbegun++] = output;
	}
	outputs->all.len = nbegun * sizeof(DfOutput *);
}

void
df_outputs_free(DfOutputs *outputs)
{
	for (size_t i = 0; i < DF_COUNT(&outputs->all, DfOutput *); i++)
		df_buffer_free(&output_at(outputs, i)->etags);
	df_buffer_free(&outputs->all);
	df_arena_free(&outputs->arena);
}
