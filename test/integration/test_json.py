"""JSON through SQL: layouts, paths, values, and bad input."""

import gzip
import json
import random
from decimal import Decimal

import pytest

RECORDS = [{"id": 1, "s": "}{"}, {"id": 2, "s": "Köln\n"}, {"id": 3, "s": '"],\\'}]
ROWS = [(record["id"], record["s"]) for record in RECORDS]
COLUMNS = "id int, s text"
WHOLE = "r jsonb OPTIONS (path '$')"


def lines(records, end="\n", **style):
    return "".join(json.dumps(record, **style) + end for record in records)


LAYOUTS = {
    "lines": lines(RECORDS),
    "unescaped": lines(RECORDS, ensure_ascii=False),
    "CRLF": lines(RECORDS, "\r\n"),
    "CR": lines(RECORDS, "\r"),
    "blank lines": "\n \n" + lines(RECORDS, "\n\n"),
    "no final line end": lines(RECORDS).rstrip(),
    "byte-order mark": "\ufeff" + lines(RECORDS),
    "run together": lines(RECORDS, ""),
    "array": json.dumps(RECORDS),
    "pretty array": json.dumps(RECORDS, indent=2),
    "pretty objects": lines(RECORDS, indent="\t"),
    "arrays on lines": lines([RECORDS[:1], [], RECORDS[1:]]),
    "a line, then a pretty array": lines(RECORDS[:1]) + json.dumps(RECORDS[1:], indent=1),
}


@pytest.fixture(params=[16, 256 * 1024], ids=["tiny chunks", "whole"])
def table(request, db, lake):
    """Make a table over one object."""
    db.set(chunk_size=request.param, threads=3)

    def make(data, columns=COLUMNS, **options):
        return lake.table(columns, lake.put("t/a.json", data), **options)

    return make


def rejected(db):
    return db.rows("SELECT line, raw FROM dynframe.rejected_rows()")


def test_layouts(rows):
    for name, data in LAYOUTS.items():
        assert rows(data) == ROWS, name


def test_objects_without_records(db, lake):
    lake.put("j/a.json", b"")
    lake.put("j/b.json.gz", gzip.compress(b""))
    lake.put("j/c", '{"id":1}')
    lake.put("j/d.json", " \n\n")
    lake.put("j/e.json", "[]")
    assert db.rows(f"SELECT * FROM {lake.table('id int', 'j/')}") == [(1,)]


def test_numbers_are_exact(rows):
    numbers = ["4611686018427387905", "1234567890123456.78", "-1.5E-30", "1.10"]
    data = "".join(f'{{"v":{number}}}\n' for number in numbers)
    assert rows(data, "v numeric") == [(Decimal(number),) for number in numbers]
    assert rows(data, "v text") == [(number,) for number in numbers]


def test_values_by_column_type(db, table):
    db.execute("CREATE TYPE pair AS (k int, v text)")
    data = (
        '{"t": {"a": [1, 2]} , "j": "x\\u00e9", "b": 1.0, "a": [1, null], "p": {"v": "z", "k": 4},'
        ' "f": false, "n": null, "q": "12"}'
    )
    name = table(data, "t text, j json, b jsonb, a int[], p pair, f bool, n jsonb, q int, no text")
    assert db.rows(f"SELECT t, j::text, b::text, a, p::text, f, n IS NULL, q, no FROM {name}") == [
        ('{"a": [1, 2]}', '"x\\u00e9"', "1.0", [1, None], "(4,z)", False, True, 12, None)
    ]


def test_escapes(rows):
    data = r'{"\u0073": "\"\\\/\b\f\n\r\t \u00e9\u20AC\ud83d\ude00 \\u0000"}'
    assert rows(data, "s text") == [('"\\/\b\f\n\r\t é€😀 \\u0000',)]


