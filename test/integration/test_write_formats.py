"""What is written reads back the same, through dynframe, DuckDB and pyarrow."""

import gzip
import json
import math
import random
import zlib
from decimal import Decimal

import pytest

from support.parquet import pa, pq
from support.random_tables import (
    BINARY,
    SCALARS,
    WIDE_DECIMALS,
    Kind,
    load_heap,
    random_kind,
    random_values,
)

duckdb = pytest.importorskip("duckdb")
pa_csv = pytest.importorskip("pyarrow.csv")
pa_json = pytest.importorskip("pyarrow.json")

FORMATS = ["csv", "json", "parquet"]


def files(lake):
    return sorted(path for path in lake.path.rglob("part-*"))


def write(db, lake, columns, query, format, **options):
    table = lake.table(columns, format=format, writable=True, **options)
    db.execute(f"INSERT INTO {table} {query}")
    return table


def refusal(db, lake, columns, query, format, **options):
    table = lake.table(columns, format=format, writable=True, **options)
    error = db.error(f"INSERT INTO {table} {query}")
    assert files(lake) == []
    return error


def texts(db, table):
    return db.column(f"SELECT t::text FROM {table} t")


def without_dates(kind):
    if pa.types.is_struct(kind):
        return pa.struct({field.name: without_dates(field.type) for field in kind})
    if pa.types.is_list(kind):
        return pa.list_(without_dates(kind.value_type))
    return pa.string() if pa.types.is_date(kind) else kind


