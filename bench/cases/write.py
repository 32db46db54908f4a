"""INSERT ... SELECT into files on S3, against the peers' COPY and sinks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from bench.cases.common import TOTALS, events, scaled
from bench.datasets import EVENT_COLUMNS, Dataset, SmallObjects
from bench.engines import DuckDB, Polars, Query, Rows
from bench.runner import (
    DISTANT_DUCKDB_THREADS,
    DUCKDB,
    DYNFRAME,
    POLARS,
    Bench,
    Case,
    Contender,
    Figures,
    check_answers,
    show_times,
)

BUCKET = "written"
COLUMNS = ", ".join(EVENT_COLUMNS)
SUMMARY = TOTALS + ", sum(user_id), max(ts), max(url), max(session_id), max(country) FROM "


@dataclass(frozen=True)
class Job:
    source: Dataset
    format: str
    compression: str
    partition_by: str | None = "country"
    from_heap: bool = False
    distant: bool = False


def create_target(job: Job, bench: Bench) -> None:
    columns = ", ".join(f"{name} {type_name}" for name, type_name in EVENT_COLUMNS.items())
    bench.db.execute("DROP FOREIGN TABLE IF EXISTS written")
    bench.db.create_table(
        "written",
        columns,
        "distant" if job.distant else "near",
        location=f"s3://{BUCKET}/{DYNFRAME}/",
        format=job.format,
        compression=job.compression,
        partition_by=job.partition_by,
        writable=True,
    )


def write_with_dynframe(job: Job, bench: Bench) -> None:
    source = "heap" if job.from_heap else job.source.name
    bench.db.execute(f"INSERT INTO written SELECT {COLUMNS} FROM {source}")


def write_with_duckdb(job: Job, duckdb: DuckDB) -> None:
    location = f"s3://{BUCKET}/{DUCKDB}/"
    options = f"FORMAT {job.format}, COMPRESSION {job.compression.replace('none', 'uncompressed')}"
    if job.partition_by:
        options += f", PARTITION_BY ({job.partition_by})"
    else:
        location += f"data.{job.format}"
    copy = f"COPY (SELECT {COLUMNS} FROM {{events}}) TO '{location}' ({options})"
    duckdb.run(Query({"events": job.source}, copy))


def write_with_polars(job: Job, polars: Polars) -> None:
    location = f"s3://{BUCKET}/{POLARS}/"
    frame = polars.scan(job.source).select(*EVENT_COLUMNS)
    target = (
        pl.PartitionBy(location, key=job.partition_by, include_key=False)
        if job.partition_by
        else f"{location}data.{job.format}"
    )
    sink = {"parquet": frame.sink_parquet, "csv": frame.sink_csv, "json": frame.sink_ndjson}
    compression = job.compression.replace("none", "uncompressed")
    sink[job.format](target, compression=compression, **polars.options)  # type: ignore[operator]


def remove_objects(bench: Bench) -> dict[str, int]:
    """Returns the bytes that were in each top folder."""
    client = bench.minio.client
    sizes: dict[str, int] = {}
    for page in client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET):
        for each in page.get("Contents", []):
            writer = each["Key"].partition("/")[0]
            sizes[writer] = sizes.get(writer, 0) + each["Size"]
        if keys := [{"Key": each["Key"]} for each in page.get("Contents", [])]:
            client.delete_objects(Bucket=BUCKET, Delete={"Objects": keys})
    return sizes


def run(job: Job, bench: Bench) -> Figures:
    endpoint = bench.proxy.endpoint if job.distant else bench.minio.endpoint
    duckdb = DuckDB(bench.minio, endpoint, DISTANT_DUCKDB_THREADS) if job.distant else bench.duckdb
    expected = bench.duckdb.run(Query({"events": job.source}, SUMMARY + "{events}"))
    sizes: dict[str, int] = {}
    unchecked: list[str] = []

    def contender(name: str, write: Callable[[], None]) -> Contender:
        def timed() -> Rows:
            write()
            unchecked.append(name)
            return []

        return timed

    def check_and_clear() -> None:
        if DYNFRAME in unchecked:
            check_answers({DYNFRAME: bench.db.rows(SUMMARY + "written"), DUCKDB: expected})
        unchecked.clear()
        sizes.update(remove_objects(bench))

    if job.from_heap:
        bench.db.execute(f"CREATE UNLOGGED TABLE heap AS TABLE {job.source.name}")
        bench.db.execute("VACUUM (FREEZE, ANALYZE) heap")
    bench.minio.client.create_bucket(Bucket=BUCKET)
    create_target(job, bench)
    writers: dict[str, Callable[[], None]] = {
        DYNFRAME: partial(write_with_dynframe, job, bench),
        DUCKDB: partial(write_with_duckdb, job, duckdb),
        POLARS: partial(write_with_polars, job, Polars(bench.minio, endpoint)),
    }
    try:
        seconds = bench.race(
            {n: contender(n, write) for n, write in writers.items()}, check_and_clear
        )
        check_and_clear()
    finally:
        remove_objects(bench)
        bench.minio.client.delete_bucket(Bucket=BUCKET)
        bench.db.execute("DROP TABLE IF EXISTS heap")

    figures = {**show_times(seconds), "Size": f"{sizes[DYNFRAME] / 2**20:.1f} MiB"}
    if DUCKDB in sizes:
        figures["Size / DuckDB's"] = f"{sizes[DYNFRAME] / sizes[DUCKDB]:.2f}"
    return figures


def cases(scale: float) -> Iterator[Case]:
    source = events("csv", scale)
    few = SmallObjects("csv", 1, 1, scaled(10_000, scale))
    jobs = {
        "parquet": Job(source, "parquet", "snappy"),
        "parquet.zst": Job(source, "parquet", "zstd"),
        "parquet-unpartitioned": Job(source, "parquet", "snappy", None),
        "parquet-from-heap": Job(source, "parquet", "snappy", from_heap=True),
        "csv": Job(source, "csv", "none"),
        "csv.gz": Job(source, "csv", "gzip"),
        "json": Job(source, "json", "none", None),
        "one-row": Job(SmallObjects("csv", 1, 1, 1), "parquet", "snappy", None),
        "many-partitions": Job(few, "parquet", "snappy", "event_id", distant=True),
    }
    for name, job in jobs.items():
        yield Case(f"write/{name}", [job.source], partial(run, job))
