-- Turn nested audit logs into tables: one for the events, and one for each array.
\set logs :lake/audit/

CREATE FOREIGN TABLE audit_log (record jsonb OPTIONS (path '$')) SERVER lake OPTIONS (location :'logs');
SELECT * FROM dynframe.relationalize('audit_log', 'audit');

-- An array's column holds the key of its rows.
SELECT a.id, a.time, a."user.name", r."resources.val.arn", t."resources.val.tags.val"
FROM audit a
LEFT JOIN audit_resources r ON r.id = a.resources
LEFT JOIN "audit_resources.val.tags" t ON t.id = r."resources.val.tags"
ORDER BY a.id, r.index, t.index;
