/*-------------------------------------------------------------------------
 *
 * time_fields.h
 *	  A compiled time pattern, for the files that build and run one.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_TIME_FIELDS_H
#define DF_BATCH_TIME_FIELDS_H

#include "batch/time_pattern.h"

typedef enum DfTimeField
{
	DF_FIELD_YEAR,
	DF_FIELD_SPARK_YEAR,	/* two digits, from 2000 */
	DF_FIELD_STRFTIME_YEAR, /* two digits, from 1969 */
	DF_FIELD_QUARTER,
	DF_FIELD_MONTH,
	DF_FIELD_DAY,
	DF_FIELD_DAY_OF_YEAR,
	DF_FIELD_WEEKDAY, /* from 1, for Monday */
	DF_FIELD_HOUR,
	DF_FIELD_HOUR_1_TO_24,
	DF_FIELD_HOUR_0_TO_11,
	DF_FIELD_HOUR_1_TO_12,
	DF_FIELD_HALF_DAY, /* 1 for AM, 2 for PM */
	DF_FIELD_MINUTE,
	DF_FIELD_SECOND,
	DF_FIELD_MICROS,
	DF_FIELD_OFFSET,
	DF_NFIELDS
} DfTimeField;

typedef enum DfTimeStyle
{
	DF_STYLE_LITERAL,
	DF_STYLE_NUMBER,
	DF_STYLE_SPACED_NUMBER, /* padded with a space instead of a zero */
	DF_STYLE_FRACTION,
	DF_STYLE_SHORT_NAME,
	DF_STYLE_FULL_NAME,
	DF_STYLE_OFFSET,	  /* of width 1 for +01, 2 for +0100, 3 for +01:00 */
	DF_STYLE_OFFSET_OR_Z, /* the same, with Z for zero */
	DF_STYLE_OPTIONAL	  /* the next "width" items may be absent */
} DfTimeStyle;

typedef struct DfTimeItem
{
	DfTimeStyle style;
	DfTimeField field;
	int width;		/* the least that is written */
	int min_digits; /* that are read */
	int max_digits;
	char literal;
} DfTimeItem;

struct DfTimePattern
{
	const char *text;
	int nitems;
	DfTimeItem *items;
};

#endif
