/*-------------------------------------------------------------------------
 *
 * sample.c
 *	  Fetch the starts of some objects, and find their format and fields.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/limits.h"
#include "base/text.h"
#include "engine/source.h"
#include "format/text_stream.h"
#include "pg/bridge.h"
#include "pg/infer/records.h"
#include "pg/infer/sample.h"

#define EARLY_BYTES (16 * DF_KB)

/* By how much a head grows while it has no whole record. */
#define HEAD_GROWTH 4

static const char *const format_names[] = {[DF_FORMAT_CSV] = "csv",
										   [DF_FORMAT_JSON] = "json",
										   [DF_FORMAT_PARQUET] = "parquet"};

static DfFormat
stated_format(const DfFindings *findings, const DfObject *object)
{
	DfFormat format = findings->table->spec.format;

	return format != DF_FORMAT_AUTO ? format : df_format_by_name(object->key);
}

static DfCall *
fetch_start(const DfFindings *findings, const DfObject *object, size_t limit)
{
	return df_start_get(findings->store, object, 0, Min(object->size, limit));
}

bool
df_holds_parquet(const DfFindings *findings)
{
	ListCell *cell;

	foreach (cell, findings->spread.chosen)
	{
		DfFormat format = stated_format(findings, lfirst(cell));

		if (format == DF_FORMAT_AUTO ?
				!df_starts_as_parquet(df_await_get(
					fetch_start(findings, lfirst(cell), DF_MAGIC_BYTES))) :
				format != DF_FORMAT_PARQUET)
			return false;
	}
	return findings->spread.chosen != NIL;
}

static DfStatus
decode_head(DfSampleHead *head, DfString bytes, const char *encoding,
			DfError *err)
{
	DfTextStream *stream;
	DfStatus status;

	head->text->len = 0;
	if (!df_buffer_reserve(head->text, 1))
		return df_no_memory(err);
	DF_TRY(df_text_stream_open(bytes, encoding, &stream, err));
	status =
		df_text_stream_read(stream, &bytes, bytes.len == head->object->size,
							head->text, head->limit, &head->sample.whole, err);
	df_text_stream_close(stream);
	head->sample.text = df_buffer_string(head->text);
	if (status != DF_OK)
		err->line = (int64) df_count_byte(head->sample.text, '\n') + 1;
	return status;
}

static void
receive_head(const DfSampling *sampling, DfSampleHead *head)
{
	DfString bytes = df_await_get(head->call);
	DfFormat *format = &head->sample.format;
	DfError err;

	*format = stated_format(sampling->findings, head->object);
	if (*format == DF_FORMAT_AUTO && df_starts_as_parquet(bytes))
		*format = DF_FORMAT_PARQUET;
	if (*format == DF_FORMAT_PARQUET)
		return;
	df_check_object(decode_head(head, bytes, sampling->spec.encoding, &err),
					&err, sampling->findings->store, head->object);
	if (*format == DF_FORMAT_AUTO)
		*format = df_format_of_text(head->sample.text);
}

static void
refuse_mixture(const DfSampling *sampling, const DfSampleHead *a,
			   const DfSampleHead *b)
{
	const char *prefix = sampling->findings->store->url_prefix;

	ereport(
		ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
		errmsg("cannot infer columns from objects of different formats"),
		errdetail("\"%s%s\" is %s, and \"%s%s\" is %s.", prefix,
				  df_displayable(df_string(a->object->key)),
				  format_names[a->sample.format], prefix,
				  df_displayable(df_string(b->object->key)),
				  format_names[b->sample.format]),
		errhint(
			"Set the option \"include\" or \"exclude\", or declare the columns."));
}

/* Keep those that are not blank, which must agree on a format. */
static void
fetch_heads(DfSampling *sampling)
{
	List *objects = sampling->findings->spread.chosen;
	List *heads = NIL;
	ListCell *cell;

	foreach (cell, objects)
	{
		DfSampleHead *head = palloc0(sizeof(DfSampleHead));

		head->object = lfirst(cell);
		head->limit =
			Max(DF_SAMPLE_BYTES / list_length(objects), DF_MIN_HEAD_BYTES);
		head->text = df_context_buffer();
		head->call = fetch_start(sampling->findings, head->object, head->limit);
		heads = lappend(heads, head);
	}
	foreach (cell, heads)
	{
		DfSampleHead *head = lfirst(cell);
		const DfSampleHead *first;

		receive_head(sampling, head);
		if (head->sample.format == DF_FORMAT_AUTO)
			continue;
		sampling->heads = lappend(sampling->heads, head);
		first = linitial(sampling->heads);
		if (head->sample.format != first->sample.format)
			refuse_mixture(sampling, first, head);
		sampling->spec.format = head->sample.format;
	}
}

