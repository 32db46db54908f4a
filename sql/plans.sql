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

-- Conditions go to the listing, to the workers, or stay with the executor.
EXPLAIN (COSTS OFF, VERBOSE)
SELECT id FROM sales
WHERE make_date(year, month, 1) > '2024-01-01' AND key LIKE '%.csv'
  AND (city IN ('Oslo', 'Rome') OR amount > 5) AND doc ? 'x' AND id > random();

-- The order of the partitions
EXPLAIN (COSTS OFF) SELECT * FROM sales ORDER BY year DESC, month NULLS FIRST LIMIT 3;
EXPLAIN (COSTS OFF) SELECT * FROM sales WHERE year = 2024 ORDER BY month DESC LIMIT 3;
EXPLAIN (COSTS OFF) SELECT * FROM sales ORDER BY month LIMIT 3;
EXPLAIN (COSTS OFF) SELECT min(year), max(year) FROM sales;

-- Aggregates
EXPLAIN (COSTS OFF)
SELECT city, count(*), avg(amount) FROM sales WHERE id > 0
GROUP BY city HAVING max(id) > 5;
EXPLAIN (COSTS OFF) SELECT year * 100 + month, sum(id) FROM sales GROUP BY 1;
EXPLAIN (COSTS OFF) SELECT DISTINCT city, year FROM sales;
EXPLAIN (COSTS OFF) SELECT count(DISTINCT city), max(id) FROM sales;

-- Aggregates that stay with PostgreSQL
EXPLAIN (COSTS OFF) SELECT count(DISTINCT city), count(*) FROM sales;
EXPLAIN (COSTS OFF) SELECT stddev(amount) FROM sales;
EXPLAIN (COSTS OFF) SELECT count(*) FROM sales WHERE doc ? 'x';
EXPLAIN (COSTS OFF) SELECT count(*) FROM sales GROUP BY doc;
EXPLAIN (COSTS OFF) SELECT count(*) FROM sales GROUP BY id / 1000;

SET dynframe.enable_pushdown = off;
EXPLAIN (COSTS OFF) SELECT max(year) FROM sales WHERE id = 1 AND month = 1;

SET client_min_messages = warning;
DROP SERVER lake CASCADE;
