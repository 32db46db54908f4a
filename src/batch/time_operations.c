/*-------------------------------------------------------------------------
 *
 * time_operations.c
 *	  The operations of formulas on dates and timestamps.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/operations.h"
#include "batch/time_pattern.h"
#include "batch/zone.h"

/* The years 2 to 9998, so that no zone or week leads out of 1 to 9999. */
#define FIRST_DAY INT64_C(-729754)
#define LAST_DAY INT64_C(2921574)

#define MAX_MICROS (LAST_DAY * DF_MICROS_PER_DAY)

/* The first of January 2000 was a Saturday. */
#define WEEKDAY_OF_DAY_ZERO 6

/* What clocks show at the operand's time; false if that is in a remote year. */
static inline bool
read_clock(const DfCalculation *calculation, int64_t time, int64_t *local)
{
	DfTypeId type = calculation->operand_type;
	const DfZone *zone = calculation->formula.type.zone;
	int64_t days =
		type == DF_TYPE_DATE ? time : df_floor_divide(time, DF_MICROS_PER_DAY);

	if (days < FIRST_DAY || days > LAST_DAY)
		return false;
	if (type == DF_TYPE_DATE)
		*local = time * DF_MICROS_PER_DAY;
	else if (type == DF_TYPE_TIMESTAMPTZ && zone != NULL)
		*local = df_zone_to_local(zone, time);
	else
		*local = time;
	return true;
}

static inline int64_t
from_clock(const DfType *type, int64_t local)
{
	if (type->id == DF_TYPE_DATE)
		return df_floor_divide(local, DF_MICROS_PER_DAY);
	return type->id == DF_TYPE_TIMESTAMPTZ && type->zone != NULL ?
			   df_zone_to_utc(type->zone, local) :
			   local;
}

static inline bool
cast_time(const DfCalculation *calculation, DfScalar a, DfScalar unused,
		  DfScalar *result)
{
	int64_t local;

	if (!read_clock(calculation, a.value.integer, &local))
		return false;
	result->value.integer = from_clock(&calculation->formula.type, local);
	return true;
}

static inline int64_t
floor_modulo(int64_t dividend, int64_t divisor)
{
	return dividend - df_floor_divide(dividend, divisor) * divisor;
}

static inline int64_t
first_day_of(DfTimePart unit, int64_t days)
{
	DfDate date;

	if (unit == DF_PART_DAY)
		return days;
	if (unit == DF_PART_WEEK)
		return days - floor_modulo(days + WEEKDAY_OF_DAY_ZERO - 1, 7);

	date = df_date_from_days(days);
	date.day = 1;
	if (unit != DF_PART_MONTH)
		date.month -= (date.month - 1) % (unit == DF_PART_YEAR ? 12 : 3);
	return df_days_from_date(date);
}

static inline bool
truncate_time(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			  DfScalar *result)
{
	const DfFormula *formula = &calculation->formula;
	int64_t minute = 60 * DF_MICROS_PER_SECOND;
	int64_t local;

	if (!read_clock(calculation, a.value.integer, &local))
		return false;

	/* Within a day PostgreSQL keeps the offset; a day begins with its own. */
	if (formula->unit == DF_PART_HOUR)
		result->value.integer =
			a.value.integer - floor_modulo(local, 60 * minute);
	else if (formula->unit == DF_PART_MINUTE)
		result->value.integer = a.value.integer - floor_modulo(local, minute);
	else
		result->value.integer =
			from_clock(&formula->type,
					   first_day_of(formula->unit,
									df_floor_divide(local, DF_MICROS_PER_DAY)) *
						   DF_MICROS_PER_DAY);
	return true;
}

/* Some minor releases bin the times before the origin differently. */
static inline bool
bin_time(const DfCalculation *calculation, DfScalar a, DfScalar unused,
		 DfScalar *result)
{
	int64_t since;

	if (__builtin_sub_overflow(a.value.integer,
							   calculation->formula.constant.value.integer,
							   &since) ||
		since < 0)
		return false;
	result->value.integer =
		a.value.integer - since % calculation->formula.stride;
	return true;
}

