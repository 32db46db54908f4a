"""How Parquet's types and names become a table's, and what bad files give."""

import datetime as dt
import random
import struct
import uuid
from decimal import Decimal

import pytest

from support.parquet import duckdb_parquet, pa, parquet, pq, records


def texts(db, lake, array, column_type, **options):
    lake.put("a.parquet", parquet({"v": array}))
    db.execute("SET timezone = 'UTC'")
    return db.column(f"SELECT v::text FROM {lake.table(f'v {column_type}', **options)}")


NOON = dt.datetime(2024, 7, 1, 12)
ID = uuid.UUID("0189dcd5-5311-7d40-8db0-9496a2eef37b")


@pytest.mark.parametrize(
    ("value", "kind", "column_type", "result"),
    [
        (7, pa.int8(), "bigint", "7"),
        (7, pa.int64(), "smallint", "7"),
        (-7, pa.int32(), "numeric(6,2)", "-7.00"),
        (7, pa.int32(), "float8", "7"),
        (2**53 + 3, pa.int64(), "float8", "9.007199254740996e+15"),
        (Decimal("0.30"), pa.decimal128(5, 2), "float8", "0.3"),
        (7, pa.int32(), "text", "7"),
        (7, pa.int32(), "jsonb", "7"),
        (2**32 - 1, pa.uint32(), "bigint", "4294967295"),
        (2**64 - 1, pa.uint64(), "numeric", "18446744073709551615"),
        (-(2**63), pa.int64(), "numeric", "-9223372036854775808"),
        (3.0, pa.float64(), "integer", "3"),
        (0.1, pa.float64(), "numeric", "0.1"),
        (0.1, pa.float32(), "float8", "0.10000000149011612"),
        (0.1, pa.float64(), "float4", "0.1"),
        (Decimal("-0.05"), pa.decimal128(5, 2), "numeric", "-0.05"),
        (Decimal("1.5"), pa.decimal128(5, 1), "numeric(30,20)", "1.50000000000000000000"),
        (Decimal("1.255"), pa.decimal128(5, 3), "numeric(5,2)", "1.26"),
        (Decimal(-(10**37)), pa.decimal128(38, 0), "numeric", str(-(10**37))),
        (Decimal(12), pa.decimal128(38, 0), "integer", "12"),
        (NOON.date(), pa.date32(), "timestamp", "2024-07-01 00:00:00"),
        (NOON.date(), pa.date32(), "text", "2024-07-01"),
        (-800_000, pa.date32(), "date", "0222-09-04 BC"),
        (-800_000, pa.date32(), "text", "0222-09-04 BC"),
        (-1, pa.timestamp("ns"), "timestamp", "1969-12-31 23:59:59.999999"),
        (1500, pa.timestamp("ms"), "timestamp(0)", "1970-01-01 00:00:01"),
        (NOON, pa.timestamp("us", "UTC"), "text", "2024-07-01 12:00:00+00"),
        ("12", pa.string(), "integer", "12"),
        ("éé", pa.string(), "varchar(2)", "éé"),
        ('{"a":1}', pa.string(), "jsonb", '{"a": 1}'),
        ('{"a":1}', pa.json_(), "jsonb", '{"a": 1}'),
        ("[1,2]", pa.json_(), "int[]", "{1,2}"),
        ("a\\b", pa.string(), "bytea", "\\x615c62"),
        (b"old", pa.binary(), "text", "old"),
        (ID.bytes, pa.uuid(), "uuid", str(ID)),
        ([[1, 2], [3, None]], pa.list_(pa.list_(pa.int32())), "int[]", "{{1,2},{3,NULL}}"),
        ([b"\0"], pa.list_(pa.binary()), "bytea[]", '{"\\\\x00"}'),
        ([float("nan")], pa.list_(pa.float64()), "float8[]", "{NaN}"),
        ([NOON], pa.list_(pa.timestamp("ms")), "timestamp[]", '{"2024-07-01 12:00:00"}'),
        ([], pa.list_(pa.string()), "text[]", "{}"),
        ({"a": 1}, pa.struct({"a": pa.int8()}), "text", '{"a":1}'),
    ],
)
def test_value_in_a_column_of_another_type(db, lake, value, kind, column_type, result):
    assert texts(db, lake, pa.array([value, None], kind), column_type) == [result, None]