@pytest.mark.parametrize("escape", [r"\u0000", r"\ud83d", r"\ude00"])
def test_what_text_cannot_hold(db, table, escape):
    data = f'{{"id":1,"s":"a{escape}b"}}\n{{"id":2,"s":"ok"}}\n'
    message = db.error(f"SELECT s FROM {table(data)}")
    assert escape in message and 'column "s"' in message
    assert db.column(f"SELECT id FROM {table(data)}") == [1, 2]
    assert db.column(f"SELECT s::text FROM {table(data, 's json')}") == [f'"a{escape}b"', '"ok"']
    for columns in (COLUMNS, "id int, s jsonb"):
        assert db.column(f"SELECT id FROM {table(data, columns, on_error='ignore')}") == [2]


def test_names(rows):
    data = lines([{"ID": 1, " Straße ": "a"}, {"id": 2, "Id": 9}, {"Id": 9, "id": 3}])
    data += '{"id": 9, "id": 4}\n'
    assert rows(data, 'id int, "straße" text') == [(1, "a"), (2, None), (3, None), (4, None)]


def test_columns_that_differ_only_in_case(rows):
    data = lines([{"tag": 1, "Tag": 2}, {"tag": 3}])
    assert rows(data, 'tag int, "Tag" int') == [(1, 2), (3, None)]


def test_more_names_than_are_remembered(db, table):
    records = ({f"{i:0{i % 300}}": 0, "id": i, f"s{i}": 0} for i in range(20000))
    assert db.value(f"SELECT sum(id) FROM {table(lines(records))}") == sum(range(20000))


def test_column_paths(rows):
    columns = (
        "os text OPTIONS (path 'device.os'), sku text OPTIONS (path '$.items[1].sku'),"
        " odd int OPTIONS (path '[''a.b''].$c')"
    )
    data = lines(
        [
            {"Device": {"OS": "ios"}, "items": [{"sku": "a"}, {"sku": "b"}], "a.b": {"$c": 1}},
            {"device.os": "flat", "items": [{"sku": "a"}]},
            {"device": "phone", "items": {"1": {"sku": "a"}}},
        ]
    )
    assert rows(data, columns) == [("ios", "b", 1), ("flat", None, None), (None, None, None)]


def test_records_that_are_not_objects(db, rows, error):
    assert rows('1 "a" {"b":2} [[3], null]', WHOLE) == [(1,), ("a",), ({"b": 2},), ([3],), (None,)]
    assert rows("[[1, 2], [3]]", "b int OPTIONS (path '[1]')") == [(2,), (None,)]
    assert rows('[1, 2]\n["x"]', "a text OPTIONS (path '[0]')", json_path="$") == [("1",), ("x",)]

    assert '"[*]"' in error('{"data": [{"id": 1}]}', json_path="$.data").hint
    assert rows('{"id":1}\n42\n', on_error="ignore") == [(1, None)]
    assert rejected(db) == [(2, "42")]


@pytest.mark.parametrize("indent", [None, 1])
def test_json_path(rows, indent):
    def ids(path, *documents):
        return [id for (id,) in rows(lines(documents, indent=indent), "id int", json_path=path)]

    one, two, three = RECORDS
    among_others = {"x": RECORDS, "Records": [one, two], "y": {"Records": [one]}}
    assert ids("$.Records[*]", among_others) == [1, 2]
    assert ids("$.data", {"data": one}, {"other": two}, {"data": three}) == [1, 3]
    assert ids("$.a[*].b[*]", {"a": [{"b": [one, two]}, {}, {"b": [three]}]}) == [1, 2, 3]
    assert ids("$[1]", RECORDS, RECORDS[1:]) == [2, 3]
    assert ids("$['by id'].*", {"by id": {"x": one, "y": two}}) == [1, 2]
    assert ids("$.Records[*]", {"Records": []}) == []


def test_json_path_with_a_list_of_names(rows):
    data = json.dumps([{"a": 1, "c": 3, "b": [2]}])
    assert rows(data, f"a int, c int, {WHOLE}", json_path="$[*].['a','b']") == [
        (1, None, {"a": 1, "b": [2]})
    ]


