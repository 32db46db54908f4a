\echo Use "CREATE EXTENSION dynframe" to load this file. \quit

GRANT USAGE ON SCHEMA dynframe TO PUBLIC;

-- The wrapper

CREATE FUNCTION dynframe.handler()
RETURNS fdw_handler
AS 'MODULE_PATHNAME', 'dynframe_handler'
LANGUAGE C STRICT;

COMMENT ON FUNCTION dynframe.handler() IS
'handler of the dynframe foreign-data wrapper';

CREATE FUNCTION dynframe.validator(text[], oid)
RETURNS void
AS 'MODULE_PATHNAME', 'dynframe_validator'
LANGUAGE C STRICT;

COMMENT ON FUNCTION dynframe.validator(text[], oid) IS
'validator of the dynframe foreign-data wrapper';

CREATE FOREIGN DATA WRAPPER dynframe
HANDLER dynframe.handler
VALIDATOR dynframe.validator;

COMMENT ON FOREIGN DATA WRAPPER dynframe IS
'tables over files on S3 or in local folders';

-- The wrapper for Redshift

CREATE FUNCTION dynframe.redshift_handler()
RETURNS fdw_handler
AS 'MODULE_PATHNAME', 'dynframe_redshift_handler'
LANGUAGE C STRICT;

COMMENT ON FUNCTION dynframe.redshift_handler() IS
'handler of the dynframe_redshift foreign-data wrapper';

CREATE FUNCTION dynframe.redshift_validator(text[], oid)
RETURNS void
AS 'MODULE_PATHNAME', 'dynframe_redshift_validator'
LANGUAGE C STRICT;

COMMENT ON FUNCTION dynframe.redshift_validator(text[], oid) IS
'validator of the dynframe_redshift foreign-data wrapper';

CREATE FOREIGN DATA WRAPPER dynframe_redshift
HANDLER dynframe.redshift_handler
VALIDATOR dynframe.redshift_validator;

COMMENT ON FOREIGN DATA WRAPPER dynframe_redshift IS
'tables in Redshift or PostgreSQL, for bulk loads';

-- Reading

CREATE FUNCTION dynframe.read(server name, location text, options jsonb DEFAULT '{}')
RETURNS SETOF jsonb
AS 'MODULE_PATHNAME', 'dynframe_read'
LANGUAGE C STRICT STABLE;

COMMENT ON FUNCTION dynframe.read(name, text, jsonb) IS
'the records at a location, without making a table';

CREATE FUNCTION dynframe.latest_partition(source regclass)
RETURNS text
AS 'MODULE_PATHNAME', 'dynframe_latest_partition'
LANGUAGE C STRICT STABLE PARALLEL RESTRICTED;

COMMENT ON FUNCTION dynframe.latest_partition(regclass) IS
'the greatest value of the first partition column that has a data object';

CREATE FUNCTION dynframe.objects(source regclass)
RETURNS TABLE (key text, size bigint, etag text, last_modified timestamptz,
               partition text, partition_values jsonb, skipped_because text)
AS 'MODULE_PATHNAME', 'dynframe_objects'
LANGUAGE C STRICT STABLE PARALLEL RESTRICTED;

COMMENT ON FUNCTION dynframe.objects(regclass) IS
'the objects in a table''s location, and why any of them is not read';

-- A partition that is read counts what is read; any other, all that it holds.
CREATE FUNCTION dynframe.partitions(source regclass)
RETURNS TABLE (partition text, partition_values jsonb, objects bigint,
               size bigint, last_modified timestamptz, skipped_because text)
LANGUAGE sql STRICT STABLE PARALLEL RESTRICTED
BEGIN ATOMIC
  SELECT DISTINCT ON (o.partition COLLATE "C")
         o.partition, o.partition_values, count(*), sum(o.size)::bigint,
         max(o.last_modified),
         (array_agg(o.skipped_because ORDER BY o.size DESC, o.key))[1]
  FROM dynframe.objects(source) o
  WHERE o.partition IS NOT NULL
  GROUP BY o.partition, o.partition_values, o.skipped_because IS NULL
  ORDER BY o.partition COLLATE "C", o.skipped_because IS NULL DESC,
           o.partition_values;
