/*-------------------------------------------------------------------------
 *
 * header.c
 *	  Tell the header of a CSV object from a title above it, and from a row.
 *
 * The first lines are read once for each delimiter that may apply, side by
 * side, until one reading gives a header.  The lines above it are dropped, so
 * they must look like a title: a mistake here would silently lose rows.
 *
 *-------------------------------------------------------------------------
 */
#include "base/text.h"
#include "format/csv/search.h"
#include "format/shape/kind.h"

/* Lines above a header, not counting blank ones: if its names are known... */
#define MAX_TITLE_LINES 50
/* ...and, but for comments, if only its shape can tell. */
#define MAX_GUESSED_TITLE_LINES 5

/* A preamble's lines have a label and perhaps a value. */
#define MAX_PREAMBLE_CELLS 2
#define MAX_PREAMBLE_LINES 20

/* A title's words and the fields below it, past those of a name and a list. */
#define MIN_TITLE_EVIDENCE 5

static DfStatus
advance_reading(DfCsvSearch *search, DfCsvReading *reading)
{
	DfCsvLine above = reading->line;

	DF_TRY(df_csv_next_line(search, &reading->line));
	reading->title_width = DF_MAX(reading->title_width, above.width);
	reading->title_cells = DF_MAX(reading->title_cells, above.ncells);
	reading->title_words =
		(uint32_t) df_count_byte(df_string_trim(above.text), ' ') + 1;
	reading->after_gap = reading->line.text.data != above.next;
	reading->after_note =
		above.ncells == 1 && (above.nfields > 2 || above.text.data[0] == '#');
	return DF_OK;
}

/* How many columns the line just read names, if it can be the header. */
static DfStatus
score_names(DfCsvSearch *search, const DfCsvReading *reading, int *score)
{
	if (!reading->after_gap && reading->title_width >= reading->line.width)
		return DF_OK;
	return df_csv_count_named(search->layout,
							  DF_ITEMS(&search->names, DfString),
							  reading->line.nfields, score, search->err);
}

/*
 * Below a lone cell, lines of words may as well be one column of lists, or of
 * names such as "Doe, Jane".  They are not if the delimiter leaves no doubt.
 * Commas in one column would have been quoted, so they leave little.
 */
static bool
may_follow_title(const DfCsvSearch *search, const DfCsvReading *reading)
{
	const DfCsvLine *line = &reading->line;

	if (search->nreadings == 1 || line->delimiter == '\t')
		return true;
	return line->delimiter == ',' && !line->spaced &&
		   reading->title_words + line->width >= MIN_TITLE_EVIDENCE;
}

/* Whether all the first rows are as wide as a header, and start unlike it. */
static DfStatus
check_rows_below(DfCsvSearch *search, const DfCsvLine *header, bool *agree)
{
	DfCsvLine row = *header;

	*agree = true;
	for (int i = 0; i < DF_CSV_SAMPLE_ROWS && *agree; i++)
	{
		DF_TRY(df_csv_next_line(search, &row));
		*agree = row.nfields == 0 ||
				 (row.nfields == header->nfields &&
				  !df_string_equal(row.first_field, header->first_field));
	}
	return DF_OK;
}

/*
 * With no names to go by: a header has several fields, as its first row has.
 * Right below a lone cell it might be a row of a single column, so there it
 * must also be all words, and its first row not, unless more speaks for it.
 * The most fields win.
 */
static DfStatus
score_shape(DfCsvSearch *search, const DfCsvReading *reading, int *score)
{
	const DfCsvLine *line = &reading->line;
	bool first = reading->title_width == 0;
	bool set_off = first || reading->after_gap || reading->after_note;
	bool all_words = df_csv_count_typed(search) == 0;
	bool may_cut = df_csv_may_cut_values(line);
	bool may_be_last = first || (set_off && all_words && !may_cut);
	DfCsvLine below = *line;

	if (line->width < 2 || reading->title_width >= line->width ||
		(!set_off && (reading->title_width > 1 || !all_words)))
		return DF_OK;
	DF_TRY(df_csv_next_line(search, &below));
	set_off = set_off || df_csv_count_typed(search) > 0;
	if (!set_off && may_follow_title(search, reading))
		DF_TRY(check_rows_below(search, line, &set_off));
	if (set_off &&
		(below.nfields == line->nfields || (may_be_last && below.nfields == 0)))
		*score = may_cut ? 1 : (int) line->nfields;
	return DF_OK;
}

