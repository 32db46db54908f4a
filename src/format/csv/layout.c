/*-------------------------------------------------------------------------
 *
 * layout.c
 *	  Find the delimiter of a CSV object, its fields, and where its rows start.
 *
 *-------------------------------------------------------------------------
 */
#include "format/csv/layout.h"

#include "base/memory.h"
#include "format/csv/search.h"
#include "format/shape/kind.h"
#include "format/text_chunk.h"

/* In order of preference. */
#define DEFAULT_DELIMITERS ",;\t|"
#define TEXT_DELIMITERS "\t|,;"

_Static_assert(sizeof(DEFAULT_DELIMITERS) - 1 <= DF_CSV_MAX_READINGS &&
				   sizeof(TEXT_DELIMITERS) - 1 <= DF_CSV_MAX_READINGS,
			   "each delimiter needs a reading");

/* Of the first rows, how many have a field for each column. */
typedef struct Fit
{
	int nrows;
	int nfitting;
	bool in_doubt; /* the delimiter may cut the values of them all */
} Fit;

DfStatus
df_csv_too_many_fields(DfError *err)
{
	return df_fail(err, DF_TOO_LARGE, "record has more than %d fields",
				   DF_MAX_FIELDS);
}

/* Take off a first line such as "sep=;", as Excel reads it; return the ";". */
static DfStatus
take_sep_line(DfCsvSearch *search, char *delimiter)
{
	DfCsvLine line;
	DfString text;

	/* No delimiter divides this line, since a line end is not one. */
	DF_TRY(df_csv_read_line(search, '\n', search->text.data, &line));
	if (line.nfields == 0)
		return DF_OK;
	text = DF_ITEMS(&search->names, DfString)[0];
	if (text.len == 5 && (signed char) text.data[4] > 0 &&
		strchr("\r\n", text.data[4]) == NULL &&
		text.data[4] != search->layout->dialect.quote &&
		(memcmp(text.data, "sep=", 4) == 0 ||
		 memcmp(text.data, "SEP=", 4) == 0))
	{
		*delimiter = text.data[4];
		df_string_advance(&search->text,
						  (size_t) (line.next - search->text.data));
	}
	return DF_OK;
}

static DfStatus
start_readings(DfCsvSearch *search)
{
	const DfReadSpec *spec = search->layout->spec;
	char given[2] = {0};
	const char *delimiters =
		spec->is_text ? TEXT_DELIMITERS : DEFAULT_DELIMITERS;

	DF_TRY(take_sep_line(search, &given[0]));
	if (spec->delimiter != 0)
		given[0] = spec->delimiter;
	if (given[0] != 0)
		delimiters = given;

	for (; *delimiters != '\0'; delimiters++)
	{
		if (given[0] != 0 || *delimiters != spec->quote)
			search->readings[search->nreadings++].line = (DfCsvLine){
				.delimiter = *delimiters, .next = search->text.data};
	}
	if (search->nreadings == 0)
		return df_fail(search->err, DF_BAD_OPTION,
					   "delimiter and quote must differ");
	return DF_OK;
}

/* Whether a line has as many fields as the table has columns. */
static bool
fits_columns(const DfCsvSearch *search, const DfCsvLine *line)
{
	uint32_t ncolumns = (uint32_t) search->ncolumns;

	return line->nfields == ncolumns ||
		   (line->nfields == ncolumns + 1 && line->ends_empty);
}

/* A header whose names mean nothing, and which may even be blank. */
static DfStatus
find_skipped_header(DfCsvSearch *search, DfCsvLine *header)
{
	for (size_t i = 0; i < search->nreadings; i++)
	{
		DfCsvLine line = search->readings[i].line;

		do
			DF_TRY(df_csv_read_line(search, line.delimiter,
									df_csv_skip_empty_lines(search, line.next),
									&line));
		while (line.nfields > 0 && line.text.len == 0);
		if (i == 0 || fits_columns(search, &line))
			*header = line;
		if (fits_columns(search, &line))
			break;
	}
	return DF_OK;
}

/*
 * Without names, records have a field for each column.  The first rows show if
 * they all have a delimiter after those, or all lack the last columns.
 */