END;

COMMENT ON FUNCTION dynframe.partitions(regclass) IS
'the partitions in a table''s location, and why any of them is not read';

CREATE FUNCTION dynframe.rejected_rows()
RETURNS TABLE (object text, line bigint, column_name text, reason text, raw text)
AS 'MODULE_PATHNAME', 'dynframe_rejected_rows'
LANGUAGE C PARALLEL RESTRICTED;

COMMENT ON FUNCTION dynframe.rejected_rows() IS
'the rows ignored by the last statement of this session that ignored any';

CREATE FUNCTION dynframe.stats()
RETURNS TABLE (table_name regclass, list_requests bigint, get_requests bigint,
               retries bigint, objects_read bigint, bytes_read bigint,
               rows_read bigint, rows_rejected bigint)
AS 'MODULE_PATHNAME', 'dynframe_stats'
LANGUAGE C PARALLEL RESTRICTED;

COMMENT ON FUNCTION dynframe.stats() IS
'what this session has requested and read, by table';

-- Joins

CREATE FUNCTION dynframe.semi_join(source anyelement, filter text, keys name[],
                                   filter_keys name[] DEFAULT NULL)
RETURNS SETOF anyelement
AS 'MODULE_PATHNAME', 'dynframe_semi_join'
LANGUAGE C STABLE;

COMMENT ON FUNCTION dynframe.semi_join(anyelement, text, name[], name[]) IS
'the rows of a table that have a match in a filter, each once';

CREATE FUNCTION dynframe.anti_join(source anyelement, filter text, keys name[],
                                   filter_keys name[] DEFAULT NULL)
RETURNS SETOF anyelement
AS 'MODULE_PATHNAME', 'dynframe_anti_join'
LANGUAGE C STABLE;

COMMENT ON FUNCTION dynframe.anti_join(anyelement, text, name[], name[]) IS
'the rows of a table that have no match in a filter';

-- Inference

CREATE FUNCTION dynframe.infer_columns()
RETURNS event_trigger
AS 'MODULE_PATHNAME', 'dynframe_infer_columns'
LANGUAGE C;

COMMENT ON FUNCTION dynframe.infer_columns() IS
'give a table that is created without columns those of its data';

CREATE EVENT TRIGGER dynframe_infer_columns ON ddl_command_end
WHEN TAG IN ('CREATE FOREIGN TABLE')
EXECUTE FUNCTION dynframe.infer_columns();

ALTER EVENT TRIGGER dynframe_infer_columns ENABLE ALWAYS;

CREATE FUNCTION dynframe.describe(source text, max_depth integer DEFAULT 0)
RETURNS TABLE (path text, type text, count bigint)
AS 'MODULE_PATHNAME', 'dynframe_describe'
LANGUAGE C STRICT;

COMMENT ON FUNCTION dynframe.describe(text, integer) IS
'each field path and type in the records of a table, view or query';

CREATE FUNCTION dynframe.crawl(source regclass)
RETURNS TABLE (column_name name, change text, old_type text, new_type text)
AS 'MODULE_PATHNAME', 'dynframe_crawl'
LANGUAGE C STRICT;

COMMENT ON FUNCTION dynframe.crawl(regclass) IS
'add the columns and widen the types that a table''s objects need';

-- Nested records as tables

CREATE FUNCTION dynframe.relationalize(source text, root text, mode text DEFAULT 'create',
                                       separator text DEFAULT NULL, server name DEFAULT NULL,
                                       options jsonb DEFAULT '{}', keep_jsonb text[] DEFAULT '{}',
                                       max_depth integer DEFAULT NULL)
RETURNS TABLE (table_name text, row_count bigint)
AS 'MODULE_PATHNAME', 'dynframe_relationalize'
LANGUAGE C ROWS 10;

COMMENT ON FUNCTION dynframe.relationalize(text, text, text, text, name, jsonb, text[], integer) IS
'flatten the rows of a table, view or query into a root table and one for each array';

-- Writing