def read_with_pyarrow(path, format, schema):
    if format == "parquet":
        return pq.read_table(path).cast(schema)
    if format == "csv":
        return pa_csv.read_csv(
            path,
            parse_options=pa_csv.ParseOptions(newlines_in_values=True),
            convert_options=pa_csv.ConvertOptions(
                column_types=schema,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    # Its JSON reader takes dates only as strings.
    options = pa_json.ParseOptions(pa.schema(without_dates(pa.struct(schema))))
    return pa_json.read_json(path, parse_options=options).cast(schema)


def read_with_duckdb(paths, format, schema):
    duck = duckdb.connect()
    empty = duck.from_arrow(schema.empty_table())
    columns = {name: str(kind) for name, kind in zip(empty.columns, empty.types, strict=True)}
    options = {
        "csv": f", columns = {columns}, header = true, auto_detect = false,"
        """ escape = '"', allow_quoted_nulls = false""",
        "json": f", columns = {columns}, format = 'newline_delimited'",
        "parquet": "",
    }[format]
    query = f"FROM read_{format}({[str(path) for path in paths]}{options})"
    return pa.table(duck.sql(query)).cast(schema)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("format", FORMATS)
def test_random_tables(db, lake, format, seed):
    r = random.Random(f"{format}{seed}")
    scalars = (
        SCALARS + {"csv": WIDE_DECIMALS, "json": [], "parquet": WIDE_DECIMALS + BINARY}[format]
    )
    count = [1, 7, 300, 2500, 2500, 5000, 5000, 21_000][seed]
    kinds = {"id": Kind("integer", pa.int32(), int)}
    kinds |= {f"c{i}": random_kind(db, r, scalars, 2) for i in range(5 if seed == 7 else 14)}
    data = {name: random_values(kind, r, count) for name, kind in kinds.items() if name != "id"}
    data["id"] = list(range(count))
    columns = load_heap(db, "heap", kinds, data)

    db.execute("SET timezone = 'UTC'")
    db.set(threads=r.choice([1, 3]))
    codecs = ["none", "gzip", "zstd", *(["snappy"] if format == "parquet" else [])]
    options = {"compression": codecs[seed % len(codecs)], "max_file_size": r.choice([None, "1MB"])}
    table = write(db, lake, columns, "TABLE heap ORDER BY id", format, **options)
    assert texts(db, table) == texts(db, "(TABLE heap ORDER BY id)")

    for name, kind in kinds.items():
        if format == "csv" and kind.is_nested:
            kinds[name] = Kind("text", pa.string(), str)
            data[name] = db.column(f"SELECT {name}::text FROM heap ORDER BY id")
    schema = pa.schema({name: kind.arrow for name, kind in kinds.items()})
    by_duckdb = read_with_duckdb(files(lake), format, schema)
    by_pyarrow = pa.concat_tables(read_with_pyarrow(each, format, schema) for each in files(lake))
    for name, values in data.items():
        assert by_pyarrow[name].to_pylist() == values
        assert by_duckdb[name].to_pylist() == values


ODD_VALUES = [
    ("numeric(5,-2)", "12300"),
    ("numeric(2,5)", "-0.00012"),
    ("numeric(50,2)", "123456789012345678901234567890123456789012.50"),
    ("numeric(50,2)", "1.50"),
    ("real", "NaN"),
    ("double precision", "-Infinity"),
    ("double precision", "-0"),
    ("double precision", "5e-324"),
    ("date", "0044-03-15 BC"),
    ("date", "5874897-12-31"),
    ("timestamp", "4713-01-01 01:02:03.5 BC"),
    ("timestamptz", "20000-01-01 00:00:00.000001+00"),
    ("time", "24:00:00"),
    ("timetz", "01:02:03.4-08"),
    ("interval", "-1 years +2 days -03:00:00.5"),
    ("money", "-1234.56"),
    ("bytea", "\\x00ff"),
    ("char(4)", "ab"),
    ('"char"', "x"),
    ("name", "a b"),
    ("oid", "4294967295"),
    ("bit varying", "101"),
    ("point", "(0.1,2)"),
    ("tstzrange", '["2024-03-04 05:06:07+02",)'),
    ("int4multirange", "{[1,3),[5,6)}"),
    ("int2vector", "1 2"),
    ("tsvector", "'a':1 'b c':2"),
    ("regclass", "public.heap"),
    ("json", '{"a" : [1.0,  "\\u00e9"]}'),
    ("jsonb", '"text"'),
    ("jsonb", "1.50"),
    ("jsonb[]", '{"[1]","{}",NULL}'),
    ("mood", "sad"),
    ("small", "7"),
    ("small[]", "{1,NULL}"),
    ("pair", '(2024-03-04,"{1.5}")'),
    ("pair", "(,)"),
]

HOSTILE_SETTINGS = """
    SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kolkata';
    SET extra_float_digits = -10; SET bytea_output = escape; SET quote_all_identifiers = on"""


@pytest.mark.parametrize("format", FORMATS)
def test_every_type_in_any_session(db, lake, format):
    db.execute("""
        CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN small AS int CHECK (VALUE < 9);
        CREATE TYPE pair AS (d date, gone int, r real[]); ALTER TYPE pair DROP ATTRIBUTE gone""")
    columns = ", ".join(f"c{i} {kind}" for i, (kind, _) in enumerate(ODD_VALUES))
    db.execute(f"CREATE TABLE heap ({columns})")
    db.execute(
        f"INSERT INTO heap VALUES ({', '.join(['%s'] * len(ODD_VALUES))})",
        [value for _, value in ODD_VALUES],
    )
    table = write(db, lake, columns, "TABLE heap", format)
    with db.connect() as other:
        other.execute(HOSTILE_SETTINGS)
        other.execute(f"INSERT INTO {table} TABLE heap")
        assert other.value("SHOW TimeZone") == "Asia/Kolkata"

    assert texts(db, table) == texts(db, "heap") * 2
    first, second = files(lake)
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    ("kind", "value", "refused_by"),
    [
        ("numeric", "NaN", {"parquet"}),
        ("numeric(5,2)", "NaN", {"parquet"}),
        ("numeric", "-Infinity", {"parquet"}),
        ("numeric", "100000000000000000000", {"parquet"}),
        ("numeric", "0.0000000000000000001", {"parquet"}),
        ("date", "infinity", {"parquet"}),
        ("timestamptz", "-infinity", {"parquet"}),
        ("timestamp", "294276-12-31 00:00:00", {"parquet"}),
        ("int[]", "{{7,8},{9,0}}", {"parquet"}),
        ("int[]", "[0:1]={7,8}", {"parquet", "json"}),
        ("jsonb[]", "{{1},{2}}", {"parquet", "json"}),
        ("jsonb", "null", {"json"}),
        ("jsonb[]", '{"null"}', {"parquet", "json"}),
    ],
)
def test_a_value_is_kept_or_refused(db, lake, kind, value, refused_by):
    for format in FORMATS:
        table = lake.table(f"odd {kind}", f"{format}/", format=format, writable=True)
        insert = f"INSERT INTO {table} VALUES ('{value}')"
        if format in refused_by:
            assert 'column "odd"' in db.error(insert).message
            assert texts(db, table) == []
        else:
            db.execute(insert)
            assert db.column(f"SELECT odd::text FROM {table}") == [value]


def test_bare_numeric_in_parquet(db, lake):
    values = ["0", "-1.5", "0.000000000000000001", "9" * 20 + "." + "9" * 18, "2.5" + "0" * 30]
    table = write(db, lake, "n numeric", f"SELECT unnest(ARRAY{values})::numeric", "parquet")
    column = pq.read_table(files(lake)[0])["n"]
    assert column.type == pa.decimal128(38, 18)
    assert column.to_pylist() == db.column(f"TABLE {table}") == list(map(Decimal, values))


def test_a_column_of_nulls_keeps_its_type(db, lake):
    write(db, lake, "k int, big bigint", "VALUES (1, NULL)", "parquet")
    assert pq.read_schema(files(lake)[0]).field("big").type == pa.int64()


def test_text_is_as_people_expect(db, lake):
    columns = 'n numeric(5,2), "a,b" text, ok boolean, at timestamptz, tags int[]'
    rows = """VALUES (-0.5, 'x "y"', true, '2024-03-04 05:06:07.8+02', '{1,NULL}'),
        (NULL, '', NULL, NULL, NULL)"""
    write(db, lake, columns, rows, "csv", location="a/")
    write(db, lake, columns, rows, "json", location="b/")
    assert [path.read_text().splitlines() for path in files(lake)] == [
        [
            'n,"a,b",ok,at,tags',
            '-0.50,"x ""y""",true,2024-03-04 03:06:07.8+00,"{1,NULL}"',
            ',"",,,',
        ],
        [
            '{"n":-0.50,"a,b":"x \\"y\\"","ok":true,"at":"2024-03-04 03:06:07.8+00",'
            '"tags":[1,null]}',
            '{"n":null,"a,b":"","ok":null,"at":null,"tags":null}',
        ],
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"header": "false"},
        {"header": "skip", "delimiter": "\t"},
        {"delimiter": "-", "quote": "'"},
        {"delimiter": " ", "escape": "\\"},
        {"null": "\\N"},
        {"null": "1"},
        {"decimal_separator": ","},
        {"date_format": "dd.MM.yyyy", "timestamp_format": "d/M/yyyy H:mm", "timezone": "CET"},
        {"encoding": "WIN1252", "compression": "gzip"},
        {"encoding": "UTF-16", "max_file_size": "1MB"},
    ],
    ids=str,
)
def test_csv_dialects(db, lake, options):
    columns = "s text, i int, n numeric, f real, d date, at timestamptz"
    db.execute(f"CREATE TABLE heap ({columns})")
    db.execute(r"""INSERT INTO heap
        SELECT (ARRAY['sep=;', '', NULL, 'NULL', '\N', 'dir\', 'a\"b', 'x,y', 'it''s', E'a\nb',
                ' ', 'Köln'])[i % 12 + 1], nullif(i % 3, 2), -i * 0.5, i / 4.0,
            date '2024-03-04' + i, timestamptz '2024-07-01 10:00Z' + i * interval '1 minute'
        FROM generate_series(0, 12000) i""")
    table = write(db, lake, columns, "TABLE heap", "csv", **options)
    assert texts(db, table) == texts(db, "heap")