def test_json_path_that_matches_nothing(error):
    message = error('{"Records": [{"id": 1}]}', json_path="$.records[*]")
    assert "$.records[*]" in message.message and "a.json" in message


@pytest.mark.parametrize("path", ["$..a", "$.a[", "$[-1]", "$['a", "$['a','b'].c", "$" + ".a" * 17])
def test_bad_json_path(db, lake, path):
    assert "invalid path" in db.error(
        "SELECT * FROM dynframe.read('lake', %s, %s)",
        (lake.put("a.json", "{}"), json.dumps({"json_path": path})),
    )


def test_missing_columns(db, table, rows):
    data = lines([{"id": 1}] * 3000)
    strict = table(data, missing_columns="error")
    assert 'column "s"' in db.error(f"SELECT id FROM {strict}")
    assert len(rows(data + '{"s": null}', missing_columns="error")) == 3001


def test_no_column_is_found(db, table):
    name = table('{"Records": [{"id": 1}]}')
    assert "json_path" in db.error(f"SELECT count(*) FROM {name}").hint
    assert db.column("SELECT s FROM " + table('{"id": 1}')) == [None]


MALFORMED = [
    '{"id":9',
    '{"id":9,',
    '{"id":',
    '{"id":9,"s":"open',
    '{"id":9} trailing',
    '{"id":9}}',
    '{"id":9,"unread":[1,]}',
    '{"id":9,"unread":01}',
    '{"id":9,"unread":NaN}',
    '{"id":9,"unread":"\\x"}',
    '{"id":9,"unread":"\t"}',
    "{'id':9}",
    "2024-01-05 starting up",
    '{"id":9,"unread":' + "[" * 1000 + "]" * 1000 + "}",
]


@pytest.mark.parametrize("position", [0, 1, 3])
def test_a_malformed_line_costs_only_itself(db, rows, error, position):
    for bad in MALFORMED:
        data = lines(RECORDS[:position]) + bad + "\n" + lines(RECORDS[position:])
        message = error(data)
        assert "JSON" in message.message and f"line {position + 1}" in message.lower(), bad
        assert rows(data, on_error="ignore") == ROWS, bad
        ((line, raw),) = rejected(db)
        assert line == position + 1 and raw[:100] == bad[:100]


@pytest.mark.parametrize(
    ("data", "line", "words"),
    [
        ('[\n{"id":1},\n{"id":2}\n{"id":3}\n]', 4, "expect ','"),
        ('[\n{"id":1},\n]', 3, 'at "]"'),
        ('[\n{"id":1},\n{"id":2}\n\n', 3, "premature EOF"),
        ('{\n "id": oops,\n "s": [\n  {"id":9}\n ]\n}', 2, "oops"),
        ('{"id":1}\n{\n "id": oops,\n "s": [\n  {"id":9}\n ]\n}', 3, "oops"),
        ('{"id":1}{"id":}{"id":3}', 1, "invalid JSON"),
    ],
)
def test_no_safe_place_to_go_on(error, data, line, words):
    message = error(data, on_error="ignore")
    assert words in message.message and f"line {line}" in message.lower()


@pytest.mark.parametrize("encoding", ["WINDOWS-1252", "UTF-16", "UTF-16LE", "UTF-16BE"])
def test_other_encodings(rows, error, encoding):
    for indent in (None, 1):
        data = lines(RECORDS, ensure_ascii=False, indent=indent).encode(encoding)
        assert '"encoding"' in error(data).hint
        assert rows(data, encoding=encoding) == ROWS
        if encoding == "WINDOWS-1252":
            assert rows(data, on_error="ignore") == [ROWS[0], ROWS[2]]
        else:
            assert '"encoding"' in error(data, on_error="ignore").hint


