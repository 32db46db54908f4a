/*-------------------------------------------------------------------------
 *
 * layout.c
 *	  Find the delimiter and the header of a CSV object.
 *
 * The first lines are read once for each delimiter that may apply, side by
 * side, until one reading gives a header.  The lines above it are dropped, so
 * they must look like a title: a mistake here would silently lose rows.
 *
 *-------------------------------------------------------------------------
 */
#include "format/csv/layout.h"

#include "base/memory.h"
#include "base/text.h"
#include "format/shape/kind.h"
#include "format/text_chunk.h"

/* In order of preference. */
#define DEFAULT_DELIMITERS ",;\t|"
#define TEXT_DELIMITERS "\t|,;"
#define MAX_READINGS (sizeof(DEFAULT_DELIMITERS) - 1)

/* Lines above a header, not counting blank ones: if its names are known... */
#define MAX_TITLE_LINES 50
/* ...and if only its shape can tell. */
#define MAX_GUESSED_TITLE_LINES 5

/* The rows that show how many fields an object without names has. */
#define SAMPLE_ROWS 10

/* A title's words and the fields below it, past those of a name and a list. */
#define MIN_TITLE_EVIDENCE 5

/* One record, as one delimiter divides it. */
typedef struct Line
{
	char delimiter;
	DfString text;
	DfString first_field; /* as written */
	const char *next;	  /* where the following line starts */
	uint32_t nfields;	  /* 0 if there is no such line */
	uint32_t width;		  /* up to the last field that is not blank */
	bool ends_empty;
	bool spaced;		/* a space follows each delimiter */
	bool has_bare_tab;	/* within a field that is not quoted */
	DfCsvQuoting fault; /* DF_CSV_UNQUOTED if none */
} Line;

typedef struct Reading
{
	Line line;
	bool after_gap;	 /* a blank line is right above it */
	bool after_note; /* or a comment, or a padded spreadsheet cell */
	uint32_t title_width;
	uint32_t title_words; /* of the line right above */
} Reading;

/* Of the first rows, how many have a field for each column. */
typedef struct Fit
{
	int nrows;
	int nfitting;
	bool in_doubt; /* the delimiter may cut the values of them all */
} Fit;

typedef struct Search
{
	DfCsvLayout *layout;
	int ncolumns; /* that need a field */
	DfError *err;

	const char *start;	/* of the object */
	DfString text;		/* what may be looked at, after any "sep=" line */
	bool whole;			/* the object ends with it */
	bool ran_out;		/* a line went on past it */
	bool start_ran_out; /* the first or second did */
	bool overflowed;	/* a line had too many fields */
	bool header_in_doubt;

	DfCsvIndex *index;
	DfBuffer names; /* of DfString: the fields of the line last read */
	DfArena arena;

	Reading readings[MAX_READINGS];
	size_t nreadings;
} Search;

DfStatus
df_csv_too_many_fields(DfError *err)
{
	return df_fail(err, DF_TOO_LARGE, "record has more than %d fields",
				   DF_MAX_FIELDS);
}

static DfStatus
read_fields(Search *search, const DfCsvDialect *dialect, DfCsvRecord record,
			Line *line)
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
		if (trimmed.len > 0)
			line->width = i + 1;
		quoting = df_csv_unquote(dialect, &field);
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

static DfStatus
read_line(Search *search, char delimiter, const char *at, Line *line)
{
	DfCsvDialect dialect = search->layout->dialect;
	DfString rest = search->text;
	DfCsvIndex *index = search->index;
	DfCsvRecord record;

	dialect.delimiter = delimiter;
	df_string_advance(&rest, (size_t) (at - rest.data));
	*line = (Line){.delimiter = delimiter, .text = {at, 0}, .next = at};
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
static const char *
skip_empty_lines(const Search *search, const char *at)
{
	const char *end = search->text.data + search->text.len;

	while (at < end &&
		   (*at == '\n' || (*at == '\r' && !search->layout->dialect.is_text)))
		at++;
	return at;
}

/* Move to the next line that is not blank, if there is one. */
static DfStatus
next_line(Search *search, Line *line)
{
	do
		DF_TRY(read_line(search, line->delimiter,
						 skip_empty_lines(search, line->next), line));
	while (line->nfields > 0 && line->width == 0);
	return DF_OK;
}

static DfStatus
advance_reading(Search *search, Reading *reading)
{
	Line above = reading->line;

	DF_TRY(next_line(search, &reading->line));
	reading->title_width = DF_MAX(reading->title_width, above.width);
	reading->title_words =
		(uint32_t) df_count_byte(df_string_trim(above.text), ' ') + 1;
	reading->after_gap = reading->line.text.data != above.next;
	reading->after_note =
		above.width == 1 && (above.nfields > 2 || above.text.data[0] == '#');
	return DF_OK;
}

/* Take off a first line such as "sep=;", as Excel reads it; return the ";". */
static DfStatus
take_sep_line(Search *search, char *delimiter)
{
	Line line;
	DfString text;

	/* No delimiter divides this line, since a line end is not one. */
	DF_TRY(read_line(search, '\n', search->text.data, &line));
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
start_readings(Search *search)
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
			search->readings[search->nreadings++].line =
				(Line){.delimiter = *delimiters, .next = search->text.data};
	}
	if (search->nreadings == 0)
		return df_fail(search->err, DF_BAD_OPTION,
					   "delimiter and quote must differ");
	return DF_OK;
}

