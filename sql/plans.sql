-- What the planner pushes into a scan.  Planning touches no store.
CREATE SERVER lake FOREIGN DATA WRAPPER dynframe OPTIONS (endpoint 'http://127.0.0.1:9');
CREATE FOREIGN TABLE sales (
  id bigint,
  city text,
  amount numeric(12,2),
  doc jsonb,
  key text OPTIONS (metadata 'key'),
  year int,
  month int
) SERVER lake OPTIONS (location 's3://b/sales/', partition_by 'year,month');

-- Only the scans of a plan, since the nodes above differ between versions
CREATE FUNCTION scans(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  line text;
BEGIN
  FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
    IF line ~ 'Foreign Scan|Listing|Pushed|Partition Order' THEN
      RETURN NEXT ltrim(line, ' ->');
    END IF;
  END LOOP;
END $$;

-- Conditions go to the listing, to the workers, or stay with the executor.
EXPLAIN (COSTS OFF, VERBOSE)
SELECT id FROM sales
WHERE make_date(year, month, 1) > '2024-01-01' AND key LIKE '%.csv'
  AND (city IN ('Oslo', 'Rome') OR amount > 5) AND doc ? 'x' AND id > random();

-- The order of the partitions
SELECT scans($$SELECT * FROM sales ORDER BY year DESC, month NULLS FIRST LIMIT 3$$);
SELECT scans($$SELECT * FROM sales WHERE year = 2024 ORDER BY month DESC LIMIT 3$$);
SELECT scans($$SELECT * FROM sales ORDER BY month LIMIT 3$$);
SELECT scans($$SELECT min(year), max(year) FROM sales$$);

-- Aggregates
EXPLAIN (COSTS OFF)
SELECT city, count(*), avg(amount) FROM sales WHERE id > 0
GROUP BY city HAVING max(id) > 5;
SELECT scans($$SELECT year * 100 + month, sum(id) FROM sales GROUP BY 1$$);
SELECT scans($$SELECT id / 1000, sum(amount * 1.19) FROM sales WHERE id % 2 = 0 GROUP BY 1$$);
SELECT scans($$SELECT DISTINCT city, year FROM sales$$);
SELECT scans($$SELECT count(DISTINCT city), sum(DISTINCT id) FROM sales$$);
SELECT scans($$SELECT count(DISTINCT city), sum(DISTINCT amount), count(*) FROM sales$$);
SELECT scans($$SELECT stddev(amount) FROM sales$$);
SELECT scans($$SELECT count(*) FROM sales GROUP BY md5(city)$$);

-- Aggregates that stay with PostgreSQL
SELECT scans($$SELECT count(DISTINCT city), array_agg(id) FROM sales$$);
SELECT scans($$SELECT mode() WITHIN GROUP (ORDER BY amount) FROM sales$$);
SELECT scans($$SELECT count(*) FROM sales WHERE doc ? 'x'$$);
SELECT scans($$SELECT count(*) FROM sales GROUP BY doc$$);
SELECT scans($$SELECT count(*) FROM sales GROUP BY to_timestamp(id)$$);

SET dynframe.enable_pushdown = off;
SELECT scans($$SELECT max(year) FROM sales WHERE id = 1 AND month = 1$$);

SET client_min_messages = warning;
DROP FUNCTION scans;
DROP SERVER lake CASCADE;
