/*-------------------------------------------------------------------------
 *
 * sample_csv.c
 *	  Find the escape, header and delimiter of sampled CSV objects.
 *
 *-------------------------------------------------------------------------
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/bridge.h"
#include "pg/infer/sample.h"
#include "pg/options.h"

static bool
some_head_has(const DfSampling *sampling, const char *text)
{
	ListCell *cell;

	foreach (cell, sampling->heads)
	{
		DfString head = ((DfSampleHead *) lfirst(cell))->sample.text;

		if (memmem(head.data, head.len, text, strlen(text)) != NULL)
			return true;
	}
	return false;
}

static bool
heads_are_valid(const DfSampling *sampling, char escape)
{
	DfShape *shape = df_fields_shape(sampling->findings->table);
	DfReadSpec spec = sampling->spec;
	ListCell *cell;

	spec.escape = escape;
	spec.ignore_errors = false;
	foreach (cell, sampling->heads)
	{
		DfSampleFacts facts;
		DfError err;

		CHECK_FOR_INTERRUPTS();
		if (df_survey_sample(&spec, &((DfSampleHead *) lfirst(cell))->sample,
							 shape, &facts, &err) != DF_OK)
			return false;
	}
	return true;
}

/* Spark's is a backslash.  Only text that is otherwise broken shows that. */
static void
find_escape(DfSampling *sampling)
{
	DfReadSpec *spec = &sampling->spec;

	if (df_option_value(sampling->findings->table->options, "escape") == NULL &&
		!spec->is_text && spec->quote == '"' &&
		some_head_has(sampling, "\\\"") && !heads_are_valid(sampling, '"') &&
		heads_are_valid(sampling, '\\'))
	{
		spec->escape = '\\';
		df_add_option(sampling->findings, "escape", "\\");
	}
}

/* The first row of an object that was outvoted would be lost, as its names. */
static void
refuse_mixed_headers(const DfSampling *sampling)
{
	if (sampling->header_votes > 0 && sampling->without_header != NULL &&
		sampling->shape->root->nfields >= 2 * (int) sampling->nfields)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("only some of the objects seem to have a header"),
			errdetail("\"%s\" starts with names, and \"%s\" with a row.",
					  df_displayable(df_string(sampling->with_header->key)),
					  df_displayable(df_string(sampling->without_header->key))),
			errhint(
				"Read them as two tables, with the option \"include\". If they are alike, set \"header\"."));
}

/* First lines of words are rows if they are equally wide, and little alike. */
static bool
lacks_header(const DfSampling *sampling)
{
	return sampling->header_votes < 0 ||
		   (sampling->header_votes == 0 && sampling->headers_differ &&
			!sampling->findings->has_gaps &&
			sampling->shape->root->nfields > (int) sampling->nfields * 3 / 2);
}

static bool
has_field(const DfSampling *sampling, const char *text)
{
	const char ends[] = {sampling->delimiter, '\n', '\r'};

	for (size_t i = 0; i < lengthof(ends); i++)
	{
		if (some_head_has(sampling, psprintf("%c%s%c", sampling->delimiter,
											 text, ends[i])))
			return true;
	}
	return false;
}

/* Whether a field is text only for one word among more numbers or times. */
static bool
has_stray_word(const DfFoundField *field)
{
	const int64 *counts = field->seen.counts;
	DfKinds others = df_shape_kinds(&field->seen) & ~DF_KINDS(TEXT);

	return counts[DF_KIND_TEXT] == 1 &&
		   df_shape_count(&field->seen) - counts[DF_KIND_NULL] -
				   counts[DF_KIND_EMPTY] >
			   2 &&
		   df_field_type(others, true, 0) != DF_INFERRED_TEXT;
}

static void
report_doubtful_fields(const DfFindings *findings)
{
	bool reported_stray = false;
	ListCell *cell;

	foreach (cell, findings->fields)
	{
		const DfFoundField *field = lfirst(cell);

		if (field->may_be_thousands)
			ereport(
				NOTICE,
				errmsg(
					"field \"%s\" is read as text, since 1.200 may be over a thousand",
					df_displayable(field->name)),
				errhint(
					"Make the table again with the option \"thousands_separator\" or \"decimal_separator\" set to \".\"."));
		else if (!reported_stray && has_stray_word(field))
		{
			ereport(
				NOTICE,
				errmsg("field \"%s\" is read as text because of a single value",
					   df_displayable(field->name)),
				errhint(
					"If that is in a second header, a line of units or a total, declare the columns and set the option \"on_error\" to \"ignore\"."));
			reported_stray = true;
		}
	}
}

/* Say what the sample could mean other than what it is taken for. */
static void
report_doubts(const DfSampling *sampling)
{
	const DfReadSpec *spec = &sampling->spec;

	if (spec->null_marker == NULL && some_head_has(sampling, "\\N") &&
		has_field(sampling, "\\N"))
		ereport(
			NOTICE, errmsg("fields that are \\N are read as text"),
			errhint(
				"If they are NULL, make the table again with the option \"null\". If backslashes are escapes too, as from MySQL or COPY, set \"format\" to \"text\" instead."));
	if (sampling->nfields == 1 && spec->delimiter == 0 &&
		!sampling->findings->positional &&
		(some_head_has(sampling, ";") || some_head_has(sampling, "|")))
		ereport(
			NOTICE, errmsg("each line is read as one field"),
			errhint(
				"If the first is a title, make the table again with the option \"delimiter\"."));
	if (sampling->nfields == 1 && some_head_has(sampling, "\001"))
		ereport(
			NOTICE,
			errmsg(
				"each line is read as one field, though it has Hive's delimiter"),
			errhint(
				"Make the table again with the options header 'false', quote '', null '\\N' and delimiter E'\\001'."));
}

void
df_sample_csv(DfSampling *sampling)
{
	DfFindings *findings = sampling->findings;
	DfReadSpec *spec = &sampling->spec;

	find_escape(sampling);
	df_survey_heads(sampling);
	if (spec->header_is_assumed)
		refuse_mixed_headers(sampling);
	if (spec->header_is_assumed && lacks_header(sampling))
	{
		spec->header = DF_HEADER_NONE;
		spec->delimiter = sampling->delimiter;
		findings->positional = true;
		df_add_option(findings, "header", "false");
		df_survey_heads(sampling);
	}
	df_add_shape_fields(findings, sampling->shape);
	report_doubtful_fields(findings);
	report_doubts(sampling);

	/* A header with names tells each object's delimiter, whatever it is. */
	if (sampling->nfields > 0 &&
		sampling->delimiter != (spec->is_text ? '\t' : ',') &&
		(findings->positional || !sampling->delimiters_differ))
		df_add_option(findings, "delimiter",
					  psprintf("%c", sampling->delimiter));
}
