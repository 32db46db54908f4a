/*-------------------------------------------------------------------------
 *
 * search.h
 *	  The search of an object's first lines for its layout.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_CSV_SEARCH_H
#define DF_FORMAT_CSV_SEARCH_H

#include "format/csv/layout.h"

/* One for each delimiter that may apply. */
#define DF_CSV_MAX_READINGS 4

/* The rows that show how many fields an object has. */
#define DF_CSV_SAMPLE_ROWS 10

/* One record, as one delimiter divides it. */
typedef struct DfCsvLine
{
	char delimiter;
	DfString text;
	DfString first_field; /* as written */
	const char *next;	  /* where the following line starts */
	uint32_t nfields;	  /* 0 if there is no such line */
	uint32_t width;		  /* up to the last field that is not blank */
	uint32_t ncells;	  /* the fields that are not blank */
	bool ends_empty;
	bool spaced;		/* a space follows each delimiter */
	bool has_bare_tab;	/* within a field that is not quoted */
	DfCsvQuoting fault; /* DF_CSV_UNQUOTED if none */
} DfCsvLine;

typedef struct DfCsvReading
{
	DfCsvLine line;
	bool after_gap;	 /* a blank line is right above it */
	bool after_note; /* or a comment, or a padded spreadsheet cell */
	uint32_t title_width;
	uint32_t title_cells;
	uint32_t title_words; /* of the line right above */
} DfCsvReading;

typedef struct DfCsvSearch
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

	DfCsvReading readings[DF_CSV_MAX_READINGS];
	size_t nreadings;
} DfCsvSearch;

/* lines.c */

extern DfStatus df_csv_read_line(DfCsvSearch *search, char delimiter,
								 const char *at, DfCsvLine *line);
extern const char *df_csv_skip_empty_lines(const DfCsvSearch *search,
										   const char *at);

/* Move to the next line that is not blank, if there is one. */
extern DfStatus df_csv_next_line(DfCsvSearch *search, DfCsvLine *line);

/* The numbers, times and booleans in the line just read. */
extern size_t df_csv_count_typed(const DfCsvSearch *search);

/*
 * Values seldom have tabs, as they do commas.  So a delimiter is likely wrong
 * if it leaves a tab, or is the comma of "1|Doe, Jane" or of "1;2,5".
 */
extern bool df_csv_may_cut_values(const DfCsvLine *line);

/* header.c */

/* The header is the first line that scores and is no title, else the first. */
extern DfStatus df_csv_find_header(DfCsvSearch *search, DfCsvLine *header,
								   int *score);

/*
 * Where no column vouches for a header, it must not look like the next line.
 * This sets "header_in_doubt", and the layout's "ncodes" and "has_typed_field".
 */
extern DfStatus df_csv_doubt_header(DfCsvSearch *search, DfCsvLine line);

#endif
