"""Random tables, each with a heap table of the same rows, and random conditions on them."""

import csv
import io
import json
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from psycopg import DataError, sql

from support.database import Database
from support.lakes import Lake

Row = list[str | None]

# Values are few, so that they meet.  Some are spelt so that only the backend can convert them.
INTEGERS = ["0", "1", "-1", "2", "7", " 7 ", "+2", "32767", "-32768"]
DECIMALS = ["0", "0.00", "1", "1.0", "1.5", "1.50", "-1.5", "2", "7", "1e0", "0.33", "-0.01"]
FLOATS = ["0", "-0", "1", "1.5", "-1.5", "0.1", "7", "NaN", "Infinity", "-Infinity", "1e30"]
DAYS = ["2024-01-05", "2024-01-06", "1999-12-31", "5 Jan 2024", "infinity", "-infinity"]
MOMENTS = [*DAYS, "2024-01-05 10:30:00", "2024-01-05T00:00:00.000001", "1999-12-31 23:59:59"]
WORDS = ["", "a", "A", "ab", "abc", "b", "é", "éa", "a%", "a_c", "a\\", "日本", "a b", "abab"]
LONG_WORDS = ["exactly 16 long.", "exactly 16 long!", "exactly 16 long. And more", "x" * 300 + "ab"]
VALUES = {
    "boolean": ["t", "f", "true", "no"],
    "smallint": INTEGERS,
    "integer": [*INTEGERS, "2147483647", "-2147483648", "40000"],
    "bigint": [*INTEGERS, "9223372036854775807", "-9223372036854775808", "5000000000"],
    "numeric(12,2)": [*DECIMALS, "1.495", "9999999999.99"],
    "numeric": [
        *DECIMALS,
        *["NaN", "Infinity", "-Infinity", "1e30", "-1e30", "1e-30", "1.50000000000000000000000"],
        *["0.333333333333333333", "0.3333333333333333333333", "-0.9999999999999999999999"],
        *["999999999999999999", "9223372036854775807", "9223372036854775808"],
    ],
    "real": FLOATS,
    "float8": [*FLOATS, "0.10000000149011612", "9223372036854775807"],
    "date": [*DAYS, "5000000-01-01"],
    "timestamp": MOMENTS,
    "timestamptz": [*MOMENTS, "2024-01-05 12:30:00+02"],
    "text": WORDS + LONG_WORDS,
    'text COLLATE "C"': WORDS + LONG_WORDS,
    "varchar(4)": [*WORDS, "ab    "],
    "uuid": [
        *["00000000-0000-0000-0000-000000000001", "{00000000000000000000000000000002}"],
        *["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"],
        *["a0eebc999c0b4ef8bb6d6bb9bd380a11", "a0ee-bc999c0b-4ef8bb6d-6bb9bd38-0a12"],
    ],
    "char(4)": [*WORDS, "a ", "a\t", " ", "日本語の  "],
}
FOLDER_VALUES = {
    "integer": ["0", "1", "01", "-1", "7"],
    "date": ["2024-01-05", "2024-01-06", "1999-12-31"],
    "text": ["a", "A", "ab", "é", "a%"],
}
FAMILIES = [
    ["boolean"],
    ["smallint", "integer", "bigint", "numeric(12,2)", "numeric", "real", "float8"],
    ["date", "timestamp", "timestamptz"],
    ["text", 'text COLLATE "C"', "varchar(4)", "char(4)"],
    ["uuid"],
]
PATTERN_PARTS = ["%", "%", "%", "_", "a", "b", "ab", "é", "\\%", "\\_", "\\\\", "exactly 16 long."]


@dataclass(frozen=True)
class Column:
    name: str
    type: str

    @property
    def relatives(self) -> list[str]:
        """The types that it can be compared with."""
        return next(family for family in FAMILIES if self.type in family)


@dataclass(frozen=True)
class Twins:
    """The foreign table `name`, and the heap table `heap` with the same rows."""

    name: str
    heap: str
    columns: list[Column]


