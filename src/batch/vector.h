/*-------------------------------------------------------------------------
 *
 * vector.h
 *	  Typed columns of a batch of rows: what every format decodes into.
 *
 * The core understands the common types and their common spellings.  Any other
 * value travels as text, and the backend hands it to the type's input function.
 * So a converter, filter or aggregate here only has to be right where it
 * answers, and can always leave a row to the backend.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_VECTOR_H
#define DF_BATCH_VECTOR_H

#include "base/arena.h"

#define DF_BATCH_ROWS 2048

typedef enum DfTypeId
{
	/* In DfValue.integer */
	DF_TYPE_BOOL,
	DF_TYPE_INT16,
	DF_TYPE_INT32,
	DF_TYPE_INT64,
	DF_TYPE_DECIMAL,	 /* up to 18 digits, with the scale in "sizes" */
	DF_TYPE_DATE,		 /* days since 2000, as in PostgreSQL */
	DF_TYPE_TIMESTAMP,	 /* microseconds since 2000, on the table's clock */
	DF_TYPE_TIMESTAMPTZ, /* microseconds since 2000, in UTC */

	/* In DfValue.real */
	DF_TYPE_FLOAT32,
	DF_TYPE_FLOAT64,

	/* In DfValue.text, with the length in "sizes": UTF-8 without NULs */
	DF_TYPE_TEXT,

	/* Never DF_VALUE: always for the backend to convert */
	DF_TYPE_JSON, /* the text is JSON, so a string keeps its quotes */
	DF_TYPE_OTHER
} DfTypeId;

#define DF_MAX_DECIMAL_DIGITS 18

/* The columns of these are DF_TYPE_OTHER, but formulas have them as text. */
typedef enum DfTextForm
{
	DF_TEXT_PLAIN,
	DF_TEXT_CHAR, /* a char(n), less the spaces at its end */
	DF_TEXT_UUID  /* as PostgreSQL spells it */
} DfTextForm;

#define DF_UUID_BYTES 36

typedef struct DfType
{
	DfTypeId id;

	/*
	 * The digits of a numeric(p,s), the characters of a varchar(n), or the
	 * fractional digits of a timestamp(p); -1 if unconstrained.
	 */
	int precision;
	int scale; /* of all a constrained decimal's values; at most 18 */

	/* How the column's text is spelt; NULL or 0 for the default. */
	const struct DfTimePattern *time_pattern;
	const struct DfZone *zone; /* default UTC */
	char decimal_separator;

	/* For the backend, which finds such values inside other types too. */
	const struct DfTimePattern *date_pattern;
	const struct DfTimePattern *timestamp_pattern;

	bool is_bytea; /* so bytes from a binary format are not taken for text */
	DfTextForm text_form;
} DfType;

typedef enum DfState
{
	DF_VALUE, /* of the column's type */
	DF_NULL,

	/* The rest hold text, as DF_TYPE_TEXT does, that is not yet a value. */
	DF_RAW,	   /* for the type's input function */
	DF_NESTED, /* a JSON object or array; in DF_TYPE_JSON, a checked one */
	DF_MISFIT, /* contradicts the column's spelling or inferred type */
	DF_GARBLED /* bytes that are not valid text, and so an error */
} DfState;

typedef union DfValue
{
	int64_t integer;
	double real;
	const char *text; /* followed by DF_PADDING readable bytes */
} DfValue;

/*
 * Row r's entry is at index r of the three arrays, or at codes[r] if there are
 * codes.  A dictionary from a file and a constant (one entry, and codes of
 * zero) are the same thing here, and work on an entry is done once for all the
 * rows that share it.
 *
 * Only the entries of the rows that were asked for are defined, and of a NULL
 * only the state.
 */
typedef struct DfVector
{
	DfValue *values;
	uint32_t *sizes;
	uint8_t *states; /* DfState */

	const uint32_t *codes;
	uint32_t nentries;		/* with codes: all of them are defined */
	uint64_t dictionary_id; /* with codes: equal ids mean equal entries */

	bool all_values; /* without codes: all rows are DF_VALUE, of one scale */
} DfVector;

/* One value outside any vector. */
typedef struct DfScalar
{
	DfValue value;
	uint32_t size;
	DfState state;
} DfScalar;

/* The value that a column has in every row of an object. */
typedef struct DfConstant
{
	int column;
	DfScalar scalar;
} DfConstant;

/* Some rows of a batch, in ascending order. */
typedef struct DfSelection
{
	int count;
	uint16_t rows[DF_BATCH_ROWS + DF_PADDING]; /* room for a wide store */
} DfSelection;

/* A dictionary_id that no other dictionary in this process has; never 0. */
extern uint64_t df_new_dictionary_id(void);

/* Give a vector room for so many entries, and a new id.  False on failure. */
extern bool df_make_dictionary(DfVector *vector, size_t nentries,
							   DfArena *arena);

/* Give all rows one value.  The vector's arrays need room for one entry. */
extern void df_make_constant(DfVector *vector, DfScalar scalar,
							 uint64_t dictionary_id);

/* Select rows 0 to count - 1. */
extern void df_select_all(DfSelection *selection, int count);

/* So many states, ORed together: DF_VALUE only if all are. */
extern uint8_t df_any_states(const uint8_t *states, size_t count);

/* The same for some rows of a vector. */
extern uint8_t df_states_of_rows(const DfVector *vector,
								 const DfSelection *rows);

static inline bool
df_type_is_integer(DfTypeId type)
{
	return type >= DF_TYPE_INT16 && type <= DF_TYPE_INT64;
}

static inline bool
df_type_is_float(DfTypeId type)
{
	return type == DF_TYPE_FLOAT32 || type == DF_TYPE_FLOAT64;
}

/* Whether it is rows 0 to count - 1. */
static inline bool
df_selection_is_dense(const DfSelection *selection)
{
	return selection->count == 0 ||
		   selection->rows[selection->count - 1] == selection->count - 1;
}

static inline uint32_t
df_vector_entry(const DfVector *vector, int row)
{
	return vector->codes != NULL ? vector->codes[row] : (uint32_t) row;
}

/* The entries from this one on, as a vector without codes. */
static inline DfVector
df_entries_from(const DfVector *vector, size_t first)
{
	return (DfVector){.values = vector->values + first,
					  .sizes = vector->sizes + first,
					  .states = vector->states + first};
}

static inline DfString
df_vector_text(const DfVector *vector, uint32_t entry)
{
	return (DfString){vector->values[entry].text, vector->sizes[entry]};
}

static inline DfScalar
df_vector_scalar(const DfVector *vector, uint32_t entry)
{
	return (DfScalar){vector->values[entry], vector->sizes[entry],
					  (DfState) vector->states[entry]};
}

static inline void
df_vector_set(const DfVector *vector, int entry, DfScalar scalar)
{
	vector->values[entry] = scalar.value;
	vector->sizes[entry] = scalar.size;
	vector->states[entry] = (uint8_t) scalar.state;
}

static inline DfString
df_scalar_text(DfScalar scalar)
{
	return (DfString){scalar.value.text, scalar.size};
}

static inline bool
df_state_is_unconverted(uint8_t state)
{
	return state >= DF_RAW;
}

/* Whether an entry in this state points to text. */
static inline bool
df_holds_text(DfTypeId type, uint8_t state)
{
	return df_state_is_unconverted(state) ||
		   (state == DF_VALUE && type == DF_TYPE_TEXT);
}

#endif
