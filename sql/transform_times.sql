-- to_timestamp and format_timestamp
\pset format unaligned
\pset tuples_only on
SET DateStyle = 'ISO, DMY';
SET TimeZone = 'Asia/Tokyo';

CREATE FUNCTION pg_temp.utc(timestamptz) RETURNS text LANGUAGE sql
RETURN coalesce(($1 AT TIME ZONE 'UTC')::text, 'null');

SELECT value, pg_temp.utc(dynframe.to_timestamp(value, on_error => 'null'))
FROM unnest(ARRAY[
  '2025-03-07T14:05:09.123Z', ' 2025-03-07 14:05:09.0 ', '2025-03-07T14:05+09:00',
  '2025-03-07 23:59:59.9999999', '2025-03-07', '20250307', '20250307140509', '20250307T140509Z',
  'Fri, 07 Mar 2025 14:05:09 GMT', '1741356309', '1741356309.5', '1741356309123',
  '1741356309123456', '1741356309123456789', '1.741356309e9', '0', '-1',
  '07/03/2025', 'yesterday', '2025-02-30', '1e30', '']) value;

SELECT kind, pg_temp.utc(dynframe.to_timestamp('20250307', kind))
FROM unnest('{iso,seconds,milliseconds,microseconds,nanoseconds,yyyyddMM,%Y%m%d}'::text[]) kind;

-- The zone is that of values without an offset.
SELECT zone, pg_temp.utc(dynframe.to_timestamp('2025-03-09 02:30', 'iso', zone)),
       pg_temp.utc(dynframe.to_timestamp('9 March 2025 02:30', zone => zone)),
       pg_temp.utc(dynframe.to_timestamp('9/3/25 2:30 AM -0100', 'd/M/yy h:mm a Z', zone))
FROM unnest('{UTC,America/New_York,Etc/GMT-2}'::text[]) zone;

SELECT dynframe.to_timestamp('07/03/2025');
SELECT dynframe.to_timestamp('1741356309', 'iso');
SELECT dynframe.to_timestamp('2025-03-07', 'seconds');
SELECT dynframe.to_timestamp('31/04/2025', 'dd/MM/yyyy');
SELECT dynframe.to_timestamp('2025-03-07', 'YYYY-MM-dd', on_error => 'null');
SELECT dynframe.to_timestamp('2025-03-07', zone => 'Mars');
SELECT dynframe.to_timestamp('2025-03-07', zone => 'UTC+2');

SELECT pattern, dynframe.format_timestamp('2025-03-07 14:05:09.123456+00', pattern)
FROM unnest(ARRAY[
  'yyyy-MM-dd HH:mm:ss', 'yy M d DDD Q', 'EEE EEEE MMM MMMM', 'hh a k K', 'S SSS SSSSSS SSSSSSSSS',
  'Z X XXX xxx', $$yyyy-MM-dd'T'HH 'o''clock'$$, 'yyyy年M月',
  '%Y-%m-%dT%H:%M:%S.%f%z', '%y %b %B %-d %e %j %a %A %I %p %%']) pattern;

SELECT zone, dynframe.format_timestamp('2025-07-01 23:30+00', 'yyyy-MM-dd HH:mm X XXX', zone)
FROM unnest('{Europe/Berlin,America/St_Johns,Etc/GMT+5}'::text[]) zone;

SELECT dynframe.format_timestamp('2025-03-07', 'yyyy-ww');
SELECT dynframe.format_timestamp('2025-03-07', '%U');
SELECT dynframe.format_timestamp('infinity', 'yyyy');

-- Against PostgreSQL, through many changes of the clocks.
SELECT count(*), count(*) FILTER (
  WHERE dynframe.format_timestamp(t, 'yyyy-MM-dd HH:mm:ss DDD EEE', 'Europe/Dublin')
          = to_char(clock, 'YYYY-MM-DD HH24:MI:SS DDD Dy')
    AND dynframe.to_timestamp(clock::text, 'iso', 'Europe/Dublin') = clock AT TIME ZONE 'Europe/Dublin'
    AND dynframe.to_timestamp(extract(epoch FROM t)::text, 'seconds') = t)
FROM generate_series(timestamptz '1900-01-01 00:00+00', '2100-01-01 00:00+00', '100:07:01') t,
     LATERAL (SELECT t AT TIME ZONE 'Europe/Dublin') c (clock);