def to_csv(columns: Sequence[Column], rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(column.name for column in columns)
    writer.writerows(["NULL" if value is None else value for value in row] for row in rows)
    return text.getvalue()


def to_json(columns: Sequence[Column], rows: Sequence[Row]) -> str:
    def field(column: Column, value: str | None) -> str:
        is_number = "bigint" in column.relatives and re.fullmatch(r"-?\d[\d.e-]*", value or "")
        return f'"{column.name}":{value if is_number else json.dumps(value)}'

    return "".join("{" + ",".join(map(field, columns, row)) + "}\n" for row in rows) or "[]"


Writer = Callable[[Sequence[Column], Sequence[Row]], str | bytes]
FORMATS: dict[str, tuple[Writer, dict[str, str]]] = {
    "csv": (to_csv, {"null": "NULL"}),
    "json": (to_json, {}),
}


def random_twins(
    db: Database, lake: Lake, rng: random.Random, name: str, sizes: Sequence[int] = (0, 1, 40, 700)
) -> Twins:
    """A unique `id`, a column of each type, and perhaps a partition column."""
    stored = [Column(f"c{i}", type_) for i, type_ in enumerate(VALUES)]
    pools: list[Row] = [
        [*rng.sample(values, rng.randint(2, len(values))), *[None] * rng.choice([0, 1, 5])]
        for values in VALUES.values()
    ]
    stored.insert(0, Column("id", "integer"))
    part_type = rng.choice([None, *FOLDER_VALUES])
    parts: Row = rng.sample([*FOLDER_VALUES[part_type], None], 3) if part_type else [None, None]
    columns = [*stored, Column("part", part_type)] if part_type else stored
    format_name = rng.choice(list(FORMATS))
    write, options = FORMATS[format_name]

    declaration = ", ".join(f"{column.name} {column.type}" for column in columns)
    db.execute(f"CREATE TABLE {name}_heap ({declaration})")
    with db.connection.transaction():
        db.execute("SET LOCAL timezone = 'UTC'")
        with db.connection.cursor().copy(f"COPY {name}_heap FROM STDIN") as copy:
            for number, part in enumerate(parts):
                count = rng.choice(sizes) if number else sizes[-1]
                rows: list[Row] = [
                    [str(number * 10000 + i), *map(rng.choice, pools)] for i in range(count)
                ]
                folder = f"part={quote(part or '__HIVE_DEFAULT_PARTITION__')}/" if part_type else ""
                lake.put(f"{name}/{folder}{number}.{format_name}", write(stored, rows))
                for row in rows:
                    copy.write_row([*row, part][: len(columns)])

    partition_by = rng.choice(["part", None]) if part_type else None
    db.create_table(
        name,
        declaration,
        lake.server,
        location=lake.url(f"{name}/"),
        partition_by=partition_by,
        **options,
    )
    return Twins(name, f"{name}_heap", columns)


def make_twins(db: Database, lake: Lake, columns: str, lines: Sequence[str]) -> None:
    """The foreign table `t` over these lines of CSV, and the heap table `heap`."""
    header = ",".join(column.split()[0] for column in columns.split(", "))
    lake.put("t/a.csv", "\n".join([header, *lines]) + "\n")
    lake.table(columns, "t/", name="t", header="true")
    db.execute("CREATE TABLE heap AS TABLE t")


def as_text(db: Database, query: str) -> list[str]:
    """The rows in a form that shows scales and signs, whatever their order."""
    return sorted(db.column(f"SELECT q::text FROM ({query}) q"))


def expected_answer(db: Database, query: str) -> list[str] | None:
    """None if PostgreSQL cannot convert some value in order to compare it."""
    try:
        return as_text(db, query)
    except DataError:
        return None


def count_spared_scans(db: Database, query: str) -> int:
    """Those that a pushed limit let return fewer rows than they read."""
    scans = db.scans(query)
    return sum("Pushed Limit" in each and each["Actual Rows"] < each["Rows Read"] for each in scans)


def random_constant(rng: random.Random, type_: str, nulls: float = 0.05) -> str:
    value = None if rng.random() < nulls else rng.choice(VALUES[type_])
    return f"{sql.quote(value)}::{type_.split()[0]}"


def random_operand(rng: random.Random, column: Column) -> str:
    """A constant of a comparable type, which the planner may not get to see."""
    constant = random_constant(rng, rng.choice([column.type, rng.choice(column.relatives)]))
    return f"(SELECT {constant})" if rng.random() < 0.15 else constant


def random_pattern_test(rng: random.Random, name: str) -> str:
    if rng.random() < 0.2:
        return f"starts_with({name}, {random_constant(rng, 'text')})"
    pattern = "".join(rng.choices(PATTERN_PARTS, k=rng.randint(0, 4)))
    return f"{name} {rng.choice(['LIKE', 'LIKE', 'NOT LIKE'])} {sql.quote(pattern)}"


def random_list_test(rng: random.Random, column: Column, name: str) -> str:
    type_ = rng.choice([column.type, rng.choice(column.relatives)])
    items = ", ".join(random_constant(rng, type_) for _ in range(rng.choice([0, 1, 2, 3, 12])))
    array = f"ARRAY[{items}]::{type_.split()[0]}[]"
    return f"{name} {rng.choice(['= ANY', '= ANY', '<> ALL', '< ANY'])} ({array})"


def random_test(rng: random.Random, column: Column, prefix: str) -> str:
    name = prefix + column.name
    dice = rng.random()
    if dice < 0.1:
        return f"{name} IS {rng.choice(['', 'NOT '])}NULL"
    if dice < 0.3:
        return random_list_test(rng, column, name)
    if dice < 0.6 and column.type == "boolean":
        return name
    if dice < 0.7 and "text" in column.relatives:
        return random_pattern_test(rng, name)
    operator = rng.choice(["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"])
    return f" {operator} ".join(rng.sample([name, random_operand(rng, column)], 2))


def random_condition(
    rng: random.Random, columns: Sequence[Column], prefix: str = "", depth: int = 2
) -> str:
    dice = rng.random()
    if depth == 0 or dice < 0.45:
        return random_test(rng, rng.choice([*columns[1:], columns[-1]]), prefix)
    parts = [f"({random_condition(rng, columns, prefix, depth - 1)})" for _ in range(3)]
    if dice < 0.55:
        return f"NOT {parts[0]}"
    if dice < 0.65:
        outcome = rng.choice(["TRUE", "FALSE", "UNKNOWN"])
        return f"{parts[0]} IS {rng.choice(['', 'NOT '])}{outcome}"
    return rng.choice([" AND ", " OR "]).join(parts[: rng.randint(2, 3)])


def randomize_settings(db: Database, rng: random.Random) -> None:
    """Settings that must change no result."""
    db.set(
        enable_pushdown=rng.random() < 0.9,
        threads=rng.choice([1, 2, 5]),
        simd=rng.choice(["portable", "avx2", "avx512"]),
        chunk_size=rng.choice([256, 4096, 262144]),
    )
