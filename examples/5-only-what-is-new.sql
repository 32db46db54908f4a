-- Load each file exactly once, however often the job runs.
\set inbox :lake/inbox/

CREATE FOREIGN TABLE inbox (id bigint, item text)
  SERVER lake OPTIONS (location :'inbox', format 'csv', writable 'true');
CREATE TABLE orders (LIKE inbox);
\set job 'dynframe.run_job(''orders'', ''inbox'', ''INSERT INTO orders SELECT * FROM new_rows'')'

-- Two files arrive, and the first run takes everything.
INSERT INTO inbox VALUES (21, 'kettle'), (22, 'teapot');
INSERT INTO inbox VALUES (23, 'cups');
SELECT objects, row_count FROM :job;

-- The second takes only the new file, and the third nothing.
INSERT INTO inbox VALUES (24, 'saucers');
SELECT objects, row_count FROM :job;
SELECT objects, row_count FROM :job;

SELECT * FROM orders ORDER BY id;