/* Move every reading down a line, and pick the best header among those. */
static DfStatus
try_next_lines(DfCsvSearch *search, DfCsvLine *best, int *best_score)
{
	*best = (DfCsvLine){0};
	*best_score = 0;
	for (size_t i = 0; i < search->nreadings; i++)
	{
		DfCsvReading *reading = &search->readings[i];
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
 * A title may have a column's name in it, so a line that names just one gives
 * way to a wider one that names more.  If the table has no more, the title
 * must show itself by its padding.
 */
static bool
may_be_title(const DfCsvSearch *search, const DfCsvLine *line, int score)
{
	if (score != 1 || search->ncolumns == 0)
		return score == 0;
	return search->ncolumns > 1 || (line->ncells == 1 && line->nfields > 2);
}

static bool
displaces_title(const DfCsvSearch *search, const DfCsvLine *line, int score,
				const DfCsvLine *title)
{
	return line->width > title->width &&
		   (score > 1 ||
			(score == search->ncolumns && line->delimiter == title->delimiter));
}

/* Whether the line just read is set off from those above, and heads a table. */
static DfStatus
ends_preamble(DfCsvSearch *search, const DfCsvReading *reading,
			  bool may_be_last, bool *ends)
{
	const DfCsvLine *line = &reading->line;
	bool below_title =
		reading->title_cells == 1 && line->width > reading->title_width;
	DfCsvLine below = *line;

	*ends = false;
	if (line->ncells <= reading->title_cells ||
		!(reading->after_gap || (reading->after_note && below_title)))
		return DF_OK;
	DF_TRY(df_csv_next_line(search, &below));
	if (below.nfields == 0)
		*ends = may_be_last;
	else if (below.nfields == line->nfields)
		*ends = below_title || df_csv_count_typed(search) > 0;
	return DF_OK;
}

/*
 * What has the shape of a header may be "Account,Checking" above the real one.
 * But two lines of numbers in a row are a table, and words that end the object
 * may be its footer, unless nothing came between.
 */
static DfStatus
pass_preamble(DfCsvSearch *search, DfCsvLine *header)
{
	DfCsvReading reading = {.line = *header};
	int typed_in_a_row = 0;

	for (int i = 0;
		 i < MAX_PREAMBLE_LINES && typed_in_a_row < 2 &&
		 reading.line.nfields > 0 && reading.line.ncells <= MAX_PREAMBLE_CELLS;
		 i++)
	{
		bool ends = false;

		DF_TRY(advance_reading(search, &reading));
		typed_in_a_row =
			df_csv_count_typed(search) > 0 ? typed_in_a_row + 1 : 0;
		if (typed_in_a_row == 0)
			DF_TRY(ends_preamble(search, &reading,
								 i == 0 &&
									 reading.line.nfields == header->nfields &&
									 reading.line.ncells > MAX_PREAMBLE_CELLS,
								 &ends));
		if (ends)
			*header = reading.line;
	}
	return DF_OK;
}

DfStatus
df_csv_find_header(DfCsvSearch *search, DfCsvLine *header, int *score)
{
	int nguessed = 0;
	DfCsvLine line;

	DF_TRY(try_next_lines(search, header, score));
	search->start_ran_out = search->ran_out;
	if (search->layout->spec->header != DF_HEADER_BY_NAME)
		return DF_OK;

	line = *header;
	for (int i = 0; i < MAX_TITLE_LINES && nguessed < MAX_GUESSED_TITLE_LINES &&
					line.nfields > 0 && may_be_title(search, header, *score);
		 i++)
	{
		int line_score;

		nguessed += search->ncolumns == 0 && line.text.data[0] != '#';
		DF_TRY(try_next_lines(search, &line, &line_score));
		if (*score == 0 ? line_score > 0 :
						  displaces_title(search, &line, line_score, header))
		{
			*header = line;
			*score = line_score;
		}
	}
	return search->ncolumns == 0 && *score > 0 ? pass_preamble(search, header) :
												 DF_OK;
}

/* Count the fields of the line just read that are spelt like those above. */
static size_t
count_codes(const DfCsvSearch *search, const DfBuffer *above)
{
	size_t count = 0;

	for (size_t i = 0; i < DF_COUNT(above, DfString) &&
					   i < DF_COUNT(&search->names, DfString);
		 i++)
		count += df_is_code_like(DF_ITEMS(above, DfString)[i],
								 DF_ITEMS(&search->names, DfString)[i]);
	return count;
}

DfStatus
df_csv_doubt_header(DfCsvSearch *search, DfCsvLine line)
{
	DfCsvLayout *layout = search->layout;
	DfBuffer names;
	DfArena arena;
	size_t nvalues;
	size_t nvalues_below;
	DfStatus status;

	DF_TRY(df_csv_read_line(search, line.delimiter, line.text.data, &line));
	nvalues = df_csv_count_typed(search);
	names = search->names;
	arena = search->arena;
	search->names = (DfBuffer){0};
	search->arena = (DfArena){0};
	status = df_csv_next_line(search, &line);
	nvalues_below = df_csv_count_typed(search);
	layout->has_typed_field = nvalues_below > nvalues;
	layout->ncodes = (uint32_t) count_codes(search, &names);
	nvalues += layout->ncodes;
	search->header_in_doubt =
		layout->spec->header_is_assumed && nvalues > 0 &&
		(line.nfields == 0 || nvalues_below + layout->ncodes <= 2 * nvalues);
	df_buffer_free(&names);
	df_arena_free(&arena);
	return status;
}
