/*-------------------------------------------------------------------------
 *
 * layout.h
 *	  How one CSV object is laid out, as its first lines show.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_CSV_LAYOUT_H
#define DF_FORMAT_CSV_LAYOUT_H

#include "base/buffer.h"
#include "format/csv/scan.h"
#include "format/shape/shape.h"
#include "format/spec.h"

/* In DfCsvLayout.fields, for columns that are not one field. */
#define DF_CSV_ABSENT (-1)
#define DF_CSV_WHOLE_RECORD (-2)

typedef struct DfCsvKey
{
	DfString name;
	bool by_position;  /* its name is empty, made up or repeated */
	bool has_namesake; /* see DfShapeNode */
	DfString json;	   /* the quoted name and a colon */
	bool unnamed;	   /* then an empty field is left out */
} DfCsvKey;

typedef struct DfCsvLayout
{
	const DfReadSpec *spec;
	const bool *stored;
	DfArena arena;

	DfCsvDialect dialect;
	uint32_t nfields;		 /* in every record */
	bool trailing_delimiter; /* the last of them must be empty */
	bool spaced; /* a space after a delimiter belongs to the delimiter */

	/*
	 * Below a word of the header are numbers, times or booleans.  Only then is
	 * a line that repeats the header, or quotes only empty fields, surely no row.
	 */
	bool has_typed_field;
	DfString header;

	/* The header's fields that are df_is_code_like(), if no column has a name. */
	uint32_t ncodes;

	int *fields;	/* for each column of the spec */
	DfCsvKey *keys; /* for each field, if the whole record is wanted */
	uint32_t batch_rows;
} DfCsvLayout;

/*
 * Fill in a layout that has its spec and "stored", from the start of the
 * object.  *found is false if that takes more text; the answer never depends on
 * how much more is given.  *header_len is where the rows start.
 */
extern DfStatus df_csv_find_layout(DfCsvLayout *layout, DfString text,
								   bool last, bool *found, size_t *header_len,
								   DfError *err);

/* The stored columns that are one field each. */
extern int df_csv_count_field_columns(const DfCsvLayout *layout);

/* Count the columns that a record would supply, if it were the header. */
extern DfStatus df_csv_count_named(const DfCsvLayout *layout,
								   const DfString *names, uint32_t nnames,
								   int *count, DfError *err);

/* Set "fields" and "keys", once the rest is known.  No names: by position. */
extern DfStatus df_csv_bind_columns(DfCsvLayout *layout, const DfString *names,
									DfError *err);

/* The node for a field, in a layout that has keys. */
extern DfStatus df_csv_shape_field(const DfCsvLayout *layout, uint32_t field,
								   DfShape *shape, DfShapeNode **node,
								   DfError *err);

extern DfStatus df_csv_too_many_fields(DfError *err);

#endif