@pytest.mark.parametrize(
    ("value", "kind", "column_type", "shown"),
    [
        (40000, pa.int32(), "smallint", "40000"),
        (2**31, pa.int64(), "integer", "2147483648"),
        (2**31, pa.uint32(), "integer", "2147483648"),
        (2**63, pa.uint64(), "bigint", "9223372036854775808"),
        (2.5, pa.float64(), "integer", "2.5"),
        (1e300, pa.float64(), "float4", "1e+300"),
        (1e-300, pa.float64(), "float4", "1e-300"),
        (Decimal("1000.00"), pa.decimal128(9, 2), "numeric(5,2)", "1000.00"),
        (Decimal(2**64), pa.decimal128(38, 0), "bigint", "18446744073709551616"),
        (-(2**31), pa.date32(), "date", "5877642-06-23 BC"),
        (2**62, pa.timestamp("ms"), "timestamp", "146140482-04-24"),
        ("abc", pa.string(), "varchar(2)", "abc"),
        ("a\0b", pa.string(), "text", "zero byte"),
        (b"\xff", pa.binary(), "text", "bytea"),
        ([1], pa.list_(pa.int32()), "integer", "[1]"),
        ([2**40], pa.list_(pa.int64()), "int[]", "1099511627776"),
    ],
)
@pytest.mark.parametrize("use_dictionary", [False, True])
def test_value_that_does_not_fit(db, lake, value, kind, column_type, shown, use_dictionary):
    data = pa.array([None] * 4 + [value] * 100, kind)
    lake.put("a.parquet", parquet({"v": data}, use_dictionary=use_dictionary))
    error = db.error(f"SELECT * FROM {lake.table(f'v {column_type}')}")
    assert shown in error
    assert '"v"' in error.message
    assert f'In row 5 of object "{lake.url("a.parquet")}"' in error.detail


def test_one_stray_among_many_plain_integers(db, lake):
    lake.put("a.parquet", parquet({"v": [*range(999), -(2**31) - 1, 5]}, use_dictionary=False))
    assert "In row 1000 " in db.error(f"SELECT sum(v) FROM {lake.table('v int')}")


def test_ignored_rows_are_kept_with_their_numbers(db, lake):
    lake.put("a.parquet", parquet({"v": [1, 2, 70000, 4]}, row_group_size=2))
    table = lake.table("v smallint", on_error="ignore")
    assert db.value(f"SELECT count(*) FROM {table}") == 3
    assert db.rows("SELECT line, column_name FROM dynframe.rejected_rows()") == [(3, "v")]


def test_time_zone_of_the_table(db, lake):
    clock, instant = pa.array([NOON]), pa.array([NOON], pa.timestamp("us", "UTC"))
    zone = {"timezone": "Europe/Berlin"}
    assert texts(db, lake, clock, "timestamp", **zone) == ["2024-07-01 12:00:00"]
    assert texts(db, lake, clock, "timestamptz", **zone) == ["2024-07-01 10:00:00+00"]
    assert texts(db, lake, instant, "timestamp", **zone) == ["2024-07-01 14:00:00"]
    assert texts(db, lake, instant, "timestamptz", **zone) == ["2024-07-01 12:00:00+00"]


def test_spelling_options_apply_only_to_strings(db, lake):
    options = {"date_format": "dd/MM/yyyy", "decimal_separator": ","}
    assert texts(db, lake, ["01/07/2024"], "date", **options) == ["2024-07-01"]
    assert texts(db, lake, [NOON], "date", **options) == ["2024-07-01"]
    assert texts(db, lake, [2.5], "numeric", **options) == ["2.5"]


