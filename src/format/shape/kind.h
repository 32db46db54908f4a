/*-------------------------------------------------------------------------
 *
 * kind.h
 *	  The kinds of value that inference tells apart, and their types.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_FORMAT_SHAPE_KIND_H
#define DF_FORMAT_SHAPE_KIND_H

#include "base/common.h"

typedef enum DfKind
{
	DF_KIND_NULL,
	DF_KIND_BOOLEAN,
	DF_KIND_INTEGER, /* that fits in 64 bits */
	DF_KIND_NUMBER,	 /* any other that numeric holds exactly */
	DF_KIND_DATE,
	DF_KIND_TIMESTAMP,
	DF_KIND_TIMESTAMPTZ,
	DF_KIND_TEXT,
	DF_KIND_OBJECT,
	DF_KIND_ARRAY,

	/* Only in JSON: what jsonb refuses, such as "\u0000" or 1e999999. */
	DF_KIND_UNSTORABLE,

	/* Only in untyped fields, such as CSV's. */
	DF_KIND_EMPTY,	  /* "", which is NULL in any type but text */
	DF_KIND_LETTER_T, /* a boolean only beside an f, or a true */
	DF_KIND_LETTER_F,
	DF_KIND_NOT_FINITE, /* NaN or inf, which is a number only beside fractions */
	DF_KIND_COMMA_NUMBER,		  /* 2,5 */
	DF_KIND_COMMA_DOUBTFUL,		  /* 1,234: a fraction, or thousands */
	DF_KIND_GROUPED_NUMBER,		  /* 1,234.50 */
	DF_KIND_GROUPED_COMMA_NUMBER, /* 1.234,50 */
	DF_NKINDS
} DfKind;

/* A set of kinds. */
typedef uint32_t DfKinds;

#define DF_KINDS(name) ((DfKinds) 1 << DF_KIND_##name)
#define DF_NUMBER_KINDS (DF_KINDS(INTEGER) | DF_KINDS(NUMBER))
#define DF_LETTER_KINDS (DF_KINDS(LETTER_T) | DF_KINDS(LETTER_F))
#define DF_STRING_KINDS \
	(DF_KINDS(DATE) | DF_KINDS(TIMESTAMP) | DF_KINDS(TIMESTAMPTZ) | \
	 DF_KINDS(TEXT))

typedef enum DfInferredType
{
	DF_INFERRED_UNKNOWN, /* only nulls were seen; text will do */
	DF_INFERRED_BOOLEAN,
	DF_INFERRED_BIGINT,
	DF_INFERRED_NUMERIC,
	DF_INFERRED_COMMA_NUMERIC, /* numeric, with a decimal comma */
	DF_INFERRED_DATE,
	DF_INFERRED_TIMESTAMP,
	DF_INFERRED_TIMESTAMPTZ,
	DF_INFERRED_TEXT,
	DF_INFERRED_JSONB,
	DF_INFERRED_JSON
} DfInferredType;

/* The kinds of padded text: a valid JSON number, and a string's contents. */
extern DfKind df_kind_of_number(DfString text);
extern DfKind df_kind_of_string(DfString text);

/* How many digits numbers have before and after the point. */
typedef struct DfDigits
{
	int whole;
	int fraction;
} DfDigits;

static inline DfDigits
df_most_digits(DfDigits a, DfDigits b)
{
	return (DfDigits){DF_MAX(a.whole, b.whole), DF_MAX(a.fraction, b.fraction)};
}

/* As df_kind_of_number(), and raise *most to the digits of a DF_KIND_NUMBER. */
extern DfKind df_measure_number(DfString text, DfDigits *most);

/* The kind of a padded field that has only its spelling to go by. */
extern DfKind df_kind_of_field(DfString text);

/* Whether a field of this kind could well be in a header. */
static inline bool
df_may_be_name(DfKind kind)
{
	return kind == DF_KIND_TEXT ||
		   (kind >= DF_KIND_EMPTY && kind <= DF_KIND_NOT_FINITE);
}

/*
 * Whether a field that could be a name is rather a value, since it differs from
 * the one below only in its numbers: 00501, 03/04/2024, A-17 or a UUID.
 */
extern bool df_is_code_like(DfString text, DfString below);

/* As df_kind_of_field() for one that is not empty, where all but numbers are text. */
extern DfKind df_kind_of_numeral(DfString text);

/*
 * The narrowest type that holds values of all these kinds with nothing lost.
 * For a mixture that is text if they were "untyped" fields, and else jsonb.
 */
extern DfInferredType df_infer_type(DfKinds kinds, bool untyped);

/* What values of these kinds are without their separators of thousands. */
static inline DfKinds
df_ungrouped_kinds(DfKinds kinds)
{
	if (kinds & DF_KINDS(GROUPED_NUMBER))
		kinds |= DF_KINDS(NUMBER);
	if (kinds & DF_KINDS(GROUPED_COMMA_NUMBER))
		kinds |= DF_KINDS(COMMA_NUMBER);
	return kinds & ~(DF_KINDS(GROUPED_NUMBER) | DF_KINDS(GROUPED_COMMA_NUMBER));
}

/* As SQL spells it. */
extern const char *df_inferred_type_name(DfInferredType type);

#endif
