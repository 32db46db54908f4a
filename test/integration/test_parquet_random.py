"""Random schemas, encodings and page sizes, and random conditions against a heap table."""

import io
import random
import struct
from decimal import Decimal

import pytest
from psycopg import sql

from support.parquet import (
    check_file,
    columns_for,
    duckdb,
    duckdb_parquet,
    is_a,
    is_bytes,
    is_list,
    pa,
    parquet,
    pq,
    sql_type,
)

WRITERS = ["pyarrow", "duckdb", "polars"]
CODECS = ["none", "snappy", "gzip", "zstd", "brotli", "lz4"]
INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]
INTEGERS += [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
SCALARS = [
    *INTEGERS,
    *(pa.bool_(), pa.float32(), pa.float64(), pa.string(), pa.string(), pa.binary(), pa.binary(5)),
    *(pa.decimal128(4, 0), pa.decimal128(9, 2), pa.decimal128(18, 18), pa.decimal128(38, 7)),
    *(pa.date32(), pa.time32("ms"), pa.time64("us")),
    *(pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.timestamp("ns")),
]
ONLY_IN_PYARROW = [pa.float16(), pa.decimal256(70, 30), pa.time64("ns")]
WIDER_TYPES = {
    **{name: ["int8", "float8", "numeric", "numeric(22,2)"] for name in ("int2", "int4", "int8")},
    "numeric": ["numeric", "float8", "numeric(50,9)"],
    "float4": ["float8"],
    "date": ["timestamp", "timestamptz"],
    "timestamp": ["timestamp(1)", "timestamptz", "date"],
    "timestamptz": ["timestamp"],
    "bytea": ["bytea"],
}
TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
SPECIAL_REALS = [0.0, -0.0, float("nan"), float("inf"), float("-inf"), 1.5, 100.0]


def random_type(rng, scalars, depth=0):
    shape = rng.choice(["scalar"] * (3 + 2 * depth) + ["list", "struct", "map"])
    if shape == "scalar" or depth == 3:
        return rng.choice(scalars)
    inner = [random_type(rng, scalars, depth + 1) for _ in range(rng.randint(1, 3))]
    if shape == "list":
        return pa.list_(pa.field("element", inner[0], rng.random() < 0.7))
    if shape == "map":
        return pa.map_(rng.choice([pa.string(), pa.int32()]), inner[0])
    return pa.struct(pa.field(f"f{i}", kind, rng.random() < 0.7) for i, kind in enumerate(inner))


def random_integer(rng, low, high):
    """Of any magnitude, and often at a limit."""
    return max(
        low, min(high, rng.randint(low - high, high - low) >> rng.randrange(high.bit_length()))
    )


def random_real(rng, kind):
    layout = {16: "e", 32: "f", 64: "d"}[kind.bit_width]
    (any_bits,) = struct.unpack(layout, rng.randbytes(kind.bit_width // 8))
    return rng.choice([any_bits, any_bits, rng.randint(-999, 999) / 8, rng.choice(SPECIAL_REALS)])


def random_scalar(rng, kind):
    if is_a.is_integer(kind):
        low = 0 if is_a.is_unsigned_integer(kind) else -(2 ** (kind.bit_width - 1))
        return random_integer(rng, low, low + 2**kind.bit_width - 1)
    if is_a.is_decimal(kind):
        most = 10**kind.precision - 1
        return Decimal(f"{random_integer(rng, -most, most)}e-{kind.scale}")
    if is_a.is_floating(kind):
        return random_real(rng, kind)
    if is_a.is_date(kind):
        return rng.randint(-700_000, 2_900_000)
    if is_a.is_time(kind):
        return rng.randrange(86400 * TICKS_PER_SECOND[kind.unit])
    if is_a.is_timestamp(kind):
        most = 9 * 10**9 * TICKS_PER_SECOND[kind.unit]
        return random_integer(rng, -most, most)
    if is_bytes(kind):
        return rng.randbytes(kind.byte_width if kind != pa.binary() else rng.randrange(9))
    if is_a.is_string(kind):
        return "".join(rng.choices('aab"\\\n%é😀', k=rng.choice([0, 1, 2, 3, 9, 70])))
    return rng.random() < 0.5


def value_maker(rng, kind, nullable):
    """Columns differ in how often they are NULL, how many values they have, and their runs."""
    nulls = rng.choice([0, 0, 0.02, 0.5, 1]) if nullable else 0
    if is_a.is_struct(kind):
        fields = {field.name: value_maker(rng, field.type, field.nullable) for field in kind}

        def make():
            return {name: field() for name, field in fields.items()}
    elif is_a.is_map(kind):
        item = value_maker(rng, kind.item_type, True)

        def make():
            return [(random_scalar(rng, kind.key_type), item()) for _ in range(rng.randrange(3))]
    elif is_list(kind):
        element = value_maker(rng, kind.value_type, kind.value_field.nullable)

        def make():
            return [element() for _ in range(rng.choice([0, 1, 1, 2, 5]))]
    else:
        pool = [random_scalar(rng, kind) for _ in range(rng.choice([1, 3, 40, 700]))]

        def make():
            return rng.choice(pool)

    def value():
        made = None if rng.random() < nulls else make()
        return list(dict(made).items()) if is_a.is_map(kind) and made else made

    return value


def random_table(rng, kinds, nrows):
    fields = [pa.field(f"c{i}", kind, rng.random() < 0.8) for i, kind in enumerate(kinds)]
    makers = [value_maker(rng, field.type, field.nullable) for field in fields]
    columns = [
        pa.array([make() for _ in range(nrows)], field.type)
        for make, field in zip(makers, fields, strict=True)
    ]
    return pa.table(columns, pa.schema(fields))


def random_encodings(rng, table, options):
    """The options that give each leaf a dictionary or some other encoding that suits it."""
    suitable = {
        "BOOLEAN": ["RLE"],
        "INT32": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
        "INT64": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
        "INT96": [],
        "FLOAT": ["BYTE_STREAM_SPLIT"],
        "DOUBLE": ["BYTE_STREAM_SPLIT"],
        "BYTE_ARRAY": ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
        "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
    }
    leaves = pq.ParquetFile(io.BytesIO(parquet(table.slice(0, 0), **options))).schema
    choices = {
        leaf.path: rng.choice([None, None, "PLAIN", *suitable[leaf.physical_type]])
        for leaf in leaves
    }
    return {
        "use_dictionary": [path for path, choice in choices.items() if choice is None],
        "column_encoding": {path: choice for path, choice in choices.items() if choice},
        "bloom_filter_options": {
            leaf.path: {"ndv": 1000, "fpp": 0.01}
            for leaf in leaves
            if leaf.physical_type != "BOOLEAN" and rng.random() < 0.5
        },
    }


def random_pyarrow_options(rng, table):
    options = {
        "compression": rng.choice(CODECS),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "data_page_size": rng.choice([1, 300, 5000, None]),
        "write_batch_size": rng.choice([7, 100, 1024]),
        "dictionary_pagesize_limit": rng.choice([200, None, None]),
        "row_group_size": rng.choice([len(table) // 7 + 1, len(table) // 2 + 1, None]),
        "store_decimal_as_integer": rng.random() < 0.5,
        "use_deprecated_int96_timestamps": rng.random() < 0.3 and "UTC" not in str(table.schema),
        "write_page_index": rng.random() < 0.6,
        "write_page_checksum": rng.random() < 0.5,
    }
    return options | random_encodings(rng, table, options)


def random_duckdb_options(rng):
    codec = rng.choice(CODECS).replace("none", "uncompressed")
    options = f", COMPRESSION {codec}, PARQUET_VERSION V{rng.randint(1, 2)}, ROW_GROUP_SIZE 2048"
    return options + f", DICTIONARY_SIZE_LIMIT {rng.choice([0, 50, 1000])}"


def write(rng, writer, table, folder):
    """A file, and the table that it holds, which may have other types than those given."""
    if writer == "pyarrow":
        return parquet(table, **random_pyarrow_options(rng, table)), table
    if writer == "polars":
        file = io.BytesIO()
        pytest.importorskip("polars").from_arrow(table).write_parquet(
            file,
            compression=rng.choice(CODECS).replace("none", "uncompressed"),
            data_page_size=rng.choice([300, None]),
            row_group_size=rng.choice([500, None]),
        )
        return file.getvalue(), pq.ParquetFile(file).read()
    data = duckdb_parquet(folder, "FROM source", random_duckdb_options(rng), table)
    with duckdb.connect(config={"threads": 1}) as connection:
        return data, connection.read_parquet(f"{folder}/*.parquet").to_arrow_table()


def check_survivors(db, table, rng):
    """Columns decoded only for scattered rows equal those decoded for all."""
    db.execute(f"CREATE TABLE heap AS SELECT * FROM {table}")
    for _ in range(2):
        first = rng.randrange(3000)
        where = f"n IN ({first}, {first + 1}, {rng.randrange(5000)}) OR n > {rng.randrange(5000)}"
        query = f"SELECT t::text FROM %s t WHERE {where} ORDER BY n"
        assert db.column(query % table) == db.column(query % "heap")
    db.execute("DROP TABLE heap")


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("seed", range(4))
def test_random_schemas(db, lake, tmp_path, writer, seed):
    rng = random.Random(f"{writer}{seed}")
    scalars = SCALARS + (ONLY_IN_PYARROW if writer == "pyarrow" else [])
    for number, nrows in enumerate([1, 30, 200, 200, 2500]):
        table = random_table(rng, [random_type(rng, scalars) for _ in range(5)], nrows)
        table = table.append_column("n", pa.array(range(nrows)))
        data, table = write(rng, writer, table, tmp_path)
        db.set(simd=rng.choice(["portable", "avx2", "avx512"]), chunk_size=rng.choice([16, 99999]))
        lake.put(f"{number}.parquet", data)
        check_survivors(db, check_file(lake, f"{number}.parquet", table), rng)


def random_test(rng, samples):
    column, (kind, values) = rng.choice(list(samples.items()))
    constants = [f"{sql.quote(rng.choice(values))}::{kind}" for _ in range(3)]
    if kind == "text" and rng.random() < 0.3:
        prefix = (rng.choice(values) or "")[: rng.randrange(3)].replace("\\", "\\\\")
        return f"{column} {rng.choice(['', 'NOT'])} LIKE {sql.quote(prefix + '%')}"
    collation = ' COLLATE "C"' if kind == "text" else ""
    return rng.choice(
        [
            *(
                f"{column} {op} {constants[0]}{collation}"
                for op in ("=", "=", "<>", "<", "<=", ">", ">=")
            ),
            f"{column} {rng.choice(['', '', 'NOT'])} IN ({', '.join(constants)})",
            f"{column} IS {rng.choice(['', 'NOT'])} NULL",
        ]
    )


def random_condition(rng, samples, depth=0):
    if depth == 2 or rng.random() < 0.5:
        return random_test(rng, samples)
    left, right = (random_condition(rng, samples, depth + 1) for _ in range(2))
    return f"({left} {rng.choice(['AND', 'OR'])} {right})"


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("seed", range(5))
def test_skipping_never_changes_an_answer(db, lake, tmp_path, writer, seed):
    rng = random.Random(f"skip{writer}{seed}")
    kinds = rng.sample(SCALARS, 5) + [pa.string(), rng.choice([pa.float32(), pa.float64()])]
    table = random_table(rng, kinds, 5000)
    columns = [
        column.sort() if rng.random() < 0.7 else column for column in table.columns
    ]  # so that bounds are narrow
    table = pa.table(columns, table.schema)
    data, table = write(rng, writer, table, tmp_path)
    lake.put("a.parquet", data)
    db.set(chunk_size=rng.choice([256, 99999]))  # a small one has row groups cut into slices

    columns = columns_for(table.schema)
    for field in table.schema:
        wider = WIDER_TYPES.get(sql_type(field.type).partition("(")[0], ["text"])
        columns += f", {field.name}_wider {rng.choice(wider)} OPTIONS (path '{field.name}')"
    foreign = lake.table(f"{columns}, n bigint OPTIONS (metadata 'row_number')")
    db.execute(f"CREATE TABLE heap AS SELECT * FROM {foreign}")
    samples = {
        name: (kind, db.column(f"SELECT {name}::text FROM heap WHERE n % 97 = 1 OR n = 5000"))
        for name, kind in db.rows(
            "SELECT attname, format_type(atttypid, NULL) FROM pg_attribute"
            " WHERE attrelid = 'heap'::regclass AND attnum > 0"
        )
    }
    for _ in range(120):
        condition = random_condition(rng, samples)
        query = "SELECT count(*), sum(n * n) FROM {} WHERE "
        assert db.rows(query.format(foreign) + condition) == db.rows(
            query.format("heap") + condition
        ), condition
