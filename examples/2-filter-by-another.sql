-- Filter one data set by another.  Each is a JSON array in one object.
\set events :lake/input/events.json
\set risky :lake/input/risky.json

CREATE FOREIGN TABLE events (user_id bigint, event text) SERVER lake OPTIONS (location :'events');
CREATE FOREIGN TABLE risky (user_id bigint, risk text) SERVER lake OPTIONS (location :'risky');

-- The events of users on the list, and of all others.
SELECT * FROM events e WHERE EXISTS (SELECT FROM risky r WHERE r.user_id = e.user_id);
SELECT * FROM events e WHERE NOT EXISTS (SELECT FROM risky r WHERE r.user_id = e.user_id);
