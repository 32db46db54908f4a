"""The data: generated from fixed seeds, a bucket each, and kept between runs."""

import gzip
import io
import os
import shutil
import sys
import tarfile
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from duckdb import DuckDBPyConnection as DuckDB

from support.servers import Minio

# Part of the cache's path: raise it whenever a generator's output changes.
VERSION = 1

FIRST_DAY = date(2024, 1, 1)
USERS = 1_000_000
EVENT_COLUMNS = {
    "event_id": "bigint",
    "user_id": "bigint",
    "event_type": "text",
    "country": "text",
    "amount": "numeric(12,2)",
    "ts": "timestamp",
    "url": "text",
    "session_id": "text",
}
COUNTRIES = "AR AU BR CA CN DE ES FR GB ID IN IT JP KR MX NL PL SE TR US".split()  # noqa: SIM905
SESSION_OF_USER = "printf('%016x', hash(user_id))"


def random_below(stream: int, below: int) -> str:
    """SQL for a number that depends only on the row number, i, and the stream."""
    return f"(hash(i * 16 + {stream}) % {below})::bigint"


def one_of(stream: int, values: list[str]) -> str:
    return f"{values}[1 + {random_below(stream, len(values))}]"


def events_query(first: int, count: int, *, nested: bool) -> str:
    """One URL in twenty holds a comma, and so is quoted in CSV."""
    nested_fields = f""",
        {{'os': {one_of(8, ["android", "ios", "linux"])}, 'v': {random_below(9, 20)}}} AS device,
        [{{'sku': 's' || (hash(i, n) % 5000), 'qty': n + 1}}
         FOR n IN range({random_below(10, 4)})] AS items"""
    return f"""
        SELECT i AS event_id,
            {random_below(0, USERS)} AS user_id,
            {one_of(1, ["click", "login", "logout", "purchase", "view"])} AS event_type,
            {one_of(2, COUNTRIES)} AS country,
            ({random_below(3, 100_000)} * 0.01)::numeric(12,2) AS amount,
            timestamp '{FIRST_DAY}' + to_seconds({random_below(4, 30 * 86400)}) AS ts,
            'https://ex.com/' || {random_below(5, 10_000)}
                || if({random_below(6, 20)} = 0, '?c=a,b', '') AS url,
            {SESSION_OF_USER} AS session_id
            {nested_fields if nested else ""}
        FROM range({first}, {first + count}) AS numbers(i)"""


Recipe = dict[str, tuple[str, str]]  # each column's type, and SQL for its value


def column_types(recipe: Recipe) -> dict[str, str]:
    return {name: type_name for name, (type_name, _) in recipe.items()}


def select_list(recipe: Recipe) -> str:
    return ", ".join(f"({value})::{t} AS {name}" for name, (t, value) in recipe.items())


def copy(duck: DuckDB, query: str, target: str) -> None:
    """The target's extension sets the format and the compression."""
    duck.execute(f"COPY ({query}) TO '{target}'")


def event_lines(duck: DuckDB, count: int, format: str) -> tuple[bytes, list[bytes]]:
    """The header, if the format has one, and the lines of so many events."""
    with tempfile.NamedTemporaryFile(suffix=f".{format}") as file:
        copy(duck, events_query(0, count, nested=format == "json"), file.name)
        lines = Path(file.name).read_bytes().splitlines(keepends=True)
    return b"".join(lines[:-count]), lines[-count:]


def day(number: int) -> date:
    return FIRST_DAY + timedelta(number)


@dataclass(frozen=True)
class Dataset(ABC):
    """Objects under one prefix.  The extension is such as "csv" or "json.gz"."""

    extension: str
    is_decimal_in_polars = True

    @property
    @abstractmethod
    def name(self) -> str:
        """That of its foreign table; it tells apart any two data sets."""

    @abstractmethod
    def generate(self, duck: DuckDB, minio: Minio) -> None: ...

    @property
    def columns(self) -> dict[str, str]:
        return EVENT_COLUMNS

    @property
    def is_partitioned(self) -> bool:
        """Whether the objects lie in d=YYYY-MM-DD/ folders."""
        return False

    @property
    def is_array(self) -> bool:
        """Whether each object is one JSON array."""
        return False

    @property
    def format(self) -> str:
        return self.extension.partition(".")[0]

    @property
    def bucket(self) -> str:
        return self.name.replace("_", "-")

    @property
    def location(self) -> str:
        return f"s3://{self.bucket}/data/"

    @property
    def glob(self) -> str:
        return f"{self.location}{'*/' if self.is_partitioned else ''}*.{self.extension}"

    def keys(self, minio: Minio) -> list[str]:
        pages = minio.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket)
        return [entry["Key"] for page in pages for entry in page["Contents"]]

    def _name(self, *parts: object) -> str:
        return "_".join(map(str, [*parts, *self.extension.split(".")]))


