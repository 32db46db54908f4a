-- Load the newest day of sales/d=YYYY-MM-DD/*.csv into a warehouse.
\set location :lake/sales/

CREATE FOREIGN TABLE sales (id bigint, customer text, amount numeric(12,2), d date)
  SERVER lake OPTIONS (location :'location', format 'csv', partition_by 'd');

SELECT partition_values, objects, size FROM dynframe.partitions('sales');

-- Another database plays the warehouse. Redshift also needs staging_server and tempdir.
CREATE DATABASE warehouse;
CREATE SERVER warehouse FOREIGN DATA WRAPPER dynframe_redshift
  OPTIONS (host :'HOST', port :'PORT', dbname 'warehouse');
CREATE USER MAPPING FOR CURRENT_USER SERVER warehouse OPTIONS (user :'USER');

-- The first load creates the remote table. With merge_keys, a rerun adds no row twice.
CREATE FOREIGN TABLE warehouse_sales (id bigint, customer text, amount numeric(12,2), d date)
  SERVER warehouse OPTIONS (table_name 'sales', merge_keys 'id');

INSERT INTO warehouse_sales
  SELECT * FROM sales WHERE d = dynframe.latest_partition('sales')::date;

SELECT * FROM warehouse_sales ORDER BY id;

-- Only that day's objects are listed and read.
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF)
  SELECT * FROM sales WHERE d = dynframe.latest_partition('sales')::date;