-- The C code knows these columns by position.  It describes "steps" in change.c.
CREATE TABLE dynframe.commit_log (
  published boolean NOT NULL,
  id uuid PRIMARY KEY,
  committed_at timestamptz NOT NULL,
  role regrole NOT NULL,
  uploads bigint NOT NULL,
  removals bigint NOT NULL,
  locations text[] NOT NULL,
  steps text NOT NULL
) USING heap;

COMMENT ON TABLE dynframe.commit_log IS
'what recent transactions have committed to files';

-- Default privileges must not let anybody act with another role's credentials.
DO $$
DECLARE
  grantee text;
BEGIN
  FOR grantee IN
    SELECT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
    FROM pg_class c, aclexplode(c.relacl) a
    WHERE c.oid = 'dynframe.commit_log'::regclass AND a.grantee <> c.relowner
  LOOP
    EXECUTE format('REVOKE ALL ON dynframe.commit_log FROM %s', grantee);
  END LOOP;
END $$;

SELECT pg_catalog.pg_extension_config_dump('dynframe.commit_log', 'WHERE NOT published');

CREATE VIEW dynframe.unpublished_commits WITH (security_barrier) AS
  SELECT id, committed_at, role, locations, uploads, removals
  FROM dynframe.commit_log
  WHERE NOT published AND pg_catalog.pg_has_role(role, 'USAGE');

COMMENT ON VIEW dynframe.unpublished_commits IS
'committed changes that have not yet reached the files; deleting one gives it up';

GRANT SELECT, DELETE ON dynframe.unpublished_commits TO PUBLIC;

CREATE FUNCTION dynframe.create_table_as(name text, server name, options jsonb, source text)
RETURNS bigint
AS 'MODULE_PATHNAME', 'dynframe_create_table_as'
LANGUAGE C STRICT;

COMMENT ON FUNCTION dynframe.create_table_as(text, name, jsonb, text) IS
'make a writable foreign table and fill it from a table, view or query';

-- Transforms.  No setting of the session changes their results.

CREATE FUNCTION dynframe.apply_mapping(record jsonb, mappings jsonb,
                                       on_error text DEFAULT 'error')
RETURNS jsonb
AS 'MODULE_PATHNAME', 'dynframe_apply_mapping'
LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION dynframe.apply_mapping(jsonb, jsonb, text) IS
'pick, rename and cast fields by [source path, source type, target path, target type]';

CREATE FUNCTION dynframe.resolve_choice(record jsonb, specs jsonb,
                                        on_error text DEFAULT 'error')
RETURNS jsonb
AS 'MODULE_PATHNAME', 'dynframe_resolve_choice'
LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION dynframe.resolve_choice(jsonb, jsonb, text) IS
'settle fields of mixed type by cast:T, project:T, make_cols or make_struct';

CREATE FUNCTION dynframe.flatten(record jsonb, separator text DEFAULT '.')
RETURNS jsonb
AS 'MODULE_PATHNAME', 'dynframe_flatten'
LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION dynframe.flatten(jsonb, text) IS
'lift the fields of nested objects to the top, joining their names';

CREATE FUNCTION dynframe.drop_fields(record jsonb, paths text[])
RETURNS jsonb
AS 'MODULE_PATHNAME', 'dynframe_drop_fields'
LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION dynframe.drop_fields(jsonb, text[]) IS
'remove the fields at paths, also inside arrays';

CREATE FUNCTION dynframe.to_timestamp(value text, kind text DEFAULT 'auto',
                                      zone text DEFAULT 'UTC',
                                      on_error text DEFAULT 'error')
RETURNS timestamptz
AS 'MODULE_PATHNAME', 'dynframe_to_timestamp'
LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION dynframe.to_timestamp(text, text, text, text) IS
'read an ISO timestamp, a count since 1970, or a Spark or strftime pattern';

CREATE FUNCTION dynframe.format_timestamp(value timestamptz, pattern text,
                                          zone text DEFAULT 'UTC')
RETURNS text
AS 'MODULE_PATHNAME', 'dynframe_format_timestamp'
LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION dynframe.format_timestamp(timestamptz, text, text) IS
'spell a timestamp by a Spark or strftime pattern';