static inline int64_t
day_of_year(int64_t days)
{
	return days - first_day_of(DF_PART_YEAR, days) + 1;
}

/* A week belongs to the year of its Thursday. */
static inline int64_t
thursday_of(int64_t days)
{
	return first_day_of(DF_PART_WEEK, days) + 3;
}

static inline int64_t
part_of(DfTimePart unit, int64_t local)
{
	int64_t days = df_floor_divide(local, DF_MICROS_PER_DAY);
	int64_t minutes =
		(local - days * DF_MICROS_PER_DAY) / (60 * DF_MICROS_PER_SECOND);

	switch (unit)
	{
		case DF_PART_YEAR:
			return df_date_from_days(days).year;
		case DF_PART_QUARTER:
			return (df_date_from_days(days).month + 2) / 3;
		case DF_PART_MONTH:
			return df_date_from_days(days).month;
		case DF_PART_DAY:
			return df_date_from_days(days).day;
		case DF_PART_WEEK:
			return (day_of_year(thursday_of(days)) + 6) / 7;
		case DF_PART_ISO_YEAR:
			return df_date_from_days(thursday_of(days)).year;
		case DF_PART_DAY_OF_YEAR:
			return day_of_year(days);
		case DF_PART_ISO_DAY_OF_WEEK:
			return days - first_day_of(DF_PART_WEEK, days) + 1;
		case DF_PART_DAY_OF_WEEK:
			return floor_modulo(days + WEEKDAY_OF_DAY_ZERO, 7);
		case DF_PART_HOUR:
			return minutes / 60;
		default:
			return minutes % 60;
	}
}

static inline bool
extract_time(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			 DfScalar *result)
{
	int64_t local;

	if (!read_clock(calculation, a.value.integer, &local))
		return false;
	result->value.integer = part_of(calculation->formula.unit, local);
	return true;
}

/* No zone has a say in this. */
static inline bool
extract_epoch(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			  DfScalar *result)
{
	int64_t time = a.value.integer;

	if (calculation->operand_type == DF_TYPE_DATE)
	{
		result->value.integer = (time + DF_DAYS_FROM_1970_TO_2000) *
								(DF_MICROS_PER_DAY / DF_MICROS_PER_SECOND);
		return true;
	}
	if (time < -MAX_MICROS || time > MAX_MICROS)
		return false;
	result->value.integer =
		time + DF_DAYS_FROM_1970_TO_2000 * DF_MICROS_PER_DAY;
	result->size = (uint32_t) calculation->formula.type.scale;
	return true;
}

static inline bool
format_time(const DfCalculation *calculation, DfScalar a, DfScalar unused,
			DfScalar *result)
{
	const DfTimePattern *pattern = calculation->formula.type.time_pattern;
	char *room = df_text_room(calculation, df_time_pattern_max_length(pattern));
	DfParsedTime time = {0};

	return room != NULL &&
		   read_clock(calculation, a.value.integer, &time.micros) &&
		   df_give_text(
			   (DfString){room, df_time_pattern_format(pattern, &time, room)},
			   result);
}

void
df_operate_on_times(const DfCalculation *calculation)
{
	DfOperation operation = calculation->formula.operation;

	if (operation == DF_OP_CAST_TIME)
		df_operate(cast_time, DF_VALUE, *calculation);
	else if (operation == DF_OP_TRUNCATE_TIME)
		df_operate(truncate_time, DF_VALUE, *calculation);
	else if (operation == DF_OP_BIN_TIME)
		df_operate(bin_time, DF_VALUE, *calculation);
	else if (operation == DF_OP_FORMAT_TIME)
		df_operate(format_time, DF_VALUE, *calculation);
	else if (calculation->formula.unit == DF_PART_EPOCH)
		df_operate(extract_epoch, DF_VALUE, *calculation);
	else
		df_operate(extract_time, DF_VALUE, *calculation);
}