@pytest.mark.parametrize(
    ("layout", "path"),
    [("[{0}]", None), ('{{"others":[{0}],"Records":[{0}]}}', "$.Records[*]")],
)
def test_a_line_longer_than_any_record_streams(db, lake, layout, path):
    record = json.dumps({"id": 1, "s": "]}," * 300})
    count = 66 * 1024 * 1024 // len(record)
    data = gzip.compress(layout.format(",".join([record] * count)).encode(), compresslevel=1)
    name = lake.table(COLUMNS, lake.put("a.json.gz", data), json_path=path)
    assert db.value(f"SELECT sum(id) FROM {name}") == count


def test_valid_json_corpus(db, lake, corpora):
    """Each document reads as PostgreSQL's own parser reads it."""
    files = sorted((corpora / "json").glob("*.json"))
    assert files
    for file in files:
        data = file.read_bytes()
        location = lake.put(f"{file.stem.encode().hex()}.json", data)
        name = lake.table("r json OPTIONS (path '$')", location, json_path="$")
        text = data.decode().strip(" \t\r\n")
        assert db.value(f"SELECT r::text FROM {name}") == (None if text == "null" else text)

        document = json.loads(data)
        if document and isinstance(document, list) and isinstance(document[0], str):
            first = lake.table("s text OPTIONS (path '[0]')", location, json_path="$")
            if "\0" not in document[0]:
                assert db.value(f"SELECT s FROM {first}") == document[0], file.name


def test_cloudtrail(db, lake, corpora):
    expected = []
    for file in sorted((corpora / "cloudtrail").glob("*.json")):
        lake.put(f"trail/{file.name}", file.read_bytes())
        expected += [
            (record["eventTime"], record.get("userIdentity", {}).get("userName"), record)
            for record in json.loads(file.read_bytes())["Records"]
        ]
    columns = f"eventtime text, who text OPTIONS (path 'userIdentity.userName'), {WHOLE}"
    name = lake.table(columns, "trail/", json_path="$.Records[*]")
    assert len(expected) == 8
    assert db.rows(f"SELECT * FROM {name}") == expected


def random_document(rng, depth):
    numbers = ["0", "-0", "-0.0", "10000", "1.50", "-12345.678", "1e2", "2.5E-3", "1E+4"]
    numbers += ["-0.00007", "1e30", "0.1234567890123456789"]
    strings = ['""', '"a"', '"é"', '"\\u00e9"', '"\\ud83d\\ude00\\n"', '"b"', '"' + "x" * 70 + '"']
    count, dice = rng.choice([0, 1, 2, 3, 3, 40 if depth == 1 else 5]), rng.random()
    if depth == 0 or (dice < 0.3 and depth < 3):
        return rng.choice([*numbers[: rng.choice([6, 6, 12])], *strings, "true", "false", "null"])
    values = [random_document(rng, depth - 1) for _ in range(count)]
    if dice < 0.6:
        return "[" + " , ".join(values) + "]"
    keys = rng.sample([*strings, *(f'"k{n}"' for n in range(count + 5))], count)
    return "{" + ",".join(f"{key} :{value} " for key, value in zip(keys, values, strict=True)) + "}"


def test_workers_build_the_jsonb_that_postgresql_would(db, lake):
    rng = random.Random(1)
    lake.put("t/a.json", "".join(f'{{"v": {random_document(rng, 3)}}}\n' for _ in range(1500)))
    lake.table("built jsonb OPTIONS (path 'v'), written json OPTIONS (path 'v')", "t/", name="t")

    # *= compares the bytes.
    query = "SELECT count(*) FROM t WHERE ROW(built)::record *= ROW(written::jsonb)::record"
    assert db.value(query) == 1500

    # Whole records, some of which a filter passes over, and some beside a bad line.
    lines = [f'{{"n": {n}, "v": {random_document(rng, 3)}}}' for n in range(1500)]
    lake.put("u/a.json", "\n".join([*lines[:700], "{oops", *lines[700:]]))
    columns = "n int, built jsonb OPTIONS (path '$'), written json OPTIONS (path '$')"
    lake.table(columns, "u/", name="u", on_error="ignore")
    assert db.value(query.replace("FROM t", "FROM u") + " AND n % 3 = 0") == 500
