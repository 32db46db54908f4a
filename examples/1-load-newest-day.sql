-- Load the newest day of sales/d=YYYY-MM-DD/*.csv into a table.
\set location :lake/sales/

CREATE FOREIGN TABLE sales (id bigint, customer text, amount numeric(12,2), d date)
  SERVER lake OPTIONS (location :'location', format 'csv', partition_by 'd');

SELECT partition_values, objects, size FROM dynframe.partitions('sales');

CREATE TABLE warehouse_sales (LIKE sales);

INSERT INTO warehouse_sales
  SELECT * FROM sales WHERE d = dynframe.latest_partition('sales')::date;

SELECT * FROM warehouse_sales ORDER BY id;

-- Only that day's objects are listed and read.
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF)
  SELECT * FROM sales WHERE d = dynframe.latest_partition('sales')::date;