static DfStatus
count_fields(DfCsvSearch *search, DfCsvLine line, Fit *fit)
{
	DfCsvLayout *layout = search->layout;
	uint32_t ncolumns = (uint32_t) search->ncolumns;
	uint32_t most = 0;
	bool all_trail = true;

	for (*fit = (Fit){.in_doubt = true}; fit->nrows < DF_CSV_SAMPLE_ROWS;
		 fit->nrows++)
	{
		DF_TRY(df_csv_next_line(search, &line));
		if (line.nfields == 0)
			break;
		most = DF_MAX(most, line.nfields);
		fit->nfitting += fits_columns(search, &line);
		fit->in_doubt &= df_csv_may_cut_values(&line);
		all_trail &= line.nfields == ncolumns + 1 && line.ends_empty;
	}

	layout->trailing_delimiter = most > 0 && all_trail;
	layout->nfields = ncolumns + layout->trailing_delimiter;
	if (most > 0 && layout->spec->missing_columns == DF_MISSING_NULL)
		layout->nfields = DF_MIN(layout->nfields, most);
	return DF_OK;
}

/*
 * Without a header, the delimiter is the first that gives the most rows a field
 * for each column, if that can tell anything.
 */
static DfStatus
find_row_delimiter(DfCsvSearch *search, DfCsvLine *first)
{
	bool can_tell = search->ncolumns > 1 &&
					search->layout->spec->missing_columns != DF_MISSING_NULL;
	int most = 0;
	Fit fit;

	*first = search->readings[0].line;
	for (size_t i = 0; can_tell && i < search->nreadings; i++)
	{
		int score;

		DF_TRY(count_fields(search, search->readings[i].line, &fit));
		score = 2 * fit.nfitting - fit.in_doubt;
		if (score <= most)
			continue;
		*first = search->readings[i].line;
		if (fit.nfitting == fit.nrows && !fit.in_doubt)
			return DF_OK;
		most = score;
	}
	return count_fields(search, *first, &fit);
}

/* Find the first line, and set the number of fields. */
static DfStatus
search_lines(DfCsvSearch *search, DfCsvLine *first, int *score)
{
	DfHeaderMode mode = search->layout->spec->header;

	DF_TRY(start_readings(search));
	if (mode == DF_HEADER_BY_NAME || search->ncolumns == 0)
	{
		DF_TRY(df_csv_find_header(search, first, score));
		search->layout->nfields = first->nfields;
		if (search->ncolumns == 0 && mode == DF_HEADER_BY_NAME &&
			first->nfields > 0)
			return df_csv_doubt_header(search, *first);
		return DF_OK;
	}
	if (mode == DF_HEADER_NONE)
		return find_row_delimiter(search, first);
	DF_TRY(find_skipped_header(search, first));
	return count_fields(search, *first, &(Fit){0});
}

/* Keep the header, just read, if no row can be the same. */
static DfStatus
note_header(DfCsvSearch *search, const DfCsvLine *header)
{
	DfCsvLayout *layout = search->layout;
	const DfString *names = DF_ITEMS(&search->names, DfString);

	for (int i = 0; i < layout->spec->ncolumns; i++)
		layout->has_typed_field |=
			layout->fields[i] >= 0 &&
			layout->spec->columns[i].type.id < DF_TYPE_TEXT &&
			(uint32_t) layout->fields[i] < header->nfields &&
			df_kind_of_field(names[layout->fields[i]]) == DF_KIND_TEXT;
	if (!layout->has_typed_field)
		return DF_OK;
	layout->header = (DfString){df_arena_copy(&layout->arena, header->text),
								header->text.len};
	return layout->header.data != NULL ? DF_OK : df_no_memory(search->err);
}

