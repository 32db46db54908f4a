-- Options are checked when they are set.
CREATE SERVER lake FOREIGN DATA WRAPPER dynframe
  OPTIONS (region 'eu-west-1', endpoint 'http://127.0.0.1:9', url_style 'path');

-- Unknown and misplaced names
ALTER FOREIGN DATA WRAPPER dynframe OPTIONS (region 'eu-west-1');
ALTER SERVER lake OPTIONS (regoin 'eu-west-1');
ALTER SERVER lake OPTIONS (bucket 'b');
ALTER SERVER lake OPTIONS (secret_access_key 'hunter2');
CREATE FOREIGN TABLE t (n int) SERVER lake OPTIONS (location 's3://b/', delimeter ';');
CREATE FOREIGN TABLE t (n int OPTIONS (paht 'a.b')) SERVER lake OPTIONS (location 's3://b/');

-- Servers
ALTER SERVER lake OPTIONS (SET endpoint '127.0.0.1:9');
ALTER SERVER lake OPTIONS (SET url_style 'dns');
ALTER SERVER lake OPTIONS (SET region '');
ALTER SERVER lake OPTIONS (requester_pays 'sometimes');
ALTER SERVER lake OPTIONS (allowed_locations 's3://b/raw/, raw/');

-- User mappings
CREATE USER MAPPING FOR PUBLIC SERVER lake;
CREATE USER MAPPING FOR PUBLIC SERVER lake OPTIONS (access_key_id 'id');
CREATE USER MAPPING FOR PUBLIC SERVER lake OPTIONS (anonymous 'true', session_token 't');

-- Tables
CREATE FOREIGN TABLE t (n int) SERVER lake;
CREATE FOREIGN TABLE t (n int, d date) SERVER lake OPTIONS (location 's3://b/sales/');
ALTER FOREIGN TABLE t OPTIONS (SET location 'sales/');
ALTER FOREIGN TABLE t OPTIONS (SET location 's3:///sales/');
ALTER FOREIGN TABLE t OPTIONS (SET location 's3://b/{d:yyyy/');
ALTER FOREIGN TABLE t OPTIONS (format 'xlsx');
ALTER FOREIGN TABLE t OPTIONS (header 'match');
ALTER FOREIGN TABLE t OPTIONS (delimiter '||');
ALTER FOREIGN TABLE t OPTIONS (delimiter '"');
ALTER FOREIGN TABLE t OPTIONS (delimiter ';', "null" 'a;b');
ALTER FOREIGN TABLE t OPTIONS (encoding 'klingon');
ALTER FOREIGN TABLE t OPTIONS (encoding 'LATIN1//IGNORE');
ALTER FOREIGN TABLE t OPTIONS (timezone 'Europe/Koeln');
ALTER FOREIGN TABLE t OPTIONS (timezone '+02:00');
ALTER FOREIGN TABLE t OPTIONS (date_format 'YYYY-MM-DD');
ALTER FOREIGN TABLE t OPTIONS (json_path '$.Records[');
ALTER FOREIGN TABLE t OPTIONS (json_path '$.Records[*]', format 'csv');
ALTER FOREIGN TABLE t OPTIONS (reject_limit '10');
ALTER FOREIGN TABLE t OPTIONS (on_error 'ignore', reject_limit '0');
ALTER FOREIGN TABLE t OPTIONS (format 'CSV', header 'off', delimiter '\t', "null" '',
  encoding 'WIN1252', timezone 'Europe/Berlin', date_format 'dd.MM.yyyy',
  decimal_separator ',', on_error 'ignore', reject_limit '10');

-- Columns
ALTER FOREIGN TABLE t ALTER n OPTIONS (metadata 'name');
ALTER FOREIGN TABLE t ALTER n OPTIONS (metadata 'size', path 'a');
ALTER FOREIGN TABLE t ALTER n OPTIONS (path 'items[*].sku');

-- What depends on both the columns and the options is checked at use.
ALTER FOREIGN TABLE t OPTIONS (partition_by 'day');
SELECT * FROM t;
ALTER FOREIGN TABLE t OPTIONS (SET partition_by 'd');
ALTER FOREIGN TABLE t ADD line text OPTIONS (metadata 'row_number');
SELECT * FROM t;

-- Functions take the same options.
SELECT dynframe.read('lake', 's3://b/', '{"fromat": "csv"}');
SELECT dynframe.read('lake', 's3://b/', '{"format": ["csv"]}');
SELECT dynframe.read('lake', 's3://b/', '["csv"]');

SET client_min_messages = warning;
DROP SERVER lake CASCADE;
