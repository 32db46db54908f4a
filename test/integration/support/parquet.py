"""Write Parquet with pyarrow and DuckDB, and check dynframe's reading against pyarrow's."""

import datetime as dt
import io
import json
import struct
import uuid
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from support.database import Database
from support.lakes import Lake

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
duckdb = pytest.importorskip("duckdb")

is_a = pa.types
MICROS_PER_DAY = 86400 * 10**6
MICROS_PER_UNIT = {"s": (10**6, 1), "ms": (1000, 1), "us": (1, 1), "ns": (1, 1000)}


def parquet(table: Any, **options: object) -> bytes:
    """The bytes of a table, or of a dictionary of columns, as pyarrow writes them."""
    file = io.BytesIO()
    pq.write_table(pa.table(table), file, **options)
    return file.getvalue()


def duckdb_parquet(folder: Path, query: str, options: str = "", source: Any = None) -> bytes:
    """The bytes of a query's result as DuckDB writes them.  It may read the table `source`."""
    path = folder / "duckdb.parquet"
    with duckdb.connect(config={"threads": 1}) as connection:
        if source is not None:
            connection.register("source", source)
        connection.execute(f"COPY ({query}) TO '{path}' (FORMAT parquet {options})")
    return path.read_bytes()


def is_list(kind: Any) -> Any:
    return is_a.is_list(kind) or is_a.is_large_list(kind) or is_a.is_fixed_size_list(kind)


def is_bytes(kind: Any) -> Any:
    return is_a.is_binary(kind) or is_a.is_large_binary(kind) or is_a.is_fixed_size_binary(kind)


def sql_type(kind: Any) -> str:
    """The type that docs/parquet.md gives for an Arrow type."""
    if is_a.is_dictionary(kind):
        return sql_type(kind.value_type)
    if is_a.is_decimal(kind):
        return f"numeric({kind.precision},{kind.scale})"
    if is_a.is_integer(kind):
        bits = kind.bit_width + is_a.is_unsigned_integer(kind)
        return (
            "int2" if bits <= 16 else "int4" if bits <= 32 else "int8" if bits <= 64 else "numeric"
        )
    if is_a.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    for matches, name in (
        (is_a.is_boolean, "boolean"),
        (is_a.is_float64, "float8"),
        (is_a.is_floating, "float4"),
        (is_a.is_date, "date"),
        (is_a.is_time, "time"),
        (is_bytes, "bytea"),
        (is_a.is_nested, "jsonb"),
        (pa.uuid().equals, "uuid"),
    ):
        if matches(kind):
            return name
    return "text"


def _iso(micros: int) -> str:
    """The calendar repeats every 400 years, which gets round the limits of Python's."""
    cycles, micros = divmod(micros, 146097 * MICROS_PER_DAY)
    time = dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=micros)
    return f"{time.year + 400 * cycles:04}-{time:%m-%dT%H:%M:%S.%f}".rstrip("0").rstrip(".")


def _micros(scalar: Any) -> Any:
    factor, divisor = MICROS_PER_UNIT[scalar.type.unit]
    return scalar.value * factor // divisor


def _key(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def expected(scalar: Any) -> object:
    """pyarrow's value, in the form that PostgreSQL's JSON has for it."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if is_a.is_dictionary(kind):
        return expected(scalar.value)
    if is_a.is_map(kind):
        return {_key(expected(pair[0])): expected(pair[1]) for pair in scalar.values}
    if is_list(kind):
        return [expected(element) for element in scalar.values]
    if is_a.is_struct(kind):
        return {name: expected(value) for name, value in scalar.items()}
    if is_a.is_timestamp(kind):
        return _iso(_micros(scalar)) + ("+00:00" if kind.tz else "")
    if is_a.is_time(kind):
        return _iso(_micros(scalar))[11:]
    if is_a.is_date(kind):
        return _iso(scalar.value * MICROS_PER_DAY).partition("T")[0]
    value = scalar.as_py()
    if is_a.is_floating(kind):
        special = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
        return special.get(str(value), Real(value, "d" if is_a.is_float64(kind) else "f"))
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    return str(value) if isinstance(value, uuid.UUID) else value


@dataclass(eq=False)
class Real:
    """Equal to any decimal number that rounds to it."""

    value: float
    layout: str  # as the module struct names the type

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, int | Decimal):
            return False
        return struct.unpack(self.layout, struct.pack(self.layout, other)) == (self.value,)


def records(db: Database, query: str) -> list[Any]:
    """The rows of a query whose one column is JSON, with every digit of their numbers."""
    db.execute("SET timezone = 'UTC'")
    texts = db.column(f"SELECT record::text FROM ({query}) q (record)")
    return [json.loads(text, parse_float=Decimal) for text in texts]


def columns_for(schema: Any) -> str:
    return ", ".join(f'"{field.name}" {sql_type(field.type)}' for field in schema)


def check_file(lake: Lake, key: str, table: Any) -> str:
    """An object gives the rows of `table`, both as whole records and column by column."""
    columns = [[expected(value) for value in column] for column in table.columns]
    rows = [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]
    whole = lake.table("record json OPTIONS (path '$')", key)
    typed = lake.table(columns_for(table.schema), key)
    for query in (
        f"SELECT record FROM {whole}",
        f"SELECT to_json(whole_row) FROM {typed} whole_row",
    ):
        found = records(lake.db, query)
        assert len(found) == len(rows)
        for number, (row, wanted) in enumerate(zip(found, rows, strict=True)):
            assert row == wanted, f"row {number} of {query}"
    return typed
