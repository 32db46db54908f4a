-- apply_mapping, resolve_choice, flatten and drop_fields
SET search_path = dynframe, public;
\pset format unaligned
\pset tuples_only on

-- Mappings pick, rename, nest and cast.  Names may differ in case.
SELECT apply_mapping(
  '{"ID": "7", "to": {"zip": 501, "city": "X"}, "a.b": true, "tags": [1], "x": 1}',
  '[["id", "string", "id", "long"], ["to.zip", "int", "address.zip", "string"],
    ["to.city", "string", "address.`the ``city```", "string"],
    ["`a.b`", "boolean", "flag", "boolean"], ["tags", "array", "tags", "array<int>"],
    ["absent", "long", "absent", "long"], ["x.y", "long", "below", "long"]]');

-- Each type, from each kind of value.
SELECT type, jsonb_agg(apply_mapping(jsonb_build_object('v', value),
                                     jsonb_build_array(ARRAY['v', '', 'v', type]),
                                     on_error => 'null') -> 'v' ORDER BY m)
FROM unnest('{string,boolean,byte,int,long,float,double,decimal,"DECIMAL(4, 1)",date,timestamp,array,struct}'::text[])
       WITH ORDINALITY t (type, n),
     jsonb_array_elements('[1, -128.0, " +2.55", 9223372036854775807, "NaN", true, "no",
                            "4 Mar 2024 23:30 -02", [1], {"a": 1}, null]')
       WITH ORDINALITY v (value, m)
GROUP BY type, n ORDER BY n;

-- A failed cast names the path and the value.
SELECT apply_mapping('{"a": {"q": 4.5}}', '[["a.q", "double", "q", "int"]]');
SELECT apply_mapping('{"q": "03/04/2024"}', '[["q", "string", "q", "date"]]');
SELECT apply_mapping('{"a": [{"q": 1}]}', '[["a.q", "int", "q", "int"]]');

-- Bad arguments are errors whatever on_error says.
SELECT apply_mapping('{}', '{"a": "b"}', 'null');
SELECT apply_mapping('{}', '[["a", "int", "b"]]', 'null');
SELECT apply_mapping('{}', '[["a", "int", "b", "decimal(1,2)"]]', 'null');
SELECT apply_mapping('{}', '[["a[].b", "int", "b", "int"]]', 'null');
SELECT apply_mapping('{}', '[["a", "int", "b", "int"], ["a", "int", "b.c", "int"]]');
SELECT apply_mapping('{}', '[["a", "int", "b.c", "int"], ["a", "int", "b", "int"]]');
SELECT apply_mapping('{}', '[]', 'ignore');

-- The specs change from row to row.
SELECT action, resolve_choice('[{"q": 4}, {"q": 4.5}, {"q": "9"}, {"q": "n/a"}, {"q": {}}, {"q": null}, {}]',
                              jsonb_build_object('q', action), on_error => 'null')
FROM unnest('{cast:int,cast:string,project:int,project:double,project:string,make_cols,make_struct}'::text[]) action;

SELECT resolve_choice('{"a": [{"n": "1"}, [{"n": 2}]], "tags": ["1", [2]], "o": {"p": "3"}}',
                      '{"a[].n": "cast:long", "tags[]": "cast:long", "o": "make_struct", "o.p": "cast:long"}');
SELECT resolve_choice('{"q": 1, "q_long": 2}', '{"q": "make_cols"}');
SELECT resolve_choice('{"a": [{"q": "n/a"}]}', '{"a.q": "cast:double"}');
SELECT resolve_choice('{}', '{"q": "keep"}');
SELECT resolve_choice('{}', '{"q": "project:date"}');
SELECT resolve_choice('{}', '{"q[]": "make_cols"}');
SELECT resolve_choice('{}', '{"q": "make_cols", "`q`": "make_struct"}');
SELECT resolve_choice('{}', '["q"]');

SELECT flatten('{"a": {"b": {"c": 1}, "e": {}, "l": [{"x": {"y": 2}}, 3]}, "n": null}');
SELECT flatten('{"a": {"b": 1}}', '__'), flatten('{"": {"": 1}}', ''), flatten('"s"'), flatten('[]');

-- Colliding names lose nothing, and take no name that is in use.
SELECT flatten('{"a.b.c": 1, "a": {"b.c": 2, "b": {"c": 3}}, "a.b.c_2": 4}');

SELECT drop_fields('{"a": 1, "A": 2, "b": {"c": 3, "d": 4}, "l": [{"x": 5, "y": 6}, [{"x": 7}], 8], "e.f": 9}',
                   '{a,a,b.c,l.x,`e.f`,absent,b.d.deeper}');
SELECT drop_fields('1', '{a}'), drop_fields('{"a": 1}', '{}');
SELECT drop_fields('{}', '{a..b}');
SELECT drop_fields('{}', '{`a}');
SELECT drop_fields('{}', '{a[0]}');
SELECT drop_fields('{}', '{NULL}');

-- Deep input is refused.
SELECT flatten((repeat('{"a":', 1000) || '1' || repeat('}', 1000))::jsonb, '') ? repeat('a', 1000);
SELECT flatten((repeat('{"a":', 1001) || '1' || repeat('}', 1001))::jsonb);
SELECT drop_fields((repeat('[', 2000) || repeat(']', 2000))::jsonb, '{a}');
SELECT drop_fields('{}', ARRAY[repeat('a.', 1000) || 'a']);

-- Random documents, some wide enough to store offsets, against plain SQL.
CREATE FUNCTION pg_temp.document(depth int) RETURNS jsonb LANGUAGE sql AS $$
  SELECT CASE WHEN depth = 0 OR random() < 0.3 THEN
           '[null, true, false, "", "abc", "é", 1.50, 1e30, [1, "a"]]'::jsonb -> (random() * 8)::int
         ELSE (SELECT jsonb_object_agg('k' || (random() * 60)::int, pg_temp.document(depth - 1))
               FROM generate_series(0, (random() ^ 3 * 70)::int)) END
$$;
CREATE FUNCTION pg_temp.bytes(jsonb) RETURNS record LANGUAGE sql AS 'SELECT ROW($1)';
SELECT setseed(0.5);
CREATE TEMP TABLE documents AS
SELECT jsonb_build_object('k1', pg_temp.document(2), 'k2', pg_temp.document(1)) AS d
FROM generate_series(1, 200);

SELECT count(*)
FROM documents,
     LATERAL (SELECT CASE WHEN d #> '{k1,k10}' IS NULL THEN d ELSE d #- '{k1,k10}' END) x (expected)
WHERE pg_temp.bytes(drop_fields(d, '{k1.k10}')) *= pg_temp.bytes(expected);

SELECT count(*) FROM documents
WHERE pg_temp.bytes(flatten(d)) *= pg_temp.bytes((
  WITH RECURSIVE field AS (
    SELECT * FROM jsonb_each(d)
    UNION ALL
    SELECT field.key || '.' || e.key, e.value FROM field, jsonb_each(field.value) e
    WHERE jsonb_typeof(field.value) = 'object')
  SELECT jsonb_object_agg(key, value) FROM field WHERE jsonb_typeof(value) <> 'object'));
