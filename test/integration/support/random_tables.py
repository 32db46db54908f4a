"""Random columns: their SQL types, their Arrow types, and values in both forms."""

import datetime as dt
import json
import struct
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

from support.database import Database
from support.parquet import pa

TEXTS = [
    *["", " ", " lead", "trail ", "a,b", 'say "hi"', '"', "two\nlines", "cr\rlf\r\n", "tab\t"],
    *["NULL", "\\N", "\\.", "dir\\", "it's", "Köln", "日本語", "😀" * 30, "\x01\x7f", "x" * 300],
]


@dataclass(frozen=True)
class Kind:
    """`make` gives a value as pyarrow does, and `spell` turns it into PostgreSQL's input."""

    sql: str
    arrow: Any
    make: Callable[[Random], Any]
    spell: Callable[[Any], str] = str

    @property
    def is_nested(self) -> bool:
        return bool(pa.types.is_nested(self.arrow))


def _integer(bits: int) -> Callable[[Random], int]:
    top = 2 ** (bits - 1)
    return lambda r: r.choice([-top, top - 1, 0, r.randrange(-top, top) >> r.randrange(bits)])


def _decimal(precision: int, scale: int) -> Kind:
    def make(r: Random) -> Decimal:
        digits = r.choice([10**precision - 1, r.randrange(10 ** r.randint(0, precision))])
        return Decimal(f"{r.choice([digits, -digits])}e-{scale}")

    return Kind(f"numeric({precision},{scale})", pa.decimal128(precision, scale), make)


def _real(code: str) -> Callable[[Random], float]:
    def make(r: Random) -> float:
        value = r.choice([0.0, 1.5, r.uniform(-1, 1) * 10 ** r.randint(-30, 30)])
        return float(struct.unpack(code, struct.pack(code, value))[0])

    return make


def _timestamp(r: Random) -> dt.datetime:
    micros = r.choice([0, 500_000, r.randrange(1_000_000)])
    return dt.datetime(1700, 1, 1) + dt.timedelta(
        seconds=r.randrange(17 * 10**9), microseconds=micros
    )


def _text(r: Random) -> str:
    return r.choice([r.choice(TEXTS), r.choice(TEXTS) + str(r.random())])


SCALARS = [
    Kind("boolean", pa.bool_(), lambda r: r.random() < 0.5),
    Kind("smallint", pa.int16(), _integer(16)),
    Kind("integer", pa.int32(), _integer(32)),
    Kind("bigint", pa.int64(), _integer(64)),
    *(_decimal(*digits) for digits in [(9, 2), (5, 0), (4, 4), (12, 3)]),
    Kind("real", pa.float32(), _real("f")),
    Kind("double precision", pa.float64(), _real("d")),
    Kind("date", pa.date32(), lambda r: dt.date.fromordinal(r.randint(1, 3_652_059))),
    Kind("timestamp", pa.timestamp("us"), _timestamp),
    Kind("timestamptz", pa.timestamp("us", "UTC"), lambda r: _timestamp(r).replace(tzinfo=dt.UTC)),
    Kind("text", pa.string(), _text),
    Kind("varchar(400)", pa.string(), _text),
    Kind("uuid", pa.string(), lambda r: str(uuid.UUID(int=r.getrandbits(128)))),
    Kind("inet", pa.string(), lambda r: f"10.0.{r.randrange(256)}.1"),
]

# From JSON, DuckDB would read these through a double.
WIDE_DECIMALS = [_decimal(*digits) for digits in [(18, 18), (19, 4), (38, 20)]]

# In CSV and JSON, other readers see these in another form.
BINARY = [
    Kind(
        "bytea", pa.binary(), lambda r: r.randbytes(r.choice([0, 3, 90])), lambda v: "\\x" + v.hex()
    ),
    Kind(
        "jsonb", pa.string(), lambda r: json.dumps({"k": [r.randrange(9), "é"]}, ensure_ascii=False)
    ),
]


def _quoted(kind: Kind, value: Any, null: str) -> str:
    if value is None:
        return null
    return '"' + kind.spell(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _perhaps(kind: Kind, r: Random) -> Any:
    return None if r.random() < 0.2 else kind.make(r)


def _list_of(element: Kind) -> Kind:
    return Kind(
        element.sql + "[]",
        pa.list_(element.arrow),
        lambda r: [_perhaps(element, r) for _ in range(r.choice([0, 1, 2, 5]))],
        lambda values: "{" + ",".join(_quoted(element, each, "NULL") for each in values) + "}",
    )


def _struct_of(db: Database, name: str, fields: dict[str, Kind]) -> Kind:
    attributes = ", ".join(f"{field} {kind.sql}" for field, kind in fields.items())
    db.execute(f"CREATE TYPE {name} AS ({attributes})")
    return Kind(
        name,
        pa.struct({field: kind.arrow for field, kind in fields.items()}),
        lambda r: {field: _perhaps(kind, r) for field, kind in fields.items()},
        lambda value: "(" + ",".join(_quoted(k, value[f], "") for f, k in fields.items()) + ")",
    )


def random_kind(db: Database, r: Random, scalars: list[Kind], depth: int) -> Kind:
    """Makes the composite types that it needs."""
    if depth == 0 or r.random() < 0.6:
        return r.choice(scalars)
    if r.random() < 0.4:
        return _list_of(r.choice(scalars))
    fields = {f"f{i}": random_kind(db, r, scalars, depth - 1) for i in range(r.randint(1, 3))}
    kind = _struct_of(db, f"type_{r.getrandbits(40)}", fields)
    return _list_of(kind) if r.random() < 0.5 else kind


def random_values(kind: Kind, r: Random, count: int) -> list[Any]:
    """With few or many different values, few or many NULLs, and perhaps in runs."""
    pool = [kind.make(r) for _ in range(min(count, r.choice([1, 3, 40, 700, 5000])))]
    nulls, longest_run = r.choice([0, 0, 0.01, 0.5, 1]), r.choice([1, 1, 100])
    values: list[Any] = []
    while len(values) < count:
        values += [None if r.random() < nulls else r.choice(pool)] * r.randint(1, longest_run)
    return values[:count]


def load_heap(db: Database, name: str, kinds: dict[str, Kind], data: dict[str, list[Any]]) -> str:
    """Make and fill a table, and return its column list."""
    columns = ", ".join(f"{column} {kind.sql}" for column, kind in kinds.items())
    db.execute(f"CREATE TABLE {name} ({columns})")
    spelt = [
        [None if value is None else kind.spell(value) for value in data[column]]
        for column, kind in kinds.items()
    ]
    with db.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
        for row in zip(*spelt, strict=True):
            copy.write_row(row)
    return columns