def test_int96_far_from_1970(db, lake):
    far = pa.array([dt.datetime(9999, 12, 31), dt.datetime(1600, 1, 1)])
    fine = pa.array([1588636800 * 10**9 + 1200], pa.timestamp("ns"))
    for key, array in (("a.parquet", far), ("b.parquet", fine)):
        lake.put(key, parquet({"ts": array}, use_deprecated_int96_timestamps=True))
    assert db.column(f"SELECT ts::text FROM {lake.table('ts timestamp')}") == [
        "9999-12-31 00:00:00",
        "1600-01-01 00:00:00",
        "2020-05-05 00:00:00.000001",
    ]


def test_types_that_duckdb_writes(db, lake, tmp_path):
    query = """SELECT INTERVAL '14 months 3 days 90.5 seconds' AS i, 'b'::ENUM('a', 'b') AS e,
        DATE 'infinity' AS d, TIMESTAMP '-infinity' AS ts, {'j': '[1, {}]'::JSON} AS s"""
    lake.put("a.parquet", duckdb_parquet(tmp_path, query))
    table = lake.table("i interval, e text, d date, ts timestamp, s jsonb")
    assert db.rows(f"SELECT i::text, e, d::text, ts::text, s FROM {table}") == [
        ("1 year 2 mons 3 days 00:01:30.5", "b", "infinity", "-infinity", {"j": [1, {}]})
    ]


@pytest.mark.parametrize("shredding", ["DATE", "STRUCT(a INTEGER, l INTEGER[])", "INTEGER"])
def test_variants(db, lake, tmp_path, shredding):
    cases = {
        "{'a': 1, 'l': [1, NULL], 'z': {'deep': [true, false]}}": {
            "a": 1,
            "l": [1, None],
            "z": {"deep": [True, False]},
        },
        "{'a': 'one'}": {"a": "one"},
        "{'z': NULL}": {"z": None},
        "[-1::TINYINT, 2::TINYINT]": [-1, 2],
        "range(300)": list(range(300)),
        "-300::SMALLINT": -300,
        "7": 7,
        "1.5::FLOAT": Decimal("1.5"),
        "-1.25::DECIMAL(9,2)": Decimal("-1.25"),
        "-1.25::DECIMAL(30,2)": Decimal("-1.25"),
        "'a\"b'": 'a"b',
        "repeat('é', 40)": "é" * 40,
        "'ab'::BLOB": "\\x6162",
        f"'{ID}'::UUID": str(ID),
        "DATE '2024-07-01'": "2024-07-01",
        "TIMESTAMP '2024-07-01 12:00:00.5'": "2024-07-01T12:00:00.5",
    }
    query = " UNION ALL ".join(f"SELECT ({value})::VARIANT AS v" for value in cases)
    lake.put("a.parquet", duckdb_parquet(tmp_path, query, f", SHREDDING {{'v': '{shredding}'}}"))
    assert records(db, f"SELECT v FROM {lake.table('v jsonb')}") == list(cases.values())
    assert {'a"b', "7"} < set(db.column(f"SELECT v FROM {lake.table('v text')}"))


def test_broken_json_cannot_change_the_record_around_it(db, lake):
    documents = ['1,"admin":true', "", "[1", "1 2", ' {"a":1} ']
    lake.put("a.parquet", parquet({"j": pa.array(documents, pa.json_())}))
    assert records(db, f"SELECT * FROM dynframe.read('lake', '{lake.url()}')") == [
        *({"j": text} for text in documents[:-1]),
        {"j": {"a": 1}},
    ]