/* How many columns the line just read names, if it can be the header. */
static DfStatus
score_names(Search *search, const Reading *reading, int *score)
{
	if (!reading->after_gap && reading->title_width >= reading->line.width)
		return DF_OK;
	return df_csv_count_named(search->layout,
							  DF_ITEMS(&search->names, DfString),
							  reading->line.nfields, score, search->err);
}

/* The numbers, times and booleans in the line just read. */
static size_t
count_typed_fields(const Search *search)
{
	size_t count = 0;

	for (size_t i = 0; i < DF_COUNT(&search->names, DfString); i++)
		count += !df_may_be_name(
			df_kind_of_field(DF_ITEMS(&search->names, DfString)[i]));
	return count;
}

/*
 * Below a lone cell, lines of words may as well be one column of lists, or of
 * names such as "Doe, Jane".  They are not if the delimiter leaves no doubt.
 * Commas in one column would have been quoted, so they leave little.
 */
static bool
may_follow_title(const Search *search, const Reading *reading)
{
	const Line *line = &reading->line;

	if (search->nreadings == 1 || line->delimiter == '\t')
		return true;
	return line->delimiter == ',' && !line->spaced &&
		   reading->title_words + line->width >= MIN_TITLE_EVIDENCE;
}

/* Whether all the first rows are as wide as a header, and start unlike it. */
static DfStatus
check_rows_below(Search *search, const Line *header, bool *agree)
{
	Line row = *header;

	*agree = true;
	for (int i = 0; i < SAMPLE_ROWS && *agree; i++)
	{
		DF_TRY(next_line(search, &row));
		*agree = row.nfields == 0 ||
				 (row.nfields == header->nfields &&
				  !df_string_equal(row.first_field, header->first_field));
	}
	return DF_OK;
}

/*
 * Values seldom have tabs, as they do commas.  So a delimiter is likely wrong
 * if it leaves a tab, or is the comma of "1|Doe, Jane" or of "1;2,5".
 */
static bool
may_cut_values(const Line *line)
{
	return line->has_bare_tab ||
		   (line->delimiter == ',' &&
			(line->spaced || df_count_byte(line->first_field, ';') > 0));
}

/*
 * With no names to go by: a header has several fields, as its first row has.
 * Right below a lone cell it might be a row of a single column, so there it
 * must also be all words, and its first row not, unless more speaks for it.
 * The most fields win.
 */
static DfStatus
score_shape(Search *search, const Reading *reading, int *score)
{
	const Line *line = &reading->line;
	bool first = reading->title_width == 0;
	bool set_off = first || reading->after_gap || reading->after_note;
	Line below = *line;

	if (line->width < 2 || reading->title_width >= line->width ||
		(!set_off &&
		 (reading->title_width > 1 || count_typed_fields(search) > 0)))
		return DF_OK;
	DF_TRY(next_line(search, &below));
	set_off = set_off || count_typed_fields(search) > 0;
	if (!set_off && may_follow_title(search, reading))
		DF_TRY(check_rows_below(search, line, &set_off));
	if (set_off &&
		(below.nfields == line->nfields || (first && below.nfields == 0)))
		*score = may_cut_values(line) ? 1 : (int) line->nfields;
	return DF_OK;
}

/* Move every reading down a line, and pick the best header among those. */
static DfStatus
try_next_lines(Search *search, Line *best, int *best_score)
{
	*best = (Line){0};
	*best_score = 0;
	for (size_t i = 0; i < search->nreadings; i++)
	{
		Reading *reading = &search->readings[i];
		int score = 0;

		DF_TRY(advance_reading(search, reading));
		if (reading->line.nfields == 0)
			continue;
		DF_TRY(search->ncolumns > 0 ? score_names(search, reading, &score) :
									  score_shape(search, reading, &score));
		if (score > *best_score ||
			(score == *best_score && reading->line.nfields > best->nfields))
		{
			*best = reading->line;
			*best_score = score;
		}

		/* Values here are seldom quoted, and may be full of commas. */
		if (score > 0 && search->ncolumns == 0 && search->layout->spec->is_text)
			break;
	}
	return DF_OK;
}

/*
 * The header is the first line that scores, else the first line.  But a title
 * may have a column's name in it, so a line that names just one gives way to a
 * wider one that names them all.
 */
