/*-------------------------------------------------------------------------
 *
 * lines.c
 *	  Read the first lines of a CSV object, by any delimiter.
 *
 *-------------------------------------------------------------------------
 */
#include "base/text.h"
#include "format/csv/search.h"
#include "format/shape/kind.h"

static DfStatus
read_fields(DfCsvSearch *search, const DfCsvDialect *dialect,
			DfCsvRecord record, DfCsvLine *line)
{
	search->names.len = 0;
	df_arena_reset(&search->arena);
	for (uint32_t i = 0; i < record.nfields; i++)
	{
		DfString field = df_csv_fields(search->index, record.edges, i, i + 1);
		DfString trimmed = df_string_trim(field);
		DfCsvQuoting quoting;

		line->ends_empty = field.len == 0;
		if (i > 0)
			line->spaced = (i == 1 || line->spaced) &&
						   df_csv_starts_padded(dialect, field);
		quoting = df_csv_unquote(dialect, &field);
		if (trimmed.len > 0 && (field.len > 0 || record.nfields == 1))
		{
			line->width = i + 1;
			line->ncells++;
		}
		line->has_bare_tab |=
			quoting == DF_CSV_UNQUOTED && df_count_byte(trimmed, '\t') > 0;
		if (quoting > DF_CSV_QUOTED)
			line->fault = quoting;
		if (quoting == DF_CSV_QUOTED ?
				!df_csv_unescape(dialect, &field, &search->arena) :
				dialect->is_text &&
					!df_csv_unescape_bare(*dialect, &field, &search->arena))
			return df_no_memory(search->err);
		df_buffer_append(&search->names, &field, sizeof(field));
	}
	return df_buffer_check(&search->names, search->err);
}

DfStatus
df_csv_read_line(DfCsvSearch *search, char delimiter, const char *at,
				 DfCsvLine *line)
{
	DfCsvDialect dialect = search->layout->dialect;
	DfString rest = search->text;
	DfCsvIndex *index = search->index;
	DfCsvRecord record;

	dialect.delimiter = delimiter;
	df_string_advance(&rest, (size_t) (at - rest.data));
	*line = (DfCsvLine){.delimiter = delimiter, .text = {at, 0}, .next = at};
	df_csv_index(&dialect, rest, search->whole, 1, index);
	if (index->nrecords == 0)
	{
		search->overflowed |= index->overflowed;
		search->ran_out |= !index->overflowed && !search->whole;
		return DF_OK;
	}

	record = df_csv_record(index, 0);
	if (record.nfields > DF_MAX_FIELDS)
	{
		search->overflowed = true;
		return DF_OK;
	}
	df_csv_pass_records(index, &rest);
	line->text = df_csv_fields(index, record.edges, 0, record.nfields);
	line->first_field = df_csv_fields(index, record.edges, 0, 1);
	line->next = rest.data;
	line->nfields = record.nfields;
	return read_fields(search, &dialect, record, line);
}

/* Empty lines need no index, and there may be millions. */
const char *
df_csv_skip_empty_lines(const DfCsvSearch *search, const char *at)
{
	const char *end = search->text.data + search->text.len;

	while (at < end &&
		   (*at == '\n' || (*at == '\r' && !search->layout->dialect.is_text)))
		at++;
	return at;
}

DfStatus
df_csv_next_line(DfCsvSearch *search, DfCsvLine *line)
{
	do
		DF_TRY(df_csv_read_line(search, line->delimiter,
								df_csv_skip_empty_lines(search, line->next),
								line));
	while (line->nfields > 0 && line->width == 0);
	return DF_OK;
}

size_t
df_csv_count_typed(const DfCsvSearch *search)
{
	size_t count = 0;

	for (size_t i = 0; i < DF_COUNT(&search->names, DfString); i++)
		count += !df_may_be_name(
			df_kind_of_field(DF_ITEMS(&search->names, DfString)[i]));
	return count;
}

bool
df_csv_may_cut_values(const DfCsvLine *line)
{
	return line->has_bare_tab ||
		   (line->delimiter == ',' &&
			(line->spaced || df_count_byte(line->first_field, ';') > 0));
}