@pytest.mark.parametrize(("kind", "layout", "name"), [("f4", "f", "float4"), ("f8", "d", "float8")])
def test_reals_are_spelt_as_postgresql_spells_them(db, lake, kind, layout, name):
    rng = random.Random(1)
    limit = 127 if kind == "f4" else 1023
    values = [struct.unpack(layout, rng.randbytes(int(kind[1])))[0] for _ in range(20000)]
    values += [2.0**exponent for exponent in range(-limit - 22, limit)]
    values += [float(f"{digits}e{tens}") for digits in (1, 5, 125) for tens in range(-36, 36)]
    lake.put("a.parquet", parquet({"v": pa.array(values, kind)}))
    table = lake.table(f"v {name}, spelt text OPTIONS (path 'v')")
    assert db.rows(f"SELECT v::text, spelt FROM {table} WHERE v::text <> spelt") == []


def test_columns_match_by_name_in_each_file(db, lake):
    lake.put("1.parquet", parquet({"id": pa.array([1], pa.int32())}))
    lake.put("2.parquet", parquet({"fee": [7], " ID": [2]}))
    lake.put("3.parquet", parquet({"other": pa.array([], pa.int8())}))
    lake.put("4.parquet", parquet({"Fee": [0], "fee": [8], "id": [3]}))
    assert db.rows(f"SELECT * FROM {lake.table('id bigint, fee int')}") == [
        (1, None),
        (2, 7),
        (3, 8),
    ]

    error = db.error(f"SELECT id FROM {lake.table('id int, fee int', missing_columns='error')}")
    assert '"fee"' in error and "1.parquet" in error
    assert "none of the table's columns" in db.error(f"SELECT count(*) FROM {lake.table('x int')}")


def test_analyze(db, lake):
    for number in range(3):
        lake.put(f"{number}.parquet", parquet({"n": range(20_000), "k": [1, 2] * 10_000}))
    table = lake.table("n int, k int")
    db.execute(f"ANALYZE {table}")
    assert db.value(f"SELECT reltuples FROM pg_class WHERE oid = '{table}'::regclass") == 60_000
    assert db.value("SELECT n_distinct FROM pg_stats WHERE attname = 'k'") == 2


def test_lists_of_every_layout(db, lake):
    lake.put("a.parquet", parquet({"v": [[1, 2]]}, use_compliant_nested_type=False))
    lake.put("b.parquet", parquet({"v": [[1, 2]]}))
    lake.put("c.parquet", parquet({"v": pa.array([[1, 2]], pa.list_(pa.int32(), 2))}))
    assert db.column(f"SELECT v FROM {lake.table('v int[]')}") == [[1, 2]] * 3


def test_paths_and_composite_types(db, lake):
    tags = pa.map_(pa.string(), pa.list_(pa.int32()))
    data = {
        "device": [{"os": "ios", "screen": {"w": 3}}, None, {"os": None, "screen": None}],
        "items": [[{"sku": "a", "n": [1]}, {"sku": "b", "n": [2, 3]}], [], None],
        "tags": pa.array([[("k", [1]), ("x", [2]), ("k", [4, 5])], [("K", [6])], None], tags),
        "flat.name": [1, 2, 3],
    }
    lake.put("a.parquet", parquet(data))
    db.execute("CREATE TYPE item AS (n int[], sku text)")
    for path, kind, values in [
        ("device.os", "text", ["ios", None, None]),
        ("Device.screen.w", "int", ["3", None, None]),
        ("device.screen", "jsonb", ['{"w": 3}', None, None]),
        ("items", "item[]", ['{"({1},a)","(\\"{2,3}\\",b)"}', "{}", None]),
        ("items[0]", "item", ["({1},a)", None, None]),
        ("items[1].sku", "text", ["b", None, None]),
        ("items[1].n[1]", "int", ["3", None, None]),
        ("items[0].n[1]", "int", [None] * 3),
        ("items[2].sku", "text", [None] * 3),
        ("tags.k", "int[]", ["{4,5}", "{6}", None]),
        ("tags.k[1]", "int", ["5", None, None]),
        ("tags.absent", "int[]", [None] * 3),
        ("flat.name", "int", ["1", "2", "3"]),
        ("device.os.deeper", "text", [None] * 3),
    ]:
        table = lake.table(f"v {kind} OPTIONS (path '{path}'), tags jsonb")
        assert db.column(f"SELECT v::text FROM {table}") == values, path