@pytest.mark.parametrize("header", ["true", "false"])
@pytest.mark.parametrize("value", ["\ufeffx", "BZh91AY&SY", " ", "", "\\.", "a;b", ",,"])
def test_a_lone_csv_value(db, lake, value, header):
    table = lake.table("s text", format="csv", header=header, writable=True)
    db.execute(f"INSERT INTO {table} VALUES (%s)", [value])
    assert db.column(f"TABLE {table}") == [value]


def test_text_that_has_the_bytes_of_the_mark_of_utf8(db, lake):
    table = lake.table("s text", format="csv", header=False, encoding="LATIN1", writable=True)
    db.execute(f"INSERT INTO {table} VALUES ('ï»¿x')")
    assert db.column(f"TABLE {table}") == ["ï»¿x"]


def test_a_csv_row_of_nulls(db, lake):
    assert '"null"' in refusal(db, lake, "a int, b text", "VALUES (NULL, NULL)", "csv").hint
    table = write(db, lake, "a int", "VALUES (NULL), (1), (NULL)", "csv", null="")
    assert db.column(f"TABLE {table}") == [None, 1, None]


@pytest.mark.parametrize(
    ("columns", "value", "format", "options", "words"),
    [
        ("at timestamp", "'2024-03-04 05:06'", "csv", {"timestamp_format": "yyyyMMdd"}, '"at"'),
        ("d date", "'1850-01-01'", "json", {"date_format": "dd/MM/yy"}, "date_format"),
        ("d date[]", "'{2024-03-04}'", "csv", {"date_format": "dd/MM/yyyy"}, "date_format"),
        ("s text", "'日本'", "csv", {"encoding": "LATIN1"}, "日本"),
        ("s text", "'sep=;'", "csv", {"header": "false"}, "delimiter"),
        ("n int NOT NULL", "NULL", "json", {}, "not-null"),
        ("s text", "repeat('x', 70000000)", "parquet", {}, "64 MB"),
        ("s text", "repeat(E'\\n', 12000000)", "json", {}, "64 MB"),
        ("n int", "1", "json", {"json_path": "$.a"}, "json_path"),
        ("n int", "1", "csv", {"include": "*.txt"}, "include"),
        ("n int", "1", "csv", {"exclude": "part-*"}, "exclude"),
        ("n int, m int OPTIONS (path 'n')", "1, 2", "json", {}, "same field"),
        ("j jsonb OPTIONS (path '$')", "'[1]'", "json", {}, "must be an object"),
        ("j jsonb OPTIONS (path '$')", "'{}'", "parquet", {}, "whole record"),
        ("k text OPTIONS (metadata 'key')", "'a'", "csv", {}, "no column"),
    ],
)
def test_what_would_not_read_back_is_refused(db, lake, columns, value, format, options, words):
    assert words in refusal(db, lake, columns, f"VALUES ({value})", format, **options)