static DfStatus
accept_header(DfCsvSearch *search, DfCsvLine header, int score)
{
	DfError *err = search->err;
	bool by_name = search->layout->spec->header == DF_HEADER_BY_NAME;

	if (by_name)
		DF_TRY(df_require_valid_text(header.text, err));
	if (by_name && search->ncolumns > 0 && score == 0)
	{
		df_error_set(err, DF_NO_COLUMN,
					 "header names none of the table's columns");
		df_error_hint(
			err,
			"Check the options \"delimiter\" and \"format\", or set \"header\" to \"skip\" or \"false\" to match columns by position. For MySQL's INTO OUTFILE, or Redshift's UNLOAD with ESCAPE, set \"format\" to \"text\".");
		return DF_NO_COLUMN;
	}
	if (search->header_in_doubt)
	{
		df_error_set(err, DF_BAD_DATA, "header looks like a row");
		df_error_hint(
			err,
			"Set the option \"header\" to \"false\" if it is one, or else to \"true\".");
		return DF_BAD_DATA;
	}
	if (header.fault != DF_CSV_UNQUOTED)
	{
		df_error_set(err, DF_BAD_DATA, "%s in the header",
					 df_csv_quoting_message(header.fault));
		df_error_hint(err, DF_CSV_QUOTING_HINT);
		return DF_BAD_DATA;
	}
	search->layout->spaced = header.spaced;
	DF_TRY(
		df_csv_read_line(search, header.delimiter, header.text.data, &header));
	DF_TRY(df_csv_bind_columns(
		search->layout, by_name ? DF_ITEMS(&search->names, DfString) : NULL,
		err));
	return note_header(search, &header);
}

static DfStatus
refuse_first_line(const DfCsvSearch *search)
{
	if (search->overflowed)
		(void) df_csv_too_many_fields(search->err);
	else
	{
		df_error_set(search->err, DF_TOO_LARGE,
					 "first line does not end within %zu MB",
					 DF_MAX_HEADER_BYTES / DF_MB);
		df_error_hint(search->err, "Look for a quote that is never closed.");
	}
	search->err->line = 1;
	return DF_TOO_LARGE;
}

/* Act on a search that has seen all the text that it may. */
static DfStatus
conclude(DfCsvSearch *search, DfCsvLine first, int score, size_t *header_len)
{
	DfCsvLayout *layout = search->layout;
	DfString above = {search->start, 0};
	DfStatus status;

	layout->dialect.delimiter = first.delimiter;
	*header_len = (size_t) (search->text.data - search->start);
	if (layout->spec->header == DF_HEADER_NONE && layout->nfields > 0)
		return df_csv_bind_columns(layout, NULL, search->err);

	/*
	 * Another delimiter may have made a harmless line of one that is too wide,
	 * or has a quote that is never closed.
	 */
	if ((search->overflowed || search->start_ran_out) && score == 0)
		return refuse_first_line(search);
	if (first.nfields == 0)
	{
		if (search->ran_out)
			return refuse_first_line(search);

		/* The object is blank. */
		*header_len += search->text.len;
		return DF_OK;
	}

	*header_len = (size_t) (first.next - search->start);
	status = accept_header(search, first, score);
	if (status != DF_OK && status != DF_NO_MEMORY)
	{
		above.len = (size_t) (first.text.data - search->start);
		(void) df_csv_whole_records(&layout->dialect, above,
									&search->err->line);
		search->err->line++;
		df_error_detail(search->err, "The header is \"%.*s%s\".",
						DF_SHOWN(first.text));
	}
	return status;
}

DfStatus
df_csv_find_layout(DfCsvLayout *layout, DfString text, bool last, bool *found,
				   size_t *header_len, DfError *err)
{
	bool at_limit = text.len > DF_MAX_HEADER_BYTES;
	DfCsvSearch search = {
		.layout = layout,
		.ncolumns = df_csv_count_field_columns(layout),
		.err = err,
		.start = text.data,
		.text = text,
		.whole = last && !at_limit,
		.index = df_alloc(sizeof(DfCsvIndex)),
	};
	DfCsvLine first = {0};
	int score = 0;
	DfStatus status;

	if (search.index == NULL)
		return df_no_memory(err);
	if (at_limit)
		search.text.len =
			DF_MAX_HEADER_BYTES + (text.data[DF_MAX_HEADER_BYTES] == '\n');
	layout->dialect.quote = layout->spec->quote;
	layout->dialect.escape = layout->spec->escape;
	layout->dialect.is_text = layout->spec->is_text;

	status = search_lines(&search, &first, &score);
	*found = status == DF_OK && (at_limit || !search.ran_out);
	if (*found)
		status = conclude(&search, first, score, header_len);

	df_free(search.index);
	df_buffer_free(&search.names);
	df_arena_free(&search.arena);
	return status;
}