static DfSampleFacts
survey_head(DfSampling *sampling, DfSampleHead *head)
{
	const DfFindings *findings = sampling->findings;
	DfSampleFacts facts;
	DfError err;

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		df_check_object(df_survey_sample(&sampling->spec, &head->sample,
										 sampling->shape, &facts, &err),
						&err, findings->store, head->object);
		if (facts.nrecords > 0 || head->sample.whole)
			return facts;
		if (head->limit >= DF_MAX_RECORD_BYTES)
			df_check_object(df_record_too_large(1, &err), &err, findings->store,
							head->object);

		head->limit *= HEAD_GROWTH;
		head->call = fetch_start(findings, head->object, head->limit);
		receive_head(sampling, head);
	}
}

void
df_survey_heads(DfSampling *sampling)
{
	ListCell *cell;

	sampling->shape = df_fields_shape(sampling->findings->table);
	sampling->header_votes = 0;
	foreach (cell, sampling->heads)
	{
		DfSampleHead *head = lfirst(cell);
		DfSampleFacts facts = survey_head(sampling, head);

		if (facts.nfields == 0)
			continue;
		if (sampling->nfields == 0)
		{
			sampling->delimiter = facts.delimiter;
			sampling->nfields = facts.nfields;
			sampling->header_hash = facts.header_hash;
		}
		sampling->headers_differ |= facts.header_hash != sampling->header_hash;
		sampling->header_votes += facts.header_votes;
		if (facts.header_votes > 0)
			sampling->with_header = head->object;
		else if (facts.header_votes < 0)
			sampling->without_header = head->object;
		sampling->delimiters_differ |= facts.delimiter != sampling->delimiter;
		sampling->findings->has_gaps |= facts.nfields != sampling->nfields;
	}
}

/* Whether an early value starts as 03/04/2024 or 4.3.2024 does. */
static bool
has_ambiguous_date(DfString text)
{
	for (size_t i = 1; i + strlen("1/1/2024") <= Min(text.len, EARLY_BYTES);
		 i++)
	{
		char start[sizeof("01/01/2024")] = {0};
		int len = 0;

		if (!df_is_digit(text.data[i]) ||
			strchr(",;|\"\t\r\n", text.data[i - 1]) == NULL)
			continue;
		memcpy(start, text.data + i, Min(text.len - i, sizeof(start) - 1));
		(void) sscanf(
			start,
			"%*2[0-9]%*1[./-]%*2[0-9]%*1[./-]%*1[12]%*1[09]%*1[0-9]%*1[0-9]%n",
			&len);
		if (len > 0)
			return true;
	}
	return false;
}

static void
report_ambiguous_dates(const DfSampling *sampling)
{
	const DfType *spelling = df_table_spelling(sampling->findings->table);

	if (spelling->date_pattern == NULL && spelling->timestamp_pattern == NULL &&
		has_ambiguous_date(
			((DfSampleHead *) linitial(sampling->heads))->sample.text))
		ereport(
			NOTICE,
			errmsg("dates that do not start with their year are read as text"),
			errhint(
				"Make the table again with the option \"date_format\" or \"timestamp_format\"."));
}

void
df_sample_objects(DfFindings *findings)
{
	DfSampling sampling = {.findings = findings, .spec = findings->table->spec};
	ListCell *cell;

	if (df_holds_parquet(findings))
		sampling.spec.format = DF_FORMAT_PARQUET;
	else
		fetch_heads(&sampling);
	if (sampling.spec.format == DF_FORMAT_AUTO)
		return;

	df_add_option(findings, "format", format_names[sampling.spec.format]);
	if (sampling.spec.format == DF_FORMAT_PARQUET)
		df_add_parquet_fields(findings, findings->spread.chosen);
	else if (sampling.spec.format == DF_FORMAT_CSV)
		df_sample_csv(&sampling);
	else
		df_sample_json(&sampling);
	if (sampling.spec.format != DF_FORMAT_PARQUET && sampling.heads != NIL)
		report_ambiguous_dates(&sampling);

	findings->read_all =
		findings->spread.seen_all && list_length(findings->spread.chosen) ==
										 list_length(findings->spread.seen);
	foreach (cell, sampling.heads)
		findings->read_all &= ((DfSampleHead *) lfirst(cell))->sample.whole;
}
