-- Every function and view of the extension has a comment.
SELECT type,
       array_agg(identity ORDER BY identity)
         FILTER (WHERE obj_description(objid, classid::regclass::name) IS NULL) AS without_comment
FROM pg_depend, pg_identify_object(classid, objid, objsubid)
WHERE refclassid = 'pg_extension'::regclass
  AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'dynframe')
  AND deptype = 'e'
  AND type IN ('function', 'procedure', 'aggregate', 'view')
GROUP BY type
ORDER BY type;
