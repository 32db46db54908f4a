"""Call dynframe.relationalize, and read documents back from its tables."""

import re
from collections import defaultdict
from datetime import datetime
from typing import Any

from psycopg import sql

from support.database import Database

STEP = re.compile(r"\[\*\]|\['((?:[^'\\]|\\.)*)'\]|\.([^.\[]+)")


def relationalize(db: Database, source: str, root: str, **arguments: object) -> dict[str, int]:
    named = "".join(f", {name} => %s" for name in arguments)
    query = f"SELECT * FROM dynframe.relationalize(%s, %s{named})"
    return dict(db.rows(query, [source, root, *arguments.values()]))


def documents(*texts: str, type: str = "jsonb") -> str:
    """A source that has these JSON texts."""
    return f"SELECT unnest({sql.quote(list(texts))}::{type}[]) AS record"


def columns(db: Database, table: str) -> dict[str, str]:
    return dict(
        db.rows(
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
            " WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            [table],
        )
    )


def dump(db: Database, table: str) -> list[dict[str, Any]]:
    """The rows without their NULLs, in the order in which they were inserted."""
    names = list(columns(db, table))
    return [
        {name: value for name, value in zip(names, row, strict=True) if value is not None}
        for row in db.rows(f"SELECT * FROM {table} ORDER BY xmin::text::bigint, ctid")
    ]


def without_nulls(value: Any) -> Any:
    """Leave out null fields, and objects that have only such fields."""
    if isinstance(value, list):
        return [without_nulls(element) for element in value]
    if not isinstance(value, dict):
        return value
    fields = {key: without_nulls(field) for key, field in value.items()}
    return {key: field for key, field in fields.items() if field is not None} or (
        None if value else {}
    )


def _keys(path: str) -> list[str]:
    """Those after the last [*]."""
    keys: list[str] = []
    for step in STEP.finditer(path):
        if step[0] == "[*]":
            keys = []
        else:
            keys.append(step[2] or re.sub(r"\\(.)", r"\1", step[1]))
    return keys


def _put(document: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        assert document is None
        return value
    fields = document or {}
    return {**fields, keys[0]: _put(fields.get(keys[0]), keys[1:], value)}


def rebuild(db: Database, root: str) -> list[Any]:
    """The documents, from nothing but the tables and their comments."""
    children = {
        comment.rpartition("[*] (")[0]: table
        for table, comment in db.rows(
            "SELECT objoid::regclass::text, description FROM pg_description WHERE objsubid = 0"
            " AND description LIKE %s",
            [f"%, child of {root})"],
        )
    }

    def read(table: str) -> list[tuple[dict[str, Any], Any]]:
        comments = dict(
            db.rows(
                "SELECT attname, description FROM pg_attribute JOIN pg_description"
                " ON (objoid, objsubid) = (attrelid, attnum) WHERE attrelid = %s::regclass",
                [table],
            )
        )
        rows = dump(db, table)
        built: list[Any] = [None] * len(rows)
        for name, comment in comments.items():
            path, _, family = comment.rpartition(" ")
            present = [(number, row[name]) for number, row in enumerate(rows) if name in row]
            arrays = elements(children[path]) if present and family == "(array)" else None
            for number, value in present:
                if isinstance(value, datetime):
                    value = value.strftime("%Y-%m-%dT%H:%M:%SZ")
                found = value if arrays is None else arrays.pop(value, [])
                built[number] = _put(built[number], _keys(path), found)
            assert not arrays, f"{children[path]} has rows without a parent"
        return list(zip(rows, built, strict=True))

    def elements(table: str) -> dict[int, list[Any]]:
        arrays: dict[int, list[Any]] = defaultdict(list)
        for row, element in sorted(read(table), key=lambda pair: pair[0]["index"]):
            assert row["index"] == len(arrays[row["id"]])
            arrays[row["id"]].append(element)
        return arrays

    return [document for _, document in read(root)]