@pytest.mark.parametrize("format", FORMATS)
def test_paths_and_metadata_columns(db, lake, format):
    columns = """a int OPTIONS (path 'A b'), os text OPTIONS (path 'device.os'),
        n bigint OPTIONS (metadata 'row_number')"""
    table = write(db, lake, columns, "VALUES (1, 'ios', 99)", format)
    assert db.rows(f"TABLE {table}") == [(1, "ios", 1)]
    db.execute(f"INSERT INTO {table} TABLE {table}")
    assert db.rows(f"TABLE {table}") == [(1, "ios", 1)] * 2


def test_whole_json_records_take_a_line_each(db, lake):
    write(db, lake, "j json OPTIONS (path '$')", """VALUES (E' {"a":\\n1}'), ('{}')""", "json")
    assert list(map(json.loads, files(lake)[0].read_text().splitlines())) == [{"a": 1}, {}]


def test_a_gzip_file_is_one_member(db, lake):
    rows = "SELECT i, md5(i::text) FROM generate_series(1, 120000) i"
    write(db, lake, "i int, s text", rows, "csv", compression="gzip", max_file_size="2MB")
    lines = 0
    for path in files(lake):
        member = zlib.decompressobj(wbits=31)
        text = member.decompress(path.read_bytes())
        assert member.eof
        assert text == gzip.decompress(path.read_bytes())
        assert text.startswith(b"i,s\n")
        lines += text.count(b"\n") - 1
    assert len(files(lake)) > 1
    assert lines == 120000


