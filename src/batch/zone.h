/*-------------------------------------------------------------------------
 *
 * zone.h
 *	  A time zone as a table of transitions, which any thread can use.
 *
 * The backend builds it from its own time zone database.  A NULL zone is UTC.
 * Times are microseconds since 2000, within PostgreSQL's finite range.
 *
 *-------------------------------------------------------------------------
 */
#ifndef DF_BATCH_ZONE_H
#define DF_BATCH_ZONE_H

#include "batch/calendar.h"

/*
 * The table goes on for one 400-year cycle of the calendar past 2100, where
 * only yearly rules remain.  Later times repeat that cycle.
 */
#define DF_ZONE_CYCLE_SECONDS (DF_DAYS_PER_400_YEARS * DF_SECONDS_PER_DAY)
#define DF_ZONE_END_SECONDS (DF_ZONE_CYCLE_SECONDS / 4 * 5)

/* A stretch of time with one offset. */
typedef struct DfZonePeriod
{
	int64_t end;	/* seconds since 2000 in UTC; INT64_MAX for the last */
	int32_t offset; /* seconds east of UTC */
} DfZonePeriod;

typedef struct DfZone
{
	size_t nperiods;
	const DfZonePeriod *periods;
} DfZone;

/* What the zone's clocks show at an instant. */
extern int64_t df_zone_to_local(const DfZone *zone, int64_t utc);

/*
 * The instant at which the zone's clocks show a time.  As in PostgreSQL, a time
 * that they skip has the offset from before, and one that they repeat has the
 * offset from after.
 */
extern int64_t df_zone_to_utc(const DfZone *zone, int64_t local);

/* The instant that text means, where it is in this zone unless it says. */
static inline int64_t
df_time_instant(const DfParsedTime *time, const DfZone *zone)
{
	if (time->has_offset)
		return time->micros - time->offset_seconds * DF_MICROS_PER_SECOND;
	return zone == NULL ? time->micros : df_zone_to_utc(zone, time->micros);
}

/* The same on the zone's clocks. */
static inline int64_t
df_time_on_clock(const DfParsedTime *time, const DfZone *zone)
{
	if (!time->has_offset)
		return time->micros;
	return df_zone_to_local(zone, df_time_instant(time, zone));
}

#endif
