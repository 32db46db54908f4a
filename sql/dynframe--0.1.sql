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

-- Reading

CREATE FUNCTION dynframe.read(server name, location text, options jsonb DEFAULT '{}')
RETURNS SETOF jsonb
AS 'MODULE_PATHNAME', 'dynframe_read'
LANGUAGE C STRICT STABLE;

COMMENT ON FUNCTION dynframe.read(name, text, jsonb) IS
'the records at a location, without making a table';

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
