-- Filter one data set by another.  Each is a JSON array in one object.
\set events :lake/input/events.json
\set risky :lake/input/risky.json

-- An empty column list means: find the columns for me.
CREATE FOREIGN TABLE events () SERVER lake OPTIONS (location :'events');
CREATE FOREIGN TABLE risky () SERVER lake OPTIONS (location :'risky');

-- The events of users on the list, and of all others.
SELECT * FROM events e WHERE EXISTS (SELECT FROM risky r WHERE r.user_id = e.user_id);
SELECT * FROM dynframe.anti_join(NULL::events, 'risky', '{user_id}');

-- The scan removes the other rows before PostgreSQL sees them.
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF)
SELECT * FROM events WHERE user_id IN (SELECT user_id FROM risky);