def test_format_is_told_from_the_first_bytes(db, store):
    rng = random.Random(1)
    store.put("small", parquet({"PAR1": [1]}))
    store.put("large", parquet({"PAR1": [2], "filler": [rng.randbytes(2 << 20)]}))
    store.put("text", "PAR1,filler\n" + "3,x\n" * 400_000)
    table = store.table("par1 int")
    assert db.rows(f"SELECT par1, count(*) FROM {table} GROUP BY 1 ORDER BY 1") == [
        (1, 1),
        (2, 1),
        (3, 400_000),
    ]


GOOD = {"v": list(range(1000))}


def with_footer_length(data, length):
    return data[:-8] + struct.pack("<I", length) + data[-4:]


def with_page_size(data, size):
    """The first page claims this size when decompressed, in place of one with as long a varint."""
    assert data[4:7] == b"\x15\x00\x15"
    varint = bytes((2 * size >> shift & 0x7F) | 0x80 * (shift < 28) for shift in range(0, 35, 7))
    old = next(i for i in range(7, 12) if data[i] < 0x80) + 1
    return data[:7] + varint + data[old:]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data[:-10], "truncated"),
        (lambda data: b"PAR1", "truncated"),
        (lambda data: b"v\n1\n" * 10, "not a Parquet file"),
        (lambda data: data[:-4] + b"PARE", "encrypted"),
        (lambda data: with_footer_length(data, 2**32 - 1), "length does not fit"),
        (lambda data: with_footer_length(data, 20), "footer cannot be decoded"),
        (lambda data: data[:100] + data[900:], "wrong type or place"),
        (lambda data: data[:4] + bytes(8) + data[12:], "bad header"),
        (lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:], "checksum"),
    ],
)
def test_bad_file_is_named(db, lake, spoil, words):
    url = lake.put("a.parquet", spoil(parquet(GOOD, write_page_checksum=True)))
    error = db.error(f"SELECT * FROM {lake.table('v int')}")
    assert words in error and url in error


@pytest.mark.parametrize("codec", ["snappy", "gzip", "zstd", "brotli", "lz4"])
def test_page_that_claims_too_much(db, lake, codec):
    """Room for the longer header comes from the second page, which is never reached."""
    data = parquet(GOOD, compression=codec, use_dictionary=False, max_rows_per_page=500)
    table = lake.table("v int", "a.parquet")
    for size, words in ((500 << 20, "size that its header gives"), (2**31 - 1, "larger than 512")):
        lake.put("a.parquet", with_page_size(data, size))
        assert words in db.error(f"SELECT * FROM {table}")


def test_encrypted_column_under_a_plain_footer(db, lake, tmp_path):
    encryption = pytest.importorskip("pyarrow.parquet.encryption")

    class Keys(encryption.KmsClient):
        def wrap_key(self, key, name):
            return key.hex()

    properties = encryption.CryptoFactory(lambda _: Keys()).file_encryption_properties(
        encryption.KmsConnectionConfig(),
        encryption.EncryptionConfiguration("f", column_keys={"c": ["v"]}, plaintext_footer=True),
    )
    pq.write_table(pa.table({"v": [1], "w": [2]}), tmp_path / "a", encryption_properties=properties)
    lake.put("a.parquet", (tmp_path / "a").read_bytes())
    table = lake.table("v int, w int")
    assert "encrypted" in db.error(f"SELECT v FROM {table}")
    assert db.value(f"SELECT w FROM {table}") == 2


def test_nesting_past_the_limit(db, lake):
    value = 1
    for _ in range(201):
        value = {"a": value}
    lake.put("a.parquet", parquet({"a": [value]}, store_schema=False))
    assert "nested more than 200" in db.error(f"SELECT * FROM {lake.table('a jsonb')}")