@dataclass(frozen=True)
class OfShape(Dataset):
    """So many rows of a shape that the subclass knows by name."""

    shape: str
    rows: int

    @property
    def name(self) -> str:
        return self._name(self.shape, self.rows)


@dataclass(frozen=True)
class Events(Dataset):
    """A month of events, one object a day."""

    rows: int
    days = 30

    @property
    def name(self) -> str:
        return self._name("events", self.rows)

    @property
    def is_partitioned(self) -> bool:
        return True

    def generate(self, duck: DuckDB, minio: Minio) -> None:
        count = self.rows // self.days
        for number in range(self.days):
            query = events_query(number * count, count, nested=self.format == "json")
            copy(duck, query, f"{self.location}d={day(number)}/part.{self.extension}")


@dataclass(frozen=True)
class SmallObjects(Dataset):
    """Many days of a few small objects each."""

    days: int
    objects_a_day: int
    rows_an_object: int

    @property
    def name(self) -> str:
        return self._name("small", self.days, self.objects_a_day, self.rows_an_object)

    @property
    def is_partitioned(self) -> bool:
        return True

    @property
    def rows(self) -> int:
        return self.days * self.objects_a_day * self.rows_an_object

    def _objects(self, duck: DuckDB) -> Iterator[tuple[str, bytes]]:
        header, lines = event_lines(duck, self.rows, self.format)
        for number, first in enumerate(range(0, self.rows, self.rows_an_object)):
            days, part = divmod(number, self.objects_a_day)
            data = header + b"".join(lines[first : first + self.rows_an_object])
            yield (
                f"data/d={day(days)}/part{part}.{self.extension}",
                gzip.compress(data, 6, mtime=0) if self.extension.endswith(".gz") else data,
            )

    def generate(self, duck: DuckDB, minio: Minio) -> None:
        # MinIO unpacks an archive much faster than it takes one request an object.
        with tempfile.TemporaryFile() as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                for key, data in self._objects(duck):
                    member = tarfile.TarInfo(key)
                    member.size, member.mtime = len(data), 1_700_000_000
                    archive.addfile(member, io.BytesIO(data))
            file.seek(0)
            minio.client.put_object(
                Bucket=self.bucket,
                Key="objects.tar",
                Body=file,
                Metadata={"snowball-auto-extract": "true"},
            )


@dataclass(frozen=True)
class LargeObject(Dataset):
    """One object, which repeats a block of events: 50 MB of them in CSV."""

    blocks: int
    rows_a_block = 570_000

    @property
    def name(self) -> str:
        return self._name("large", self.blocks)

    @property
    def rows(self) -> int:
        return self.blocks * self.rows_a_block

    def generate(self, duck: DuckDB, minio: Minio) -> None:
        header, lines = event_lines(duck, self.rows_a_block, self.format)
        block = b"".join(lines)
        upload = {"Bucket": self.bucket, "Key": f"data/all.{self.extension}"}
        upload["UploadId"] = minio.client.create_multipart_upload(**upload)["UploadId"]
        parts = []
        for number in range(1, self.blocks + 1):
            body = header + block if number == 1 else block
            reply = minio.client.upload_part(**upload, PartNumber=number, Body=body)
            parts.append({"PartNumber": number, "ETag": reply["ETag"]})
        minio.client.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})


@dataclass(frozen=True)
class Keys(Dataset):
    """Distinct values of user_id or session_id, of which at most a tenth of all users' occur."""

    column: str
    rows: int

    @property
    def name(self) -> str:
        return self._name("keys", self.column, self.rows)

    @property
    def columns(self) -> dict[str, str]:
        return {self.column: EVENT_COLUMNS[self.column]}

    def generate(self, duck: DuckDB, minio: Minio) -> None:
        # Multiplying by a prime scatters the keys and repeats none.
        users = f"""
            SELECT i * 2654435761 % {max(USERS, 10 * self.rows)} AS user_id,
                {SESSION_OF_USER} AS session_id
            FROM range({self.rows}) AS numbers(i)"""
        copy(duck, f"SELECT {self.column} FROM ({users})", f"{self.location}keys.{self.extension}")


def cache_folder() -> Path:
    folder = Path(os.environ["DYNFRAME_CACHE"]) / f"bench-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def serve(dataset: Dataset, duck: DuckDB, minio: Minio) -> None:
    """Link a cached bucket into MinIO's folder, generating it first if need be."""
    cached, served = cache_folder() / dataset.bucket, minio.folder / dataset.bucket
    if not cached.exists():
        print(f"generating {dataset.name}", file=sys.stderr)
        minio.client.create_bucket(Bucket=dataset.bucket)
        dataset.generate(duck, minio)
        try:
            served.rename(cached)
        except OSError:
            if not cached.exists():
                raise
            shutil.rmtree(served)  # another run was quicker
    served.symlink_to(cached)