static DfStatus
find_header(Search *search, int max_title_lines, Line *header, int *score)
{
	DF_TRY(try_next_lines(search, header, score));
	search->start_ran_out = search->ran_out;
	for (int i = 0; i < max_title_lines && header->nfields > 0; i++)
	{
		Line line;
		int line_score;

		if (*score >= (search->ncolumns > 1 ? 2 : 1))
			break;
		DF_TRY(try_next_lines(search, &line, &line_score));
		if (line.nfields == 0)
			break;
		if (*score == 0 ?
				line_score > 0 :
				line_score == search->ncolumns && line.width > header->width)
		{
			*header = line;
			*score = line_score;
		}
	}
	return DF_OK;
}

/* Whether a line has as many fields as the table has columns. */
static bool
fits_columns(const Search *search, const Line *line)
{
	uint32_t ncolumns = (uint32_t) search->ncolumns;

	return line->nfields == ncolumns ||
		   (line->nfields == ncolumns + 1 && line->ends_empty);
}

/* A header whose names mean nothing, and which may even be blank. */
static DfStatus
find_skipped_header(Search *search, Line *header)
{
	for (size_t i = 0; i < search->nreadings; i++)
	{
		Line line = search->readings[i].line;

		do
			DF_TRY(read_line(search, line.delimiter,
							 skip_empty_lines(search, line.next), &line));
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
count_fields(Search *search, Line line, Fit *fit)
{
	DfCsvLayout *layout = search->layout;
	uint32_t ncolumns = (uint32_t) search->ncolumns;
	uint32_t most = 0;
	bool all_trail = true;

	for (*fit = (Fit){.in_doubt = true}; fit->nrows < SAMPLE_ROWS; fit->nrows++)
	{
		DF_TRY(next_line(search, &line));
		if (line.nfields == 0)
			break;
		most = DF_MAX(most, line.nfields);
		fit->nfitting += fits_columns(search, &line);
		fit->in_doubt &= may_cut_values(&line);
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
find_row_delimiter(Search *search, Line *first)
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

/* Count the fields of the line just read that are spelt like those above. */
static size_t
count_codes(const Search *search, const DfBuffer *above)
{
	size_t count = 0;

	for (size_t i = 0; i < DF_COUNT(above, DfString) &&
					   i < DF_COUNT(&search->names, DfString);
		 i++)
		count += df_is_code_like(DF_ITEMS(above, DfString)[i],
								 DF_ITEMS(&search->names, DfString)[i]);
	return count;
}

/* Where no column vouches for a header, it must not look like the next line. */
static DfStatus
doubt_header(Search *search, Line line)
{
	DfCsvLayout *layout = search->layout;
	DfBuffer names;
	DfArena arena;
	size_t nvalues;
	DfStatus status;

	DF_TRY(read_line(search, line.delimiter, line.text.data, &line));
	nvalues = count_typed_fields(search);
	names = search->names;
	arena = search->arena;
	search->names = (DfBuffer){0};
	search->arena = (DfArena){0};
	status = next_line(search, &line);
	layout->ncodes = (uint32_t) count_codes(search, &names);
	nvalues += layout->ncodes;
	search->header_in_doubt =
		layout->spec->header_is_assumed && nvalues > 0 &&
		(line.nfields == 0 ||
		 count_typed_fields(search) + layout->ncodes <= 2 * nvalues);
	df_buffer_free(&names);
	df_arena_free(&arena);
	return status;
}

/* Find the first line, and set the number of fields. */
static DfStatus
search_lines(Search *search, Line *first, int *score)
{
	DfHeaderMode mode = search->layout->spec->header;

	DF_TRY(start_readings(search));
	if (mode == DF_HEADER_BY_NAME || search->ncolumns == 0)
	{
		int max_title_lines =
			search->ncolumns > 0 ? MAX_TITLE_LINES : MAX_GUESSED_TITLE_LINES;

		DF_TRY(find_header(search,
						   mode == DF_HEADER_BY_NAME ? max_title_lines : 0,
						   first, score));
		search->layout->nfields = first->nfields;
		if (search->ncolumns == 0 && mode == DF_HEADER_BY_NAME &&
			first->nfields > 0)
			return doubt_header(search, *first);
		return DF_OK;
	}
	if (mode == DF_HEADER_NONE)
		return find_row_delimiter(search, first);
	DF_TRY(find_skipped_header(search, first));
	return count_fields(search, *first, &(Fit){0});
}

static DfStatus
accept_header(Search *search, Line header, int score)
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
	DF_TRY(read_line(search, header.delimiter, header.text.data, &header));
	return df_csv_bind_columns(
		search->layout, by_name ? DF_ITEMS(&search->names, DfString) : NULL,
		err);
}

static DfStatus
refuse_first_line(const Search *search)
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
conclude(Search *search, Line first, int score, size_t *header_len)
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
	Search search = {
		.layout = layout,
		.ncolumns = df_csv_count_field_columns(layout),
		.err = err,
		.start = text.data,
		.text = text,
		.whole = last && !at_limit,
		.index = df_alloc(sizeof(DfCsvIndex)),
	};
	Line first = {0};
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