def chunks(lake):
    group = pq.read_metadata(files(lake)[0]).row_group(0)
    return {group.column(i).path_in_schema: group.column(i) for i in range(group.num_columns)}


def test_dictionaries_are_used_where_values_repeat(db, lake):
    rows = """SELECT i, i % 3000, 'v' || i % 7, md5(i::text), repeat(md5((i % 2000)::text), 20)
        FROM generate_series(1, 20000) i"""
    write(db, lake, "id int, cycle int, few text, many text, long text", rows, "parquet")
    assert [name for name, chunk in chunks(lake).items() if chunk.has_dictionary_page] == [
        "cycle",
        "few",
    ]


def test_statistics(db, lake):
    columns = "i int, n numeric(30,1), nan float8, zero real, s text, top text, b bytea"
    rows = r"""VALUES
        (-5, -1e20, 3, 0, 'a' || repeat('é', 50), repeat(chr(1114111), 20), '\xff'::bytea),
        (7, 2.5, 'NaN'::float8, 0, 'z' || repeat('ÿ', 50), 'a', '\x00'),
        (NULL, -3, NULL, NULL, 'm', 'b', '\x7f')"""
    table = write(db, lake, columns, rows, "parquet")
    found = {name: chunk.statistics for name, chunk in chunks(lake).items()}

    assert (found["i"].min, found["i"].max, found["i"].null_count) == (-5, 7, 1)
    assert (found["n"].min, found["n"].max) == (Decimal("-1e20"), Decimal("2.5"))
    assert (found["b"].min, found["b"].max) == (b"\x00", b"\xff")
    assert (found["s"].min, found["s"].max) == ("a" + "é" * 31, "{")
    assert [math.copysign(1, zero) for zero in (found["zero"].min, found["zero"].max)] == [-1, 1]
    assert not found["nan"].has_min_max
    assert not found["top"].has_min_max
    assert db.column(f"SELECT i FROM {table} WHERE nan > 10") == [7]
    duck = f"SELECT count(*) FILTER (nan > 10), max(s) FROM '{files(lake)[0]}'"
    assert duckdb.sql(duck).fetchall() == [(1, "z" + "ÿ" * 50)]


@pytest.mark.parametrize("condition", ["i = 150000", "s = '000150000'", "f > 299998", "g = 'g30'"])
def test_the_page_index_narrows_a_scan(db, lake, condition):
    rows = """SELECT CASE WHEN i > 50000 THEN i END, lpad(i::text, 9, '0'), i, 'g' || 10 + i / 9000,
        md5(i::text) FROM generate_series(1, 300000) i"""
    columns = "i int, s text, f float8, g text, padding text"
    db.execute(f"CREATE TABLE heap ({columns}); INSERT INTO heap {rows}")
    table = write(db, lake, columns, rows, "parquet")
    query = f"SELECT * FROM {table} WHERE {condition}"
    assert db.rows(query) == db.rows(f"SELECT * FROM heap WHERE {condition} ORDER BY s")
    assert db.explain(query)["Row Groups Skipped"] >= 1
    if not condition.startswith("f"):
        assert db.explain(query)["Rows Read"] <= 40000
