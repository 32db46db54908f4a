"""Redshift's COPY from S3 with a manifest, as its Developer Guide describes it.

What the guide leaves open is refused, so that no client can come to rely on it.
"""

import csv
import gzip
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context, Decimal
from typing import Any

from support.redshift_sql import RefusedError, Statement

FLAGS = {"MANIFEST", "CSV", "GZIP"}
WITH_STRING = {"IAM_ROLE", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "REGION", "NULL"}
WITH_STRING |= {"DATEFORMAT", "TIMEFORMAT"}
WITH_WORD = {"COMPUPDATE", "STATUPDATE"}

DATE = r"\d{4}-\d\d-\d\d"
TIME = r"\d\d:\d\d:\d\d(\.\d{1,6})?"
OFFSET = r"[-+]\d\d(:\d\d)?"
SPELLINGS = {
    "boolean": r"(?i)t|true|y|yes|1|f|false|n|no|0",
    "date": DATE,
    "timestamp without time zone": f"{DATE} {TIME}",
    "timestamp with time zone": f"{DATE} {TIME}({OFFSET})?",
    "time without time zone": TIME,
    "time with time zone": f"{TIME}({OFFSET})?",
    "real": r"-?[\d.]+(e[-+]?\d+)?",
    "double precision": r"-?[\d.]+(e[-+]?\d+)?",
    "numeric": r"-?[\d.]+(e[-+]?\d+)?",
    "bytea": r"([0-9a-fA-F]{2})+",
}
INTEGER_BITS = {"smallint": 15, "integer": 31, "bigint": 63}
MAX_ROW_BYTES = 4 << 20

csv.field_size_limit(MAX_ROW_BYTES)


@dataclass
class LoadError(Exception):
    file: str
    line: int
    column: str
    reason: str


@dataclass
class Column:
    name: str
    type: str  # as PostgreSQL has it, without modifiers
    typmod: int
    not_null: bool

    def convert(self, field: str, null_marker: str) -> str | None:
        is_character = self.type.startswith("character")
        if field == null_marker or not (is_character or field.strip()):
            if self.not_null:
                raise ValueError("Missing data for not-null field")
            return None
        if is_character:
            return self._string(field)
        if self.type in INTEGER_BITS:
            return self._integer(field)
        if not re.fullmatch(SPELLINGS.get(self.type, "(?s).*"), field):
            raise ValueError(f"Invalid {self.type} format")
        if self.type == "jsonb":
            json.loads(field)
        if self.type == "numeric":
            return self._decimal(field)
        return f"\\x{field}" if self.type == "bytea" else field

    def _string(self, field: str) -> str:
        if self.type == "character" and not field.isascii():
            raise ValueError("Multibyte character not supported for CHAR")
        if len(field.rstrip(" ").encode()) > self.typmod - 4:
            raise ValueError("String length exceeds DDL length")
        return field

    def _integer(self, field: str) -> str:
        if not re.fullmatch(r"[-+]?\d+", field):
            raise ValueError("Invalid digit")
        limit = 1 << INTEGER_BITS[self.type]
        if not -limit <= int(field) < limit:
            raise ValueError("Overflow")
        return field

    def _decimal(self, field: str) -> str:
        precision, scale = divmod(self.typmod - 4, 1 << 16)
        value = Decimal(field).quantize(Decimal(1).scaleb(-scale), ROUND_DOWN, Context(prec=999))
        if len(value.as_tuple().digits) > precision:
            raise ValueError("Overflow for NUMERIC")
        return str(value)


class Copy:
    def __init__(self, statement: Statement) -> None:
        tokens = statement.tokens
        words = [token.outline for token in tokens]
        source = words.index("FROM")
        if "(" not in words[:source]:
            raise RefusedError("the stand-in needs a column list")
        opening = words.index("(")
        self.table = "".join(token.postgres for token in tokens[1:opening])
        self.columns = [token.postgres for token in tokens[opening + 1 : source - 1 : 2]]
        self.source = tokens[source + 1].value

        self.options: dict[str, str] = {}
        rest = (token for token in tokens[source + 2 :] if token.outline not in ("FORMAT", "AS"))
        for token in rest:
            name = token.outline
            if name in self.options or name not in FLAGS | WITH_STRING | WITH_WORD:
                raise RefusedError(f'syntax error at or near "{token.text}"', "42601")
            value = None if name in FLAGS else next(rest)
            self.options[name] = (
                (value.value if value.kind == "string" else value.outline) if value else ""
            )
        self._check_options()

    def _check_options(self) -> None:
        given = self.options.keys()
        keys = given & {"ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"}
        if not given >= {"MANIFEST", "CSV"}:
            raise RefusedError("the stand-in loads only CSV files that a manifest lists")
        if keys if "IAM_ROLE" in given else not keys >= {"ACCESS_KEY_ID", "SECRET_ACCESS_KEY"}:
            raise RefusedError("Invalid credentials: give either a role or keys", "XX000")

    def rows(self, client: Any, columns: list[Column]) -> Iterator[list[str | None]]:
        for entry in json.loads(_read(client, self.source, mandatory=True))["entries"]:
            data = _read(client, entry["url"], mandatory=entry.get("mandatory", False))
            if entry.get("meta", {}).get("content_length", len(data)) != len(data):
                raise RefusedError(f"The size of {entry['url']} is not the manifest's", "XX000")
            if "GZIP" in self.options:
                data = gzip.decompress(data)
            reader = csv.reader(io.StringIO(data.decode(), newline=""), strict=True)
            for fields in reader:
                yield self._row(fields, columns, entry["url"], reader.line_num)

    def _row(
        self, fields: list[str], columns: list[Column], url: str, line: int
    ) -> list[str | None]:
        if len(fields) != len(columns):
            raise LoadError(url, line, "", "Delimiter not found, or extra column(s) found")
        row = []
        for column, field in zip(columns, fields, strict=True):
            try:
                row.append(column.convert(field, self.options.get("NULL", "\\N")))
            except ValueError as error:
                raise LoadError(url, line, column.name, str(error)) from error
        return row


def _read(client: Any, url: str, *, mandatory: bool) -> bytes:
    bucket, key = url.removeprefix("s3://").split("/", 1)
    try:
        return bytes(client.get_object(Bucket=bucket, Key=key)["Body"].read())
    except client.exceptions.NoSuchKey as error:
        if mandatory:
            raise RefusedError(f"Mandatory url is not present: {url}", "XX000") from error
        return b""
    except client.exceptions.ClientError as error:
        raise RefusedError(f"S3ServiceException: {error}", "XX000") from error
