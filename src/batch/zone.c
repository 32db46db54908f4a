/*-------------------------------------------------------------------------
 *
 * zone.c
 *	  A time zone as a table of transitions, which any thread can use.
 *
 *-------------------------------------------------------------------------
 */
#include "batch/zone.h"

/* Whole seconds, moved back by whole cycles if they are past the table. */
static int64_t
seconds_in_table(int64_t micros)
{
	int64_t seconds = df_floor_divide(micros, DF_MICROS_PER_SECOND);

	if (DF_UNLIKELY(seconds >= DF_ZONE_END_SECONDS))
		return DF_ZONE_END_SECONDS - DF_ZONE_CYCLE_SECONDS +
			   (seconds - DF_ZONE_END_SECONDS) % DF_ZONE_CYCLE_SECONDS;
	return seconds;
}

/* A binary search without branches, which would be mispredicted. */
static const DfZonePeriod *
find_period(const DfZone *zone, int64_t seconds)
{
	const DfZonePeriod *first = zone->periods;

	for (size_t count = zone->nperiods; count > 1; count -= count / 2)
		first += count / 2 * (first[count / 2 - 1].end <= seconds);
	return first;
}

int64_t
df_zone_to_local(const DfZone *zone, int64_t utc)
{
	if (zone == NULL)
		return utc;
	return utc + find_period(zone, seconds_in_table(utc))->offset *
					 DF_MICROS_PER_SECOND;
}

int64_t
df_zone_to_utc(const DfZone *zone, int64_t local)
{
	const DfZonePeriod *period;
	int64_t seconds;

	if (zone == NULL)
		return local;

	/*
	 * An offset is less than a day, so this is the period or the one before it.
	 * The next one applies from the time that its clocks start at.
	 */
	seconds = seconds_in_table(local);
	period = find_period(zone, seconds - DF_SECONDS_PER_DAY);
	if (period->end != INT64_MAX && seconds - period[1].offset >= period->end)
		period++;
	return local - period->offset * DF_MICROS_PER_SECOND;
}
