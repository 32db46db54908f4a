-- Rewrite audit logs as Parquet under year=/month=/day=, and query one day.
\set logs :lake/logs/
\set by_day :lake/by_day/

CREATE FOREIGN TABLE logs (time timestamp, account text, action text)
  SERVER lake OPTIONS (location :'logs');

SELECT dynframe.create_table_as('by_day', 'lake',
  jsonb_build_object('location', :'by_day', 'format', 'parquet', 'partition_by', 'year,month,day'),
  $$SELECT *, to_char(time, 'YYYY') AS year, to_char(time, 'MM') AS month, to_char(time, 'DD') AS day
    FROM logs$$);

SELECT partition_values, objects FROM dynframe.partitions('by_day');

SELECT action, time FROM by_day WHERE year = '2024' AND month = '01' AND day = '16';
